// Using a page with no pointer.
import assert from "node:assert/strict";
import { sees } from "./browser.mjs";
import { eventually } from "./processes.mjs";

const MOST_PRESSES = 400;

/** Presses Tab until the focus is on the control of this name, or on the row that has this text. */
export async function tabTo(page, name) {
  const isThere = (wanted) => {
    const it = document.activeElement;
    if (it.tagName === "TR") return it.innerText.includes(wanted);
    return it.ariaLabel === wanted || (!it.ariaLabel && (it.labels?.[0] ?? it).innerText.trim() === wanted);
  };
  await eventually(async () => {
    for (let presses = 0; !(await page.evaluate(isThere, name)); presses++) {
      assert(presses < MOST_PRESSES, `Tab does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
  }, 45);
}

export async function press(page, ...names) {
  for (const name of names) {
    await tabTo(page, name);
    await page.keyboard.press("Enter");
  }
}

export async function type(page, name, text) {
  await tabTo(page, name);
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type(text);
}

/** Types a few letters, and takes the suggestion that begins with `wanted`. */
export async function pick(page, name, letters, wanted) {
  await type(page, name, letters);
  const options = page.getByRole("listbox", { name: "Suggestions" }).getByRole("option");
  const place = await eventually(async () => {
    const place = (await options.allInnerTexts()).findIndex((text) => text.split("\n")[0] === wanted);
    return place >= 0 ? place : assert.fail(`${name} does not suggest ${wanted}`);
  });
  for (let presses = 0; presses <= place; presses++) await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
}

export async function select(page, name, option) {
  await tabTo(page, name);
  await page.keyboard.press("Home");
  for (let presses = 0; (await page.evaluate(() => document.activeElement.value)) !== option; presses++) {
    assert(presses < 20, `${name} has no option ${option}`);
    await page.keyboard.press("ArrowDown");
  }
}

/** Takes the first thing that Ctrl-K finds, which has to be `wanted`. */
export async function jump(page, letters, wanted) {
  await page.getByRole("button", { name: /^Jump to/ }).waitFor();
  await page.keyboard.press("Control+k");
  await page.keyboard.type(letters);
  await sees(page.getByRole("listbox", { name: "Matches" }).getByRole("option").first(), new RegExp(`^${wanted}`));
  await page.keyboard.press("Enter");
}

/** Asks for the preview if the dialog is still on its form, and gives the text of that. */
export async function previewed(page, { isForm = true } = {}) {
  if (isForm) await press(page, "Preview");
  await sees(page.getByRole("dialog"), /Nothing is changed until/);
  return page.getByRole("dialog").innerText();
}

export async function applied(page, confirmation) {
  if (confirmation) await type(page, "Confirmation", confirmation);
  await press(page, "Apply");
  await sees(page.getByRole("dialog"), /Outcome/);
  return page.getByRole("dialog").innerText();
}

export async function upload(page, name, path) {
  const opening = page.waitForEvent("filechooser");
  await press(page, name);
  await (await opening).setFiles(path);
}
