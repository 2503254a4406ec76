// Times a warm AdminClient at reading every group's members and lag, in as few requests as it can.
// Prints the total lag, and then the milliseconds of each of the last five rounds out of fifteen.
//
//   scripts/kafka java 4.4.0 tools/Lag.java BOOTSTRAP
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.TopicPartition;

public class Lag {
    public static void main(String[] args) throws Exception {
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", args[0]))) {
            System.out.println(total(admin));
            for (int round = 1; round < 15; round++) {
                long started = System.nanoTime();
                total(admin);
                if (round >= 10) System.out.println((System.nanoTime() - started) / 1e6);
            }
        }
    }

    static long total(Admin admin) throws Exception {
        Map<String, ListConsumerGroupOffsetsSpec> groups = new HashMap<>();
        admin.listGroups().all().get().forEach(group -> groups.put(group.groupId(), new ListConsumerGroupOffsetsSpec()));
        var described = admin.describeConsumerGroups(groups.keySet()).all();
        var commits = admin.listConsumerGroupOffsets(groups).all().get().values();
        Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
        commits.forEach(group -> group.keySet().forEach(partition -> wanted.put(partition, OffsetSpec.latest())));
        var ends = admin.listOffsets(wanted).all().get();
        described.get();
        return commits.stream().flatMap(group -> group.entrySet().stream())
            .mapToLong(commit -> ends.get(commit.getKey()).offset() - commit.getValue().offset()).sum();
    }
}
