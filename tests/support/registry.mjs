// Real schema registries, and their own API as the independent witness.
import assert from "node:assert/strict";
import { address, eventually, file, freePort, root, start } from "./processes.mjs";

/** Starts `apicurio` or `srfake`, empty. */
export async function registry(name) {
  const port = await freePort();
  const { stop } = start(`${root}/scripts/registry`, [name, `${port}`]);
  const url = `http://127.0.0.1:${port}${name === "apicurio" ? "/apis/ccompat/v6" : ""}`;
  async function ask(path, method = "GET", body = undefined) {
    const reply = await fetch(`${url}/${path}`, { method, body: body && JSON.stringify(body), headers: { "content-type": "application/vnd.schemaregistry.v1+json" } });
    return reply.ok ? reply.json() : reply.status;
  }
  const register = async (subject, schema, more = {}) => (await ask(`subjects/${encodeURIComponent(subject)}/versions`, "POST", { schema, ...more })).id ?? assert.fail(`${subject} was refused`);
  await eventually(async () => assert.deepEqual(await ask("subjects"), []), 90);
  return { url, port, ask, register, stop };
}

/** An Avro record. A field is its type, or `[type, default]`. */
export function avro(name, fields) {
  const field = ([name, type]) => (Array.isArray(type) ? { name, type: type[0], default: type[1] } : { name, type });
  return JSON.stringify({ type: "record", name, fields: Object.entries(fields).map(field) });
}

export const withRegistry = (url, more = "", bootstrap = address()) => file("kwire.toml", `[clusters.default]\nbootstrap = "${bootstrap}"\nregistry = { url = "${url}" }\n${more}`);

export async function registerMany({ register }, count) {
  for (let next = 0; next < count; next += 50) {
    await Promise.all(Array.from({ length: 50 }, (_, place) => register(`topic-${next + place}-value`, '"string"')));
  }
}
