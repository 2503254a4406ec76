// The dashboard, the metrics and `kwire health`. These need a healthy cluster, and each leaves it so.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { apply, change, click, follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { address, eventually, file, freePort, java, kafka, kcat, kwire, output, root, serve, signedIn, start, tool, topics } from "../support/processes.mjs";

const bridge = await serve(["--bootstrap", address(), "--metrics"]);
const findings = (page) => page.getByRole("region", { name: "Findings" });
const shows = (page, pattern) => eventually(async () => assert.match(await findings(page).innerText(), pattern), 90);
const health = async (...args) => {
  const { status, out } = await kwire(["health", "--json", ...(args.length ? args : ["--bootstrap", address()])]);
  return { status, ...JSON.parse(out) };
};

await tool("TopicCommand", "--create", "--topic", "events", "--partitions", "3", "--replication-factor", "3", "--config", "min.insync.replicas=2");
const settings = ["auto.commit.interval.ms=200", "session.timeout.ms=200000", "group.protocol=classic"].flatMap((it) => ["--command-property", it]);
const consumer = java("org.apache.kafka.tools.consumer.ConsoleConsumer", ["--bootstrap-server", address(), "--topic", "events", "--group", "reader", "--from-beginning", ...settings]);
const produce = (count) => kcat(["-P", "-t", "events"], "event\n".repeat(count));
await produce(30);
await eventually(() => assert.match(consumer.out, /event/), 90);

const RATE = "leader.replication.throttled.rate";
const throttle = () => tool("ConfigCommand", "--alter", "--broker", "2", "--add-config", `${RATE}=1000000`);
const described = () => tool("consumer.group.ConsumerGroupCommand", "--describe", "--group", "reader");
const lags = async () => Object.fromEntries([...(await described()).matchAll(/events\s+(\d+)\s+\d+\s+\d+\s+(\d+)/g)].map(([, partition, lag]) => [partition, lag]));
const caughtUp = () => eventually(async () => assert.deepEqual(await lags(), { 0: "0", 1: "0", 2: "0" }), 60);

/** Leaves the consumer 1,234 records behind, and a throttle on a broker, until the test ends. */
async function stall(t) {
  await caughtUp();
  consumer.child.kill("SIGSTOP");
  t.after(async () => {
    consumer.child.kill("SIGCONT");
    await tool("ConfigCommand", "--alter", "--broker", "2", "--delete-config", RATE);
  });
  await produce(1234);
  await throttle();
}

test("a stalled consumer and a forgotten throttle raise their findings, which clear when mended", async (t) => {
  const page = await open(t, bridge.url);
  await shows(page, /^Healthy\s+Nothing was found.*22 of 22 checks/s);
  const healthy = await health();
  assert.deepEqual([healthy.status, healthy.findings], [0, []]);
  const released = JSON.parse(readFileSync(`${root}/tests/released/health.json`));
  const shape = (report) => [...Object.keys(report), ...report.checks.flatMap((check) => Object.keys(check).map((key) => `${check.rule}.${key}`))];
  assert.deepEqual(shape(released).filter((key) => !shape(healthy).includes(key)), []);

  // Until a group has been seen to commit, it is allowed the slowest usual rhythm.
  const watching = health("--bootstrap", address(), "--window", "85s", "--fail-on", "warning");
  for (const until = Date.now() + 25_000; Date.now() < until; await sleep(500)) await produce(1);
  await stall(t);
  await shows(page, /reader is stalled\s+It has 1 member and a lag of 1,234.*throttle was left behind.*broker 2/s);
  const watched = await watching;
  assert(watched.status === 1 && watched.findings.some((it) => it.rule === "stalled-group" && it.subject === "reader"));
  await page.getByRole("img", { name: /^Lag/ }).hover({ position: { x: 5, y: 50 } });
  await sees(page.locator("figure", { hasText: "Lag" }), /reader\s+0$/);
  await shot(page, "findings");

  await page.reload();
  await click(findings(page).locator("li", { hasText: "stalled" }), "Mute");
  await shows(page, /^2 warnings.*1 muted.*Watched for .*minute/s);
  await page.getByText("1 muted").click();
  await click(page, "Unmute");
  await follow(page, "See the group");
  await sees(main(page), /Lag\s+1,234\s+Behind by\s+[\d.]+ (second|minute)/);
  await shot(page, "stalled group");
});

test("Prometheus scrapes the same lag as Kafka's tool prints, and promtool accepts the metrics and the rules", async (t) => {
  await stall(t);
  const theirs = await lags();
  const scrapes = await Promise.all(Array.from({ length: 8 }, async () => (await fetch(`${bridge.url}/metrics`)).text()));
  assert(scrapes.every((text) => text.includes('kwire_collections_total{cluster="default"} 1\n')));
  assert.match(scrapes[0], /^kwire_findings\{cluster="default",rule="throttle-left",severity="warning"\} 1$/m);
  const declared = (text) => text.match(/^# TYPE .*/gm);
  assert.deepEqual(declared(readFileSync(`${root}/tests/released/metrics.txt`, "utf8")).filter((it) => !declared(scrapes[0]).includes(it)), []);
  await output("promtool", ["check", "metrics"], { input: scrapes[0] });
  await output("promtool", ["check", "rules", `${root}/deploy/alerts.yml`]);

  const config = { rule_files: [`${root}/deploy/alerts.yml`], scrape_configs: [{ job_name: "kwire", scrape_interval: "3s", static_configs: [{ targets: [bridge.url.slice(7)] }] }] };
  const listen = `127.0.0.1:${await freePort()}`;
  const prometheus = start("prometheus", [`--config.file=${file("prometheus.yml", JSON.stringify(config))}`, `--storage.tsdb.path=${file("tsdb")}`, `--web.listen-address=${listen}`]);
  await eventually(async () => {
    const { data } = await (await fetch(`http://${listen}/api/v1/query?query=kafka_consumergroup_lag`)).json();
    assert.deepEqual(Object.fromEntries(data.result.map(({ metric, value }) => [metric.partition, value[1]])), theirs);
  });
  assert.equal(Object.values(theirs).reduce((sum, lag) => sum + Number(lag), 0), 1234);
  await prometheus.stop();
});

test("a finding leads to the plan that mends it, and a killed broker raises its own", async (t) => {
  await throttle();
  const page = await open(t, bridge.url);
  await follow(page, "Lift throttles");
  assert.match(await apply(page, { preview: false }), /Done/);
  await click(page, "Close");
  await follow(page, "Overview");
  await shows(page, /^Healthy/);

  await tool("TopicCommand", "--create", "--topic", "fragile", "--replica-assignment", "3");
  await kcat(["-P", "-t", "fragile"], `${"x".repeat(100_000)}\n`.repeat(200));
  // The throttle keeps broker 2 out of sync, so that only an unclean election can make it the leader.
  const moves = file("moves.json", JSON.stringify({ version: 1, partitions: [{ topic: "fragile", partition: 0, replicas: [3, 2] }] }));
  await tool("reassign.ReassignPartitionsCommand", "--execute", "--reassignment-json-file", moves, "--throttle", "1024");
  await kafka("stop", "3");
  await shows(page, /Broker 3 is down.*1 partition without a leader.*under-replicated/s);
  await shot(page, "broker down");
  const down = await health();
  assert.deepEqual([down.status, down.ok, down.findings[0].title], [1, false, "Broker 3 is down"]);
  await sees(row(page, "Broker 3"), /Fenced/);
  await change(page, "Unregister", {}, { confirm: "3" });
  await sees(row(page, "Broker 3"), /Down/);
  await follow(page, "Partitions");
  await change(page, "Elect leaders", { Kind: { option: "Unclean" } }, { confirm: "lose records" });
  await eventually(async () => assert.equal((await topics()).get("fragile")[0].leader, 2));
  await kafka("resume", "3");
  await follow(page, "Overview");
  await tool("TopicCommand", "--delete", "--topic", "fragile");
  await shows(page, /^(?!.*is down).*throttle was left/s);
  await follow(page, "Lift throttles");
  await apply(page, { preview: false });
  await click(page, "Close");
  await follow(page, "Overview");
  await shows(page, /^1 warning.*Leaders are skewed/s);
  await follow(page, "Elect leaders");
  await apply(page);
  await click(page, "Close");
  await follow(page, "Overview");
  await shows(page, /^Healthy/);
  assert((await topics()).get("events").every((it) => it.isrs.length === 3));
});

test("health fails where a critical check cannot run, and the home page shows each cluster", async (t) => {
  const limited = await health("--bootstrap", address("sasl"), "--command-config", signedIn("alice", "alice-secret"));
  assert.deepEqual([limited.status, limited.findings], [1, []]);
  assert.match(limited.checks.find((it) => it.rule === "log-dir-failed").gap, /needs the ACL Describe/);
  const gone = `127.0.0.1:${await freePort()}`;
  const { status, out } = await kwire(["health", "--bootstrap", gone]);
  assert(status === 1 && /^critical +The cluster cannot be read/.test(out), out);

  const page = await open(t, (await serve(["--config", file("kwire.toml", `[clusters.live]\nbootstrap = "${address()}"\n[clusters.gone]\nbootstrap = "${gone}"`)])).url);
  await sees(main(page), /live\s+(Partly checked|Healthy)\s+3 brokers.*gone\s+1 critical The cluster cannot be read/s);
  await shot(page, "home");
});
