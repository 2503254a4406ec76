// The commands, beside the tools that they stand in for. Each time includes the start of the process.
import assert from "node:assert/strict";
import { address, file, kwire, lines, needed } from "../support/processes.mjs";
import { apache, inTurn, report, shell, timed } from "./measure.mjs";
import { consume } from "./records.mjs";

const command = (status, printed, ...args) => () =>
  timed(async () => {
    const ended = await kwire([...args, "--bootstrap", address()]);
    assert.equal(ended.status, status, ended.err);
    assert.match(ended.all, printed);
  });

async function lists() {
  const peers = [
    ["topics", /topic-1999/, "TopicCommand", "kafka-topics --list"],
    ["groups", /499/, "consumer.group.ConsumerGroupCommand", "kafka-consumer-groups --list"],
  ];
  for (const [what, last, tool, name] of peers) {
    const ours = command(0, last, what, "list");
    // The first rounds warm the brokers up.
    await inTurn(30, ours);
    const times = await inTurn(5, ours, () => apache(tool, "--list"));
    report(`kwire ${what} list`, times[0], "ms", name, times[1]);
  }
}

async function searches() {
  const hundredLines = (script) => () => timed(async () => assert.equal(await shell(`${script} | wc -l`), "100\n"));
  for (const topic of ["search-lz4", "search-zstd"]) {
    const both = [hundredLines(`${needed("KWIRE")} consume ${topic} --text needle --bootstrap ${address()}`), hundredLines(`${consume(topic)} | grep needle`)];
    await inTurn(2, ...both);
    const [ours, theirs] = await inTurn(5, ...both);
    report(`kwire consume --text, ${topic}`, ours, "ms", "kcat | grep", theirs);
  }
}

async function plans() {
  const exported = file("cluster.yaml", (await kwire(["export", "--only", "topics", "--bootstrap", address()])).out);
  const fresh = file("fresh.yaml", `version: 1\ntopics:\n${lines(2000, (index) => `  - {name: fresh-${index}, partitions: 5}`)}`);
  const [same, created] = await inTurn(5, command(0, /\S/, "plan", "-f", exported), command(1, /fresh-1999/, "plan", "-f", fresh));
  report("kwire plan, 2,000 topics that are as the file says", same, "ms");
  report("The same, 2,000 topics to create", created, "ms");
}

export async function terminal() {
  await lists();
  await searches();
  await plans();
}
