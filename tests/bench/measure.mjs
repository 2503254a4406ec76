// What the benchmarks share.
import { chromium } from "playwright-core";
import { needed, output, root } from "../support/processes.mjs";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Runs each in turn, again and again, and gives the median of what each returns. */
export async function inTurn(rounds, ...works) {
  const results = works.map(() => []);
  for (let round = 0; round < rounds; round++) for (const [index, work] of works.entries()) results[index].push(await work());
  return results.map(median);
}

export function report(what, ours, unit, peer, theirs) {
  const shown = (value) => `${Number(value.toPrecision(3))} ${unit}`;
  console.log(`${what}: ${shown(ours)}${peer ? `; ${peer}: ${shown(theirs)}; theirs/ours ${(theirs / ours).toFixed(2)}` : ""}`);
}

/** With the JVM's own defaults, as Kafka's launchers have it, and not the tests' quick start. */
export async function fullJava(...args) {
  const libs = (await output(`${root}/scripts/kafka`, ["fetch", "4.4.0"])).trim();
  return output("java", ["-cp", `${libs}/*`, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", ...args]);
}

let browser;
export const closeBrowser = () => browser?.close();

/** Runs `work` on a page with an empty cache. */
export async function withPage(work) {
  browser ??= await chromium.launch({ executablePath: needed("CHROMIUM"), args: ["--enable-precise-memory-info", "--js-flags=--expose-gc"] });
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  context.setDefaultTimeout(120_000);
  const page = await context.newPage();
  await page.addInitScript(() => {
    // The page's own clock at the first frame that is painted with matching text.
    globalThis.painted = (selector, source) =>
      new Promise((done) => {
        const look = () => (new RegExp(source).test(document.querySelector(selector)?.textContent ?? "") ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look));
        look();
      });
  });
  try {
    return await work(page);
  } finally {
    await context.close();
  }
}

export const painted = (page, selector, pattern) => page.evaluate(([selector, source]) => globalThis.painted(selector, source), [selector, pattern.source]);

/** From a click until matching text is painted. */
export const afterClick = (locator, selector, pattern) =>
  locator.evaluate(async (element, [selector, source]) => {
    const started = performance.now();
    element.click();
    return (await globalThis.painted(selector, source)) - started;
  }, [selector, pattern.source]);

/** In MB: the module's memory, and the JavaScript heap. */
export const pageMemory = (page) =>
  page.evaluate(async () => {
    const { memory } = await (await import(document.querySelector("link[rel=modulepreload]").href)).default();
    globalThis.gc();
    return (memory.buffer.byteLength + performance.memory.usedJSHeapSize) / 1e6;
  });
