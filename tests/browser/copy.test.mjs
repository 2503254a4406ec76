// Copies and replays, within a cluster and between two real ones.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { choose, click, fill, follow, main, open, preview, rows, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, createTopic, eventually, file, kafka, kcat, lines, root, serve, tool, topics } from "../support/processes.mjs";
import { avro, registry } from "../support/registry.mjs";
import { digests, other, otherKafka, otherTool } from "../support/second.mjs";

const createOther = (topic, partitions) => otherTool("TopicCommand", "--create", "--topic", topic, "--partitions", `${partitions}`);
const [here, there] = await Promise.all([registry("srfake"), registry("srfake"), otherKafka("start")]);
after(() => otherKafka("stop"));

const { url } = await serve(["--config", file("kwire.toml", `[clusters.default]
bootstrap = "${address()},${address("plain", 2)}"
registry = { url = "${here.url}" }
[clusters.other]
bootstrap = "${other}"
registry = { url = "${there.url}" }`)]);
const records = (topic, query = "", cluster = "default") => `${url}/c/${cluster}/topics/${topic}/records${query}`;
const at = (t, address, options) => open(t, address, { viewport: { width: 1280, height: 800 }, ...options });
const asTheyAre = { Partitions: { option: "As they are" }, Timestamps: { option: "As they are" } };
const read = async (topic, format, ...more) => (await kcat(["-C", "-t", topic, "-e", "-q", "-f", `${format}\n`, ...more])).split("\n").slice(0, -1);


async function killingNode3(dialog, count) {
  await click(dialog, "Apply");
  await sees(dialog, /[1-9][\d,]* records copied/);
  await kafka("stop", "3");
  assert.match(await dialog.innerText(), /Applying/);
  try {
    await eventually(async () => assert.match(await dialog.innerText(), new RegExp(`Done: ${count} records copied`)), 120);
    assert.doesNotMatch(await dialog.innerText(), /twice/);
  } finally {
    await kafka("resume", "3");
    await eventually(async () => assert([...(await topics()).values()].flat().every((it) => it.isrs.length === it.replicas.length && it.leader > 0)), 90);
  }
}

test("a copy between two clusters is equal byte for byte, though the leader is killed that is read, or that is written", async (t) => {
  const onThree = (topic) => tool("TopicCommand", "--create", "--topic", topic, "--replica-assignment", "3:1:2,3:2:1,3:1:2");
  await Promise.all([onThree("vault"), createOther("vault-copy", 3)]);
  const record = (n) => Buffer.concat([Buffer.from(`${n % 7 ? `key-${n}` : ""}<key>`), randomBytes(n % 11 ? 2000 : 0), Buffer.from("<end>")]);
  const input = Buffer.concat(Array.from({ length: 24_000 }, (_, n) => record(n)));
  await kcat(["-P", "-t", "vault", "-K", "<key>", "-D", "<end>", "-Z", "-z", "lz4", "-H", "twice=1", "-H", "none", "-H", "twice=", "-X", "enable.idempotence=true"], input);
  const original = await digests(address(), "vault", 3);
  const count = (await read("vault", "%o")).length.toLocaleString("en");

  const page = await at(t, records("vault"), { tolerated: /WebSocket|404/ });
  await sees(main(page), /100 records/);
  const dialog = await preview(page, "Copy or replay", { "To the cluster": { option: "other" }, Topic: "vault-copy", ...asTheyAre, "At most": "3000" });
  await sees(dialog, new RegExp(`On other.*${count} records more`, "s"));
  await shot(page, "copy to another cluster");
  await killingNode3(dialog, count);
  assert.deepEqual(await digests(other, "vault-copy", 3), original);

  await onThree("vault-restored");
  await follow(dialog, "See the records");
  await sees(main(page), /vault-copy.*100 records/s);
  await preview(page, "Copy or replay", { "To the cluster": { option: "default" }, Topic: "vault-restored", ...asTheyAre, Codec: { option: "lz4" }, "At most": "3000" });
  await killingNode3(dialog, count);
  assert.deepEqual(await digests(address(), "vault-restored", 3), original);
  await page.goto(`${url}/c/default/history`);
  await sees(main(page), /Copy vault-copy to vault-restored/);
});

test("a copy that is stopped, and then cut off by a reload, goes on with nothing lost and its repeats named", async (t) => {
  await Promise.all([createTopic("numbered"), createTopic("numbered-copy")]);
  await kcat(["-P", "-t", "numbered"], lines(600, String));
  const page = await at(t, records("numbered"));
  await sees(main(page), /100 records/);
  const dialog = await preview(page, "Copy or replay", { Topic: "numbered-copy", "At most": "100" });
  await sees(dialog, /At 100 records a second, it takes about 6/);
  await click(dialog, "Apply");
  await sees(dialog, /[1-9]\d* records copied/);
  await click(dialog, "Stop");
  await sees(dialog, /Stopped/);
  const copied = Number((await dialog.innerText()).match(/Stopped\. (\d+) records copied/)[1]);
  assert.equal((await read("numbered-copy", "%s")).length, copied);
  await click(dialog, "Close");
  await sees(main(page), /Copy numbered to numbered-copy has not finished/);
  assert.deepEqual(await obstacles(page, "unfinished copy"), []);

  // From the third on, a write gets to the broker, and its reply never to the page.
  let writes = 0;
  await page.routeWebSocket(/\/ws\//, (socket) => {
    const bridge = socket.connectToServer();
    socket.onMessage((message) => ((writes += typeof message !== "string" && message.readInt16BE(4) === 0), bridge.send(message)));
    bridge.onMessage((message) => writes === 3 || socket.send(message));
  });
  await page.reload();
  await click(page, "Go on");
  await sees(dialog, new RegExp(`It goes on after ${copied} records`));
  await click(dialog, "Apply");
  await eventually(async () => assert.equal((await read("numbered-copy", "%s")).length, copied + 30));
  writes++;
  await page.reload();
  const doubt = `offsets ${copied + 20} to ${copied + 29} of partition 0`;
  await sees(main(page), new RegExp(`${doubt} may have been written too`));
  await click(page, "Go on");
  await click(dialog, "Apply");
  await sees(dialog, new RegExp(`Done: 600 records copied.*${doubt} may be there twice`, "s"));
  const all = lines(600, String).split("\n");
  assert.deepEqual(await read("numbered-copy", "%s"), [...all.slice(0, copied + 30), ...all.slice(copied + 20)]);
  await click(dialog, "Close");
  assert.doesNotMatch(await main(page).innerText(), /has not finished/);
});

test("ticked dead letters go back to where they failed, edited by jq", async (t) => {
  await Promise.all([createTopic("crates"), createTopic("crates.dead")]);
  const letters = readFileSync(`${root}/tests/browser/dead-letters.jsonl`, "utf8").replaceAll('"parcels"', '"crates"');
  const value = JSON.stringify('{"id":202201180000000014,"street":"Mian"}');
  const page = await at(t, records("crates.dead"));
  await page.locator("input[type=file]").setInputFiles(file("dead.jsonl", `${letters.replaceAll('"{}"', value)}{"key":"stray","value":${value}}\n{"key":"unticked","value":"1"}\n`));
  const dialog = page.getByRole("dialog");
  await click(dialog, "Apply");
  await click(dialog, "Close");
  for (const key of ["by-spring", "by-connect", "stray"]) await rows(page).filter({ hasText: key }).getByRole("checkbox").check();
  assert.equal(await page.locator("tr.picked").count(), 0);

  await click(page, "Copy or replay");
  await choose(dialog, "To", "The topic that each dead letter failed in");
  await fill(dialog, "Edit with jq", ".value.street.name = 1");
  assert.deepEqual(await obstacles(page, "replay form"), []);
  await click(dialog, "Preview");
  await sees(dialog, /edit fails on offset 0 of partition 0/);
  await fill(dialog, "Edit with jq", '.value.street = "Main"');
  await click(dialog, "Preview");
  await sees(dialog, /crates\s.*2 records more.*Left out, since no header names a topic: 1 record.*Mian.*Main/s);
  assert.deepEqual(await obstacles(page, "replay preview"), []);
  assert.deepEqual(await read("crates", "%k"), []);
  await click(dialog, "Apply");
  await sees(dialog, /Done: 2 records copied/);
  assert.deepEqual(await read("crates", "%k %s [%h]"), ["by-spring", "by-connect"].map((key) => `${key} {"id":202201180000000014,"street":"Main"} []`));
});

test("the preview says what schema ids mean in the other cluster, and Apply looks at the topic again", async (t) => {
  const [same, ours, theirs] = [avro("Same", { n: "int" }), avro("Ours", { n: "int" }), avro("Theirs", { s: "string" })];
  for (const schema of [same, ours, avro("Third", { n: "int" })]) await here.register(JSON.parse(schema).name, schema);
  for (const schema of [same, theirs]) await there.register(JSON.parse(schema).name, schema);
  await Promise.all([createTopic("framed"), createOther("framed", 1), createTopic("framed-here")]);
  await kcat(["-P", "-t", "framed"], lines(3, (n) => `\0\0\0\0${String.fromCharCode(n + 1)}\x02`));
  const page = await at(t, records("framed"), { tolerated: /404/ });
  await sees(main(page), /3 records/);
  const dialog = await preview(page, "Copy or replay", { "To the cluster": { option: "other" }, Topic: "framed" });
  await sees(dialog, /Schema id 2 is another schema in the other cluster's registry.*Schema id 3 is not in the other/s);
  assert.doesNotMatch(await dialog.innerText(), /Schema id 1/);
  await click(dialog, "Cancel");

  await preview(page, "Copy or replay", { Topic: "framed-here" });
  await sees(dialog, /3 records more/);
  await tool("TopicCommand", "--alter", "--topic", "framed-here", "--partitions", "2");
  await click(dialog, "Apply");
  await sees(dialog, /other partitions since the preview, so nothing was sent/);
  assert.deepEqual(await read("framed-here", "%o"), []);
});
