// Real Kafka Connect workers, and their own API as the independent witness.
import assert from "node:assert/strict";
import { address, eventually, freePort, root, start } from "./processes.mjs";

export const SOURCE = "org.apache.kafka.connect.file.FileStreamSourceConnector";
export const SINK = "org.apache.kafka.connect.file.FileStreamSinkConnector";
export const MIRROR = "org.apache.kafka.connect.mirror.MirrorSourceConnector";

/** Starts the only worker of a new Connect cluster. `verb` is that of `scripts/connect`. */
export async function worker(verb = "run") {
  const port = await freePort();
  const { stop } = start(`${root}/scripts/connect`, [verb, address(), `${port}`, `workers-${port}`]);
  const url = `http://127.0.0.1:${port}`;
  async function ask(path, method = "GET", body = undefined) {
    const reply = await fetch(`${url}/${path}`, { method, body: body && JSON.stringify(body), headers: { "content-type": "application/json" } });
    return reply.ok ? JSON.parse((await reply.text()) || "null") : reply.status;
  }
  const all = () => ask("connectors?expand=status&expand=info");
  const create = async (name, config, more = {}) => assert.equal((await ask("connectors", "POST", { name, config, ...more })).name, name);
  /** Waits for the states of a connector and then of its tasks. */
  async function reaches(name, ...states) {
    const found = ({ connector, tasks }) => [connector, ...tasks].map((it) => it.state);
    await eventually(async () => assert.deepEqual(found((await all())[name].status), states), 60);
  }
  await eventually(async () => assert.deepEqual(await ask("connectors"), []), 120);
  return { url, port, ask, all, create, reaches, stop, config: async (name) => (await all())[name]?.info.config };
}

export const connectTable = (url, name = "main", cluster = "default") => `[clusters.${cluster}.connect.${name}]\nurl = "${url}"\n`;
