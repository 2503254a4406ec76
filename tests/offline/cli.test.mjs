// `decode` and `encode`, as a shell uses them.
import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { test } from "node:test";
import { file, jsonLines, kwire, root, serve } from "../support/processes.mjs";

const lines = jsonLines(readFileSync(`${root}/shared/tests/vectors/kafka-4.4.0.jsonl`, "utf8"));
const requests = lines.filter((line) => line.direction === "request").map((line) => line.hex);
const metadata = lines.find((line) => line.api === "Metadata" && line.version === 12 && line.direction === "response").hex;

test("decode and encode give back every request, with 64-bit numbers exact", async () => {
  const decoded = await kwire(["decode", "--request", "--json", file("frames.bin", Buffer.from(requests.join(""), "hex"))]);
  assert.deepEqual((await kwire(["encode", "-"], { input: decoded.out })).out.trim().split("\n"), requests);
});

test("a response is printed as a tree, with or without its prefix", async () => {
  for (const input of [metadata, metadata.slice(8)]) {
    const { status, out } = await kwire(["decode", "--response", "Metadata:12", "-"], { input });
    assert.equal(status, 0);
    assert.match(out, /^Metadata v12 response.*\n +0 +4 +size: \d+\n.*correlationId.*brokers: \d item/s);
  }
});

test("broken bytes give the tree so far, the fault and status 1", async () => {
  const { status, out, err } = await kwire(["decode", "--response", "Metadata:1", "-"], { input: "00000008 00000001 7fffffff" });
  assert.deepEqual([status, /correlationId: 1/.test(out)], [1, true]);
  assert.match(err, /at offset 12, in body\.brokers\[0\]\.nodeId: expected an int32/);
});

test("a lone response is offered the kinds that fit it", async () => {
  const { status, err } = await kwire(["decode", "-"], { input: "00000006 00000001 0000" });
  assert.deepEqual([status, /Heartbeat:0, LeaveGroup:0/.test(err)], [2, true]);
});

test("bad usage is status 2, and bad data is status 1", async () => {
  const huge = file("huge.pcap", "");
  truncateSync(huge, 2 ** 30 + 1);
  const misspelt = JSON.stringify({ api: "Metadata", version: 1, direction: "request", body: { topic: [] } });
  const cases = [
    [["decode", "--response", "Metadata:99", "-"], 2, /Metadata has v0–13/],
    [["decode", "absent"], 2, /cannot read absent/],
    [["--bootstrap", "9092"], 2, /has no port/],
    [["decode", huge], 1, /over the limit of 1 GiB/],
    [["encode", file("form.json", misspelt)], 1, /body\.topic: there is no such field\. Here are: topics/],
  ];
  for (const [args, status, message] of cases) {
    const ended = await kwire(args);
    assert.deepEqual([ended.status, message.test(ended.err)], [status, true], ended.err);
  }
});

test("a cut reply is not taken for a request, and a whole packet is opened", async () => {
  const cut = await kwire(["decode", `${root}/shared/tests/files/cut-metadata-reply.hex`]);
  assert.match(cut.err, /10 bytes.*Metadata:/s);
  assert.match((await kwire(["decode", `${root}/shared/tests/files/whole-packet.txt`])).out, /^Produce v7 request/);
});

test("the log can be JSON", async () => {
  const { err } = await (await serve(["--log-format", "json"])).stop("SIGTERM");
  const { level, message, timestamp } = JSON.parse(err.split("\n")[0]);
  assert(level === "WARN" && /^No cluster is given/.test(message) && Date.parse(timestamp) > 0, err);
});
