// Masks, as a client that is not the page meets them. Kafka's own tool reads what the bridge has rewritten.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { address, cookieOf, entry, file, java, kcat, root, routes, serve, stopAll, teamConfig, tool } from "../support/processes.mjs";
import { registry } from "../support/registry.mjs";
import { bodyOf, greeted, request } from "../support/sockets.mjs";

after(stopAll);
const PLANTED = "planted-4111";
const CODECS = ["none", "gzip", "snappy", "lz4", "zstd"];
const schemas = await registry("srfake");
await Promise.all(["people", "people-files", "people-held"].map((name) => tool("TopicCommand", "--create", "--topic", name, "--replica-assignment", "1")));

const record = (name, fields) => ({ type: "record", name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) });
// With two records in a union, the page shows each under its name, where a path would miss it.
const AVRO = JSON.stringify(record("Person", { email: "string", cards: { type: "array", items: [record("Voucher", { code: "int" }), record("Card", { number: "string" })] }, city: "string" }));
const PROTO = 'syntax = "proto3"; message Person { string email = 1; message Card { string number = 1; } repeated Card cards = 2; string city = 3; }';
const bytes = (...parts) => Buffer.concat(parts.map((it) => Buffer.from(it)));
const avroText = (text) => bytes([2 * text.length], text);
const field = (number, contents) => bytes([(number << 3) | 2, contents.length], contents);
const framed = (id, ...rest) => bytes([0, 0, 0, 0, id], ...rest);
const json = JSON.stringify({ email: PLANTED, cards: [{ number: PLANTED }], city: "Oslo" });
const inAvro = bytes(avroText(PLANTED), [2, 2], avroText(PLANTED), [0], avroText("Oslo"));
// The first city is overwritten by the second, and field 9 is in no schema.
const inProto = bytes(field(1, PLANTED), field(2, field(1, PLANTED)), field(3, PLANTED), field(3, "Oslo"), field(9, PLANTED));
const ids = [await schemas.register("avro", AVRO), await schemas.register("proto", PROTO, { schemaType: "PROTOBUF" }), await schemas.register("json", "{}", { schemaType: "JSON" })];
const readable = [json, framed(ids[0], inAvro), framed(ids[1], [0], inProto), framed(ids[2], json)];
const unreadable = [PLANTED, json.slice(0, -1), framed(99, inAvro), framed(ids[0], inAvro, PLANTED)];
const produce = (topic, values, ...options) => kcat(["-P", "-t", topic, "-X", "linger.ms=200", ...options, ...values.map((value) => file("value", value))]);
for (const codec of CODECS) await produce("people", [...readable, ...unreadable], "-z", codec, "-k", `{"user":"${PLANTED}"}`, "-H", `SSN=${PLANTED}`, "-H", "kept=yes");
await produce("people-files", [inAvro], "-k", PLANTED);

const more = [
  `registry = { url = "${schemas.url}" }`,
  entry("masks", { topics: ["people*"], fields: ["email", "cards.number"], except: ["group:admins"] }),
  entry("masks", { topics: ["people"], fields: ["e_mail"], key_fields: ["user"], headers: ["ssn"], except: ["user:admin"] }),
  entry("masks", { topics: ["people-files"], key: true }),
  `[[formats]]\ntopics = ["people-files"]\nvalue = { avro = "${file("person.avsc", AVRO)}" }`,
];
const config = await teamConfig({ more: more.join("\n") });
const bridge = await serve(["--config", config]);
const [reader, admin] = [{ cookie: await cookieOf(bridge.url, "operator") }, { cookie: await cookieOf(bridge.url, "admin") }];

/** All that comes for one Fetch. */
async function fetched(headers, topic, { version = 12, bytes = 1 << 20, search, url = bridge.url } = {}) {
  const ws = await greeted(url, 1, headers);
  const [{ topicId }] = (await bodyOf(await ws.ask(await request("Metadata", 12, 1, { topics: [{ name: topic }], allowAutoTopicCreation: false })), "Metadata", 12)).topics;
  if (search) ws.send(JSON.stringify({ type: "sieve", correlationId: 2, sieve: { conditions: [search] }, offsets: { 0: { start: 0, end: 1e9 } } }));
  const first = await ws.ask(await request("Fetch", version, 2, { topics: [{ ...(version < 13 ? { topic } : { topicId }), partitions: [{ partitionMaxBytes: bytes }] }] }));
  const all = first.type === "sieved" ? [first, await ws.next()] : [first];
  ws.close();
  return all;
}

const recordsOf = async (reply, version = 12) => (await bodyOf(reply, "Fetch", version)).responses[0].partitions[0].records;

async function dumped(reply) {
  const folder = file("segment");
  mkdirSync(folder);
  writeFileSync(`${folder}/${"0".repeat(20)}.log`, Buffer.from(await recordsOf(reply), "hex"));
  const { all } = await java("org.apache.kafka.tools.DumpLogSegments", ["--print-data-log", "--files", `${folder}/${"0".repeat(20)}.log`]).ended;
  assert.doesNotMatch(all, /isvalid: false|Exception|invalid bytes/);
  return all;
}

test("a field that no record has is reported to admins", async () => {
  const checks = await routes(bridge.url, admin)("masks");
  assert.deepEqual(checks.map((it) => [it.unmatched, it.records, it.withheld]), [[[], 41, 20], [["the field e_mail"], 40, 20], [[], 1, 0]]);
  assert.match(bridge.err, /Mask 2 names the field e_mail, which none of 40 sampled records has/);
  assert.equal(await routes(bridge.url, reader)("masks"), 403);
});

test("in every codec and format the planted value is gone, and what cannot be decoded is withheld", async () => {
  const [reply] = await fetched(reader, "people");
  const [masked, whole] = [await dumped(reply), await dumped((await fetched(admin, "people"))[0])];
  assert.deepEqual([whole.includes(PLANTED), masked.includes(PLANTED), reply.includes(PLANTED)], [true, false, false]);
  assert.deepEqual(masked.match(/(?<=compresscodec: )\w+/g), CODECS);
  const offsetsAndTimes = (dump) => dump.match(/offset: \d+ CreateTime: \d+/g);
  assert.deepEqual(offsetsAndTimes(masked), offsetsAndTimes(whole));
  const marked = (headers, value) => `[SSN,kept,kwire.masked${headers}] key: {"user":"[masked]"} payload: ${value}`;
  const due = [...readable.map(() => marked("", json.replaceAll(PLANTED, "[masked]"))), ...unreadable.map(() => marked(",kwire.withheld", "[withheld]"))];
  assert.deepEqual(masked.match(/(?<=headerKeys: ).*/g), CODECS.flatMap(() => due));
  assert.match(await dumped((await fetched(reader, "people-files"))[0]), /key: \[masked\] payload: \{"email":"\[masked\]","cards":\[\{"number":"\[masked\]"\}\],"city":"Oslo"\}/);
});

test("it is gone in every version, and from a batch that the broker has cut short", async () => {
  const due = await recordsOf((await fetched(reader, "people"))[0]);
  for (let version = 4; version <= 18; version++) assert.equal(await recordsOf((await fetched(reader, "people", { version }))[0], version), due, `v${version}`);
  await Promise.all([1, 2].map(() => produce("people-held", [json])));
  const length = (await recordsOf((await fetched(admin, "people-held"))[0])).length / 2;
  const occurrences = async (headers) => (await fetched(headers, "people-held", { bytes: length - 1 }))[0].toString().split(PLANTED).length - 1;
  assert.deepEqual([await occurrences(admin), await occurrences(reader)], [4, 0]);
  const ws = await greeted(bridge.url, 1, reader);
  for (const [api, version] of [["Fetch", 3], ["ShareFetch", 1]]) assert.match((await ws.ask(await request(api, version, 1, {}))).reason, /records are masked for you/);
});

test("a search for it is as one for a value that is absent", async () => {
  for (const by of ["text", "regex", "key", "header"]) {
    const search = (text) => fetched(reader, "people", { search: { by, text: by === "header" ? `SSN=${text}` : text } });
    assert.deepEqual(await search(PLANTED), await search("planted-4112"), by);
  }
  assert.equal((await fetched(reader, "people", { search: { by: "text", text: PLANTED } }))[0].type, "sieved");
});

test("transactions keep their markers, and aborted records are masked too", async () => {
  await java(`${root}/tests/support/Records.java`, [address(), "transact", "people-held"]).ended;
  const outline = async (headers) => (await dumped((await fetched(headers, "people-held"))[0])).match(/offset: \d+|isTransactional: \w+|endTxnMarker: \w+|producerId: \d+/g);
  assert.deepEqual(await outline(reader), await outline(admin));
  assert((await outline(reader)).includes("endTxnMarker: ABORT"));
});

test("with the registry down, records that need it are withheld", async () => {
  await schemas.stop();
  const { url } = await serve(["--config", config]);
  const dump = await dumped((await fetched(reader, "people", { url }))[0]);
  assert.deepEqual([dump.includes(PLANTED), dump.match(/\[withheld\]/g).length], [false, 35]);
});
