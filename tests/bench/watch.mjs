// What the watcher and its store cost.
import assert from "node:assert/strict";
import { readFileSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { address, file, freePort, needed, output, serve } from "../support/processes.mjs";
import { samples, stored } from "../support/watching.mjs";
import { inTurn, report, timed } from "./measure.mjs";
import { synthetic } from "./synthetic.mjs";

const DAY = 86_400_000;
/** The rules' window is full after six minutes. Five more have one merging of samples in them. */
const [WARM_MS, MEASURED_MS] = [390_000, 300_000];

const proc = ({ child }, name) => readFileSync(`/proc/${child.pid}/${name}`, "utf8");
/** User and system time, which Linux counts in hundredths of a second. */
const cpuMs = (bridge) => proc(bridge, "stat").split(" ").slice(13, 15).reduce((sum, ticks) => sum + 10 * ticks, 0);

export async function watcher() {
  async function measure(name, bootstrap) {
    const bridge = await serve(["--bootstrap", bootstrap, "--data-dir", file("data")]);
    await sleep(WARM_MS);
    const [cpu, count] = [cpuMs(bridge), await samples(bridge)];
    await sleep(MEASURED_MS);
    report(`Watching ${name}, ${(await samples(bridge)) - count} samples`, (100 * (cpuMs(bridge) - cpu)) / MEASURED_MS, "% of a core");
    report("The same, peak memory", proc(bridge, "status").match(/VmHWM:\s+(\d+)/)[1] / 976.6, "MB");
    assert.equal((await stored(bridge, `history?metric=Lag&from=${Date.now() - MEASURED_MS}`)).lines.length, 5);
    await bridge.stop();
  }
  await Promise.all([
    measure("the real cluster", address()),
    measure("10,000 busy partitions", await synthetic(2000, 500)),
    measure("100,000 busy partitions", await synthetic(20_000, 500)),
  ]);
}

export async function history() {
  for (const topics of [2000, 20_000]) {
    const data = file("data");
    await output(`${dirname(needed("KWIRE"))}/examples/history`, [data, `${topics}`, "500"]);
    const bytes = readdirSync(data).reduce((sum, name) => sum + statSync(`${data}/${name}`).size, 0);
    report(`30 days of ${topics * 5} partitions and 500 groups`, bytes / 1e6, "MB");
    const bridge = await serve(["--bootstrap", `127.0.0.1:${await freePort()}`, "--data-dir", data]);
    const chart = (subject, lines) => () =>
      timed(async () => {
        const found = await stored(bridge, `history?metric=Written&from=${Date.now() - 30 * DAY}&subject=${subject}`);
        assert.deepEqual(found.lines.map((line) => line.stretches[0].length > 700), Array(lines).fill(true));
      });
    const [highest, one] = await inTurn(5, chart("", 6), chart("topic:topic-01999", 1));
    report("A 30-day chart of the highest topics", highest, "ms");
    report("The same of one topic", one, "ms");
    await bridge.stop();
    rmSync(data, { recursive: true });
  }
}
