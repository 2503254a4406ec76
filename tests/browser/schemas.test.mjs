// Records with schemas, against Confluent's own serializers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { apply, choose, click, downloaded, fill, main, open, rows, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, createTopic, file, kcat, needed, output, root, serve } from "../support/processes.mjs";
import { avro, registry, withRegistry } from "../support/registry.mjs";

const own = await registry("srfake");
const { url } = await serve(["--config", withRegistry(own.url)]);
const env = { PYTHONPATH: `${needed("KWIRE_TOOLS")}/python`, PYTHONDONTWRITEBYTECODE: "1" };
const serializers = async (verb, topic) => JSON.parse(await output("python3", [`${root}/tests/support/serializers.py`, verb, address(), own.url, topic], { env }));
const records = (topic, query = "", base = url) => `${base}/c/default/topics/${topic}/records${query}`;
// Chromium logs each look-up that finds nothing.
const tolerated = /status of 404/;

// Ids begin anew in each context, so the two cannot share a topic.
const corpus = {};
for (const topic of ["corpus", "corpus.eu"]) corpus[topic] = await createTopic(topic).then(() => serializers("write", topic));

async function produce(page) {
  await click(page.getByRole("form", { name: "Produce" }), "Preview");
  assert.match(await apply(page, { preview: false }), /Done/);
  await click(page.getByRole("dialog"), "Close");
}

test("what Confluent's serializers write is shown, filtered and exported as it is meant", async (t) => {
  const page = await open(t, url, { tolerated });
  for (const [topic, cases] of Object.entries(corpus).reverse()) {
    await page.goto(records(topic, "?from=oldest"));
    await sees(main(page), new RegExp(`${cases.length} records?\\b`));
    const lines = (await downloaded(page, ["Export", "These as CSV"])).split(/\r?\n/);
    const pairs = cases.map(({ name, shown }) => [lines.find((line) => line.includes(`,"${name}",`)), `"${shown.replaceAll('"', '""')}"`]);
    assert.deepEqual(pairs.filter(([line, shown]) => !line.includes(shown)), []);
  }

  await rows(page).nth(1).click();
  await page.getByTitle("Stored as 1769860800250", { exact: true }).hover();
  assert.deepEqual(await obstacles(page, "record with a schema"), []);
  await click(page, "As stored");
  await sees(page.locator(".json"), /"day": -1,/);

  for (const filter of ['.value.day? == "1969-12-31"', ".stored.value.at? == 1769860800250"]) {
    await page.goto(records("corpus", `?by=jq&find=${encodeURIComponent(filter)}`));
    await sees(page.locator(".records"), /^1 record\b.*\btimes\b/s);
  }
});

async function produceEach(page, topic) {
  await page.goto(records(topic));
  for (const { name, subject, shown, message, in_header, is_deleted } of corpus[topic]) {
    await click(page, "Produce");
    await choose(page, "Value format", "Schema registry");
    await fill(page, "Key", name);
    await fill(page, "Value subject", subject);
    await fill(page, "Value version", is_deleted ? "1" : "");
    await fill(page, "Value", shown);
    // The picker is there for a schema with several messages.
    if (/any|map|header/.test(name) && message) await fill(page, "Value message type", message);
    await page.getByLabel("Name the value's schema in a header").setChecked(in_header);
    await sees(main(page), /It fits the schema/);
    await produce(page);
    await click(page, "Close the form");
  }
  return [...corpus[topic], ...corpus[topic]].map(({ name }) => [name, true]);
}

test("what kwire writes, new or edited, they read back equal", async (t) => {
  const page = await open(t, url, { tolerated });
  assert.deepEqual(await produceEach(page, "corpus.eu"), await serializers("read", "corpus.eu"));
  const written = await produceEach(page, "corpus");

  await page.goto(records("corpus", "?by=Key&find=protobuf-header"));
  for (const id of [6, 5]) {
    await rows(page).first().click();
    await click(page, "Edit and resend");
    await fill(page, "Value", `{"id":${id}}`);
    await produce(page);
    await page.reload();
    await sees(rows(page).first(), new RegExp(`"id":${id}`));
    written.push(["protobuf-header", id === 5]);
  }
  assert.deepEqual(await serializers("read", "corpus"), written);
});

test("the form offers subjects, makes an example, and checks as one types", async (t) => {
  await createTopic("helped");
  await own.register("helped-value", avro("Visit", { at: { type: "long", logicalType: "timestamp-millis" } }));
  await own.register("helped-shop.Refund", avro("Refund", { cents: "int" }));
  const page = await open(t, records("helped"), { tolerated });
  await click(page, "Produce");
  await choose(page, "Value format", "Schema registry");
  await click(page, "Example value");
  assert.deepEqual(JSON.parse(await page.getByLabel("Value", { exact: true }).inputValue()), { at: "2026-01-31T12:00:00.000Z" });
  await sees(main(page), /It fits the schema/);
  await fill(page, "Value subject", "refu");
  await page.getByRole("option", { name: /helped-shop.Refund\s*by the topic's and a record's name/ }).click();
  await sees(main(page), /It does not fit the Avro schema/);
  assert.deepEqual(await obstacles(page, "produce with a schema"), []);
  await fill(page, "Value subject", "json");
  await fill(page, "Value", '{"age":-1}');
  await sees(main(page), /age.*must be >=\s?0/);
  await click(page, "Preview");
  await sees(page.getByRole("alert"), /age/);
  assert.equal(await kcat(["-C", "-t", "helped", "-e", "-q"]), "");
});

test("schema files in kwire.toml hold for everybody, by topic pattern", async (t) => {
  const money = file("money.proto", 'syntax = "proto3"; package shop; message Money { int32 cents = 1; }');
  const order = file("order.proto", `\uFEFFsyntax = "proto3";\r\npackage shop;\r\nimport "${money.split("/").pop()}";\r\nmessage First {}\r\nmessage Order { Money price = 1; }\r\n`);
  const set = file("shop.desc");
  await output("python3", ["-m", "grpc_tools.protoc", "-I.", "--include_imports", `--descriptor_set_out=${set}`, order.split("/").pop()], { env });
  const formats = `[[formats]]\ntopics = ["filed.set"]\nvalue = { descriptor_set = "${set}", message = "shop.Order" }
[[formats]]\ntopics = ["filed.*"]\nvalue = { proto = "${order}", message = "Order" }
key = { avro = "${file("key.avsc", avro("Key", { id: "Id" }))}", references = ["${file("id.avsc", avro("Id", { n: "int" }))}"] }`;
  const bridge = await serve(["--config", file("kwire.toml", `[clusters.default]\nbootstrap = "${address()}"\n${formats}`)]);
  const page = await open(t, bridge.url);
  for (const topic of ["filed.set", "filed.proto"]) {
    await createTopic(topic);
    await page.goto(records(topic, "", bridge.url));
    await click(page, "Produce");
    await fill(page, "Key", '{"id":{"n":33}}');
    await fill(page, "Value", '{"price":{"cents":65}}');
    await produce(page);
    assert.equal(await kcat(["-C", "-t", topic, "-e", "-q", "-f", "%k|%s"]), "B|\n\x02\bA");
    await sees(rows(page).first(), /{"id":{"n":33}}\s+{"price":{"cents":65}}/);
  }
  await click(page, "Formats");
  await sees(main(page), /kwire.toml has values read as Protobuf shop.Order/);
  await shot(page, "formats from files");
  await choose(page, "Read values as", "Hex");
  await click(page, "Use for this topic");
  await sees(rows(page).first(), /{"id":{"n":33}}\s+0a020841/);
});
