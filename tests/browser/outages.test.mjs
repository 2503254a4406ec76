// The store in trouble: bridges that are killed, a full disk, and a PostgreSQL that stops. The disks need the right to mount.
import assert from "node:assert/strict";
import { mkdirSync, rmSync, statfsSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { change, follow, main, open, sees, shot } from "../support/browser.mjs";
import { address, eventually, file, java, kafka, kcat, kwire, output, root, serve, start, tool, topics } from "../support/processes.mjs";
import { alert, events, moreSamples, postgres, receiver, samples, stored, watchConfig } from "../support/watching.mjs";

const RATE = "leader.replication.throttled.rate";
const raise = () => tool("ConfigCommand", "--alter", "--broker", "1", "--add-config", `${RATE}=1000000`);
const mend = () => tool("ConfigCommand", "--alter", "--broker", "1", "--delete-config", RATE);
const told = (hook, ...statuses) => eventually(() => assert.deepEqual(hook.told("throttle-left", ""), statuses), 90);

/** The page has a gap between two stretches of samples, in the chart and on the timeline. */
async function showsGap(page, bridge, leastMs) {
  await moreSamples(bridge);
  const [, ...gaps] = (await stored(bridge, `history?metric=Disk&from=${Date.now() - 900_000}`)).gaps;
  assert(gaps.some(([from, to]) => to - from >= leastMs), JSON.stringify(gaps));
  await page.goto(`${bridge.url}/c/default/timeline?range=15m`);
  await sees(main(page), /Nothing was watched for/);
  await eventually(async () => assert((await page.locator(".chart", { hasText: "On disk" }).locator(".gap").count()) >= 2));
}

async function consoleWorks(page, name) {
  await follow(page, "Topics");
  await change(page, "Create topic", { Name: name });
  assert((await topics()).has(name));
}

test("after kill -9 at any moment the store opens, a waiting alert is sent once, and the gap is shown", async (t) => {
  const [hook, data] = [await receiver(), file("data")];
  const launch = () => serve(["--config", watchConfig(alert(`${hook.url}/json`)), "--data-dir", data]);
  hook.status = 503;
  await raise();
  // The first few fall within the migration and the first sample.
  for (const ms of [0, 5, 10, 20, 40, 80, 160, 320]) {
    const early = start(process.env.KWIRE, ["--config", watchConfig(""), "--data-dir", data, "--listen", "0"]);
    await sleep(ms);
    await early.stop();
  }
  for (let round = 0; round < 20; round++) {
    const bridge = await launch();
    await sleep(round * 17 + (round % 2) * 2000);
    await bridge.stop();
    assert.doesNotMatch(bridge.err, /store cannot/);
  }
  assert(hook.refused > 0);
  assert.equal(await output("python3", ["-c", "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('PRAGMA integrity_check').fetchone())", `${data}/kwire.sqlite`]), "ok\n");
  await mend();
  await sleep(10_000);
  hook.status = undefined;
  const bridge = await launch();
  await told(hook, "firing", "resolved");
  assert.deepEqual((await events(bridge, "q=throttle")).map((it) => it.kind).filter((it) => it !== "config"), ["finding-began", "finding-ended"]);
  assert.match((await events(bridge, "kind=config")).at(-1).title, /throttled.rate of broker 1 changed/);
  await showsGap(await open(t, bridge.url), bridge, 10_000);
  t.after(() => bridge.stop());
});

test("on a full disk the console works and says so, and afterwards the watcher goes on", async (t) => {
  const disk = file("disk");
  mkdirSync(disk);
  await output("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]);
  const launch = () => serve(["--config", watchConfig(""), "--data-dir", `${disk}/data`]);
  let bridge = await launch();
  try {
    await moreSamples(bridge, 3);
    await start("dd", ["if=/dev/zero", `of=${disk}/filler`, "bs=4k"]).ended;
    const page = await open(t, bridge.url, { tolerated: /503/ });
    await sees(main(page), /store takes no writes.*nothing is kept and no alert is sent/);
    await consoleWorks(page, "on-a-full-disk");
    await sees(main(page), /plan is not in the team's history yet.*disk is full/s);
    await shot(page, "full disk");
    await page.goto("about:blank");
    await bridge.stop();
    bridge = await launch();
    await page.goto(`${bridge.url}/c/default/topics`);
    await sees(main(page), /on-a-full-disk/);
    await sleep(12_000);
    rmSync(`${disk}/filler`);
    await showsGap(page, bridge, 12_000);
    await sees(main(page), /Topic on-a-full-disk was created/);
    await page.goto("about:blank");
  } finally {
    await bridge.stop();
    await output("umount", ["--lazy", disk]);
  }
});

test("two bridges on one PostgreSQL: one samples, each alert is sent once, and the other takes over", async (t) => {
  const hook = await receiver();
  const url = `${(await postgres("create", "two")).replace("127.0.0.1", "localhost")}?sslmode=verify-full`;
  const config = watchConfig(`[store]\nurl = { env = "STORE" }\nca_file = "${await postgres("ca")}"\n${alert(`${hook.url}/json`)}`);
  const launch = () => serve(["--config", config], { env: { STORE: url } });
  const bridges = await Promise.all([launch(), launch()]);
  t.after(() => bridges.forEach((it) => it.stop()));
  await raise();
  await told(hook, "firing");
  await sleep(12_000);
  const counts = await Promise.all(bridges.map(samples));
  assert.equal(counts.filter((count) => count > 0).length, 1, `${counts}`);
  assert.equal(await postgres("sql", "two", "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE datname = 'two'"), "t");

  const [leader, other] = counts[0] > 0 ? bridges : bridges.toReversed();
  const killed = Date.now();
  await leader.stop();
  await mend();
  await moreSamples(other, 1, 60 - (Date.now() - killed) / 1000);
  t.diagnostic(`the other bridge took over after ${Date.now() - killed} ms`);
  await told(hook, "firing", "resolved");

  // One that freezes and wakes up has lost its lease, and stores nothing more.
  const third = await launch();
  bridges.push(third);
  other.child.kill("SIGSTOP");
  await moreSamples(third, 1);
  other.child.kill("SIGCONT");
  await eventually(() => assert.match(other.err, /watching has stopped/));
  const frozen = await samples(other);
  await moreSamples(third, 4);
  assert.equal(await samples(other), frozen);
  await third.stop("SIGTERM");
  await moreSamples(other, 1, 10);
  assert.deepEqual(hook.told("throttle-left", ""), ["firing", "resolved"]);
});

test("with PostgreSQL stopped for a minute the console works, and afterwards nothing is missing but samples", async (t) => {
  const config = watchConfig(`[store]\nurl = "${await postgres("create", "stopped")}"`);
  const bridge = await serve(["--config", config]);
  t.after(() => bridge.stop());
  await moreSamples(bridge, 3);
  await postgres("stop");
  const minute = sleep(60_000);
  const page = await open(t, bridge.url, { tolerated: /503/ });
  try {
    await sees(main(page), /Healthy|Partly checked|warning/);
    await sees(main(page), /History cannot be read, so the charts have only what this page saw\. The store is not available.*All topics/s);
    await shot(page, "store down");
    await consoleWorks(page, "with-no-store");
    const late = await serve(["--config", config]);
    assert((await fetch(`${late.url}/api/clusters`)).ok);
    assert.doesNotMatch(late.err + bridge.err, /lab-secret/);
    await late.stop();
    await minute;
  } finally {
    await postgres("resume");
  }
  await follow(page, "History");
  await sees(main(page), /with-no-store\s+Done\s+Not signed in/);
  await eventually(async () => assert.equal((await stored(bridge, "audit?q=with-no-store+done")).items[0].api, "CreateTopics"));
  await showsGap(page, bridge, 60_000);
  await page.goto("about:blank");

  await postgres("sql", "stopped", "INSERT INTO kwire_versions VALUES (999)");
  const { status, err } = await kwire(["--config", config, "--listen", "0"]);
  assert.deepEqual([status, /version 999, from a later kwire/.test(err)], [2, true]);
});

test("a PostgreSQL that hangs holds up neither the verdicts nor the records", async (t) => {
  const bridge = await serve(["--config", watchConfig(`[store]\nurl = "${await postgres("create", "hanging")}"`)]);
  t.after(() => bridge.stop());
  await moreSamples(bridge, 2);
  await kcat(["-P", "-t", "hanging"], "still here\n");
  await postgres("signal", "STOP");
  try {
    const page = await open(t, bridge.url, { tolerated: /503/ });
    await sees(main(page), /checks ran in full.*The store is not available: it did not answer in time/s);
    await page.goto(`${bridge.url}/c/default/topics/hanging/records`);
    await sees(main(page), /formats cannot be read.*still here/s);
  } finally {
    await postgres("signal", "CONT");
  }
  await moreSamples(bridge, 2);
  await eventually(() => stored(bridge, "watch"));
});

test("a cluster that cannot be reached is an alert, and resolves nothing else", async (t) => {
  const hook = await receiver();
  await raise();
  const bridge = await serve(["--config", watchConfig(alert(`${hook.url}/json`)), "--data-dir", file("data")]);
  t.after(() => bridge.stop());
  await told(hook, "firing");
  await kafka("stop", "1");
  await eventually(() => assert.deepEqual(hook.told("broker-down", ""), ["firing"]));
  await moreSamples(bridge, 5);
  await kafka("resume", "1");
  await eventually(() => assert.deepEqual(hook.told("broker-down", ""), ["firing", "resolved"]), 60);
  await moreSamples(bridge, 3);
  await told(hook, "firing");
  assert.deepEqual((await events(bridge, "kind=topic")).concat(await events(bridge, "kind=config")), []);
  await mend();
  await told(hook, "firing", "resolved");
});

test("a broker's disk that really fills is foretold", async (t) => {
  const [disk, version] = [file("disk"), process.env.KAFKA_VERSION];
  mkdirSync(disk);
  await output("mount", ["-t", "tmpfs", "-o", "size=700m", "tmpfs", disk]);
  try {
    await output(`${root}/scripts/kafka`, ["start", version], { env: { KAFKA_EXTRA: `log.dirs=${disk}/data` } });
    await tool("TopicCommand", "--create", "--topic", "filling");
    const rate = ["--topic", "filling", "--record-size", "100000", "--throughput", "10", "--num-records", "2000"];
    const producer = java("org.apache.kafka.tools.ProducerPerformance", [...rate, "--bootstrap-server", address()]);
    await eventually(() => assert.match(producer.out, /records sent/, producer.err));
    const bridge = await serve(["--config", watchConfig(""), "--data-dir", file("data")]);
    const forecast = await eventually(async () => (await stored(bridge, "forecasts"))[0] ?? assert.fail("no forecast"), 120);
    // A million bytes a second.
    const { bavail, bsize } = statfsSync(disk);
    const expected = (bavail * bsize) / 1000;
    assert(Math.abs(forecast.dueMs - Date.now() - expected) < expected / 5, JSON.stringify([forecast, expected]));
    const page = await open(t, bridge.url);
    await sees(page.getByRole("region", { name: "Forecasts" }), /A disk of broker 1 will be full in about [\d.]+ minutes/);
    await shot(page, "disk forecast");
    await page.goto("about:blank");
    await Promise.all([producer.stop(), bridge.stop()]);
  } finally {
    await kafka("stop");
    await output("umount", ["--lazy", disk]);
  }
});
