// The broker of scripts/company, and one stand-in for every provider of tokens and keys.
import assert from "node:assert/strict";
import { createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { file, listening, needed, output, root, start } from "./processes.mjs";

const script = join(root, "scripts/company");
export const files = (await output(script, ["files"])).trim();
export const jars = `${(await output(script, ["fetch"])).trim()}/*`;

const PORTS = { sasl: 14, saslTls: 16, old: 17, own: 18, elsewhere: 19, forged: 20 };
export const port = (listener) => Number(needed("KAFKA_BASE_PORT")) + PORTS[listener];
export const at = (listener, host = "localhost") => `${host}:${port(listener)}`;

const encoded = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
const now = () => Math.floor(Date.now() / 1000);
export const jwt = (claims) => `${encoded({ alg: "HS256" })}.${encoded({ sub: "admin", scope: "kafka", iat: now(), exp: now() + 600, ...claims })}.signature-secret`;

const privateKeyEncoding = { type: "pkcs8", format: "pem" };
export const keys = {
  RS256: generateKeyPairSync("rsa", { modulusLength: 2048, privateKeyEncoding }).privateKey,
  ES256: generateKeyPairSync("ec", { namedCurve: "P-256", privateKeyEncoding }).privateKey,
};

/** The claims of an assertion, if one of `keys` signed it and it is in date. */
function verified(assertion) {
  const parts = (assertion ?? "").split(".");
  if (parts.length !== 3) return undefined;
  const [header, claims] = parts.slice(0, 2).map((part) => JSON.parse(Buffer.from(part, "base64url")));
  const key = { key: createPublicKey(keys[header.alg]), dsaEncoding: "ieee-p1363" };
  return verify("sha256", Buffer.from(`${parts[0]}.${parts[1]}`), key, Buffer.from(parts[2], "base64url")) && claims.exp > now() ? claims : undefined;
}

/** Every request that the provider has had, and how it answers. */
export const provider = { asked: [], keysLast: 3600, expiresIn: { expires_in: 600 } };

function token(form, headers) {
  const basic = atob(headers.authorization?.slice("Basic ".length) ?? "");
  const assertion = form.get("client_assertion") ?? form.get("assertion");
  const isKnown = [
    basic === "console:client-secret",
    form.get("client_secret") === "client-secret",
    form.get("refresh_token") === "refresh-secret",
    form.get("password") === "admin-secret",
    assertion === "assertion-secret" || (assertion?.endsWith(".signature-secret") || verified(assertion)?.iss === "console"),
  ].some(Boolean);
  // Some providers do repeat what they were sent.
  return isKnown ? { access_token: jwt(), token_type: "Bearer", ...provider.expiresIn } : [401, { error: "invalid_client", error_description: `${basic} ${form}` }];
}

const temporary = (id) => ({
  AccessKeyId: id,
  SecretAccessKey: `${id}-secret`,
  Token: `${id}-session-secret`,
  Expiration: new Date((now() + provider.keysLast) * 1000).toISOString().replace(".000", ""),
});

function sts(form, headers) {
  const action = form.get("Action");
  const isWeb = action === "AssumeRoleWithWebIdentity";
  const isAllowed = isWeb ? form.get("WebIdentityToken") === "web-secret" : /Credential=AKIA/.test(headers.authorization) && form.get("RoleArn").endsWith("/kafka");
  if (!isAllowed) return [400, `<ErrorResponse><Error><Code>${isWeb ? "ExpiredTokenException" : "AccessDenied"}</Code><Message>No</Message></Error></ErrorResponse>`];
  const { Token, ...rest } = temporary(isWeb ? "ASIA000000000000WEBI" : "ASIA000000000000ROLE");
  const fields = Object.entries({ ...rest, SessionToken: Token }).map(([name, value]) => `<${name}>${value}</${name}>`);
  return `<${action}Response><${action}Result><Credentials>${fields.join("")}</Credentials></${action}Result></${action}Response>`;
}

const googles = (email) => ({ access_token: `${email}-secret`, expires_in: 3600, token_type: "Bearer" });
const ROUTES = [
  [/^\/google/, (form) => googles(verified(form.get("assertion"))?.iss)],
  [/^\/computeMetadata.*token/, () => googles("machine@lab.invalid")],
  [/^\/computeMetadata.*email/, () => "machine@lab.invalid"],
  [/^\/managed-identity/, () => ({ access_token: jwt({ sub: "managed" }), expires_on: `${now() + 600}`, token_type: "Bearer" })],
  [/^\/container/, () => temporary("ASIACONT")],
  [/^\/latest\/api\/token/, () => "imds-secret"],
  [/security-credentials\/?$/, () => "node"],
  [/security-credentials\/node/, () => ({ Code: "Success", ...temporary("ASIAINST") })],
  [/^\/sts/, sts],
  [/token$/, token],
];

export async function answer(request, response) {
  const { pathname, search } = new URL(request.url, "http://provider");
  const form = new URLSearchParams(`${search.slice(1)}&${Buffer.concat(await request.toArray())}`);
  provider.asked.push({ path: pathname, form: Object.fromEntries(form) });
  const reply = ROUTES.find(([pattern]) => pattern.test(pathname))?.[1](form, request.headers) ?? [404, ""];
  const [status, body] = Array.isArray(reply) ? reply : [200, reply];
  const isText = typeof body === "string";
  response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json" }).end(isText ? body : JSON.stringify(body));
}

export const providerUrl = `http://127.0.0.1:${await listening(createServer(answer))}`;

// A library that passed over the variables below would meet this proxy, and get no further.
const deadEnd = await listening(createServer((_, response) => response.writeHead(502).end()).on("connect", (_, socket) => socket.destroy()));

const nothing = file("nothing");
mkdirSync(nothing);
/** Keeps every chain of credentials from this machine's own files and from any real service. */
export const sealed = {
  ...Object.fromEntries(Object.keys(process.env).filter((name) => /^(AWS|AZ|GOOGLE|IDENTITY|MSI|OAUTH)|_proxy$/i.test(name)).map((name) => [name, undefined])),
  all_proxy: `127.0.0.1:${deadEnd}`,
  no_proxy: "localhost,127.0.0.1",
  AWS_CONFIG_FILE: join(nothing, "config"),
  AWS_SHARED_CREDENTIALS_FILE: join(nothing, "credentials"),
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_EC2_METADATA_SERVICE_ENDPOINT: providerUrl,
  AWS_ENDPOINT_URL: `${providerUrl}/sts`,
  AWS_REGION: "eu-west-1",
  AZURE_AUTHORITY_HOST: providerUrl,
  AZURE_IMDS_ENDPOINT: `${providerUrl}/absent`,
  CLOUDSDK_CONFIG: nothing,
  GCE_METADATA_HOST: providerUrl.slice("http://".length),
  KRB5_CONFIG: join(files, "krb5.conf"),
  KRB5CCNAME: `FILE:${join(nothing, "tickets")}`,
};
export const awsKeys = (id) => ({ AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: `${id}-secret`, AWS_SESSION_TOKEN: id.startsWith("ASIA") ? `${id}-session-secret` : undefined });

export function serviceAccount() {
  const account = { type: "service_account", project_id: "lab", client_id: "1", private_key_id: "1", private_key: keys.RS256, client_email: "console@lab.invalid", token_uri: `${providerUrl}/google` };
  return { GOOGLE_APPLICATION_CREDENTIALS: file("account.json", JSON.stringify(account)) };
}

/** A new ticket cache, as `kinit` fills it. */
export async function kinit(principal, ...flags) {
  const cache = file("tickets");
  await output("kinit", [...flags, "-kt", join(files, `${principal}.keytab`), "-c", `FILE:${cache}`, principal], { env: sealed });
  return cache;
}

/** Variables that move a program's clock, as in "+1h", or stop it at a time in UTC. */
export async function clockAt(time) {
  const library = await output("faketime", ["-f", "+0", "printenv", "LD_PRELOAD"]);
  return { LD_PRELOAD: library.trim(), FAKETIME: time, FAKETIME_DONT_FAKE_MONOTONIC: "1", TZ: "UTC" };
}

/** Without a home or a path, kwire finds neither `az` nor anybody's cached sign-in. */
export const alone = (env) => ({ env: { ...sealed, HOME: nothing, PATH: nothing, ...env } });

/** Gives `ok` and what `kwire doctor` prints, which never has a secret. */
export async function doctor(args, env) {
  const { status, all } = await start(needed("KWIRE"), ["doctor", ...args], alone(env)).ended;
  assert.doesNotMatch(all, /-secret|changeit|PRIVATE KEY|panicked/);
  return { ok: status === 0, said: all };
}

/** Kafka's own tool, with the vendors' libraries. Kafka 4 takes a token's URL or file only if it is told to. */
export function topicsTool(bootstrap, config, env = {}, allowed = []) {
  const lists = ["urls", "files"].map((kind) => `-Dorg.apache.kafka.sasl.oauthbearer.allowed.${kind}=${allowed}`);
  const KAFKA_OPTS = [`-Djava.security.krb5.conf=${sealed.KRB5_CONFIG}`, `-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=${deadEnd}`, ...lists, env.KAFKA_OPTS ?? ""].join(" ");
  const args = ["java", "4.4.0", "org.apache.kafka.tools.TopicCommand", "--bootstrap-server", bootstrap, "--command-config", config, "--list"];
  return start(join(root, "scripts/kafka"), args, { env: { ...sealed, ...env, KAFKA_OPTS, KAFKA_CLASSPATH: jars } });
}
