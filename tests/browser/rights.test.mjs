// Personal and held sign-in, on a cluster whose sessions last nine seconds.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { apply, click, fill, follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { addScramUser, address, createTopic, eventually, kcat, serve, signedIn, tool, topics } from "../support/processes.mjs";

const PASSWORD = "carol-secret";
await addScramUser("carol", PASSWORD, "SCRAM-SHA-512");
await tool("AclCommand", "--add", "--allow-principal", "User:carol", "--operation", "All", "--topic", "carol-", "--resource-pattern-type", "prefixed");
await tool("AclCommand", "--add", "--allow-principal", "User:alice", "--operation", "Read", "--topic", "carol-", "--resource-pattern-type", "prefixed");
await createTopic("carol-notes", 3);
await createTopic("not-carols");
await kcat(["-P", "-t", "carol-notes"], "a\nb\n");
await kcat(["-G", "hidden-readers", "-X", "auto.offset.reset=earliest", "-c", "2", "carol-notes"]);

/** Waits until each of three brokers has been dialled again, and holds that the page showed no failure meanwhile. */
async function acrossExpiry(page) {
  const dialled = new Set();
  page.on("websocket", (socket) => dialled.add(socket.url().split("/").pop()));
  let failures = 0;
  await eventually(async () => {
    failures += await page.locator("[role=alert]").count();
    assert(["1", "2", "3"].every((node) => dialled.has(node)));
  });
  assert.equal(failures, 0);
}

test("a person signs in with SCRAM, keeps the password, and outlasts the session", async (t) => {
  const bridge = await serve(["--bootstrap", address("sasl"), "--personal"]);
  const page = await open(t, `${bridge.url}/c/default/topics`);
  let sent = "";
  page.on("websocket", (socket) => socket.on("framesent", ({ payload }) => (sent += payload)));
  page.on("request", (request) => (sent += request.url()));
  await fill(page, "User", "carol");
  await fill(page, "Password", "wrong");
  await click(page, "Sign in");
  await sees(main(page), /rejected the SCRAM-SHA-512 credentials/);
  await shot(page, "sign in");
  await fill(page, "Password", PASSWORD);
  await click(page, "Sign in");
  await sees(row(page, "carol-notes"), /In sync\s.*–\s+3\s+1\s+2\s+not allowed/s);
  assert.doesNotMatch(await main(page).innerText(), /not-carols/);
  await acrossExpiry(page);

  const dialog = page.getByRole("dialog");
  await click(page, "Create topic");
  await fill(dialog, "Name", "daves");
  await click(dialog, "Preview");
  await sees(dialog, /needs the ACL Create on the topic/);
  await fill(dialog, "Name", "carol-drafts");
  assert.match(await apply(page), /Done/);
  await click(dialog, "Close");
  await eventually(async () => assert((await topics()).has("carol-drafts")));
  await follow(page, "carol-notes");
  await click(page, ["More", "Delete topic"]);
  await sees(dialog, /Groups may be reading it: none was seen, but without the ACL Describe on the cluster/);
  await click(dialog, "Cancel");

  await page.getByRole("button", { name: /^Wire/ }).click();
  await click(page, "Everything");
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, "Save session")]);
  const frames = readFileSync(await download.path(), "utf8").trim().split("\n").slice(1).map((line) => JSON.parse(line).request);
  const tokens = frames.filter((hex) => hex.slice(8, 12) === "0024").map((hex) => `${Buffer.from(hex, "hex")}`);
  assert(tokens.length > 8 && tokens.every((token) => token.includes("*".repeat(30)) && !token.includes("carol")));
  assert(sent.includes("n=carol") && !sent.includes(PASSWORD));
  assert(!JSON.stringify(await page.evaluate(() => [localStorage, sessionStorage, document.cookie])).includes(PASSWORD));
  await click(page, "Sign out carol");
  await sees(main(page), /Sign in to default/);
});

test("every page, for a user with one prefixed grant", async (t) => {
  const bridge = await serve(["--bootstrap", address("sasl"), "--command-config", signedIn("alice", "alice-secret")]);
  const page = await open(t, bridge.url);
  const isDisabled = (name) => page.getByRole("button", { name }).isDisabled();
  await sees(main(page), /Controller\s+not allowed.*needs the ACL Describe on the cluster.*rack-3/s);
  await shot(page, "limited overview");
  await acrossExpiry(page);
  await follow(page, "Brokers");
  await sees(main(page), /Sizes are missing.*not allowed.*Metadata.*→ v13/s);
  await follow(page, "Topics");
  await follow(page, "carol-notes");
  await click(page, "Configs");
  await click(page, "More");
  await sees(main(page), /Needs the ACL Alter on this topic.*Needs the ACL Delete on this topic.*needs the ACL DescribeConfigs/s);
  assert((await isDisabled("Add partitions")) && (await isDisabled("Delete topic")));
  await shot(page, "limited topic");
  await follow(page, "Records");
  await sees(main(page), /Needs the ACL Write on this topic.*2 records/s);
  await follow(page, "Groups");
  await sees(main(page), /only the groups that you may describe.*No group was seen/s);
  await follow(page, "ACLs");
  await sees(main(page), /Needs the ACL Alter on the cluster.*needs the ACL Describe on the cluster/s);
  assert(await isDisabled("Create ACL"));
  await follow(page, "Versions");
  await sees(main(page), /Apache Kafka 4\.4/);
  await page.goto(`${bridge.url}/c/default/groups/hidden-readers`);
  await sees(main(page), /needs the ACL Describe on the group/);
  await page.goto(`${bridge.url}/c/default/topics/not-carols`);
  await sees(main(page), /needs the ACL Describe on the topic/);
});

test("every page and tab tells a principal with no rights at once which ACL it needs", async (t) => {
  await addScramUser("nobody", "nobody-secret", "SCRAM-SHA-512");
  const bridge = await serve(["--bootstrap", address("sasl"), "--command-config", signedIn("nobody", "nobody-secret", "SCRAM-SHA-512")]);
  const page = await open(t, bridge.url);
  const tabs = (path, ...names) => [path, ...names.map((name) => `${path}?tab=${name}`)];
  const paths = [
    ...["", "brokers", "topics", "topics/carol-notes", "topics/carol-notes/records", "groups", "groups/hidden-readers"],
    ...tabs("brokers/1", "log-dirs", "loggers"),
    ...tabs("cluster", "features", "default-configs", "client-metrics"),
    ...tabs("partitions", "reassignments"),
    ...tabs("transactions", "hanging"),
    ...tabs("users", "quotas", "tokens"),
    ...tabs("acls", "by-principal", "by-resource", "check-access"),
  ];
  // A request that a broker never answers is the way to hang, so "at once" is that each one has its reply.
  let unanswered = 0;
  page.on("websocket", (socket) => {
    socket.on("framesent", () => unanswered++);
    socket.on("framereceived", ({ payload }) => typeof payload !== "string" && unanswered--);
  });
  const silent = [];
  for (const path of paths) {
    await page.goto("about:blank");
    unanswered = 0;
    await page.goto(`${bridge.url}/c/default/${path}`);
    await eventually(async () => assert.match(await main(page).innerText(), /the ACL [A-Z]\w+ on/), 8).catch(() => silent.push(path));
    await eventually(() => assert(unanswered <= 0, `${path} waits for a reply`), 8);
    assert.doesNotMatch(await main(page).innerText(), /cannot be reached/, path);
    await shot(page, `no rights ${path}`);
  }
  assert.deepEqual(silent, []);

  const changes = { "users": "Set password", "users?tab=quotas": "Set quota", "partitions": "Elect leaders", "partitions?tab=reassignments": "Reassign", "cluster?tab=client-metrics": "Add subscription" };
  for (const [path, name] of Object.entries(changes)) {
    await page.goto(`${bridge.url}/c/default/${path}`);
    await sees(main(page), /Needs the ACL Alter/);
    assert(await page.getByRole("button", { name, exact: true }).isDisabled(), name);
  }
});
