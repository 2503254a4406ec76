// Java's and librdkafka's consumers, under both protocols, judged through /metrics and `kwire health`.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { address, createTopic, eventually, file, java, kcat, kwire, needed, output, root, serve, start, stopAll } from "../support/processes.mjs";

after(stopAll);

const FAULTS = { strict: "stuck", slow: "falling-behind", overshoot: "past-end" };
const groupsOf = (habit) => ["java", "rdkafka"].flatMap((client) => ["classic", "consumer"].map((protocol) => `${habit}-${client}-${protocol}`));
const faulty = Object.keys(FAULTS).flatMap(groupsOf);
const job = (group) => `${group.split("-")[0]},${group.startsWith("strict") ? "poisoned" : "busy"},${group},${group.split("-")[2]}`;
const jobsOf = (client) => faulty.filter((group) => group.includes(client)).map(job);
const SOUND = { rare: "rare,busy,rare,classic", marked: "exact,marked,marked,classic", held: "exact,held,held,consumer" };

test("each fault of a real consumer raises its own rule and clears when mended, and sound ones raise nothing", async (t) => {
  for (const topic of ["busy", "poisoned", "marked", "held"]) await createTopic(topic, 3);
  const mended = file("mended");
  const writers = ["traffic,busy", "traffic,poisoned", "transact,marked,once", "hold,held,left-open"];
  const running = [
    java(`${root}/tests/support/Consumers.java`, [address(), mended, ...writers, ...jobsOf("java"), ...Object.values(SOUND)]),
    start("python3", [`${root}/tests/support/consumers.py`, address(), mended, ...jobsOf("rdkafka")], { env: { PYTHONPATH: `${needed("KWIRE_TOOLS")}/python` } }),
  ];
  const { url } = await serve(["--bootstrap", address(), "--metrics"]);

  // Every status that each group has had, from a scrape every five seconds.
  let [text, now] = ["", {}];
  const seen = new Map();
  const scraping = setInterval(async () => {
    text = await (await fetch(`${url}/metrics`)).text();
    now = Object.fromEntries([...text.matchAll(/^kwire_consumergroup_status\{.*consumergroup="(.*)",status="(.*)"/gm)].map((it) => it.slice(1)));
    Object.entries(now).forEach(([group, status]) => seen.set(group, new Set(seen.get(group)).add(status)));
  }, 5000);
  t.after(() => clearInterval(scraping));
  const become = (groups, status, seconds) =>
    eventually(() => assert.deepEqual(groups.filter((it) => now[it] !== status), [], JSON.stringify(now) + running.map((it) => it.err.slice(-1000))), seconds);

  await become(groupsOf("overshoot"), "past-end", 120);
  assert.doesNotMatch(text, /^kafka_consumergroup_lag.*overshoot/m);
  await become(groupsOf("strict"), "keeping-up", 60);
  await sleep(10_000);
  const watching = kwire(["health", "--json", "--bootstrap", address(), "--window", "55s", "--fail-on", "warning"]);
  await kcat(["-P", "-t", "poisoned", "-p", "1"], "not JSON\n");
  const poisoned = Date.now();
  await become(groupsOf("strict"), "stuck", 60);
  t.diagnostic(`all four stuck consumers were named after ${Math.round((Date.now() - poisoned) / 1000)} s`);
  const stuck = [...text.matchAll(/^kwire_consumergroup_partition_status\{.*partition="(.*)",status="stuck",topic="(.*)"/gm)];
  assert.deepEqual(stuck.map(([, partition, topic]) => `${topic}-${partition}`), Array(4).fill("poisoned-1"));

  const { status, out } = await watching;
  const report = JSON.parse(out);
  const subjects = (rule) => report.findings.filter((it) => it.rule === rule).map((it) => it.subject);
  assert.deepEqual([status, report.ok, subjects("stuck-partition"), subjects("offset-past-end")], [1, false, groupsOf("strict"), groupsOf("overshoot")]);
  assert.equal(report.groups.find((it) => it.id === "held").verdict, "It is waiting for the transaction left-open to end.");
  assert.equal((await kwire(["health", "--bootstrap", address()])).status, 0);

  await become(groupsOf("slow"), "falling-behind", 180);
  assert.match(text, /^kwire_findings\{.*rule="falling-behind",severity="warning"\} 4$/m);
  assert.match(text, /^kafka_consumergroup_lag\{.*"marked",partition="0",topic="marked"\} 1$/m);
  await output("promtool", ["check", "metrics"], { input: text });

  writeFileSync(mended, "");
  await become([...faulty, ...Object.keys(SOUND)], "keeping-up", 120);
  const alarms = (group) => [...seen.get(group)].filter((it) => /past-end|stuck|stalled|falling-behind|rebalancing/.test(it));
  const expected = [...faulty.map((group) => [group, [FAULTS[group.split("-")[0]]]]), ...Object.keys(SOUND).map((group) => [group, []])];
  assert.deepEqual(expected.map(([group]) => [group, alarms(group)]), expected);
});
