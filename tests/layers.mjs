// Holds imports to one direction. It reads the source as text, so it takes a moment and needs no build.
import { readFileSync, readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/** For each module, its children. A child may import only those before it, so there can be no circle among them. */
const ORDER = {
  "shared/src": "units text pattern in_order sheet schema wire records effect client bridge admin plans health report watch lab audit",
  "shared/formats/src": "error formats registry reader filter files settings mask questions edit jobs",
  "backend-bridge/src": "proxy http config upstream native remote doctor auth store policy masks audit_log watch relay tap server session cli",
  "frontend/src": "platform state components features pages shell",
  "frontend/src/platform": "browser files router transport worker",
  "frontend/src/state": "task route period field form storage cluster rights query stored team sampler site lab",
  "frontend/src/components": "cell diff input json lazy table",
  "frontend/src/features": `session trouble pickers listing keeping owners masks range mute findings chart cells writes status connectors flow record search calls buttons inspector conversation sequence drawer map
    matrix acls brokers configs passwords quotas offsets producers reassign palette plan timeline forecasts sign_in unfinished`,
};
/** Its children import none of each other. */
const PAGES = "frontend/src/pages";
const MAY_NAME_APIS = /^(lab|versions)\//;

const sources = (folder) => readdirSync(`${root}/${folder}`, { recursive: true }).filter((name) => name.endsWith(".rs"));
const moduleOf = (file) => file.replace(/(^|\/)(mod|lib|main)\.rs$|\.rs$/, "").split("/").filter(Boolean);

/** Without comments, strings, characters and the tests at its end. */
function code(path) {
  const text = readFileSync(`${root}/${path}`, "utf8").split(/^#\[cfg\(test\)\]\nmod \w+ \{/m)[0];
  return text.replace(/\/\/.*|r#"[^]*?"#|"(?:\\[^]|[^"\\])*"|'(?:\\.|[^'\\])'/g, "");
}

/** The paths that begin with `crate` or `super`, with the braces of each `use` multiplied out. */
function paths(text) {
  const innermost = /([\w:]*)\{([^{}]*)\}/g;
  const spread = (_, prefix, names) => names.split(",").filter(Boolean).map((name) => prefix + name).join();
  const flat = text.replace(/\buse ([^;]*);/g, (_, written) => {
    let tree = written.replace(/ as \w+|\s/g, "");
    while (tree.includes("{")) tree = tree.replace(innermost, spread);
    return ` ${tree} `;
  });
  return (flat.match(/\b(crate|super)(::\w+)+/g) ?? []).map((path) => path.split("::"));
}

/** Each pair of a folder's children of which one imports the other, with the file that does. */
function* imports(folder) {
  const base = moduleOf(folder.replace(/.*src\/?/, ""));
  const children = new Set(sources(folder).map((file) => moduleOf(file)[0]));
  for (const file of sources(folder)) {
    const own = [...base, ...moduleOf(file)];
    for (const path of paths(code(`${folder}/${file}`))) {
      const ups = path.filter((part) => part === "super").length;
      const whole = ups ? [...own.slice(0, -ups), ...path.slice(ups)] : path.slice(1);
      const [from, to] = [own[base.length], whole[base.length]];
      const isWithin = base.every((part, index) => whole[index] === part);
      if (isWithin && from && to && from !== to && children.has(to)) yield { file: `${folder}/${file}`, from, to };
    }
  }
}

const faults = new Set();
for (const [folder, names] of Object.entries(ORDER)) {
  const order = names.split(/\s+/);
  for (const { file, from, to } of imports(folder)) {
    const unplaced = [from, to].find((name) => !order.includes(name));
    if (unplaced) faults.add(`${unplaced} has no place in the order of ${folder}`);
    else if (order.indexOf(to) > order.indexOf(from)) faults.add(`${file} imports ${to}, which comes after ${from}`);
  }
}
for (const { file, to } of imports(PAGES)) faults.add(`${file} imports the page ${to}: link to its Route, or share a feature`);
for (const file of sources(PAGES).filter((name) => !MAY_NAME_APIS.test(name))) {
  if (/\bApiKey\b/.test(code(`${PAGES}/${file}`))) faults.add(`${PAGES}/${file} names an ApiKey: ask the change what it needs()`);
}
faults.forEach((fault) => console.error(fault));
process.exitCode = faults.size > 0 ? 1 : 0;
