// A cluster that advertises a name which only its own network knows.
import assert from "node:assert/strict";
import { test } from "node:test";
import { follow, main, open, row, sees, shot } from "../support/browser.mjs";
import { address, createTopic, kcat, kwire, port, serve, signedIn, tlsFolder } from "../support/processes.mjs";

await createTopic("contained");
await kcat(["-P", "-t", "contained"], "a\nb\n");
await kcat(["-G", "contained", "-X", "auto.offset.reset=earliest", "-c", "2", "contained"]);
const config = signedIn("admin", "admin-secret", "PLAIN", { "security.protocol": "SASL_SSL", "ssl.truststore.location": `${await tlsFolder()}/ca.pem` });
const flags = ["--bootstrap", address("saslTls"), "--command-config", config];
const map = `kafka.invalid:${port("saslTls")}=${address("saslTls")}`;

test("doctor and every page name the exact --map, and show what they can without it", async (t) => {
  const { status, out } = await kwire(["doctor", ...flags]);
  assert(status === 1 && out.includes(`Add --map ${map}\n`), out);
  const page = await open(t, (await serve(flags)).url);
  const pages = { Overview: /Unreachable/, Brokers: /Unreachable/, Topics: /contained.*unreachable/s, Groups: /does not resolve/, ACLs: /\d+ ACL/, Versions: /No broker has answered/ };
  for (const [name, shown] of Object.entries(pages)) {
    await follow(page, name);
    await sees(main(page), shown);
    await sees(main(page), new RegExp(`Add --map ${map}`));
    await shot(page, `unmapped ${name}`);
  }
});

test("with it, every page works", async (t) => {
  assert.equal((await kwire(["doctor", ...flags, "--map", map])).status, 0);
  const page = await open(t, (await serve([...flags, "--map", map])).url);
  const pages = { Overview: /Up\s+kafka\.invalid/, Brokers: /→ v12/, ACLs: /\d+ ACL/, Versions: /Apache Kafka 3\.9/, Groups: /contained\s+Empty/, Topics: /contained/ };
  for (const [name, shown] of Object.entries(pages)) {
    await follow(page, name);
    await sees(main(page), shown);
  }
  await sees(row(page, "contained"), /1\s+1\s+2\s+\d+ B/);
  assert.equal(await page.locator("[role=alert]").count(), 0);
});
