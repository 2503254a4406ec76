// The demo's shop, administered in Chromium.
import assert from "node:assert/strict";
import { test } from "node:test";
import { BRIDGE_DOWN, apply, click, field, fill, follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { address, createTopic, eventually, file, freePort, java, kafka, kcat, root, serve, tool, topics } from "../support/processes.mjs";

const shop = java(`${root}/tools/Shop.java`, [address()]);
await eventually(() => assert.match(shop.out, /^open$/m, shop.err), 180);
const { url } = await serve(["--bootstrap", [1, 2, 3].map((node) => address("plain", node)).join()]);

async function walk(page, name, replicas) {
  const dialog = page.getByRole("dialog");
  await follow(page, "Topics");
  await click(page, "Create topic");
  await fill(dialog, "Name", name);
  await fill(dialog, "Partitions", "2");
  await fill(dialog, "Replication factor", "9");
  await click(dialog, "Preview");
  await sees(dialog, /INVALID_REPLICATION_FACTOR.*no more replicas than/s);
  await fill(dialog, "Replication factor", replicas);
  assert.match(await apply(page), /Done.*CreateTopics v7 flexible/s);
  await dialog.getByText("CreateTopics v7", { exact: true }).click();
  await click(dialog, "Request");
  await sees(field(dialog, "body.topics[0].name"), new RegExp(name));
  await click(dialog, "Close");

  await fill(page, "Filter topics", name);
  await follow(page, name);
  await click(page, ["More", "Add partitions"]);
  await fill(dialog, "Partitions afterwards", "4");
  assert.match(await apply(page), /2 partitions\s+4 partitions\s+Done.*CreatePartitions v3 flexible/s);
  await click(dialog, "Close");
  await sees(main(page), /4 partitions/);
  await eventually(async () => assert.equal((await topics()).get(name).length, 4));

  await follow(page, "ACLs");
  await click(page, "Create ACL");
  await fill(dialog, "Principal", `User:${name}<img src=x onerror=alert(1)>`);
  await fill(dialog, "Name", name);
  await dialog.getByLabel("Read", { exact: true }).check();
  assert.match(await apply(page), /Done.*CreateAcls v3 flexible/s);
  await click(dialog, "Close");
  // Only the rows in view are drawn, and other tests leave many ACLs.
  await fill(page, "Filter ACLs", name);
  await sees(row(page, name), /<img src=x onerror=alert\(1\)>\s+Allow\s+Read/);
  assert.match(await tool("AclCommand", "--list", "--topic", name), /operation=READ, permissionType=ALLOW/);

  await follow(page, "Groups");
  await fill(page, "Filter groups", "nightly-report");
  await sees(row(page, "nightly-report"), /Empty.*orders\s+0\s.*[\d,]{5,}/s);
  await shot(page, `groups ${name}`);
  await fill(page, "Filter groups", "fraud-detection");
  await follow(page, "fraud-detection");
  await sees(main(page), /KIP-848.*fraud-1.*payments: 0, 1, 2/s);
  await page.goBack();
  await fill(page, "Filter groups", "order-fulfilment");
  await follow(page, "order-fulfilment");
  await sees(main(page), /6 partitions.*2 members.*orders: \d, \d, \d/s);
  await shot(page, `group ${name}`);
  await page.getByRole("button", { name: /^Wire/ }).click();
  const drawer = page.getByRole("complementary");
  await sees(drawer, /CreateAcls\s+v3 flexible/);
  await shot(page, "drawer list");
  await fill(drawer, "Filter exchanges", "DescribeGroups");
  await drawer.locator("tbody tr", { hasText: "DescribeGroups" }).first().click();
  await field(drawer, "body.groups[0].groupId").click();
  assert.equal((await drawer.locator(".letters .selected").allInnerTexts()).join(""), "·order-fulfilment");
  await shot(page, "drawer");
}

test("create a topic, add partitions, grant an ACL and inspect a group", async (t) => {
  const page = await open(t, url);
  await sees(main(page), /checks ran.*\(KRaft\).*rack-3/s);
  await shot(page, "overview");
  await walk(page, "returns.v1", "3");
});

test("a table keeps its filter and order in the URL, and the theme lasts", async (t) => {
  const page = await open(t, `${url}/c/default/topics`);
  await fill(page, "Filter topics", "orders");
  await click(page, "Partitions");
  await click(page, "Partitions");
  await click(page, "◐ Light or dark");
  await page.reload();
  await sees(page.locator("main > .table tbody"), /^\s*orders\.dead-letter.*orders\s+In sync\s+\S.*\s6\s/s);
  assert.match(page.url(), /\?q=orders&sort=partitions$/);
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await shot(page, "topics dark");
  await page.setViewportSize({ width: 390, height: 800 });
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= 390));
});

test("a long table draws only what is in view, and keeps its place as it refreshes", async (t) => {
  await tool("AclCommand", "--add", "--topic", "bulk", "--operation", "Read", ...Array.from({ length: 600 }, (_, n) => ["--allow-principal", `User:bulk-${1000 + n}`]).flat());
  const page = await open(t, `${url}/c/default/acls?q=bulk`);
  await sees(main(page), /600 of/);
  await page.locator("main > .table .scroller").evaluate((it) => it.scrollTo(0, 36 * 500));
  const button = row(page, "User:bulk-1505").getByRole("button");
  await button.focus();
  assert((await page.locator("tbody tr").count()) < 100);
  await tool("AclCommand", "--add", "--topic", "bulk", "--operation", "Read", "--allow-principal", "User:bulk-9999");
  await sees(main(page), /601 of/);
  assert(await button.evaluate((it) => it === document.activeElement));

  await button.click();
  assert.match(await apply(page, { preview: false }), /User:bulk-1505.*Done/s);
  await click(page, "Close");
  await click(page, ["More", "Delete by filter"]);
  await fill(page.getByRole("dialog"), "Name", "bulk");
  assert.match(await apply(page, { confirm: "600 ACLs" }), /User:bulk-9999.*Done/s);
  assert.doesNotMatch(await tool("AclCommand", "--list"), /bulk/);
});

test("destroying records, a group or a topic asks for its name", async (t) => {
  const id = "50%/off? #1";
  await createTopic("doomed.v1", 4);
  await kcat(["-P", "-t", "doomed.v1", "-p", "0"], "a\nb\nc\n");
  await kcat(["-G", id, "-X", "auto.offset.reset=earliest", "-c", "3", "doomed.v1"]);
  const page = await open(t, `${url}/c/default/topics/doomed.v1`);
  await click(page, ["More", "Delete records"]);
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /It was written .*It has the commits of 50%\/off\? #1/s);
  await page.getByText(/^DeleteRecords v2 request/).click();
  await shot(page, "plan");
  assert.match(await apply(page, { preview: false, confirm: "doomed.v1" }), /Done.*DeleteRecords v2 flexible/s);
  await click(page, "Close");
  assert.equal(await kcat(["-C", "-t", "doomed.v1", "-e", "-q"]), "");

  await follow(page, "Groups");
  await fill(page, "Filter groups", id);
  await follow(page, id);
  await page.reload();
  await click(page, "Delete group");
  assert.match(await apply(page, { preview: false, confirm: id }), /Done.*DeleteGroups v2 flexible/s);
  await click(page, "Close");
  await page.waitForURL(/groups$/);
  await page.goto(`${url}/c/default/topics/doomed.v1`);
  await click(page, ["More", "Delete topic"]);
  assert.match(await apply(page, { preview: false, confirm: "doomed.v1" }), /Done.*DeleteTopics v6 flexible/s);
  await eventually(async () => assert(!(await topics()).has("doomed.v1")));
});

test("the page says what is down, and recovers by itself", async (t) => {
  const listen = ["--listen", `127.0.0.1:${await freePort()}`];
  const config = (bootstrap) => ["--config", file("kwire.toml", `[clusters.live]\nbootstrap = "${bootstrap}"\ncolour = "red"\n[clusters.frozen]\nbootstrap = "${address()}"\nread_only = true`)];
  const first = await serve([...config(`127.0.0.1:${await freePort()}`), ...listen]);
  const page = await open(t, `${first.url}/c/live/topics`, { tolerated: BRIDGE_DOWN });
  await sees(main(page), /live cannot be reached.*cannot connect.*Check that the broker is running/is);
  await shot(page, "down");
  await first.stop();
  await sees(main(page), /bridge cannot be reached/);
  await serve([...config(address()), ...listen]);
  await sees(main(page), /^(?!.*cannot be reached).*clickstream/s);
  await page.getByLabel("Cluster", { exact: true }).selectOption("frozen");
  await sees(main(page), /read-only here.*clickstream/s);
  assert(await page.getByRole("button", { name: "Create topic" }).isDisabled());
});

test("the same with one broker killed", async (t) => {
  const page = await open(t, url);
  await sees(main(page), /checks ran/);
  await kafka("stop", "1");
  t.after(() => kafka("resume", "1"));
  await sees(main(page), /Broker 1 is down.*under-replicated/s);
  await shot(page, "overview with a broker down");
  await walk(page, "refunds.v1", "2");
});
