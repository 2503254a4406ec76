import assert from "node:assert/strict";
import { test } from "node:test";
import { apply, click, field, fill, follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { address, serve } from "../support/processes.mjs";

test("on Kafka 2.1 the console steps down, says what is lacking and speaks classic versions", async (t) => {
  const page = await open(t, (await serve(["--bootstrap", address()])).url);
  await sees(main(page), /1 \(ZooKeeper\)/);
  await follow(page, "Versions");
  await sees(main(page), /the versions of Apache Kafka 2\.1/);
  await click(page, "Capabilities");
  await sees(row(page, "zstd"), /Yes/);
  await sees(row(page, "Topic ids"), /No\s+It needs Metadata v10, and broker 1 has v0–7/);
  await click(page, "Handshakes");
  await sees(main(page), /stepped down: v4, then v0/);
  await page.getByText("ApiVersions v4", { exact: true }).click();
  await sees(field(page, "body.errorCode"), /35\s+UNSUPPORTED_VERSION/);
  await shot(page, "step down");
  await follow(page, "Topics");
  await click(page, "Create topic");
  await fill(page, "Name", "vintage");
  assert.match(await apply(page), /Done.*CreateTopics v3 classic/s);
  await click(page, "Close");

  await follow(page, "Partitions");
  await sees(main(page), /This needs ElectLeaders v1–2, which is not on offer.*This needs AlterPartitionReassignments/s);
  assert(await page.getByRole("button", { name: "Reassign", exact: true }).isDisabled());
  await follow(page, "Users");
  await sees(main(page), /This needs DescribeUserScramCredentials v0/);
  await follow(page, "Cluster");
  await click(page, "Features");
  await sees(main(page), /inter\.broker\.protocol\.version=2\.1-IV2.*no way back/s);
});
