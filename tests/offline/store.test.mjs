// What the store and the alerts take as their settings, and what the store's routes take. No broker answers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { file, freePort, kwire, output, serve } from "../support/processes.mjs";

const nobody = `127.0.0.1:${await freePort()}`;
const config = (more) => file("kwire.toml", `[clusters.default]\nbootstrap = "${nobody}"\n${more}`);
const HOOK = `[[alerts]]\nurl = "http://${nobody}/s3cret"\n`;

test("a slip in the settings names its line and its key, and never a secret", async () => {
  const cases = [
    [HOOK, /\[\[alerts\]\] need a store/],
    [`${HOOK}format = "slak"`, /:5: alerts\.format: .*`json`, `slack`, `alertmanager`/],
    [`${HOOK}rules = ["stuck-partitions"]`, /:5: alerts\.rules: "stuck-partitions" matches no rule/],
    [`${HOOK}after = "60"`, /:5: alerts\.after: give it a unit/],
    [`${HOOK}clusters = []`, /:5: alerts\.clusters: an empty list/],
    ['[[alerts]]\nurl = "hooks.example.com/s3cret"', /:4: alerts\.url: the URL begins with/],
    ['[watch]\ninterval = "100ms"', /:4: watch\.interval: it is from 1 second to 2 minutes/],
    ['[store]\nurl = "mysql://u:s3cret@db/kwire"', /:4: store\.url: expected postgres:/],
    ['[store]\nurl = "postgres://u:s3cret@db/kwire?ssl=yes"', /store\.url: .*unknown option `ssl`/],
    ["[store]", /either url, for PostgreSQL, or dir/],
  ];
  for (const [more, expected] of cases) {
    const { status, all } = await kwire(["--config", config(more), "--listen", "0"]);
    assert.equal(status, 2, more);
    assert.match(all, expected);
    assert.doesNotMatch(all, /s3cret/);
  }
});

test("a folder that is in use, is a file, or has a later kwire's store is refused", async () => {
  const data = file("data");
  const refusal = async (folder) => (await kwire(["--config", config(""), "--data-dir", folder, "--listen", "0"])).err;
  const first = await serve(["--config", config(""), "--data-dir", data]);
  assert.match(await refusal(data), /another kwire is using/);
  await first.stop();
  assert.match(await refusal(file("plain", "")), /cannot use .*plain/);
  await output("python3", ["-c", "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript('INSERT INTO kwire_versions VALUES (3)')", `${data}/kwire.sqlite`]);
  assert.match(await refusal(data), /version 3, from a later kwire, and this one reads up to version 2/);
});

test("the routes refuse a bad question with its cause", async (t) => {
  const personal = `[clusters.own]\nbootstrap = "${nobody}"\nsasl = { mode = "personal" }`;
  const bridge = await serve(["--config", config(personal), "--data-dir", file("data")]);
  t.after(() => bridge.stop());
  const mute = (it) => ({ method: "PUT", headers: { "content-type": "application/json" }, body: JSON.stringify({ rule: "offline", severity: "critical", ...it }) });
  const cases = [
    ["default/history?metric=Lag", 400, /needs from/],
    ["default/history?metric=Lag&from=5&to=4", 400, /ends before it begins/],
    ["default/history?metric=Lag&from=-9223372036854775808", 400, /milliseconds since 1970/],
    ["default/history?metric=Lag&from=0&to=253402300799000", 200, /"lines":\[\]/],
    ["default/timeline?subject=queue:x", 400, /topic:NAME/],
    ["default/timeline?form=1", 400, /unknown field `form`/],
    [`default/timeline?q=${"a+".repeat(21)}`, 400, /at most 20 words/],
    ["default/mutes", 400, /needs a reason/, mute({ untilMs: Date.now() + 60_000, reason: " " })],
    ["default/mutes", 400, /at most a year/, mute({ untilMs: 2 ** 52, reason: "why" })],
    ["default/mutes", 403, /Origin/, { ...mute({}), headers: { origin: "https://other.example.com" } }],
    ["own/timeline", 404, /personal sign-in is not watched/],
    ["own/audit", 200, /"items"/],
    ["none/watch", 404, /no such cluster/],
  ];
  for (const [route, status, expected, options] of cases) {
    const reply = await fetch(`${bridge.url}/api/clusters/${route}`, options);
    assert.equal(reply.status, status, route);
    assert.match(await reply.text(), expected);
  }
});
