// Grants, as a client that is not the page meets them. The witness is a real broker, and a principal with the same ACLs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { SINK, SOURCE, connectTable, worker } from "../support/connect.mjs";
import { addScramUser, address, cookieOf, entry, eventually, file, java, jsonLines, kcat, kwire, routes, serve, signedIn, start, stopAll, teamConfig, tool } from "../support/processes.mjs";
import { registry } from "../support/registry.mjs";
import { KINDS, filled } from "../support/schema.mjs";
import { bodyOf, greeted, request } from "../support/sockets.mjs";

after(stopAll);
const [own, read, hidden] = ["pay.in", "feed", "hush-topic"];
const [schemas, workers] = await Promise.all([registry("srfake"), worker()]);
const log = file("audit.jsonl");
const more = [
  `registry = { url = "${schemas.url}" }\n${connectTable(workers.url)}[watch]\ninterval = "2s"`,
  entry("grants", { to: ["group:devs"], role: "operator", topics: ["pay.*"], groups: ["pay-*"], subjects: ["pay.*"] }),
  entry("grants", { to: ["user:dev"], role: "reader", topics: [read, "*consumer_offsets"] }),
  entry("grants", { to: ["user:dev"], role: "admin", connectors: ["pay-*"] }),
];
const { url } = await serve(["--config", await teamConfig({ top: `audit_log = "${log}"`, more: more.join("\n") }), "--data-dir", file("data")]);
const [dev, admin] = [{ cookie: await cookieOf(url, "dev") }, { cookie: await cookieOf(url, "admin") }];
const [asDev, asAdmin] = [routes(url, dev), routes(url, admin)];
await eventually(async () => assert((await asAdmin("watch")).sampledMs));

await Promise.all([own, read, hidden].map((name) => tool("TopicCommand", "--create", "--topic", name, "--replica-assignment", "1")));
for (const name of [own, read, hidden]) await kcat(["-P", "-t", name], `a record of ${name}\n`);
const member = (group, ...topics) => start("kcat", ["-b", address(), "-G", group, "-X", "auto.offset.reset=earliest", "-X", "auto.commit.interval.ms=100", "-X", "partition.assignment.strategy=cooperative-sticky", ...topics]);
member("pay-classic", own, hidden);
member("hush-group", own);
const newer = (group, include) => java("org.apache.kafka.tools.consumer.ConsoleConsumer", ["--bootstrap-server", address(), "--group", group, "--include", include, "--command-property", "group.protocol=consumer"]);
newer("pay-mixed", `${own}|${hidden}`);
newer("pay-clean", own);
const allow = (...args) => tool("AclCommand", "--add", "--allow-principal", "User:twin", ...args);
await Promise.all([
  addScramUser("twin", "twin-secret", "SCRAM-SHA-256"),
  allow("--operation", "All", "--topic", "pay.", "--group", "pay-", "--resource-pattern-type", "prefixed"),
  allow("--operation", "Read", "--operation", "DescribeConfigs", "--topic", read),
]);
const twin = await serve(["--bootstrap", address("sasl"), "--command-config", signedIn("twin", "twin-secret", "SCRAM-SHA-256")]);
await eventually(async () => assert.equal((await tool("consumer.group.ConsumerGroupCommand", "--list", "--state", "stable")).match(/^(pay-|hush-)/gm).length, 4), 90);

async function ask(headers, api, version, body, node = 1) {
  const ws = await greeted(url, node, headers);
  const reply = await ws.ask(await request(api, version, 1, body));
  ws.close();
  return reply.reason ?? bodyOf(reply, api, version);
}

const ids = Object.fromEntries((await ask(admin, "Metadata", 12, { topics: null })).topics.map((it) => [it.name, it.topicId]));
const WRITES = /^(Produce|Create|Delete|Alter|Incremental|OffsetCommit|OffsetDelete|LeaveGroup)/;

/** With no topic, each list that can be null is, which asks for all. */
function bodyFor({ fields, version }, { topic, group, isById }) {
  const usual = { acks: 1, replicaId: -1, currentLeaderEpoch: -1, timestamp: -1, partitionMaxBytes: 1 << 20, resourceType: 2, resourceName: topic, key: group, coordinatorKeys: group, allowAutoTopicCreation: false };
  return filled(fields, version, ({ name, entity, isArray, type }, isNullable) => {
    if (isNullable && ((isArray && (!topic || type !== "Struct")) || name === "cursor" || entity === "Transaction" || (isById && entity === "Topic"))) return null;
    if (name === "topicId") return isById || !fields.some((it) => it.fields.some((inner) => inner.entity === "Topic" && version <= inner.max)) ? ids[topic] : undefined;
    return /^include.*Operations$/.test(name) || ({ Topic: topic, Group: group }[entity] ?? usual[name]);
  });
}

/** The texts of a reply, each with its path, and each right that it tells of. */
function facts(value, path = "") {
  if (/Operations$/.test(path)) return value < 0 ? [] : [...value.toString(2)].reverse().flatMap((bit, place) => (bit === "1" ? [`${path} ${place}`] : []));
  if (typeof value === "string") return /errorMessage|member(Metadata|Assignment)|Regex/.test(path) ? [] : [`${path} ${value}`];
  return typeof value === "object" && value ? Object.entries(value).flatMap(([key, inner]) => facts(inner, Array.isArray(value) ? path : `${path}.${key}`)) : [];
}

test("over every API and version, grants show no more than the matching ACLs, and no hidden name", async () => {
  const reads = [{ topic: own, group: "pay-classic" }, { topic: read, group: "pay-mixed" }, { topic: own, group: "pay-clean", isById: true }, { group: "pay-classic" }];
  const others = [{ topic: hidden, group: "pay-absent" }, { topic: hidden, group: "pay-absent", isById: true }, { topic: "pay.absent", group: "hush-group" }, { topic: "__consumer_offsets", group: "pay-absent" }];
  const cases = KINDS.flatMap((kind) => [...(WRITES.test(kind.api) ? [{ topic: "pay.absent", group: "pay-absent" }] : reads), ...others].map((names) => ({ ...kind, body: bodyFor(kind, names) })));
  const forms = cases.map(({ api, version, body }) => JSON.stringify({ api, version, direction: "request", header: { correlationId: 1 }, body }));
  const encoded = await kwire(["encode", "-"], { input: forms.join("\n") });
  assert.equal(encoded.err, "");
  const frames = encoded.out.trim().split("\n").map((hex) => Buffer.from(hex, "hex"));

  const [passed, exchanges] = [[], []];
  for (const node of [1, 2, 3]) {
    let [ws, witness] = [await greeted(url, node, dev), undefined];
    for (const [place, frame] of frames.entries()) {
      const [reply, name] = [await ws.ask(frame), `${cases[place].api} v${cases[place].version} ${JSON.stringify(cases[place].body)}`];
      const bytes = Buffer.from(Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
      for (const secret of ["hush", "__consumer", Buffer.from(ids[hidden], "base64url")]) assert(!bytes.includes(secret), `${name}\n${bytes}`);
      if (reply.type === "refused") continue;
      if (reply.type === "error") {
        // A broker hangs up on a version that it calls unstable.
        assert.match(`${name} ${reply.message}`, /^InitProducerId v6 .*the broker closed the connection/);
        ws = await greeted(url, node, dev);
        continue;
      }
      // Its session at the broker lasts a few seconds.
      let theirs = await witness?.ask(frame);
      if (!Buffer.isBuffer(theirs)) theirs = await (witness = await greeted(twin.url, node)).ask(frame);
      passed.push(name);
      exchanges.push(...[reply, theirs].map((it) => JSON.stringify({ connection: "a", timeUs: exchanges.length, request: frame.toString("hex"), reply: it.toString("hex") })));
    }
    [ws, witness].forEach((it) => it.close());
  }

  const session = file("both.jsonl", ['{"format":"kwire-session","version":1}', ...exchanges].join("\n"));
  const bodies = jsonLines((await kwire(["decode", "--json", session])).out).filter((it) => it.direction === "response").map((it) => it.body);
  assert.equal(bodies.length, 2 * passed.length);
  const isDenied = (body) => /"errorCode":(29|30|31|53)\b/.test(JSON.stringify(body));
  const [shown, excess] = [new Set(), []];
  // Only the first to delete a share group's offsets is told the id of their topic, which is a granted one.
  const isSpent = (name, fact) => /^DeleteShareGroupOffsets .*"pay.absent"/.test(name) && fact.startsWith(".responses.topicId ");
  for (const [place, name] of passed.entries()) {
    const [ours, theirs] = bodies.slice(2 * place, 2 * place + 2);
    if (isDenied(theirs) && !isDenied(ours)) excess.push(`${name} is denied by the broker`);
    excess.push(...facts(ours).filter((fact) => !facts(theirs).includes(fact) && !isSpent(name, fact)).map((fact) => `${name} ${fact}`));
    facts(ours).forEach((fact) => shown.add(name.split(" ")[0] + fact));
  }
  assert.deepEqual(excess, []);
  const due = ["Metadata.topics.name feed", "ListGroups.groups.groupId pay-mixed", "OffsetFetch.groups.topics.name pay.in", "ConsumerGroupDescribe.groups.members.subscribedTopicNames pay.in"];
  assert.deepEqual(due.filter((fact) => !shown.has(fact)), []);
  assert.equal(new Set(passed.map((name) => name.split(" ")[0])).size, 31);
});

test("a classic member keeps the topics that are granted, and a hidden id is like one that nothing has", async () => {
  const groups = await Promise.all([1, 2, 3].map(async (node) => (await ask(dev, "DescribeGroups", 5, { groups: ["pay-classic"] }, node)).groups[0]));
  const [{ memberMetadata, memberAssignment }] = groups.flatMap((it) => it.members);
  for (const hex of [memberMetadata, memberAssignment]) assert.match(Buffer.from(hex, "hex").toString(), /^\0.\0\0\0.\0.pay\.in/s);
  const byId = (topicId) => ask(dev, "Metadata", 12, { topics: [{ topicId, name: null }], allowAutoTopicCreation: false });
  assert.equal(await byId(ids[hidden]), await byId("B".repeat(21) + "A"));
});

test("somebody else's Fetch session gives nothing", async () => {
  for (const [version, named] of [[12, { topic: hidden }], [13, { topicId: ids[hidden] }]]) {
    const { sessionId } = await ask(admin, "Fetch", version, { sessionEpoch: 0, topics: [{ ...named, partitions: [{ partitionMaxBytes: 9999 }] }] });
    assert.deepEqual(await ask(dev, "Fetch", version, { sessionId, sessionEpoch: 1 }).then((it) => [it.errorCode, it.responses]), [0, []]);
    assert.equal((await ask(admin, "Fetch", version, { sessionId, sessionEpoch: 2 })).responses.length, 1);
  }
});

test("each topic that somebody reads is in the audit log once", () => {
  const reads = jsonLines(readFileSync(log, "utf8")).filter((it) => it.event === "read").map((it) => `${it.user} ${it.resources}`);
  assert.deepEqual(reads.sort(), [`admin topic:${hidden}`, `dev topic:${read}`, "dev topic:pay.absent", `dev topic:${own}`]);
});

test("the registry and Connect are cut down to what is granted", async () => {
  const [mine, theirs] = [await schemas.register("pay.in-value", '"int"'), await schemas.register("hush-value", '"long"')];
  assert.deepEqual([await asDev("registry/subjects"), (await asDev(`registry/schemas/ids/${mine}`)).schema], [["pay.in-value"], '"int"']);
  const referring = { schema: '"int"', references: [{ name: "a", subject: "hush-value", version: 1 }] };
  const refused = [[`schemas/ids/${theirs}`], [`schemas/ids/${theirs}/versions`], ["subjects/hush-value/versions/1"], ["config/hush-value"], ["subjects/pay.b/versions", "POST", referring], ["config", "PUT", { compatibility: "NONE" }]];
  assert.deepEqual(await Promise.all(refused.map(([path, ...rest]) => asDev(`registry/${path}`, ...rest))), [404, 404, 403, 403, 403, 403]);
  assert((await asDev("registry/subjects/pay.b/versions", "POST", { schema: '"string"' })).id);

  await workers.create("hush-reader", { "connector.class": SOURCE, topic: hidden, file: file("in.txt", "") });
  await workers.reaches("hush-reader", "RUNNING", "RUNNING");
  const create = (name, more) => asDev("connect/main/connectors", "POST", { name, config: { "connector.class": SINK, file: "/nowhere/out", ...more } });
  const outside = [create("other", { topics: own }), create("pay-out", { topics: `${own}, ${hidden}` }), create("pay-out", { "topics.regex": ".*" }), asDev("connect/main/connectors/hush-reader/status")];
  assert.deepEqual(await Promise.all(outside), [403, 403, 403, 403]);
  assert.equal((await create("pay-out", { topics: own })).name, "pay-out");
  await workers.reaches("pay-out", "RUNNING", "FAILED");
  assert.deepEqual([await asDev("connect/main/connectors"), Object.keys(await asDev("connect/main/connectors?expand=status&expand=info"))], [["pay-out"], ["pay-out"]]);
});

test("no route of the store has a hidden name", async () => {
  for (const topic of [own, hidden]) assert.equal(await asAdmin(`owners/${topic}`, "PUT", { team: `team of ${topic}` }), 204);
  for (const subject of ["pay-classic", "hush-group"]) assert.equal(await asAdmin("mutes", "PUT", { rule: "stalled-group", severity: "warning", subject, reason: "known", untilMs: Date.now() + 1e6 }), 204);
  for (const [place, topic] of [own, hidden].entries()) {
    const unixMs = Date.now() + place;
    assert.equal(await asAdmin("plans?id=c", "PUT", { unixMs, title: `Change ${topic}`, steps: [], total: 1, done: 1, isRunning: false }), 204);
    assert.equal(await asAdmin(`plans/${unixMs}/audience`, "PUT", { role: "operator", isGrantable: true, names: [["topic", topic, "operator"]] }), 204);
  }
  await eventually(async () => assert.match(JSON.stringify(await asDev("timeline")), /The connector pay-out has failed.*Topic pay.in was created/), 60);
  const range = `from=${Date.now() - 900_000}`;
  const charts = ["Written", "Committed", "Lag", "Disk"].flatMap((metric) => ["", `topic:${hidden}`, "group:hush-group"].map((subject) => `history?${range}&metric=${metric}&subject=${subject}`));
  const paths = ["watch", "timeline", "timeline?q=hush", `timeline?subject=topic:${hidden}`, `timeline?subject=topic:${own}`, `marks?${range}`, "forecasts", "owners", "plans?id=c", "proposals?id=c", "tokens", "diagnosis", "../../clusters", ...charts];
  const everything = async (call) => JSON.stringify(await Promise.all(paths.map((path) => call(path))));
  assert.match(await everything(asAdmin), /hush-group.*hush-topic/);
  assert.doesNotMatch(await everything(asDev), /hush|__consumer/);
  assert.match(await everything(asDev), /"subject":"pay-classic".*team of pay.in.*Change pay.in.*"name":"pay.in"/);
  assert.equal(await (await fetch(`${url}/api/clusters/default/window`, { headers: dev })).text(), "");
  const refused = [["alerts"], ["audit"], ["masks"], [`formats/${hidden}`], [`file-formats/${hidden}`], [`owners/${read}`, "PUT", { team: "mine" }], ["mutes", "PUT", {}]];
  assert.deepEqual(await Promise.all(refused.map((it) => asDev(...it))), refused.map(() => 403));
  assert.equal(await asDev(`owners/${own}`, "PUT", { link: "javascript:alert(1)" }), 400);
});

test("a token has at most its maker's rights, and ends with its sockets when it is revoked or expires", async () => {
  const make = (call, role, lastsMs = 1e6) => call("tokens", "POST", { name: "nightly", role, expiresMs: Date.now() + lastsMs });
  const bearing = ({ secret }) => ({ authorization: `Bearer ${secret}` });
  assert.deepEqual([await make(routes(url, { cookie: await cookieOf(url, "viewer") }), "reader"), await make(asDev, "reader", 400 * 86_400_000)], [400, 400]);
  const token = await make(asDev, "reader");
  assert.deepEqual((await ask(bearing(token), "Metadata", 12, { topics: null })).topics.map((it) => it.name).filter((it) => it !== "pay.absent").sort(), [read, own]);
  assert.match(await ask(bearing(token), "DeleteTopics", 5, { topicNames: [own] }), /it needs the role operator on the topic pay.in/);
  assert.equal(jsonLines(readFileSync(log, "utf8")).at(-1).token, "nightly");
  assert.equal(await make(routes(url, bearing(token)), "viewer"), 403);
  assert(![JSON.stringify(await asAdmin("tokens")), readFileSync(log, "utf8")].some((text) => text.includes(token.secret)));

  const brief = await make(asDev, "viewer", 3000);
  const sockets = [await greeted(url, 1, bearing(token)), await greeted(url, 1, bearing(brief))];
  assert.deepEqual([await routes(url, { cookie: await cookieOf(url, "operator") })(`tokens/${token.id}`, "DELETE"), await asAdmin(`tokens/${token.id}`, "DELETE")], [404, 204]);
  for (const ws of sockets) assert.equal((await ws.next()).message, "your sign-in has ended");
  for (const it of [token, brief]) assert.equal(await routes(url, bearing(it))("watch"), 401);
});
