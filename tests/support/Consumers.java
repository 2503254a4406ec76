// Kafka's own consumer, sound or with a fault, and the traffic for it. Each JOB runs in a thread until it is stopped.
//
//   Consumers BOOTSTRAP MENDED JOB…    faults last until the file MENDED exists
//
//   traffic,TOPIC                   four records a second to each of three partitions
//   transact,TOPIC,ID               commits one transaction
//   hold,TOPIC,ID                   the same, and then leaves another open until it is mended
//   HABIT,TOPIC,GROUP,PROTOCOL      a consumer, which prints the place of each record that it has handled:
//     strict     stops in a partition at a poll that has a value which is not JSON
//     slow       handles five records a second
//     overshoot  commits far past the end
//     rare       commits every 60 s
//     exact      has read_committed, and commits the offset after its last record, and so never a marker
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

public class Consumers {
    static String bootstrap;
    static Path mended;

    public static void main(String[] args) {
        bootstrap = args[0];
        mended = Path.of(args[1]);
        for (String job : List.of(args).subList(2, args.length)) new Thread(() -> run(job.split(","))).start();
    }

    static void run(String[] job) {
        try {
            switch (job[0]) {
                case "traffic" -> traffic(job[1]);
                case "transact", "hold" -> transact(job[1], job[2], job[0].equals("hold"));
                default -> consume(job[0], job[1], job[2], job[3]);
            }
        } catch (Exception failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    static Producer<String, String> producer(Map<String, Object> settings) {
        return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    static void traffic(String topic) throws InterruptedException {
        try (var producer = producer(Map.of("bootstrap.servers", bootstrap))) {
            for (int number = 0; ; number++, Thread.sleep(250))
                for (int partition = 0; partition < 3; partition++)
                    producer.send(new ProducerRecord<>(topic, partition, null, "{\"number\":" + number + "}"));
        }
    }

    static void transact(String topic, String id, boolean holds) throws Exception {
        try (var producer = producer(Map.of("bootstrap.servers", bootstrap, "transactional.id", id, "transaction.timeout.ms", 900_000))) {
            producer.initTransactions();
            for (int round = 0; round < (holds ? 2 : 1); round++) {
                producer.beginTransaction();
                for (int number = 0; number < 5; number++) producer.send(new ProducerRecord<>(topic, 0, null, "{}")).get();
                while (round == 1 && !Files.exists(mended)) Thread.sleep(250);
                producer.commitTransaction();
            }
        }
    }

    static void consume(String habit, String topic, String group, String protocol) throws InterruptedException {
        boolean commitsItself = habit.equals("overshoot") || habit.equals("exact");
        Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "group.id", group, "client.id", group + "-1",
            "group.protocol", protocol, "auto.offset.reset", "earliest", "enable.auto.commit", !commitsItself,
            "auto.commit.interval.ms", habit.equals("rare") ? 60_000 : 5000, "max.poll.records", habit.equals("slow") ? 5 : 500,
            "isolation.level", habit.equals("exact") ? "read_committed" : "read_uncommitted");
        Thread own = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(own)));
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(topic));
            while (!isStopping) {
                boolean isFaulty = !Files.exists(mended);
                if (!isFaulty) consumer.resume(consumer.paused());
                var records = consumer.poll(Duration.ofMillis(250));
                for (TopicPartition partition : records.partitions())
                    handle(consumer, partition, records.records(partition), isFaulty || habit.equals("exact") ? habit : "", commitsItself);
            }
        }
    }

    static void handle(Consumer<String, String> consumer, TopicPartition partition, List<ConsumerRecord<String, String>> batch,
        String habit, boolean commitsItself) throws InterruptedException {
        if (habit.equals("strict") && batch.stream().anyMatch(record -> !record.value().endsWith("}"))) {
            consumer.seek(partition, batch.get(0).offset());
            consumer.pause(List.of(partition));
            return;
        }
        if (habit.equals("slow")) Thread.sleep(200L * batch.size());
        batch.forEach(record -> System.out.println("handled " + partition + " " + record.offset()));
        long next = batch.get(batch.size() - 1).offset() + (habit.equals("overshoot") ? 1_000_000 : 1);
        if (commitsItself) consumer.commitSync(Map.of(partition, new OffsetAndMetadata(next)));
    }

    static volatile boolean isStopping;

    // So that it commits and leaves its group, as a consumer that is shut down in good order does.
    static void stop(Thread consumer) {
        isStopping = true;
        try {
            consumer.join();
        } catch (InterruptedException hurried) {
            Thread.currentThread().interrupt();
        }
    }
}
