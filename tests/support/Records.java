// Kafka's own producer and consumer, for the tests of records.
//
//   Records BOOTSTRAP write TOPIC CODEC…   40 records in each codec, with keys, headers, nulls and far-apart times
//   Records BOOTSTRAP transact TOPIC       two producers interleave: committed, aborted, and one left open
//   Records BOOTSTRAP read TOPIC           prints each record: partition, offset, time, key, value, headers
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

public class Records {
    public static void main(String[] args) throws Exception {
        switch (args[1]) {
            case "write" -> { for (int i = 3; i < args.length; i++) write(args[0], args[2], args[i]); }
            case "transact" -> transact(args[0], args[2]);
            default -> read(args[0], args[2]);
        }
    }

    static Producer<String, String> producer(Map<String, Object> settings) {
        return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    static void write(String bootstrap, String topic, String codec) throws Exception {
        try (var producer = producer(Map.of("bootstrap.servers", bootstrap, "compression.type", codec, "linger.ms", 200))) {
            for (int i = 0; i < 40; i++) {
                String value = i == 1 ? null : i == 2 ? "" : (codec + " é ").repeat(i == 3 ? 20_000 : i);
                // Further apart than 32 bits of milliseconds.
                var record = new ProducerRecord<>(topic, null, System.currentTimeMillis() - i % 2 * 5_000_000_000L, "k".repeat(i), value);
                record.headers().add("twice", new byte[] {1}).add("null", null).add("twice", new byte[0]);
                producer.send(record);
            }
        }
    }

    static void transact(String bootstrap, String topic) throws Exception {
        var first = producer(Map.of("bootstrap.servers", bootstrap, "transactional.id", topic + "-1", "transaction.timeout.ms", 600_000));
        var second = producer(Map.of("bootstrap.servers", bootstrap, "transactional.id", topic + "-2"));
        for (var producer : List.of(first, second)) {
            producer.initTransactions();
            producer.beginTransaction();
        }
        first.send(new ProducerRecord<>(topic, "aborted")).get();
        second.send(new ProducerRecord<>(topic, "committed")).get();
        first.abortTransaction();
        second.commitTransaction();
        first.beginTransaction();
        first.send(new ProducerRecord<>(topic, "committed later")).get();
        first.commitTransaction();
        first.beginTransaction();
        first.send(new ProducerRecord<>(topic, "open")).get();
        Runtime.getRuntime().halt(0);
    }

    static void read(String bootstrap, String topic) {
        try (var consumer = new KafkaConsumer<>(Map.<String, Object>of("bootstrap.servers", bootstrap), new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            var partitions = consumer.partitionsFor(topic).stream().map(it -> new TopicPartition(topic, it.partition())).toList();
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            var ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(it -> consumer.position(it) < ends.get(it))) {
                for (var record : consumer.poll(Duration.ofMillis(200))) {
                    StringBuilder line = new StringBuilder(record.partition() + " " + record.offset() + " " + record.timestamp());
                    line.append(hex(record.key())).append(hex(record.value()));
                    record.headers().forEach(it -> line.append(hex(it.key().getBytes(StandardCharsets.UTF_8))).append(hex(it.value())));
                    System.out.println(line);
                }
            }
        }
    }

    static String hex(byte[] bytes) {
        return bytes == null ? " null" : " x" + HexFormat.of().formatHex(bytes);
    }
}
