// kwire's commands, as a script, a person and an assistant run them.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { file, kwire, needed, start } from "./processes.mjs";

/** Commands with these connection flags and a history of their own. A command is words with spaces between, and then more. */
export function commands(flags, own = {}) {
  const env = { XDG_STATE_HOME: file("state"), ...own };
  const run = (words, ...more) => kwire([...words.split(" "), ...more, ...flags], { env });
  const ends = (status) => async (...args) => {
    const ended = await run(...args);
    assert.equal(ended.status, status, `${args.join(" ")}\n${ended.all.slice(-2000)}`);
    return status === 0 ? ended.out : ended.all;
  };
  /** In a shell's line, `K` is the command. */
  const line = (text) => text.replaceAll(/\bK ((?:'[^']*'|[^|<>'])*)/g, (_, words) => `${needed("KWIRE")} ${words} ${flags.join(" ")} `);
  return {
    env,
    ok: ends(0),
    fails: ends(1),
    refused: ends(2),
    json: async (words, ...more) => JSON.parse(await ends(0)(words, ...more, "--json")),
    begin: (words) => start(needed("KWIRE"), [...words.split(" "), ...flags], { env }),
    shell: (text) => start("bash", ["-o", "pipefail", "-c", line(text)], { env }).ended,
    /** On a pseudo-terminal, at which `typed` is typed. */
    atTerminal: (text, typed = "") => start("script", ["-qec", line(text), "/dev/null"], { env: { ...env, TERM: "xterm", NO_COLOR: undefined }, input: typed }).ended,
    async assistant(t) {
      const client = new Client({ name: "test", version: "1" });
      await client.connect(new StdioClientTransport({ command: needed("KWIRE"), args: ["mcp", ...flags], env }));
      t.after(() => client.close());
      const called = new Set();
      /** Gives the reply's JSON, or else its error's text. */
      async function call(name, input = {}) {
        const { isError, content, structuredContent } = await client.callTool({ name: called.add(name) && name, arguments: input });
        return isError ? content[0].text : structuredContent;
      }
      return { call, called, tools: (await client.listTools()).tools };
    },
  };
}
