// Reads a topic in a streams group (KIP-1071) until it is told to stop.
//
//   Streams BOOTSTRAP TOPIC GROUP
import java.util.*;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.Consumed;

public class Streams {
    public static void main(String[] args) {
        var builder = new StreamsBuilder();
        builder.stream(args[1], Consumed.with(Serdes.String(), Serdes.String())).foreach((key, value) -> {});
        var settings = Map.of("bootstrap.servers", args[0], "application.id", args[2], "group.protocol", "streams", "commit.interval.ms", 200);
        var streams = new KafkaStreams(builder.build(), new StreamsConfig(settings));
        var leaving = CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> streams.close(leaving)));
        streams.start();
    }
}
