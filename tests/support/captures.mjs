// A capture that is longer than a test has time to record: the frames of a real session, over and over.
import { readFileSync } from "node:fs";
import { file, jsonLines, root } from "./processes.mjs";

/** A pcap file of raw IPv4, with `count` exchanges on one connection. */
export function longCapture(count) {
  const exchanges = jsonLines(readFileSync(`${root}/assets/lessons/transactions.jsonl`, "utf8")).slice(1);
  const parts = [Buffer.from("d4c3b2a1020004000000000000000000ffff000065000000", "hex")];
  const sent = [0, 0];
  function packet(side, frame, us) {
    const head = Buffer.alloc(56);
    const [length, ports] = [40 + frame.length, side ? [9092, 50_000] : [50_000, 9092]];
    [1_800_000_000 + Math.floor(us / 1e6), us % 1e6, length, length].forEach((word, at) => head.writeUInt32LE(word, 4 * at));
    [0x45000000 + length, 0, 0x40060000, 0x7f000001, 0x7f000001, ports[0] * 65_536 + ports[1], sent[side], 0, 0x50100000].forEach((word, at) => head.writeUInt32BE(word, 16 + 4 * at));
    sent[side] += frame.length;
    parts.push(head, frame);
  }
  for (let id = 0; id < count; id++) {
    const { request, reply } = exchanges[id % exchanges.length];
    [request, reply].forEach((hex, side) => {
      const frame = Buffer.from(hex, "hex");
      frame.writeInt32BE(id, side ? 4 : 8);
      packet(side, frame, 1000 * id + 400 * side);
    });
  }
  return file("long.pcap", Buffer.concat(parts));
}
