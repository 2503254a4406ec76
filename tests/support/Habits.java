import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Clients with one bad habit each, side by side, and two that have none. A client's id names its habit.
 *
 * <p>Habits.java prepare BOOTSTRAP | move BOOTSTRAP TOPIC | run BOOTSTRAP SASL_BOOTSTRAP
 */
public class Habits {
  static final String VALUE = "{\"note\": \"the same words, again and again\"}".repeat(5);
  static final Duration POLL = Duration.ofMillis(100);
  static String bootstrap;

  interface Habit {
    void run() throws Exception;
  }

  public static void main(String[] args) throws Exception {
    bootstrap = args[1];
    switch (args[0]) {
      case "prepare" -> prepare();
      case "move" -> move(args[2]);
      default -> run(args[2]);
    }
  }

  static Admin admin() {
    return Admin.create(Map.of("bootstrap.servers", bootstrap, "client.id", "stagehand"));
  }

  static void prepare() throws Exception {
    try (var admin = admin()) {
      var topics = new ArrayList<>(List.of(new NewTopic("stock", 2, (short) 1)));
      for (var name : List.of("sink", "java-moving", "rdkafka-moving")) topics.add(new NewTopic(name, Map.of(0, List.of(1))));
      admin.createTopics(topics).all().get();
      for (var id : List.of("java-throttled", "rdkafka-throttled")) {
        var slow = List.of(new ClientQuotaAlteration.Op("producer_byte_rate", 1000.0));
        admin.alterClientQuotas(List.of(new ClientQuotaAlteration(new ClientQuotaEntity(Map.of("client-id", id)), slow))).all().get();
      }
    }
    try (var producer = producer("stagehand")) {
      for (int index = 0; index < 200; index++) producer.send(new ProducerRecord<>("stock", index % 2, null, VALUE));
    }
    // The first group of a cluster has to wait for the coordinators to start.
    try (var consumer = consumer("stagehand", "stagehand")) {
      read(consumer, 200);
    }
  }

  static void move(String topic) throws Exception {
    try (var admin = admin()) {
      var target = Optional.of(new NewPartitionReassignment(List.of(2)));
      admin.alterPartitionReassignments(Map.of(new TopicPartition(topic, 0), target)).all().get();
      while (!admin.listPartitionReassignments().reassignments().get().isEmpty()) Thread.sleep(100);
      Thread.sleep(1500);
    }
  }

  static void run(String saslBootstrap) throws Exception {
    List<Habit> habits = List.of(
        () -> write(2000, "java-sound"),
        Habits::readSoundly,
        () -> write(10, "java-acks-zero", "acks", "0"),
        () -> write(10, "java-acks-one", "acks", "1"),
        () -> write(2000, "java-uncompressed", "compression.type", "none"),
        () -> write(70, "java-throttled", "compression.type", "none"),
        Habits::writeOneByOne,
        Habits::writeAcrossAMove,
        Habits::commitEach,
        Habits::askAndAsk,
        Habits::connectForEach,
        () -> beJoined("classic"),
        () -> beJoined("consumer"),
        Habits::overrun,
        () -> stray(saslBootstrap));
    var pool = Executors.newFixedThreadPool(4);
    var tasks = habits.stream().<Callable<Void>>map(habit -> () -> {
      habit.run();
      return null;
    });
    var ends = pool.invokeAll(tasks.toList());
    pool.shutdown();
    for (var end : ends) end.get();
  }

  static Map<String, Object> settings(String id, Map<String, Object> usual, String... more) {
    var settings = new HashMap<>(usual);
    settings.putAll(Map.of("bootstrap.servers", bootstrap, "client.id", id));
    for (int at = 0; at < more.length; at += 2) settings.put(more[at], more[at + 1]);
    return settings;
  }

  static KafkaProducer<String, String> producer(String id, String... more) {
    var settings = settings(id, Map.of("compression.type", "lz4", "linger.ms", "50"), more);
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  static KafkaConsumer<String, String> consumer(String id, String group, String... more) {
    var settings = settings(id, Map.of("group.id", group, "auto.offset.reset", "earliest"), more);
    var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    consumer.subscribe(List.of("stock"));
    return consumer;
  }

  static void read(KafkaConsumer<String, String> consumer, int count) {
    while (count > 0) count -= consumer.poll(POLL).count();
  }

  static void write(int count, String id, String... more) {
    try (var producer = producer(id, more)) {
      for (int index = 0; index < count; index++) producer.send(new ProducerRecord<>("sink", VALUE));
    }
  }

  static void readSoundly() {
    for (var protocol : List.of("classic", "consumer")) {
      try (var consumer = consumer("java-sound", "java-sound-" + protocol, "group.protocol", protocol)) {
        read(consumer, 200);
        consumer.poll(Duration.ofSeconds(1));
      }
    }
  }

  static void writeOneByOne() throws Exception {
    try (var producer = producer("java-tiny", "linger.ms", "0")) {
      for (int index = 0; index < 100; index++) producer.send(new ProducerRecord<>("sink", VALUE)).get();
    }
  }

  static void writeAcrossAMove() throws Exception {
    try (var producer = producer("java-retries")) {
      producer.send(new ProducerRecord<>("java-moving", "before")).get();
      move("java-moving");
      producer.send(new ProducerRecord<>("java-moving", "after")).get();
    }
  }

  static void commitEach() {
    try (var consumer = consumer("java-commits", "java-commits", "enable.auto.commit", "false")) {
      for (int left = 200; left > 0; ) {
        for (var record : consumer.poll(POLL)) {
          consumer.commitSync(Map.of(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1)));
          left--;
        }
      }
    }
  }

  static void askAndAsk() throws Exception {
    try (var producer = producer("java-metadata", "metadata.max.age.ms", "10", "retry.backoff.ms", "10")) {
      producer.send(new ProducerRecord<>("sink", VALUE)).get();
      Thread.sleep(4000);
    }
  }

  static void connectForEach() {
    for (int index = 0; index < 40; index++) write(1, "java-connections-" + index, "linger.ms", "0");
  }

  static void beJoined(String protocol) {
    var group = "java-joined-" + protocol;
    try (var first = consumer("java-first", group, "group.protocol", protocol)) {
      read(first, 200);
      try (var second = consumer("java-second", group, "group.protocol", protocol)) {
        while (second.assignment().isEmpty()) {
          first.poll(POLL);
          second.poll(POLL);
        }
      }
    }
  }

  static void overrun() throws Exception {
    String[] impatient = {"max.poll.interval.ms", "3000", "heartbeat.interval.ms", "300", "max.poll.records", "1", "enable.auto.commit", "false"};
    try (var consumer = consumer("java-slow", "java-overrun", impatient)) {
      read(consumer, 1);
      Thread.sleep(4500);
      read(consumer, 200);
    }
  }

  static void stray(String saslBootstrap) throws Exception {
    var login = "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"admin\" password=\"admin-secret\";";
    write(1, "java-stray", "bootstrap.servers", saslBootstrap, "security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "PLAIN",
        "sasl.jaas.config", login, "request.timeout.ms", "5000", "delivery.timeout.ms", "6000", "enable.idempotence", "false");
  }
}
