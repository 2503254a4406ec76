// Sign-in, roles, the audit log and the limits, as a client that is not the page meets them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { PASSWORD, address, cookieOf, createTopic, eventually, file, jsonLines, kwire, output, port, root, serve, start, stopAll, teamConfig, tlsFolder, tool, topics } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";
import { greeted, request, socket } from "../support/sockets.mjs";

after(stopAll);
const TOKEN = "t".repeat(16);
const log = file("audit.jsonl");
const entries = (path = log) => jsonLines(readFileSync(path, "utf8"));
const team = async (options) => serve(["--config", await teamConfig(options)]);
const bridge = await team({
  top: `audit_log = "${log}"\nmetrics_token = "${TOKEN}"`,
  more: `registry = { url = "http://${address()}" }\n[clusters.secret]\nbootstrap = "${address()}"\nroles = { viewer = ["user:admin"] }`,
});

const post = (url, path, fields, headers) => fetch(`${url}/auth/${path}`, { method: "POST", body: new URLSearchParams(fields), redirect: "manual", headers });
const signIn = async (user, url = bridge.url) => ({ cookie: await cookieOf(url, user) });
const status = async (path, headers, url = bridge.url) => (await once(get(url + path, { headers }), "response"))[0].resume().statusCode;
const creation = (name, id = 1) => request("CreateTopics", 7, id, { topics: [{ name, numPartitions: 1, replicationFactor: 1 }], timeoutMs: 9000 });
const opened = (headers, url = bridge.url) => greeted(url, "any", headers);

const ROLES = {
  viewer: `ListOffsets Metadata OffsetFetch FindCoordinator DescribeGroups ListGroups ApiVersions OffsetForLeaderEpoch DescribeAcls DescribeConfigs
    DescribeLogDirs ListPartitionReassignments DescribeClientQuotas DescribeUserScramCredentials DescribeQuorum DescribeCluster DescribeProducers
    DescribeTransactions ListTransactions ConsumerGroupDescribe ListConfigResources DescribeTopicPartitions ShareGroupDescribe StreamsGroupDescribe
    DescribeShareGroupOffsets`,
  reader: "Fetch",
  operator: `Produce InitProducerId AddPartitionsToTxn AddOffsetsToTxn EndTxn TxnOffsetCommit CreateTopics DeleteTopics DeleteRecords CreatePartitions
    AlterConfigs IncrementalAlterConfigs ElectLeaders AlterPartitionReassignments AlterReplicaLogDirs OffsetCommit OffsetDelete JoinGroup SyncGroup
    Heartbeat LeaveGroup DeleteGroups ConsumerGroupHeartbeat ShareGroupHeartbeat ShareFetch ShareAcknowledge AlterShareGroupOffsets
    DeleteShareGroupOffsets StreamsGroupHeartbeat StreamsGroupTopologyDescriptionUpdate GetTelemetrySubscriptions PushTelemetry`,
  admin: `CreateAcls DeleteAcls AlterUserScramCredentials AlterClientQuotas UpdateFeatures AddRaftVoter RemoveRaftVoter UnregisterBroker
    UnregisterController WriteTxnMarkers CreateDelegationToken RenewDelegationToken ExpireDelegationToken DescribeDelegationToken`,
};

test("every API is allowed or refused by role, and an API with no role is refused to all", async () => {
  const table = readFileSync(`${root}/docs/protocol.md`, "utf8").matchAll(/^\| (\d+) \| (\w+) \| v(?:\d+–)?(\d+) /gm);
  const rank = (api) => Object.values(ROLES).findIndex((names) => names.split(/\s+/).includes(api));
  const configs = (...types) => ({ resources: types.map((resourceType) => ({ resourceType })) });
  const cases = [...table].map(([, , api, newest]) => [api, api === "AddPartitionsToTxn" ? 3 : Number(newest), api === "Produce" ? { acks: 1 } : {}, rank(api)]);
  assert(cases.length > 90);
  for (const api of ["AlterConfigs", "IncrementalAlterConfigs"]) cases.push([api, 1, configs(2, 32), 2], ...[4, 8, 16].map((type) => [api, 1, configs(2, type), 3]));
  const rate = "leader.replication.throttled.rate";
  const broker = (resourceName, ...names) => ({ resourceType: 4, resourceName, configs: names.map((name) => ({ name })) });
  const beyond = [[broker("1", rate, "num.io.threads")], [broker("", rate)], [broker("1", rate), broker("2", "log.cleaner.threads")], [broker("1", rate), { resourceType: 8 }]];
  cases.push(["IncrementalAlterConfigs", 1, { resources: [broker("1", rate)] }, 2], ["AlterConfigs", 1, { resources: [broker("1", rate)] }, 3]);
  cases.push(...beyond.map((resources) => ["IncrementalAlterConfigs", 1, { resources }, 3]));
  cases.push(["Metadata", 12, { topics: [{ name: "made" }], allowAutoTopicCreation: true }, 2], ["WriteTxnMarkers", 1, { markers: [{ transactionResult: true }] }, -1]);
  const frames = [];
  for (const [api, version, body] of cases) frames.push(await request(api, version, 7000, body));

  // What passes is answered here, so that the test cannot unregister a node of the cluster.
  const gate = await proxy(port(), { request: (payload, { client }) => (payload.readInt32BE(4) === 7000 ? void client.write(Buffer.from([0, 0, 0, 4, 0, 0, 27, 88])) : payload) });
  const { url } = await team({ bootstrap: gate.address });
  for (const [own, role] of Object.keys(ROLES).entries()) {
    const ws = socket(url, "any", { headers: await signIn(role, url) });
    assert.equal((await ws.next()).role, role);
    for (const [index, [api, , , needed]] of cases.entries()) {
      ws.send(frames[index]);
      assert.equal((await ws.next()).type, needed >= 0 && needed <= own ? undefined : "refused", `${role} and ${api}`);
    }
    ws.close();
  }
});

test("only the health check and the static files are open", async () => {
  const [admin, viewer] = [await signIn("admin"), await signIn("viewer")];
  const altered = { cookie: admin.cookie.replace(/=(.{20})(.)/, (_, before, it) => `=${before}${it === "A" ? "B" : "A"}`) };
  for (const headers of [{}, altered]) {
    assert.deepEqual([await status("/api/clusters", headers), await status("/c/default", headers), await status("/metrics", headers)], [401, 303, 401]);
    await assert.rejects(socket(bridge.url, "any", { headers }).next(), /401/);
  }
  const sheet = (await (await fetch(`${bridge.url}/auth/sign-in`)).text()).match(/\/static\/\w+\/base.css/)[0];
  const foreign = { host: "other.example" };
  assert.deepEqual([await status(sheet), await status("/healthz", foreign), await status("/", { ...admin, ...foreign })], [200, 200, 403]);
  assert.deepEqual([await status("/metrics", admin), await status("/metrics", { authorization: `Bearer ${TOKEN}`, ...foreign })], [401, 200]);
  await assert.rejects(socket(bridge.url, "any", { headers: admin, origin: "http://other.example" }).next(), /403/);
  assert.equal((await post(bridge.url, "sign-out", {}, { ...admin, origin: "http://other.example" })).status, 403);
  assert.equal((await socket(bridge.url, 99, { headers: admin }).next()).cause, "unknownNode");

  assert.equal(await status("/api/clusters/default/registry/schemas/ids/1", viewer), 403);
  await assert.rejects(socket(bridge.url, "any", { headers: viewer, cluster: "secret" }).next(), /404/);
  await assert.rejects(socket(bridge.url, "any", { headers: await signIn("nobody") }).next(), /404/);
  assert.deepEqual((await (await fetch(`${bridge.url}/api/clusters`, { headers: admin })).json()).user.roles, { default: "admin", secret: "viewer" });
  for (const to of ["/other.example", "\\other.example", "\n"]) {
    const { headers } = await post(bridge.url, `sign-in?to=${encodeURIComponent(to)}`, { user: "admin", password: PASSWORD });
    assert.equal(headers.get("location"), "/");
    assert.match(headers.get("set-cookie"), /HttpOnly; SameSite=Lax/);
  }
});

test("signing out, and expiry, close open sockets", async () => {
  const headers = await signIn("viewer");
  const ws = await opened(headers);
  await post(bridge.url, "sign-out", {}, headers);
  assert.match((await ws.next()).message, /sign-in has ended/);
  assert.equal(await status("/api/clusters", headers), 401);

  const { url } = await team({ signIn: 'session = "3s"' });
  const brief = await signIn("viewer", url);
  assert.match((await (await opened(brief, url)).next()).message, /sign-in has ended/);
  assert.equal(await status("/api/clusters", brief, url), 401);
});

test("the audit log names who changed what, links the outcome, and holds no secret", async () => {
  await createTopic("audited");
  const id = (await tool("TopicCommand", "--describe", "--topic", "audited")).match(/TopicId: (\S+)/)[1];
  const ws = await opened(await signIn("operator"));
  const frames = [
    await request("IncrementalAlterConfigs", 1, 1, { resources: [{ resourceType: 4, resourceName: "1", configs: [{ name: "ssl.key.password", value: "hunter2" }] }] }),
    await request("Produce", 9, 2, { acks: 1, topicData: [{ name: "odd\nname", partitionData: [{ records: Buffer.from("hunter2").toString("hex") }] }] }),
    await request("DeleteTopics", 6, 3, { topics: [{ name: null, topicId: id }], timeoutMs: 9000 }),
  ];
  for (const frame of frames) ws.send(frame), await ws.next();
  const own = entries().filter((it) => it.user === "operator" && it.cluster === "default");
  assert.deepEqual(own.map((it) => [it.event, it.api, it.resources, it.outcome]), [
    ["refused", "IncrementalAlterConfigs", ["broker:1", "config:ssl.key.password"], undefined],
    ["intent", "Produce", ["topic:odd\nname"], undefined],
    ["outcome", undefined, undefined, "failed"],
    ["intent", "DeleteTopics", ["topic:audited"], undefined],
    ["outcome", undefined, undefined, "done"],
  ]);
  assert(own[3].id === own[4].id && own[3].address === "127.0.0.1" && Date.parse(own[3].time) > 0);
  assert.doesNotMatch(readFileSync(log, "utf8"), /hunter2|68756e74|correct horse/);
});

test("the audit log says what a change did, and keeps the keys of the release", async () => {
  const ws = await opened(await signIn("admin"));
  const acl = { resourceType: 2, resourceName: "told-apart", resourcePatternType: 3, principal: "User:x", host: "*" };
  for (const [operation, permissionType] of [[3, 3], [2, 2]]) {
    ws.send(await request("CreateAcls", 3, 1, { creations: [{ ...acl, operation, permissionType }] }));
    await ws.next();
  }
  const configs = [{ name: "retention.ms", value: "5000" }, { name: "s3.secret.access.key", value: "hunter2" }];
  ws.send(await request("IncrementalAlterConfigs", 1, 1, { resources: [{ resourceType: 2, resourceName: "told-apart", configs }] }));
  await ws.next();
  const [allow, deny, configured] = entries().filter((it) => it.resources?.includes("topic:told-apart"));
  assert.match(JSON.stringify([allow.change, deny.change]), /"Read".*"Allow".*"All".*"Deny"/i);
  assert.deepEqual(configured.change.resources[0].configs.map((it) => it.value), ["5000", "[hidden]"]);

  const keys = (all, event) => Object.keys(all.findLast((it) => it.event === event));
  for (const event of ["intent", "outcome"]) {
    assert.deepEqual(keys(entries(`${root}/tests/released/audit-log.jsonl`), event).filter((key) => !keys(entries(), event).includes(key)), []);
  }
});

test("the client id that opens internal topics is refused, even to an admin", async () => {
  const ws = await opened(await signIn("admin"));
  ws.send(await request("Produce", 9, 1, { acks: 1, topicData: [{ name: "__consumer_offsets" }] }, "__admin_client"));
  assert.match((await ws.next()).reason, /__admin_client/);
});

test("without a sign-in, sockets are limited by address, which a proxy may give with a port", async () => {
  const path = file("audit.jsonl");
  const config = `trusted_proxies = ["127.0.0.1"]\naudit_log = "${path}"\n[limits]\nsockets_per_user = 1\n[clusters.default]\nbootstrap = "${address()}"`;
  const { url } = await serve(["--config", file("kwire.toml", config)]);
  const from = (hop) => ({ "x-forwarded-for": hop });
  await opened(from("192.0.2.7:50000"), url);
  assert.match((await socket(url, "any", { headers: from("192.0.2.7:50001") }).next()).message, /1 sockets? open/);
  const other = await opened(from("[2001:db8::1]:50000"), url);
  other.send(await creation("forwarded"));
  await other.next();
  assert.equal(entries(path).at(-1).address, "2001:db8::1");
});

test("a change is on record before it is sent, and is refused if it cannot be", async () => {
  const path = `${file("logs")}/audit.jsonl`;
  mkdirSync(dirname(path));
  let recorded;
  const cutter = await proxy(port(), { request: (payload, { key, client }) => (key === 19 ? void ((recorded = entries(path).at(-1)), client.destroy()) : payload) });
  const { url } = await team({ top: `audit_log = "${path}"`, bootstrap: cutter.address });
  const headers = await signIn("admin", url);
  (await opened(headers, url)).send(await creation("cut-off"));
  await eventually(() => assert.deepEqual([recorded.resources, entries(path).at(-1).outcome], [["topic:cut-off"], "unknown"]));

  rmSync(dirname(path), { recursive: true });
  const ws = await opened(headers, url);
  ws.send(await creation("unrecorded"));
  assert.match((await ws.next()).reason, /audit log cannot be written/);
});

test("sockets, large frames and sign-in attempts are limited", async () => {
  const { url } = await team({ more: '[limits]\nsockets_per_user = 2\nbuffered_bytes = "3 MiB"' });
  const headers = await signIn("admin", url);
  const [first, second] = [await opened(headers, url), await opened(headers, url)];
  assert.match((await socket(url, "any", { headers }).next()).message, /2 sockets open/);
  const large = await request("Produce", 9, 1, { acks: 1, topicData: [{ name: "absent", partitionData: [{ records: "00".repeat(2 << 20) }] }] });
  first.send(large);
  assert(Buffer.isBuffer(await first.next()));
  second.send(large);
  assert.match((await second.next()).message, /no room/);
  const other = await opened(await signIn("viewer", url), url);
  other.send(await request("ApiVersions", 0, 1));
  assert(Buffer.isBuffer(await other.next()));

  const attempts = await Promise.all(Array.from({ length: 12 }, () => post(url, "sign-in", { user: "reader", password: "wrong" })));
  assert.deepEqual(attempts.map((it) => it.status).sort(), [...Array(10).fill(401), 429, 429]);
  assert.equal((await post(url, "sign-in", { user: "reader", password: PASSWORD })).status, 429);
  await once(other, "ping");
});

test("SIGTERM lets a change in flight finish", async () => {
  let release;
  const slow = await proxy(port(), { reply: (payload, { key, client }) => (key === 19 ? void (release = () => client.write(Buffer.concat([Buffer.from([0, 0, payload.length >> 8, payload.length & 255]), payload]))) : payload) });
  const stopping = await serve(["--bootstrap", slow.address]);
  const ws = await opened({}, stopping.url);
  ws.send(await creation("in-flight"));
  await eventually(() => assert(release));
  const ended = stopping.stop("SIGTERM");
  await eventually(() => assert.rejects(fetch(`${stopping.url}/healthz`)));
  release();
  assert.match(`${await ws.next()}`, /in-flight/);
  assert.equal((await ws.next()).cause, "expiring");
  assert.equal((await ended).status, 0);
});

test("a proxy's header counts only from that proxy", async () => {
  const config = (trusted) => file("kwire.toml", `trusted_proxies = ["${trusted}"]\n[sign_in.proxy]\nuser_header = "X-User"\ngroups_header = "X-Groups"\n[roles]\nreader = ["group:b"]\n[clusters.default]\nbootstrap = "${address()}"`);
  const headers = { "x-user": "dana", "x-groups": "a, b" };
  const [near, far] = [await serve(["--config", config("127.0.0.0/8")]), await serve(["--config", config("192.0.2.1")])];
  assert.equal((await socket(near.url, "any", { headers }).next()).role, "reader");
  const statuses = [await status("/", headers, far.url), await status("/", {}, near.url), await status("/", { "x-user": ["eve", "dana"] }, near.url)];
  assert.deepEqual(statuses, [401, 401, 401]);
});

test("it serves HTTPS itself, with secure cookies", async () => {
  const tls = await tlsFolder();
  const { url } = await team({ top: `https = { cert_file = "${tls}/broker.pem", key_file = "${tls}/broker.key" }` });
  const said = await output("curl", ["-si", "--noproxy", "*", "--cacert", `${tls}/ca.pem`, "-H", `Origin: ${url}`, "-d", `user=viewer&password=${PASSWORD}`, `${url}/auth/sign-in`]);
  assert.match(said, /Secure.*strict-transport-security/s);
  const headers = { cookie: said.match(/set-cookie: ([^;]+)/)[1] };
  assert.equal((await socket(url, "any", { headers, ca: readFileSync(`${tls}/ca.pem`) }).next()).type, "hello");
});

test("settings that would leave it open by mistake stop it from starting", async () => {
  const cases = [
    ['[roles]\nviewer = ["*"]', /everybody would be an admin/],
    ['[sign_in.proxy]\nuser_header = "X-User"\n[roles]\nviewer = ["*"]', /needs trusted_proxies/],
    ['[sign_in.users]\nann = { password_hash = "hunter2" }', /:2: .*argon2 hash/],
    ['[roles]\nviewer = ["ann"]', /:2: .*user:NAME/],
    ['metrics_token = "hunter2"', /at least 16/],
  ];
  for (const [text, reason] of cases) {
    const { status, err } = await kwire(["--config", file("kwire.toml", text)]);
    assert(status === 2 && reason.test(err) && !err.includes("hunter2"), err);
  }
});

test("the archive has all its parts, and administers a cluster from outside the checkout", async () => {
  const folder = file("dist");
  const stray = `${root}/deploy/test.secrets.env`;
  writeFileSync(stray, "KWIRE_KEY=hunter2");
  const archive = (await output(`${root}/scripts/dist`, [folder]).finally(() => rmSync(stray))).trim();
  assert.match(await output("tar", ["-xvf", archive, "-C", folder]), /^(?=.*completions\/_kwire)(?=.*deploy\/kwire\.service)(?!.*secrets\.env)/s);
  const unpacked = archive.replace(".tar.gz", "");
  const env = { KWIRE_KEY: "k".repeat(32), KWIRE_METRICS_TOKEN: TOKEN, KWIRE_OIDC_SECRET: "s" };
  for (const example of [`${unpacked}/deploy/kwire.toml`, `${root}/tests/released/kwire.toml`]) {
    const local = readFileSync(example, "utf8").replace("/var/log/kwire", folder).replace(/(?<=\[clusters.prod\]\n).*/s, `bootstrap = "${address()}"`);
    assert.equal((await start(`${unpacked}/kwire`, ["doctor", "--config", file("kwire.toml", local)], { env }).ended).status, 0);
  }
  const ws = await opened({}, (await serve(["--bootstrap", address()], { binary: `${unpacked}/kwire` })).url);
  ws.send(await creation("from-the-archive"));
  await eventually(async () => assert((await topics()).has("from-the-archive")));
});
