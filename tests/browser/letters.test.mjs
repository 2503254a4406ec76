// Reading records, by keyboard alone. dead-letters.jsonl has the headers that spring-kafka 4.1.3 and Connect 4.3.2 made.
import assert from "node:assert/strict";
import { test } from "node:test";
import { main, open, sees, shot } from "../support/browser.mjs";
import { applied, press, previewed, upload } from "../support/keyboard.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, createTopic, eventually, file, kcat, lines, root, serve, tool } from "../support/processes.mjs";

const { url } = await serve(["--bootstrap", address()]);
const at = (t, path) => open(t, `${url}/c/default/topics/${path}`, { viewport: { width: 1280, height: 800 } });
const record = (page) => page.getByRole("region", { name: "Record", exact: true });

await createTopic("parcels");
const parcel = (n) => `parcel-${n}|{"id":2022011800000000${10 + n},"to":{"city":"${n % 20 ? "Oslo" : "Zürich"}","zip code":${n}},"price":1.00,"note":"ring\\ntwice"}`;
await kcat(["-P", "-t", "parcels", "-K|", "-H", "source=web"], lines(60, parcel));

test("a record opens in place, a field becomes a column and a filter, and two records are compared", async (t) => {
  const page = await at(t, "parcels/records");
  await press(page, "parcel-40");
  await sees(page.locator("tr.picked + tr"), /"id": 202201180000000050,.*"price": 1\.00,\s+"note": "ring\ntwice".*source\s+web/s);
  assert.equal(await page.getByRole("searchbox").count(), 0);
  assert.deepEqual(await obstacles(page, "open record"), []);
  await press(page, 'Show value.to."zip code" as a column');
  await sees(page.locator("tr.picked"), /parcel-40\s+40\s/);
  await press(page, '"to": {');
  await sees(record(page), /^(?!.*Zürich)/s);
  await press(page, '"to": {', "Find records with this value.to.city");
  await sees(main(page), /60 records read.*Finished.*3 records/s);
  await page.reload();
  await sees(page.locator(".records"), /3 records.*zip code.*parcel-40.*parcel-20.*parcel-0/s);

  await press(page, "parcel-20", "Compare", "parcel-0");
  await sees(page.getByRole("table", { name: "Differences" }), /key\s+parcel-20\s+parcel-0\s+value.id\s+202201180000000030\s+202201180000000010\s+value.to."zip code"\s+20\s+0$/);
  await shot(page, "compared");
  await press(page, "Find records with this value.id");
  await sees(main(page), /Finished.*1 record\b/s);

  await press(page, "See the bytes");
  await eventually(async () => {
    const { y } = await record(page).locator(".inspector").boundingBox();
    assert(y >= 0 && y < 500, `the bytes are at ${y} px`);
  });
  await shot(page, "bytes in place");
  await press(page, "Copy its link");
  await sees(record(page), /Copied/);
  await page.goto(await page.evaluate(() => navigator.clipboard.readText()));
  assert.equal(page.url(), `${url}/c/default/topics/parcels/records/0/0`);
  await sees(record(page), /parcel-0.*Zürich/s);
});

test("Spring's and Connect's dead letters lead to the record that failed", async (t) => {
  await createTopic("parcels.dead");
  const page = await at(t, "parcels.dead/records?from=oldest");
  await upload(page, "Import records", `${root}/tests/browser/dead-letters.jsonl`);
  await previewed(page, { isForm: false });
  await applied(page);
  assert.match(await kcat(["-C", "-e", "-q", "-t", "parcels.dead", "-f", "%k\n"]), /^by-spring\nby-connect\n$/);

  for (const [key, offset, headers] of [["by-spring", 42, /original-partition\s+0\n.*original-offset\s+42\n.*original-timestamp\s+2026-/s], ["by-connect", 7, /errors.offset\s+7\n/]]) {
    await page.goto(`${url}/c/default/topics/parcels.dead/records?from=oldest`);
    await press(page, key);
    await sees(record(page), /gave up on the record in.*IllegalStateException: .*no such street/s);
    await sees(page.getByRole("table", { name: "Headers" }), headers);
    await sees(page.getByRole("table", { name: "Headers" }), /no such street\n\tat /);
    assert.deepEqual(await obstacles(page, `dead letter ${key}`), []);
    await press(page, `parcels, partition 0, offset ${offset}`);
    await sees(record(page), new RegExp(`parcel-${offset}\\b`));
  }
});

test("a link to a record that is not there says what became of it", async (t) => {
  const starts = { version: 1, partitions: [{ topic: "parcels", partition: 0, offset: 5 }] };
  await tool("DeleteRecordsCommand", "--offset-json-file", file("starts.json", JSON.stringify(starts)));
  const page = await at(t, "parcels/records/0/4");
  await sees(main(page), /has been deleted: parcels-0 now starts at offset 5/);
  for (const [place, said] of [["0/60", /the next in parcels-0 gets offset 60/], ["3/0", /no partition 3/], ["0/x", /are numbers/]]) {
    await page.goto(`${url}/c/default/topics/parcels/records/${place}`);
    await sees(main(page), said);
  }
});
