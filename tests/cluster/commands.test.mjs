// The command line on a real cluster, checked by Kafka's tools and kcat.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { address, createTopic, eventually, file, jsonLines, kcat, kwire, lines, overrides, stopAll, tool, topics } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";
import { avro, registry, withRegistry } from "../support/registry.mjs";
import { digests, other, otherKafka, otherTool } from "../support/second.mjs";
import { commands } from "../support/terminal.mjs";

await otherKafka("start");
after(async () => (await otherKafka("stop"), stopAll()));
const { ok, fails, refused, json, shell, atTerminal, begin, assistant } = commands(["--bootstrap", address()]);
const there = commands(["--bootstrap", other]);
const offsets = async (group) => [...(await tool("consumer.group.ConsumerGroupCommand", "--describe", "--group", group)).matchAll(/^\S+ +\S+ +(\d+) +(\d+) /gm)].map((it) => `${it[1]}:${it[2]}`).sort();
const values = (text) => jsonLines(text).map((it) => it.value);

test("a topic is previewed, created, altered, put back and deleted, and nothing happens without a yes", async () => {
  const create = "topics create orders --partitions 2 --set retention.ms=7d";
  assert.match(await refused(create), /orders +does not exist +2 partitions, 1 replica, retention.ms=604800000[^]*no terminal to ask at, so add --yes/);
  assert.match((await atTerminal(`K ${create}`, "\n")).out, /Apply it\? \[y\/N\][^]*nothing was changed/);
  assert(!(await topics()).has("orders"));
  const agreed = await atTerminal(`K ${create}`, "y\n");
  assert(agreed.out.includes("\x1b[32mDone"), agreed.out);
  assert.match(await fails(`${create} --yes`), /TOPIC_ALREADY_EXISTS/);

  const altered = await ok("topics alter orders --yes --partitions 3 --set retention.bytes=1GiB --unset retention.ms");
  assert(!altered.includes("\x1b"));
  assert.match(altered, /Done, and read back: 3 steps.\nTo take it back: kwire undo \d+/);
  assert.match(await overrides("--topic", "orders"), /^ {2}retention.bytes=1073741824 /m);
  await ok("undo --yes");
  assert.deepEqual((await overrides("--topic", "orders")).match(/^ {2}\S+/gm), ["  retention.ms=604800000"]);
  const { plans } = await json("history");
  assert.deepEqual(plans.map((it) => [it.title, it.canUndo]), [["Undo: Change orders", true], ["Change orders", false], ["Create orders", false]]);
  await tool("ConfigCommand", "--alter", "--topic", "orders", "--add-config", "retention.ms=1000000");
  assert.match(await fails("undo --yes"), /changed since, so undoing would overwrite that/);

  await createTopic("scratch");
  assert.match((await atTerminal("K topics delete scratch", "y\n")).out, /Type "scratch" to apply it[^]*nothing was changed/);
  assert.equal((await atTerminal("K topics delete scratch", "scratch\n")).status, 0);
  assert(!(await topics()).has("scratch"));
});

test("consume finds what kcat does, in each way of searching, and ends quietly on a closed pipe", async () => {
  for (const partition of [0, 1, 2]) {
    await kcat(["-P", "-t", "orders", "-p", `${partition}`, "-K", "|", "-z", "lz4", "-H", `shop=${partition}`], lines(20_000, (n) => `k${n}|{"n": ${n}, "note": "${n % 5000 ? "hay" : "Needle"}"}`));
  }
  const count = async (...flags) => (await ok("consume orders", ...flags)).split("\n").length - 1;
  assert.deepEqual(values(await ok("consume orders --partitions 1")), (await kcat(["-C", "-e", "-q", "-t", "orders", "-p", "1"])).trim().split("\n"));
  const searches = [["--text", "Needle"], ["--text", "needle"], ["-i", "--text", "needle"], ["--regex", '"n": 1999\\d'], ["--key", "k7"], ["--header", "shop=2", "--jq", ".value.n < 5"]];
  assert.deepEqual(await Promise.all(searches.map((it) => count(...it))), [12, 0, 12, 30, 3, 5]);
  const stretches = [["--from", "19990"], ["--from", "newest"], ["--from", "1h"], ["--until", "1h"], ["--last", "2"], ["--limit", "7"]];
  assert.deepEqual(await Promise.all(stretches.map((it) => count(...it))), [30, 0, 60_000, 0, 6, 7]);
  assert.deepEqual(JSON.parse(await ok("consume orders --decode --partitions 0 -n 1")).decoded.value, { n: 0, note: "Needle" });
  assert.match(await ok("consume orders --csv --key k7 --partitions 0"), /^partition,offset,.*\r\n0,7,.*,"k7","\{""n"": 7/);
  const cut = await shell("K consume orders | head -1");
  assert.deepEqual([cut.status, cut.err, jsonLines(cut.out).length], [0, "", 1]);
  assert.match(await fails("consume ordres"), /ordres: UNKNOWN_TOPIC_OR_PARTITION.*Check the name/);
  assert.match(await fails("consume orders --jq", ".value |"), /jq/);
  assert.match(await refused("consume orders --from yesterday"), /not a time/);
});

test("a tail has every partition, with those that are added", async () => {
  await ok("topics create wide --partitions 40 --yes");
  await kcat(["-P", "-t", "wide", "-p", "39"], "old\n");
  const tail = begin("consume wide --follow");
  await eventually(() => assert.deepEqual(values(tail.out), ["old"]));
  await ok("topics alter wide --partitions 41 --yes");
  for (const partition of ["38", "40"]) await kcat(["-P", "-t", "wide", "-p", partition], `${partition}\n`);
  await eventually(() => assert.deepEqual(values(tail.out).sort(), ["38", "40", "old"]));
  await tail.stop();
});

test("consume into produce, and a copy to another cluster, give topics that are equal byte for byte", async () => {
  for (const bytes of [randomBytes(300_000), Buffer.from("a\r\n\u2028\"\\\0é")]) await kcat(["-P", "-t", "orders", "-p", "0", "-H", "empty=", "-H", "null", file("value", bytes)]);
  await kcat(["-P", "-t", "orders", "-p", "1", "-Z", "-K", "|"], "tombstone|\n");
  await ok("topics create twin --like orders --yes");
  assert.match((await shell("K consume orders | K produce twin -")).all, /60,003 records[^]*no terminal to ask at/);
  assert.equal(await ok("consume twin"), "");
  const piped = await atTerminal("K consume orders | K produce twin - --codec zstd", "y\n");
  assert.match(piped.out, /Done\S*, and read back: 60,003 records/);
  await there.ok("topics create orders --partitions 3 --yes");
  assert.match(await ok(`copy orders orders --to-cluster ${other} --yes`), /Done, and read back: 60,003 records/);
  const original = await digests(address(), "orders", 3);
  assert.deepEqual([await digests(address(), "twin", 3), await digests(other, "orders", 3)], [original, original]);

  await createTopic("narrow");
  assert.match(await fails("copy orders narrow --key k7 --yes"), /which narrow does not have. Add --by-key/);
  await ok("copy orders narrow --key k7 --by-key --yes --edit", '.value.note = "edited"');
  await ok("produce narrow --yes", file("list.json", '[\n {"value":\n "listed"}\n]'));
  assert.match(await fails("produce narrow --yes", file("bad.jsonl", '{"value": "first"}\n{"vaule": "x"}\n')), /line 2: unknown field `vaule`/);
  assert.deepEqual((await kcat(["-C", "-e", "-q", "-t", "narrow"])).trim().split("\n"), [...Array(3).fill('{"n":7,"note":"edited"}'), "listed"]);
});

test("records are decoded by the registry, or by a schema's file", async () => {
  const own = await registry("srfake");
  const schema = avro("Sale", { city: "string" });
  const id = await own.register("sales-value", schema);
  await createTopic("sales");
  await kcat(["-P", "-t", "sales", file("value", Buffer.from([0, 0, 0, 0, id, 8, ...Buffer.from("Oslo")]))]);
  const query = ["consume sales --decode --jq", '.value.city == "Oslo"'];
  for (const found of [await commands(["--config", withRegistry(own.url)]).ok(...query), await ok(...query, "--value-format", file("sale.avsc", schema))]) {
    assert.deepEqual(JSON.parse(found).decoded.value, { city: "Oslo" });
  }
});

test("a group is reset, described with its verdict, skipped and put back", async () => {
  await ok("groups reset billing --topic orders --to 10 --yes");
  await ok("groups reset billing --topic orders:1 --by -4 --yes");
  assert.deepEqual(await offsets("billing"), ["0:10", "1:6", "2:10"]);
  const { version, group } = await json("groups describe billing");
  assert.deepEqual([version, group.status, group.lag, group.partitions[1].committed], [1, "no-member", 60_003 - 26, 6]);
  assert((await ok("groups describe billing")).includes(group.verdict));
  assert.match(await ok("groups list --lag"), /^ID +PROTOCOL +STATE +LAG\nbilling +classic +Empty +59977\n$/);
  await ok("groups skip billing orders 2 --count 3 --yes");
  assert.deepEqual(await offsets("billing"), ["0:10", "1:6", "2:13"]);
  await ok("undo --yes");
  assert.deepEqual(await offsets("billing"), ["0:10", "1:6", "2:10"]);
  assert.match(await fails("groups skip billing orders 2 --count 99999 --yes"), /billing has 19,990 records left/);
  assert.match(await fails("groups describe biling"), /biling: GROUP_ID_NOT_FOUND/);
});

test("ACLs are added and removed, and lists are aligned, safe for a terminal, and JSON", async () => {
  await ok("acls add --principal User:billing --operation Read,describe_configs --topic ord --prefixed --yes");
  await ok("acls add --operation Read --deny --host 10.0.0.1 --yes --principal User:\x1b[2J名 --group", "two\nlines");
  assert.match(await tool("AclCommand", "--list"), /name=ord, patternType=PREFIXED[^]*operation=DESCRIBE_CONFIGS, permissionType=ALLOW/);
  const listed = await ok("acls list");
  assert.deepEqual([listed.includes("\x1b"), listed.trim().split("\n").length], [false, 4]);
  assert.deepEqual((await json("acls list --topic orders")).acls.map((it) => it.operation), ["Read", "DescribeConfigs"]);
  await ok("acls remove --principal User:billing --operation DescribeConfigs --topic ord --prefixed --yes");
  assert.doesNotMatch(await tool("AclCommand", "--list"), /DESCRIBE_CONFIGS/);
  assert.match(await ok("topics list or*"), /^NAME {4}PARTITIONS {2}REPLICAS.*\norders {11}3 {9}1 /);
  assert.deepEqual((await json("topics list --internal")).topics.map((it) => it.name), [...(await topics()).keys()].sort());
  const { topic } = await json("topics describe orders");
  assert.deepEqual([topic.partitionStates.map((it) => it.end), topic.groups[0].id], [[20_002, 20_001, 20_000], "billing"]);
  assert.deepEqual((await json("brokers list")).brokers.map((it) => [it.address, it.isController]), [[address(), true]]);
  assert.doesNotMatch(await ok("brokers describe 1"), /changeit|-secret/);
});

test("an export plans to nothing, makes an empty cluster the same, and is then not sent again", async () => {
  await otherKafka("start");
  const configs = "--set max.compaction.lag.ms=9223372036854775807 --set min.cleanable.dirty.ratio=0.25 --set cleanup.policy=compact,delete";
  for (const name of ["no", "2024", "1e3", "null", "0x1F", "1.10", "-", "2026-01-31"]) await ok(`topics create ${name} --yes ${configs}`);
  await tool("ConfigCommand", "--alter", "--user", "007", "--client-defaults", "--add-config", "producer_byte_rate=1048576,request_percentage=12.5");
  await tool("AclCommand", "--add", "--allow-principal", "User:CN=a, O=b #c", "--operation", "All", "--topic", "*", "--cluster");
  const exported = await ok("export");
  assert.match(exported, /^version: 1\ntopics:\n[^]*max.compaction.lag.ms: 9223372036854775807\n/);
  assert.equal(await ok("export"), exported);
  const path = file("cluster.yaml", exported);
  assert.equal(await ok("plan --prune * -f", path), "The cluster is as the file says.\n");
  assert.match(await fails(`diff --with ${other}`), /topic no +1 partition +absent/);
  assert.match(await there.fails("plan -f", path), /2024 +does not exist/);
  await there.ok("apply --yes -f", path);
  assert.equal(await ok(`diff --with ${other}`), "The two are the same.\n");
  const sorted = (text) => text.replace(/TopicId: \S+/g, "").split("\n").filter((line) => !/__consumer_offsets/.test(line)).sort();
  for (const args of [["TopicCommand", "--describe"], ["AclCommand", "--list"], ["ConfigCommand", "--describe", "--entity-type", "users", "--entity-type", "clients"]]) {
    assert.deepEqual(sorted(await otherTool(...args)), sorted(await tool(...args)));
  }
  const sent = new Set();
  const watched = await proxy(Number(other.split(":")[1]), { request: (payload, { key }) => (sent.add(key), payload) });
  await commands(["--bootstrap", watched.address, "--map", `${other}=${watched.address}`]).ok("apply --yes --prune * -f", path);
  // Metadata, ApiVersions, and the Describes of ACLs, configs and quotas.
  assert.deepEqual([...sent].sort((a, b) => a - b), [3, 18, 29, 32, 48]);
});

test("a file manages only what it names, and what cannot be done stops all of it", async () => {
  const yaml = (body) => file("cluster.yaml", `version: 1\ntopics:\n  - name: fresh\n${body}`);
  const cases = [
    ["  - name: orders\n    partitions: 2\n", /orders: it has 3 partitions, and Kafka cannot make them 2/],
    ["  - name: orders\n    replication_factor: 2\n", /takes a reassignment/],
    ["  - name: orders\n    configs: {retention.sm: 1}\n  - name: twin\n    configs: {retention.ms: 1d}\n", /orders.*retention.sm/],
    ["  - name: huge\n    replication_factor: 9\n", /INVALID_REPLICATION_FACTOR: huge/],
  ];
  for (const [body, cause] of cases) assert.match(await fails("apply --yes -f", yaml(body)), cause);
  assert.match(await refused("plan -f", yaml(cases[0][0])), cases[0][1]);
  assert.match(await refused("apply --yes -f", yaml("    partitons: 2\n")), /partitons.*line 4/);
  assert(!(await topics()).has("fresh"));

  await Promise.all(["fresh-old", "_fresh"].map((name) => createTopic(name)));
  const named = yaml("  - name: twin\n    configs:\n      retention.bytes: 1MiB\n");
  const subjects = async (...more) => JSON.parse(await fails("plan --json -f", named, ...more)).steps.map((it) => it.subject);
  assert.deepEqual(await subjects(), ["fresh", "retention.bytes"]);
  assert.deepEqual(await subjects("--prune", "*fresh*", "--prune", "twin"), ["fresh", "retention.bytes", "retention.ms", "fresh-old"]);
  await ok("apply --yes --prune *fresh* -f", named);
  assert.deepEqual([...(await topics()).keys()].filter((name) => name.includes("fresh")).sort(), ["_fresh", "fresh"]);
});

test("a saved plan is refused on another cluster, and once the cluster has moved", async () => {
  const [wish, saved] = [file("cluster.yaml", "version: 1\ntopics:\n  - name: twin\n    configs: {retention.ms: 2d, retention.bytes: 1MiB}\n"), file("plan.json")];
  const moves = [["retention.ms=5000000", /retention.ms was “1000000.*and is now “5000000/], ["retention.bytes=5000000", /its cluster file now takes other steps/]];
  for (const [config, cause] of moves) {
    await fails("plan -f", wish, "--out", saved);
    await tool("ConfigCommand", "--alter", "--topic", "twin", "--add-config", config);
    assert.match(await fails("apply --yes -f", saved), cause);
  }
  await fails("plan -f", wish, "--out", saved);
  assert.match(await there.fails("apply --yes -f", saved), /the plan was made for the cluster \S+, and this is the cluster/);
  assert.match(await refused("apply --yes -f", file("cut.json", readFileSync(saved).subarray(0, 200))), /the saved plan is damaged/);
  await ok("apply --yes -f", saved);
  assert.match(await overrides("--topic", "twin"), /retention.ms=172800000/);
  assert.match(await fails("apply --yes -f", saved), /the cluster has changed since the plan was saved/);
});

test("a read-only cluster is not changed, and a dead one is named", async () => {
  const readOnly = commands(["--config", file("kwire.toml", `[clusters.prod]\nbootstrap = "${address()}"\nread_only = true`)]);
  assert.match(await readOnly.fails("topics delete twin --yes"), /the cluster prod is read-only here/);
  assert.match(await readOnly.fails("copy orders twin --yes"), /the cluster prod is read-only here/);
  const dead = await kwire(["topics", "list", "--bootstrap", "127.0.0.1:1"]);
  assert.deepEqual([dead.status, dead.out], [1, ""]);
  assert.match(dead.err, /cannot connect.*kwire doctor/);
});

test("with no bridge, an assistant's proposal is a file that a person applies, and its replies are bounded", async (t) => {
  const { call } = await assistant(t);
  const { next, isApplied } = await call("propose", { reason: "It is stuck.", change: { kind: "skip_record", group: "billing", topic: "orders", partition: 0 } });
  assert.deepEqual([isApplied, await offsets("billing")], [false, ["0:10", "1:6", "2:10"]]);
  await ok("apply --yes -f", next.match(/kwire apply -f (.*)/)[1]);
  assert.deepEqual(await offsets("billing"), ["0:11", "1:6", "2:10"]);
  const heavy = await call("read_records", { topic: "orders", partitions: "0", from: "20000" });
  assert(JSON.stringify(heavy).length < 50_000);
  assert.match(heavy.cut, /shortened/);
  assert.match((await call("read_records", { topic: "orders", text: "hay" })).cut, /More records match/);
  assert.match(await call("timeline"), /only a bridge with a store/);
});
