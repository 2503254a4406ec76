// A night with no browser open: a wedged consumer, a changed config and a killed broker. Then somebody comes to look.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { click, fill, follow, main, open, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, eventually, file, java, kafka, kcat, root, serve, tool } from "../support/processes.mjs";
import { alert, alertmanager, events, moreSamples, receiver, stored, watchConfig } from "../support/watching.mjs";

const GROUP = "<!channel>*night*";
const [hook, manager, mended] = [await receiver(), await alertmanager(), file("mended")];
const slack = alert(`${hook.url}/slack/T0/s3cret`, "slack", 'after = "20s"\nname = "On call"');
const config = watchConfig(alert(`${hook.url}/json`) + slack + alert(manager.url, "alertmanager"), `${address()},${address("plain", 2)}`);
const bridge = await serve(["--config", config, "--data-dir", file("data")]);
const at = (path) => `${bridge.url}/c/default/${path}`;
const texts = () => hook.at("/slack/T0/s3cret").map((it) => it.text);
const isActive = async (rule, subject) => (await manager.active()).some(({ labels }) => labels.alertname === rule && labels.subject === subject);
const eventsOf = (page) => page.getByRole("region", { name: "Events" });
const LAPTOP = { viewport: { width: 1280, height: 900 } };
let consumers;

test("a wedged consumer is told to each receiver, and a page that is opened then has the verdict at once", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "night", "--replica-assignment", "1:3,2:3,1:2", "--config", "retention.ms=7200000");
  consumers = java(`${root}/tests/support/Consumers.java`, [address(), mended, "traffic,night", `strict,night,${GROUP},classic`]);
  const commits = async () => (await stored(bridge, `history?metric=Committed&from=${Date.now() - 900_000}&subject=group:${encodeURIComponent(GROUP)}`)).lines[0];
  await eventually(async () => assert((await commits()).stretches.flat().filter(([, rate]) => rate > 0).length >= 4), 90);
  await kcat(["-P", "-t", "night", "-p", "1"], "not JSON\n");
  await eventually(() => assert.deepEqual(hook.told("stuck-partition", GROUP), ["firing"]), 90);

  const { version, cluster, url, finding } = hook.at("/json").find((it) => it.finding.subject === GROUP);
  assert.deepEqual([version, cluster, finding.title, finding.fix.path], [1, "default", `${GROUP} is stuck in night-1`, ["groups", GROUP]]);
  await eventually(async () => assert(await isActive("stuck-partition", GROUP)));
  await eventually(() => assert.match(texts().join("\n"), /\[warning\] default: &lt;!channel&gt;\*night\* is stuck in night-1\n/), 60);
  assert(hook.at("/slack/T0/s3cret").every((it) => it.mrkdwn === false && !/[<>]/.test(it.text)));

  const page = await open(t, url, LAPTOP);
  await sees(eventsOf(page), /is stuck in night-1.*has committed nothing there/s);
  await shot(page, "evidence of an alert");
  // Another profile, which has sampled nothing. Its first verdict is the one that took the watcher half a minute.
  const fresh = await open(t, at(`groups/${encodeURIComponent(GROUP)}`), LAPTOP);
  const first = fresh.getByRole("region", { name: "Verdict" }).locator(".badge").first();
  assert.equal(await first.innerText(), "Stuck");
  await eventually(async () => assert.match(await fresh.getByRole("region", { name: "Forecasts" }).innerText(), /can lose records in about (2|1\.9) hours.*night-1/s), 90);
  await shot(fresh, "group with a forecast");
});

test("a config, a dead broker and their mending are each told once, and are on the timeline in order", async (t) => {
  await tool("ConfigCommand", "--alter", "--topic", "night", "--add-config", "retention.ms=86400000");
  await eventually(async () => assert.equal((await events(bridge, "kind=config&subject=topic:night")).length, 2));
  const before = texts().length;
  await kafka("stop", "3");
  try {
    await eventually(async () => assert((await isActive("broker-down", "3")) && (await isActive("under-replicated", undefined))), 60);
    await eventually(() => assert.match(texts().slice(before).join(), /under-replicated/), 90);
    // The broker and all that follows from it are one message for people.
    const told = texts().slice(before).filter((text) => /Broker 3 (is down|cannot be reached)/.test(text));
    assert.equal(told.length, 1);
    assert.match(told[0], /^\[critical\].*under-replicated/s);
  } finally {
    await kafka("resume", "3");
  }
  writeFileSync(mended, "");
  for (const [rule, subject] of [["broker-down", "3"], ["stuck-partition", GROUP]]) {
    await eventually(() => assert.deepEqual(hook.told(rule, subject), ["firing", "resolved"]), 120);
    await eventually(async () => assert(!(await isActive(rule, subject))));
  }
  await eventually(() => assert.equal(hook.told("under-replicated", "").at(-1), "resolved"), 120);
  for (const { finding } of hook.at("/json")) assert.match(hook.told(finding.rule, finding.subject).join(), /^(firing,resolved,?)*(firing)?$/);

  const page = await open(t, at("timeline"), LAPTOP);
  await sees(eventsOf(page), /Broker 3 joined.*Broker 3 left.*retention\.ms of topic night changed.*7200000 \(2 hours\)\s+86400000 \(1 day\).*\*night\* is stuck in night-1/s);
  await sees(eventsOf(page), /No longer: <!channel>\*night\* is stuck/);
  assert.deepEqual(await obstacles(page, "timeline"), []);
  await fill(page, "Search events", "RETENTION 86400000");
  await eventually(async () => assert.equal(await eventsOf(page).locator("ol > li").count(), 1));
  await page.goto(at("brokers/3?tab=timeline"));
  await sees(eventsOf(page), /^(?!.*retention).*joined the cluster.*left the cluster/s);
});

test("a chart is full at once, has marks, and zooms by a drag that the URL keeps", async (t) => {
  const page = await open(t, at("topics/night?range=15m"), LAPTOP);
  const line = page.locator(".plot path.line-0");
  await line.waitFor({ state: "attached" });
  assert((await line.getAttribute("d")).split("L").length > 30);
  assert.equal(await page.locator(".plot .gap").count() > 0, true);
  await eventually(async () => assert.match((await page.locator(".marks a").evaluateAll((all) => all.map((it) => it.title))).join(), /night/));
  const box = await page.locator(".plot").boundingBox();
  assert.equal(box.height, (await page.locator(".canvas").boundingBox()).height);
  await page.mouse.move(box.x + box.width * 0.75, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.95, box.y + 50);
  await shot(page, "chart dragged");
  await page.mouse.up();
  const { from, to } = Object.fromEntries(new URL(page.url()).searchParams);
  assert(Math.abs(to - from - 180_000) < 5000, page.url());
  await page.reload();
  await sees(page.getByRole("group", { name: "Time range" }), /\d\d:\d\d to 20.*Zoom out/s);
  await click(page, "30 days");
  await sees(page.locator(".chart"), /Mean and peak over 1 hour/);
  await follow(page, "Overview");
  await sees(main(page), /All topics/);
  assert.deepEqual(await obstacles(page, "overview watched"), []);
  await page.goto(at("?from=tomorrow"));
  await sees(main(page), /time range in this link cannot be read/);
});

test("the alerts page lists deliveries and sends a test, and never has a URL", async (t) => {
  const page = await open(t, at("alerts"), LAPTOP);
  await sees(main(page), /On call.*Resolved: .*Delivered/s);
  for (const name of ["On call", "Alert 3"]) await click(page.locator("li", { hasText: name }), "Send a test");
  await eventually(async () => assert(/This is a test/.test(texts().at(-1)) && (await isActive("test", undefined))));
  hook.status = 404;
  await click(page.locator("li", { hasText: "On call" }), "Send a test");
  await sees(main(page), /A test\s+Failed\s+It answered 404/);
  assert.deepEqual(await obstacles(page, "alerts"), []);
  assert.doesNotMatch((await page.content()) + JSON.stringify(await stored(bridge, "alerts")) + bridge.err, /s3cret/);
});

test("what Apache's tools change is on the timeline, and a topic that is made again begins a new line", async () => {
  await consumers.stop("SIGTERM");
  const group = (...args) => tool("consumer.group.ConsumerGroupCommand", "--group", GROUP, ...args);
  const acl = (verb) => tool("AclCommand", verb, "--force", "--allow-principal", "User:night", "--operation", "Read", "--topic", "night");
  const quota = (...args) => tool("ConfigCommand", "--alter", "--user", "night", ...args);
  const listed = async (query) => (await events(bridge, query)).map((it) => `${it.title}: ${it.changes.map(({ before, after }) => `${before} > ${after}`)}`).join("\n");
  await Promise.all([acl("--add"), quota("--add-config", "producer_byte_rate=1024"), group("--reset-offsets", "--topic", "night", "--to-earliest", "--execute")]);
  await eventually(async () => assert.match(await listed("kind=offsets&subject=topic:night"), /offsets of .*night\* moved back: [\d,]+ > 0/));
  await moreSamples(bridge);
  await Promise.all([acl("--remove"), quota("--delete-config", "producer_byte_rate"), group("--delete")]);
  await eventually(async () => assert.match(await listed("kind=acl&subject=topic:night"), /1 ACL added for User:night.*\n1 ACL removed/));
  await eventually(async () => assert.match(await listed("kind=quota"), /user night changed: none > 1024\n.*1024 > none/));
  assert.match(await listed(`kind=rebalance&subject=group:${encodeURIComponent(GROUP)}`), /rebalanced/);

  await tool("TopicCommand", "--delete", "--topic", "night");
  await tool("TopicCommand", "--create", "--topic", "night");
  const lines = async () => (await stored(bridge, `history?metric=Written&from=${Date.now() - 900_000}&subject=topic:night`)).lines;
  await eventually(async () => assert.deepEqual((await lines()).map((it) => it.isFormer), [false, true]));
  await tool("TopicCommand", "--delete", "--topic", "night");
});
