// The bridge, as a WebSocket client that is not the page sees it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { after, test } from "node:test";
import { brotliDecompressSync } from "node:zlib";
import { address, freePort, kwire, port, serve, signedIn, stopAll, topics } from "../support/processes.mjs";
import { proxy } from "../support/proxy.mjs";
import { request, socket } from "../support/sockets.mjs";

after(stopAll);
const bridge = await serve(["--bootstrap", address(), "--read-only"]);

async function http(path, headers = {}) {
  const [response] = await once(get(bridge.url + path, { headers }), "response");
  return Object.assign(response, { body: Buffer.concat(await response.toArray()) });
}

test("a socket reaches the broker that it names, and replies and refusals keep their order", async () => {
  const ws = socket(bridge.url, 2);
  assert.deepEqual(await ws.next(), { type: "hello", node: 2, readOnly: true, auth: "none", expiresInMs: null, sieve: true });
  const frames = [
    await request("DescribeConfigs", 1, 1, { resources: [{ resourceType: 4, resourceName: "2", configurationKeys: ["broker.rack"] }] }),
    await request("CreateTopics", 7, 2, { topics: [{ name: "sneaked", numPartitions: 1, replicationFactor: 1 }] }),
    await request("Metadata", 12, 3, { topics: [{ name: "sneaked" }], allowAutoTopicCreation: true }),
    await request("DescribeDelegationToken", 3, 4),
    await request("Envelope", 0, 5),
    await request("ApiVersions", 0, 6),
  ];
  frames.forEach((frame) => ws.send(frame));
  assert.match(`${await ws.next()}`, /rack-2/);
  for (const correlationId of [2, 3, 4, 5]) {
    const { type, correlationId: refused } = await ws.next();
    assert.deepEqual([type, refused], ["refused", correlationId]);
  }
  assert.equal((await ws.next()).readInt32BE(4), 6);
  assert(!(await topics()).has("sneaked"));
  ws.close();
});

test("a message that is not exactly one frame, or is too large, closes the socket with its reason", async () => {
  const frame = await request("ApiVersions", 0, 1);
  const cases = [
    [frame.subarray(0, -1), 1007, /not exactly one frame/],
    [Buffer.concat([frame, frame]), 1007, /not exactly one frame/],
    [Buffer.alloc(0), 1007, /not exactly one frame/],
    ["text", 1003, /binary/],
    [Buffer.alloc(104_857_601), 1009, /over 104857600 bytes/],
  ];
  for (const [message, code, reason] of cases) {
    const ws = socket(bridge.url, "any", { generateMask: (mask) => mask.fill(0) });
    await ws.next();
    ws.send(message);
    assert.match((await ws.next()).message, reason);
    assert.equal((await ws.closed)[0], code);
  }
});

test("a browser that does not read holds up the broker, and not the bridge's memory", async () => {
  let forwarded = 0;
  const counter = await proxy(port(), { request: (payload) => (forwarded++, payload), reply: (it, { key }) => (key === 16 ? Buffer.concat([it, Buffer.alloc(1 << 20)]) : it) });
  const ws = socket((await serve(["--bootstrap", counter.address])).url);
  await ws.next();
  ws.pause();
  const frame = await request("ListGroups", 0, 1);
  for (let sent = 0; sent < 400; sent++) ws.send(frame);
  await new Promise((done) => setTimeout(done, 2000));
  assert(forwarded < 300, `${forwarded} were forwarded`);
  ws.resume();
  for (let read = 0; read < 400; read++) assert((await ws.next()).length > 1 << 20);
  ws.close();
});

test("a foreign Host or Origin, and an unknown node, are refused", async () => {
  assert.equal((await http("/", { host: "rebound.example" })).statusCode, 403);
  assert.equal((await http("/healthz", { host: "rebound.example" })).statusCode, 200);
  assert.equal((await http("/api/clusters", { "sec-fetch-site": "cross-site" })).statusCode, 403);
  for (const origin of ["http://other.example", "http://127.0.0.1:1", "null"]) {
    await assert.rejects(socket(bridge.url, "any", { origin }).next(), /403/);
  }
  await assert.rejects(socket(bridge.url, "localhost:22").next(), /404/);
  assert.equal((await socket(bridge.url, 99, { origin: bridge.url }).next()).cause, "unknownNode");
  assert.equal((await kwire(["--listen", "0.0.0.0:0"])).status, 2);
});

test("the site is embedded and compressed, and every page's path gives it", async () => {
  const page = await http("/c/default/topics/orders.v1");
  assert.match(page.headers["content-security-policy"], /default-src 'none'/);
  const path = `${page.body}`.match(/"([^"]+\.wasm)"/)[1];
  const [compressed, plain] = [await http(path, { "accept-encoding": "gzip, br" }), await http(path)];
  assert.equal(compressed.headers["content-encoding"], "br");
  assert(brotliDecompressSync(compressed.body).equals(plain.body));
});

test("it starts while the cluster is down, and says why on the socket", async () => {
  const down = await serve(["--bootstrap", `127.0.0.1:${await freePort()}`]);
  assert.match((await socket(down.url).next()).message, /cannot connect/);
});

test("with held credentials it refuses SASL frames, and ends the socket before the session", async () => {
  const held = await serve(["--bootstrap", address("sasl"), "--command-config", signedIn("admin", "admin-secret")]);
  const ws = socket(held.url);
  const { auth, expiresInMs } = await ws.next();
  assert(auth === "held" && expiresInMs > 0);
  ws.send(await request("SaslHandshake", 1, 1, { mechanism: "PLAIN" }));
  assert.equal((await ws.next()).type, "refused");
  assert.equal((await ws.next()).cause, "expiring");
  for (const path of ["", "/default/diagnosis"]) {
    assert.doesNotMatch(await (await fetch(`${held.url}/api/clusters${path}`)).text(), /admin-secret/);
  }
  assert.doesNotMatch((await held.stop()).all, /admin-secret/);
});
