// What keeps somebody from using a page: with a screen reader, in either theme, or on a phone.
import axe from "axe-core";
import { shot } from "./browser.mjs";

async function violations(page) {
  await page.evaluate(axe.source);
  const found = await page.evaluate(async () => (await globalThis.axe.run({ resultTypes: ["violations"] })).violations);
  return found.filter((it) => ["serious", "critical"].includes(it.impact)).map((it) => `${page.url()} ${it.id}: ${it.nodes[0].html.slice(0, 150)}`);
}

export async function obstacles(page, name) {
  const [found, viewport] = [[], page.viewportSize()];
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    found.push(...(await violations(page)));
  }
  await shot(page, `page ${name}`);
  await page.setViewportSize({ width: 390, height: 800 });
  if (await page.evaluate(() => document.documentElement.scrollWidth > 390)) found.push(`${name} is too wide for a phone`);
  await shot(page, `phone ${name}`);
  await page.setViewportSize(viewport);
  return found;
}
