// Signing in from Chromium, through a real provider and behind real nginx.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import Provider from "oidc-provider";
import { BRIDGE_DOWN, apply, change, click, fill, follow, main, open, sees, shot, signIn } from "../support/browser.mjs";
import { address, createTopic, eventually, file, freePort, listening, root, serve, start, teamConfig, topics } from "../support/processes.mjs";

test("OIDC: groups become roles, the page disables the rest, and signing out ends it", async (t) => {
  const [server, url] = [createServer(), `http://127.0.0.1:${await freePort()}`];
  const issuer = `http://localhost:${await listening(server)}`;
  const provider = new Provider(issuer, {
    clients: [{ client_id: "kwire", client_secret: "s3cret +/", redirect_uris: [`${url}/auth/callback`] }],
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, email: `${sub}@example.com`, email_verified: sub !== "unverified", groups: [`${sub}s`] }) }),
  });
  // Its sample pages would fetch a font from the internet.
  provider.use((context, next) => next().then(() => typeof context.body === "string" && (context.body = context.body.replace(/@import.*/, ""))));
  server.on("request", provider.callback());
  const config = `public_url = "${url}"\n[sign_in.oidc]\nissuer = "${issuer}"\nclient_id = "kwire"\nclient_secret = "s3cret +/"
    [roles]\noperator = ["group:operators"]\nviewer = ["*"]\n[clusters.default]\nbootstrap = "${address()}"`;
  await serve(["--config", file("kwire.toml", config), "--listen", url.slice(7)]);
  async function visit(login) {
    const page = await open(t, `${url}/c/default/topics?q=by-oidc`, { tolerated: /40[014]|WebSocket/ });
    await page.locator("[name=login]").fill(login);
    await page.locator("[name=password]").fill("any");
    await click(page, "Sign-in");
    await click(page, "Continue");
    return page;
  }

  const operator = await visit("operator");
  await change(operator, "Create topic", { Name: "by-oidc" });
  await follow(operator, "ACLs");
  await sees(main(operator), /Needs the role admin/);
  const viewer = await visit("guest");
  await follow(viewer, "by-oidc");
  await click(viewer, "More");
  await sees(main(viewer), /Needs the role reader.*Needs the role operator/s);
  assert(await viewer.getByRole("button", { name: "Delete topic" }).isDisabled());
  await shot(viewer, "viewer");
  await click(viewer, "Sign out guest@example.com");
  await sees(main(viewer), /You are signed out/);
  assert.equal((await viewer.request.get(`${url}/api/clusters`)).status(), 401);
  await viewer.goto(`${url}/auth/callback?state=made-up&code=made-up`);
  await sees(main(viewer), /not begun in this browser/);
  await sees(main(await visit("unverified")), /has not verified/);
});

test("behind nginx under /kafka/, two bridges are restarted in turn under an open page", async (t) => {
  const [front, ...backs] = [await freePort(), await freePort(), await freePort()];
  const url = `http://127.0.0.1:${front}/kafka/`;
  const config = await teamConfig({ top: `public_url = "${url}"\ntrusted_proxies = ["127.0.0.1"]` });
  const launch = (port) => serve(["--config", config, "--listen", `${port}`]);
  const bridges = [await launch(backs[0]), await launch(backs[1])];
  const site = readFileSync(`${root}/deploy/nginx.conf`, "utf8").replace(/:(8080|8081|8000)/g, (_, it) => `:${{ 8080: backs[0], 8081: backs[1], 8000: front }[it]}`);
  const folder = file("nginx");
  mkdirSync(folder);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${folder};`).join("");
  // The usual ten seconds before a bridge is tried again would only make the test wait.
  const conf = `daemon off; master_process off; pid ${folder}/pid; events {} http { access_log off; ${paths} ${site.replace(/(server 127\S+);/g, "$1 max_fails=0;")} }`;
  start("nginx", ["-e", "stderr", "-c", file("nginx.conf", conf)]);
  await eventually(async () => assert((await fetch(`${url}healthz`)).ok));

  await createTopic("proxied");
  const page = await open(t, `${url}c/default/topics/proxied/records`, { tolerated: /WebSocket/ });
  await shot(page, "bridge sign in");
  await signIn(page, "admin");
  await sees(main(page), /0 records/);
  await follow(page, "Topics");
  for (const [index, signal] of ["SIGTERM", "SIGKILL"].entries()) {
    await click(page, "Create topic");
    await fill(page, "Name", `after-${signal}`);
    await bridges[index].stop(signal);
    assert.match(await apply(page), /Done/);
    await click(page, "Close");
    await launch(backs[index]);
    await eventually(async () => assert((await topics()).has(`after-${signal}`)));
  }
  await follow(page, "Learn");
  await sees(main(page), /exercises solved/);
  assert.equal(page.url(), `${url}learn`);
});

test("when a session ends, the page says so and goes on after a new sign-in", async (t) => {
  await createTopic("proxied");
  const { url } = await serve(["--config", await teamConfig()]);
  const page = await open(t, `${url}/c/default/topics?q=proxied`, { tolerated: /401|WebSocket/ });
  await signIn(page, "viewer");
  await sees(main(page), /proxied/);
  await page.request.post(`${url}/auth/sign-out`);
  const [tab] = await Promise.all([page.context().waitForEvent("page"), follow(page, "Sign in again")]);
  await signIn(tab, "viewer");
  await page.bringToFront();
  await sees(main(page), /^(?!.*cannot be reached).*proxied/s);
});

test("a part that was asked for while the bridge was down comes once it is back, with no reload", async (t) => {
  const args = ["--bootstrap", address(), "--listen", `127.0.0.1:${await freePort()}`];
  const bridge = await serve(args);
  const page = await open(t, `${bridge.url}/c/default/topics`, { tolerated: BRIDGE_DOWN });
  await page.getByRole("button", { name: "Create topic" }).waitFor();
  await bridge.stop();
  await follow(page, "Lab");
  await sees(main(page), /A part of kwire could not be loaded/);
  await serve(args);
  await sees(main(page), /^(?!.*could not be loaded).*Wire lab/s);
});

test("a page that was open across an upgrade keeps working, and offers a reload for a part that is gone", async (t) => {
  await createTopic("upgraded");
  const { url } = await serve(["--bootstrap", address()]);
  const page = await open(t, `${url}/c/default/topics?q=upgraded`, { tolerated: /404|WebAssembly/ });
  await change(page, "Create topic", { Name: "upgraded-before" });
  // Another build has its files under another hash, and so answers for these as this one does for any other hash.
  await page.route("**/static/**", (route) => route.continue({ url: route.request().url().replace(/static\/\w+/, "static/older") }));
  await follow(page, "Lab");
  await sees(main(page), /has been upgraded since this page was opened/);
  await shot(page, "upgraded");
  await follow(page, "Topics");
  await change(page, "Create topic", { Name: "upgraded-after" });
  await follow(page, "Lab");
  await page.getByRole("button", { name: "Reload" }).waitFor();
  await page.unrouteAll();
  await click(page, "Reload");
  await sees(main(page), /Wire lab/);
});
