// What keeps somebody from using a page: with a screen reader, in either theme, on a laptop or on a phone.
import axe from "axe-core";
import { shot } from "./browser.mjs";

async function violations(page) {
  await page.evaluate(axe.source);
  const found = await page.evaluate(async () => (await globalThis.axe.run({ resultTypes: ["violations"] })).violations);
  return found.filter((it) => ["serious", "critical"].includes(it.impact)).map((it) => `${page.url()} ${it.id}: ${it.nodes[0].html.slice(0, 150)}`);
}

/** Names that do not show whole, and tables whose last columns are off the screen. */
const cutOff = (page) =>
  page.evaluate(() => {
    const names = [...document.querySelectorAll(".loose > a, .loose > .strong")].filter((it) => it.scrollHeight > it.clientHeight + 2);
    const fitting = [...document.querySelectorAll(innerWidth > 760 ? "main .rows" : "main .rows.ranked")];
    // A name of over 40 letters has to be whole first, and may push the rest aside.
    const hasLongName = (table) => [...table.querySelectorAll(".loose > a, .loose > .strong")].some((it) => it.textContent.length > 40);
    const tables = fitting.filter((it) => it.offsetWidth > it.parentElement.clientWidth + 1 && !hasLongName(it));
    return [...names.map((it) => it.textContent), ...tables.map((it) => `the table of ${it.closest("section").ariaLabel}`)];
  });

export async function obstacles(page, name) {
  const [found, viewport] = [[], page.viewportSize()];
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    found.push(...(await violations(page)));
  }
  await shot(page, `page ${name}`);
  for (const [device, width] of [["laptop", 1280], ["phone", 390]]) {
    await page.setViewportSize({ width, height: 800 });
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) found.push(`${name} is too wide for a ${device}`);
    found.push(...(await cutOff(page)).map((what) => `${name} cuts ${what} on a ${device}`));
    await shot(page, `${device} ${name}`);
  }
  await page.setViewportSize(viewport);
  return found;
}
