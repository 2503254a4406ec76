//! The settings with which a client connects.

use crate::client::sasl::{Mechanism, Secret};

/// Its SCRAM repeats a nonce, which brokers tolerated until then.
const OLD_LIBRDKAFKA: &str =
    "# Kafka 4 answers \"invalid credentials\" to librdkafka before 2.6.1, whatever the password.\n";

/// What a client has to be told.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClientFile {
    /// Each as `host:port`.
    pub brokers: Vec<String>,
    /// Such as `SASL_SSL`.
    pub protocol: String,
    pub user: String,
    pub password: Option<(Mechanism, Secret)>,
    pub group: Option<String>,
}

impl ClientFile {
    /// For Java's clients and Apache Kafka's tools.
    pub fn for_java(&self) -> String {
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let sign_in = self.password.iter().flat_map(|(mechanism, password)| {
            let module = "org.apache.kafka.common.security.scram.ScramLoginModule";
            let jaas =
                format!("{module} required username={} password={};", quoted(&self.user), quoted(password.reveal()));
            [("sasl.mechanism", mechanism.name().to_owned()), ("sasl.jaas.config", jaas)]
        });
        self.lines(sign_in, as_property, "ssl.truststore.location")
    }

    /// For librdkafka, the clients that are built on it, and `kcat -F`.
    pub fn for_librdkafka(&self) -> String {
        let sign_in = self.password.iter().flat_map(|(mechanism, password)| {
            [
                ("sasl.mechanism", mechanism.name().to_owned()),
                ("sasl.username", self.user.clone()),
                ("sasl.password", password.reveal().to_owned()),
            ]
        });
        // This format has no escapes, and a line break would begin another setting.
        let settings = self.lines(sign_in, crate::units::printable, "ssl.ca.location");
        settings + if self.password.is_some() { OLD_LIBRDKAFKA } else { "" }
    }

    fn lines(
        &self,
        sign_in: impl Iterator<Item = (&'static str, String)>,
        escaped: fn(&str) -> String,
        trust_key: &str,
    ) -> String {
        let place = [("bootstrap.servers", self.brokers.join(",")), ("security.protocol", self.protocol.clone())];
        let settings = place.into_iter().chain(sign_in).chain(self.group.clone().map(|id| ("group.id", id)));
        let mut text = String::from_iter(settings.map(|(key, value)| format!("{key}={}\n", escaped(&value))));
        if self.password.is_none() {
            text += "# Add the certificate, the token or the password with which it signs in.\n";
        }
        if self.protocol.ends_with("SSL") {
            text += &format!("# If the brokers' certificates are from a private authority, set {trust_key}.\n");
        }
        text
    }
}

/// Java reads properties as Latin-1, with backslashes as escapes.
fn as_property(value: &str) -> String {
    let escaped = |unit: u16| match char::from_u32(unit.into()) {
        Some('\\') => "\\\\".into(),
        Some(plain @ ' '..='~') => plain.to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    value.encode_utf16().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_value() {
        let password = Some((Mechanism::ScramSha256, Secret::new("p")));
        let file = ClientFile { user: "é\"\\\nx=1".into(), password, ..ClientFile::default() };
        assert!(file.for_java().contains(r#"username="\u00e9\\"\\\\\u000ax=1" password="p";"#), "{}", file.for_java());
        assert!(file.for_librdkafka().lines().all(|line| !line.starts_with("x=")));
    }
}
