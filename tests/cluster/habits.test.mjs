// Real clients with one bad habit each, captured on the wire: what `decode --explain` and the page find in them.
import assert from "node:assert/strict";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { click, follow, main, open, preview, sees, shot } from "../support/browser.mjs";
import { obstacles } from "../support/obstacles.mjs";
import { address, captured, file, kafka, kwire, needed, output, port, root, serve, start, stopAll } from "../support/processes.mjs";

after(stopAll);
const support = (name) => `${root}/tests/support/${name}`;
const habits = (...args) => kafka("java", support("Habits.java"), ...args);

async function outdatedClients() {
  const folder = dirname(file("jars"));
  await output("mvn", ["-q", "-B", "dependency:copy", "-Dartifact=org.apache.kafka:kafka-clients:0.10.2.2", `-DoutputDirectory=${folder}`]);
  const libs = (await kafka("fetch")).trim();
  await output("java", ["-cp", `${folder}/kafka-clients-0.10.2.2.jar:${libs}/*`, support("Outdated.java"), address()]);
  const settings = ["client.id=rdkafka-outdated", "api.version.request=false", "broker.version.fallback=0.9.0", "message.timeout.ms=2000", "retries=0"];
  await start("kcat", ["-b", address(), "-P", "-t", "sink", ...settings.flatMap((it) => ["-X", it])], { input: "from long ago" }).ended;
}

await habits("prepare", address());
const ports = [1, 2, 3].flatMap((node) => [port("plain", node), port("sasl", node)]);
const capture = await captured(ports, async () => {
  await habits("run", address(), address("sasl"));
  const move = [`${root}/scripts/kafka`, "java", "4.4.0", support("Habits.java"), "move", address(), "rdkafka-moving"];
  await output("python3", [support("habits.py"), address(), address("sasl"), ...move], { env: { PYTHONPATH: `${needed("KWIRE_TOOLS")}/python` } });
  await outdatedClients();
});

const DUE = {
  "acks-zero": ["weak-acks", /acks=0/],
  "acks-one": ["weak-acks", /acks=1/],
  uncompressed: ["uncompressed", /no compression/],
  throttled: ["throttled", /told to wait/],
  tiny: ["tiny-batches", /100 of 100 Produce requests/],
  retries: ["retries", /Produce after (NOT_LEADER_OR_FOLLOWER|UNKNOWN_TOPIC)/],
  commits: ["commit-per-record", /198 of 200 commits/],
  metadata: ["metadata-storm", /asked \d+ times/],
  connections: ["connection-storm", /opened \d+ connections/],
  "joined-classic": ["rebalance", /What set it off: \w+-second joined\.$/],
  "joined-consumer": ["rebalance", /What set it off: \w+-second joined\.$/],
  stray: ["unreached-address", /never reached 127\.0\.0\.2:\d+/],
  outdated: ["removed-version", /Produce v[012]\b/],
};

test("each habit of each client gives its finding and no other, and a well-tuned client gives none", async () => {
  const { status, out } = await kwire(["decode", "--explain", "--json", capture]);
  const { findings, latencies } = JSON.parse(out);
  assert.equal(status, 1);
  const due = new Map(["java", "rdkafka"].flatMap((client) => Object.entries(DUE).map(([habit, finding]) => [`${client}-${habit}`, finding])));
  due.set("java-overrun", ["rebalance", /java-slow left \(consumer poll timeout has expired\)/]);
  // The capture also has the brokers' own traffic.
  const ours = findings.filter((it) => /^(java|rdkafka)-/.test(it.subject));
  assert.deepEqual(ours.map((it) => `${it.subject} ${it.rule}`).sort(), [...due].map(([subject, [rule]]) => `${subject} ${rule}`).sort());
  for (const { subject, title, detail, evidence } of ours) {
    assert.match(`${title} ${detail}`, due.get(subject)[1]);
    assert(evidence.length > 0);
  }
  const commits = await output("tshark", ["-r", capture, "-Y", `tcp.dstport in {${[1, 2, 3].map((node) => port("plain", node))}} && tcp.payload[4:2] == 00:08`]);
  assert.equal(latencies.find((it) => it.api === "OffsetCommit").requests, commits.trim().split("\n").length);
  assert.match((await kwire(["decode", "--explain", capture])).out, /java-retries had to try again\n.*\n.*\n.*Produce +Write 1 record.*→.*\n.*→ Written at offset 1\n {2}Lesson: \/learn\/epochs/);
});

test("the page shows the findings, leads from one to its bytes and its lesson, and draws one client's conversation", async (t) => {
  const page = await open(t, `${(await serve(["--bootstrap", address()])).url}/lab`);
  await page.locator("input[type=file]").setInputFiles(capture);
  const finding = page.locator(".faults details", { hasText: "The group java-overrun rebalanced" });
  await finding.locator("summary").click();
  await finding.getByRole("button", { name: /Leave java-overrun/ }).click();
  await sees(page.locator(".exchange"), /LeaveGroup v\d response/);
  await click(page, "Diagram");
  await page.getByLabel("Client", { exact: true }).selectOption("java-slow on 127.0.0.1");
  await sees(page.locator(".sequence"), /Who coordinates java-overrun\?.*Join java-overrun/s);
  await shot(page, "findings and diagram");
  assert.deepEqual(await obstacles(page, "conversation"), []);
  await click(page, "Latency");
  await sees(page.locator(".session"), /OffsetCommit.*ms/s);
  await follow(page, "Read the lesson");
  await sees(main(page), /Two ways to rebalance/);
});

test("a change in the console and the reads behind a page are drawn too", async (t) => {
  const page = await open(t, `${(await serve(["--bootstrap", address()])).url}/c/default/topics`);
  await preview(page, "Create topic", { Name: "drawn" });
  await click(page, "Apply");
  await page.getByRole("dialog").getByText("As a diagram").click();
  await sees(page.getByRole("dialog").locator(".sequence"), /Create topics: drawn.*OK/s);
  await shot(page, "plan as a diagram");
  await click(page, "Close");
  const drawer = page.getByRole("complementary");
  await drawer.getByRole("button", { name: /^Wire/ }).click();
  await click(drawer, "As a diagram");
  await shot(page, "drawer as a diagram");
  await page.keyboard.press("Control+k");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  await drawer.getByRole("button", { name: /Create topics: drawn/ }).first().click();
  await sees(drawer, /CreateTopics v\d+ response/);
});
