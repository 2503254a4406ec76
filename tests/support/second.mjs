// A second real cluster, of one broker.
import { needed, output, root } from "./processes.mjs";

const base = Number(needed("KAFKA_BASE_PORT")) + 100;
export const other = `127.0.0.1:${base + 12}`;
/** `start` gives an empty one. */
export const otherKafka = (verb) => output(`${root}/scripts/kafka`, [verb, "4.4.0"], { env: { KAFKA_BASE_PORT: `${base}`, KAFKA_EXTRA: "" } });
export const otherTool = (name, ...args) => output(`${root}/scripts/kafka`, ["java", "4.4.0", `org.apache.kafka.tools.${name}`, "--bootstrap-server", other, ...args]);

/** A digest of each partition's bytes as kcat reads them: offsets, times, keys, values and headers, with their lengths. */
export function digests(broker, topic, partitions) {
  const digest = (_, partition) => output("bash", ["-o", "pipefail", "-c", `kcat -b ${broker} -C -e -q -t ${topic} -p ${partition} -f '%o %T %K %k %S %s %h\\n' | cksum`]);
  return Promise.all(Array.from({ length: partitions }, digest));
}
