// Each verdict of the audit, from a real broker that a proxy makes lie.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { address, file, kwire, port, stopAll } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";

after(stopAll);
const [FETCH, LIST_OFFSETS, METADATA, LIST_GROUPS, DESCRIBE_ACLS, CREATE_PARTITIONS] = [1, 2, 3, 16, 29, 37];
const is = (about, key, version) => about.key === key && about.version === version;
const inserted = (bytes, at, more) => Buffer.concat([bytes.subarray(0, at), Buffer.from(more), bytes.subarray(at)]);

function audit(liar, ...args) {
  return kwire(["audit", "--bootstrap", liar.address, "--map", `${address()}=${liar.address}`, "--timeout", "3", ...args]);
}

test("each lie gets its verdict, with its frames, and nothing else does", async () => {
  const liar = await proxy(port(), {
    request(payload, about) {
      if (is(about, LIST_OFFSETS, 2)) return about.client.destroy(), null;
      if (is(about, LIST_OFFSETS, 3)) return null;
      if (is(about, METADATA, 6)) payload.writeInt16BE(4, 2);
      if (is(about, CREATE_PARTITIONS, 4)) payload.writeInt16BE(3, 2);
      return payload;
    },
    reply(payload, about) {
      if (is(about, LIST_GROUPS, 0)) payload.writeInt16BE(35, 4);
      if (is(about, LIST_GROUPS, 1)) payload.writeInt32BE(4242, 0);
      if (is(about, LIST_OFFSETS, 7)) return Buffer.concat([payload.subarray(0, 4), payload.subarray(5)]);
      if (is(about, FETCH, 5)) return inserted(payload, 4, [0]);
      if (is(about, DESCRIBE_ACLS, 2)) return inserted(payload, payload.length, [1, 2, 3]);
      return payload;
    },
  });
  const { status, out } = await audit(liar, "--json");
  const findings = JSON.parse(out).probes.filter((it) => !["conforms", "not-probed"].includes(it.verdict));
  assert.equal(status, 1);
  assert.deepEqual(findings.map((it) => `${it.api} ${it.version} ${it.verdict}`), [
    "Fetch 5 wrong-header-version",
    "ListOffsets 2 closes-connection",
    "ListOffsets 3 no-answer",
    "ListOffsets 7 wrong-header-version",
    "Metadata 6 malformed",
    "ListGroups 0 rejects-advertised-version",
    "ListGroups 1 malformed",
    "DescribeAcls 2 trailing-bytes",
    "CreatePartitions 4 answers-unadvertised-version",
  ]);
  assert.match(findings[4].detail, /in body\.topics\[\d+\].* It parses as v3 or v4/);
  assert(findings.every((it) => it.request && Boolean(it.response) !== /closes|no-answer/.test(it.verdict)));
  assert.equal((await kwire(["decode", "--response", "Metadata:4", "-"], { input: findings[4].response })).status, 0);

  const baseline = file("baseline.json", out);
  assert.equal((await audit(liar, "--baseline", baseline)).status, 0);
  const mended = await audit(await proxy(port()), "--baseline", baseline);
  assert.match(mended.out, /DescribeAcls +v2 +conforms \(was: trailing bytes\)/);
});

test("a write that does not come back is a wrong result", async () => {
  const forgetful = await proxy(port(), { reply: (it, about) => (about.key === FETCH ? Buffer.from(it.toString("latin1").replaceAll("round trip", "ROUND TRIP"), "latin1") : it) });
  const others = await Promise.all([2, 3].map(async (node) => {
    const also = await proxy(port("plain", node), { reply: (it) => Buffer.from(it.toString("latin1").replaceAll("round trip", "ROUND TRIP"), "latin1") });
    return ["--map", `${address("plain", node)}=${also.address}`];
  }));
  assert.match((await audit(forgetful, "--write", ...others.flat())).out, /Fetch +v4–18 \(round trip\) +wrong result/);
});

test("a broker that goes away is reported, with the last probe", async () => {
  const fragile = await proxy(port(), { request: (payload, about) => (is(about, LIST_OFFSETS, 4) ? (fragile.stop(), null) : payload) });
  const { status, out } = await audit(fragile, "--json");
  assert.equal(status, 1);
  assert.match(JSON.parse(out).stopped, /^The broker went away after ListOffsets v4/);
  assert.match((await kwire(["audit", "--help"])).out, /can\s+crash on a valid request/);
});
