// Stands in front of a real broker, and changes what it says.
import { connect, createServer } from "node:net";
import { listening } from "./processes.mjs";

export function framed(payload) {
  const size = Buffer.alloc(4);
  size.writeInt32BE(payload.length);
  return Buffer.concat([size, payload]);
}

export function onFrames(socket, handle) {
  let pending = Buffer.alloc(0);
  socket.on("data", (bytes) => {
    pending = Buffer.concat([pending, bytes]);
    while (pending.length >= 4 && pending.length >= 4 + pending.readInt32BE()) {
      const end = 4 + pending.readInt32BE();
      handle(Buffer.from(pending.subarray(4, end)));
      pending = pending.subarray(end);
    }
  });
}

/**
 * `request` and `reply` get a payload and `{key, version, client}`, and return the payload to pass on, or null for none.
 * Gives the server, with its `address` as text.
 */
export async function proxy(port, { request = (it) => it, reply = (it) => it } = {}) {
  const sockets = new Set();
  const server = createServer((client) => {
    const broker = connect(port, "127.0.0.1");
    const asked = [];
    for (const [one, other] of [[client, broker], [broker, client]]) {
      sockets.add(one.unref().setNoDelay().on("error", () => {}).on("close", () => other.destroy()));
    }
    onFrames(client, (payload) => {
      const about = { key: payload.readInt16BE(0), version: payload.readInt16BE(2), client };
      const passed = request(payload, about);
      if (passed) asked.push(about) && broker.write(framed(passed));
    });
    onFrames(broker, (payload) => {
      const passed = reply(payload, asked.shift());
      if (passed) client.write(framed(passed));
    });
  });
  const own = await listening(server);
  return { port: own, address: `127.0.0.1:${own}`, stop: () => (server.close(), sockets.forEach((it) => it.destroy())) };
}
