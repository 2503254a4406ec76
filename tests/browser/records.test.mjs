import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { test } from "node:test";
import { apply, click, field, fill, follow, main, open, rows, sees, shot } from "../support/browser.mjs";
import { address, createTopic, eventually, file, kafka, kcat, lines, listening, output, port, serve, tlsFolder, tool, topics } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";

// A registry behind TLS and a password, which lacks a schema that a record names.
const tls = await tlsFolder();
const asked = [];
const record = (name, fields) => JSON.stringify({ type: "record", name, fields });
const order = { id: 7, schema: record("Order", [{ name: "price", type: "Money" }]), references: [{ name: "Money", subject: "money", version: 1 }] };
const entries = { "/subjects": ["typed-value"], "/schemas/ids/7": order, "/subjects/typed-value/versions/latest": order, "/subjects/money/versions/1": { schema: record("Money", [{ name: "cents", type: "int" }]) } };
const registry = createServer({ key: readFileSync(`${tls}/broker.key`), cert: readFileSync(`${tls}/broker.pem`) }, (request, response) => {
  asked.push(`${request.method} ${request.url}`);
  const entry = entries[request.url.split("?")[0]];
  const status = request.headers.authorization !== `Basic ${btoa("reader:registry-secret")}` ? 401 : entry ? 200 : 404;
  response.writeHead(status).end(JSON.stringify(entry ?? { error_code: 40403 }));
});
const { url } = await serve(["--config", file("kwire.toml", `[clusters.default]
bootstrap = "${[1, 2, 3].map((node) => address("plain", node))}"
registry = { url = "https://localhost:${await listening(registry)}", username = "reader", password = "registry-secret", ca_file = "${tls}/ca.pem" }`)]);

const records = (topic, query = "", base = url) => `${base}/c/default/topics/${topic}/records${query}`;
const choose = (page, label, option) => page.getByLabel(label, { exact: true }).selectOption(option);

async function exported(page, button = ["Export", "These as JSON Lines"]) {
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, button)]);
  return readFileSync(await download.path(), "utf8");
}

async function search(page, by, text) {
  await choose(page, "Search by", by);
  await fill(page, "Find", text);
  await click(page, "Read");
}

test("records are browsed, searched, inspected, exported and copied", async (t) => {
  await createTopic("purchases", 3);
  const event = (n) => `order-${n}|{"n":${n},"id":202201180000000014,"price":1.00,"note":"${n % 50 ? "none" : "<img src=x onerror=alert(1)><script>alert(2)</script>"}"}`;
  await kcat(["-P", "-t", "purchases", "-K|", "-z", "zstd", "-H", "source=web", "-X", "partitioner=murmur2"], lines(250, event));
  const page = await open(t, `${url}/c/default/topics/purchases`);
  page.on("dialog", () => assert.fail("a record's text was run"));
  await follow(page, "Records");
  await sees(main(page), /100 records/);
  await click(page, "Older");
  await page.getByRole("button", { name: "Newer" }).waitFor();
  await click(page, "Older");
  await sees(main(page), /50 records/);

  await search(page, "jq", ".value.n % 50 == 0");
  await sees(main(page), /250 records read.*Finished.*5 records.*<script>alert\(2\)/s);
  await rows(page).filter({ hasText: "order-100" }).click();
  await sees(page.getByRole("region", { name: "Record", exact: true }), /It parses as JSON.*"id": 202201180000000014,\s+"price": 1\.00.*source\s+web/s);
  await shot(page, "records");
  await page.getByRole("button", { name: /^Wire/ }).click();
  await sees(page.getByRole("complementary"), /Fetch\s+v18 flexible/);
  await page.keyboard.press("Escape");
  await click(page, "See the bytes");
  await sees(page.locator(".detail"), /decompressed\.record\[\d+\]/);
  assert.match((await page.locator(".letters .selected").allInnerTexts()).join(""), /order-100/);
  await click(page, "Frame");
  await sees(field(page, "body.responses[0].partitions[0].records.batch[0].crc"), /matches/);
  assert.equal((await exported(page, ["Export", "These as CSV"])).trim().split("\r\n").length, 6);

  await createTopic("purchases-replayed");
  await click(page, "Copy or replay");
  await fill(page.getByRole("dialog"), "Topic", "purchases-replayed");
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /5 records more/);
  await click(page, "Apply");
  await sees(page.getByRole("dialog"), /Done: 5 records copied/);
  await click(page, "Close");
  const sorted = (text) => text.trim().split("\n").sort();
  assert.deepEqual(sorted(await kcat(["-C", "-t", "purchases-replayed", "-e", "-q", "-f", "%k|%s %h\n"])), sorted(lines(5, (n) => `${event(50 * n)} source=web`)));

  await choose(page, "Search by", "Key");
  await page.getByLabel("Only the key's murmur2 partition").check();
  await search(page, "Key", "order-17");
  await page.reload();
  await sees(main(page), /\b\d\d records read.*Finished.*1 record\b/s);
  await search(page, "jq", "def again: again; again");
  await click(page, "Cancel");
  await sees(main(page), /Cancelled/);
  await search(page, "Regex", "(");
  await sees(main(page), /unclosed group/);
});

test("a record is produced through the registry, edited and resent, and a file is imported", async (t) => {
  await createTopic("typed");
  const page = await open(t, records("typed"), { tolerated: /404/ });
  await click(page, "Produce");
  await fill(page, "Key", "k");
  await choose(page, "Value format", "Schema registry");
  await fill(page, "Value", '{"price":"free"}');
  await fill(page, "Headers", "a=1\nnull\na=2");
  await choose(page, "Codec", "snappy");
  await click(page, "Preview");
  await sees(main(page), /does not fit the Avro schema/);
  await fill(page, "Value", '{"price":{"cents":21}}');
  await shot(page, "produce");
  assert.match(await (await click(page, "Preview"), apply(page, { preview: false })), /Done/);
  await click(page, "Close");
  assert.equal(await kcat(["-C", "-t", "typed", "-e", "-q", "-f", "%k %s %h"]), "k \0\0\0\0\x07* a=1,null=NULL,a=2");
  await kcat(["-P", "-t", "typed"], "\0\0\0\0\x09unknown\n");

  await click(page, "Read");
  await sees(page.locator(".records"), /Schema 9: the schema registry does not have it.*"cents":21/s);
  await rows(page).last().click();
  await click(page, "Edit and resend");
  await fill(page, "Value", '{"price":{"cents":22}}');
  await click(page, "Preview");
  await apply(page, { preview: false });
  await click(page, "Close");
  await sees(rows(page).first(), /"cents":22/);
  const saved = await exported(page);
  await page.locator("input[type=file]").setInputFiles(file("typed.jsonl", `\uFEFF${saved}{"key":"k","value":null}\r\n`));
  assert.match(await apply(page, { preview: false }), /4 records more\s+Done/);
  await click(page, "Close");
  const all = (await kcat(["-C", "-t", "typed", "-e", "-q", "-f", "%k %S %s %h %T\n"])).trim().split("\n");
  assert.deepEqual([all.slice(3, 6), all[6].slice(0, 4)], [all.slice(0, 3), "k -1"]);

  await click(page, "Formats");
  await choose(page, "Read keys as", "Hex");
  await click(page, "Use for this topic");
  await page.reload();
  await sees(rows(page).first(), /6b\s+null\s+tombstone/);

  const direct = (path, options) => fetch(`${url}/api/clusters/default/registry/${path}`, options).then((it) => it.status);
  const refused = [direct("exporters"), direct("subjects/..%2Fconfig/versions/1"), direct("subjects/money/versions/1", { method: "PUT" })];
  assert.deepEqual(await Promise.all(refused), [400, 400, 400]);
  assert(asked.every((line) => /^GET \/(schemas\/ids\/\d+|subjects(\/[\w-]+\/versions(\/\w+)?)?)(\?|$)/.test(line)));
});

test("a bad CRC and a batch that inflates too far are reported, and the page lives", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "rough", "--replica-assignment", "1");
  t.after(() => tool("TopicCommand", "--delete", "--topic", "rough"));
  for (const value of ["before", "damaged"]) await kcat(["-P", "-t", "rough"], `${value}\n`);
  const limits = ["-X", "message.max.bytes=100000000", "-X", "batch.size=100000000"];
  await output("kcat", ["-b", address(), "-P", "-t", "rough", "-z", "gzip", ...limits, file("bomb", Buffer.alloc(65 << 20))]);
  await kcat(["-P", "-t", "rough"], "after\n");
  const flipper = await proxy(port(), { reply: (it) => Buffer.from(it.toString("latin1").replace("damaged", "DAMAGED"), "latin1") });
  const bridge = await serve(["--bootstrap", flipper.address, "--map", `${address()}=${flipper.address}`]);
  const page = await open(t, records("rough", "?from=oldest", bridge.url));
  await sees(main(page), /offset 1 of partition 0 was skipped: its CRC does not match.*inflates past the limit of 64 MiB.*before.*after/s);
});

test("a leader killed during a search and a tail loses no record and repeats none", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "sturdy", "--replica-assignment", "3:1:2,1:2:3");
  const produce = (from, count) => kcat(["-P", "-t", "sturdy", "-X", "enable.idempotence=true", "-X", "sticky.partitioning.linger.ms=0"], lines(count, (n) => `${from + n} ${"x".repeat(3000)}`));
  await produce(0, 4000);

  // The proxy holds back broker 3's second reply, so that it dies with the search half done.
  let fetches = 0;
  const slow = await proxy(port("plain", 3), { reply: (it, { key }) => (key === 1 && ++fetches > 1 ? null : it) });
  const bridge = await serve(["--bootstrap", address(), "--map", `${address("plain", 3)}=${slow.address}`]);
  const tail = await open(t, records("sturdy", "?from=live"));
  await sees(main(tail), /Live\. 0 records/);
  await produce(4000, 100);
  await sees(main(tail), /Live\. 100 records/);
  const searching = await open(t, records("sturdy", "?by=regex&find=^\\d*7%20x", bridge.url));
  await eventually(() => assert(fetches > 1));
  await click(tail, "Pause");
  await produce(4100, 100);
  await kafka("stop", "3");
  t.after(async () => {
    await kafka("resume", "3");
    await eventually(async () => assert([...(await topics()).values()].flat().every((it) => it.isrs.length === it.replicas.length && it.leader > 0)), 90);
  });
  await sees(main(tail), /Paused\. 100 records/);
  await click(tail, "Resume");
  await produce(4200, 100);

  const numbers = async (page) => (await exported(page)).trim().split("\n").map((line) => parseInt(JSON.parse(line).value)).sort((a, b) => a - b);
  await sees(main(searching), /Finished/);
  assert.deepEqual(await numbers(searching), Array.from({ length: 410 }, (_, n) => 10 * n + 7));
  await sees(main(tail), /Live\. 300 records/);
  assert.deepEqual(await numbers(tail), Array.from({ length: 300 }, (_, n) => 4000 + n));
});
