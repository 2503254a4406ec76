// The bridge alone.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { address, file, freePort, needed, output, port, serve, start, topics } from "../support/processes.mjs";
import { request, socket } from "../support/sockets.mjs";
import { inTurn, report, timed } from "./measure.mjs";

const resident = async ({ child }) => (Number(await output("ps", ["-o", "rss=", "-p", `${child.pid}`])) * 1024) / 1e6;

/** Gives a function that sends a frame and waits for the whole reply. */
async function direct(node) {
  const tcp = connect(port("plain", node), "127.0.0.1").setNoDelay().unref();
  await once(tcp, "connect");
  let [parts, missing, done] = [[], 0];
  tcp.on("data", (part) => {
    missing = (parts.length ? missing : 4 + part.readInt32BE()) - part.length;
    parts.push(part);
    if (missing === 0) done(Buffer.concat(parts.splice(0)));
  });
  return (frame) => new Promise((resolve) => ((done = resolve), tcp.write(frame)));
}

export async function bridge() {
  const [starting] = await inTurn(5, async () => {
    const listen = await freePort();
    let server;
    const took = await timed(async () => {
      server = start(needed("KWIRE"), ["--bootstrap", address(), "--listen", `${listen}`]);
      while (!(await fetch(`http://127.0.0.1:${listen}/healthz`).catch(() => false)));
    });
    await server.stop();
    return took;
  });
  report("Bridge, from start to serving", starting, "ms");
  const config = `[limits]\nsockets_per_user = 2000\n[clusters.default]\nbootstrap = "${address()}"`;
  const server = await serve(["--config", file("kwire.toml", config)]);
  report("Bridge, idle", await resident(server), "MB");

  const { leader } = (await topics()).get("search-lz4").find((it) => it.partition === 0);
  const ws = socket(server.url, leader);
  await ws.next();
  const ways = [(frame) => (ws.send(frame), ws.next()), await direct(leader)];
  const repeated = (times, frame) => ways.map((ask) => async () => (await timed(async () => { for (let sent = 0; sent < times; sent++) await ask(frame); })) / times);
  const partitions = [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1 << 20 }];
  const large = await request("Fetch", 12, 1, { minBytes: 1, topics: [{ topic: "search-lz4", partitions }] });
  assert((await ways[0](large)).length > 1e6);
  const [ours, theirs] = await inTurn(7, ...repeated(300, large));
  report("Fetch of 1 MiB through the bridge", ours, "ms", "direct TCP", theirs);
  const [small, plain] = await inTurn(7, ...repeated(2000, await request("ApiVersions", 0, 1)));
  report("Small request through the bridge", small, "ms", "direct TCP", plain);

  const idle = [];
  for (let count = 0; count < 1000; count++) await idle[idle.push(socket(server.url, 1 + (count % 3))) - 1].next();
  report("Bridge, with 1,000 idle sockets", await resident(server), "MB");
  await server.stop();
}
