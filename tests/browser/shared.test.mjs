// What a store lets a team share: plans, mutes, formats, sign-outs and the audit log.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { apply, change, choose, click, fill, follow, main, open, row, rows, sees, shot, signIn } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, eventually, file, freePort, kcat, overrides, serve, teamConfig, tool, topics } from "../support/processes.mjs";
import { alert, receiver } from "../support/watching.mjs";

const [data, log, hook] = [file("data"), file("audit.jsonl"), await receiver()];
const more = `[watch]\ninterval = "2s"\n${alert(`${hook.url}/json`, "json", 'after = "0s"\nrules = ["throttle-*"]')}`;
const flags = ["--config", await teamConfig({ top: `audit_log = "${log}"`, more }), "--data-dir", data, "--listen", `${await freePort()}`];
let bridge = await serve(flags);
const api = (route) => `${bridge.url}/api/clusters/default/${route}`;
const eventsOf = (page) => page.getByRole("region", { name: "Events" });

async function as(t, user, path, options) {
  const page = await open(t, `${bridge.url}/c/default/${path}`, { viewport: { width: 1280, height: 900 }, ...options });
  await signIn(page, user);
  await page.getByRole("navigation").waitFor();
  return page;
}

test("one person's change has their name, and another undoes it with their own rights", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "shared", "--replica-assignment", "1:2,2:1");
  const operator = await as(t, "operator", "topics/shared?tab=configs&config-q=retention.ms");
  await change(operator, "Edit", { Value: "30d" }, { scope: row(operator, /(?<!\.)retention\.ms/) });
  await click(operator, "Timeline");
  await sees(eventsOf(operator), /\nretention\.ms of topic shared changed\s+By operator, through kwire\..*default\s+2592000000/s);
  await tool("ConfigCommand", "--alter", "--topic", "shared", "--add-config", "segment.ms=3600000");
  await sees(eventsOf(operator).locator("li").first(), /segment\.ms of topic shared changed\s+What/);

  const viewer = await as(t, "viewer", "history");
  await sees(row(viewer, "shared"), /Done\s+operator\s*$/);
  const admin = await as(t, "admin", "history");
  await change(admin, "Undo", {}, { scope: row(admin, "shared"), confirm: "shared" });
  assert.doesNotMatch(await overrides("--topic", "shared"), /retention.ms=2592000000/);
  await follow(operator, "History");
  await sees(main(operator), /Undo: Change retention.ms.*admin\s+Undo.*Change retention.ms.*operator\s+Plans are kept/s);
  assert.deepEqual(await obstacles(operator, "history of the team"), []);

  await follow(operator, "Audit log");
  await sees(main(operator), /needs the role admin/);
  assert.equal((await operator.request.get(api("audit"))).status(), 403);
  await follow(admin, "Audit log");
  await sees(main(admin), /viewer\s+signedIn/);
  await fill(admin, "Filter lines", "operator 2592000000 done");
  await sees(main(admin), /^(?!.*signedIn).*operator\s+IncrementalAlterConfigs\s+topic:shared config:retention.ms\s+done/s);
  await row(admin, "done").click();
  await sees(admin.locator("pre"), /"value": "2592000000"/);
  assert.deepEqual(await obstacles(admin, "audit log"), []);
});

test("a topic, ACLs, a quota and a reset that are made through kwire each have their person", async (t) => {
  const page = await as(t, "admin", "topics");
  const byAdmin = (title) => eventually(async () => assert.equal((await (await page.request.get(api(`timeline?q=${title}`))).json()).items[0].event.author?.person, "admin", title));
  await change(page, "Create topic", { Name: "signed", Configs: { list: "retention.ms=30d" } });
  await kcat(["-P", "-t", "signed"], "1\n2\n3\n");
  await tool("consumer.group.ConsumerGroupCommand", "--group", "signer", "--reset-offsets", "--topic", "signed", "--to-latest", "--execute");
  await follow(page, "ACLs");
  await change(page, "Grant a preset", { Preset: { option: "Consumer" }, Principal: "User:signer", Topic: "signed", Group: "signer" });
  await page.goto(`${bridge.url}/c/default/users?tab=quotas`);
  await change(page, "Set quota", { User: "signer", Fetch: "10 MiB" });
  for (const title of ["signed was created", "retention.ms of topic signed", "added for User:signer", "quotas of user signer"]) await byAdmin(title);
  await page.goto(`${bridge.url}/c/default/groups/signer`);
  await change(page, "Reset offsets", { To: { option: "Earliest" } });
  await byAdmin("signer moved back");
  await change(page, "Reset offsets", { To: { option: "Latest" } });
  await byAdmin("signer moved forward");
  await page.goto(`${bridge.url}/c/default/topics/signed`);
  await change(page, ["More", "Delete topic"], {}, { confirm: "signed" });
  await byAdmin("signed was deleted");
  await tool("ConfigCommand", "--alter", "--user", "signer", "--delete-config", "consumer_byte_rate");
});

test("a mute has a reason, a person and an end, and holds for everybody", async (t) => {
  const RATE = "leader.replication.throttled.rate";
  const throttle = (...args) => tool("ConfigCommand", "--alter", "--broker", "2", ...args);
  const finding = (page) => page.getByRole("region", { name: "Findings" }).locator(".found li", { hasText: "throttle was left" });
  await throttle("--add-config", `${RATE}=1000000`);
  const operator = await as(t, "operator", "");
  await click(finding(operator), "Mute");
  await fill(operator, "Reason", "<b>Disk</b> swap");
  await choose(operator, "For", "8 hours");
  await shot(operator, "mute form");
  await click(operator, "Mute for the team");
  const viewer = await as(t, "viewer", "");
  await viewer.getByText("1 muted").click();
  await sees(finding(viewer), /Muted by operator until 20.*: <b>Disk<\/b> swap\n/);
  assert.equal((await viewer.request.put(api("mutes"), { data: { rule: "throttle-left", severity: "warning" } })).status(), 403);

  // One that comes again while it is muted wakes nobody, until the mute ends.
  await throttle("--delete-config", RATE);
  await eventually(() => assert.deepEqual(hook.told("throttle-left", ""), ["firing", "resolved"]));
  await throttle("--add-config", `${RATE}=2000000`);
  await eventually(async () => assert.match(await (await viewer.request.get(api("timeline?kind=finding-began&q=throttle"))).text(), /"count":2/));
  assert.equal(hook.told("throttle-left", "").length, 2);
  await operator.getByText("1 muted").click();
  await click(finding(operator), "Unmute");
  await eventually(() => assert.equal(hook.told("throttle-left", "").length, 3));
  await throttle("--delete-config", RATE);
});

test("a topic's formats hold for the team, and a reader's own choice for their browser", async (t) => {
  await kcat(["-P", "-t", "shared", "-p", "1"], "hi\n");
  async function pick(page, format) {
    await click(page, "Formats");
    await choose(page, "Read values as", format);
    await click(page, "Use for this topic");
  }
  const operator = await as(t, "operator", "topics/shared/records");
  await pick(operator, "Hex");
  await eventually(async () => assert.match(await (await operator.request.get(api("formats/shared"))).text(), /Hex/));
  const reader = await as(t, "reader", "topics/shared/records");
  await sees(rows(reader).first(), /68 ?69/);
  await pick(reader, "Text");
  await Promise.all([reader.reload(), operator.reload()]);
  await sees(rows(reader).first(), /\bhi\b/);
  await sees(rows(operator).first(), /68 ?69/);
});

test("the watcher lifts an operator's throttle with no page open, and does nothing else that a page asks of it", async (t) => {
  await kcat(["-P", "-t", "shared", "-p", "0"], `${"x".repeat(100_000)}\n`.repeat(100));
  const page = await as(t, "operator", "partitions?do=import-reassignment");
  await fill(page, "Reassignment", JSON.stringify({ version: 1, partitions: [{ topic: "shared", partition: 0, replicas: [1, 3] }] }));
  await fill(page, "Throttle", "500 KiB");
  assert.match(await apply(page), /Under way/);
  const { clusterId } = await (await page.request.get(api("watch"))).json();
  const plans = api(`plans?id=${clusterId}`);
  const moving = await eventually(async () => (await (await page.request.get(plans)).json()).items.find((it) => it.isFollowed && !it.entry.isRunning).entry);
  await page.goto("about:blank");
  assert.match(await overrides("--topic", "shared"), /throttled/);
  await eventually(async () => assert.doesNotMatch((await overrides("--broker", "1")) + (await overrides("--topic", "shared")), /throttled/), 90);
  assert.deepEqual((await topics()).get("shared")[0].replicas.map((it) => it.id), [1, 3]);
  assert.match(readFileSync(log, "utf8"), /"event":"intent","user":"\(watcher\)".*"api":"IncrementalAlterConfigs"/);
  await page.goto(`${bridge.url}/c/default/history`);
  await sees(main(page), /^(?!.*has a throttle to lift).*Lift replication throttles\s+Done\s+\(watcher\)/s);
  await follow(page, "Timeline");
  await sees(eventsOf(page), /By \(watcher\).*The watcher lifted a throttle.*By operator/s);

  // Nobody may have the watcher send anything else.
  const admin = await as(t, "admin", "history");
  const then = moving.unfinished.FollowUp.then;
  const forged = [[page, [...then, moving.undo]], [admin, [...then, moving.undo]]];
  for (const [unixMs, [who, then]] of forged.entries()) {
    assert.equal((await who.request.put(plans, { data: { ...moving, unixMs, unfinished: { FollowUp: { work: [], then } } } })).status(), 204);
  }
  assert.deepEqual((await (await page.request.get(plans)).json()).items.slice(0, 2).map((it) => [it.entry.unixMs, it.isFollowed]), [[1, false], [0, false]]);
});

test("a sign-out outlasts a restart, and the store has no password", async (t) => {
  const page = await as(t, "admin", "users", { tolerated: /401|WebSocket/ });
  await change(page, "Set password", { User: "kept", Password: "very-secret-1" });
  const cookie = (await page.context().cookies()).map((it) => `${it.name}=${it.value}`).join("; ");
  const status = async () => (await fetch(`${bridge.url}/api/clusters`, { headers: { cookie } })).status;
  assert.equal(await status(), 200);
  await click(page, "Sign out admin");
  await sees(main(page), /You are signed out/);
  await bridge.stop();
  const all = readdirSync(data).map((name) => readFileSync(`${data}/${name}`, "latin1")).join();
  assert(all.includes("AlterUserScramCredentials") && !/very-secret-1|correct horse/.test(all) && !all.includes(hook.url));
  bridge = await serve(flags);
  assert.equal(await status(), 401);
  await tool("ConfigCommand", "--alter", "--user", "kept", "--delete-config", "SCRAM-SHA-512");
  await tool("TopicCommand", "--delete", "--topic", "shared");
});

test("what a browser stored before there was a store is still shown", async (t) => {
  const plain = ["--bootstrap", address(), "--listen", `${await freePort()}`];
  const before = await serve(plain);
  const page = await open(t, `${before.url}/c/default/timeline`);
  await sees(main(page), /Start kwire with --data-dir, and it will watch/);
  await follow(page, "Topics");
  await change(page, "Create topic", { Name: "before-the-store" });
  await page.goto("about:blank");
  await before.stop();
  await page.goto(`${(await serve([...plain, "--data-dir", file("data")])).url}/c/default/history`);
  await sees(row(page, "before-the-store"), /Done\s+Only in this browser/);
  await tool("TopicCommand", "--delete", "--topic", "before-the-store");
});
