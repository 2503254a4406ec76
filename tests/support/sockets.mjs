// A WebSocket client that is not the page.
import assert from "node:assert/strict";
import { on } from "node:events";
import WebSocket from "ws";
import { kwire } from "./processes.mjs";

export async function request(api, version, correlationId, body = {}, clientId = "test") {
  const form = { api, version, direction: "request", header: { correlationId, clientId }, body };
  const { out, err } = await kwire(["encode", "-"], { input: JSON.stringify(form) });
  assert.equal(err, "");
  return Buffer.from(out.trim(), "hex");
}

export function socket(url, node = "any", { cluster = "default", ...options } = {}) {
  const ws = new WebSocket(`${url.replace("http", "ws")}/ws/${cluster}/${node}`, options);
  const messages = on(ws, "message");
  ws.closed = new Promise((done) => ws.on("close", (code, reason) => done([code, `${reason}`])));
  ws.next = async () => {
    const [data, isBinary] = (await messages.next()).value;
    return isBinary ? data : JSON.parse(data);
  };
  return ws;
}

/** A socket that has been greeted. `ask` sends a frame, and gives the reply or the refusal. */
export async function greeted(url, node, headers) {
  const ws = socket(url, node, { headers });
  assert.equal((await ws.next()).type, "hello");
  ws.ask = (frame) => (ws.send(frame), ws.next());
  return ws;
}

/** A reply's body, as JSON. */
export async function bodyOf(reply, api, version) {
  assert(Buffer.isBuffer(reply), JSON.stringify(reply));
  return JSON.parse((await kwire(["decode", "--json", "--response", `${api}:${version}`, "-"], { input: reply.toString("hex") })).out).body;
}
