// What the bridge lets through to Kafka Connect, what it hides of the replies, and what it makes of failures.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { MIRROR, SINK, SOURCE, connectTable, worker } from "../support/connect.mjs";
import { address, cookieOf, eventually, file, kwire, serve, stopAll, teamConfig } from "../support/processes.mjs";
import { alert, events, moreSamples, receiver, watchConfig } from "../support/watching.mjs";

after(stopAll);
const [own, older] = await Promise.all([worker(), worker("older")]);
const log = file("audit.jsonl");
const tables = [
  connectTable(own.url),
  connectTable(older.url, "older"),
  `${connectTable(own.url, "shared")}read_only = true`,
  `[clusters.frozen]\nbootstrap = "${address()}"\nread_only = true`,
  connectTable(own.url, "main", "frozen"),
];
const { url } = await serve(["--config", await teamConfig({ top: `audit_log = "${log}"`, more: tables.join("\n") })]);
const ROLES = ["nobody", "viewer", "reader", "operator", "admin"];
const cookies = {};
for (const role of ROLES) cookies[role] = await cookieOf(url, role);

/** Not by `fetch`, which would tidy the path. */
async function ask(method, path, body, { role = "admin", cluster = "default", connect = "main" } = {}) {
  const json = body ? JSON.stringify(body) : "";
  const headers = { cookie: cookies[role], "content-length": Buffer.byteLength(json) };
  const [reply] = await once(request(url, { method, path: `/api/clusters/${cluster}/connect/${connect}/${path}`, headers }).end(json), "response");
  return [reply.statusCode, await text(reply)];
}

const source = (more = {}) => ({ "connector.class": SOURCE, topic: "lines", file: file("lines.txt", ""), ...more });
const audited = () => readFileSync(log, "utf8").trim().split("\n").map(JSON.parse);

test("each role gets what the table says, read_only refuses every change, and the audit log has each", async () => {
  const config = source({ name: "a" });
  const requests = [
    ["admin", "PUT", `connector-plugins/${SOURCE}/config/validate`, config],
    ["admin", "POST", "connectors", { name: "a", config }, "RUNNING"],
    ["admin", "PUT", "connectors/a/config", { ...config, "batch.size": "5" }, "RUNNING"],
    ...["", "connectors", "connectors?expand=status&expand=info", "connector-plugins", `connector-plugins/${SOURCE}/config`].map((path) => ["viewer", "GET", path]),
    ...["", "/status", "/topics", "/offsets"].map((rest) => ["viewer", "GET", `connectors/a${rest}`]),
    ["operator", "POST", "connectors/a/restart?includeTasks=true", undefined, "RUNNING"],
    ["operator", "PUT", "connectors/a/pause", undefined, "PAUSED"],
    ["operator", "PUT", "connectors/a/resume", undefined, "RUNNING"],
    ["operator", "PUT", "connectors/a/stop", undefined, "STOPPED"],
    ["operator", "PATCH", "connectors/a/offsets", { offsets: [{ partition: { filename: config.file }, offset: { position: 0 } }] }],
    ["operator", "DELETE", "connectors/a/offsets"],
    ["admin", "DELETE", "connectors/a"],
  ];
  for (const [least, method, path, body, state] of requests) {
    const status = async (options) => (await ask(method, path, body, options))[0];
    const whenFrozen = least === "viewer" ? 200 : 403;
    const refused = [await status({ cluster: "frozen" }), await status({ connect: "shared" }), await status({ role: ROLES[ROLES.indexOf(least) - 1] })];
    assert.deepEqual([...refused, await status({ role: least })], [whenFrozen, whenFrozen, least === "viewer" ? 404 : 403, 200], `${method} ${path}`);
    if (state) await own.reaches("a", ...(state === "STOPPED" ? [state] : [state, state]));
  }
  assert.deepEqual(await own.ask("connectors"), []);
  const outcome = (id) => audited().find((it) => it.event === "outcome" && it.id === id).outcome;
  const intents = audited().filter((it) => it.event === "intent");
  assert.deepEqual(new Set(intents.map((it) => `${it.resources} ${outcome(it.id)}`)), new Set(["connect:main,connector:a done"]));
  assert.deepEqual(intents.map((it) => `${it.user} ${it.api}`), [
    ...["Create", "Configure"].map((verb) => `admin ${verb}Connector`),
    ...["Restart", "Pause", "Resume", "Stop"].map((verb) => `operator ${verb}Connector`),
    ...["Alter", "Reset"].map((verb) => `operator ${verb}ConnectorOffsets`),
    "admin DeleteConnector",
  ]);
  assert.equal(audited().filter((it) => it.event === "refused" && it.api).length, 30);
});

test("a path outside the table is refused", async () => {
  const outside = [
    ["GET", "admin/loggers"],
    ["GET", "connectors/a/config"],
    ["GET", "connectors/a/tasks"],
    ["GET", "connectors?expand=info"],
    ["GET", "connectors/../admin/loggers"],
    ["GET", "connectors/%2E%2E/status"],
    ["GET", "connector-plugins/..%2Fconnectors%2Fa/config"],
    ["PUT", "connectors/a/fence"],
    ["PUT", "connectors/a/pause?forward=false"],
    ["PATCH", "connectors/a/config"],
  ];
  for (const [method, path] of outside) assert.deepEqual(await ask(method, path), [400, "kwire passes no such request on to Kafka Connect\n"], path);
  assert.equal((await ask("GET", "connectors", undefined, { connect: "other" }))[0], 404);
});

test("an odd name reaches its own connector, and no other", async () => {
  const pause = (name, connect) => ask("PUT", `connectors/${encodeURIComponent(name)}/pause`, undefined, { connect });
  const paused = async (workers) => Object.values(await workers.all()).filter((it) => it.status.connector.state === "PAUSED").map((it) => it.status.name);
  const [anywhere, before4] = [["with space", "a..b", "ü?#&"], ["x/../plain", "100%", "%70lain"]];
  for (const [connect, workers, names] of [["main", own, anywhere], ["older", older, [...anywhere, ...before4]]]) {
    for (const name of ["plain", ...names]) {
      await eventually(async () => assert.match(String(await ask("POST", "connectors", { name, config: source() }, { connect })), /^200/));
      await workers.reaches(name, "RUNNING", "RUNNING");
    }
    for (const [place, name] of names.entries()) {
      assert.deepEqual(await pause(name, connect), [200, "null"], name);
      await eventually(async () => assert.deepEqual(new Set(await paused(workers)), new Set(names.slice(0, place + 1))));
    }
  }
  for (const name of before4) assert.match(String(await pause(name, "main")), /^400,.*takes no name with \/, % or \\ in a URL/);
  await own.reaches("plain", "RUNNING", "RUNNING");
  await older.stop();
});

test("no secret is in a reply or the audit log, and one that is kept goes to no other place", async () => {
  const secrets = { "ssl.truststore.certificates": "hush-typed", "db.password": "hush-named", "audit.url": "https://app:hush-within@log/a" };
  const mirror = { "connector.class": MIRROR, "source.cluster.alias": "east", "source.cluster.bootstrap.servers": address(), "target.cluster.bootstrap.servers": address(), ...secrets };
  const broken = { "connector.class": SINK, topics: "lines", file: "/nowhere/out;password=hush-traced" };
  const replies = [await ask("POST", "connectors", { name: "mirror", config: mirror, initial_state: "STOPPED" })];
  await own.reaches("mirror", "STOPPED");
  replies.push(await ask("POST", "connectors", { name: "traced", config: broken }));
  await own.reaches("traced", "RUNNING", "FAILED");
  assert.match(JSON.stringify((await own.all()).traced.status), /hush-traced/);
  for (const path of ["connectors?expand=status&expand=info", "connectors/mirror", "connectors/traced", "connectors/traced/status"]) replies.push(await ask("GET", path));
  assert.match(replies.at(-1)[1], /NoSuchFileException: \/nowhere\/out;password=\[hidden\]/);

  const shown = JSON.parse((await ask("GET", "connectors/mirror"))[1]).config;
  assert.deepEqual(Object.keys(secrets).map((key) => shown[key]), ["[hidden]", "[hidden]", "https://app:[hidden]@log/a"]);
  replies.push(await ask("PUT", `connector-plugins/${MIRROR}/config/validate`, { ...shown, "replication.factor": "hush-named" }));
  assert.match(replies.at(-1)[1], /Invalid value \[hidden\] for configuration replication.factor/);
  // Whoever typed a secret into a plain setting gets that setting back.
  replies.push([200, replies.pop()[1].replaceAll(/"(value|replication.factor)":"hush-named"/g, "")]);
  replies.push(await ask("PUT", "connectors/mirror/config", { ...shown, "replication.factor": "1" }), await ask("POST", "connectors/traced/restart?includeTasks=true"));
  assert.deepEqual(replies.filter(([status, body]) => status !== 200 || body.includes("hush")), []);
  const stored = { ...mirror, name: "mirror", "replication.factor": "1" };
  assert.deepEqual(await own.config("mirror"), stored);

  const moved = { ...shown, "source.cluster.bootstrap.servers": address("plain", 2) };
  for (const path of ["connectors/mirror/config", `connector-plugins/${MIRROR}/config/validate`]) {
    assert.match(String(await ask("PUT", path, moved)), /^400,the change of source.cluster.bootstrap.servers could send a secret somewhere else/);
  }
  assert.match(String(await ask("POST", "connectors", { name: "copy", config: { ...shown, name: "copy" } })), /^400,.*Type it in full/);
  assert.deepEqual([await own.config("mirror"), await own.config("copy")], [stored, undefined]);
  assert.doesNotMatch(readFileSync(log, "utf8"), /hush/);
  await own.ask("connectors/traced", "DELETE");
});

test("a failed connector is in findings, metrics, alerts and the timeline, and so is a worker that is down", async () => {
  const hook = await receiver();
  const config = watchConfig(`metrics = true\n${connectTable(own.url)}${alert(`${hook.url}/json`, "json", 'after = "0s"\nrules = ["connector-failed"]')}`);
  const bridge = await serve(["--config", config, "--data-dir", file("data")]);
  const metrics = async () => (await fetch(`${bridge.url}/metrics`)).text();
  const findings = async () => JSON.parse((await kwire(["health", "--config", config, "--json"])).out).findings.filter((it) => it.rule === "connector-failed");
  await moreSamples(bridge);
  const sink = { "connector.class": SINK, topics: "lines", file: "/nowhere/out.txt" };
  await own.create("archive", sink);
  await eventually(async () => assert.deepEqual(hook.told("connector-failed", "archive"), ["firing"]), 60);
  const [{ subject, evidence, fix }, ...others] = await findings();
  assert.deepEqual([subject, evidence, fix.path, others], ["archive", "NoSuchFileException: /nowhere/out.txt", ["connect", "main", "archive"], []]);
  assert.match(await metrics(), /^kwire_connector_failed_tasks\{.*connector="archive".*\} 1$/m);
  assert.match(JSON.stringify(await events(bridge)), /The connector archive has failed/);

  await own.ask("connectors/archive/config", "PUT", { ...sink, file: file("out.txt") });
  await eventually(async () => assert.deepEqual(hook.told("connector-failed", "archive"), ["firing", "resolved"]), 120);

  await own.stop();
  assert.match(String(await ask("GET", "connectors")), /^502,the Connect cluster main cannot be reached/);
  assert.deepEqual((await findings()).map((it) => it.title), ["The connectors of main cannot be read"]);
  await eventually(async () => assert.match(await metrics(), /^kwire_connect_up\{.*\} 0$/m));
});
