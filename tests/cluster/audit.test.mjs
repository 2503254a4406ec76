import assert from "node:assert/strict";
import { after, test } from "node:test";
import { address, createTopic, eventually, file, kcat, kwire, needed, stopAll, tool, topics } from "../support/processes.mjs";

after(stopAll);
const release = needed("KAFKA_VERSION").slice(0, 3);
const audit = (...args) => kwire(["audit", "--bootstrap", address(), "--timeout", "20", ...args]);
const lines = (text) => text.split("\n").sort();

async function state() {
  return {
    topics: [...(await topics())].map(([name, partitions]) => `${name} ${partitions.length}`).sort(),
    groups: lines(await tool("consumer.group.ConsumerGroupCommand", "--list")),
    acls: lines(await tool("AclCommand", "--list")),
    configs: lines(await tool("ConfigCommand", "--describe", "--entity-type", "topics")),
    records: await kcat(["-C", "-t", "audited", "-e", "-q"]),
  };
}

test(`Kafka ${release} has no finding, and is the same afterwards`, async () => {
  await createTopic("audited");
  await kcat(["-P", "-t", "audited", "-X", "transactional.id=audited"], "one\ntwo\n");
  await kcat(["-G", "auditors", "-X", "auto.offset.reset=earliest", "-c", "2", "audited"]);
  const before = await state();
  const { status, out } = await audit("--json");
  const report = JSON.parse(out);
  assert.deepEqual(report.probes.filter((it) => !["conforms", "not-probed"].includes(it.verdict)), []);
  assert.deepEqual([status, report.release], [0, release]);
  const probed = report.probes.filter((it) => it.advertised && it.verdict === "conforms").length;
  console.log(`${probed} advertised versions were probed on Kafka ${release}`);
  assert(probed >= (release === "4.4" ? 150 : 100));
  assert.deepEqual(await state(), before);

  const written = JSON.parse((await audit("--json", "--write")).out);
  const trips = written.probes.filter((it) => it.roundTrip);
  assert.deepEqual([written.notes, trips.filter((it) => it.verdict !== "conforms")], [[], []]);
  assert.equal(new Set(trips.map((it) => it.api)).size, 4);
  await eventually(async () => {
    // When a topic is deleted, a broker drops the groups that have neither members nor offsets.
    const now = await state();
    assert.deepEqual(now, { ...before, groups: before.groups.filter((it) => it === "auditors" || now.groups.includes(it)) });
  });

  assert.deepEqual(JSON.parse((await audit("--json", "--baseline", file("baseline.json", out))).out).probes, []);
  assert.match((await audit("--markdown")).out, /\| Metadata \| v0–\d+ \| conforms \|/);
});
