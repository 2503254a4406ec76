// A developer who has only their team's topics: what they see, what is masked, and what they propose.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { apply, change, choose, click, downloaded, fill, follow, main, open, preview, rows, sees, signIn } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { createTopic, entry, eventually, file, jsonLines, kcat, routes, serve, teamConfig, tool, topics } from "../support/processes.mjs";
import { alert, receiver } from "../support/watching.mjs";

await Promise.all(["cards.in", "cards.again", "buyers", "veiled"].map((name) => createTopic(name)));
await kcat(["-P", "-t", "buyers"], '{"email":"ann@example.com","city":"Oslo"}\nann@example.com, in no format\n');
await kcat(["-P", "-t", "veiled"], "one\n");
for (const group of ["cards-sum", "veiled-sum"]) await kcat(["-G", group, "-o", "beginning", "-e", "buyers", "veiled"]);
const [hook, log] = [await receiver(), file("audit.jsonl")];
const more = [
  entry("grants", { to: ["group:devs"], role: "operator", topics: ["cards.*"], groups: ["cards-*"] }),
  entry("grants", { to: ["group:devs"], role: "reader", topics: ["buyers"] }),
  entry("masks", { topics: ["buyers"], fields: ["email", "phone"] }),
  alert(`${hook.url}/json`, "json", 'send = ["proposals"]'),
];
const { url } = await serve(["--config", await teamConfig({ top: `audit_log = "${log}"`, more: more.join("\n") }), "--data-dir", file("data")]);
const at = (path) => `${url}/c/default/${path}`;
const dialog = (page) => page.getByRole("dialog");

async function visit(t, user, path) {
  const page = await open(t, at(path), { tolerated: /status of 409/ });
  await signIn(page, user);
  await page.locator("h1").waitFor();
  return page;
}

test("a team sees and changes its own, and no byte that it gets has another name", async (t) => {
  const page = await visit(t, "dev", "access");
  const received = [];
  page.on("websocket", (ws) => ws.on("framereceived", ({ payload }) => received.push(String(payload))));
  page.on("response", (reply) => reply.url().includes("/api/") && reply.text().then((text) => received.push(text), () => {}));
  await sees(main(page), /operator\s+The topics cards\.\*.*Grant 1 gives it to group:devs.*reader\s+The topics buyers.*masked\s+buyers\s+Fields: email, phone/is);
  const found = await obstacles(page, "my access");
  const pages = { "": /3 topics with a single replica.* of 22 checks ran in full/s, topics: /3 topics/, groups: /1 group\b.*cards-sum/s, "groups/cards-sum": /buyers/, "flow?topic=buyers": /cards-sum/, timeline: /Watching began/, brokers: /3 brokers/, partitions: /Partitions/, acls: /needs a role on the whole cluster/ };
  for (const [path, pattern] of Object.entries(pages)) {
    await page.goto(at(path));
    await sees(main(page), pattern);
    found.push(...(await obstacles(page, `granted ${path}`)));
  }
  await page.goto(at("topics"));
  await change(page, "Create topic", { Name: "cards.out" });
  await sees(await preview(page, "Create topic", { Name: "other" }), /To apply it takes the role operator on a topic that it names.*Propose/s);
  await page.goto(at("groups/cards-sum"));
  await click(page, "Reset offsets");
  assert.match(await apply(page), /buyers-0.*Done/s);
  assert.deepEqual([found, received.filter((it) => it.includes("veiled")), (await topics()).has("cards.out")], [[], [], true]);
  assert(received.some((it) => it.includes("cards-sum")));
});

test("a masked record is marked, found by no search, and neither copied nor imported", async (t) => {
  const page = await visit(t, "dev", "topics/buyers/records?from=oldest");
  await sees(main(page), /\{"email":"\[masked\]","city":"Oslo"\}.*withheld: it is/s);
  await rows(page).first().click();
  await sees(main(page), /This record is masked/);
  assert.deepEqual(await obstacles(page, "masked record"), []);
  const exported = await downloaded(page, ["Export", "Export all as JSON Lines"]);
  assert.deepEqual([jsonLines(exported).length, exported.includes("ann@"), exported.includes("kwire.masked")], [2, false, true]);
  await click(page, "Copy or replay");
  await fill(dialog(page), "Topic", "cards.again");
  await click(dialog(page), "Preview");
  await sees(dialog(page), /is masked, and must not be written as if it were whole/);
  for (const [text, count] of [["ann@", 0], ["Oslo", 1]]) {
    await page.goto(at(`topics/buyers/records?find=${text}`));
    await sees(page.locator(".reading"), /2 records read.*Finished/s);
    assert.equal(await rows(page).count(), count);
  }
  await sees(main(await visit(t, "admin", "")), /Mask 1 names the field phone, which none of 2 sampled records has/);
});

test("a proposal is drafted afresh, says that the cluster has moved, and is kept under both names", async (t) => {
  const [dev, operator] = [await visit(t, "dev", "topics/buyers"), await visit(t, "operator", "topics/buyers")];
  await click(operator, "Set an owner");
  for (const [label, text] of Object.entries({ Team: "Accounts", Description: "One for each sign-up.", Link: "https://wiki.example.com/buyers" })) await fill(operator, label, text);
  await click(operator, "Save");
  await sees(main(operator), /Owned by Accounts. One for each sign-up/);

  async function propose(total) {
    await dev.goto(at("topics/buyers"));
    await sees(await preview(dev, ["More", "Add partitions"], { "Partitions afterwards": total }), /buyers: Owned by Accounts.*To apply it takes the role operator on the topic buyers/s);
    assert(await dev.getByRole("button", { name: "Apply" }).isDisabled());
    await fill(dev, "Reason", "More consumers <b>soon</b>");
    assert.deepEqual(await obstacles(dev, "proposing"), []);
    await click(dev, "Propose");
    await sees(main(dev), /open\s+Add .*More consumers <b>soon<\/b>.*Waits for somebody with the role operator/is);
  }
  await propose("4");
  await eventually(() => assert.deepEqual(hook.at("/json").map((it) => [it.status, it.proposal.person, it.url]), [["proposed", "dev", at("proposals")]]));
  await tool("TopicCommand", "--alter", "--topic", "buyers", "--partitions", "2");
  await follow(operator, "1 open proposal");
  await click(operator, "Review");
  await sees(dialog(operator), /dev proposed this.*The cluster has changed since it was proposed.*was “1 partition → 4 partitions”, and is now “2 partitions → 4 partitions”/s);
  assert.deepEqual(await obstacles(operator, "review"), []);
  assert.match(await apply(operator, { preview: false }), /Done/);
  await click(dialog(operator), "Close");
  assert.equal((await topics()).get("buyers").length, 4);
  await sees(main(dev), /Applied by operator/);
  await follow(dev, "History");
  await sees(main(dev), /operator, proposed by dev/);
  const applied = jsonLines(readFileSync(log, "utf8")).find((it) => it.event === "proposalApplied");
  assert.deepEqual([applied.user, applied.proposedBy, applied.resources], ["operator", "dev", ["topic:buyers"]]);

  await propose("5");
  await click(operator, "Review");
  await click(dev, "Withdraw");
  await sees(main(dev), /withdrawn/i);
  await click(dialog(operator), "Apply");
  await sees(dialog(operator), /Nothing was sent. The proposal is withdrawn, by dev/);
  await click(dialog(operator), "Cancel");
  await propose("6");
  await click(operator, "Decline");
  await fill(operator, "Why not", "Keys would move");
  await click(operator, "Decline it");
  await sees(main(dev), /Declined by operator: Keys would move/);
  assert.deepEqual([await obstacles(dev, "proposals"), (await topics()).get("buyers").length], [[], 4]);
});

test("a token is shown once, works, and is revoked", async (t) => {
  const page = await visit(t, "dev", "access");
  await fill(page, "What it is for", "Nightly report");
  await choose(page, "At most", "reader");
  await click(page, "Make a token");
  const asScript = routes(url, { authorization: `Bearer ${await page.getByText(/^kwire_/).innerText()}` });
  assert.equal((await asScript("owners")).buyers.team, "Accounts");
  assert.deepEqual(await obstacles(page, "token"), []);
  await page.reload();
  await click(page, "Revoke");
  await sees(main(page), /There are none/);
  assert.equal(await asScript("owners"), 401);
});
