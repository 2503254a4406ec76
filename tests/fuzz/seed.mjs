// Fills a folder with a first corpus for each fuzz target, from the vectors and the lessons.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url));
let count = 0;
function seed(target, contents) {
  mkdirSync(join(process.argv[2], target), { recursive: true });
  writeFileSync(join(process.argv[2], target, `seed-${count++}`), contents);
}

let key;
for (const line of read("shared/tests/vectors/kafka-4.4.0.jsonl").toString().trim().split("\n")) {
  const { version, direction, hex } = JSON.parse(line);
  const frame = Buffer.from(hex, "hex");
  if (direction === "request") {
    key = frame.readInt16BE(4);
    seed("policy", frame);
  }
  seed("frames", Buffer.concat([Buffer.from([key, version, direction === "request" ? 0 : 1]), frame.subarray(4)]));
  if (direction !== "request") seed("replies", Buffer.concat([Buffer.from([key, version, 1]), frame.subarray(4)]));
  if (count % 21 === 0) [hex, frame.toString("base64"), `[${[...frame]}]`, line].forEach((text) => seed("hex", text));
}
seed("hex", "00000000  00 00 00 0a 00 12 00 00  00 00 00 01 ff ff        |..............|\n0000000e\n");
seed("hex", read("assets/lessons/batches.jsonl"));
for (const line of read("assets/lessons/batches.jsonl").toString().trim().split("\n").slice(1)) {
  const { request, reply } = JSON.parse(line);
  seed("replies", Buffer.from(`${request.slice(10, 12)}${request.slice(14, 16)}01${reply.slice(8)}`, "hex"));
}
seed("layouts", read("shared/tests/files/cluster.yaml"));
seed("captures", read("tests/offline/kcat.pcapng"));

const record = Buffer.from("16000000026b02760202680101", "hex");
const bodies = [record, gzipSync(record), Buffer.from([record.length, (record.length - 1) << 2, ...record]), Buffer.from("04224d18604082", "hex"), Buffer.from("28b52ffd", "hex")];
bodies.forEach((body, codec) => {
  for (const magic of [0, 1, 2]) {
    const head = Buffer.alloc(magic === 2 ? 61 : 26 + 8 * magic);
    head[16] = magic;
    head[magic === 2 ? 22 : 17] = codec;
    head.writeInt32BE(magic === 2 ? 1 : body.length, head.length - 4);
    seed("batches", Buffer.concat([head, body]));
  }
});
