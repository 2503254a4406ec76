//! One override to set or remove, and the same for `kafka-configs`.

use serde::{Deserialize, Serialize};

use super::{Config, Detailed, Resource, own_source, values};
use crate::{
    admin::{command::Command, plan::Item},
    client::{Answers, Error},
    schema::ConfigResource,
};

/// One key of one resource, set or removed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Edit {
    pub kind: ConfigResource,
    pub name: String,
    pub key: String,
    /// `None` removes the override.
    pub value: Option<String>,
}

impl Edit {
    /// A `value` of `None` removes the override.
    pub fn new(kind: ConfigResource, name: impl ToString, key: impl Into<String>, value: Option<String>) -> Self {
        Self { kind, name: name.to_string(), key: key.into(), value }
    }

    pub(super) fn resource(&self) -> Resource {
        (self.kind, self.name.clone())
    }

    pub(super) fn place(&self) -> String {
        match (self.kind, &self.name) {
            (ConfigResource::BROKER, id) if id.is_empty() => "the cluster's defaults".into(),
            (ConfigResource::BROKER, id) => format!("broker {id}"),
            (ConfigResource::BROKER_LOGGER, id) => format!("the loggers of broker {id}"),
            (_, name) => name.clone(),
        }
    }

    pub(super) fn item(&self) -> Item {
        if self.kind == ConfigResource::TOPIC { Item::topic(&self.name) } else { Item::named(self.place()) }
    }

    pub(super) fn find<'a>(&self, found: &'a Answers<Resource, Vec<Detailed>>) -> Result<Option<&'a Detailed>, Error> {
        let all = found.get(&self.resource()).ok_or(Error::Missing)?.as_ref().map_err(Error::clone)?;
        Ok(all.iter().find(|it| it.config.name == self.key))
    }

    pub(super) fn is_own(&self, config: &Config) -> bool {
        config.source == own_source(self.kind, &self.name)
    }

    /// A default that happens to be equal is not an override.
    pub(super) fn is_in(&self, config: Option<&Config>) -> bool {
        match (&self.value, config.filter(|config| self.is_own(config))) {
            (Some(wanted), Some(own)) => own.value.as_ref().is_some_and(|value| values::same(value, wanted)),
            (wanted, own) => wanted.is_none() && own.is_none(),
        }
    }
}

/// The edits of each resource. They must be in order.
pub(super) fn runs(edits: &[Edit]) -> impl Iterator<Item = &[Edit]> {
    edits.chunk_by(|a, b| (a.kind, &a.name) == (b.kind, &b.name))
}

pub(super) fn command(run: &[Edit], is_sensitive: bool) -> Command {
    let kind = match run[0].kind {
        ConfigResource::BROKER => "brokers",
        ConfigResource::BROKER_LOGGER => "broker-loggers",
        ConfigResource::CLIENT_METRICS => "client-metrics",
        ConfigResource::GROUP => "groups",
        _ => "topics",
    };
    let mut command = Command::new("kafka-configs").flag("alter").option("entity-type", kind);
    command = if run[0].name.is_empty() {
        command.flag("entity-default")
    } else {
        command.option("entity-name", &run[0].name)
    };
    let removed = Vec::from_iter(run.iter().filter(|edit| edit.value.is_none()).map(|edit| edit.key.as_str()));
    if !removed.is_empty() {
        command = command.option("delete-config", removed.join(","));
    }
    let set = Vec::from_iter(run.iter().filter_map(|edit| Some((&edit.key, edit.value.as_ref()?))));
    if set.is_empty() {
        command
    } else if is_sensitive {
        command.option("add-config-file", "file-with-the-secret.properties")
    } else if set.iter().any(|(_, value)| value.contains(['[', ']'])) {
        // On the command line, the tool drops every bracket.
        let file: String = set
            .iter()
            .map(|(key, value)| format!("{key}={}\n", value.replace('\\', "\\\\").replace('\n', "\\n")))
            .collect();
        command.option("add-config-file", "configs.properties").reading("configs.properties", &file)
    } else {
        let pair = |(key, value): &(&String, &String)| {
            if value.contains([',', '=']) { format!("{key}=[{value}]") } else { format!("{key}={value}") }
        };
        command.option("add-config", Vec::from_iter(set.iter().map(pair)).join(","))
    }
}
