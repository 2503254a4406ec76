// One made-up broker with any number of topics of five partitions, in the oldest versions, which are the simplest.
import { createServer } from "node:net";
import { listening } from "../support/processes.mjs";
import { framed, onFrames } from "../support/proxy.mjs";

const int = (bytes, value) => Buffer.from(BigInt.asUintN(8 * bytes, BigInt(value)).toString(16).padStart(2 * bytes, "0"), "hex");
const text = (value) => [int(2, value.length), Buffer.from(value)];
const list = (items) => [int(4, items.length), items];
const bytes = (...parts) => Buffer.concat(parts.flat(9));

export async function synthetic(count) {
  const names = Array.from({ length: count }, (_, index) => `topic-${String(index).padStart(5, "0")}`);
  const indexes = [0, 1, 2, 3, 4];
  const server = createServer((socket) => {
    socket.setNoDelay().on("error", () => {});
    onFrames(socket, (request) => socket.write(framed(bytes(request.subarray(4, 8), answer(request)))));
  });
  const port = await listening(server);
  const brokers = bytes(list([[int(4, 1), text("127.0.0.1"), int(4, port), int(2, -1)]]), int(4, 1));
  const partitions = bytes(list(indexes.map((index) => [int(2, 0), int(4, index), int(4, 1), list([int(4, 1)]), list([int(4, 1)])])));
  const topics = bytes(list(names.map((name) => bytes(int(2, 0), text(name), int(1, 0), partitions))));
  const named = names.map((name) => bytes(text(name)));

  function answer(request) {
    const [key, version] = [request.readInt16BE(0), request.readInt16BE(2)];
    if (key === 18) return [int(2, version ? 35 : 0), list([[2, 1], [3, 1], [16, 0], [18, 0]].map(([api, only]) => [int(2, api), int(2, only), int(2, only)]))];
    if (key === 3) return [brokers, request.readInt32BE(request.length - 4) ? topics : list([])];
    if (key === 16) return [int(2, 0), list([])];
    // Every partition gains a record each second.
    const offset = request.at(-1) === 0xfe ? 0 : Math.ceil(performance.now() / 1000);
    const ends = bytes(list(indexes.map((index) => [int(4, index), int(2, 0), int(8, -1), int(8, offset)])));
    return list(named.map((name) => [name, ends]));
  }
  return `127.0.0.1:${port}`;
}
