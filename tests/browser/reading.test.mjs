// The records page writes what it showed, says what it left out, and reads within bounds.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { apply, choose, click, downloaded, fill, main, open, rendererPeak, rows, sees, shot } from "../support/browser.mjs";
import { address, createTopic, eventually, file, java, kcat, lines, root, serve, tool } from "../support/processes.mjs";

const { url } = await serve(["--bootstrap", address()]);
const at = (t, topic, query = "") => open(t, `${url}/c/default/topics/${topic}/records${query}`, { viewport: { width: 1280, height: 720 } });
const sample = (name) => `${root}/shared/tests/files/${name}`;
const read = (topic, format) => kcat(["-C", "-t", topic, "-e", "-q", "-f", format]);

test("an edited Avro record keeps its union's branch, and the preview shows it as it will be read", async (t) => {
  await createTopic("unioned");
  await kcat(["-P", "-t", "unioned", file("event", Buffer.from("02020241", "hex"))]);
  const record = (name, fields) => ({ type: "record", name, fields });
  const branches = ["Created", "Cancelled"].map((name) => record(name, [{ name: "order", type: "string" }]));
  const page = await at(t, "unioned");
  await click(page, "Formats");
  await choose(page, "Read values as", "Avro");
  await fill(page, "Value schema", JSON.stringify(record("R", [{ name: "id", type: "long" }, { name: "event", type: branches }])));
  await click(page, "Use for this topic");
  await rows(page).filter({ hasText: "Cancelled" }).click();
  await click(page, "Edit and resend");
  await fill(page, "Value", (await page.getByLabel("Value", { exact: true }).inputValue()).replace("1", "2"));
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /as it will be read back \(Avro\).*"id": 2.*Cancelled/s);
  await shot(page, "read back");
  assert.match(await apply(page, { preview: false }), /Done/);
  assert.equal(Buffer.from(await read("unioned", "%s")).toString("hex"), "0202024104020241");
});

test("an export has the rows that the filter leaves, whole, and Older begins at the top", async (t) => {
  await createTopic("sieved");
  const long = (n) => `${"x".repeat(400)} number-${n}.`;
  await kcat(["-P", "-t", "sieved"], lines(200, long));
  const page = await at(t, "sieved");
  await rows(page).first().waitFor();
  // A link may have the table's own filter, which is otherwise not shown.
  await page.goto(`${page.url()}?q=number-150.`);
  await eventually(async () => assert.equal(await rows(page).count(), 1));
  assert.equal(JSON.parse(await downloaded(page, ["Export", "These as JSON Lines"])).value, long(150));
  assert((await downloaded(page, ["Export", "These columns as CSV"])).includes(long(150)));
  await fill(page, "Filter records", "");
  await rows(page).nth(5).hover();
  await page.mouse.wheel(0, 5000);
  await sees(page.locator(".records"), /\s100\s/);
  await click(page, "Older");
  await sees(rows(page).first(), /\s99\s/);
});

test("an import is refused by its line, or asks what to do with partitions that differ", async (t) => {
  await createTopic("imported", 6);
  const page = await at(t, "imported");
  const upload = (path) => page.locator("input[type=file]").setInputFiles(path);
  await upload(sample("records-one-latin1-byte.jsonl"));
  await sees(main(page), /line 2/i);
  await upload(sample("records-kcat-J.jsonl"));
  await sees(page.getByRole("dialog"), /The file's partitions are not this topic's/);
  await choose(page, "Timestamps", "Now");
  assert.match(await apply(page), /Done/);
  const payloads = readFileSync(sample("records-kcat-J.jsonl"), "utf8").trim().split("\n").map((line) => JSON.parse(line).payload ?? "");
  assert.deepEqual((await read("imported", "%s\n")).slice(0, -1).split("\n").sort(), payloads.sort());
});

test("an empty result says why: an open transaction, a filter that fails, a paused tail", async (t) => {
  await java(`${root}/tests/support/Records.java`, [address(), "transact", "held-back"]).ended;
  const page = await at(t, "held-back", "?by=text&find=absent");
  await sees(main(page), /open transaction.*No record was found in the part that was read/s);
  await createTopic("unfit");
  await kcat(["-P", "-t", "unfit"], "words\n");
  await page.goto(`${url}/c/default/topics/unfit/records?by=jq&find=.value.n`);
  await sees(main(page), /jq expression fails.*No record was found in the part that was read/s);
  await page.goto(`${url}/c/default/topics/unfit/records?from=live`);
  await sees(main(page), /Live\. 0 records/);
  await click(page, "Pause");
  await sees(main(page), /Paused\. 0 records/);
});

test("forty batches that each inflate to 60 MiB are browsed in under 500 MB", async (t) => {
  await createTopic("inflating");
  t.after(() => tool("TopicCommand", "--delete", "--topic", "inflating"));
  const zeros = file("zeros", Buffer.alloc(60 << 20));
  const limits = ["message.max.bytes=70000000", "batch.num.messages=1", "queue.buffering.max.kbytes=200000"].flatMap((it) => ["-X", it]);
  await kcat(["-P", "-t", "inflating", "-z", "zstd", ...limits, ...Array(40).fill(zeros)]);
  const page = await at(t, "inflating");
  await eventually(async () => assert.match(await main(page).innerText(), /40 records/), 180);
  await shot(page, "inflating");
  const peak = await rendererPeak();
  t.diagnostic(`${Math.round(peak / 1e6)} MB at the peak`);
  assert(peak < 500e6, `${peak} bytes`);
});

test("a page of a topic with 1,000 partitions moves under 5 MB", async (t) => {
  await createTopic("broad", 1000);
  t.after(() => tool("TopicCommand", "--delete", "--topic", "broad"));
  // Ten rounds, each of which gives every partition a batch of about ten records of 1 kB.
  for (let round = 0; round < 10; round++) {
    await kcat(["-P", "-t", "broad", "-K|"], lines(10_000, (n) => `${round}-${n}|${"x".repeat(1000)}`));
  }
  const page = await at(t, "absent");
  let moved = 0;
  page.on("websocket", (socket) => ["framesent", "framereceived"].forEach((event) => socket.on(event, ({ payload }) => (moved += payload.length))));
  await page.goto(`${url}/c/default/topics/broad/records`);
  await sees(main(page), /100 records/);
  const first = moved;
  await click(page, "Older");
  await page.getByRole("button", { name: "Newer" }).waitFor();
  t.diagnostic(`${first} bytes for the first page, and ${moved - first} for the next`);
  assert(first < 5e6 && moved - first < 5e6);
});
