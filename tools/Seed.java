// Fills an empty cluster to the size that the benchmarks use. SCALE 0.1 gives a tenth of it.
//
//   scripts/kafka java 4.4.0 tools/Seed.java BOOTSTRAP [SCALE]
//
// topic-0000…: 2,000 topics of 5 partitions. group-000…: 500 groups, each with offset 0 on 4 topics, whose
// partitions hold 3 records each, so every group's lag is 60. 5,000 ACLs. search-lz4 and search-zstd: 1,000,000
// JSON records of about 500 bytes in 6 partitions, one in 10,000 of them containing "needle".
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.StringSerializer;

public class Seed {
    static String bootstrap;

    public static void main(String[] args) throws Exception {
        bootstrap = args[0];
        double scale = args.length > 1 ? Double.parseDouble(args[1]) : 1;
        int topics = (int) (2000 * scale);
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", bootstrap, "default.api.timeout.ms", 300_000))) {
            createTopics(admin, topics);
            try (Producer<String, String> producer = producer("none")) {
                for (int i = 0; i < topics * 15; i++)
                    producer.send(new ProducerRecord<>(topic(i / 15), i % 5, null, "record " + i), Seed::exitOnError);
            }
            for (int group = 0; group < topics / 4; group++) commitZero(admin, group);
            for (int from = 0; from < 5000 * scale; from += 500) createAcls(admin, from, topics);
            for (String codec : List.of("lz4", "zstd")) fillSearchTopic(admin, codec, (int) (1_000_000 * scale));
        }
    }

    static String topic(int index) {
        return "topic-%04d".formatted(index);
    }

    static void createTopics(Admin admin, int count) throws Exception {
        for (int from = 0; from < count; from += 100) {
            List<NewTopic> batch = new ArrayList<>();
            for (int i = from; i < Math.min(count, from + 100); i++) batch.add(new NewTopic(topic(i), 5, (short) 1));
            admin.createTopics(batch).all().get();
        }
    }

    static void commitZero(Admin admin, int group) throws Exception {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (int i = 0; i < 20; i++) offsets.put(new TopicPartition(topic(group * 4 + i / 5), i % 5), new OffsetAndMetadata(0));
        admin.alterConsumerGroupOffsets("group-%03d".formatted(group), offsets).all().get();
    }

    static void createAcls(Admin admin, int from, int topics) throws Exception {
        List<AclBinding> batch = new ArrayList<>();
        for (int i = from; i < from + 500; i++)
            batch.add(new AclBinding(new ResourcePattern(ResourceType.TOPIC, topic(i % topics), PatternType.LITERAL),
                new AccessControlEntry("User:service-" + i / 10, "*", AclOperation.READ, AclPermissionType.ALLOW)));
        admin.createAcls(batch).all().get();
    }

    static void fillSearchTopic(Admin admin, String codec, int count) throws Exception {
        admin.createTopics(List.of(new NewTopic("search-" + codec, 6, (short) 1))).all().get();
        Random random = new Random(1);
        try (Producer<String, String> producer = producer(codec)) {
            for (int i = 0; i < count; i++) {
                StringJoiner lines = new StringJoiner(",");
                for (int line = 0; line < 6; line++)
                    lines.add("{\"sku\":\"SKU-" + random.nextInt(100_000) + "\",\"quantity\":" + random.nextInt(9)
                        + ",\"cents\":" + random.nextInt(50_000) + ",\"warehouse\":\"w" + random.nextInt(40) + "\"}");
                String value = "{\"order\":" + i + ",\"customer\":\"" + new UUID(random.nextLong(), random.nextLong())
                    + "\",\"note\":\"" + (i % 10_000 == 0 ? "needle" : "none") + "\",\"lines\":[" + lines + "]}";
                producer.send(new ProducerRecord<>("search-" + codec, "order-" + i, value), Seed::exitOnError);
            }
        }
    }

    static Producer<String, String> producer(String codec) {
        return new KafkaProducer<>(Map.of("bootstrap.servers", bootstrap, "compression.type", codec, "linger.ms", 100,
            "batch.size", codec.equals("none") ? 256 : 65_536, "delivery.timeout.ms", 600_000, "max.block.ms", 300_000),
            new StringSerializer(), new StringSerializer());
    }

    static void exitOnError(RecordMetadata sent, Exception error) {
        if (error == null) return;
        error.printStackTrace();
        Runtime.getRuntime().halt(1);
    }
}
