//! What a request would do to a Kafka Connect cluster. The bridge passes on nothing that is not in this table.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Demand, Role, Thing, registry::Method};
use crate::text::path_segment;

/// Stands for a secret in all that a bridge passes on. In a config that is sent, it asks to keep that secret.
pub const HIDDEN: &str = "[hidden]";
/// The one request that lists connectors with all that is known of them.
pub const EXPANDED: &str = "connectors?expand=status&expand=info";

/// What a request is for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Purpose {
    /// Reads what has no setting of a connector in it: names, topics, plugins or the version.
    Browse,
    List,
    ReadInfo,
    ReadStatus,
    ReadOffsets,
    /// It changes nothing, but a plugin's code runs, and may dial what the config names.
    Validate,
    Create,
    Configure,
    Delete,
    Pause,
    Resume,
    Stop,
    Restart,
    AlterOffsets,
    ResetOffsets,
}

/// A request that may be passed on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Endpoint {
    pub purpose: Purpose,
    /// Where the path names one.
    pub connector: Option<String>,
    /// The path and the query, written anew from their parts.
    pub path: String,
}

impl Purpose {
    /// As the audit log has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Browse | Self::List | Self::ReadInfo | Self::ReadStatus | Self::ReadOffsets => "ReadConnectors",
            Self::Validate => "ValidateConnector",
            Self::Create => "CreateConnector",
            Self::Configure => "ConfigureConnector",
            Self::Delete => "DeleteConnector",
            Self::Pause => "PauseConnector",
            Self::Resume => "ResumeConnector",
            Self::Stop => "StopConnector",
            Self::Restart => "RestartConnector",
            Self::AlterOffsets => "AlterConnectorOffsets",
            Self::ResetOffsets => "ResetConnectorOffsets",
        }
    }

    /// Whoever sets a config runs code on the workers, and only they can make again what is deleted.
    pub fn role(self) -> Role {
        match self {
            Self::Browse | Self::List | Self::ReadInfo | Self::ReadStatus | Self::ReadOffsets => Role::Viewer,
            Self::Pause | Self::Resume | Self::Stop | Self::Restart => Role::Operator,
            Self::AlterOffsets | Self::ResetOffsets => Role::Operator,
            Self::Validate | Self::Create | Self::Configure | Self::Delete => Role::Admin,
        }
    }

    /// Whether it changes anything.
    pub fn writes(self) -> bool {
        self.role() > Role::Viewer && self != Self::Validate
    }

    /// Whether its body has a connector's config, and so may have secrets.
    pub fn sends_config(self) -> bool {
        matches!(self, Self::Validate | Self::Create | Self::Configure)
    }
}

impl Endpoint {
    /// `path` is as in a URL, with its query and no slash in front.
    pub fn of(method: Method, path: &str) -> Option<Self> {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8().ok().map(String::from);
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let parts = path.split('/').filter(|_| !path.is_empty()).map(decoded).collect::<Option<Vec<_>>>()?;
        let parts = Vec::from_iter(parts.iter().map(String::as_str));
        let purpose = rule(method, &parts, query).filter(|_| parts.iter().all(|part| fits_a_path(part)))?;
        let connector = if let ["connectors", name, ..] = parts[..] { Some(name.to_owned()) } else { None };
        let path = Vec::from_iter(parts.into_iter().map(path_segment)).join("/");
        Some(Self { purpose, connector, path: if query.is_empty() { path } else { format!("{path}?{query}") } })
    }

    /// What it asks of its sender. A config names its own connector, and the topics and the group that it would use.
    pub fn demand(&self, body: Option<&Value>) -> Demand {
        let role = self.purpose.role();
        let Some(body) = body.filter(|_| self.purpose.sends_config()) else {
            return Demand::on(role, Thing::Connector, &self.connector);
        };
        let config = if self.purpose == Purpose::Create { &body["config"] } else { body };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        let named = |keys: &[&str]| Vec::from_iter(keys.iter().filter_map(|key| config.get(key)).map(text));
        let topics = |keys: &[&str]| {
            Vec::from_iter(named(keys).iter().flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()))
        };
        let written = topics(&["topic", "kafka.topic", "errors.deadletterqueue.topic.name"]);
        let names = named(&["name"]).into_iter().chain(body.get("name").map(text)).chain(self.connector.clone());
        let mut demand = Demand::on(role, Thing::Connector, names);
        demand.is_grantable = !demand.names.is_empty() && config.get("topics.regex").is_none();
        demand
            .and(Demand::on(Role::Reader, Thing::Topic, topics(&["topics"])))
            .and(Demand::on(Role::Operator, Thing::Topic, written))
            .and(Demand::on(Role::Operator, Thing::Group, named(&["consumer.override.group.id"])))
    }
}

/// However these three are escaped, they step to another place in a URL.
pub fn fits_a_path(name: &str) -> bool {
    !["", ".", ".."].contains(&name)
}

/// Left out on purpose: the tasks' configs, whose secrets have no types, the loggers, and what workers ask of each other.
#[rustfmt::skip]
fn rule(method: Method, parts: &[&str], query: &str) -> Option<Purpose> {
    use Method::{Delete, Get, Patch, Post, Put};
    // A proxy that decodes a path could otherwise be led from a plugin's config to a connector's.
    let is_class = |name: &str| name.chars().all(|it| it.is_alphanumeric() || "._$".contains(it));
    Some(match (method, parts, query) {
        (_, ["connector-plugins", class, ..], _) if !is_class(class) => return None,
        (Get, [] | ["connectors" | "connector-plugins"] | ["connectors", _, "topics"] | ["connector-plugins", _, "config"], "") => Purpose::Browse,
        (Get, ["connectors"], "expand=status&expand=info") => Purpose::List,
        (Get, ["connectors", _], "") => Purpose::ReadInfo,
        (Get, ["connectors", _, "status"], "") => Purpose::ReadStatus,
        (Get, ["connectors", _, "offsets"], "") => Purpose::ReadOffsets,
        (Put, ["connector-plugins", _, "config", "validate"], "") => Purpose::Validate,
        (Post, ["connectors"], "") => Purpose::Create,
        (Put, ["connectors", _, "config"], "") => Purpose::Configure,
        (Delete, ["connectors", _], "") => Purpose::Delete,
        (Put, ["connectors", _, "pause"], "") => Purpose::Pause,
        (Put, ["connectors", _, "resume"], "") => Purpose::Resume,
        (Put, ["connectors", _, "stop"], "") => Purpose::Stop,
        (Post, ["connectors", _, "restart"], "" | "includeTasks=true" | "includeTasks=true&onlyFailed=true") => Purpose::Restart,
        (Patch, ["connectors", _, "offsets"], "") => Purpose::AlterOffsets,
        (Delete, ["connectors", _, "offsets"], "") => Purpose::ResetOffsets,
        _ => return None,
    })
}

/// The words of a setting's name, in lower case: `ssl.keyPassword` has three.
pub fn words_of(key: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in [' '].into_iter().chain(key.chars()).zip(key.chars()) {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Whether a setting's name says that it is a secret. Many plugins declare theirs as plain strings, or not at all.
pub fn is_secret_name(key: &str) -> bool {
    const WORDS: &str = "password passwd pwd pass passphrase secret token credential credentials authorization \
        apikey accesskey privatekey secretkey keyfile cookie";
    const PAIRS: &str = "jaas-config user-info connection-string api-key access-key private-key secret-key account-key \
        keystore-key license-key sas-key shared-key signing-key encryption-key client-key auth-key";
    /// With one of these at its end, it is about a secret, and is none.
    const ABOUT: &str = "url uri endpoint class provider source type ms seconds enable enabled location path file name \
        id method mode format header property";
    let (words, has) = (words_of(key), |list: &str, word: &str| list.split(' ').any(|it| it == word));
    let is_telling = |word: &String| has(WORDS, word) || ["password", "secret"].iter().any(|it| word.ends_with(it));
    let is_named = words.iter().any(is_telling) || words.windows(2).any(|pair| has(PAIRS, &pair.join("-")));
    is_named && words.last().is_some_and(|last| !has(ABOUT, last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_part_of_the_path() {
        let found = Endpoint::of(Method::Put, "connectors/a%2f..%2Fb %25/stop").unwrap();
        assert_eq!(
            (found.connector.unwrap(), found.path),
            ("a/../b %".into(), "connectors/a%2F..%2Fb%20%25/stop".into())
        );
        for path in ["connectors/%2E%2E/status", "connectors//status", "connectors/a/tasks", "connectors?expand=info"] {
            assert_eq!(Endpoint::of(Method::Get, path), None, "{path}");
        }
    }

    #[test]
    fn secrets_are_told_by_their_names() {
        let secrets = "database.password source.cluster.sasl.jaas.config aws.secret.access.key splunk.hec.token \
            value.converter.basic.auth.user.info snowflake.private.key dbPassword SSL_KEYSTOREPASSWORD gcs.credentials.json";
        let others = "key.converter sasl.oauthbearer.token.endpoint.url basic.auth.credentials.source aws.access.key.id \
            message.key.columns s3.credentials.provider.class bypass.cache";
        assert_eq!(secrets.split(' ').find(|key| !is_secret_name(key)), None);
        assert_eq!(others.split(' ').find(|key| is_secret_name(key)), None);
    }
}
