// Every way of securing a connection, through `kwire doctor`, which takes the same path as the bridge.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { addScramUser, address, eventually, file, kwire, listening, output, port, properties, signedIn, stopAll, tlsFolder } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";

after(stopAll);
const tls = await tlsFolder();
const trusting = { "security.protocol": "SASL_SSL", "ssl.truststore.location": `${tls}/trust.p12`, "ssl.truststore.password": "changeit" };

async function doctor(bootstrap, config, ...more) {
  const { status, out, all } = await kwire(["doctor", "--json", "--bootstrap", bootstrap, ...(config ? ["--command-config", config] : []), ...more]);
  assert.doesNotMatch(all, /-secret|changeit|pässw/);
  assert.notEqual(status, 2, all);
  const { ok, checks } = JSON.parse(out);
  assert.equal(status, ok ? 0 : 1);
  const failed = checks.find((check) => check.status === "failed");
  return failed ? `${failed.step}: ${failed.detail} Fix: ${failed.fix}` : `ok, ${checks.filter((it) => it.step === "Listener").length} listeners`;
}

const OK = "ok, 3 listeners";

test("PLAIN and both SCRAMs sign in, in plaintext and over TLS, and a wrong password is named", async () => {
  await addScramUser("scram.256", "pässword-secret", "SCRAM-SHA-256");
  await addScramUser("scram.512", "long-secret", "SCRAM-SHA-512");
  const users = [["admin", "admin-secret", "PLAIN"], ["scram.256", "pässword-secret", "SCRAM-SHA-256"], ["scram.512", "long-secret", "SCRAM-SHA-512"]];
  for (const [user, password, mechanism] of users) {
    await eventually(async () => assert.equal(await doctor(address("sasl"), signedIn(user, password, mechanism)), OK), 10);
    assert.equal(await doctor(address("saslTls"), signedIn(user, password, mechanism, trusting)), OK);
    assert.match(await doctor(address("sasl"), signedIn(user, "wrong-secret", mechanism)), new RegExp(`^SASL: the broker rejected the ${mechanism} credentials`));
  }
});

test("OAUTHBEARER gets a token by client credentials and sends its extensions", async () => {
  const encoded = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
  const provider = createServer(async (request, response) => {
    const form = Buffer.concat(await request.toArray()).toString();
    const [id, secret] = atob(request.headers.authorization.slice("Basic ".length)).split(":");
    if (secret !== "client-secret" || form !== "grant_type=client_credentials&scope=kafka") {
      return response.writeHead(401).end(JSON.stringify({ error: "invalid_client", error_description: secret }));
    }
    const now = Math.floor(Date.now() / 1000);
    const claims = { sub: "admin", iat: now - 100, exp: now + (id === "expired" ? -50 : 600) };
    response.end(JSON.stringify({ access_token: `${encoded({ alg: "none" })}.${encoded(claims)}.`, expires_in: 600 }));
  });
  const url = `http://127.0.0.1:${await listening(provider)}/token`;
  const common = { "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url": url };
  const java = (id, secret, more) => properties({
    ...common,
    "sasl.login.callback.handler.class": "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
    "sasl.jaas.config": `org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId="${id}" clientSecret="${secret}" scope="kafka" extension_logicalCluster="lkc-1";`,
    ...more,
  });
  let sent = "";
  const watched = await proxy(port("sasl"), { request: (payload) => ((sent += payload), payload) });
  assert.equal(await doctor(watched.address, java("console", "client-secret")), OK);
  assert(sent.includes("\x01logicalCluster=lkc-1\x01\x01"));
  const kcat = { "sasl.oauthbearer.method": "oidc", "sasl.oauthbearer.client.id": "console", "sasl.oauthbearer.client.secret": "client-secret", "sasl.oauthbearer.scope": "kafka" };
  assert.equal(await doctor(address("sasl"), properties({ ...common, ...kcat })), OK);
  assert.match(await doctor(address("sasl"), java("console", "wrong-secret")), /the token endpoint gave no token: 401 Unauthorized invalid_client/);
  assert.match(await doctor(address("sasl"), java("expired", "client-secret")), /the broker rejected the token/);
  assert.match(await doctor(address("saslTls"), java("console", "client-secret", trusting)), /OAUTHBEARER is not enabled on this listener, which has .*SCRAM-SHA-512/);
});

test("a client certificate works from PKCS#12, JKS and PEM", async () => {
  const jks = async (name) => {
    const path = file(`${name}.jks`);
    await output("keytool", ["-importkeystore", "-srckeystore", `${tls}/${name}.p12`, "-srcstorepass", "changeit", "-destkeystore", path, "-deststoretype", "JKS", "-deststorepass", "changeit"]);
    return path;
  };
  const encrypted = await output("openssl", ["pkcs8", "-topk8", "-in", `${tls}/admin.key`, "-passout", "pass:changeit"]);
  const inline = (text) => `${text}`.trim().replaceAll("\n", " \\\n  ");
  const stores = [
    { ...trusting, "ssl.keystore.location": `${tls}/admin.p12`, "ssl.keystore.password": "changeit" },
    { "ssl.truststore.location": await jks("trust"), "ssl.keystore.location": await jks("admin"), "ssl.keystore.password": "changeit" },
    { "ssl.ca.location": `${tls}/ca.pem`, "ssl.certificate.location": `${tls}/admin.pem`, "ssl.key.location": `${tls}/admin.key` },
    {
      "ssl.truststore.type": "PEM",
      "ssl.truststore.certificates": inline(readFileSync(`${tls}/ca.pem`)),
      "ssl.keystore.certificate.chain": inline(readFileSync(`${tls}/admin.pem`)),
      "ssl.keystore.key": inline(encrypted),
      "ssl.key.password": "changeit",
    },
  ];
  for (const store of stores) assert.equal(await doctor(address("tls"), properties({ ...store, "security.protocol": "SSL" })), OK);
  assert.match(await doctor(address("tls"), properties({ ...trusting, "security.protocol": "SSL" })), /^TLS: the broker wants a client certificate/);
  const locked = await kwire(["doctor", "--bootstrap", address("tls"), "--command-config", properties({ ...stores[0], "ssl.keystore.password": "x" })]);
  assert.match(locked.err, /:4: ssl.keystore.location: the PKCS#12 password is wrong/);
});

test("the CA and the host name are verified, a trailing dot included", async () => {
  const admin = (more) => signedIn("admin", "admin-secret", "PLAIN", more);
  const systemRoots = admin({ "security.protocol": "SASL_SSL" });
  assert.match(await doctor(address("saslTls"), systemRoots), /^TLS: .* not signed by a CA that is trusted/);
  const asSystem = await kwire(["doctor", "--bootstrap", address("saslTls"), "--command-config", systemRoots], { env: { SSL_CERT_FILE: `${tls}/ca.pem` } });
  assert.equal(asSystem.status, 0, asSystem.all);
  const named = (name) => doctor(`${name}:1`, admin(trusting), "--map", `${name}:1=${address("saslTls")}`);
  assert.match(await named("other.invalid"), /^TLS: .* not for the host name other.invalid/);
  assert.equal(await named("localhost."), OK);
});

test("the wrong kind of port is named with its fix", async () => {
  assert.match(await doctor(address("tls")), /the peer speaks TLS.*Turn TLS on/);
  assert.match(await doctor(address(), signedIn("admin", "admin-secret", "PLAIN", trusting)), /^TLS: .*plaintext listener.*Turn TLS off/);
  assert.match(await doctor(address("sasl")), /^SASL: .*Give credentials/);
  assert.match(await doctor(address(), signedIn("admin", "admin-secret")), /does not use SASL.*Turn SASL off/);
  assert.match(await doctor(address("controller")), /controller's port/);
  assert.match(await doctor(`127.0.0.1:${await listening(createServer())}`), /the peer speaks HTTP/);
});

test("an address that leads to another cluster or another broker is caught", async () => {
  const { checks } = JSON.parse((await kwire(["doctor", "--json", "--bootstrap", address()])).out);
  const id = checks.find((check) => check.step === "Metadata").detail.match(/cluster (\S+),/)[1];
  const other = await proxy(port("plain", 2), { reply: (it) => Buffer.from(it.toString("latin1").replace(id, "x".repeat(22)), "latin1") });
  const map = ["--map", `${address("plain", 2)}=${other.address}`];
  assert.match(await doctor(address(), null, ...map), /^Listener: this is cluster x{22}, and not/);
  assert.match((await kwire(["audit", "--bootstrap", address(), "--broker", "2", ...map])).err, /this is cluster x{22}/);
  assert.match(await doctor(address(), null, "--map", `${address("plain", 2)}=${address("plain", 3)}`), /this is another broker/);
});

test("a cluster in kwire.toml takes its secret from the environment", async () => {
  const config = file("kwire.toml", `[clusters.a]\nbootstrap = "127.0.0.1:1"\n[clusters.b]\nbootstrap = "${address("saslTls")}"
tls = { ca_file = "${tls}/ca.pem" }\nsasl = { mechanism = "PLAIN", username = "admin", password = { env = "SECRET" } }`);
  const run = (...args) => kwire(["doctor", "--config", config, ...args], { env: { SECRET: "admin-secret" } });
  assert.match((await run()).err, /choose one with --cluster: a, b/);
  assert.match((await run("--cluster", "b")).out, /Nothing is wrong/);
});
