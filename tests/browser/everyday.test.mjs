// An operator's everyday jobs, by keyboard alone. Kafka's own tools say what came of them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { main, open, row, sees, shot } from "../support/browser.mjs";
import { applied, jump, pick, press, previewed, select, tabTo, type, upload } from "../support/keyboard.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, createTopic, eventually, file, kcat, lines, overrides, serve, start, tool, topics } from "../support/processes.mjs";

const { url } = await serve(["--bootstrap", address()]);
const at = (t, path, options) => open(t, `${url}/c/default/${path}`, { viewport: { width: 1280, height: 800 }, ...options });
const region = (page, name) => page.getByRole("region", { name, exact: true });
const group = (id, ...args) => tool("consumer.group.ConsumerGroupCommand", "--group", id, ...args);
const HOUR = 3_600_000;

/** Neither kcat nor Kafka's console producer can set a timestamp. */
async function importRecords(page, topic, records) {
  await page.goto(`${url}/c/default/topics/${topic}/records`);
  await upload(page, "Import records", file("records.jsonl", records.map((it) => JSON.stringify(it)).join("\n")));
  await previewed(page, { isForm: false });
  assert.match(await applied(page), /Done/);
}

test("a topic is made with picked configs, and another like it", async (t) => {
  // A new topic's keys are completed from those of another.
  await createTopic("kb-first");
  const page = await at(t, "history");
  const dialog = page.getByRole("dialog");
  await jump(page, "create top", "Create topic");
  await type(page, "Name", "kb ledger");
  await sees(dialog, /only letters, digits.*not ' '/);
  await type(page, "Name", "kb-ledger");
  await type(page, "Partitions", "four");
  await sees(dialog, /"four" is not a whole number/);
  await type(page, "Partitions", "4");
  await type(page, "Replication factor", "2");
  await pick(page, "Key", "retention.m", "retention.ms");
  await type(page, "Value", "36");
  await select(page, "Unit of value", "hours");
  assert.deepEqual(await obstacles(page, "form of a topic"), []);
  await previewed(page);
  await applied(page);
  await press(page, "Close", "Create topic");

  await type(page, "Name", "kb-twin");
  await select(page, "Layout", "Like another topic");
  assert.equal(await dialog.getByLabel("Partitions").count(), 0);
  await type(page, "Like topic", "kb-ledgre");
  await sees(dialog, /No topic kb-ledgre is to be seen/);
  await pick(page, "Like topic", "kb-l", "kb-ledger");
  await previewed(page);
  await applied(page);
  assert.match(await tool("TopicCommand", "--describe", "--topic", "kb-twin"), /PartitionCount: 4\s+ReplicationFactor: 2.*retention.ms=129600000/);

  await press(page, "Close", "Create topic");
  await page.goBack();
  await dialog.waitFor({ state: "detached" });
});

test("offsets go to two hours ago, and to a time from the calendar", async (t) => {
  await createTopic("kb-timed");
  const page = await at(t, "groups", { timezoneId: "Asia/Tokyo" });
  await importRecords(page, "kb-timed", [72, 5, 3, 1].map((hours) => ({ value: "x", timestamp: Date.now() - hours * HOUR })));
  await page.goto(`${url}/c/default/groups`);
  await press(page, "Set offsets");
  await type(page, "Group", "kb-timers");
  await select(page, "To", "A time");
  await pick(page, "Time", "2", "2 hours ago");
  await sees(page.getByRole("dialog"), /That is .* \+09:00, 2 hours ago/);
  await pick(page, "Topics", "kb-ti", "kb-timed");
  assert.deepEqual(await obstacles(page, "form of offsets"), []);
  await previewed(page);
  await applied(page, "kb-timers");
  assert.match(await group("kb-timers", "--describe"), /kb-timed\s+0\s+3\s/);
  await press(page, "Close");
  await type(page, "Filter groups", "kb-timers");
  await sees(row(page, "kb-timers"), /≥ 1 hour/);

  await press(page, "kb-timers", "Reset offsets");
  await select(page, "To", "A time");
  await tabTo(page, "Calendar");
  const [year, month, day] = new Date(Date.now() - 36 * HOUR).toISOString().slice(0, 10).split("-");
  await page.keyboard.type(`${month}${day}${year}1200P`);
  await select(page, "Zone", "UTC");
  assert.match(await previewed(page), new RegExp(`${year}-${month}-${day}T12:00:00.000Z`));
  await applied(page);
  assert.match(await group("kb-timers", "--describe"), /kb-timed\s+0\s+1\s/);
});

test("whether a topic is used: in the list, on its page and before it is deleted", async (t) => {
  await Promise.all([createTopic("use-old"), createTopic("use-busy", 3)]);
  await tool("AclCommand", "--add", "--topic", "use-", "--resource-pattern-type", "prefixed", "--operation", "Write", "--allow-principal", "User:use-writer", "--allow-principal", "User:use-barred", "--deny-principal", "User:use-barred");
  const page = await at(t, "topics");
  await importRecords(page, "use-old", [{ value: "x", timestamp: Date.now() - 48 * HOUR }]);
  const running = [start("bash", ["-c", `while :; do echo x | kcat -P -b ${address()} -t use-busy -p 1; sleep 0.3; done`])];
  running.push(...["use-first", "use-second"].map((id) => start("kcat", ["-b", address(), "-q", "-G", id, "use-busy"])));
  t.after(() => Promise.all(running.map((it) => it.stop())));

  await page.goto(`${url}/c/default/topics?q=use-`);
  await sees(row(page, "use-old"), /2 days ago/);
  await sees(row(page, "use-busy"), /(just now|seconds? ago)\s+[\d.]+\/s\s+use-first, use-second/);
  assert.deepEqual(await obstacles(page, "topics in use"), []);
  await select(page, "Idle", "Idle for a day");
  await sees(page.locator("main > .table tbody"), /^(?!.*use-busy).*use-old/s);

  await jump(page, "use-busy", "use-busy");
  await sees(region(page, "Read by"), /use-first 1 member.*use-second 1 member/s);
  await sees(region(page, "May be written by"), /^(?!.*use-barred).*User:use-writer/s);
  await sees(page.getByRole("note", { name: "Spread" }), /Partition 1 holds 100% of the bytes.*Partition 1 takes 100% of the traffic, which is 3.0 times/);
  assert.deepEqual(await obstacles(page, "topic in use"), []);
  await press(page, "More", "Delete topic");
  assert.match(await previewed(page, { isForm: false }), /It was written (just now|\d+ seconds? ago).*read by 2 live groups: use-first.*use-second/s);
  assert.deepEqual(await obstacles(page, "preview of deleting"), []);
});

test("the Producers tab counts producers", async (t) => {
  await createTopic("use-shared", 3);
  await kcat(["-P", "-t", "use-shared", "-K|", "-X", "enable.idempotence=true"], lines(60, (n) => `${n}|x`));
  await sees(main(await at(t, "topics/use-shared?tab=producers")), /1 producer, in 3 rows/);
});

test("a quota shows only the limits that its holder can have", async (t) => {
  const page = await at(t, "users?tab=quotas");
  await press(page, "Set quota");
  await select(page, "For", "An IP address");
  assert.equal(await page.getByRole("dialog").getByRole("textbox").count(), 2);
  await type(page, "IP address", "192.0.2");
  await sees(page.getByRole("dialog"), /is not an IP address/);
  await type(page, "IP address", "192.0.2.7");
  await type(page, "New connections", "12");
  await previewed(page);
  await applied(page);
  assert.match(await overrides("--entity-type", "ips"), /192.0.2.7' are connection_creation_rate=12/);
});

test("bytes are balanced where counts are even, and a broker is drained", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "kb-heavy", "--replica-assignment", "1,1,1,2,2,2,3,3,3");
  for (const partition of ["0", "1", "2"]) await kcat(["-P", "-t", "kb-heavy", "-p", partition], `${"x".repeat(100_000)}\n`.repeat(20));
  const holders = async () => (await topics()).get("kb-heavy").map((it) => it.replicas.map((it) => it.id).join("+"));
  const settled = () => eventually(async () => assert.doesNotMatch(await overrides("--topic", "kb-heavy"), /throttled/), 90);
  const page = await at(t, "history");
  await jump(page, "balance", "Balance the brokers");
  await select(page, "Goal", "Balance the bytes on disk");
  await pick(page, "Topics", "kb-h", "kb-heavy");
  await type(page, "Throttle", "1");
  assert.match(await previewed(page), /Reassign 2 partitions, copying 3.8 MiB.*takes about 3.8 seconds, since broker 1 has 3.8 MiB/s);
  await shot(page, "balance by bytes");
  await applied(page);
  await press(page, "Close");
  await eventually(async () => assert.deepEqual((await holders()).slice(0, 3).sort(), ["1", "2", "3"]), 90);
  await settled();

  await jump(page, "drain", "Drain a broker");
  await tabTo(page, "Broker");
  await page.keyboard.press("ArrowDown");
  await sees(page.getByRole("listbox", { name: "Suggestions" }), /^1\s+127\.0\.0\.1:\d+, [\d,]+ replicas/);
  await page.keyboard.press("Enter");
  await pick(page, "Topics", "kb-h", "kb-heavy");
  await previewed(page);
  await applied(page);
  await eventually(async () => assert((await holders()).every((ids) => ["2", "3"].includes(ids))), 90);
  await settled();
});

test("a filter stays with its table, and a row of the history names its key and opens in place", async (t) => {
  const page = await at(t, "brokers/2?config-q=retention");
  await press(page, "Loggers");
  await eventually(async () => assert.equal(await page.getByLabel("Filter configs").inputValue(), ""));
  await jump(page, "kb-twin", "kb-twin");
  await press(page, "Configs", "Edit configs");
  await pick(page, "Key", "compression.t", "compression.type");
  await pick(page, "Value", "z", "zstd");
  await previewed(page);
  await applied(page);
  assert.match(await overrides("--topic", "kb-twin"), /compression.type=zstd/);
  await press(page, "Close", "History", "Change compression.type of kb-twin");
  await sees(page.locator("tr.picked + tr"), /producer.*zstd/s);
});

test("one resource's ACLs are those of that pattern alone", async (t) => {
  await tool("AclCommand", "--add", "--topic", "*", "--topic", "kb-other", "--operation", "DescribeConfigs", "--allow-principal", "User:kb-auditor");
  const page = await at(t, "acls?tab=by-resource&resource-q=Topic%20*");
  await press(page, "Topic *");
  await sees(main(page), /^(?!.*kb-other).*only the ACLs on Topic \*.*User:kb-auditor/s);
});
