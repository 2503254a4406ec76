// Other people's clients: through the tap, and in a packet capture.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { address, captured, createTopic, file, freePort, java, jsonLines, kcat, kwire, output, port, serve, signedIn, stopAll, tlsFolder } from "../support/processes.mjs";

after(stopAll);
const numbered = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
const sorted = (text) => text.trim().split("\n").sort();
const consumer = (bootstrap, topic, count, ...more) =>
  java("org.apache.kafka.tools.consumer.ConsoleConsumer", ["--bootstrap-server", bootstrap, "--topic", topic, "--from-beginning", "--max-messages", `${count}`, "--timeout-ms", "60000", ...more]).ended;
const producer = (bootstrap, topic, lines, ...more) =>
  java("org.apache.kafka.tools.ConsoleProducer", ["--bootstrap-server", bootstrap, "--topic", topic, ...more], { input: lines.join("\n") }).ended;

async function decoded(path) {
  const { status, out, err } = await kwire(["decode", "--json", path]);
  assert.deepEqual([status, err], [0, ""]);
  return jsonLines(out);
}

for (const listener of ["plain", "saslTls"]) {
  test(`kcat and Java's clients lose nothing through the tap, with a ${listener} listener behind it`, async () => {
    const [topic, own, saved] = [`tapped-${listener}`, await freePort(), file("session.jsonl")];
    await createTopic(topic, 6);
    const secured = signedIn("admin", "admin-secret", "PLAIN", { "security.protocol": "SASL_SSL", "ssl.truststore.location": `${await tlsFolder()}/ca.pem` });
    const tap = await serve(["tap", "--bootstrap", address(listener), "--port", `${own}`, "--save", saved, ...(listener === "plain" ? [] : ["--command-config", secured])]);
    const local = `127.0.0.1:${own}`;
    const [first, second] = [numbered("kcat", 5000), numbered("java", 5000)];
    await kcat(["-b", local, "-P", "-t", topic, "-X", "sticky.partitioning.linger.ms=0", "-X", "enable.idempotence=true"], first.join("\n"));
    await producer(local, topic, second);
    const all = [...first, ...second].sort();
    assert.deepEqual(sorted(await kcat(["-C", "-t", topic, "-e", "-q"])), all);
    assert.deepEqual(sorted(await kcat(["-b", local, "-C", "-t", topic, "-e", "-q"])), all);
    assert.deepEqual(sorted((await consumer(local, topic, all.length, "--group", topic)).out), all);

    const { brokers } = JSON.parse(await kcat(["-b", local, "-L", "-J"]));
    assert(brokers.length === 3 && brokers.every(({ id, name }) => name !== address(listener, id) && name.startsWith("127.0.0.1:")));
    assert.doesNotMatch((await tap.stop("SIGINT")).all + readFileSync(saved), /admin-secret|61646d696e2d736563726574/);
    const frames = await decoded(saved);
    const reached = (api) => new Set(frames.filter((it) => it.api === api).map((it) => it.connection.split("broker ")[1])).size;
    assert.deepEqual([reached("Produce"), reached("Fetch"), reached("JoinGroup")], [3, 3, 1]);
  });
}

test("a capture of kcat and Java's client decodes whole, and agrees with tshark", async () => {
  await createTopic("captured", 3);
  const ports = [1, 2, 3].map((node) => port("sasl", node));
  const sasl = ["-b", address("sasl"), ..."security.protocol=sasl_plaintext sasl.mechanisms=PLAIN sasl.username=admin sasl.password=admin-secret".split(" ").flatMap((it) => ["-X", it])];
  const config = ["--command-config", signedIn("admin", "admin-secret")];
  const capture = await captured(ports, async () => {
    for (const codec of ["none", "gzip", "snappy", "lz4", "zstd"]) {
      await kcat([...sasl, "-P", "-t", "captured", "-z", codec], numbered(`kcat-${codec}`, 2000).join("\n"));
      await producer(address("sasl"), "captured", numbered(`java-${codec}`, 200), "--compression-codec", codec, ...config);
    }
    await kcat([...sasl, "-C", "-t", "captured", "-e", "-q"]);
    await consumer(address("sasl"), "captured", 11_000, "--group", "captured", ...config);
  });

  const frames = await decoded(capture);
  const tree = await kwire(["decode", capture]);
  assert.deepEqual([tree.status, tree.err], [0, ""]);
  for (const text of ["gzip", "snappy", "lz4", "zstd"].flatMap((codec) => [`value: kcat-${codec}-1999`, `value: java-${codec}-199`])) {
    assert(tree.out.includes(text), text);
  }
  assert(tree.out.includes("assignedPartitions: 1 item") && !/does not match|admin-secret/.test(tree.out));
  const classic = file("capture.pcap");
  await output("tshark", ["-r", capture, "-F", "pcap", "-w", classic]);
  assert.deepEqual(await decoded(classic), frames);

  const fields = ["tcp.srcport", "tcp.dstport", "kafka.correlation_id", "kafka.len", "kafka.api_key", "kafka.api_version", "kafka.client_id", "kafka.topic_name"];
  const table = await output("tshark", ["-r", capture, ...ports.flatMap((it) => ["-d", `tcp.port==${it},kafka`]), "-Y", "kafka", "-T", "fields", ...fields.flatMap((it) => ["-e", it])]);
  // By both ports, since a client's port can be used again for another broker.
  const ends = (connection) => [...connection.matchAll(/:(\d+)/g)].map((it) => it[1]);
  const ours = new Map(frames.map((it) => [`${ends(it.connection)} ${it.header.correlationId} ${it.direction}`, it]));
  let [seen, named] = [0, 0];
  for (const [[from], [to], ids, , keys, versions, clients, names] of table.trimEnd().split("\n").map((line) => line.split("\t").map((it) => it.split(",")))) {
    const isRequest = ports.includes(Number(to));
    for (const [index, id] of ids.entries()) {
      const frame = ours.get(`${isRequest ? [from, to] : [to, from]} ${id} ${isRequest ? "request" : "response"}`) ?? assert.fail(`${from} ${to} ${id}`);
      seen++;
      if (!isRequest || ids.length > 1) continue;
      const { requestApiKey, requestApiVersion, clientId } = frame.header;
      assert.deepEqual([`${requestApiKey}`, `${requestApiVersion}`, clientId], [keys[index], versions[index], clients[index]]);
      const topic = frame.body.topicData?.[0]?.name ?? frame.body.topics?.[0]?.topic;
      if (topic && clientId === "rdkafka") assert.equal(names[0], (named++, topic));
    }
  }
  assert(seen === frames.length && named >= 5, `tshark saw ${seen} of ${frames.length} frames, ${named} with topics`);
});
