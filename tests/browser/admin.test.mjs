// Each area of administration, from the page.
import assert from "node:assert/strict";
import { test } from "node:test";
import { apply, change, choose, click, downloaded, fill, follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { address, eventually, file, java, kcat, overrides, root, serve, signedIn, tool, topics } from "../support/processes.mjs";

const { url } = await serve(["--bootstrap", address()]);
const at = (t, path) => open(t, `${url}/c/default/${path}`);

const ledger = (name) => tool("TopicCommand", "--create", "--topic", name, "--replica-assignment", "1:2,2:1", "--config", "retention.ms=2592000000");

test("topics: made by hand and by copy, then configured and deleted together", async (t) => {
  const page = await at(t, "topics?q=ui-");
  await change(page, "Create topic", { Name: "ui-ledger", Layout: { option: "On given brokers" }, Assignment: "1:2,2:1", Configs: { list: "retention.ms=30d" } });
  for (const Name of ["ui-copy-1", "ui-copy-2"]) await change(page, "Create topic", { Name, Layout: { option: "Like another topic" }, "Like topic": "ui-ledger" });
  await fill(page, "Filter topics", "ui-copy");
  await sees(main(page), /ui-copy-2/);
  await page.getByLabel("Select all that are shown").check();
  await shot(page, "topics selected");
  assert.match(await change(page, "Configure", { Set: { list: "segment.bytes=64 MiB" } }), /ui-copy-2: segment.bytes.*67108864/s);
  assert.match(await overrides("--topic", "ui-copy-1"), /retention.ms=2592000000.*segment.bytes=67108864/s);
  await change(page, "Delete", {}, { confirm: "2 changes" });
  await eventually(async () => assert(!(await topics()).has("ui-copy-2")));
});

test("configs: found by Ctrl-K, edited, and undone from the history after a reload", async (t) => {
  await ledger("ui-journal");
  const page = await at(t, "groups");
  await sees(main(page), /Groups/);
  await page.keyboard.press("Control+k");
  await page.keyboard.type("ui-jou");
  await sees(page.getByRole("listbox"), /ui-journal/);
  await shot(page, "palette");
  await page.keyboard.press("Enter");
  await click(page, "Configs");
  await row(page, "retention.ms").getByText("retention.ms").click();
  await sees(main(page), /maximum time we will retain/);
  await shot(page, "configs");
  assert.match(await change(page, "Edit", { Value: "1d" }, { scope: row(page, "retention.ms"), confirm: "ui-journal" }), /30 days.*1 day/s);
  await follow(page, "History");
  await page.reload();
  await row(page, "ui-journal").getByText("Change retention.ms").click();
  await sees(main(page), /2592000000/);
  await shot(page, "history");
  await change(page, "Undo");
  assert.match(await overrides("--topic", "ui-journal"), /retention.ms=2592000000/);
});

test("partitions: a throttled move is watched, outlives a reload, and has its throttle lifted", async (t) => {
  await ledger("ui-moved");
  await kcat(["-P", "-t", "ui-moved", "-p", "0"], `${"x".repeat(100_000)}\n`.repeat(100));
  const page = await at(t, "partitions?do=import-reassignment");
  const moves = { version: 1, partitions: [{ topic: "ui-moved", partition: 0, replicas: [1, 3] }] };
  await page.getByLabel("Open a file").setInputFiles(file("moves.json", Buffer.from(`\ufeff${JSON.stringify(moves)}`, "utf16le")));
  await eventually(async () => assert.match(await page.getByLabel("Reassignment", { exact: true }).inputValue(), /ui-moved/));
  await fill(page, "Throttle", "1 KiB");
  assert.match(await apply(page), /copying 9.5 MiB.*Under way/s);
  await click(page, "Close");
  await sees(row(page, "ui-moved-0"), /\d+%: .* of 9.5 MiB/);
  await page.reload();
  await sees(main(page), /has a throttle to lift.*ui-moved-0/s);
  await shot(page, "reassignment");
  await click(page, "Finish it");
  await change(page, "Cancel", {}, { scope: row(page, "ui-moved-0") });
  await eventually(async () => assert.doesNotMatch((await overrides("--broker", "1")) + (await overrides("--topic", "ui-moved")), /throttled/));

  await follow(page, "History");
  await sees(main(page), /Cancel 1 reassignment.*Cancelled/s);

  await follow(page, "Brokers");
  await follow(page, "Broker 1");
  await click(page, "Log dirs");
  await fill(page, "Filter replicas", "ui-moved");
  await shot(page, "log dirs");
  await click(row(page, "ui-moved"), "Move");
  await apply(page);
  await sees(page.getByRole("dialog"), /within broker 1.*Done/s);
});

test("groups: offsets are set, exported, shifted and imported, and a bad file changes nothing", async (t) => {
  await ledger("ui-read");
  await kcat(["-P", "-t", "ui-read", "-p", "0"], "x\n".repeat(100));
  const page = await at(t, "groups");
  await change(page, "Set offsets", { Group: "=ui", To: { option: "An offset" }, Offset: "40", Topics: "ui-read:0" }, { confirm: "=ui" });
  await fill(page, "Filter groups", "=ui");
  await sees(row(page, "=ui"), /60/);
  assert.match(await downloaded(page, "Export groups as CSV"), /^\ufeff"Id","State".*\r\n"'=ui","Empty",.*"60"/s);
  assert.equal(JSON.parse(await downloaded(page, "Export groups as JSON"))[0].Lag, 60);
  await follow(page, "=ui");
  await sees(row(page, "ui-read"), /40/);
  const saved = await downloaded(page, "Save the offsets");
  assert.match(await change(page, "Reset offsets", { To: { option: "Some records back" }, By: "10" }), /40, lag 60\s+30, lag 70/);
  await click(page, "Import offsets");
  await fill(page, "Offsets", `${saved}ui-read,one,2`);
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /Line 2 has "one"/);
  await fill(page, "Offsets", saved);
  assert.match(await apply(page), /30, lag 70\s+40, lag 60\s+Done/);
  await click(page, "Undo");
  assert.match(await apply(page, { preview: false }), /Undo: .*40, lag 60\s+30, lag 70\s+Done/s);
});

test("ACLs: a preset is granted, checked, exported and imported", async (t) => {
  const page = await at(t, "acls?q=User:erin");
  await change(page, "Grant a preset", { Preset: { option: "Consumer" }, Principal: "User:erin", Topic: "ui-*", Group: "erins" });
  await sees(main(page), /erins/);
  const files = [await downloaded(page, "Export ACLs as CSV"), await downloaded(page, "Export ACLs as JSON")];
  for (const [index, text] of files.entries()) await change(page, ["More", "Import ACLs"], { ACLs: text.replaceAll("User:erin", `User:twin-${index}`) });
  await click(page, "By principal");
  await sees(row(page, "User:twin-1"), /Group erins, Topic ui-\*\s+Read, Describe\s+3\s+0/);
  await click(page, "Check access");
  await fill(page, "Principal", "User:twin-0");
  await fill(page, "Name", "ui-ledger");
  await sees(main(page), /Yes, by: Allow User:twin-0 to Read Topic prefix ui-/);
  await shot(page, "access");
  await choose(page, "Operation", "Write");
  await sees(main(page), /No\. The resource has ACLs/);
});

test("users: a password that never leaves the page, a quota and a token", async (t) => {
  const bridge = await serve(["--bootstrap", address("sasl"), "--command-config", signedIn("admin", "admin-secret")]);
  const page = await open(t, `${bridge.url}/learn`);
  let sent = "";
  page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => (sent += payload)));
  await follow(page, "Users");
  await change(page, "Set password", { User: "erin", Password: " erin-secret" });
  const asErin = ["--bootstrap-server", address("sasl"), "--command-config", signedIn("erin", " erin-secret", "SCRAM-SHA-512"), "--list"];
  assert.equal((await java("org.apache.kafka.tools.TopicCommand", asErin).ended).status, 0);
  assert(sent.includes("erin") && !(sent + (await page.evaluate(() => JSON.stringify(localStorage)))).includes("erin-secret"));
  await click(page, "Quotas");
  await change(page, "Set quota", { User: "erin", Fetch: "10 MiB" });
  await sees(row(page, "user erin"), /10 MiB/);
  await shot(page, "quotas");
  await click(page, "Tokens");
  await change(page, "Create token", { Owner: "User:erin", Renewers: "User:admin" });
  await change(page, "Expire", {}, { scope: row(page, "User:erin") });
});

test("transactions: an open one is listed, and is not taken for hanging", async (t) => {
  await java(`${root}/tests/support/Records.java`, [address(), "transact", "ui-transacted"]).ended;
  const page = await at(t, "transactions");
  await sees(row(page, "ui-transacted-1"), /Ongoing\s+ui-transacted-0/);
  await shot(page, "transactions");
  await click(page, "Hanging");
  await sees(main(page), /No transaction is hanging/);
  await page.goto(`${url}/c/default/topics/ui-transacted?tab=producers`);
  await click(page, "Abort");
  await sees(page.getByRole("dialog"), /It is not hanging: it is part of ui-transacted-1/);
});

test("cluster: the quorum, a feature's warning and a client-metrics subscription", async (t) => {
  const page = await at(t, "cluster");
  await sees(main(page), /High watermark.*Voter/s);
  await shot(page, "quorum");
  await click(page, "Features");
  await click(row(page, "share.version"), "Set level");
  await fill(page, "Level", "0");
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /stop working.*Type share.version to confirm/s);
  await click(page, "Cancel");
  await click(page, "Client metrics");
  await change(page, "Add subscription", { Name: "ui-fleet", Set: { list: "interval.ms=1m" } });
  await follow(page, "ui-fleet");
  await sees(row(page, "interval.ms"), /60000/);
});
