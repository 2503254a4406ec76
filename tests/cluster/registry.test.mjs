// What the bridge lets through to a schema registry, and how it signs in there.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { after, test } from "node:test";
import Provider from "oidc-provider";
import { address, cookieOf, file, listening, properties, serve, stopAll, teamConfig, tlsFolder } from "../support/processes.mjs";
import { registry } from "../support/registry.mjs";

after(stopAll);
const own = await registry("srfake");

async function ask(url, method, path, { body, cookie = "", cluster = "default" } = {}) {
  const reply = await fetch(`${url}/api/clusters/${cluster}/registry/${path}`, { method, body: body && JSON.stringify(body), headers: { cookie } });
  return [reply.status, await reply.text()];
}

test("roles and read_only hold for each request, and the audit log has each change", async () => {
  const log = file("audit.jsonl");
  const other = (name, cluster, registry) => `[clusters.${name}]\nbootstrap = "${address()}"\n${cluster}\nregistry = { url = "${own.url}"${registry} }\n`;
  const more = `registry = { url = "${own.url}" }\n${other("frozen", "read_only = true", "")}${other("shared", "", ", read_only = true")}`;
  const { url } = await serve(["--config", await teamConfig({ top: `audit_log = "${log}"`, more })]);
  const roles = ["viewer", "reader", "operator", "admin"];
  const cookies = {};
  for (const role of roles) cookies[role] = await cookieOf(url, role);
  const requests = [
    ["reader", "GET", "subjects"],
    ["operator", "POST", "subjects/a/versions", { schema: '"int"' }],
    ["reader", "POST", "subjects/a", { schema: '"int"' }],
    ["operator", "PUT", "config/a", { compatibility: "FULL" }],
    ["admin", "PUT", "config", { compatibility: "FULL" }],
    ["admin", "PUT", "mode/a", { mode: "READWRITE" }],
    ["operator", "DELETE", "subjects/a/versions/1"],
  ];
  for (const [least, method, path, body] of requests) {
    const status = async (role, cluster) => (await ask(url, method, path, { body, cookie: cookies[role], cluster }))[0];
    const whenFrozen = least === "reader" ? 200 : 403;
    const found = [await status("admin", "frozen"), await status("admin", "shared"), await status(roles[roles.indexOf(least) - 1]), await status(least)];
    assert.deepEqual(found, [whenFrozen, whenFrozen, 403, 200], `${method} ${path}`);
  }
  const asAdmin = (method, path, body) => ask(url, method, path, { body, cookie: cookies.admin });
  assert.deepEqual(await asAdmin("PUT", "config/a", { alias: "b" }), [400, "it may have only compatibility\n"]);
  assert.equal((await asAdmin("POST", "subjects/a/versions", { schema: "x".repeat(4 << 20) }))[0], 413);
  assert.equal((await asAdmin("DELETE", "subjects/absent"))[0], 404);

  const entries = readFileSync(log, "utf8").trim().split("\n").map(JSON.parse);
  const outcome = (id) => entries.find((it) => it.event === "outcome" && it.id === id).outcome;
  assert.deepEqual(entries.filter((it) => it.event === "intent").map((it) => `${it.user} ${it.api} ${it.resources} ${outcome(it.id)}`), [
    "operator RegisterSchema subject:a done",
    "operator SetCompatibility subject:a done",
    "admin SetCompatibility  done",
    "admin SetRegistryMode subject:a done",
    "operator DeleteSchemaVersion subject:a done",
    "admin DeleteSubject subject:absent failed",
  ]);
  assert.equal(entries.filter((it) => it.event === "refused" && it.api).length, 15);
});

test("a password, a certificate and OAuth work from kwire.toml and from a client file", async () => {
  const client = { client_id: "kwire", client_secret: "hush", grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };
  const provider = new Provider("http://127.0.0.1", { clients: [client], features: { clientCredentials: { enabled: true } } });
  const tokenUrl = `http://127.0.0.1:${await listening(createServer(provider.callback()))}/token`;
  const tls = await tlsFolder();
  const pem = (name) => readFileSync(`${tls}/${name}`);
  // Neither registry asks who is calling, so this stands before one.
  const gate = createTlsServer({ key: pem("broker.key"), cert: pem("broker.pem"), ca: pem("ca.pem"), requestCert: true }, async (request, response) => {
    const [scheme, secret] = (request.headers.authorization ?? "").split(" ");
    const isKnown = scheme === "Basic" ? atob(secret) === "key:se:cret" : request.headers["target-sr-cluster"] === "lsrc-1" && (await provider.ClientCredentials.find(secret));
    if (!isKnown) return response.writeHead(401).end();
    forward(own.url + request.url, (reply) => reply.pipe(response.writeHead(reply.statusCode))).end();
  });
  const url = `https://localhost:${await listening(gate)}`;
  const stores = { "schema.registry.ssl.truststore.location": `${tls}/ca.pem`, "schema.registry.ssl.keystore.location": `${tls}/admin.p12`, "schema.registry.ssl.keystore.password": "changeit" };
  const fromFile = (more) => `command_config = "${properties({ "schema.registry.url": url, ...stores, ...more })}"`;
  const certificate = `cert_file = "${tls}/admin.pem", key_file = "${tls}/admin.key"`;
  const table = (...more) => `registry = { url = "${url}", ca_file = "${tls}/ca.pem", ${more.join(", ")} }`;
  const oauth = (secret) => `oauth = { token_url = "${tokenUrl}", client_id = "kwire", client_secret = "${secret}", logical_cluster = "lsrc-1" }`;
  const bearer = { "credentials.source": "OAUTHBEARER", "issuer.endpoint.url": tokenUrl, "client.id": "kwire", "client.secret": "hush", "logical.cluster": "lsrc-1" };
  const ways = [
    [fromFile({ "basic.auth.credentials.source": "USER_INFO", "basic.auth.user.info": "key:se:cret" }), /^200/],
    [fromFile(Object.fromEntries(Object.entries(bearer).map(([key, value]) => [`bearer.auth.${key}`, value]))), /^200/],
    [table(certificate, oauth("hush")), /^200/],
    [table(certificate, oauth("wrong")), /^502,the schema registry was not asked, since the token endpoint gave no token: 401/],
    [table(certificate), /^502,the schema registry answered 401 Unauthorized. Check the bridge's credentials/],
    [table(oauth("hush")), /^502,the schema registry cannot be reached/],
  ];
  const bridge = await serve(["--config", file("kwire.toml", ways.map(([way], place) => `[clusters.c${place}]\nbootstrap = "${address()}"\n${way}\n`).join(""))]);
  for (const [place, [way, expected]] of ways.entries()) assert.match(String(await ask(bridge.url, "GET", "subjects", { cluster: `c${place}` })), expected, way);

  const unfilled = await serve(["--bootstrap", address(), "--command-config", properties({ "schema.registry.url": "https://{{ SR_ENDPOINT }}" })]);
  assert.deepEqual(await ask(unfilled.url, "GET", "subjects"), [404, "this cluster has no schema registry\n"]);
  assert.match(unfilled.err, /not used: .*:1: schema.registry.url: it still has a placeholder/);
});
