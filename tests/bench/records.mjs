// Whole topics in the browser: a search, an export and a tail.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { createReadStream, existsSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { address, createTopic, eventually, file, java, listening, serve, tool } from "../support/processes.mjs";
import { afterClick, inTurn, longestTask, painted, report, sampled, shell, timed, withPage, withoutSampler } from "./measure.mjs";

const LINK_BYTES_A_MS = 50e6 / 8 / 1000;
export const consume = (topic) => `kcat -C -e -q -b ${address()} -t ${topic} -X queued.min.messages=10000000 -X queued.max.messages.kbytes=2000000`;

/** All connections share 50 Mbit/s towards the browser. */
async function narrow(url) {
  let freeAt = 0;
  const server = createServer((near) => {
    const far = connect(new URL(url).port, "127.0.0.1");
    for (const [one, other] of [[near, far], [far, near]]) one.setNoDelay().on("error", () => {}).on("close", () => other.destroy());
    near.pipe(far);
    let sent = Promise.resolve();
    far.on("data", (bytes) => {
      freeAt = Math.max(freeAt, performance.now()) + bytes.length / LINK_BYTES_A_MS;
      sent = Promise.all([sent, sleep(freeAt - performance.now())]).then(() => near.write(bytes));
    });
  });
  return `http://127.0.0.1:${await listening(server)}`;
}

const searching = (url, topic, query = "") => () =>
  withPage(async (page) => {
    await page.goto(`${url}/c/default/topics/${topic}/records${query}`);
    await painted(page, "main", /100 records/);
    await page.type("[aria-label=Find]", "needle");
    await sampled(page);
    const took = await afterClick(page, "main form button", ".reading", /1,000,000 records read.*Finished/);
    await painted(page, "main", /100 records/);
    return took;
  });

export async function search() {
  const { url } = await serve(["--bootstrap", address()]);
  const far = await narrow(url);
  for (const topic of ["search-lz4", "search-zstd"]) {
    const kcat = () => timed(async () => assert.equal(await shell(`${consume(topic)} | grep -c needle`), "100\n"));
    // The first rounds warm the brokers up.
    await inTurn(2, searching(url, topic), kcat);
    const [ours, theirs] = await inTurn(5, searching(url, topic), kcat);
    report(`Text search of ${topic}`, ours, "ms", "kcat | grep", theirs);
    const [sieved] = await inTurn(3, searching(far, topic));
    report("The same over 50 Mbit/s", sieved, "ms", "without the sieve", await searching(far, topic, "?unsieved=1")());
  }
}

/** The most that the page's process holds during some work, with its workers, in MB. Chromium resets the system's own peak now and then. */
async function peakDuring(page, work) {
  const { processInfo } = await (await page.browser().target().createCDPSession()).send("SystemInfo.getProcessInfo");
  const paths = processInfo.filter((it) => it.type === "renderer").map(({ id }) => `/proc/${id}/status`);
  const peak = { VmRSS: 0, RssAnon: 0 };
  const looking = setInterval(() => {
    for (const status of paths.filter(existsSync).map((path) => readFileSync(path, "utf8"))) {
      for (const key in peak) peak[key] = Math.max(peak[key], (1024 * (status.match(`${key}:\\s+(\\d+)`)?.[1] ?? 0)) / 1e6);
    }
  }, 20);
  await work().finally(() => clearInterval(looking));
  return peak;
}

function reportPeak(what, { VmRSS, RssAnon }) {
  report(`${what}, resident`, VmRSS, "MB");
  report(`${what}, without the browser's code and shared memory`, RssAnon, "MB");
}

/** For each partition, a hash of its lines in their order. */
async function hashes(path, toLine) {
  const all = {};
  for await (const text of createInterface({ input: createReadStream(path) })) {
    const line = toLine(text);
    (all[parseInt(line)] ??= createHash("md5")).update(`${line}\n`);
  }
  rmSync(path);
  return Object.values(all).map((hash) => hash.digest("hex"));
}

export async function exporting() {
  const { url } = await serve(["--bootstrap", address()]);
  await createTopic("search-tenfold", 6);
  for (let round = 0; round < 10; round++) await shell(`${consume("search-lz4")} -K '|' | kcat -P -b ${address()} -t search-tenfold -K '|' -z lz4 -X batch.size=65536`);
  for (const [topic, count] of [["search-lz4", "1,000,000"], ["search-tenfold", "10,000,000"]]) {
    const [downloadPath, witness] = [file("downloads"), file("kcat")];
    const exported = `${downloadPath}/${topic}.jsonl`;
    await withPage(async (page) => {
      await (await page.createCDPSession()).send("Browser.setDownloadBehavior", { behavior: "allow", downloadPath });
      await page.goto(`${url}/c/default/topics/${topic}/records`);
      await painted(page, "main", /100 records/);
      await sampled(page);
      reportPeak("The page before an export", await peakDuring(page, () => sleep(1000)));
      const exporting = async () => {
        await page.locator("button::-p-text(Export)").click();
        report(`Export of ${count} records`, await afterClick(page, "button::-p-text(Export all as JSON Lines)", "main", new RegExp(`Exported ${count} records`)), "ms");
        await eventually(() => assert(existsSync(exported)), 300);
      };
      reportPeak("The page at its peak", await peakDuring(page, exporting));
    }, { isOnDisk: true });
    const asKcat = ({ partition, offset, timestamp, key, value }) => `${partition} ${offset} ${timestamp} ${key} ${value}`;
    const ours = await hashes(exported, (line) => asKcat(JSON.parse(line)));
    report("The same by kcat", await timed(() => shell(`${consume(topic)} -f '%p %o %T %k %s\\n' >${witness}`)), "ms");
    assert.deepEqual(ours, await hashes(witness, String));
  }
  await tool("TopicCommand", "--delete", "--topic", "search-tenfold");
}

export async function live() {
  const { url } = await serve(["--bootstrap", address()]);
  await createTopic("live-broad", 1000);
  const settings = [`bootstrap.servers=${address()}`, "partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner", "linger.ms=100"];
  const rate = ["--topic", "live-broad", "--num-records", "1000000", "--record-size", "200", "--throughput", "1000"];
  const producer = java("org.apache.kafka.tools.ProducerPerformance", [...rate, "--command-property", ...settings]);
  for (const hasSampler of [true, false]) {
    await withPage(async (page) => {
      if (!hasSampler) await page.evaluateOnNewDocument(withoutSampler);
      await page.goto(`${url}/c/default/topics/live-broad/records?from=live`);
      await painted(page, ".reading", /Only the latest 10,000/);
      const what = `A tail of 1,000 partitions ${hasSampler ? "with" : "without"} the health sampler`;
      report(`${what}, longest task in 30 s`, await longestTask(page, () => sleep(30_000)), "ms");
      const age = (row) => Date.now() - Date.parse(row.innerText.match(/\d{4}-[^Z]*Z/)[0].replace(/\s+/, "T"));
      report("The same, age of the newest record shown", await page.$eval(".records tbody tr[tabindex]", age), "ms");
    });
  }
  await producer.stop();
  await tool("TopicCommand", "--delete", "--topic", "live-broad");
}
