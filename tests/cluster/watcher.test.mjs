// The watcher on older Kafka, and with few rights.
import assert from "node:assert/strict";
import { test } from "node:test";
import { address, createTopic, eventually, file, kcat, serve, signedIn } from "../support/processes.mjs";
import { events, moreSamples, stored, watchConfig } from "../support/watching.mjs";

test("a new topic and its records are seen, and nothing else is made up", async (t) => {
  const bridge = await serve(["--config", watchConfig(""), "--data-dir", file("data")]);
  t.after(() => bridge.stop());
  await moreSamples(bridge);
  await createTopic("watched", 2);
  await eventually(async () => assert.equal((await events(bridge, "kind=topic&subject=topic:watched")).length, 1));
  await moreSamples(bridge);
  await kcat(["-P", "-t", "watched"], "1\n2\n3\n4\n");
  await moreSamples(bridge);
  const [{ stretches }] = (await stored(bridge, `history?metric=Written&from=${Date.now() - 900_000}&subject=topic:watched`)).lines;
  const records = stretches.flatMap((points) => points.slice(1).map(([ms, rate], before) => (rate * (ms - points[before][0])) / 1000));
  assert.equal(Math.round(records.reduce((sum, count) => sum + count)), 4);
  assert.deepEqual((await stored(bridge, "watch")).gaps, []);
  for (const kind of ["config", "acl", "quota", "broker"]) assert.deepEqual(await events(bridge, `kind=${kind}`), []);
});

test("with few rights, the timeline says what it cannot see", async (t) => {
  const bridge = await serve(["--bootstrap", address("sasl"), "--command-config", signedIn("alice", "alice-secret"), "--data-dir", file("data")]);
  t.after(() => bridge.stop());
  await eventually(async () => assert.match((await stored(bridge, "watch")).gaps.join("\n"), /configs cannot be read.*ACLs cannot be read.*may be missing/s));
});
