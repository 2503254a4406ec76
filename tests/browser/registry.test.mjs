// Managing a schema registry from the page. The registry's own API confirms each change.
import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";
import { apply, change, choose, click, fill, follow, main, open, preview, rows, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { createTopic, freePort, kcat, listening, serve } from "../support/processes.mjs";
import { avro, registerMany, registry, withRegistry } from "../support/registry.mjs";

// Chromium logs each look-up that finds nothing, and each refusal.
const tolerated = /status of 40[459]/;
const framed = (id, payload) => Buffer.concat([Buffer.from([0, 0, 0, 0, id]), Buffer.from(payload)]);

async function pageOf(t, url, path = "schemas", options = { tolerated }) {
  const bridge = await serve(["--config", withRegistry(url)]);
  return open(t, `${bridge.url}/c/default/${path}`, options);
}

async function finish(page, confirm) {
  assert.match(await apply(page, { preview: false, confirm }), /Done/);
  await click(page.getByRole("dialog"), "Close");
}

test("on Apicurio, a schema is registered, judged, tried on records, compared and deleted", async (t) => {
  const own = await registry("apicurio");
  t.after(() => own.stop());
  await createTopic("visits");
  const page = await pageOf(t, own.url);
  await sees(main(page), /Mode\s+not offered.*The registry has no subjects/s);
  const outcome = await change(page, "Register a schema", { Subject: "visits-value", Schema: avro("Visit", { n: "int" }) });
  assert.match(outcome, /POST \/subjects\/visits-value\/versions 200/);
  const { id } = await own.ask("subjects/visits-value/versions/1");
  await kcat(["-P", "-t", "visits"], framed(id, "\x02\n"));
  await kcat(["-P", "-t", "visits"], framed(id, "\x04\n"));

  await follow(page, "visits-value");
  await change(page, ["More", "Set compatibility"], { Level: { option: "BACKWARD" } });
  assert.equal((await own.ask("config/visits-value")).compatibilityLevel, "BACKWARD");
  const dialog = await preview(page, "New version", { Schema: avro("Visit", { n: "int", page: "string" }) });
  await sees(dialog, /finds it incompatible.*cannot read 2 of the latest 2 records of visits.*page.*partition 0, offset 1/s);
  assert.deepEqual(await obstacles(page, "a schema that breaks readers"), []);
  assert.match(await apply(page, { preview: false }), /Refused.*409/s);
  await click(dialog, "Back");
  await fill(dialog, "Schema", avro("Visit", { n: "long", page: ["string", "<img src=x onerror=alert(1)>"] }));
  await click(dialog, "Preview");
  await sees(dialog, /finds it compatible.*under BACKWARD.*can read the latest 2 records/s);
  await finish(page);
  assert.deepEqual(await own.ask("subjects/visits-value/versions"), [1, 2]);
  await sees(page.locator(".diff"), /"int".*"long".*<img src=x/s);
  await click(page, "Look at the records of every topic");
  await sees(page.getByRole("region", { name: "Topics" }), /visits, by its name.*visits, records of version 1/s);
  assert.deepEqual(await obstacles(page, "subject"), []);

  await click(page, "More");
  assert(await page.getByRole("button", { name: "Soft-delete" }).isDisabled());
  await sees(main(page), /This registry has no mode.*This registry keeps no deleted versions/s);
  await click(page, "More");
  await choose(page, "Version", "1");
  await sees(await preview(page, ["More", "Delete for good"], { What: { option: "Version 1" } }), /used by 2 of the latest 2 records of visits/);
  await click(dialog, "Cancel");
  await choose(page, "Version", "2");
  await sees(await preview(page, ["More", "Delete for good"], { What: { option: "Version 2" } }), /used by none of the latest 2 records/);
  await finish(page, "visits-value");
  assert.deepEqual(await own.ask("subjects/visits-value/versions"), [1]);

  await own.register("money", avro("Money", { cents: "int" }));
  await follow(page, "Schemas");
  await change(page, "Register a schema", { Subject: "bill", Schema: avro("Bill", { due: "Money" }), References: { list: "Money=money" } });
  await follow(page, "bill");
  await follow(page, "money, version 1");
  await sees(page.getByRole("region", { name: "References" }), /referred to by\s+bill, version 1/);
  await sees(await preview(page, ["More", "Delete for good"], { What: { option: "All versions" } }), /is a reference of version 1 of bill/);
});

test("on the second registry there are soft deletion, modes and contexts, and Apply looks again", async (t) => {
  const own = await registry("srfake");
  await own.register("a/b c", '"string"');
  await own.register("a/b c", '"long"');
  const page = await pageOf(t, own.url);
  await change(page, "Register a schema", { Subject: ":.eu:users", Type: { option: "JSON Schema" }, Schema: '{"type":"object"}' });
  assert.equal((await own.ask("subjects/:.eu:users/versions/1")).schemaType, "JSON");
  await follow(page, ":.eu:users");
  const dialog = await preview(page, ["More", "Set mode"], { Mode: { option: "READONLY" } });
  await apply(page, { preview: false });
  assert.deepEqual([(await own.ask("mode/:.eu:users")).mode, (await own.ask("mode")).mode], ["READONLY", "READWRITE"]);
  await click(dialog, "Undo");
  await finish(page);
  await sees(main(page), /READWRITE, inherited/);

  await follow(page, "Schemas");
  await follow(page, "a/b c");
  await change(page, ["More", "Soft-delete"], { What: { option: "Version 2" } });
  const versions = (query = "") => own.ask(`subjects/a%2Fb%20c/versions${query}`);
  assert.deepEqual([await versions(), await versions("?deleted=true")], [[1], [1, 2]]);
  await choose(page, "Version", "2, soft-deleted");
  await sees(page.getByRole("region", { name: "Schema" }), /Version 2\s+"long"/);

  await sees(await preview(page, ["More", "Soft-delete"], { What: { option: "All versions" } }), /1 version/);
  await own.register("a/b c", '"double"');
  await click(dialog, "Apply");
  await sees(dialog, /has changed since the preview/);
  assert.deepEqual(await versions(), [1, 3]);
  await finish(page);
  await follow(page, "Schemas");
  await sees(main(page), /a\/b c.*soft-deleted/s);
  assert.deepEqual(await obstacles(page, "schemas"), []);
  await follow(page, "a/b c");
  await change(page, ["More", "Delete for good"], { What: { option: "All versions" } }, { confirm: "a/b c" });
  assert.equal(await versions("?deleted=true"), 404);
  await sees(main(page), /no such subject/);
});

test("10,000 subjects are listed and searched with no request for each", async (t) => {
  const own = await registry("srfake");
  await registerMany(own, 10_000);
  const [page, asked] = [await pageOf(t, own.url, "topics"), new Set()];
  page.on("request", (request) => request.url().includes("/registry/") && asked.add(request.url().split("/registry/")[1]));
  await follow(page, "Schemas");
  await sees(main(page), /10,000 subjects/);
  await fill(page, "Filter subjects", "c-9999");
  await sees(main(page), /1 of 10,000 subjects.*topic-9999-value/s);
  assert.deepEqual([...asked].sort(), ["config", "mode", "subjects", "subjects?deleted=true"]);
  await page.getByRole("button", { name: /^Wire/ }).click();
  await sees(page.locator(".drawer"), /GET \/subjects 200/);
});

test("a registry that is down, slow or answers HTML is named, and records show as bytes", async (t) => {
  await createTopic("unregistered");
  await kcat(["-P", "-t", "unregistered"], framed(9, "abc\n"));
  const standIn = async (handle) => `http://127.0.0.1:${await listening(createServer(handle))}`;
  const faults = [
    [`http://127.0.0.1:${await freePort()}`, /schema registry cannot be reached: Connection refused/],
    [await standIn(() => {}), /schema registry did not answer within 6 s/],
    [await standIn((_, response) => response.end("<html><script>alert(1)</script>Sign in")), /schema registry did not answer with JSON.*Check its URL/],
  ];
  for (const [url, message] of faults) {
    const page = await pageOf(t, url, "topics/unregistered/records", { tolerated: /status of 502/ });
    await rows(page).first().click();
    await sees(page.getByRole("region", { name: "Record", exact: true }), new RegExp(`${message.source}.*0000000009616263`, "s"));
    await follow(page, "Schemas");
    await sees(page.getByRole("alert"), message);
    await shot(page, "registry in trouble");
    await page.goto("about:blank");
  }
});
