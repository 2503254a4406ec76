// Pages over Kerberos, and the warning about host names.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { main, open, sees } from "../support/browser.mjs";
import { alone, at, doctor, files, kinit } from "../support/company.mjs";
import { createTopic, file, kcat, properties, routes, serve } from "../support/processes.mjs";

await createTopic("sealed");
const served = (sasl) => serve(["--config", file("kwire.toml", `[clusters.default]\nbootstrap = "${at("sasl")}"\nsasl = { mechanism = "GSSAPI", ${sasl} }`)], alone());

test("pages work by keytab and by ticket cache, and outlast a ticket", async (t) => {
  const [renewable, fixed] = [await kinit("brief", "-r", "1h"), await kinit("brief")];
  const bridges = await Promise.all([`keytab = "${files}/brief.keytab"`, `ticket_cache = "${renewable}"`].map(served));
  // Nobody looks at this one until its first ticket is long gone.
  const idle = await served(`ticket_cache = "${renewable}"`);
  const records = ({ url }) => open(t, `${url}/c/default/topics/sealed/records`);
  await kcat(["-P", "-t", "sealed"], "before\n");
  const pages = [await records(bridges[0]), await records(bridges[1])];
  for (const page of pages) await sees(main(page), /before/);
  // A ticket lasts 12 seconds, and the KDC forgives 5 more.
  await sleep(20_000);
  await kcat(["-P", "-t", "sealed"], "after\n");
  for (const page of pages) await page.reload();
  for (const page of [...pages, await records(idle)]) await sees(main(page), /after/);
  assert(readFileSync(`${files}/kdc.log`, "utf8").match(/TGS_REQ.*ISSUE.*brief@LAB.TEST for krbtgt/g).length >= 2);

  const client = properties({ "security.protocol": "SASL_PLAINTEXT" });
  assert.match((await doctor(["--bootstrap", at("sasl"), "--command-config", client], { KRB5CCNAME: fixed })).said, /the ticket of brief@LAB.TEST .* has expired[^]*Run kinit/);
  for (const page of pages) await page.goto("about:blank");
  const call = routes(idle.url);
  assert.equal((await (await fetch(`${idle.url}/api/clusters`)).json()).clusters[0].auth, "held");
  rmSync(renewable);
  assert.equal((await call("diagnosis")).ok, false, "what kdestroy does counts at once");
});

test("a warning stands on each page while host names are not checked", async (t) => {
  const client = properties({ "security.protocol": "SSL", "ssl.truststore.location": `${files}/trust-ca.jks`, "ssl.endpoint.identification.algorithm": "" });
  const flags = ["--bootstrap", at("elsewhere"), "--command-config", client];
  const warning = /host names are not checked, because of the empty ssl.endpoint.identification.algorithm/;
  const bridge = await serve(flags);
  assert.match(bridge.err, warning);
  assert.match((await doctor(flags)).said, /skipped +Host name/);
  const page = await open(t, `${bridge.url}/c/default`);
  await sees(main(page), warning);
  await page.goto(`${bridge.url}/c/default/topics`);
  await sees(main(page), /sealed/);
  await sees(main(page), warning);
});
