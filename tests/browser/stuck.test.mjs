// From a finding to the record that a real consumer is stuck on, and past it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { apply, click, fill, follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { address, createTopic, eventually, file, java, kcat, root, serve, tool } from "../support/processes.mjs";

const run = (job) => java(`${root}/tests/support/Consumers.java`, [address(), file("never"), job]);
const consumer = () => run("strict,invoices,biller,classic");
const group = (...args) => tool("consumer.group.ConsumerGroupCommand", "--group", "biller", ...args);
const commits = async () => Object.fromEntries([...(await group("--describe")).matchAll(/invoices\s+(\d)\s+(\d+)/g)].map(([, at, commit]) => [at, Number(commit)]));
// It sees the end only in a Fetch that comes back empty, which traffic does not allow a long one to do.
const read = async (topic, format) => (await kcat(["-C", "-e", "-q", "-X", "fetch.wait.max.ms=10", "-t", topic, "-f", `${format}\n`])).trim().split("\n");

test("two clicks lead from the overview to the bad record, and after the skip the consumer has missed nothing else", async (t) => {
  await createTopic("invoices", 3);
  const [traffic, first] = [run("traffic,invoices"), consumer()];
  const page = await open(t, `${(await serve(["--bootstrap", address()])).url}/c/default/groups?q=biller`, { viewport: { width: 1280, height: 900 } });
  await eventually(async () => assert.match(await row(page, "biller").innerText(), /^Keeping up\s+biller\s+Stable/), 90);
  await kcat(["-P", "-t", "invoices", "-p", "1", "-H", "trace=7", "-X", "linger.ms=500"], '{"number":-1}\n{"number":-2}\n{"number":\n{"number":-3}\n');
  await fill(page, "Filter groups", "");
  // Other tests may have left a group past its end, which is the one thing that is worse.
  const worst = page.locator("main > .table tr[aria-rowindex]", { hasNotText: /Past the end|Behind by/ }).first();
  await eventually(async () => assert.match(await worst.innerText(), /^Stuck\s+biller.*≥ [\d.]+ (second|minute)/s), 60);
  await shot(page, "groups worst first");

  await follow(page, "Overview");
  await sees(main(page), /biller is stuck in invoices-1\s+biller-1 on 127\.0\.0\.1 has committed nothing there/);
  await follow(page, "See the record");
  await click(page, "Show it");
  const [next, record] = ["Next records", "Record"].map((name) => page.getByRole("region", { name, exact: true }));
  await sees(record, /Value\s+Text.*\{"number":\s.*trace\s+7/s);
  const bad = Number((await read("invoices", "%p %o %s")).find((line) => line.endsWith('{"number":')).split(" ")[1]);
  const stuckAt = (await commits())[1];
  assert(stuckAt <= bad - 2);
  await sees(page.getByRole("region", { name: "Verdict" }), new RegExp(`stuck on a record in invoices-1, at or just after offset ${stuckAt}\\.`));
  await sees(next, new RegExp(`commits in batches.*Offset ${bad} stands out: its value is Text, and that of its neighbours is JSON`));
  await shot(page, "stuck record");

  await click(page, "Skip it");
  await page.reload();
  await sees(next, /Stop these.*biller-1 on 127\.0\.0\.1.*Waiting for 1 member to stop/s);
  assert(await page.getByRole("button", { name: "Preview the skip" }).isDisabled());
  const [outer, inner] = await Promise.all([record.boundingBox(), page.getByRole("region", { name: "Skip it" }).boundingBox()]);
  assert(inner.x >= outer.x && inner.y >= outer.y);
  const copyTo = page.getByRole("combobox", { name: "Dead-letter topic" });
  assert.equal(await copyTo.inputValue(), "Keep no copy");
  await createTopic("invoices.dlq");
  await eventually(async () => assert.equal(await copyTo.inputValue(), "invoices.dlq"));
  await shot(page, "skip waits");
  await Promise.all([traffic.stop(), first.stop("SIGTERM")]);
  await sees(next, /The group is empty/);
  const before = await commits();
  const dialog = page.getByRole("dialog");
  await click(page, "Preview the skip");
  await sees(dialog, new RegExp(`Skip offsets ${stuckAt} to ${bad} of invoices-1 for biller, with a copy in invoices.dlq.*also skips`, "s"));
  await shot(page, "skip plan");

  // Somebody else moves the group meanwhile, so the plan must neither copy nor move.
  const moveTo = (offset) => group("--reset-offsets", "--topic", "invoices:1", "--to-offset", `${offset}`, "--execute");
  await moveTo(stuckAt - 1);
  await click(dialog, "Apply");
  await sees(dialog, new RegExp(`Nothing was sent.*has moved to offset ${stuckAt - 1}`));
  await click(dialog, "Cancel");
  await moveTo(stuckAt);
  await sees(next, new RegExp(`Offsets ${stuckAt} to ${bad} are skipped`));

  await click(page, "Preview the skip");
  assert.match(await apply(page, { preview: false }), /Done.*Done/s);
  assert.deepEqual(await commits(), { ...before, 1: bad + 1 });
  for (const offset of [stuckAt, bad + 1]) {
    await click(dialog, "Undo");
    await sees(dialog, /^Undo.*Apply/s);
    await apply(page, { preview: false });
    assert.deepEqual(await commits(), { ...before, 1: offset });
  }
  await click(dialog, "Close");

  const second = consumer();
  const copies = await read("invoices.dlq", "%h %s");
  const origin = `kwire.skipped.group=biller,kwire.skipped.topic=invoices,kwire.skipped.partition=1,kwire.skipped.offset=${bad}`;
  assert.match(copies.at(-1), new RegExp(`^trace=7,${origin},kwire.skipped.timestamp=\\d+ \\{"number":$`));
  const copied = copies.map((line) => `invoices-1 ${line.match(/offset=(\d+)/)[1]}`);
  const all = (await read("invoices", "%t-%p %o")).sort();
  await eventually(() => assert.deepEqual([...copied, ...(first.out + second.out).match(/(?<=^handled ).*/gm)].sort(), all), 60);
  await sees(page.getByRole("region", { name: "Verdict" }), /^Keeping up\s+It keeps up/);
  assert.equal(await next.count(), 0);

  await second.stop("SIGTERM");
  await group("--delete");
  await tool("TopicCommand", "--delete", "--topic", "invoices.*");
});
