// The lab and the lessons with no cluster: from the bridge, or from the folder that KWIRE_STATIC names, where `trunk build` left them.
import assert from "node:assert/strict";
import { readFileSync, truncateSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { test } from "node:test";
import { choose, click, field, fill, follow, main, open, sees, shot } from "../support/browser.mjs";
import { longCapture } from "../support/captures.mjs";
import { eventually, file, freePort, kwire, listening, root, serve } from "../support/processes.mjs";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm", ".svg": "image/svg+xml" };

/** `folder` under a path of its own, on a file server that knows nothing of kwire. */
async function onFileServer(folder) {
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, "http://x").pathname.replace(/\/$/, "/index.html");
    const body = path.startsWith("/course/") && (await readFile(`${folder}${path.slice("/course".length)}`).catch(() => null));
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(path)] ?? "application/octet-stream" }).end(body || "");
  });
  const site = `http://127.0.0.1:${await listening(server)}/course/`;
  return { urlOf: (path) => `${site}?at=${path}`, entryOf: (part) => `${site}${part}/` };
}

/** A bridge whose broker is not there. */
async function onBridge() {
  const { url } = await serve(["--bootstrap", `127.0.0.1:${await freePort()}`]);
  const urlOf = (path) => `${url}/${path}`;
  return { urlOf, entryOf: urlOf };
}

const { urlOf, entryOf } = process.env.KWIRE_STATIC ? await onFileServer(process.env.KWIRE_STATIC) : await onBridge();
const lessonFile = (name) => `${root}/assets/lessons/${name}`;
const byte = (page, at) => page.locator(`.digits [data-at="${at}"]`);
const selected = async (page) => (await page.locator(".digits .selected").allInnerTexts()).join(" ");
const detail = (page) => page.locator(".detail");
const upload = (page, path) => page.locator("input[type=file]").setInputFiles(path);

async function copied(page, label) {
  await click(page, label);
  await page.getByText("Copied").first().waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

test("tree and hex select each other, and an edit of either moves the other", async (t) => {
  const page = await open(t, entryOf("lab"));
  await click(page, "Try an example");
  await field(page, "body.topics[0].name").click();
  assert.equal(await selected(page), "07 6f 72 64 65 72 73");
  await sees(detail(page), /compact string · v0\+.*The topic's name.*0x07 → 7 → length 6/s);
  await shot(page, "inspector");
  await page.keyboard.press("ArrowUp");
  await sees(detail(page), /topics\[0\]\.topicId/);
  await byte(page, 11).click();
  await page.keyboard.press("ArrowRight");
  await sees(page.locator("[aria-selected=true]"), /clientId/);

  await byte(page, 11).click();
  await page.keyboard.type("2a");
  await sees(field(page, "header.correlationId"), /42/);
  await field(page, "body.topics[0].name").click();
  await fill(page, "Value", "x".repeat(149));
  await click(page, "Set");
  await sees(detail(page), /0x96 0x01 → 150 → length 149/);
  await sees(field(page, "size"), /188/);
  await byte(page, 20).click();
  await page.keyboard.type("03");
  await sees(main(page), /stop making sense at offset \d+, in body\.topics\[1\]\.topicId: expected a UUID/);
  await sees(field(page, "body.topics[0].name"), /xxx/);
});

test("a frame is copied, and its link opens it elsewhere", async (t) => {
  const page = await open(t, urlOf("lab"));
  await fill(page, "Bytes to inspect", "[0, 0, 0, 9, 0, 35]");
  await click(page, "Heartbeat v0");
  await sees(field(page, "body.errorCode"), /UNSUPPORTED_VERSION/);
  const link = await copied(page, "Copy link");
  assert(link.startsWith(`${urlOf("lab")}#v=1&response=Heartbeat:0&frame=`), link);
  const other = await open(t, link);
  await sees(field(other, "header.correlationId"), /9/);
  assert.equal(await copied(other, "Copy hex"), "00000006000000090023");
  await other.reload();
  assert.deepEqual(JSON.parse(await copied(other, "Copy JSON")).body, { errorCode: 35 });
});

test("a request is built from its form, and slid across versions", async (t) => {
  const page = await open(t, urlOf("lab/reference"));
  await follow(page, "Metadata");
  await sees(main(page), /First flexible version\s+v9.*allowAutoTopicCreation.*merely asking/s);
  await shot(page, "reference");
  await click(page, "Build a request");
  await click(page, "Add to topics");
  await page.getByLabel("topics.0.name", { exact: true }).pressSequentially("orders");
  await click(page, "Add an unknown tag to topics.0._unknownTaggedFields");
  await sees(page.locator(".tree"), /"orders".*tag 100/s);
  await page.getByLabel("Version", { exact: true }).fill("10");
  await click(page, "Compare versions");
  await sees(page.locator(".summary"), /From v8 to v10.*Appeared\s+topics\.topicId\s+Went\s+nothing/s);
  await page.getByLabel("Right version").fill("11");
  await sees(page.locator(".slider"), /Went\s+includeClusterAuthorizedOperations.*Classic.*compact lengths save 4 bytes/s);
  await shot(page, "slider");
});

test("a session is opened, its batches decompress, and it is saved again", async (t) => {
  const page = await open(t, urlOf("lab"));
  await upload(page, lessonFile("batches.jsonl"));
  await page.locator("tbody tr", { hasText: "Produce" }).last().click();
  await click(page, "Request");
  const batch = "body.topicData[0].partitionData[0].records.batch[0]";
  await page.locator(".tree").evaluate((it) => it.scrollTo(0, 350));
  await sees(field(page, `${batch}.crc`), /matches/);
  await field(page, `${batch}.attributes`).click();
  await sees(detail(page), /bit 0–2\s+100\s+compression: zstd.*bit 7–15/s);
  await field(page, `${batch}.compressedRecords`).click();
  await click(page, "Decompress");
  await sees(field(page, "decompressed.record[0].value"), /hello, hello/);
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, "Save session")]);
  assert.equal(readFileSync(await download.path(), "utf8"), readFileSync(lessonFile("batches.jsonl"), "utf8"));

  await upload(page, `${root}/tests/offline/kcat.pcapng`);
  await sees(main(page), /ApiVersions.*127\.0\.0\.1:\d+ → .*Metadata/s);
  const huge = file("huge.pcap", "");
  truncateSync(huge, 2 ** 28 + 1);
  await upload(page, huge);
  await sees(main(page), /over the limit of 256 MiB/);
});

test("a 10 MB frame draws only what is in view, and its last byte finds its field", async (t) => {
  const topics = Array.from({ length: 250_000 }, (_, index) => ({ name: `a-topic-with-a-rather-long-name-${1_000_000 + index}` }));
  const { out } = await kwire(["encode", file("big.json", JSON.stringify({ api: "Metadata", version: 1, direction: "request", body: { topics } }))]);
  assert(out.length > 20_000_000);
  const page = await open(t, urlOf("lab"));
  await upload(page, file("big.bin", Buffer.from(out.trim(), "hex")));
  await byte(page, 0).click();
  await page.keyboard.press("End");
  await sees(field(page, "body.topics[249999].name"), /1249999/);
  assert.match(await selected(page), /39 39 39$/);
  assert((await page.locator(".inspector *").count()) < 2000);
});

test("every lesson can be finished, and a wrong answer is told why", async (t) => {
  const page = await open(t, entryOf("learn"));
  const names = JSON.parse(readFileSync(lessonFile("index.json")));
  for (const lesson of names.map((name) => JSON.parse(readFileSync(lessonFile(`${name}.json`))))) {
    await page.getByRole("link", { name: lesson.title }).click();
    for (const [index, step] of lesson.steps.entries()) {
      await page.getByRole("heading", { name: step.title, exact: true }).waitFor();
      if (step.show) await sees(detail(page).locator("b"), new RegExp(`${step.show.select.split(".").pop()}$`));
      if (step.exercise) {
        await click(page, "Check");
        await sees(page.locator(".exercise [role=alert]"), /^(size|header\.|body\.)\S* is .*\. [A-Z0-9-]/);
        await fill(page, "Your bytes", step.exercise.solution.join("\n"));
        await click(page, "Check");
        await sees(page.locator(".exercise"), /Correct\./);
      }
      if (["A record", "Go compact"].includes(step.title)) await shot(page, `lesson ${step.title}`);
      await follow(page, index + 1 < lesson.steps.length ? "Next step" : "Finish");
    }
  }
  await page.reload();
  await sees(main(page), new RegExp(`(2 of 2 exercises solved.*){${names.length}}`, "s"));
});

test("a cut reply, a whole packet and frames in a row are taken for what they are", async (t) => {
  const page = await open(t, urlOf("lab"));
  const paste = (name) => fill(page, "Bytes to inspect", readFileSync(`${root}/shared/tests/files/${name}`, "utf8"));
  await paste("cut-metadata-reply.hex");
  await sees(main(page), /cut short: 10 bytes missing.*Metadata v/s);
  await shot(page, "cut reply");
  await paste("whole-packet.txt");
  await sees(main(page), /whole packet.*Produce v7 request/s);
  assert.doesNotMatch(await main(page).innerText(), /CRC does not match/);
  await page.locator(".tree").evaluate((it) => it.scrollTo(0, it.scrollHeight));
  await page.locator('[data-path$=".value"]').first().click();
  await page.locator(".digits .selected").last().click();
  await page.keyboard.type("00");
  await sees(main(page), /The CRC does not match/);
  await paste("two-frames.hex");
  await eventually(async () => assert.equal(await page.locator(".session tbody tr[tabindex]").count(), 2));

  await page.locator(".session tbody tr[tabindex]").first().click();
  await page.locator(".exchange").waitFor();
  await upload(page, lessonFile("batches.jsonl"));
  await sees(page.locator(".session"), /Produce/);
  assert.equal(await page.locator(".exchange").count(), 0);
  await upload(page, file("broken.jsonl", '{"kwire":"session","version":1}\n{'));
  await page.getByRole("alert").waitFor();
  assert.equal(await page.locator(".session").count(), 0);
});

test("a conversation is drawn as a diagram that folds what is idle, and an arrow leads to its bytes", async (t) => {
  const page = await open(t, urlOf("lab"));
  await upload(page, lessonFile("rebalances.jsonl"));
  await sees(page.locator(".faults"), /2 findings\s+The group packers rebalanced\s+The group sorters rebalanced/);
  await click(page, "Diagram");
  const diagram = page.locator(".sequence");
  await sees(diagram, /packer-1\s+packer-2\s+sorter-1\s+sorter-2\s+broker 3\s+broker 1.*1 heartbeat.*The group is rebalancing/s);
  await diagram.getByRole("button", { name: /The group is rebalancing/ }).click();
  await sees(field(page, "body.errorCode"), /REBALANCE_IN_PROGRESS/);
  await shot(page, "diagram");
  await page.getByLabel("Fold heartbeats and empty fetches").uncheck();
  await eventually(async () => assert.doesNotMatch(await diagram.innerText(), /1 heartbeat/));
  await choose(page, "Client", "sorter-2 on 127.0.0.1");
  await sees(diagram.locator(".heads"), /^sorter-2\s+broker 1$/);
});

test("a capture of 100,000 exchanges draws only what is in view, and its last arrow can be reached", async (t) => {
  const page = await open(t, urlOf("lab"));
  await upload(page, longCapture(100_000));
  await sees(page.locator(".session"), /100,000 exchanges/);
  await click(page, "Diagram");
  await page.locator(".sequence .scroller").evaluate((it) => it.scrollTo(0, it.scrollHeight));
  await page.locator(".sequence .line", { hasText: ":39.999" }).last().click();
  await sees(field(page, "header.correlationId"), /99999/);
  assert((await page.locator(".session *").count()) < 400);
});

test("an answer and a draft outlast a reload, a secret does not, and codes have names", async (t) => {
  const page = await open(t, urlOf("learn/shares"), { tolerated: /404/ });
  const { solution } = JSON.parse(readFileSync(lessonFile("shares.json"))).steps[4].exercise;
  await follow(page, "5. Give a record back");
  await fill(page, "Your bytes", ["", "# \\x00", solution[0].slice(1), ...solution.slice(1)].join("\n"));
  await click(page, "Check");
  await sees(page.locator(".exercise [role=alert]"), /line 3: there are \d+ hex digits/);
  await fill(page, "Your bytes", ["# not \\x00", ...solution].join("\n"));
  await page.reload();
  await click(page, "Check");
  await sees(page.getByRole("navigation", { name: "Steps" }), /Give a record back\s+✓/);
  await page.getByText("The whole conversation").click();
  await sees(page.locator(".sequence"), /Join workers.*Lend me records/s);
  await page.goto(urlOf("learn/nope"));
  await sees(main(page), /There is no such lesson/);

  await page.goto(urlOf("lab/build"));
  await choose(page, "API", "DescribeAcls");
  await sees(page.locator(".fields"), /3\sRead, 4\sWrite/);
  await fill(page, "operation", "read");
  await sees(field(page, "body.operation"), /3.*Read/s);
  await page.reload();
  await sees(field(page, "body.operation"), /3.*Read/s);
  await choose(page, "API", "SaslHandshake");
  await fill(page, "mechanism", "SCRAM-SHA-256");
  await sees(field(page, "body.mechanism"), /SCRAM-SHA-256/);
  assert.equal(await page.locator(".fields .codes").count(), 0);
  await choose(page, "API", "SaslAuthenticate");
  await fill(page, "authBytes", "736563726574");
  await eventually(async () => assert.deepEqual(await page.evaluate(() => Object.keys(sessionStorage)), []));
});

test("a link's frame takes the place of the text and the error that were there", async (t) => {
  const page = await open(t, urlOf("lab"));
  await click(page, "Try an example");
  const link = await copied(page, "Copy link");
  await fill(page, "Bytes to inspect", "00 0g");
  await page.getByRole("alert").waitFor();
  await page.goto(link);
  await sees(field(page, "body.topics[0].name"), /orders/);
  assert.deepEqual([await page.getByRole("alert").count(), await page.getByLabel("Bytes to inspect").inputValue()], [0, ""]);
});
