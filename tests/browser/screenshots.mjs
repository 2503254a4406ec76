// Run by scripts/screenshots.
import assert from "node:assert/strict";
import { test } from "node:test";
import { choose, click, field, fill, follow, main, open, rows, sees } from "../support/browser.mjs";
import { address, eventually, file, java, kafka, root, serve, tool } from "../support/processes.mjs";

test("the README's pictures", async (t) => {
  const shop = java(`${root}/tools/Shop.java`, [address()]);
  await eventually(() => assert.match(shop.out, /^open$/m, shop.err), 180);
  const config = file("kwire.toml", '[watch]\ninterval = "5s"');
  const [{ url }, range] = [await serve(["--bootstrap", address(), "--config", config, "--data-dir", file("data")]), `?from=${Date.now()}`];
  const page = await open(t, `${url}/c/default${range}`, { viewport: { width: 1440, height: 1000 } });
  const save = (name) => page.screenshot({ path: `${root}/docs/${name}.png` });
  await eventually(async () => assert.match(await main(page).innerText(), /Watched for 1\.[5-9] minutes/), 150);
  await save("dashboard");

  await page.setViewportSize({ width: 1440, height: 820 });
  await page.goto(`${url}/c/default/topics/orders${range}`);
  await sees(main(page), /order-fulfilment 2 members.*of the traffic/s);
  await save("topic");
  await follow(page, "Records");
  await rows(page).nth(2).click();
  await page.getByRole("button", { name: /as a column$/ }).nth(2).click();
  await save("records");

  await follow(page, "Groups");
  await follow(page, "nightly-report");
  await click(page, "Reset offsets");
  await choose(page, "To", "A time");
  await fill(page, "Time", "1 minute ago");
  await click(page, "Preview");
  await page.getByText("The same with Apache Kafka's tools").click();
  await save("plan");
  await click(page, "Cancel");

  await follow(page, "Groups");
  await follow(page, "order-fulfilment");
  await sees(main(page), /2 members/);
  await page.getByRole("button", { name: "Bytes" }).last().click();
  await page.getByRole("button", { name: /^DescribeGroups/ }).click();
  await field(page, "body.groups[0].groupId").click();
  await save("inspector");

  await tool("ConfigCommand", "--alter", "--topic", "orders", "--add-config", "retention.ms=86400000");
  await kafka("stop", "3");
  await page.setViewportSize({ width: 1440, height: 900 });
  await page.goto(`${url}/c/default/timeline${range}`);
  await sees(main(page), /Broker 3 left the cluster/);
  await kafka("resume", "3");
  await sees(main(page), /^Timeline.*No longer: Broker 3 is down/s);
  await save("timeline");
});
