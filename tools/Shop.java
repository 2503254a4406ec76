// A small web shop for the demo and the browser tests: topics, traffic, ACLs, and groups that keep up, fall behind or are stuck.
//
//   scripts/kafka java 4.4.0 tools/Shop.java BOOTSTRAP
//
// It prints "open" once all of that exists, and runs until it is stopped.
import java.time.Duration;
import java.util.*;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

public class Shop {
    static final Random RANDOM = new Random(7);
    static final List<String> PAGES = List.of("/", "/search", "/cart", "/checkout", "/product");
    // Its payment is cut short, which stops the invoicing of its partition.
    static final int BROKEN_ORDER = 12_990;
    static String bootstrap;

    public static void main(String[] args) throws Exception {
        bootstrap = args[0];
        Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "compression.type", "lz4", "linger.ms", 100);
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", bootstrap));
            Producer<String, String> producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            createTopics(admin);
            grant(admin, "checkout", ResourceType.TOPIC, "orders", PatternType.LITERAL, AclOperation.WRITE);
            grant(admin, "fulfilment", ResourceType.TOPIC, "orders", PatternType.PREFIXED, AclOperation.READ);
            grant(admin, "fulfilment", ResourceType.GROUP, "order-fulfilment", PatternType.LITERAL, AclOperation.READ);
            grant(admin, "fraud", ResourceType.TOPIC, "payments", PatternType.LITERAL, AclOperation.READ);
            grant(admin, "analytics", ResourceType.TOPIC, "*", PatternType.LITERAL, AclOperation.DESCRIBE);
            int order = 10_000;
            while (order < 13_000) sell(producer, order++);
            producer.flush();

            Map<TopicPartition, OffsetAndMetadata> lastNight = new HashMap<>();
            for (int partition = 0; partition < 6; partition++) lastNight.put(new TopicPartition("orders", partition), new OffsetAndMetadata(120));
            admin.alterConsumerGroupOffsets("nightly-report", lastNight).all().get();
            consume("order-fulfilment", "fulfilment-1", "classic", "orders", 500);
            consume("order-fulfilment", "fulfilment-2", "classic", "orders", 500);
            consume("fraud-detection", "fraud-1", "consumer", "payments", 500);
            consume("email-notifier", "mailer-1", "classic", "shipments", 1);
            inBackground(Shop::invoice);
            for (boolean open = false; ; Thread.sleep(200)) {
                sell(producer, order++);
                if (!open && (open = settled(admin))) System.out.println("open");
            }
        }
    }

    static void createTopics(Admin admin) throws Exception {
        short copies = (short) Math.min(3, admin.describeCluster().nodes().get().size());
        admin.createTopics(List.of(
            new NewTopic("orders", 6, copies).configs(Map.of("retention.ms", "2592000000")),
            new NewTopic("orders.dead-letter", 1, copies),
            new NewTopic("payments", 3, copies),
            new NewTopic("payments.dead-letter", 1, copies),
            new NewTopic("shipments", 3, copies),
            new NewTopic("inventory", 3, copies).configs(Map.of("cleanup.policy", "compact")),
            new NewTopic("clickstream", 6, copies).configs(Map.of("retention.ms", "86400000")))).all().get();
    }

    static void grant(Admin admin, String user, ResourceType type, String name, PatternType pattern, AclOperation operation) throws Exception {
        AccessControlEntry entry = new AccessControlEntry("User:" + user, "*", operation, AclPermissionType.ALLOW);
        admin.createAcls(List.of(new AclBinding(new ResourcePattern(type, name, pattern), entry))).all().get();
    }

    static void sell(Producer<String, String> producer, int number) {
        String order = "order-" + number;
        String sku = "SKU-" + RANDOM.nextInt(400);
        int cents = 499 + RANDOM.nextInt(20_000);
        send(producer, "orders", order, "{\"order\":%d,\"sku\":\"%s\",\"cents\":%d}".formatted(number, sku, cents));
        String payment = "{\"order\":%d,\"cents\":%d,\"method\":\"card\"}".formatted(number, cents);
        send(producer, "payments", order, number == BROKEN_ORDER ? payment.substring(0, 27) : payment);
        send(producer, "inventory", sku, "{\"inStock\":%d}".formatted(RANDOM.nextInt(90)));
        if (RANDOM.nextInt(10) < 8) send(producer, "shipments", order, "{\"order\":%d,\"status\":\"packed\"}".formatted(number));
        if (RANDOM.nextInt(200) == 0) send(producer, "orders.dead-letter", order, "{\"error\":\"unknown postcode\"}");
        for (int click = RANDOM.nextInt(8); click > 0; click--)
            send(producer, "clickstream", "visit-" + RANDOM.nextInt(5000), "{\"page\":\"%s\"}".formatted(PAGES.get(click % PAGES.size())));
    }

    static void send(Producer<String, String> producer, String topic, String key, String value) {
        producer.send(new ProducerRecord<>(topic, key, value));
    }

    // It takes at most perPoll records twice a second, so one with a small perPoll falls behind.
    static void consume(String group, String client, String protocol, String topic, int perPoll) {
        Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "group.id", group, "client.id", client,
            "group.protocol", protocol, "auto.offset.reset", "earliest", "max.poll.records", perPoll, "auto.commit.interval.ms", 1000);
        inBackground(() -> {
            try (Consumer<String, String> consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
                consumer.subscribe(List.of(topic));
                for (;; Thread.sleep(500)) consumer.poll(Duration.ofMillis(500));
            }
        });
    }

    // It cannot get past a payment that is not JSON. After two minutes of that it gives up, and is started again a
    // minute later, which is the time to skip the record.
    static void invoice() throws InterruptedException {
        Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "group.id", "invoicing", "client.id", "invoicer-1",
            "auto.offset.reset", "earliest", "auto.commit.interval.ms", 1000);
        for (;; Thread.sleep(60_000)) {
            try (Consumer<String, String> consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
                consumer.subscribe(List.of("payments"));
                long patientUntil = System.currentTimeMillis() + 120_000;
                while (consumer.paused().isEmpty() || System.currentTimeMillis() < patientUntil) {
                    for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(500))) {
                        TopicPartition partition = new TopicPartition(record.topic(), record.partition());
                        boolean isBroken = record.value() == null || !record.value().endsWith("}");
                        if (!isBroken || consumer.paused().contains(partition)) continue;
                        consumer.seek(partition, record.offset());
                        consumer.pause(List.of(partition));
                    }
                }
            }
        }
    }

    interface Work {
        void run() throws InterruptedException;
    }

    static void inBackground(Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (InterruptedException stopped) {
                Thread.currentThread().interrupt();
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    static boolean settled(Admin admin) throws InterruptedException {
        try {
            var groups = admin.describeConsumerGroups(List.of("order-fulfilment", "fraud-detection", "email-notifier")).all().get().values();
            return groups.stream().allMatch(group -> group.groupState() == GroupState.STABLE)
                && groups.stream().mapToInt(group -> group.members().size()).sum() == 4;
        } catch (ExecutionException notYet) {
            return false;
        }
    }
}
