// Requests of every API and version, made from the schema's tables.
import { readFileSync } from "node:fs";
import { root } from "./processes.mjs";

function fieldsOf(text) {
  const open = [{ fields: [] }];
  for (const line of text.split("\n")) {
    const [, name, min, max, type] = line.match(/^\s*f\("(\w+)", (\d+), (\w+), (\w+)/) ?? [];
    const field = name ? { name, type, min: Number(min), max: Number(max) || (max === "0" ? 0 : Infinity), fields: [] } : line.trim().startsWith("]))") && open.pop();
    if (!field) continue;
    Object.assign(field, { isArray: line.includes(".array()"), entity: line.match(/Entity::(\w+)/)?.[1], nullableFrom: Number(line.match(/nullable\((\d+)/)?.[1]) });
    if (name) open.at(-1).fields.push(field);
    if (type === "Struct") open.push(field);
  }
  return open[0].fields;
}

const tables = readFileSync(`${root}/shared/src/schema/generated/messages.rs`, "utf8");
const pattern = /Api \{ key: \d+, name: "(\w+)".*current: Versions::new\((\d+), (\d+)\)[^]*?request: &\[([^]*?)response: &\[/g;

/** Each version that the newest Kafka has. */
export const KINDS = [...tables.matchAll(pattern)].flatMap(([, api, min, max, request]) =>
  Array.from({ length: max - min + 1 }, (_, place) => ({ api, version: Number(min) + place, fields: fieldsOf(request) })),
);

/** A body with one element in each array. `value` gives that of a field, or nothing for its default. */
export function filled(fields, version, value) {
  const one = (field) => {
    const own = value(field, version >= field.nullableFrom);
    if (own === null) return null;
    const item = field.type === "Struct" ? filled(field.fields, version, value) : own;
    return field.isArray && item !== undefined ? [item] : item;
  };
  return Object.fromEntries(fields.filter((it) => it.min <= version && version <= it.max).map((it) => [it.name, one(it)]));
}
