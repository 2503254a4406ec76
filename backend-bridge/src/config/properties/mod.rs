//! The client files that people already have: Java's `client.properties`, and librdkafka's as kcat reads it.

mod jaas_options;
mod oauth;
mod providers;
mod registry;
mod sasl;
mod settings;
mod strimzi;
mod tls;

use std::path::Path;

use self::settings::{Setting, Settings};
use super::{Address, ClusterConfig, Extras, Sasl, WholeCluster};

/// Settings that tune a client's timing, name a format that we detect, or are a broker's. Ignoring them weakens nothing.
const HARMLESS: &[&str] = &[
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.kerberos.",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
    "sasl.oauthbearer.clock.skew.seconds",
    "sasl.oauthbearer.expected.",
    "sasl.oauthbearer.jwks.",
    "ssl.secure.random.implementation",
    "ssl.keystore.type",
    "ssl.truststore.type",
    "ssl.keystore.password",
    "ssl.truststore.password",
    "ssl.key.password",
    "ssl.client.auth",
];

/// What is wrong with a client file. It is written to follow the file's name, and never quotes a secret.
#[derive(Debug, thiserror::Error)]
pub enum PropertiesError {
    #[error(": {0}")]
    File(String),
    #[error(":{0}: {1}")]
    Line(usize, &'static str),
    #[error(":{line}: {key}: {problem}")]
    Setting { line: usize, key: String, problem: String },
}

/// Refuses a security setting that kwire cannot honour. With `personal`, credentials are left unread.
pub fn read(text: &str, path: &Path, personal: bool) -> Result<WholeCluster, PropertiesError> {
    let mut settings = Settings::parse(text, path)?;
    providers::expand(&mut settings)?;
    // Vendors' files often have a registry that was never filled in, and Kafka's tools work with those.
    let unusable =
        |problem| tracing::warn!("The schema registry of this file is not used: {}{problem}", path.display());
    let found = if personal { None } else { registry::read(&settings).map_err(unusable).unwrap_or_default() };
    let (registry, access) = found.unzip();
    let bootstrap = settings.take(&["bootstrap.servers", "metadata.broker.list"]);
    let bootstrap = bootstrap.map(|it| Address::list(&it.value).map_err(|problem| it.error(problem))).transpose()?;
    let (uses_tls, uses_sasl) = match settings.take(&["security.protocol"]) {
        Some(protocol) => match protocol.value.to_uppercase().as_str() {
            "PLAINTEXT" => (false, false),
            "SSL" => (true, false),
            "SASL_PLAINTEXT" => (false, true),
            "SASL_SSL" => (true, true),
            _ => return Err(protocol.error("expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")),
        },
        None => match settings.first_of(&["ssl.", "sasl."]) {
            Some(orphan) => return Err(orphan.error("it has no effect without security.protocol: add that")),
            None => (false, false),
        },
    };
    let (tls, names_unchecked_by) = uses_tls.then(|| tls::read(&mut settings)).transpose()?.unzip();
    let (sasl, login) = match (personal, uses_sasl) {
        (true, _) => (Some(Sasl::Personal(sasl::offered_first(&mut settings)?)), None),
        (false, true) => sasl::read(&mut settings)?.split(),
        (false, false) => (None, None),
    };
    let in_force = [("security.", true), ("ssl.", uses_tls), ("enable.ssl.", uses_tls), ("https.", uses_sasl)];
    let in_force = in_force.into_iter().chain(["sasl.", "enable.sasl."].map(|family| (family, uses_sasl && !personal)));
    settings.entries.retain(|key, it| !it.value.is_empty() && !HARMLESS.iter().any(|start| key.starts_with(start)));
    if let Some(left) = settings.first_of(&Vec::from_iter(in_force.filter(|it| it.1).map(|it| it.0))) {
        return Err(left.error("kwire cannot honour this security setting"));
    }
    let config =
        ClusterConfig { bootstrap: bootstrap.unwrap_or_default(), tls, sasl, registry, ..ClusterConfig::default() };
    let extras = Extras { login, names_unchecked_by: names_unchecked_by.flatten() };
    Ok(WholeCluster { config, access: access.unwrap_or_default(), extras })
}
