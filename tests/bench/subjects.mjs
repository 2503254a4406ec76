// How long a list of 10,000 subjects takes.
import { serve } from "../support/processes.mjs";
import { registerMany, registry, withRegistry } from "../support/registry.mjs";
import { afterClick, inTurn, painted, report, withPage } from "./measure.mjs";
import { synthetic } from "./synthetic.mjs";

export async function subjects() {
  const own = await registry("srfake");
  await registerMany(own, 10_000);
  const { url } = await serve(["--config", withRegistry(own.url, "", await synthetic(20))]);
  const once = () =>
    withPage(async (page) => {
      await page.goto(`${url}/c/default/topics`);
      await painted(page, "main .count", /20 topics/);
      return afterClick(page, 'nav a[href$="/schemas"]', "main .count", /10,000 subjects/);
    });
  report("10,000 subjects, from click to painted", (await inTurn(5, once))[0], "ms");
}
