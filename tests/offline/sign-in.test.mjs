// OpenID Connect against a provider that can be made to lie, and to have the habits of Keycloak, Dex and Entra.
import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { entry, file, freePort, kwire, listening, serve, stopAll } from "../support/processes.mjs";

after(stopAll);
const [key, otherKey] = [1, 2].map(() => generateKeyPairSync("rsa", { modulusLength: 2048 }));
const part = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");

function jwt(claims, { signer = key, alg = "RS256" } = {}) {
  const signed = `${part({ alg, kid: "1" })}.${part(claims)}`;
  return `${signed}.${alg === "none" ? "" : sign("sha256", Buffer.from(signed), signer.privateKey).toString("base64url")}`;
}

let [habit, asked] = [{}, undefined];
const provider = createServer(async (request, response) => {
  const answer = (json, status = 200) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json));
  const endpoints = { authorization_endpoint: `${issuer}/auth`, token_endpoint: `${issuer}/token`, jwks_uri: `${issuer}/keys`, userinfo_endpoint: `${issuer}/info` };
  const offers = { response_types_supported: ["code"], subject_types_supported: ["public"], id_token_signing_alg_values_supported: ["RS256", "none"], scopes_supported: ["openid", "groups"] };
  if (request.url === "/keys") return answer({ keys: [{ ...key.publicKey.export({ format: "jwk" }), kid: "1" }] });
  if (request.url === "/info") return habit.info ? answer({ sub: "7", ...habit.info }) : answer({ error: "invalid_token" }, 401);
  if (request.url !== "/token") return answer({ issuer, ...endpoints, ...offers });
  const secret = habit.wantsPost ? new URLSearchParams(await text(request)).get("client_secret") : atob(request.headers.authorization?.slice(6) ?? "").split(":")[1];
  if (secret !== "s3cret") return answer({ error: "invalid_client" }, 401);
  const now = Math.floor(Date.now() / 1000);
  const claims = { iss: issuer, sub: "7", aud: "kwire", iat: now, exp: now + 60, nonce: asked.get("nonce"), email: "ann@example.com", email_verified: true, groups: ["ops"], ...habit.id };
  answer({ token_type: "Bearer", id_token: jwt(claims, habit), access_token: habit.access ? jwt({ iss: issuer, sub: "7", ...habit.access }) : "opaque" });
});
const issuer = `http://127.0.0.1:${await listening(provider)}`;

const url = `http://127.0.0.1:${await freePort()}`;
const grant = entry("grants", { to: ["group:pay"], role: "reader", topics: ["pay.*"] });
const config = `public_url = "${url}"\n[sign_in.oidc]\nissuer = "${issuer}/"\nclient_id = "kwire"\nclient_secret = "s3cret"
[roles]\noperator = ["group:ops"]\nviewer = ["*"]\n${grant}[clusters.default]\nbootstrap = "127.0.0.1:${await freePort()}"`;
const bridge = await serve(["--config", file("kwire.toml", config), "--listen", url.slice(7)]);

/** Gives the greeting, or else the page that says why not. */
async function signIn(how) {
  habit = how;
  const get = (path, from) => fetch(url + path, { redirect: "manual", headers: { cookie: from?.headers.getSetCookie().map((it) => it.split(";")[0]).join("; ") ?? "" } });
  let reply = await get("/auth/sign-in");
  while (reply.headers.get("location")?.startsWith(issuer)) {
    asked = new URL(reply.headers.get("location")).searchParams;
    const outcome = how.refusesScope && asked.get("scope").includes("groups") ? "error=invalid_scope" : "code=1";
    reply = await get(`/auth/callback?state=${asked.get("state")}&${outcome}`, reply);
  }
  return reply.status === 303 ? (await get("/api/clusters", reply)).json() : reply.text();
}

test("a wrong issuer, audience, nonce, signature or expiry is refused", async () => {
  assert.deepEqual((await signIn({})).user.roles, { default: "operator" });
  const lies = [
    [{ id: { iss: "http://127.0.0.1:1" } }, /Invalid issuer/],
    [{ id: { aud: "other" } }, /Invalid audience/],
    [{ id: { aud: ["kwire", "other"], azp: "other" } }, /for another application/],
    [{ id: { nonce: "other" } }, /Invalid nonce/],
    [{ id: { nonce: undefined } }, /Invalid nonce/],
    [{ signer: otherKey }, /Signature verification failed/],
    [{ alg: "none" }, /Signing in failed/],
    [{ id: { exp: Math.floor(Date.now() / 1000) - 120 } }, /Expired/],
    [{ id: { groups: undefined }, info: { sub: "8", groups: ["ops"] } }, /about somebody else/],
  ];
  for (const [lie, why] of lies) assert.match(await signIn(lie), why);
});

test("an email is an identity only where its own source has verified it", async () => {
  const unverified = [{ id: { email_verified: false } }, { id: { email_verified: undefined } }, { id: { email: undefined }, info: { email: "boss@example.com" } }];
  for (const how of unverified) assert.match(await signIn(how), /has not verified this email/);
  const verified = [{ id: { email_verified: undefined, xms_edov: true } }, { id: { email_verified: undefined }, info: { email: "ann@example.com", email_verified: "true" } }];
  for (const how of verified) assert.equal((await signIn(how)).user.name, "ann@example.com");
});

test("groups are found wherever providers put them, and it is said when they cannot be", async () => {
  const without = { groups: undefined };
  for (const how of [{ id: without, access: { groups: ["pay"] } }, { id: without, info: { groups: "pay" } }, { id: { groups: ["pay"] }, wantsPost: true }]) {
    assert.equal((await signIn(how)).access.default.grants[0].to, "group:pay");
  }
  assert.equal(asked.get("scope"), "openid email profile groups");
  assert.deepEqual([(await signIn({ refusesScope: true })).user.name, asked.get("scope")], ["ann@example.com", "openid email profile"]);
  assert.deepEqual((await signIn({ id: without, access: { sub: "8", groups: ["ops"] }, info: {} })).user.roles, { default: "viewer" });
  assert.match((await signIn({ id: without })).groupsUnknown, /the provider answered 401/);
  assert.match((await signIn({ id: { ...without, _claim_names: { groups: "src1" } }, info: {} })).groupsUnknown, /too many groups/);
  assert.match(bridge.err, /A role is given to "\*"/);
});

test("a slip in a grant or a mask stops the start, and names its line", async () => {
  const slips = [
    [entry("grants", { to: ["payments"], role: "reader", topics: ["a"] }), /:2: grants.to: expected "user:NAME"/],
    [entry("grants", { to: ["*"], role: "reader", topic: ["a"] }), /:4: grants.topic: unknown field/],
    [entry("grants", { to: ["*"], role: "reader" }), /needs somebody to have it, and topics/],
    [entry("grants", { to: ["*"], role: "reader", topics: ["a"] }), /need \[sign_in\]/],
    [entry("masks", { topics: ["^people\\..*"], key: true }), /:2: masks.topics: .* looks like a regex/],
    [entry("masks", { topics: ["people"], fields: ["$.cards[*].number"] }), /:3: masks.fields: .* is not names with dots/],
    [entry("masks", { topics: ["people", "cards, orders"], key: true }), /:2: masks.topics: "cards, orders" matches no topic/],
    [entry("grants", { to: ["*"], role: "reader", topics: ["a "] }), /:4: grants.topics: "a " matches no topic/],
    [entry("masks", { topics: ["people"] }), /a mask needs fields/],
    ['[clusters.a]\nbootstrap = "127.0.0.1:1"\nconnect."a/b".url = "http://127.0.0.1:1"', /:3: .*a name goes into URLs/],
  ];
  for (const [toml, why] of slips) assert.match((await kwire(["--config", file("kwire.toml", toml)])).err, why);
});
