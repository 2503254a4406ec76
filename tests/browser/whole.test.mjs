// Searching, counting, exporting and profiling all of a topic, and following one id through several.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { choose, click, downloaded, fill, follow, main, open, rows, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, createTopic, eventually, file, java, jsonLines, kcat, lines, port, root, serve, tool } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";

const { url } = await serve(["--bootstrap", address()]);
const records = (topic, query = "", base = url) => `${base}/c/default/topics/${topic}/records${query}`;
const at = (t, address) => open(t, address, { viewport: { width: 1280, height: 800 } });
const tick = (scope, label) => scope.getByLabel(label, { exact: true }).check();
const read = async (topic, format = "%p %o %T %k %s %h\n") => (await kcat(["-C", "-t", topic, "-e", "-q", "-f", format])).trim().split("\n").sort();
const shown = async (page) => jsonLines(await downloaded(page, ["Export", "These as JSON Lines"]));
const numbers = (found) => found.map((it) => JSON.parse(it.value).n).sort((a, b) => a - b);
const every = (step, count, first = 0) => Array.from({ length: count }, (_, n) => first + n * step);

// 6,000 records in each codec. Every thousandth is from Zürich, which is written as Python does.
const noise = (n) => createHash("sha512").update(`${n}`).digest("hex").repeat(5);
const entry = (n) => `account-${n % 5 ? n : "hot"}|{"n":${n},"city":"${n % 1000 ? "Oslo" : "Z\\u00fcrich"}","noise":"${noise(n)}"}`;
await tool("TopicCommand", "--create", "--topic", "journal", "--replica-assignment", "1,1,1");
const moments = [];
for (const [place, codec] of ["none", "gzip", "snappy", "lz4", "zstd"].entries()) {
  await kcat(["-P", "-t", "journal", "-K|", "-z", codec, "-H", `codec=${codec}`], lines(6000, (n) => entry(place * 6000 + n)));
  moments.push(new Date(Date.now() + 1).toISOString());
  await sleep(5);
}

/** A bridge that gets no Fetch reply after the first, until `isOpen` is set. */
async function stalling() {
  const held = { fetches: 0, isOpen: false };
  const gate = await proxy(port(), { reply: (it, { key }) => (key === 1 && !held.isOpen && ++held.fetches > 1 ? null : it) });
  const bridge = await serve(["--bootstrap", address(), "--map", `${address()}=${gate.address}`]);
  return Object.assign(held, { url: bridge.url });
}

test("the sieve finds what the broker's own bytes give, and moves a small part of them", async (t) => {
  const page = await at(t, url);
  let moved = 0;
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => (moved += payload.length)));
  const searches = [
    ["by=text&find=Zürich", every(1000, 30)],
    ["by=regex&find=\"n\":2999\\d,", every(1, 10, 29_990)],
    ["by=key&find=account-12346", [12_346]],
    ['by=jq&find=.value.city == "Zürich" and .value.n > 26000', every(1000, 3, 27_000)],
  ];
  for (const [query, expected] of searches) {
    const bytes = [];
    for (const unsieved of ["", "&unsieved=1"]) {
      moved = 0;
      await page.goto(records("journal", `?${query}${unsieved}`));
      await sees(main(page), /30,000 records read.*Finished/);
      assert.deepEqual(numbers(await shown(page)), expected, query + unsieved);
      bytes.push(moved);
    }
    assert(bytes[0] * 10 < bytes[1], `${query}: ${bytes}`);
  }
  await page.goto(records("journal", "?by=text&find=Zürich"));
  await sees(main(page), /Finished/);
  await page.getByRole("button", { name: /^Wire/ }).click();
  await sees(page.getByRole("complementary"), /narrowed by the sieve/);
});

test("the sieve keeps aborted records apart from committed ones", async (t) => {
  await java(`${root}/tests/support/Records.java`, [address(), "transact", "sieved-transactions"]).ended;
  const page = await at(t, records("sieved-transactions", "?by=regex&find=ted$"));
  await sees(main(page), /3 records read.*Finished/);
  assert.deepEqual((await shown(page)).map((it) => it.value), ["committed"]);
  await page.goto(`${page.url()}&aborted=1`);
  await sees(main(page), /Finished.*2 records/s);
  assert.deepEqual((await shown(page)).map((it) => [it.value, it.status]), [["aborted", "Aborted"], ["committed", undefined]]);
});

test("a search takes an end, any case, several conditions and an order, and its count has no cap", async (t) => {
  const page = await at(t, records("journal", "?from=oldest"));
  await fill(page, "Find", "ZÜRICH");
  await click(page, "Read");
  await sees(main(page), /Finished.*There are no such records/s);
  await tick(page, "Ignore case");
  await click(page, "Add a condition");
  const further = page.getByRole("group", { name: "Further condition" });
  await choose(further, "And by", "Header");
  await fill(further, "And", "codec=gzip");
  await tick(further, "Not");
  await tick(page, "Up to a time");
  await fill(page, "Until", moments[2]);
  await tick(page, "Newest first");
  await click(page, "Read");
  await eventually(() => assert.match(page.url(), /until=/));
  await page.reload();
  await sees(main(page), /18,000 records read.*Finished/);
  assert.deepEqual(numbers(await shown(page)), [...every(1000, 6), ...every(1000, 6, 12_000)]);
  await sees(rows(page).first(), /"n":17000/);
  assert.deepEqual(await obstacles(page, "search with conditions"), []);

  await page.goto(records("journal", `?from=time&at-position=${moments[3]}&until=${moments[0]}`));
  await sees(main(page), /end is not after the start/);
  await page.goto(records("journal", "?from=oldest&by=text&find=Oslo"));
  await sees(main(page), /29,970 of 30,000 records match\. The page keeps 10,000.*Finished/);
});

test("an export has all that kcat reads, and a large file is imported as it is read", async (t) => {
  const page = await at(t, records("journal"));
  await sees(main(page), /100 records/);
  const exported = await downloaded(page, ["Export", "Export all as JSON Lines"]);
  await sees(main(page), /Exported 30,000 records/);
  await shot(page, "exported");
  const line = (it) => `${it.partition} ${it.offset} ${it.timestamp} ${it.key} ${it.value} ${it.headers.map(({ key, value }) => `${key}=${value}`)}`;
  const original = await read("journal");
  assert.deepEqual(jsonLines(exported).map(line).sort(), original);

  await page.goto(records("journal", "?by=text&find=Oslo"));
  const csv = await downloaded(page, ["Export", "Export all as CSV"]);
  assert.equal(csv.trim().split("\r\n").length, 1 + 29_970);

  await createTopic("journal-imported", 3);
  await page.goto(records("journal-imported"));
  const [dialog, upload] = [page.getByRole("dialog"), (text) => page.locator("input[type=file]").setInputFiles(file("journal.jsonl", text))];
  await upload(`${exported}{"value":"a slip}\n`);
  await click(dialog, "Preview");
  await sees(dialog, /line 30,?001/i);
  await click(dialog, "Cancel");
  await upload(`\uFEFF${exported.replaceAll("\n", "\r\n")}`);
  await sees(dialog, /Import a large file/);
  await click(dialog, "Preview");
  await sees(dialog, /30,000 records more/);
  await click(dialog, "Apply");
  await sees(dialog, /Done: 30,000 records copied/);
  assert.deepEqual(await read("journal-imported"), original);
});

test("an export that is cancelled says that it is cut, in its name and in its last line", async (t) => {
  const bridge = await stalling();
  const page = await at(t, records("journal", "?from=oldest&by=jq&find=(", bridge.url));
  await click(page, ["Export", "Export all as JSON Lines"]);
  await sees(main(page), /Nothing was exported/);

  bridge.isOpen = true;
  await page.goto(records("journal", "", bridge.url));
  await sees(main(page), /100 records/);
  Object.assign(bridge, { isOpen: false, fetches: -1 });
  await click(page, ["Export", "Export all as JSON Lines"]);
  await sees(main(page), /Exporting: [1-9][\d,]* records/);
  await shot(page, "exporting");
  await click(page, "Cancel the export");
  await sees(main(page), /The export is cut.*it was cancelled/);
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, "Save this part")]);
  assert.equal(download.suggestedFilename(), "journal.cut.jsonl");
  const part = jsonLines(readFileSync(await download.path(), "utf8"));
  assert.deepEqual(part.pop(), { version: 1, cut: "it was cancelled" });
  await sees(main(page), new RegExp(`has only a part: ${part.length.toLocaleString("en")} records`));
  assert(part.length < 30_000);

  // The part may have any of three partitions. With four, the import asks about them whichever it has.
  await createTopic("journal-part", 4);
  await page.goto(records("journal-part"));
  await page.locator("input[type=file]").setInputFiles(await download.path());
  await click(page.getByRole("dialog"), "Preview");
  await sees(page.getByRole("dialog"), /cut.*it was cancelled/s);
});

test("a profile has the hot key, the codecs, the tombstones and the skew", async (t) => {
  await kcat(["-P", "-t", "journal-imported", "-K|", "-Z"], "account-1|\naccount-2|\n");
  const page = await at(t, records("journal"));
  await click(page, "Profile");
  const profile = page.getByRole("region", { name: "Profile" });
  await sees(profile, /Records\s+30,000.*Different keys\s+24,001.*Tombstones\s+0.*Of the whole topic/s);
  await sees(profile.getByRole("table", { name: "Hot key" }), /account-hot\s+6,000/);
  await sees(profile.getByRole("table", { name: "Codec" }), /gzip.*lz4.*none.*snappy.*zstd/s);
  const partitions = await read("journal", "%p\n");
  const counts = ["0", "1", "2"].map((index) => partitions.filter((it) => it === index).length);
  await sees(profile, new RegExp(`Skew\\s+${(Math.max(...counts) / 10_000).toFixed(1)}×`));
  assert.deepEqual(await obstacles(page, "profile"), []);
  await page.goto(records("journal-imported", "?profile=whole"));
  await sees(profile, /Tombstones\s+2\b/);
});

test("a key is followed through several topics, with the delay between its hops", async (t) => {
  const began = Date.now() - 3_600_000;
  const hops = { "trip.booked": [0, "trip-7", "{}"], "trip.paid": [1500, "trip-7", "{}"], "trip.mailed": [61_500, "mail-1", '{"about":"trip-7"}'] };
  const page = await at(t, url);
  for (const [topic, [after, key, value]] of Object.entries(hops)) {
    await createTopic(topic);
    await page.goto(records(topic));
    const both = [key, "trip-8"].map((key, n) => JSON.stringify({ timestamp: began + after, key, value: n ? "{}" : value }));
    await page.locator("input[type=file]").setInputFiles(file("hops.jsonl", both.join("\n")));
    await click(page.getByRole("dialog"), "Apply");
    await sees(page.getByRole("dialog"), /Done/);
  }
  await page.goto(records("trip.booked"));
  await rows(page).filter({ hasText: "trip-7" }).click();
  await follow(page, "Follow this key");
  await sees(main(page), /1 record in 1 topic/);

  const find = `${url}/c/default/find?key=trip-7&topics=trip.mailed,trip.paid,trip.booked`;
  await page.goto(find);
  await sees(main(page), /2 records in 2 topics.*It is not in trip.mailed/);
  await choose(page, "Look in", "Keys, values and headers");
  await click(page, "Follow");
  await sees(page.locator(".records"), /trip.booked.*1\.5 seconds\s+trip.paid.*1 minute\s+trip.mailed/s);
  assert.deepEqual(await obstacles(page, "find"), []);
  await page.goto(`${find},absent&from=${new Date(began + 1000).toISOString()}`);
  await sees(main(page), /In absent, it could not be searched.*1 record in 1 topic/s);
});

test("a tail follows partitions that are added, and a search notices that its topic was made again", async (t) => {
  await createTopic("growing");
  const page = await at(t, records("growing", "?from=live"));
  await sees(main(page), /Live\. 0 records/);
  await tool("TopicCommand", "--alter", "--topic", "growing", "--partitions", "2");
  await kcat(["-P", "-t", "growing", "-p", "1"], "in the new one\n");
  await sees(main(page), /grown to 2 partitions.*in the new one/s);

  const make = async (text) => {
    await tool("TopicCommand", "--create", "--topic", "remade", "--replica-assignment", "1");
    await kcat(["-P", "-t", "remade"], lines(20_000, (n) => `${text} ${n} ${noise(n)}`));
  };
  await make("first");
  const bridge = await stalling();
  await page.goto(records("remade", "?from=oldest&by=text&find=second", bridge.url));
  await eventually(() => assert(bridge.fetches > 1));
  await tool("TopicCommand", "--delete", "--topic", "remade");
  await make("second");
  bridge.isOpen = true;
  await sees(main(page), /deleted and made again.*No record was found in the part that was read/s);
});
