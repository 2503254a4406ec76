// How long the page's tasks are while a table of 100,000 rows is refreshed, filtered, sorted and scrolled.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../support/processes.mjs";
import { longestTask, painted, report, withPage, withoutSampler } from "./measure.mjs";
import { synthetic } from "./synthetic.mjs";

const WATCHED_MS = 40_000;

async function handle(page) {
  const settled = () => sleep(3000);
  for (const text of ["t", "9", "zz", ""]) {
    await page.$eval("main input[type=search]", (input, text) => ((input.value = text), input.dispatchEvent(new Event("input", { bubbles: true }))), text);
    await settled();
  }
  for (const place of [0, 0, 1]) {
    await page.$$eval("main th button", (buttons, place) => buttons[place].click(), place);
    await settled();
  }
  for (const top of [400, 100_000, 3_000_000]) await page.$eval("main .scroller", (scroller, top) => (scroller.scrollTop = top), top);
  await settled();
}

export async function table() {
  const broker = await synthetic(20_000);
  const { url } = await serve(["--bootstrap", broker]);
  for (const hasSampler of [false, true]) {
    await withPage(async (page) => {
      if (!hasSampler) await page.evaluateOnNewDocument(withoutSampler);
      await page.goto(`${url}/c/default/partitions`);
      await painted(page, "main .count", /100,000 partitions/);
      await sleep(10_000);
      assert.equal(await page.$eval("nav", (nav) => /Not checked yet/.test(nav.textContent)), !hasSampler);
      const what = hasSampler ? "100,000 rows and the health sampler" : "100,000 rows";
      report(`${what}, longest task in 40 s of refreshes`, await longestTask(page, () => sleep(WATCHED_MS)), "ms");
      if (!hasSampler) report(`${what}, longest task while filtering, sorting and scrolling`, await longestTask(page, () => handle(page)), "ms");
    });
  }
}
