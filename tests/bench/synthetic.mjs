// One made-up broker with any number of topics of five partitions, in the oldest versions, which are the simplest.
import { createServer } from "node:net";
import { listening } from "../support/processes.mjs";
import { framed, onFrames } from "../support/proxy.mjs";

const int = (bytes, value) => Buffer.from(BigInt.asUintN(8 * bytes, BigInt(value)).toString(16).padStart(2 * bytes, "0"), "hex");
const text = (value) => [int(2, value.length), Buffer.from(value)];
const list = (items) => [int(4, items.length), items];
const bytes = (...parts) => Buffer.concat(parts.flat(9));

/** The groups share out the topics, with a member for each. Every tenth is stuck in one partition, and every tenth is too slow. */
export async function synthetic(count, groupCount = 0) {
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

  const groups = Array.from({ length: groupCount }, (_, index) => `group-${index}`);
  const topicsOf = (group) => names.slice((count / groupCount) * group, (count / groupCount) * (group + 1));
  const blob = (content) => [int(4, content.length), content];
  const member = (topic) => [text(`member-${topic}`), text(topic), text("/127.0.0.1"), blob(bytes()), blob(bytes(int(2, 0), list([[text(topic), list(indexes.map((index) => int(4, index)))]]), int(4, -1)))];
  const described = bytes(list(groups.map((name, group) => bytes(int(2, 0), text(name), text("Stable"), text("consumer"), text("range"), list(topicsOf(group).map(member))))));
  const now = () => Math.ceil(performance.now() / 1000);
  const commit = (group, index) => (group % 10 === 1 ? now() >> 1 : group % 10 === 2 && index === 0 ? 0 : now());

  function commits(request) {
    const group = Number(request.toString("latin1").match(/group-(\d+)/)[1]);
    const partitions = bytes(list(indexes.map((index) => [int(4, index), int(8, commit(group, index)), text(""), int(2, 0)])));
    return [list(topicsOf(group).map((name) => [text(name), partitions])), int(2, 0)];
  }

  function answer(request) {
    const [key, version] = [request.readInt16BE(0), request.readInt16BE(2)];
    const offered = [[2, 1], [3, 1], [9, 2], [10, 0], [15, 0], [16, 0], [18, 0]];
    if (key === 18) return [int(2, version ? 35 : 0), list(offered.map(([api, only]) => [int(2, api), int(2, only), int(2, only)]))];
    if (key === 3) return [brokers, request.readInt32BE(request.length - 4) ? topics : list([])];
    if (key === 9) return commits(request);
    if (key === 10) return [int(2, 0), int(4, 1), text("127.0.0.1"), int(4, port)];
    if (key === 15) return described;
    if (key === 16) return [int(2, 0), list(groups.map((name) => bytes(text(name), text("consumer"))))];
    // Every partition gains a record each second.
    const offset = request.at(-1) === 0xfe ? 0 : now();
    const ends = bytes(list(indexes.map((index) => [int(4, index), int(2, 0), int(8, -1), int(8, offset)])));
    return list(named.map((name) => [name, ends]));
  }
  return `127.0.0.1:${port}`;
}
