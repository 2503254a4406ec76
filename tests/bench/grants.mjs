// What grants and masks cost, to those who have them and to those who do not.
import assert from "node:assert/strict";
import { address, cookieOf, entry, serve, teamConfig, topics } from "../support/processes.mjs";
import { greeted, request } from "../support/sockets.mjs";
import { afterClick, inTurn, painted, report, shell, timed, withPage } from "./measure.mjs";

const signIn = (page, cookie) => page.browserContext().setCookie({ name: cookie.split("=")[0], value: cookie.slice(cookie.indexOf("=") + 1), domain: "127.0.0.1" });

export async function grants() {
  const rules = [
    // Nearly all is granted, so that the list is as long as the whole one.
    entry("grants", { to: ["user:dev"], role: "reader", topics: ["topic-*", "search-*"] }),
    entry("masks", { topics: ["search-*"], fields: ["customer", "lines.sku"], except: ["user:admin"] }),
  ];
  const [ruled, plain] = [await serve(["--config", await teamConfig({ more: rules.join("\n") })]), await serve(["--config", await teamConfig()])];
  const people = await Promise.all([[ruled, "dev"], [ruled, "admin"], [plain, "admin"]].map(async ([{ url }, user]) => ({ url, cookie: await cookieOf(url, user) })));

  const listing = ({ url, cookie }) => () =>
    withPage(async (page) => {
      await signIn(page, cookie);
      await page.goto(`${url}/c/default/topics`);
      return painted(page, "main > .table tbody", /topic-0001/);
    });
  const [scoped, whole] = await inTurn(9, listing(people[0]), listing(people[1]));
  report("Cold load to a topic list, with grants", scoped, "ms", "with a role", whole);

  const leaders = (await topics()).get("search-lz4");
  const sockets = await Promise.all(people.map(({ url, cookie }) => greeted(url, leaders.find((it) => it.partition === 0).leader, { cookie })));
  const repeated = (frame) => sockets.map((ws) => async () => (await timed(async () => { for (let sent = 0; sent < 50; sent++) assert(Buffer.isBuffer(await ws.ask(frame))); })) / 50);
  const lists = await inTurn(7, ...repeated(await request("Metadata", 12, 1, { topics: null })));
  report("Metadata of all topics, with grants", lists[0], "ms", "with a role", lists[1]);
  const fetches = await inTurn(7, ...repeated(await request("Fetch", 12, 1, { topics: [{ topic: "search-lz4", partitions: [{ partitionMaxBytes: 1 << 20 }] }] })));
  report("Fetch of 1 MiB by somebody with no grant or mask", fetches[1], "ms", "on a bridge with none", fetches[2]);

  const { url, cookie } = people[0];
  const bytes = Number(await shell(`kcat -C -e -q -b ${address()} -t search-lz4 | wc -c`));
  for (const topic of ["search-lz4", "search-zstd"]) {
    const [took] = await inTurn(3, () =>
      withPage(async (page) => {
        await signIn(page, cookie);
        await page.goto(`${url}/c/default/topics/${topic}/records`);
        await painted(page, "main", /\[masked\]/);
        await page.type("[aria-label=Find]", "needle");
        return afterClick(page, "main form button", ".reading", /1,000,000 records read.*Finished/);
      }),
    );
    report(`Masked JSON of ${topic}, searched from the page`, bytes / took / 1000, "MB/s");
  }
  await Promise.all([ruled.stop(), plain.stop()]);
}
