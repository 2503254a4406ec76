// The cluster as a file, and comparing, in the page.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { apply, choose, click, downloaded, fill, follow, main, open, preview, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, file, overrides, serve, topics } from "../support/processes.mjs";
import { other, otherKafka } from "../support/second.mjs";
import { commands } from "../support/terminal.mjs";

await otherKafka("start");
after(() => otherKafka("stop"));
const config = file("kwire.toml", `[clusters.default]\nbootstrap = "${address()}"\n[clusters.other]\nbootstrap = "${other}"`);
const { url } = await serve(["--config", config]);
const { ok } = commands(["--bootstrap", address()]);
await ok("topics create page-a --partitions 2 --set retention.ms=3d --yes");
await ok("topics create page-b --set cleanup.policy=compact --yes");
const at = (t, path) => open(t, `${url}/c/${path}`, { viewport: { width: 1280, height: 800 } });

async function drop(page, text) {
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    return (transfer.items.add(new File([text], "cluster.yaml")), transfer);
  }, text);
  await page.locator("main form").dispatchEvent("drop", { dataTransfer });
}

test("an export, dropped on another cluster, is a plan that makes the two the same", async (t) => {
  const page = await at(t, "default/file");
  const exported = await downloaded(page, "Export this cluster");
  assert.equal(exported, await ok("export"));
  await page.goto(`${url}/c/default/compare?tab=clusters`);
  await sees(main(page), /topic page-a\s+2 partitions\s+absent/);
  await shot(page, "compare clusters");
  assert.deepEqual(await obstacles(page, "compare clusters"), []);

  await page.goto(`${url}/c/other/file`);
  await drop(page, "version: 1\ntopics:\n  - nmae: a\n");
  await sees(main(page), /nmae.*line 3/);
  assert.deepEqual(await obstacles(page, "cluster file"), []);
  await drop(page, exported);
  await sees(page.getByRole("dialog"), /On other.*page-a\s+does not exist/s);
  await shot(page, "plan of a file");
  assert.doesNotMatch(await apply(page, { preview: false }), /Refused|Unknown/);
  await click(page, "Close");
  await click(page, "Show the plan");
  await sees(main(page), /The cluster is as the file says/);
  await shot(page, "cluster file");
  await follow(page, "Compare");
  await click(page, "Clusters");
  await sees(main(page), /The two are the same/);
});

test("two topics are compared, on one cluster or on two", async (t) => {
  const page = await at(t, "default/topics/page-a");
  await click(page, "More");
  await follow(main(page), "Compare");
  await fill(page, "Other topic", "page-b");
  await page.keyboard.press("Tab");
  await click(main(page), "Compare");
  await sees(main(page), /3 differences.*partitions\s+2\s+1.*cleanup.policy\s+delete\s+compact.*retention.ms\s+3d\s+7d/s);
  await shot(page, "compare topics");
  await page.goto(`${url}/c/default/compare?topic=page-a`);
  await choose(page, "Other cluster", "other");
  await sees(main(page), /The two are the same/);
  await page.goto(`${url}/c/default/compare?topic=page-a&other=page-x`);
  await sees(main(page), /The second topic, page-x: UNKNOWN_TOPIC/);
});

test("a plan that is saved in the page is applied in a terminal, and is refused by the page after that", async (t) => {
  const page = await at(t, "default/topics/page-b");
  const dialog = await preview(page, ["More", "Copy settings"], { "From topic": "page-a" });
  await dialog.getByText("Save it, to apply later").click();
  const saved = await downloaded(page, "Save plan.json");
  await ok("apply --yes -f", file("plan.json", saved));
  assert.match(await overrides("--topic", "page-b"), /retention.ms=259200000/);
  await page.goto(`${url}/c/default/file`);
  await drop(page, saved);
  await sees(main(page), /The cluster has changed since the plan was saved/);

  await fill(page, "Cluster file", "version: 1\ntopics:\n  - name: page-a\n    configs: {retention.ms: 3d}");
  await fill(page, "Delete", "page-*");
  await click(page, "Show the plan");
  await sees(dialog, /page-b.*deleted/s);
  await apply(page, { preview: false, confirm: "page-b" });
  assert.deepEqual([...(await topics()).keys()].filter((name) => name.startsWith("page-")), ["page-a"]);
});
