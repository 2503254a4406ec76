// Gives the demo's shop its connectors and a schema. One of the sinks fails, so that there is something to mend.
//
//   ShopServices CONNECT_URL REGISTRY_URL FOLDER
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.http.*;
import java.nio.file.*;
import java.util.*;

public class ShopServices {
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    static final String ORDER = """
        {"type": "record", "name": "Order", "namespace": "shop", "fields": [
          {"name": "order", "type": "long"}, {"name": "sku", "type": "string"}, {"name": "cents", "type": "int"}]}""";

    public static void main(String[] args) throws Exception {
        String connectors = args[0] + "/connectors/";
        Path folder = Path.of(args[2]);
        Path prices = Files.writeString(folder.resolve("prices.jsonl"), "{\"sku\":\"kettle\",\"cents\":2900}\n{\"sku\":\"teapot\",\"cents\":1850}\n");
        send("PUT", connectors + "price-list/config", Map.of("connector.class", "FileStreamSource", "file", prices.toString(), "topic", "prices"));
        send("PUT", connectors + "order-archive/config", sink("orders", folder.resolve("orders.jsonl")));
        send("PUT", connectors + "shipment-export/config", sink("shipments", folder.resolve("not-mounted/shipments.jsonl")));
        send("POST", args[1] + "/subjects/orders.v2-value/versions", Map.of("schema", ORDER));
    }

    static Map<String, String> sink(String topic, Path file) {
        return Map.of("connector.class", "FileStreamSink", "topics", topic, "file", file.toString());
    }

    /** Tries for five minutes, since the service may still be downloading. */
    static void send(String method, String url, Map<String, String> body) throws Exception {
        var json = HttpRequest.BodyPublishers.ofString(new ObjectMapper().writeValueAsString(body));
        var request = HttpRequest.newBuilder(URI.create(url)).method(method, json).header("content-type", "application/json").build();
        String failure = "";
        for (int seconds = 0; seconds < 300; seconds++) {
            try {
                var reply = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
                if (reply.statusCode() < 300) return;
                failure = reply.body();
            } catch (IOException error) {
                failure = error.toString();
            }
            Thread.sleep(1000);
        }
        throw new IOException(url + ": " + failure);
    }
}
