// kwire, Kafka's own tools and kcat, as the tests run them.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

export function needed(name) {
  assert(process.env[name], `${name} is not set: run the tests through scripts/test`);
  return process.env[name];
}

const children = new Set();
const folder = mkdtempSync(join(tmpdir(), "kwire-test-"));
process.on("exit", () => {
  stopAll();
  rmSync(folder, { recursive: true, force: true });
});

export const stopAll = () => children.forEach((child) => child.kill("SIGKILL"));

let files = 0;
/** A fresh path, and a file there if there are contents. */
export function file(name, contents) {
  const path = join(folder, `${files++}-${name}`);
  if (contents !== undefined) writeFileSync(path, contents);
  return path;
}

export function start(command, args, { input, env } = {}) {
  const child = spawn(command, args, { cwd: folder, env: { ...process.env, ...env } });
  children.add(child);
  const seen = { out: "", err: "", child };
  child.stdout.setEncoding("utf8").on("data", (text) => (seen.out += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (seen.err += text));
  child.stdin.on("error", () => {}).end(input);
  seen.ended = once(child, "close").then(([status]) => {
    children.delete(child);
    return { status, out: seen.out, err: seen.err, all: seen.out + seen.err };
  });
  seen.stop = (signal = "SIGKILL") => (child.kill(signal), seen.ended);
  return seen;
}

export const kwire = (args, options) => start(needed("KWIRE"), args, options).ended;

/** The standard output of a command that must succeed. */
export async function output(command, args, options) {
  const { status, out, all } = await start(command, args, options).ended;
  assert.equal(status, 0, `${command} ${args.join(" ")}\n${all.slice(-2000)}`);
  return out;
}

export async function eventually(check, seconds = 30) {
  for (const deadline = Date.now() + seconds * 1000; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Starts the console or a tap, and gives its URL. */
export async function serve(args, options) {
  const server = start(options?.binary ?? needed("KWIRE"), args.includes("--listen") ? args : [...args, "--listen", "127.0.0.1:0"], options);
  server.url = await eventually(() => (server.out.match(/https?:\/\/[\d.:]+/) ?? assert.fail(server.err))[0], 10);
  return server;
}

export async function listening(server) {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listening(server);
  await once(server.close(), "close");
  return port;
}

const LISTENERS = { plain: 2, controller: 3, sasl: 4, tls: 5, saslTls: 6 };
export const port = (listener = "plain", node = 1) => Number(needed("KAFKA_BASE_PORT")) + 10 * node + LISTENERS[listener];
export const address = (listener = "plain", node = 1) => `127.0.0.1:${port(listener, node)}`;

const script = join(root, "scripts/kafka");
export const kafka = (verb, ...args) => output(script, [verb, needed("KAFKA_VERSION"), ...args]);
export const java = (name, args, options) => start(script, ["java", "4.4.0", name, ...args], options);

/** One of Kafka 4.4's tools, by its class. */
export function tool(name, ...args) {
  return output(script, ["java", "4.4.0", `org.apache.kafka.tools.${name}`, "--bootstrap-server", anyBroker(), ...args]);
}

// Where there are several, one test kills the first.
const anyBroker = () => (process.env.KAFKA_BROKERS > 1 ? `${address()},${address("plain", 2)}` : address());
export const kcat = (args, input) => output("kcat", args.includes("-b") ? args : ["-b", anyBroker(), ...args], { input });
export const overrides = (...entity) => tool("ConfigCommand", "--describe", ...entity);
export const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
export const topics = async () => new Map(JSON.parse(await kcat(["-L", "-J"])).topics.map((it) => [it.topic, it.partitions]));
export const tlsFolder = async () => join((await kafka("fetch")).trim(), `../run-${needed("KAFKA_BASE_PORT")}/tls`);

/** Gives the path of a pcapng file with what crossed these ports of loopback during `work`. */
export async function captured(ports, work) {
  const [capture, loopback] = [file("capture.pcapng"), process.platform === "darwin" ? "lo0" : "lo"];
  const dumping = start("dumpcap", ["-i", loopback, "-B", "256", "-f", ports.map((it) => `tcp port ${it}`).join(" or "), "-w", capture]);
  await eventually(() => assert.match(dumping.err, /File:/));
  await work();
  // The kernel hands packets over in blocks.
  await sleep(2000);
  await dumping.stop("SIGINT");
  return capture;
}

export async function createTopic(name, partitions = 1) {
  await tool("TopicCommand", "--create", "--if-not-exists", "--topic", name, "--partitions", `${partitions}`, "--replication-factor", "1");
}

export function properties(settings) {
  return file("client.properties", Object.entries(settings).map(([key, value]) => `${key}=${value}\n`).join(""));
}

export function signedIn(user, password, mechanism = "PLAIN", more = {}) {
  const module = mechanism === "PLAIN" ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
  return properties({
    "security.protocol": "SASL_PLAINTEXT",
    "sasl.mechanism": mechanism,
    "sasl.jaas.config": `org.apache.kafka.common.security.${module} required username="${user}" password="${password}";`,
    ...more,
  });
}

export async function addScramUser(user, password, mechanism) {
  await tool("ConfigCommand", "--alter", "--entity-type", "users", "--entity-name", user, "--add-config", `${mechanism}=[password=${password}]`);
}

export const PASSWORD = "correct horse";

/** A kwire.toml with a local user for each role, named after it, and two who have none: nobody and dev. */
export async function teamConfig({ top = "", signIn = "", bootstrap = address(), more = "" } = {}) {
  const hash = (await kwire(["hash-password"], { input: `${PASSWORD}\n` })).out.trim();
  const roles = ["viewer", "reader", "operator", "admin"];
  const users = [...roles, "nobody", "dev"].map((name) => `${name} = { password_hash = "${hash}", groups = ["${name}s"] }`);
  const grants = roles.map((role) => `${role} = ["group:${role}s"]`);
  const tables = [top, "[sign_in]", `key = "${"k".repeat(32)}"`, signIn, "[sign_in.users]", ...users, "[roles]", ...grants];
  return file("kwire.toml", [...tables, "[clusters.default]", `bootstrap = "${bootstrap}"`, more].join("\n"));
}

/** The session of one of the local users of `teamConfig`. */
export async function cookieOf(url, user) {
  const reply = await fetch(`${url}/auth/sign-in`, { method: "POST", headers: { origin: url }, body: new URLSearchParams({ user, password: PASSWORD }), redirect: "manual" });
  return reply.headers.getSetCookie().map((it) => it.split(";")[0]).join("; ");
}

/** A table of an array of tables, such as a grant. Its values are texts, lists of them, or truths. */
export const entry = (name, values) => `[[${name}]]\n${Object.entries(values).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`).join("")}`;

export const jsonLines = (text) => text.trim().split("\n").map((line) => JSON.parse(line));

/** Gives a function that calls a route of the cluster `default`, and gives its JSON, or else its status. */
export const routes = (url, headers) => async (path, method = "GET", body = undefined) => {
  const reply = await fetch(`${url}/api/clusters/default/${path}`, { method, body: body && JSON.stringify(body), headers: { ...headers, "content-type": "application/json" } });
  return reply.status === 200 ? reply.json() : reply.status;
};
