// Every page, for a screen reader, a keyboard, a phone and Firefox. It shows what the earlier tests left in the cluster.
import assert from "node:assert/strict";
import { test } from "node:test";
import puppeteer from "puppeteer-core";
import { click, main, open, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, eventually, kcat, needed, serve, topics } from "../support/processes.mjs";

const { url } = await serve(["--bootstrap", address()]);
const tabs = (page, ...names) => [page, ...names.map((name) => `${page}?tab=${name}`)];
const PAGES = [
  ...[
    "", "brokers", ...tabs("brokers/1", "log-dirs"), "topics", ...tabs("topics/orders", "configs", "groups", "acls", "producers"), "topics/orders/records", "topics/orders/records/0/0", "principals", "principals/User:erin",
    ...tabs("partitions", "reassignments"), "groups", "groups/nightly-report", ...tabs("transactions", "hanging"), ...tabs("acls", "by-principal", "check-access"),
    ...tabs("users", "quotas", "tokens"), ...tabs("cluster", "features", "default-configs", "client-metrics"), "versions", "history",
    "timeline", "alerts", "audit", "find", "proposals", "access", "file", "compare", "compare?tab=clusters", "connect", "flow", "flow?topic=orders",
  ].map((page) => `c/default/${page}`),
  "lab", "lab/build", "lab/reference", "learn", "learn/frame",
];

test("axe finds nothing serious on any page in either theme, and each page fits a phone", async (t) => {
  const page = await open(t, url);
  const found = [];
  const check = async (name) => found.push(...(await obstacles(page, name)));
  for (const path of PAGES) {
    await page.evaluate((to) => (history.pushState(null, "", to), dispatchEvent(new PopStateEvent("popstate"))), `/${path}`);
    await sees(main(page), /^(?!.*(Loading…|Checking…|Not found))./s);
    await check(path);
  }
  await page.goto(`${url}/c/default/topics/orders?do=delete-topic`);
  await sees(page.getByRole("dialog"), /to confirm/);
  await check("plan");
  await click(page, "Cancel");
  await click(page, "Bytes");
  await page.getByRole("button", { name: /^Metadata v/ }).click();
  await check("inspector");
  await page.keyboard.press("Control+k");
  await check("palette");
  assert.deepEqual(found, []);
});

test("a topic is created by keyboard alone", async (t) => {
  const page = await open(t, url);
  await sees(main(page), /Cluster id/);
  await page.keyboard.press("Control+k");
  await page.keyboard.type("create topic\n");
  await sees(page.getByRole("dialog"), /Create a topic/);
  await page.keyboard.type("by-keyboard\n");
  await sees(page.getByRole("dialog"), /Nothing is changed until/);
  for (let presses = 0; (await page.evaluate(() => document.activeElement.textContent)) !== "Apply"; presses++) {
    assert(presses < 10);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await sees(page.getByRole("dialog"), /Done/);
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
});

test("the main pages work in Firefox, and every page fits a phone there", async (t) => {
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: needed("FIREFOX") });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  const shows = (pattern) => eventually(async () => assert.match(await page.evaluate(() => document.body.innerText), pattern), 60);
  await kcat(["-P", "-t", "by-keyboard"], "seen in firefox\n");
  const visits = [["", /checks ran in full.*Partition map.*replicas/s], ["groups?q=nightly", /nightly-report/], ["topics/by-keyboard/records", /seen in firefox/], ["topics?do=create-topic", /Create a topic/]];
  for (const [path, pattern] of visits) {
    await page.goto(`${url}/c/default/${path}`);
    await shows(pattern);
  }
  await page.type("dialog input", "by-firefox");
  await page.click("dialog button.primary");
  await shows(/Nothing is changed until/);
  await page.click("dialog button.primary");
  await eventually(async () => assert((await topics()).has("by-firefox")));

  await page.goto(`${url}/lab`);
  await page.setViewport({ width: 390, height: 800 });
  await page.evaluate(() => (document.documentElement.dataset.theme = "dark"));
  for (const path of PAGES) {
    await page.evaluate((to) => (history.pushState(null, "", to), dispatchEvent(new PopStateEvent("popstate"))), `/${path}`);
    // A page's part of the module may still be on its way.
    await page.waitForSelector("main h1");
    await shows(/^(?!.*(Loading…|Checking…|Not found))./s);
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${path} is too wide`);
    await shot(page, `firefox ${path}`);
  }
  await page.click(".whole-conversation summary");
  await shows(/Which versions do you speak|Who leads/);
  await shot(page, "firefox diagram");
  assert.deepEqual(errors, []);
});
