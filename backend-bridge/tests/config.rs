//! Reading the files that people hand us.

use std::{fs, path::Path};

use kwire::config::{ClusterConfig, ConfigFile, Sasl};
use kwire_shared::client::sasl::{Credentials, Mechanism, Secret};

const JAAS: &str = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required";
const PLAIN: &str = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n";

fn with_file<T>(contents: impl AsRef<[u8]>, read: impl Fn(&Path) -> Result<T, String>) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("f"), contents).unwrap();
    fs::write(folder.path().join("secret"), "from a file\r\n").unwrap();
    read(&folder.path().join("f")).map_err(|error| error.replace(&format!("{}/", folder.path().display()), ""))
}

fn properties(contents: impl AsRef<[u8]>) -> Result<ClusterConfig, String> {
    with_file(contents, |path| ClusterConfig::from_properties(path, false))
}

fn toml(contents: &str) -> Result<ConfigFile, String> {
    with_file(contents, ConfigFile::read)
}

fn alice(password: &str) -> Option<Sasl> {
    Some(Sasl::Password(Credentials::new(Mechanism::Plain, "alice", Secret::new(password))))
}

#[test]
fn a_java_file_reads_the_same_however_it_was_saved() {
    let text = format!("# x\n{PLAIN}{JAAS} \\ \n  username='alice' \\\n  password=\"p;=\\\\\"é\";\nacks=all\n");
    let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let latin1 = text.chars().map(|it| it as u8).collect();
    for saved in
        [text.clone().into_bytes(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16, latin1]
    {
        assert_eq!(properties(saved).unwrap().sasl, alice("p;=\"é"));
    }
}

#[test]
fn a_backslash_is_itself_in_a_kcat_file() {
    let config = properties("metadata.broker.list=a:1,[::1]:2\nsecurity.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=alice\nsasl.password=a\\tb#c\n").unwrap();
    assert_eq!((config.sasl, config.bootstrap[1].to_string()), (alice("a\\tb#c"), "[::1]:2".into()));
}

#[test]
fn a_broker_with_no_port_has_the_usual_one() {
    let found = properties("bootstrap.servers=a, [::1], SSL://b, c:1\n").unwrap().bootstrap;
    assert_eq!(Vec::from_iter(found.iter().map(ToString::to_string)), ["a:9092", "[::1]:9092", "b:9092", "c:1"]);
    assert!(properties("bootstrap.servers=9092\n").unwrap_err().contains("has no port"));
}

#[test]
fn a_setting_that_cannot_be_honoured_is_named_and_no_secret_is() {
    let cases = [
        (
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=DIGEST-MD5\n".into(),
            "f:2: sasl.mechanism: \"DIGEST-MD5\" is not supported",
        ),
        (
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=GSSAPI\n".into(),
            "f: a ClusterConfig cannot hold this way to sign in",
        ),
        (
            "security.protocol=SSL\nssl.endpoint.identification.algorithm=ldaps\n".into(),
            "f:2: ssl.endpoint.identification.algorithm:",
        ),
        ("security.protocol=SSL\nssl.cipher.suites=X\n".into(), "f:2: ssl.cipher.suites: kwire cannot honour"),
        ("security.protocol=SSL\nssl.ca.location=absent.pem\n".into(), "f:2: ssl.ca.location: cannot read absent.pem"),
        ("sasl.password=hunter2\n".into(), "f:1: sasl.password: it has no effect without security.protocol"),
        (format!("{PLAIN}{JAAS} username=a password=\"hunter2;\n"), "f:3: sasl.jaas.config: a quote is never closed"),
        (
            format!("{PLAIN}{JAAS} username=a password=hunter2;\nsasl.client.callback.handler.class=a.B\n"),
            "f:4: sasl.client.callback",
        ),
        (
            format!("{PLAIN}sasl.jaas.config=com.sun.security.auth.module.JndiLoginModule required a=hunter2;"),
            "f:3: sasl.jaas.config: only Kafka's own",
        ),
    ];
    for (text, expected) in cases {
        let error = properties(text).unwrap_err();
        assert!(error.starts_with(expected) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_config_file_lists_clusters_in_order_with_secrets_from_anywhere() {
    let cluster = |name, password| {
        format!(
            "[clusters.{name}]\nbootstrap = [\"a:1\"]\nsasl = {{ mechanism = \"plain\", username = \"alice\", password = {password} }}\n"
        )
    };
    let text = [
        cluster("z", "\"inline\""),
        cluster("a", "{ file = \"secret\" }"),
        cluster("m", "{ env = \"CARGO_PKG_NAME\" }"),
    ]
    .concat();
    let found = Vec::from_iter(
        toml(&format!("version = 1\n{text}")).unwrap().clusters.into_iter().map(|it| (it.name, it.sasl)),
    );
    assert_eq!(
        found,
        [("z".into(), alice("inline")), ("a".into(), alice("from a file")), ("m".into(), alice("kwire"))]
    );
}

#[test]
fn a_mistake_in_a_config_file_names_the_line_and_the_key() {
    let sasl = "[clusters.a.sasl]\nmechanism = \"PLAIN\"\nusername = \"u\"\n";
    let cases = [
        ("readonly = true".into(), "f:3: clusters.a.readonly: unknown field"),
        ("read_only = \"yes\"".into(), "f:3: clusters.a.read_only: invalid type"),
        ("colour = \"url(x)\"".into(), "f:3: clusters.a.colour: expected #rrggbb"),
        ("map = { \"kafka\" = \"b:1\" }".into(), "f:3: clusters.a.map.kafka: \"kafka\" has no port"),
        (format!("{sasl}password = hunter2"), "f:6: password: "),
        (format!("{sasl}password = 2222"), "f:6: clusters.a.sasl.password: expected \"text\""),
        (
            format!("{sasl}password = {{ env = \"KWIRE_UNSET\" }}"),
            "f:6: clusters.a.sasl.password: the variable KWIRE_UNSET is not set",
        ),
        (
            format!("{sasl}password = \"hunter2\"\nkeytab = \"k\""),
            "f:7: clusters.a.sasl.keytab: it is not used with PLAIN",
        ),
        (sasl.into(), "f:4: clusters.a.sasl.mechanism: PLAIN needs password"),
    ];
    for (text, expected) in cases {
        let error = toml(&format!("[clusters.a]\nbootstrap = \"a:1\"\n{text}\n")).unwrap_err();
        assert!(error.starts_with(expected) && !error.contains("hunter2") && !error.contains("2222"), "{error}");
    }
    assert!(toml("version = 2\nnovel = 1").unwrap_err().starts_with("f:1: version: this kwire reads version 1"));
}

#[test]
fn a_client_files_registry_is_read_and_one_that_was_never_filled_in_stops_nothing() {
    let registry = |lines: &str| properties(format!("bootstrap.servers=a:1\n{lines}")).unwrap().registry;
    for prefix in ["", "schema.registry."] {
        let found =
            registry(&format!("schema.registry.url=https://r:8081/, https://s\n{prefix}basic.auth.user.info=a:b:c\n"))
                .unwrap();
        assert_eq!((found.url.as_str(), found.authorization), ("https://r:8081", Some(Secret::new("Basic YTpiOmM="))));
    }
    assert!(
        registry("schema.registry.url=https://r\nbasic.auth.user.info={{ SR_API_KEY }}:{{ SR_API_SECRET }}\n")
            .is_none()
    );
    assert!(registry("schema.registry.url=mock://x\n").is_none());
}

#[test]
fn a_mistake_in_a_format_or_a_registry_is_named_with_its_line() {
    let format = |value: &str| format!("[[formats]]\ntopics = [\"a\"]\nvalue = {value}\n");
    let registry =
        |more: &str| format!("[clusters.a]\nbootstrap = \"a:1\"\nregistry = {{ url = \"http://r\", {more} }}\n");
    for (text, cause) in [
        (format(r#"{ avro = "absent.avsc" }"#), "cannot read absent.avsc"),
        (format(r#"{ avro = "secret" }"#), "Avro"),
        (format(r#"{ proto = "secret" }"#), "the .proto"),
        (format(r#"{ descriptor_set = "secret", message = "A" }"#), "it is not a descriptor set"),
        (format(r#"{ avro = "secret", message = "A" }"#), "give avro (and references), or proto"),
        (
            registry(r#"token = "t", oauth = { token_url = "http://t", client_id = "i", client_secret = "s" }"#),
            "or a token, or oauth",
        ),
        (registry(r#"cert_file = "secret""#), "it is not PEM"),
    ] {
        let error = toml(&text).unwrap_err();
        assert!(error.starts_with("f:3: ") && error.contains(cause), "{error}");
    }
}
