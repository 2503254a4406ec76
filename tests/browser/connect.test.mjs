// Kafka Connect and the flow map, on a real worker. Its own API is the witness.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { test } from "node:test";
import { apply, change, choose, click, fill, follow, main, open, preview, row, sees, signIn } from "../support/browser.mjs";
import { MIRROR, SOURCE, connectTable, worker } from "../support/connect.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, createTopic, eventually, file, java, kcat, lines, listening, root, serve, teamConfig, tool } from "../support/processes.mjs";

const [own] = await Promise.all([worker(), createTopic("letters-in")]);
const configOf = (url) => file("kwire.toml", `[clusters.default]\nbootstrap = "${address()}"\n${connectTable(url)}`);
const { url } = await serve(["--config", configOf(own.url)]);
const list = `${url}/c/default/connect`;
const [input, output] = [file("in.txt", "one\ntwo\n"), file("out.txt", "")];
const arrives = (text) => eventually(() => assert.equal(readFileSync(output, "utf8"), text), 60);
// Chromium logs each reply that says that a connector is not there, or that a worker refuses.
const visit = (t, to) => open(t, to, { tolerated: /status of (40[049]|424|502)/ });
const dialog = (page) => page.getByRole("dialog");

async function save(page) {
  await click(main(page), "Preview");
  const outcome = await apply(page, { preview: false });
  assert.match(outcome, /Done/);
  await click(dialog(page), "Close");
}

async function edit(page, key, value) {
  await click(page, "Edit");
  await fill(page, "Find or add a setting", key);
  await fill(page, key, value);
  await save(page);
}

test("a source is made in the form and a sink from pasted properties, and the lines arrive", async (t) => {
  const page = await visit(t, list);
  await click(page, "Create connector");
  await choose(page, "Plugin", SOURCE);
  for (const [key, value] of Object.entries({ name: "reader", file: input, topic: "letters-in", "tasks.max": "many" })) await fill(page, key, value);
  await sees(main(page), /Invalid value many for configuration tasks.max.*The worker does not take 1 setting/s);
  assert.deepEqual(await obstacles(page, "connector form"), []);
  await fill(page, "tasks.max", "1");
  await sees(main(page), /The worker finds nothing wrong/);
  await save(page);
  assert.deepEqual(await own.config("reader"), { "connector.class": SOURCE, name: "reader", file: input, topic: "letters-in", "tasks.max": "1" });
  await sees(page.locator("h1"), /reader/);

  await page.goto(`${list}?do=create-connector`);
  await page.getByText("Paste a config", { exact: true }).click();
  await fill(page, "JSON or properties", `# the archive\r\nname=writer\r\nconnector.class=FileStreamSink\r\ntopics=letters-in\r\nfile=${output}\r\ndb.password=hush-hush\r\n`);
  await click(page, "Fill in the form");
  await sees(main(page), /The worker finds nothing wrong/);
  await save(page);
  await arrives("one\ntwo\n");
  await sees(main(page), /Running.*Lag\s+0.*connect-writer/s);
  await follow(page, "History");
  await sees(main(page), /Create the connector writer/);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage) + document.body.innerText), /hush/);
});

test("a broken sink comes first and says why, and is mended with its secret kept", async (t) => {
  const page = await visit(t, `${list}/main/writer`);
  await edit(page, "file", "/nowhere/out.txt");
  await own.reaches("writer", "RUNNING", "FAILED");
  await follow(page, "Connect");
  await sees(page.locator("main tbody tr[aria-rowindex]").first(), /Failed\s+writer.*NoSuchFileException: \/nowhere\/out.txt/s);
  assert.deepEqual(await obstacles(page, "connectors"), []);
  await follow(page, "Overview");
  await sees(main(page), /The connector writer has failed/);
  await page.goto(`${list}/main/writer`);
  await sees(page.locator(".cause"), /^NoSuchFileException: \/nowhere\/out.txt$/);
  await page.getByText("The whole trace").click();
  await sees(page.locator(".trace"), /ConnectException.*FileStreamSinkTask.*Caused by/s);
  assert.deepEqual(await obstacles(page, "failed connector"), []);

  await edit(page, "file", output);
  await own.reaches("writer", "RUNNING", "RUNNING");
  assert.equal((await own.config("writer"))["db.password"], "hush-hush");
  appendFileSync(input, "three\n");
  await arrives("one\ntwo\nthree\n");
});

test("a sink is rewound and goes on, and a paused source stays paused at its new offset", async (t) => {
  const offsets = async (name) => (await own.ask(`connectors/${name}/offsets`)).offsets.map((it) => it.offset);
  await eventually(async () => assert.deepEqual(await offsets("writer"), [{ kafka_offset: 3 }]));
  const page = await visit(t, `${list}/main/writer?tab=offsets`);
  await sees(main(page), /letters-in-0\s+3/);
  await change(page, "Set offsets", { "Go on from": { option: "The beginning: forget them all" } }, { confirm: "writer" });
  await arrives("one\ntwo\nthree\n".repeat(2));
  await own.reaches("writer", "RUNNING", "RUNNING");

  await page.goto(`${list}/main/reader?tab=offsets`);
  await change(page, "Pause");
  await own.reaches("reader", "PAUSED", "PAUSED");
  const typed = JSON.stringify({ offsets: [{ partition: { filename: input }, offset: { position: 8 } }] });
  await change(page, "Set offsets", { "Go on from": { option: "These offsets" }, Offsets: typed }, { confirm: "reader" });
  assert.deepEqual([await offsets("reader"), (await own.all()).reader.status.connector.state], [[{ position: 8 }], "PAUSED"]);
  await change(page, "Resume");
  await arrives(`${"one\ntwo\nthree\n".repeat(2)}three\n`);
});

test("an edit is a diff with undo, and is not applied over somebody else's", async (t) => {
  const page = await visit(t, `${list}/main/reader`);
  const before = await own.config("reader");
  await edit(page, "batch.size", "7");
  assert.deepEqual(await own.config("reader"), { ...before, "batch.size": "7" });
  await follow(page, "History");
  await click(page, "Undo");
  await sees(dialog(page), /batch.size\s+7\s+not set/);
  await own.ask("connectors/reader/config", "PUT", { ...before, "batch.size": "7", "errors.log.enable": "true" });
  await click(dialog(page), "Apply");
  await sees(dialog(page), /errors.log.enable/);
  assert.equal((await own.config("reader"))["batch.size"], "7");
  assert.match(await apply(page, { preview: false }), /Done/);
  assert.deepEqual(await own.config("reader"), { ...before, "errors.log.enable": "true" });
});

test("the flow map tells what is seen from what is only allowed", async (t) => {
  await tool("AclCommand", "--add", "--allow-principal", "User:scribe", "--operation", "Write", "--topic", "letters-in");
  await kcat(["-G", "letters-report", "-o", "beginning", "-e", "letters-in"]);
  const streams = java(`${root}/tests/support/Streams.java`, [address(), "letters-in", "letters-count"]);
  t.after(() => streams.stop("SIGTERM"));
  const page = await visit(t, `${url}/c/default/flow`);
  await follow(main(page), "letters-in");
  const link = (name) => page.locator("main tbody tr", { has: page.getByRole("link", { name, exact: true }) });
  await sees(link("reader"), /letters-in\s+Seen: it has written there.*Running/s);
  await sees(link("User:scribe"), /Not seen: an ACL allows it/);
  await sees(link("writer"), /Seen: a member reads it/);
  await sees(link("letters-report"), /Seen: it has commits/);
  const map = page.getByRole("region", { name: "Flow map" });
  await sees(map, /reader\s+Source connector.*letters-in\s+Topic.*letters-count\s+Streams application/s);
  assert.deepEqual([await map.locator("path.seen").count(), await map.locator("path:not(.seen)").count()], [4, 1]);
  const [line, box] = [await map.locator("path.seen").first().boundingBox(), await map.getByRole("link", { name: /^reader/ }).boundingBox()];
  assert(Math.abs(line.y - (box.y + box.height / 2)) < 6, "a line begins at the middle of its box");
  assert.deepEqual(await obstacles(page, "flow"), []);
  await page.goto(`${url}/c/default/topics/letters-in?tab=flow`);
  await sees(map, /writer\s+Sink connector/);
});

test("a mirror says what it copies, and how far behind it is", async (t) => {
  await createTopic("abroad");
  await kcat(["-P", "-t", "abroad"], lines(5, String));
  const bytes = "org.apache.kafka.connect.converters.ByteArrayConverter";
  const ends = Object.entries({ source: "east", target: "west" }).flatMap(([end, alias]) => [[`${end}.cluster.alias`, alias], [`${end}.cluster.bootstrap.servers`, address()]]);
  const copies = { "replication.factor": "1", "offset-syncs.topic.replication.factor": "1", "sync.topic.acls.enabled": "false" };
  await own.create("mirror", { "connector.class": MIRROR, topics: "abroad", "key.converter": bytes, "value.converter": bytes, ...Object.fromEntries(ends), ...copies });
  const page = await visit(t, `${list}/main/mirror`);
  await sees(main(page), /east to west.*abroad\s+east.abroad\s+1\s+0/s);
  await change(page, ["More", "Stop"]);
  await kcat(["-P", "-t", "abroad"], lines(7, String));
  await sees(main(page), /abroad\s+east.abroad\s+1\s+7/);
  assert.deepEqual(await obstacles(page, "mirror"), []);
});

test("an operator pauses many and cannot edit, and an admin deletes them", async (t) => {
  const team = await serve(["--config", await teamConfig({ more: connectTable(own.url) })]);
  async function tickAll(role) {
    const page = await visit(t, `${team.url}/c/default/connect`);
    await signIn(page, role);
    for (const name of ["reader", "writer"]) await row(page, name).getByRole("checkbox").check();
    return page;
  }
  const operator = await tickAll("operator");
  for (const name of ["Create connector", "Delete"]) assert(await operator.getByRole("button", { name }).isDisabled(), name);
  await change(operator, "Pause");
  for (const name of ["reader", "writer"]) await own.reaches(name, "PAUSED", "PAUSED");
  await operator.getByRole("link", { name: "writer", exact: true }).click();
  await change(operator, ["More", "Restart all"]);

  const admin = await tickAll("admin");
  await sees(await preview(admin, "Delete"), /kwire keeps no copy of db.password/);
  const [, confirm] = (await dialog(admin).innerText()).match(/Type (.+) to confirm/);
  assert.match(await apply(admin, { preview: false, confirm }), /Done/);
  assert.deepEqual(await own.ask("connectors"), ["mirror"]);
});

test("500 connectors are one request, a rebalance is no success, and a dead worker is named", async (t) => {
  // A real worker rebalances for too short a time to be met, and would take minutes to start so many.
  const { mirror } = await own.all();
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, place) => [place ? `copy-${place}` : "mirror", mirror]));
  const asked = [];
  const front = createServer((request, response) => {
    asked.push(request.url);
    const answer = (status, json) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json));
    if (request.url.includes("?expand")) return answer(200, many);
    if (request.method !== "GET") return answer(409, { error_code: 409, message: "Cannot complete request momentarily due to stale configuration (typically caused by a concurrent config change)" });
    forward(own.url + request.url, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))).on("error", () => response.destroy()).end();
  });
  const bridge = await serve(["--config", configOf(`http://127.0.0.1:${await listening(front)}`)]);
  const page = await visit(t, `${bridge.url}/c/default/connect`);
  await sees(main(page), /500 connectors/);
  assert.deepEqual(asked.filter((path) => path.startsWith("/connectors/")), []);

  await page.goto(`${bridge.url}/c/default/connect/main/mirror`);
  await click(page, "Resume");
  const outcome = await apply(page, { preview: false });
  assert.match(outcome, /is rebalancing, and did nothing/);
  assert.doesNotMatch(outcome, /Done/);
  await own.reaches("mirror", "STOPPED");

  await own.stop();
  await page.goto(list);
  await sees(main(page), /the Connect cluster main cannot be reached.*No connectors could be read/is);
});
