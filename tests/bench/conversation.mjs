// A long capture in the lab: opening it, and scrolling its diagram.
import { longCapture } from "../support/captures.mjs";
import { freePort, output, serve } from "../support/processes.mjs";
import { afterClick, inTurn, longestTask, painted, report, timed, withPage } from "./measure.mjs";

/** From the choice of the file until its first rows are painted. */
async function opened(page, url, capture) {
  await page.goto(`${url}/lab`);
  const chooser = await page.waitForSelector("input[type=file]");
  return timed(async () => (await chooser.uploadFile(capture), painted(page, ".session", /100,000 exchanges.*Produce/)));
}

const scrollThrough = (page) =>
  page.$eval(".sequence .scroller", async (scroller) => {
    for (let frame = 0; frame < 300; frame++) {
      scroller.scrollTop += frame % 30 ? 200 : scroller.scrollHeight / 11;
      await new Promise(requestAnimationFrame);
    }
  });

export async function conversation() {
  const [capture, { url }] = [longCapture(100_000), await serve(["--bootstrap", `127.0.0.1:${await freePort()}`])];
  const tshark = () => timed(() => output("tshark", ["-r", capture, "-q", "-z", "expert"]));
  const [ours, theirs] = await inTurn(3, () => withPage((page) => opened(page, url, capture)), tshark);
  report("Opening a capture of 100,000 exchanges, with findings", ours, "ms", "tshark -z expert", theirs);
  await withPage(async (page) => {
    await opened(page, url, capture);
    report("Its diagram, from the click", await afterClick(page, "main > .tabs button:nth-child(2)", ".sequence", /Who coordinates/), "ms");
    report("The longest task while that is scrolled", await longestTask(page, () => scrollThrough(page)), "ms");
  });
}
