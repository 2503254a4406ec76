// Bridges with a store, and what receives their alerts.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { address, eventually, file, freePort, listening, output, root, start } from "./processes.mjs";

/** Takes POSTs, and keeps them by path. While `status` is set, it answers that and keeps nothing. */
export async function receiver() {
  const seen = { posts: [], refused: 0, status: undefined };
  const server = createServer(async (request, response) => {
    const chunks = [];
    await once(request.on("data", (chunk) => chunks.push(chunk)), "end");
    if (seen.status) seen.refused++;
    else seen.posts.push({ path: request.url, body: JSON.parse(Buffer.concat(chunks)) });
    response.writeHead(seen.status ?? 200, { connection: "close" }).end();
  });
  seen.url = `http://127.0.0.1:${await listening(server)}`;
  seen.at = (path) => seen.posts.filter((it) => it.path === path).map((it) => it.body);
  /** The statuses that `/json` was sent for one finding, in order. */
  seen.told = (rule, subject) => seen.at("/json").filter((it) => it.finding.rule === rule && it.finding.subject === subject).map((it) => it.status);
  return seen;
}

export async function alertmanager() {
  const url = `http://127.0.0.1:${await freePort()}`;
  const config = file("alertmanager.yml", "route: { receiver: nobody }\nreceivers: [{ name: nobody }]\n");
  const command = existsSync("/usr/bin/prometheus-alertmanager") ? "prometheus-alertmanager" : "alertmanager";
  start(command, [`--config.file=${config}`, `--storage.path=${file("alertmanager")}`, `--web.listen-address=${url.slice(7)}`, "--cluster.listen-address="]);
  await eventually(async () => assert((await fetch(`${url}/-/ready`)).ok));
  return { url, active: async () => (await fetch(`${url}/api/v2/alerts`)).json() };
}

export const alert = (url, format = "json", more = 'after = "0s"') => `[[alerts]]\nurl = "${url}"\nformat = "${format}"\n${more}\n`;

export const watchConfig = (more, bootstrap = address()) => file("kwire.toml", `[watch]\ninterval = "2s"\n[clusters.default]\nbootstrap = "${bootstrap}"\n${more}`);

/** One of the store's routes of the cluster `default`. */
export async function stored(bridge, route) {
  const reply = await fetch(`${bridge.url}/api/clusters/default/${route}`);
  assert(reply.ok, `${route}: ${reply.status} ${reply.ok || (await reply.text())}`);
  return reply.json();
}

/** Oldest first. */
export const events = async (bridge, query = "") => (await stored(bridge, `timeline?${query}`)).items.map((it) => it.event).reverse();

export async function samples(bridge) {
  const metrics = await (await fetch(`${bridge.url}/metrics`)).text();
  return Number(metrics.match(/^kwire_watcher_samples_total\S* (\d+)/m)[1]);
}

/** Returns once the bridge has stored so many more. */
export async function moreSamples(bridge, count = 2, seconds = 60) {
  const before = await samples(bridge);
  await eventually(async () => assert((await samples(bridge)) >= before + count, bridge.err), seconds);
}

export const postgres = async (...args) => (await output(`${root}/scripts/postgres`, args)).trim();
