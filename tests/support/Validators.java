import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.security.Provider;
import java.security.Security;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.CallbackHandler;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.sasl.SaslServer;
import javax.security.sasl.SaslServerFactory;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.signer.params.Aws4PresignerParams;
import software.amazon.awssdk.http.SdkHttpFullRequest;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.regions.Region;

/**
 * Lets a real broker check what the clouds' brokers check. Whoever passes is the super user.
 *
 * <p>An AWS signature is made again by Amazon's own signer. The secret of a key is its id and "-secret", and a key that
 * starts with ASIA needs the session token of its id and "-session-secret".
 */
public final class Validators {
    private static final String REGION = "eu-west-1";
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final DateTimeFormatter DATE = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);

    private Validators() {}

    /** The names of the parameters are in small letters. */
    @SuppressWarnings("deprecation") // It is the signer that Amazon's library for MSK uses.
    private static void checkSignature(String host, Map<String, String> sent) {
        String key = sent.get("x-amz-credential").split("/")[0];
        Instant date = Instant.from(DATE.parse(sent.get("x-amz-date")));
        Instant end = date.plusSeconds(Long.parseLong(sent.get("x-amz-expires")));
        require(end.isAfter(Instant.now()), "Signature expired");
        var credentials = key.startsWith("ASIA")
                ? AwsSessionCredentials.create(key, key + "-secret", key + "-session-secret")
                : AwsBasicCredentials.create(key, key + "-secret");
        var signing = Aws4PresignerParams.builder()
                .awsCredentials(credentials)
                .signingName("kafka-cluster")
                .signingRegion(Region.of(REGION))
                .signingClockOverride(Clock.fixed(date, ZoneOffset.UTC))
                .expirationTime(end)
                .build();
        var request = SdkHttpFullRequest.builder()
                .method(SdkHttpMethod.GET)
                .protocol("https")
                .host(host)
                .appendRawQueryParameter("Action", "kafka-cluster:Connect")
                .build();
        var expected = software.amazon.awssdk.auth.signer.Aws4Signer.create().presign(request, signing).rawQueryParameters();
        expected.forEach((name, values) -> require(values.get(0).equals(sent.get(name.toLowerCase(Locale.ROOT))), "Access denied"));
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) throw new SaslAuthenticationException(otherwise);
    }

    private static String decoded(String part) {
        return new String(Base64.getUrlDecoder().decode(part), StandardCharsets.UTF_8);
    }

    /** Takes Amazon's tokens, Google's, and JWTs that are unsigned or that end in "signature-secret". */
    public static final class Bearer implements AuthenticateCallbackHandler {
        public Bearer() {}

        @Override
        public void handle(Callback[] callbacks) throws IOException {
            for (Callback callback : callbacks) {
                if (!(callback instanceof OAuthBearerValidatorCallback asked)) continue;
                try {
                    String token = asked.tokenValue();
                    long end = token.contains(".") ? endOfJwt(token.split("\\.", -1)) : endOfUrl(URI.create(decoded(token)));
                    asked.token(new BasicOAuthBearerToken(token, Set.of(), end, "admin", null));
                } catch (SaslAuthenticationException refusal) {
                    asked.error("invalid_token", null, null);
                }
            }
        }

        private static long endOfUrl(URI url) {
            Map<String, String> sent = new HashMap<>();
            for (String pair : url.getRawQuery().split("&")) {
                String[] halves = pair.split("=", 2);
                sent.put(halves[0].toLowerCase(Locale.ROOT), URLDecoder.decode(halves[1], StandardCharsets.UTF_8));
            }
            checkSignature("kafka." + REGION + ".amazonaws.com", sent);
            return System.currentTimeMillis() + 900_000;
        }

        private static long endOfJwt(String[] parts) throws IOException {
            JsonNode claims = JSON.readTree(decoded(parts[1]));
            long end = (long) (claims.path("exp").asDouble() * 1000);
            require(end > System.currentTimeMillis(), "expired");
            require(switch (JSON.readTree(decoded(parts[0])).path("alg").asText()) {
                case "none" -> claims.path("sub").asText().equals("admin");
                case "GOOG_OAUTH2_TOKEN" -> decoded(parts[2]).equals(claims.path("sub").asText() + "-secret");
                default -> parts[2].equals("signature-secret");
            }, "forged");
            return end;
        }

        @Override
        public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {}

        @Override
        public void close() {}
    }

    /** Loading it adds the mechanism AWS_MSK_IAM to the broker. */
    public static final class IamModule extends PlainLoginModule {
        static {
            Security.addProvider(new IamProvider());
        }

        public IamModule() {}
    }

    private static final class IamProvider extends Provider {
        private static final long serialVersionUID = 1;

        IamProvider() {
            super("IAM for tests", "1", "");
            put("SaslServerFactory.AWS_MSK_IAM", IamServer.class.getName());
        }
    }

    public static final class IamServer implements SaslServer, SaslServerFactory {
        private boolean isComplete;

        public IamServer() {}

        @Override
        public byte[] evaluateResponse(byte[] payload) throws javax.security.sasl.SaslException {
            Map<String, String> sent = new HashMap<>();
            try {
                JSON.readTree(payload).properties().forEach(it -> sent.put(it.getKey(), it.getValue().asText()));
            } catch (IOException error) {
                throw new javax.security.sasl.SaslException("not JSON", error);
            }
            require("2020_10_22".equals(sent.get("version")), "Invalid version");
            checkSignature(sent.get("host"), sent);
            isComplete = true;
            return "{\"version\":\"2020_10_22\",\"request-id\":\"1\"}".getBytes(StandardCharsets.UTF_8);
        }

        @Override
        public SaslServer createSaslServer(String mechanism, String protocol, String host, Map<String, ?> settings, CallbackHandler handler) {
            return new IamServer();
        }

        @Override
        public String[] getMechanismNames(Map<String, ?> settings) {
            return new String[] {getMechanismName()};
        }

        @Override
        public String getMechanismName() {
            return "AWS_MSK_IAM";
        }

        @Override
        public boolean isComplete() {
            return isComplete;
        }

        @Override
        public String getAuthorizationID() {
            return "admin";
        }

        @Override
        public byte[] unwrap(byte[] bytes, int offset, int length) {
            throw new IllegalStateException("there is no security layer");
        }

        @Override
        public byte[] wrap(byte[] bytes, int offset, int length) {
            throw new IllegalStateException("there is no security layer");
        }

        @Override
        public Object getNegotiatedProperty(String name) {
            return null;
        }

        @Override
        public void dispose() {}
    }
}
