// Commands and an assistant behind a bridge, with a token that has only a team's grants.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { address, cookieOf, createTopic, entry, eventually, file, jsonLines, kcat, overrides, routes, serve, stopAll, teamConfig, tool, topics } from "../support/processes.mjs";
import { request } from "../support/sockets.mjs";
import { commands } from "../support/terminal.mjs";

after(stopAll);
const PLANTED = "planted-4111";
const direct = commands(["--bootstrap", address()]);
for (const [topic, group] of [["pay.in", "pay-group"], ["hush-topic", "hush-group"]]) {
  await createTopic(topic);
  await kcat(["-P", "-t", topic], `{"email": "${PLANTED}", "city": "Oslo"}\n{"email": "b", "city": "Rome"}\n`);
  await direct.ok(`groups reset ${group} --topic ${topic} --to oldest --yes`);
}
const log = file("audit.jsonl");
const more = entry("grants", { to: ["user:dev"], role: "operator", topics: ["pay.*"], groups: ["pay-*"] }) + entry("masks", { topics: ["pay.*"], fields: ["email"] });
const { url } = await serve(["--config", await teamConfig({ top: `audit_log = "${log}"`, more: `[watch]\ninterval = "5s"\n${more}` }), "--data-dir", file("store")]);
const as = async (user) => routes(url, { cookie: await cookieOf(url, user) });
async function through(user, role) {
  const { secret } = await (await as(user))("tokens", "POST", { name: "ci", role, expiresMs: Date.now() + 1e6 });
  return commands(["--via", url], { KWIRE_TOKEN: secret });
}
const [dev, admin] = [await through("dev", "operator"), await through("admin", "admin")];

test("a scoped token sees nothing else, and a masked field stays masked", async () => {
  assert.deepEqual((await dev.json("topics list --internal")).topics.map((it) => it.name), ["pay.in"]);
  assert.deepEqual((await dev.json("groups list --lag")).groups.map((it) => [it.id, it.lag]), [["pay-group", 2]]);
  assert.match((await dev.json("topics list")).notes[0], /only the topics that you may see/);
  for (const words of ["topics describe hush-topic", "consume hush-topic", "groups describe hush-group", "acls list", "copy hush-topic pay.in --yes"]) {
    assert.match(await dev.fails(words), /grant|role/);
  }
  const partial = await dev.fails("export");
  assert.match(partial, /gaps:[^]*name: pay.in[^]*it is not whole/);
  const seen = [partial, await dev.ok("export --only topics --match pay.*"), (await dev.shell("K health --json")).all, await dev.ok("brokers list --json"), await dev.ok("groups describe pay-group")];
  assert.doesNotMatch(seen.join(), /hush/);

  for (const flags of ["", " --decode", " --csv", " --text Oslo"]) {
    const read = await dev.ok(`consume pay.in${flags}`);
    assert(read.includes("Oslo") && !read.includes(PLANTED), read);
  }
  assert.equal(await dev.ok(`consume pay.in --text ${PLANTED}`), "");
  assert((await admin.ok("consume hush-topic")).includes(PLANTED));
  await dev.ok("topics create pay.copy --yes");
  await dev.shell("K copy pay.in pay.copy --yes");
  assert(!(await kcat(["-C", "-e", "-q", "-t", "pay.copy"])).includes(PLANTED));
});

test("a scoped token changes only its own, on the record, and another machine can undo that", async () => {
  const before = [await overrides("--topic", "hush-topic"), await tool("AclCommand", "--list")];
  const yaml = file("cluster.yaml", "version: 1\ntopics:\n  - name: pay.new\n  - name: hush-new\n");
  const attempts = ["topics delete hush-topic", "topics alter hush-topic --set retention.ms=1d", "topics create hush-new", "groups reset hush-group --to newest", `apply -f ${yaml}`, "acls add --principal User:dev --operation All --topic *", `produce hush-topic ${file("a.jsonl", '{"value": "x"}')}`];
  for (const words of attempts) assert.match(await dev.fails(`${words} --yes`), /grant|role/);
  assert.deepEqual([await overrides("--topic", "hush-topic"), await tool("AclCommand", "--list")], before);
  assert.deepEqual([...(await topics()).keys()].filter((name) => /hush|pay\./.test(name)).sort(), ["hush-topic", "pay.copy", "pay.in"]);

  const { id, steps } = await dev.json("topics alter pay.in --set retention.ms=1d --yes");
  assert.equal(steps[0].outcome, "done");
  const noted = jsonLines(readFileSync(log, "utf8")).findLast((it) => it.api === "IncrementalAlterConfigs");
  assert.deepEqual([noted.user, noted.token], ["dev", "ci"]);
  assert.match(await admin.ok("history"), /dev +done +yes +Change retention.ms of pay.in/);
  await admin.ok(`undo ${id} --yes`);
  assert.doesNotMatch(await overrides("--topic", "pay.in"), /retention.ms/);
  assert.match(await (await through("dev", "reader")).fails("topics delete pay.copy --yes"), /nothing was changed, since it takes the role operator/);
});

test("a missing or wrong token, and a wrong URL, are named", async () => {
  assert.match(await commands(["--via", url]).fails("topics list"), /set KWIRE_TOKEN/);
  assert.match(await commands(["--via", url], { KWIRE_TOKEN: "wrong" }).fails("topics list"), /does not take KWIRE_TOKEN/);
  assert.match(await commands(["--via", `${url}/c/default`], dev.env).fails("topics list"), /not a kwire|Check the URL/);
  assert.match(await commands(["--via", "http://127.0.0.1:1"]).fails("topics list"), /the bridge cannot be reached/);
  assert.match(await dev.refused("topics list --cluster prod"), /there is no cluster "prod". There are: default/);
});

test("the official MCP client calls every tool, sees only what its token may, and applies nothing", async (t) => {
  const { call, called, tools } = await dev.assistant(t);
  assert(tools.every((it) => it.description.length > 3 && it.inputSchema.type === "object"));
  const replies = [];
  const ask = async (...args) => replies[replies.push(await call(...args)) - 1];
  assert.deepEqual((await ask("health")).groups.map((it) => it.id), ["pay-group"]);
  assert.deepEqual((await ask("list_topics")).topics.map((it) => it.name), ["pay.copy", "pay.in"]);
  assert.equal((await ask("describe_topic", { name: "pay.in" })).topic.partitionStates[0].end, 2);
  assert.equal((await ask("list_groups")).groups[0].lag, 2);
  assert.equal((await ask("describe_group", { id: "pay-group" })).group.status, "no-member");
  assert.equal((await ask("list_brokers")).brokers[0].id, 1);
  assert.match(await ask("list_acls"), /role/);
  assert.equal((await ask("configs", { of: "topic", name: "pay.in", pattern: "cleanup.*" })).configs[0].value, "delete");
  await eventually(async () => assert.match(JSON.stringify(await ask("timeline", { from: "1h" })), /pay.copy was created/), 60);
  assert.deepEqual((await ask("read_records", { topic: "pay.in" })).records.map((it) => it.value.city), ["Rome", "Oslo"]);
  assert.equal((await ask("read_records", { topic: "pay.in", jq: '.value.city == "Oslo"' })).records.length, 1);
  const frame = await request("Metadata", 12, 7, { topics: [{ name: "pay.in" }] });
  assert.match((await ask("explain_frame", { frame: frame.toString("hex") })).lines.join("\n"), /^Metadata v12 request[^]*name: "?pay.in/);
  assert.match((await ask("explain_frame", { frame: frame.subarray(0, -4).toString("hex") })).faults[0], /Metadata v12/);
  assert.doesNotMatch(JSON.stringify(replies), new RegExp(`hush|${PLANTED}`));
  assert.match(await call("read_records", { topic: "hush-topic" }), /grant/);
  assert.match(await call("read_records", { topic: "pay.in", limit: 5000 }), /limit is from 1 to 100/);
  assert.match(await call("describe_topic", { topic: "pay.in" }), /unknown field `topic`/);

  const changes = [
    { kind: "delete_topic", topic: "pay.copy" },
    { kind: "topic_configs", topic: "pay.in", configs: { "retention.ms": "3d" } },
    { kind: "reset_offsets", group: "pay-group", to: "newest" },
    { kind: "cluster_file", yaml: "{version: 1, topics: [{name: pay.proposed}]}" },
  ];
  const logged = readFileSync(log, "utf8").length;
  for (const change of changes) assert.equal((await call("propose", { reason: "Asked for.", change })).next, `A person has to review and apply it at ${url}/c/default/proposals`);
  const events = jsonLines(readFileSync(log, "utf8").slice(logged));
  assert.equal(events.filter((it) => it.event === "proposed").length, changes.length);
  assert.deepEqual(events.filter((it) => it.event === "intent" && !it.validateOnly), []);
  const { clusterId } = await (await as("admin"))("watch");
  assert.equal((await (await as("admin"))(`proposals?id=${clusterId}`)).items.length, changes.length);
  assert.deepEqual([...(await topics()).keys()].filter((name) => name.startsWith("pay.")).sort(), ["pay.copy", "pay.in"]);
  assert.deepEqual([...called].sort(), tools.map((it) => it.name).sort());
});
