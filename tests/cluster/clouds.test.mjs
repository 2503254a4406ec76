// The clouds' chains of credentials, tokens and proxies, against a real broker. Every provider is a stand-in on loopback.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { connect } from "node:net";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { alone, answer, at, awsKeys, clockAt, doctor, files, jwt, keys, port, provider, providerUrl, sealed, serviceAccount, topicsTool } from "../support/company.mjs";
import { eventually, file, listening, output, properties, routes, serve, stopAll, tlsFolder } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";

after(stopAll);
const tls = await tlsFolder();
const config = (sasl, more = `bootstrap = "${at("sasl")}"`) => ["--config", file("kwire.toml", `[clusters.default]\n${more}\nsasl = { ${sasl} }\n`)];
const says = async (sasl, env) => (await doctor(config(sasl), env)).said;
const IAM = 'mechanism = "AWS_MSK_IAM"';
const ROLE = "arn:aws:iam::123456789012:role/kafka";
const signedInAs = (who) => new RegExp(`signed in with \\w+ as ${who}[^]*Nothing is wrong`);
const oauth = (more, url = `${providerUrl}/token`) => `mechanism = "OAUTHBEARER", token_url = "${url}", client_id = "console", ${more}`;

/** Gives a function that makes a running bridge connect anew, which must succeed. */
async function bridge(sasl, env) {
  const call = routes((await serve(config(sasl), alone(env))).url);
  return async () => assert.deepEqual((await call("diagnosis")).checks.filter((it) => it.status !== "ok"), []);
}

test("with a fixed clock and keys, the IAM payload and token equal those of Amazon's library", async () => {
  const env = { ...awsKeys("ASIAENVI"), AWS_SESSION_TOKEN: "a/b+c= session-secret", ...(await clockAt("2026-03-04 05:06:07")) };
  const firstSent = async (run) => {
    let sent;
    const watched = await proxy(port("sasl"), { request: (payload, { key }) => (key === 36 && (sent ??= payload.toString("latin1")), payload) });
    const client = run(`localhost:${watched.port}`);
    await eventually(() => assert(sent), 60);
    await (client.stop?.() ?? client);
    return sent;
  };
  const amazons = "software.amazon.msk.auth.iam";
  const forms = [
    {
      settings: { "sasl.mechanism": "AWS_MSK_IAM", "sasl.jaas.config": `${amazons}.IAMLoginModule required;`, "sasl.client.callback.handler.class": `${amazons}.IAMClientCallbackHandler` },
      read: (sent) => ({ ...JSON.parse(sent.match(/\{".*\}/)[0]), "user-agent": "" }),
    },
    {
      settings: { "sasl.mechanism": "OAUTHBEARER", "sasl.jaas.config": "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;", "sasl.login.callback.handler.class": `${amazons}.IAMOAuthBearerLoginCallbackHandler` },
      read: (sent) => {
        const url = new URL(Buffer.from(sent.match(/Bearer ([\w-]+)/)[1], "base64url").toString());
        return { at: url.origin + url.pathname, ...Object.fromEntries(url.searchParams), "User-Agent": "" };
      },
    },
  ];
  for (const { settings, read } of forms) {
    const client = properties({ "security.protocol": "SASL_PLAINTEXT", ...settings });
    const theirs = read(await firstSent((bootstrap) => topicsTool(bootstrap, client, env)));
    const ours = read(await firstSent((bootstrap) => doctor(["--bootstrap", bootstrap, "--command-config", client], env)));
    assert.match(JSON.stringify(theirs), /20260304T050607Z/);
    assert.deepEqual(ours, theirs);
  }
});

test("each link of AWS's chain signs in, by either mechanism", async () => {
  const profiles = {
    AWS_SHARED_CREDENTIALS_FILE: file("credentials", "[default]\naws_access_key_id=AKIAPROF\naws_secret_access_key=AKIAPROF-secret\n"),
    AWS_CONFIG_FILE: file("config", `[profile ops]\nrole_arn=${ROLE}\nsource_profile=default\n`),
  };
  const links = [
    ["ENVI", "", awsKeys("AKIAENVI")],
    ["PROF", "", profiles],
    ["ROLE", "", { ...profiles, AWS_PROFILE: "ops" }],
    ["ROLE", ', profile = "ops"', { ...profiles, ...awsKeys("AKIAENVI") }],
    ["ROLE", `, role_arn = "${ROLE}", external_id = "team-7"`, awsKeys("AKIAENVI")],
    ["WEBI", "", { AWS_ROLE_ARN: ROLE, AWS_WEB_IDENTITY_TOKEN_FILE: file("web", "web-secret") }],
    ["CONT", "", { AWS_CONTAINER_CREDENTIALS_FULL_URI: `${providerUrl}/container` }],
    ["INST", "", { AWS_EC2_METADATA_DISABLED: "false" }],
  ];
  for (const [key, more, env] of links) {
    for (const mechanism of [IAM, 'mechanism = "OAUTHBEARER", provider = "aws"']) {
      assert.match(await says(mechanism + more, env), signedInAs(`the access key …${key}, in eu-west-1`));
    }
  }
  assert(provider.asked.some(({ form }) => form.ExternalId === "team-7"));
  const options = `awsRoleArn="${ROLE}" awsRoleSessionName="ops" awsStsRegion="eu-west-1" awsRoleAccessKeyId="AKIAJAAS" awsRoleSecretAccessKey="AKIAJAAS-secret"`;
  const client = properties({ "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "AWS_MSK_IAM", "sasl.jaas.config": `software.amazon.msk.auth.iam.IAMLoginModule required ${options};` });
  assert.match((await doctor(["--bootstrap", at("sasl"), "--command-config", client])).said, signedInAs("the access key …ROLE"));
});

test("the region comes from the host's name, and the usual failures are named", async () => {
  const env = { ...awsKeys("AKIAENVI"), AWS_REGION: undefined };
  const host = "b-1.lab.c2.kafka.eu-west-1.invalid:9098";
  const named = (sasl) => doctor(config(sasl, `bootstrap = "${host}"\nmap = { "${host}" = "${at("sasl")}" }`), env);
  assert.match((await named(IAM)).said, /ok +SASL +signed in with AWS_MSK_IAM as .* in eu-west-1/);
  assert.match((await named(`${IAM}, region = "us-east-1"`)).said, /signed for us-east-1, and this broker is in eu-west-1/);
  assert.match(await says(IAM, env), /the AWS region is not known[^]*Set AWS_REGION/);
  assert.match(await says(IAM), /no AWS credentials were found/);
  assert.match(await says(`${IAM}, profile = "absent"`, { AWS_EC2_METADATA_DISABLED: "false" }), /FAILED.*absent/);
  assert.match(await says(`${IAM}, role_arn = "${ROLE}-other"`, awsKeys("AKIAENVI")), /AccessDenied[^]*may assume its role/);
  assert.match(await says(IAM, { AWS_ROLE_ARN: ROLE, AWS_WEB_IDENTITY_TOKEN_FILE: file("web", "old-secret") }), /ExpiredToken[^]*Renew them/);
  assert.match(await says(IAM, { ...awsKeys("ASIAENVI"), AWS_CREDENTIAL_EXPIRATION: "2020-01-01T00:00:00Z" }), /expired[^]*Renew them/);
  assert.match(await says(IAM, { ...awsKeys("AKIAENVI"), ...(await clockAt("-1h")) }), /Signature expired[^]*clock by NTP/);
});

test("temporary keys are used again, and replaced before they end", async (t) => {
  t.after(() => (provider.keysLast = 3600));
  const fetched = () => provider.asked.filter(({ path }) => path === "/container").length;
  const container = { AWS_CONTAINER_CREDENTIALS_FULL_URI: `${providerUrl}/container` };
  for (const [seconds, fetches] of [[3600, 1], [8, 2]]) {
    provider.keysLast = seconds;
    const [connects, before] = [await bridge(IAM, container), fetched()];
    await connects();
    await sleep(4500);
    await connects();
    assert.equal(fetched() - before, fetches);
  }
});

test("Google's credentials come from a key file or the machine, and a broken file is not passed over", async () => {
  const google = 'mechanism = "OAUTHBEARER", provider = "google"';
  assert.match(await says(google, serviceAccount()), signedInAs("console@lab.invalid"));
  assert.match(await says(google), signedInAs("machine@lab.invalid"));
  assert.match(await says(`${google}, principal = "other@lab.invalid"`), /rejected the token[^]*managedkafka.client/);
  assert.match(await says(google, { GOOGLE_APPLICATION_CREDENTIALS: file("account.json", "{") }), /Google gave no credentials/);
});

test("Event Hubs takes a connection string, or a token from Entra for its namespace", async () => {
  const hub = 'connection_string = "Endpoint=sb://localhost/;SharedAccessKeyName=all;SharedAccessKey=hub-secret="';
  const mapped = `map = { "localhost:9093" = "${at("saslTls")}" }`;
  const { said } = await doctor(config(hub, mapped), { SSL_CERT_FILE: `${tls}/ca.pem` });
  assert.match(said, /^localhost:9093 [^]*ok +TLS[^]*rejected the PLAIN credentials/);
  const azure = 'mechanism = "OAUTHBEARER", provider = "azure"';
  const application = { AZURE_TENANT_ID: "tenant", AZURE_CLIENT_ID: "console" };
  assert.match(await says(azure, { ...application, AZURE_CLIENT_SECRET: "client-secret" }), signedInAs("admin"));
  assert.equal(provider.asked.at(-1).form.scope, "https://localhost/.default");
  assert.match(await says(azure, { ...application, AZURE_FEDERATED_TOKEN_FILE: file("federated", "assertion-secret") }), signedInAs("admin"));
  assert.match(await says(azure, { AZURE_IMDS_ENDPOINT: `${providerUrl}/managed-identity` }), signedInAs("managed"));
  assert.match(await says(azure, { ...application, AZURE_CLIENT_SECRET: "wrong-secret" }), /Entra gave no credentials.*401/);
  assert.match(await says(azure), /no Entra credentials were found/);
});

test("a token is used again whether its lifetime is a number, a text or left out", async (t) => {
  t.after(() => (provider.expiresIn = { expires_in: 600 }));
  for (const expiresIn of [{ expires_in: 600 }, { expires_in: "600" }, {}]) {
    provider.expiresIn = expiresIn;
    const [connects, before] = [await bridge(oauth('client_secret = "client-secret"')), provider.asked.length];
    await connects();
    await connects();
    assert.equal(provider.asked.length - before, 1);
  }
});

test("kwire.toml takes a private key or a token's file, and an expired token is named", async () => {
  assert.match(await says(oauth(`key_file = "${file("key.pem", keys.ES256)}", key_id = "k1"`)), signedInAs("console"));
  const fromFile = (claims) => says(`mechanism = "OAUTHBEARER", token_file = "${file("token", jwt(claims))}"`);
  assert.match(await fromFile(), signedInAs("admin"));
  assert.match(await fromFile({ exp: Date.now() / 1000 - 7200 }), /The token expired 2 hours ago/);
});

test("a clock that is far from the KDC's is named, and so is a KDC that is away", async () => {
  const keytab = `mechanism = "GSSAPI", keytab = "${files}/admin.keytab"`;
  assert.match(await says(keytab), signedInAs("admin@LAB.TEST, to kafka/localhost@LAB.TEST"));
  assert.match(await says(keytab, await clockAt("+1h")), /clock is too far from the KDC's[^]*NTP/);
  assert.match(await says(`${keytab}, principal = "other"`), /no key for other@LAB.TEST, but for admin@LAB.TEST/);
  const closed = file("krb5.conf", "[realms]\nLAB.TEST = {\nkdc = 127.0.0.1:1\n}\n");
  assert.match(await says(`${keytab}, krb5_conf = "${closed}"`), /no KDC for LAB.TEST answered/);
});

test("HTTP follows HTTPS_PROXY and NO_PROXY as curl does, and doctor says so", async () => {
  const own = await listening(createHttpsServer({ key: readFileSync(`${tls}/broker.key`), cert: readFileSync(`${tls}/broker.pem`) }, answer));
  const tunnels = [];
  const gate = createServer((request, response) => (tunnels.push("plain"), answer(request, response))).on("connect", (request, socket) => {
    tunnels.push(atob(request.headers["proxy-authorization"]?.slice("Basic ".length) ?? ""));
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(own, "127.0.0.1").on("error", () => {})).pipe(socket);
  });
  const address = `127.0.0.1:${await listening(gate)}`;
  const [secure, plain] = [`https://localhost:${own}/token`, `${providerUrl}/token`];
  const cases = [
    [secure, { HTTPS_PROXY: `http://ops:proxy-secret@${address}` }, "ops:proxy-secret"],
    [secure, { https_proxy: address, HTTPS_PROXY: "127.0.0.1:1" }, ""],
    [secure, { ALL_PROXY: address, NO_PROXY: "host" }, ""],
    [secure, { HTTPS_PROXY: address, NO_PROXY: "example.com, .LocalHost" }],
    [plain, { http_proxy: address }, "plain"],
    [plain, { http_proxy: address, no_proxy: "127.0.0.0/8" }],
    [plain, { http_proxy: address, NO_PROXY: "*" }],
    [plain, { HTTP_PROXY: address, HTTPS_PROXY: address }],
  ];
  for (const [url, variables, tunnel] of cases) {
    const env = { all_proxy: undefined, no_proxy: undefined, ...variables, SSL_CERT_FILE: `${tls}/ca.pem` };
    const said = await says(oauth('client_secret = "client-secret"', url), env);
    assert.match(said, /Nothing is wrong/);
    assert.equal(said.includes(`sent to the proxy http://${address}`), tunnel !== undefined, said);
    await output("curl", ["-s", "--cacert", `${tls}/ca.pem`, url], { env: { ...sealed, ...env } });
    assert.deepEqual(tunnels.splice(0), tunnel === undefined ? [] : [tunnel, tunnel], JSON.stringify(variables));
  }
});
