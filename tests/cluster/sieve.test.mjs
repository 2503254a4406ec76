// The sieve, as a WebSocket client that is not the page sees it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { address, file, kcat, kwire, lines, serve, stopAll, tool } from "../support/processes.mjs";
import { request, socket } from "../support/sockets.mjs";

after(stopAll);
const bridge = await serve(["--bootstrap", address()]);
const create = (topic) => tool("TopicCommand", "--create", "--topic", topic, "--replica-assignment", "1");

/** Sends an order and its Fetch. Gives the report, if there is one, and the reply. */
async function sieved(topic, by, text) {
  const partitions = [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 8 << 20 }];
  const [ws, fetch] = [socket(bridge.url, 1), await request("Fetch", 11, 7, { replicaId: -1, maxBytes: 8 << 20, topics: [{ topic, partitions }] })];
  await ws.next();
  return async () => {
    ws.send(JSON.stringify({ type: "sieve", correlationId: 7, sieve: { conditions: [{ by, text }] }, offsets: { 0: { start: 0, end: 1e9 } } }));
    ws.send(fetch);
    const first = await ws.next();
    return Buffer.isBuffer(first) ? { reply: first } : { report: first, reply: await ws.next() };
  };
}

test("a sieved reply is a Fetch reply with only the match, and its report counts the rest", async () => {
  await create("haystack");
  await kcat(["-P", "-t", "haystack", "-z", "zstd"], lines(1000, (n) => (n === 400 ? "needle" : `hay ${n}`)));
  const { report, reply } = await (await sieved("haystack", "text", "needle"))();
  assert.deepEqual([report.type, report.correlationId, report.dropped[0].runs.reduce((sum, [, count]) => sum + count, 0)], ["sieved", 7, 999]);
  const { status, out } = await kwire(["decode", "--response", "Fetch:11", "-"], { input: reply.toString("hex") });
  assert.equal(status, 0);
  assert.match(out, /needle/);
  assert.doesNotMatch(out, /hay \d/);
  for (const text of ["(", "x".repeat(40_000)]) {
    assert.equal((await (await sieved("haystack", "regex", text))()).report, undefined);
  }
});

test("batches that inflate hugely and a costly regex hold up no other socket, and lose nothing", async (t) => {
  await Promise.all([create("bombs"), create("thicket")]);
  t.after(() => tool("TopicCommand", "--delete", "--topic", "bombs,thicket"));
  const limits = ["message.max.bytes=70000000", "batch.num.messages=1"].flatMap((it) => ["-X", it]);
  await kcat(["-P", "-t", "bombs", "-z", "zstd", ...limits, ...Array(12).fill(file("zeros", Buffer.alloc(60 << 20, "x")))]);
  const letters = () => Array.from(randomBytes(60_000), (byte) => "ab"[byte & 1]).join("");
  await kcat(["-P", "-t", "thicket", "-z", "zstd"], lines(400, letters));
  const costly = ["thicket", "regex", "(?:[ab]*a[ab]{900}){4}c"];
  const searches = await Promise.all([["bombs", "text", "needle"], costly].flatMap((it) => Array(4).fill(it)).map((it) => sieved(...it)));
  const [bystander, ping] = [socket(bridge.url, 1), await request("ApiVersions", 0, 1)];
  await bystander.next();

  let ended = 0;
  const running = searches.map(async (search, place) => {
    const result = await search();
    ended += place >= 4;
    return result;
  });
  for (let round = 0; round < 50; round++) {
    bystander.send(ping);
    await bystander.next();
  }
  assert.equal(ended, 0, "a search was quicker than the other socket's requests");
  const results = await Promise.all(running);
  assert(results.slice(0, 4).every((it) => !it.report), "a batch over the limit was cut");
  assert(results.slice(4).every((it) => it.reply.length > 1e6), "what there was no time for was not let through");
  const peak = 1024 * readFileSync(`/proc/${bridge.child.pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1];
  assert(peak < 400e6, `${peak} bytes`);
});
