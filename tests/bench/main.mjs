// Run by scripts/bench.
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { address, captured, listening, needed, output, port, root, serve, stopAll } from "../support/processes.mjs";
import { request, socket } from "../support/sockets.mjs";
import { bridge } from "./bridge.mjs";
import { conversation } from "./conversation.mjs";
import { grants } from "./grants.mjs";
import { afterClick, apache, closeBrowser, fullJava, inTurn, median, pageMemory, painted, report, sampled, shell, timed, withPage } from "./measure.mjs";
import { exporting, live, search } from "./records.mjs";
import { subjects } from "./subjects.mjs";
import { synthetic } from "./synthetic.mjs";
import { table } from "./table.mjs";
import { terminal } from "./terminal.mjs";
import { history, watcher } from "./watch.mjs";

const TABLE = "main > .table tbody";

const coldLoad = (url) => withPage(async (page) => (await page.goto(`${url}/c/default/topics`), painted(page, TABLE, /topic-0001/)));

const groupsWithLag = (url) =>
  withPage(async (page) => {
    await page.goto(`${url}/c/default/history`);
    await sampled(page);
    return afterClick(page, "nav a[href$=groups]", `${TABLE} tr[aria-rowindex] td:nth-child(7)`, /60/);
  });

/** Adds 25 ms each way between the browser and the bridge. */
async function distant(url) {
  const server = createServer((near) => {
    const far = connect(new URL(url).port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      from.setNoDelay().on("error", () => {}).on("data", (bytes) => setTimeout(() => to.write(bytes), 25)).on("close", () => setTimeout(() => to.destroy(), 50));
    }
  });
  return `http://127.0.0.1:${await listening(server)}`;
}

async function pages() {
  const { url } = await serve(["--bootstrap", address()]);
  const far = await distant(url);
  const loads = await inTurn(5, () => coldLoad(url), () => coldLoad(far), () => apache("TopicCommand", "--describe"));
  report("Cold load to a topic list", loads[0], "ms", "kafka-topics --describe", loads[2]);
  report("The same with 50 ms of latency", loads[1], "ms");
  const lags = await inTurn(5, () => groupsWithLag(url), () => groupsWithLag(far), () => apache("consumer.group.ConsumerGroupCommand", "--describe", "--all-groups"));
  report("All groups with lag, from the click", lags[0], "ms", "kafka-consumer-groups", lags[2]);
  report("The same with 50 ms of latency", lags[1], "ms");
}

async function lag() {
  const printed = [await output(`${dirname(needed("KWIRE"))}/examples/lag`, [address()]), await fullJava(`${root}/tools/Lag.java`, address())];
  const [ours, theirs] = printed.map((text) => text.trim().split("\n").map(Number));
  assert.equal(ours.shift(), theirs.shift());
  const [native, java] = await inTurn(5, () => ours.pop(), () => theirs.pop());
  report("All groups with lag, natively", native, "ms", "a warm AdminClient", java);
}

async function decode() {
  const { url } = await serve(["--bootstrap", address()]);
  const frame = await request("Metadata", 9, 1, { topics: null, allowAutoTopicCreation: false });
  const capture = await captured([port()], async () => {
    const ws = socket(url, 1);
    await ws.next();
    // With a correlation id that it has seen before, tshark takes a reply for another API's, and does not decode it.
    for (let [bytes, id] = [0, 100]; bytes < 100e6; bytes += (await ws.next()).length) ws.send((frame.writeInt32BE(id++, 8), frame));
  });
  const run = (command) => timed(async () => assert(Number(await shell(`{ ${command} || true; } | wc -c`)) > 100e6));
  const tshark = `tshark -r ${capture} -d tcp.port==${port()},kafka -T json`;
  assert.match(await shell(`{ ${tshark} || true; } | grep -m 1 'kafka.topic_name.*topic-1999'`), /topic-1999/);
  const [ours] = await inTurn(3, () => run(`${needed("KWIRE")} decode --json ${capture}`));
  report(`Decoding a capture of ${Math.round(statSync(capture).size / 1e6)} MB`, ours, "ms", "tshark -T json", await run(tshark));
}

/** In kB: the files that were asked for before a time on the page's clock. */
const loadedBefore = (page, ms) =>
  page.evaluate((ms) => performance.getEntries().filter((it) => it.startTime < ms).reduce((sum, it) => sum + (it.encodedBodySize ?? 0), 0) / 1000, ms);

async function scale() {
  for (const topics of [2000, 20_000]) {
    const { url } = await serve(["--bootstrap", await synthetic(topics)]);
    const until = (selector, pattern) => () => withPage(async (page) => (await page.goto(`${url}/c/default/topics`), painted(page, selector, pattern)));
    const [names, offsets] = await inTurn(3, until(TABLE, /topic-00001/), until(`${TABLE} tr[aria-rowindex] td:nth-last-child(2)`, /\d/));
    report(`${topics * 5} partitions, names`, names, "ms");
    report(`${topics * 5} partitions, offsets`, offsets, "ms");
    await withPage(async (page) => {
      await page.goto(`${url}/c/default/topics`);
      const listed = await painted(page, TABLE, /topic-00001/);
      await sleep(12_000);
      report(`${topics * 5} partitions, memory`, await pageMemory(page), "MB");
      if (topics === 2000) {
        report("First load, brotli", await loadedBefore(page, listed), "kB");
        report("With the parts that follow unasked", await loadedBefore(page, 1e9), "kB");
      }
    });
  }
}

async function judge() {
  const { url } = await serve(["--bootstrap", await synthetic(2000, 500)]);
  await withPage(async (page) => {
    await page.goto(url);
    await sampled(page);
    const took = await page.$eval(".findings", (panel) => {
      const times = [];
      return new Promise((done) => new MutationObserver(() => times.push(Number(panel.dataset.judgedMs)) === 30 && done(times)).observe(panel, { attributes: true }));
    });
    assert.match(await page.$eval(".findings", (panel) => panel.textContent), /^10\d warnings/);
    report("Judging 500 groups on 10,000 partitions, median", median(took), "ms");
    report("The same, slowest", Math.max(...took), "ms");
    report("The same, memory", await pageMemory(page), "MB");
  });
}

async function soak() {
  const { url } = await serve(["--bootstrap", await synthetic(2000)]);
  await withPage(async (page) => {
    await page.goto(url);
    for (let minutes = 5; minutes <= 30; minutes += 5) {
      await sleep(300_000);
      report(`Dashboard after ${minutes} minutes`, await pageMemory(page), "MB");
    }
  });
}

const parts = { pages, lag, terminal, search, export: exporting, live, grants, decode, bridge, watcher, scale, table, subjects, conversation, judge, history, soak };
for (const name of process.argv.slice(2)) await (parts[name] ?? assert.fail(`there is no part ${name}`))();
await closeBrowser();
stopAll();
process.exit();
