// What the benchmarks share.
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "puppeteer-core";
import { address, needed, output, root } from "../support/processes.mjs";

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

export const apache = (name, ...args) => timed(() => fullJava(`org.apache.kafka.tools.${name}`, "--bootstrap-server", address(), ...args));

let browser;
export const closeBrowser = () => browser?.close();

/** Runs `work` on a page with an empty cache. Its storage is in memory, as in a private window, unless `isOnDisk`. */
export async function withPage(work, { isOnDisk = false } = {}) {
  // Playwright always watches the network, which sends it a copy of every frame and makes a search five times as slow.
  browser ??= await launch({
    executablePath: needed("CHROMIUM"),
    networkEnabled: false,
    protocolTimeout: 900_000,
    defaultViewport: { width: 1440, height: 900 },
    args: ["--no-sandbox", "--enable-precise-memory-info", "--js-flags=--expose-gc"],
  });
  const context = isOnDisk ? browser.defaultBrowserContext() : await browser.createBrowserContext();
  const page = await context.newPage();
  await page.evaluateOnNewDocument(() => {
    // The page's own clock after the first frame that is painted with matching text.
    globalThis.painted = (selector, source) =>
      new Promise((done) => {
        const look = () => {
          if (!new RegExp(source).test(document.querySelector(selector)?.textContent ?? "")) return;
          observer.disconnect();
          requestAnimationFrame(() => setTimeout(() => done(performance.now())));
        };
        const observer = new MutationObserver(look);
        observer.observe(document, { subtree: true, childList: true, characterData: true });
        look();
      });
  });
  // The browser is still busy with the new window, which somebody who types an address does not wait for.
  await sleep(2000);
  try {
    return await work(page);
  } finally {
    await (isOnDisk ? page : context).close();
  }
}

export const painted = (page, selector, pattern) => page.evaluate((selector, source) => globalThis.painted(selector, source), selector, pattern.source);

/** From a click until matching text is painted. */
export const afterClick = (page, clicked, selector, pattern) =>
  page.$eval(clicked, async (element, selector, source) => {
    const started = performance.now();
    element.click();
    return (await globalThis.painted(selector, source)) - started;
  }, selector, pattern.source);

/** In MB: the module's memory, and the JavaScript heap. */
export const pageMemory = (page) =>
  page.evaluate(async () => {
    const { memory } = await (await import(document.querySelector("link[rel=modulepreload]").href)).default();
    globalThis.gc();
    return (memory.buffer.byteLength + performance.memory.usedJSHeapSize) / 1e6;
  });

/** The longest task of the page's own thread while `work` runs, by Chromium's trace. */
export async function longestTask(page, work) {
  await page.tracing.start({ categories: ["disabled-by-default-devtools.timeline"] });
  await work();
  const { traceEvents } = JSON.parse(Buffer.from(await page.tracing.stop()));
  const threads = traceEvents.filter((it) => it.args?.name === "CrRendererMain").map((it) => `${it.pid} ${it.tid}`);
  const tasks = traceEvents.filter((it) => it.name === "RunTask" && it.dur && threads.includes(`${it.pid} ${it.tid}`));
  return tasks.reduce((longest, it) => Math.max(longest, it.dur / 1000), 0);
}

export const shell = (script) => output("bash", ["-o", "pipefail", "-c", script]);

/** Until the page has taken its first sample of the cluster's health. */
export const sampled = (page) => painted(page, "nav", /warning|Healthy|Partly/);

/** The part of the page that samples the whole cluster for its health then never comes. */
export function withoutSampler() {
  const fetchAny = globalThis.fetch;
  globalThis.fetch = (resource, ...rest) => (/tools/.test(resource.url ?? resource) ? new Promise(() => {}) : fetchAny(resource, ...rest));
}
