// A service's way onto a cluster and off it, by keyboard alone.
import assert from "node:assert/strict";
import { test } from "node:test";
import { main, open, sees } from "../support/browser.mjs";
import { applied, jump, press, previewed, select, type } from "../support/keyboard.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, eventually, file, java, needed, output, overrides, serve, tool } from "../support/processes.mjs";

const { url } = await serve(["--bootstrap", address()]);
// Kafka 4 refuses the SCRAM of librdkafka before 2.6.1, which most systems' kcat has. So kcat is tried on 3.9.
const takesKcat = needed("KAFKA_VERSION") === "3.9.1";

test("a service is onboarded, works with its client files, and is offboarded", async (t) => {
  const page = await open(t, `${url}/c/default/history`);
  const dialog = page.getByRole("dialog");
  const onboard = async (topic) => {
    await jump(page, "onboard", "Onboard a service");
    await type(page, "User", "kb-billing");
    await type(page, "New topic", topic);
    await type(page, "Group", "kb-billers");
    await type(page, "Produce", "5");
    await select(page, "Connects to", `SASL_PLAINTEXT, at ${address("sasl")}`);
  };
  await onboard("kb-bills");
  assert.deepEqual(await obstacles(page, "form of a service"), []);
  await previewed(page);
  assert.doesNotMatch(await applied(page), /Refused|Unknown/);
  assert.deepEqual(await obstacles(page, "client file"), []);
  const copied = async () => (await press(page, "Copy the file"), await sees(dialog, /Copied/), page.evaluate(() => navigator.clipboard.readText()));
  const forJava = await copied();
  await press(page, "librdkafka and kcat");
  const forKcat = await copied();
  assert(!(await page.evaluate(() => JSON.stringify(localStorage))).includes(forKcat.match(/password=(\w+)/)[1]));

  const asJava = ["--bootstrap-server", address("sasl"), "--command-config", file("client.properties", forJava), "--list"];
  const listed = async () => (await java("org.apache.kafka.tools.TopicCommand", asJava).ended).all;
  await eventually(async () => assert.match(await listed(), /^kb-bills$/m));
  assert.doesNotMatch(await listed(), /__consumer_offsets/);
  const asKcat = ["-F", file("kcat.conf", forKcat)];
  if (takesKcat) {
    await output("kcat", [...asKcat, "-P", "-t", "kb-bills"], { input: "paid\n" });
    assert.equal(await output("kcat", [...asKcat, "-q", "-c1", "-o", "beginning", "-G", "kb-billers", "kb-bills"]), "paid\n");
  }
  assert.match(await overrides("--user", "kb-billing"), /producer_byte_rate=5242880/);

  await press(page, "Close");
  await onboard("kb-bills-again");
  await press(page, "Preview");
  await sees(dialog, /kb-billing has a password already/);
  await press(page, "Cancel");

  await jump(page, "kb-billing", "User:kb-billing");
  await sees(page.getByRole("region", { name: "What it can do" }), /May read, write to and see the topic “kb-bills”\.\s+May consume as the group “kb-billers”/);
  await sees(main(page), /4 ACLs.*SCRAM-SHA-512.*5 MiB/s);
  assert.deepEqual(await obstacles(page, "principal"), []);
  await press(page, "More", "Offboard");
  await previewed(page, { isForm: false });
  assert.doesNotMatch(await applied(page, "3 changes"), /Refused|Unknown|Left out/);
  assert.doesNotMatch((await tool("AclCommand", "--list")) + (await overrides("--entity-type", "users")), /kb-billing/);
  assert.match(await listed(), /Authentication failed/);
});
