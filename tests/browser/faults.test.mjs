// Reads and changes through faults: a proxy in front of each real broker, and real processes killed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { apply, change, click, fill, follow, main, open, row, sees } from "../support/browser.mjs";
import { address, createTopic, eventually, java, kafka, kcat, port, root, serve, tool, topics } from "../support/processes.mjs";
import { framed, proxy } from "../support/proxy.mjs";

const [METADATA, PRODUCE, CREATE_TOPICS] = [3, 0, 19];
/** For each API key, a fault that happens once. */
const armed = { request: new Map(), reply: new Map() };
let creations = 0;
const hook = (side) => (payload, about) => {
  // validateOnly is the last field before the tags.
  if (side === "request" && about.key === CREATE_TOPICS) {
    about.isDry = payload.at(-2) !== 0;
    if (!about.isDry) creations++;
  }
  // Apply first looks again, with a dry run, and the fault is meant for the change itself.
  if (about.isDry) return payload;
  const fault = armed[side].get(about.key);
  armed[side].delete(about.key);
  return fault ? fault(payload, about.client) : payload;
};
const proxies = await Promise.all([1, 2, 3].map((node) => proxy(port("plain", node), { request: hook("request"), reply: hook("reply") })));
const maps = proxies.flatMap((it, index) => ["--map", `${address("plain", index + 1)}=${it.address}`]);
const { url } = await serve(["--bootstrap", proxies.map((it) => it.address).join(), ...maps]);

const FAULTS = {
  late: (payload, client) => void (client.cork(), client.write(framed(payload)), setTimeout(() => client.uncork(), 3000)),
  cut: (payload, client) => void client.end(framed(payload).subarray(0, -3)),
  oversized: (_, client) => void client.write(Buffer.from("7fffffff00", "hex")),
  garbage: (payload) => Buffer.concat([payload.subarray(0, 4), Buffer.alloc(40, 0xfe)]),
  misnumbered: (payload) => (payload.writeInt32BE(-5), payload),
  throttled: (payload) => (payload.writeInt32BE(2000, 5), payload),
  dropped: (_, client) => void client.destroy(),
  silent: (_, client) => void client.cork(),
};

async function previewed(page, name) {
  await click(page, "Create topic");
  await fill(page, "Name", name);
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /Nothing is changed until/);
}

test("whatever happens to a reply, a change is applied once and reported rightly, and reads recover", async (t) => {
  const page = await open(t, `${url}/c/default/topics?q=fault-`);
  for (const [name, fault] of Object.entries(FAULTS)) {
    await previewed(page, `fault-${name}`);
    const before = creations;
    armed.reply.set(CREATE_TOPICS, fault);
    assert.match(await apply(page, { preview: false }), /Done Read back/, name);
    assert.deepEqual([creations - before, armed.reply.size], [1, 0], name);
    await click(page, "Close");

    armed.reply.set(METADATA, fault);
    await kcat(["-P", "-t", `fault-${name}`], "a\n".repeat(77));
    await eventually(() => assert.equal(armed.reply.size, 0));
    await sees(row(page, `fault-${name}`), /\s77\s/);
    await eventually(async () => assert.equal(await page.getByRole("alert").count(), 0));
  }
});

test("a change that never arrived is unknown, and its form is kept", async (t) => {
  const page = await open(t, `${url}/c/default/topics`);
  await previewed(page, "fault-unsent");
  armed.request.set(CREATE_TOPICS, FAULTS.dropped);
  assert.match(await apply(page, { preview: false }), /Unknown.*look before you try again/s);
  assert(!(await topics()).has("fault-unsent"));
  await click(page, "Back");
  assert.match(await apply(page), /Create fault-unsent.*Done/s);
});

test("a record whose reply is lost is written once, and never called done", async (t) => {
  await createTopic("fault-written");
  const page = await open(t, `${url}/c/default/topics/fault-written/records`);
  await click(page, "Produce");
  await click(page, "Preview");
  await sees(page.getByRole("dialog"), /Nothing is changed until/);
  armed.reply.set(PRODUCE, FAULTS.dropped);
  assert.match(await apply(page, { preview: false }), /Unknown/);
  assert.equal(await kcat(["-C", "-e", "-q", "-t", "fault-written", "-f", "%o "]), "0 ");
});

test("the requests behind a page grow with brokers, and not with topics or groups", async (t) => {
  await java(`${root}/tools/Seed.java`, [address(), "0.02"]).ended;
  const page = await open(t, `${url}/c/default/topics?q=topic-00`);
  // At most: the check of the connection, Metadata for each read, and six kinds of request to each of three brokers.
  const isBounded = async () => assert(Number((await page.getByRole("button", { name: /^Wire/ }).innerText()).match(/(\d+) exchanges/)[1]) <= 30);
  await sees(row(page, "topic-0000"), /group-000\s+15\s+5\s+1\s+15/);
  await isBounded();
  await follow(page, "Groups");
  await fill(page, "Filter groups", "group-000");
  await sees(row(page, "group-000"), /60/);
  await isBounded();
  await tool("TopicCommand", "--delete", "--topic", "topic-00.*|search-(lz4|zstd)");
});

test("a rolling restart kills the controller, the coordinator and each leader in turn", async (t) => {
  await tool("TopicCommand", "--create", "--topic", "rolled", "--partitions", "1", "--replication-factor", "3");
  await kcat(["-P", "-t", "rolled"], "a\n".repeat(77));
  const page = await open(t, `${url}/c/default/groups?q=roller`, { tolerated: /WebSocket/ });
  await change(page, "Set offsets", { Group: "roller", Topics: "rolled" }, { confirm: "roller" });
  await follow(page, "roller");
  for (const node of [1, 2, 3]) {
    await click(page, "Reset offsets");
    await page.getByLabel("To", { exact: true }).selectOption("Some records forward");
    await fill(page, "By", "10");
    await kafka("stop", `${node}`);
    assert.match(await apply(page), /Done/);
    await click(page, "Close");
    await sees(main(page), new RegExp(`Lag\\s+${77 - 10 * node}\\s`));
    await kafka("resume", `${node}`);
    await eventually(async () => assert([...(await topics()).values()].flat().every((it) => it.leader > 0 && it.isrs.length === it.replicas.length)), 120);
  }
  await eventually(async () => assert.equal(await page.getByRole("alert").count(), 0));
});
