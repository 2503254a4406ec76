// What a plan's dialog says when the cluster, the bridge or the browser does not do as planned.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { BRIDGE_DOWN, apply, change, click, fill, follow, main, open, preview, row, sees, shot, signIn } from "../support/browser.mjs";
import { address, createTopic, eventually, java, kafka, kcat, overrides, port, root, serve, teamConfig, tool, topics } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";

const { url } = await serve(["--bootstrap", address()]);
const at = (t, path, options) => open(t, `${url}/c/default/${path}`, { viewport: { width: 1280, height: 720 }, ...options });
const alter = (config, ...entity) => tool("ConfigCommand", "--alter", "--add-config", config, ...entity);
const DELETE_TOPICS = 20;

test("Apply shows what somebody else changed since the preview, and asks again", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "contested", "--config", "retention.ms=2592000000");
  const page = await at(t, "topics/contested?tab=configs&q=retention.ms");
  const dialog = await preview(page, "Edit", { Value: "60d" }, row(page, "2592000000"));
  await sees(dialog, /30 days.*60 days/s);
  await alter("retention.ms=-1", "--topic", "contested");
  await click(dialog, "Apply");
  await sees(dialog, /changed since the preview, so nothing was sent.*Type contested to confirm/s);
  await shot(page, "changed since the preview");
  assert.match(await overrides("--topic", "contested"), / retention.ms=-1 /);
  assert.match(await apply(page, { preview: false, confirm: "contested" }), /-1.*60 days.*Done/s);
});

test("a move is under way until it ends, and a hidden tab puts back the throttle that was there", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "hauled", "--replica-assignment", "1");
  await kcat(["-P", "-t", "hauled"], `${"x".repeat(100_000)}\n`.repeat(120));
  await alter("leader.replication.throttled.rate=10485760", "--broker", "1");
  t.after(() => tool("ConfigCommand", "--alter", "--delete-config", "leader.replication.throttled.rate", "--broker", "1"));
  const page = await at(t, "partitions?do=import-reassignment");
  await fill(page, "Reassignment", JSON.stringify({ version: 1, partitions: [{ topic: "hauled", partition: 0, replicas: [2] }] }));
  await fill(page, "Throttle", "600 KiB");
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /10 MiB/);
  assert.doesNotMatch((await apply(page, { preview: false })).match(/^hauled-0.*/m)[0], /Done/);
  await sees(page.getByRole("dialog"), /Under way/);
  await shot(page, "under way");
  await click(page, "Close");
  await follow(page, "Topics");
  await fill(page, "Filter topics", "hauled");
  await sees(row(page, "hauled"), /Moving/);

  await page.evaluate(() => {
    Object.defineProperties(document, { hidden: { value: true }, visibilityState: { value: "hidden" } });
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  });
  await eventually(async () => assert.doesNotMatch(await overrides("--topic", "hauled"), /throttled/), 90);
  await eventually(async () => assert.deepEqual((await overrides("--broker", "1")).match(/^ +\S+throttled\S+/gm), ["  leader.replication.throttled.rate=10485760"]));
});

test("a batch that a reload cut short is finished, and names what is gone", async (t) => {
  for (const index of [1, 2, 3, 4]) await createTopic(`doomed-${index}`);
  let deletions = 0;
  const reply = (payload, { key }) => (key === DELETE_TOPICS && ++deletions === 2 ? null : payload);
  const proxies = await Promise.all([1, 2, 3].map((node) => proxy(port("plain", node), { reply })));
  const maps = proxies.flatMap((it, index) => ["--map", `${address("plain", index + 1)}=${it.address}`]);
  const bridge = await serve(["--bootstrap", proxies[0].address, ...maps]);
  const page = await open(t, `${bridge.url}/c/default/topics?q=doomed-`);
  await sees(main(page), /doomed-4/);
  await page.getByLabel("Select all that are shown").check();
  const dialog = await preview(page, "Delete");
  await fill(dialog, "Confirmation", "4 changes");
  await click(dialog, "Apply");
  await eventually(() => assert.equal(deletions, 2));
  await page.reload();
  await click(page, "Finish it");
  await sees(dialog, /doomed-3.*doomed-4.*Left out: doomed-2/s);
  await shot(page, "left out");
  assert.match(await apply(page, { preview: false, confirm: "2 changes" }), /doomed-3.*Done.*doomed-4.*Done/s);
  await eventually(async () => assert(![...(await topics()).keys()].some((name) => name.startsWith("doomed-"))));
});

test("a full storage, a dead bridge and an ended sign-in are each named", async (t) => {
  const bridge = await serve(["--config", await teamConfig()]);
  const page = await open(t, `${bridge.url}/c/default/topics?q=unkept`, { tolerated: new RegExp(`401|${BRIDGE_DOWN.source}`) });
  await signIn(page, "admin");
  await sees(main(page), /Create topic/);
  await page.evaluate(() => {
    for (let [size, index] = [1 << 20, 0]; size >= 1; index++) {
      try {
        localStorage.setItem(`${index}`, "x".repeat(size));
      } catch {
        size /= 2;
      }
    }
  });
  assert.match(await change(page, "Create topic", { Name: "unkept" }), /could not be kept in History: .*full/);

  const dialog = await preview(page, "Create topic", { Name: "unkept-2" });
  await sees(dialog, /Nothing is changed until/);
  await page.request.post(`${bridge.url}/auth/sign-out`);
  await click(dialog, "Apply");
  await sees(dialog, /Nothing was sent\. .*sign-in has ended/);
  await bridge.stop();
  await click(dialog, "Apply");
  await sees(dialog, /Nothing was sent\. .*bridge/);
  await shot(page, "dead bridge");
});

test("what is typed is used as it was meant, or refused", async (t) => {
  await createTopic("timed");
  const page = await at(t, "groups", { timezoneId: "Asia/Tokyo" });
  const dialog = await preview(page, "Set offsets", { Group: "timers", Topics: "timed", To: { option: "A time" } });
  await sees(dialog, /Time cannot be empty/);
  for (const [time, said] of [["2026-12-01 09:00", /zone/], ["20261226", /20261226/], ["30", /"30"/]]) {
    await fill(dialog, "Time", time);
    await dialog.getByLabel("Time", { exact: true }).blur();
    await click(dialog, "Preview");
    await sees(dialog.getByRole("alert"), said);
  }
  await fill(dialog, "Time", "2026-12-01 09:00 +09:00");
  await click(dialog, "Preview");
  await sees(dialog, /2026-12-01T00:00:00.000Z/);
  await click(dialog, "Cancel");

  await page.keyboard.press("Control+k");
  await page.keyboard.type("create topic");
  await page.keyboard.press("Enter");
  assert.equal(await dialog.getByLabel("Replication factor").inputValue(), "3");
  await click(dialog, "Cancel");

  await page.goto(`${url}/c/default/users?tab=quotas`);
  await change(page, "Set quota", { User: "misspelt", "Request time": "50%" });
  await change(page, "Edit", { User: "respelt" }, { scope: row(page, "user misspelt") });
  const quotas = await overrides("--entity-type", "users");
  assert(/'respelt' are request_percentage=50/.test(quotas) && !quotas.includes("misspelt"), quotas);
});

test("Ctrl-K does nothing in a dialog, and works as soon as that is closed", async (t) => {
  const page = await at(t, "groups");
  await click(page, "Set offsets");
  await sees(page.getByRole("dialog"), /Reset offsets/);
  await page.keyboard.press("Control+k");
  assert.equal(await page.getByRole("dialog").count(), 1);
  // In one task, so that the key comes before the dialog's close event.
  await page.getByRole("button", { name: "Cancel" }).evaluate((cancel) => {
    cancel.click();
    dispatchEvent(new KeyboardEvent("keydown", { key: "k", ctrlKey: true }));
  });
  await page.keyboard.type("create topic\n");
  await sees(page.getByRole("dialog"), /Create a topic/);
});

test("a person's history is theirs, and what the release stored still opens", async (t) => {
  const bridge = await serve(["--config", await teamConfig()]);
  const page = await open(t, `${bridge.url}/c/default/history`, { tolerated: /401|WebSocket/ });
  const { out } = await java("org.apache.kafka.tools.ClusterTool", ["cluster-id", "--bootstrap-server", address()]).ended;
  const stored = readFileSync(`${root}/tests/released/browser-storage.json`, "utf8");
  const released = JSON.parse(stored.replaceAll("bGFiLWNsdXN0ZXItMDAwMQ", out.match(/Cluster ID: (\S+)/)[1]));
  await page.evaluate((stored) => Object.entries(stored).forEach(([key, value]) => localStorage.setItem(key, value)), released);
  await signIn(page, "admin");
  await sees(main(page), /6 plans.*Create 3 ACLs/s);

  async function historyOf(last, next) {
    await click(page, `Sign out ${last}`);
    await sees(main(page), /signed out/);
    await page.goto(`${bridge.url}/c/default/history`);
    await signIn(page, next);
    // Any history is empty until the cluster has told its id, which it has by the first verdict.
    await sees(page.getByRole("navigation", { name: "Main" }), /Healthy|Partly checked|warning|critical/);
  }
  await historyOf("admin", "viewer");
  assert.match(await main(page).innerText(), /\b0 plans/);
  await historyOf("viewer", "admin");
  await sees(main(page), /6 plans/);
});

test("what a dead broker hides is named, and nothing is promised of it", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "stranded", "--replica-assignment", "3");
  await tool("TopicCommand", "--create", "--topic", "eligible", "--replica-assignment", "3:1", "--config", "min.insync.replicas=2");
  await kcat(["-P", "-t", "stranded"], "a\n");
  await alter("leader.replication.throttled.rate=1000000", "--broker", "3");
  await kafka("stop", "3");
  t.after(async () => {
    await kafka("resume", "3");
    await eventually(async () => assert([...(await topics()).values()].flat().every((it) => it.leader > 0 && it.isrs.length === it.replicas.length)), 120);
    await tool("ConfigCommand", "--alter", "--delete-config", "leader.replication.throttled.rate", "--broker", "3");
  });
  const page = await at(t, "topics?q=stranded", { tolerated: /WebSocket/ });
  await sees(row(page, "stranded"), /Offline/i);
  assert.doesNotMatch(await row(page, "stranded").innerText(), /\t0 B/);
  await shot(page, "stranded");

  const dialog = page.getByRole("dialog");
  await follow(page, "Partitions");
  await preview(page, "Elect leaders", { Topics: "eligible" });
  await sees(dialog, /its preferred leader, broker 3, is down/);
  await click(dialog, "Cancel");
  await preview(page, "Lift throttles");
  await sees(dialog, /Broker 3: it is down, so a throttle on it can be neither seen nor lifted/);
  await click(dialog, "Cancel");

  await page.goto(`${url}/c/default/topics/eligible?tab=configs&q=min.insync`);
  await preview(page, "Edit", { Value: "1" }, row(page, "min.insync.replicas"));
  await sees(dialog, /eligible leader replicas for eligible-0.*Type eligible to confirm/s);
  await shot(page, "eligible leader replicas");
});
