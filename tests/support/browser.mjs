import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { PASSWORD, eventually, needed, root, stopAll } from "./processes.mjs";

let browser;
after(async () => {
  await browser?.close();
  stopAll();
});

/** A page in a fresh profile. The test fails if it logs an error, other than those that `tolerated` matches. */
export async function open(t, url, { tolerated, ...options } = {}) {
  browser ??= await chromium.launch({ executablePath: needed("CHROMIUM") });
  const viewport = { width: 1440, height: 900 };
  const context = await browser.newContext({ viewport, permissions: ["clipboard-read", "clipboard-write"], ...options });
  context.setDefaultTimeout(45_000);
  const page = await context.newPage();
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error)));
  t.after(async () => {
    await shot(page, `last ${t.name}`);
    await context.close();
    assert.deepEqual(errors.filter((error) => !tolerated?.test(error)), []);
  });
  await page.goto(url);
  return page;
}

/** What Chromium logs while a bridge is stopped: its sockets fail, and so does a part that is fetched just then. */
export const BRIDGE_DOWN = /WebSocket|ERR_CONNECTION|Failed to fetch/;

/** For a person to look at. */
export const shot = (page, name) => page.screenshot({ path: join(root, "tests/browser/shots", `${name.replace(/\W+/g, "-").slice(0, 60)}.png`) });

/** A button by its name, or a menu's name and then its item's. */
export async function click(scope, names) {
  for (const name of [names].flat()) await scope.getByRole("button", { name, exact: true }).click();
}
export const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).first().click();
export const fill = (scope, label, text) => scope.getByLabel(label, { exact: true }).fill(text);
export const sees = (locator, pattern) => eventually(async () => assert.match(await locator.innerText(), pattern), 45);
export const main = (page) => page.locator("main");
export const row = (page, text) => page.locator("main > .table tbody tr", { hasText: text }).first();
export const rows = (page) => page.locator(".records tbody tr[tabindex]");
export const field = (scope, path) => scope.locator(`[data-path="${path}"]`);

/** Takes the open dialog from its form to its outcome, and gives the text of that. */
export async function apply(page, { confirm, preview = true } = {}) {
  const dialog = page.getByRole("dialog");
  if (preview) await click(dialog, "Preview");
  if (confirm) {
    assert(await dialog.getByRole("button", { name: "Apply" }).isDisabled());
    await fill(dialog, "Confirmation", confirm);
  }
  await click(dialog, "Apply");
  await sees(dialog, /Outcome/);
  return dialog.innerText();
}

export const choose = (scope, label, option) => scope.getByLabel(label, { exact: true }).selectOption(option);

/** Opens a change's dialog by its button, fills it in, applies it and closes it. Gives the text of the outcome. */
export async function change(page, button, fields = {}, { scope = page, confirm } = {}) {
  const dialog = await preview(page, button, fields, scope);
  const outcome = await apply(page, { confirm, preview: false });
  assert.match(outcome, /Done/);
  await click(dialog, "Close");
  return outcome;
}

/** Opens a change's dialog by its button, fills it in and asks for the preview. Gives the dialog. */
export async function preview(page, button, fields = {}, scope = page) {
  const dialog = page.getByRole("dialog");
  await click(scope, button);
  for (const [label, value] of Object.entries(fields)) {
    if (value.list) await click(dialog, "Paste a list");
    await (value.option ? choose(dialog, label, value.option) : fill(dialog, label, value.list ?? value));
  }
  if (Object.keys(fields).length > 0) await click(dialog, "Preview");
  return dialog;
}

export async function downloaded(page, button) {
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, button)]);
  return readFileSync(await download.path(), "utf8");
}

/** The most memory that an open page's process has had, with its workers, in bytes. */
export async function rendererPeak() {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const peak = ({ id }) => 1024 * readFileSync(`/proc/${id}/status`, "utf8").match(/VmHWM:\s+(\d+)/)[1];
  return Math.max(...processInfo.filter((it) => it.type === "renderer").map(peak));
}

/** As one of the local users of `teamConfig`. */
export async function signIn(page, user) {
  await fill(page, "User", user);
  await fill(page, "Password", PASSWORD);
  await click(page, "Sign in");
}
