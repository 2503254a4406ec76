// The lab and the versions page, with a cluster behind them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BRIDGE_DOWN, click, field, fill, follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { address, createTopic, eventually, freePort, kcat, port, serve, topics } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";

const { url } = await serve(["--bootstrap", address()]);

async function buildTopic(page, name) {
  await page.getByLabel("API", { exact: true }).selectOption("CreateTopics");
  await click(page, "Add to topics");
  await fill(page, "topics.0.name", name);
  await fill(page, "topics.0.numPartitions", "1");
  await fill(page, "topics.0.replicationFactor", "1");
  await click(page, "Send");
  await sees(main(page), /is not read-only/);
  assert(!(await topics()).has(name));
  await click(page, "Send anyway");
}

test("a built request is sent for real, and a change asks first", async (t) => {
  const page = await open(t, `${url}/lab/build`);
  const reply = page.locator(".exchange");
  await page.getByLabel("API", { exact: true }).selectOption("ApiVersions");
  await page.getByLabel("Send to broker").selectOption("broker 2");
  await fill(page, "Claim version", "99");
  await click(page, "New connection");
  await sees(main(page), /Connected to broker 2/);
  await click(page, "Send");
  await sees(reply, /ApiVersions v0 response.*UNSUPPORTED_VERSION/s);
  await fill(page, "Claim version", "");
  await buildTopic(page, "from-the-lab");
  await sees(field(reply, "body.topics[0].errorCode"), /NONE/);
  await eventually(async () => assert((await topics()).has("from-the-lab")));
});

test("the bridge's policy holds in the lab", async (t) => {
  const page = await open(t, `${(await serve(["--bootstrap", address(), "--read-only"])).url}/lab/build`);
  await buildTopic(page, "never-made");
  await sees(main(page), /The bridge refused it: this cluster is read-only/);
});

test("a tapped client shows up live", async (t) => {
  const own = await freePort();
  const page = await open(t, (await serve(["tap", "--bootstrap", address(), "--port", `${own}`])).url);
  await sees(main(page), /Nothing has been said yet/);
  await createTopic("watched");
  await kcat(["-b", `127.0.0.1:${own}`, "-P", "-t", "watched"], "<script>seen live</script>\n");
  const produce = page.locator(".session tbody tr", { hasText: "Produce" });
  await sees(produce, /\d ms/);
  await produce.click();
  await click(page, "Request");
  await page.locator("[data-at='130']").first().click();
  await sees(page.locator(".tree"), /<script>seen live<\/script>/);
  await shot(page, "tap");
});

test("the matrix shows where brokers differ, and keys that kwire does not know", async (t) => {
  const swap = (bytes, from, to) => Buffer.from(bytes.toString("hex").replace(from, to), "hex");
  const older = await proxy(port("plain", 3), { reply: (it, { key }) => (key === 18 ? swap(swap(it, "00030000000d00", "00030000000900"), "005e0000000000", "03e70000000000") : it) });
  const page = await open(t, `${(await serve(["--bootstrap", address(), "--map", `${address("plain", 3)}=${older.address}`])).url}/c/default/versions`);
  await sees(row(page, "Metadata"), /v9\s+v0–13\s+≠ v0–13 → v13\s+≠ v0–13 → v13\s+≠ v0–9 → v9/);
  await sees(main(page), /Broker 1, 2: the versions of Apache Kafka 4\.4.*Broker 3: no release exactly.*unknown to kwire: 999/s);
  await shot(page, "versions");
  await click(page, "Capabilities");
  await sees(row(page, "Topic ids"), /No\s+It needs Metadata v10, and broker 3 has v0–9/);
  await sees(row(page, "KIP-848"), /Yes/);
  await shot(page, "capabilities");
});

test("a cap makes the same pages go out in other bytes", async (t) => {
  await createTopic("capped");
  await kcat(["-P", "-t", "capped"], "a\n");
  const page = await open(t, `${url}/c/default/versions`);
  for (const [cap, versions] of [["As a 2.1 client", /Metadata v7\s+ListOffsets v4/], ["No flexible versions", /Metadata v8\s+ListOffsets v5/], ["The newest versions", /Metadata v13/]]) {
    await page.getByLabel("Cap versions").selectOption(cap);
    await follow(page, "Topics");
    await fill(page, "Filter topics", "capped");
    await click(page, "Bytes");
    await sees(page.locator(".sources"), versions);
    await sees(row(page, "capped"), /In sync\s.*\s1\s+1\s+1\s/s);
    await follow(page, "Versions");
  }
});

test("the audit runs in the page, after its warning, and a finding opens its frames", async (t) => {
  const liar = await proxy(port(), { reply: (it, { key, version }) => (key === 16 && version === 2 ? Buffer.concat([it, Buffer.from("abc")]) : it) });
  const page = await open(t, `${(await serve(["--bootstrap", liar.address, "--map", `${address()}=${liar.address}`])).url}/c/default/versions?view=audit`);
  await sees(main(page), /can crash on a valid request/);
  await page.getByLabel("Broker to audit").selectOption("broker 1");
  await click(page, "Start the audit");
  await page.getByRole("progressbar").waitFor();
  await sees(main(page), /Broker 1, with the versions of Kafka 4\.4: 1 finding, \d{3} conform/);
  await page.locator(".session tbody tr", { hasText: "trailing bytes" }).click();
  await sees(page.locator(".exchange"), /ListGroups v2 response.*found 3 more bytes/s);
  await page.reload();
  await sees(main(page), /This is the report of .*1 finding, \d{3} conform/s);
});

test("under a cap, the audit finds nothing false and capabilities are not denied", async (t) => {
  const bridge = await serve(["--bootstrap", address()]);
  const page = await open(t, `${bridge.url}/c/default/versions`, { tolerated: BRIDGE_DOWN });
  await page.getByLabel("Cap versions").selectOption("As a 2.1 client");
  await click(page, "Capabilities");
  await sees(row(page, "KIP-848"), /Not known/);
  await click(page, "Audit");
  await page.getByRole("checkbox").check();
  await click(page, "Start the audit");
  await eventually(async () => assert.match(await main(page).innerText(), /: 0 findings, \d{3} conform/), 120);

  await click(page, "Start the audit");
  // The bar shows already during the handshake, whose failure has other words.
  await page.locator('progress:not([value="0"])').waitFor();
  await bridge.stop();
  await sees(main(page), /The audit could not go on: the kwire bridge cannot be reached/);
});

test("a chip leads to every exchange behind it", async (t) => {
  await createTopic("chipped");
  const page = await open(t, `${url}/c/default/topics/chipped`);
  await click(page, "Bytes");
  await page.locator(".sources").getByRole("button", { name: /ListOffsets/ }).first().click();
  await sees(page.getByRole("complementary"), /1: broker \d\s+2: broker \d/);
  await shot(page, "chip");
});
