// Signing in through a real Keycloak, as it is set up by default.
import assert from "node:assert/strict";
import { test } from "node:test";
import { main, open, sees } from "../support/browser.mjs";
import { PASSWORD, address, entry, eventually, file, freePort, root, serve, start } from "../support/processes.mjs";

const [port, url] = [await freePort(), `http://127.0.0.1:${await freePort()}`];
const issuer = `http://127.0.0.1:${port}/realms/shop`;
const user = (username, realmRoles, emailVerified = true) => ({
  username,
  realmRoles,
  emailVerified,
  email: `${username}@example.com`,
  firstName: username,
  lastName: "Test",
  enabled: true,
  credentials: [{ type: "password", value: PASSWORD }],
});
const realm = {
  realm: "shop",
  enabled: true,
  roles: { realm: [{ name: "on-call" }, { name: "payments" }] },
  clients: [{ clientId: "kwire", secret: "s3cret +/", redirectUris: [`${url}/auth/callback`] }],
  users: [user("operator", ["on-call"]), user("dev", ["payments"]), user("guest", []), user("unverified", ["on-call"], false)],
};
const keycloak = start(`${root}/scripts/keycloak`, [`${port}`, file("realm.json", JSON.stringify(realm))]);
await eventually(async () => assert((await fetch(issuer).catch(() => ({}))).ok, keycloak.out + keycloak.err), 600);
const config = `public_url = "${url}"
[sign_in.oidc]\nissuer = "${issuer}"\nclient_id = "kwire"\nclient_secret = "s3cret +/"\ngroups_claim = "realm_access.roles"
[roles]\noperator = ["group:on-call"]
${entry("grants", { to: ["group:payments"], role: "reader", topics: ["payments.*"] })}
[clusters.default]\nbootstrap = "${address()}"`;
await serve(["--config", file("kwire.toml", config), "--listen", url.slice(7)]);

const outcomes = [
  ["operator", "c/default/access", /operator\s+The whole cluster.*The roles give it to group:on-call/is],
  ["dev", "c/default/access", /reader\s+The topics payments\.\*.*Grant 1 gives it to group:payments/is],
  ["guest", "", /guest@example.com, and have no role on any cluster/],
  ["unverified", "", /has not verified this email/],
];
for (const [name, path, outcome] of outcomes) {
  test(`${name} gets what the realm's roles say`, async (t) => {
    const page = await open(t, `${url}/${path}`, { tolerated: /status of 40[14]/ });
    await page.locator("#username").fill(name);
    await page.locator("#password").fill(PASSWORD);
    await page.locator("#kc-login").click();
    await page.waitForURL(`${url}/**`);
    await sees(main(page), outcome);
  });
}
