// Run by scripts/screenshots.
import assert from "node:assert/strict";
import { test } from "node:test";
import { choose, click, field, fill, follow, main, open, sees } from "../support/browser.mjs";
import { address, eventually, java, root, serve } from "../support/processes.mjs";

test("the README's pictures", async (t) => {
  const shop = java(`${root}/tools/Shop.java`, [address()]);
  await eventually(() => assert.match(shop.out, /^open$/m, shop.err), 180);
  const page = await open(t, (await serve(["--bootstrap", address()])).url, { viewport: { width: 1440, height: 1000 } });
  const save = (name) => page.screenshot({ path: `${root}/docs/${name}.png` });
  await eventually(async () => assert.match(await main(page).innerText(), /History: 1\.[5-9] minutes/), 150);
  await save("dashboard");

  await page.setViewportSize({ width: 1440, height: 820 });
  await follow(page, "Groups");
  await follow(page, "nightly-report");
  await click(page, "Reset offsets");
  await choose(page, "To", "A time");
  await fill(page, "Value", "1m");
  await click(page, "Preview");
  await page.getByText("The same with Apache Kafka's tools").click();
  await save("plan");
  await click(page, "Cancel");

  await follow(page, "Groups");
  await follow(page, "order-fulfilment");
  await sees(main(page), /2 members/);
  await page.getByRole("button", { name: /^DescribeGroups/ }).click();
  await field(page, "body.groups[0].groupId").click();
  await save("inspector");
});
