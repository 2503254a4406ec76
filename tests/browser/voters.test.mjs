// The quorum's voters, by keyboard alone.
import assert from "node:assert/strict";
import { test } from "node:test";
import { open, row, sees, shot } from "../support/browser.mjs";
import { applied, jump, press, previewed, tabTo, type } from "../support/keyboard.mjs";
import { address, eventually, port, serve, tool } from "../support/processes.mjs";

const { url } = await serve(["--bootstrap", address()]);
const voters = async () => {
  const status = await tool("MetadataQuorumCommand", "describe", "--status");
  return JSON.parse(status.match(/CurrentVoters:\s+(.*)/)[1]).map((it) => it.id).sort();
};

test("a static quorum says so, and a dynamic one loses a voter and gains it again", async (t) => {
  const page = await open(t, `${url}/c/default/cluster`);
  const dialog = page.getByRole("dialog");
  await press(page, "Remove");
  await sees(dialog, /quorum is static.*kraft\.version/s);
  await press(page, "Cancel");
  await eventually(() => tool("FeatureCommand", "upgrade", "--feature", "kraft.version=1"), 60);

  await page.goto(`${url}/c/default/cluster`);
  await press(page, "Remove");
  assert.match(await previewed(page, { isForm: false }), /Remove voter 1.*With 2 voters, the quorum stops as soon as one is lost/s);
  assert.match(await applied(page, "1"), /Done/);
  await eventually(async () => assert.deepEqual(await voters(), [2, 3]));
  await press(page, "Close");
  await sees(row(page, "Observer"), /^1/);

  await jump(page, "voter", "Add a voter");
  await tabTo(page, "Node");
  await page.keyboard.press("ArrowDown");
  await sees(page.getByRole("listbox", { name: "Suggestions" }), /^1\s+observer$/);
  await page.keyboard.press("Enter");
  await type(page, "Host", "127.0.0.1");
  await type(page, "Port", `${port("controller", 2)}`);
  await press(page, "Preview");
  await sees(dialog, /is the address of voter 2/);
  await type(page, "Port", `${port("controller", 1)}`);
  await previewed(page);
  assert.match(await applied(page), /a voter at CONTROLLER:\/\/127\.0\.0\.1.*Done/s);
  await shot(page, "voter added");
  assert.deepEqual(await voters(), [1, 2, 3]);
});
