//! Configs, ACLs and quotas, and what has changed in them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Event, EventKind, Subject, inventory::Between};
use crate::{
    admin::{
        Step,
        acls::{self, Binding, Filter},
        configs::{self, Config},
        users,
    },
    client::{Client, Error},
    health::Snapshot,
    schema::{ConfigResource, ErrorCode, PatternType, ResourceType},
    units::plural,
    wire::is_secret_config,
};

pub(super) const TOPIC_PREFIX: &str = "topic:";
/// A reply has every config of each topic, and only the few overrides are kept. This bounds the memory for that.
const TOPICS_AT_ONCE: usize = 250;
const CONFIG_APIS: &[&str] = &["IncrementalAlterConfigs", "AlterConfigs", "CreateTopics"];

type Values = BTreeMap<String, String>;

/// One reading. What could not be read is left out, and so is not taken to have changed.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    pub(super) known: KnownSettings,
    /// What could not be read and why, each as a sentence without its full stop.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct KnownSettings {
    /// The overrides of `topic:NAME`, of `broker:ID`, and under `broker:` of all brokers.
    pub configs: BTreeMap<String, Values>,
    pub acls: Option<BTreeSet<Binding>>,
    pub quotas: Option<Vec<(users::Entity, Values)>>,
}

impl Settings {
    /// Of the topics and brokers in this snapshot. It holds no secret's value.
    pub async fn read(client: &Client, snapshot: &Snapshot) -> Self {
        let mut settings = Self::default();
        let topics = snapshot.metadata.found().map(|topic| (ConfigResource::TOPIC, topic.name.to_string()));
        let resources = Vec::from_iter(topics.chain([(ConfigResource::BROKER, String::new())]));
        for some in resources.chunks(TOPICS_AT_ONCE) {
            for ((kind, name), found) in configs::of_many(client, some.to_vec(), None).await {
                settings.take_configs(kind, &name, found.as_deref());
            }
            client.clear_log();
        }
        for (id, found) in &snapshot.broker_configs {
            settings.take_configs(ConfigResource::BROKER, &id.to_string(), found.as_deref());
        }
        let (acls, quotas) = futures::join!(acls::list(client, &Filter::ALL), users::quotas(client));
        settings.known.acls = acls.inspect_err(|error| settings.note_gap("ACLs", error)).ok();
        let quotas = quotas.inspect_err(|error| settings.note_gap("Quotas", error)).ok();
        let as_text =
            |limits: BTreeMap<String, f64>| limits.into_iter().map(|(key, it)| (key, it.to_string())).collect();
        settings.known.quotas = quotas.map(|all| all.into_iter().map(|(who, limits)| (who, as_text(limits))).collect());
        settings
    }

    pub(super) fn take_configs(&mut self, kind: ConfigResource, name: &str, found: Result<&[Config], &Error>) {
        match found {
            Ok(all) => {
                let own = all.iter().filter(|config| config.source == configs::own_source(kind, name));
                let values = own.map(|config| (config.name.clone(), shown(config)));
                self.known.configs.insert(format!("{}:{name}", kind.to_string().to_lowercase()), values.collect());
            }
            Err(error) => self.note_gap("Some configs", error),
        }
    }

    fn note_gap(&mut self, what: &str, error: &Error) {
        let has_none = matches!(error, Error::Unsupported { .. })
            || matches!(error.code(), Some(ErrorCode::SECURITY_DISABLED | ErrorCode::UNKNOWN_TOPIC_OR_PARTITION));
        if !has_none && !self.gaps.iter().any(|gap| gap.starts_with(what)) {
            self.gaps.push(format!("{what} cannot be read: {error}"));
        }
    }
}

fn shown(config: &Config) -> String {
    match (&config.value, config.readable()) {
        _ if config.is_sensitive || is_secret_config(&config.name) => "hidden".into(),
        (Some(exact), Some(readable)) => format!("{exact} ({readable})"),
        (value, _) => value.clone().unwrap_or_default(),
    }
}

impl KnownSettings {
    pub fn update(&mut self, Settings { known: now, .. }: Settings, between: Between) -> Vec<Event> {
        let mut events = Vec::new();
        for (resource, values) in now.configs {
            let changes = self.configs.get(&resource).map(|before| differences(before, &values, "default"));
            events.extend(changes.and_then(|changes| config_event(between, &resource, changes)));
            self.configs.insert(resource, values);
        }
        if let (Some(before), Some(after)) = (&self.acls, &now.acls) {
            events.extend(acl_events(between, after.difference(before).collect(), true));
            events.extend(acl_events(between, before.difference(after).collect(), false));
        }
        if let (Some(before), Some(after)) = (&self.quotas, &now.quotas) {
            events.extend(quota_events(between, before, after));
        }
        self.acls = now.acls.or(self.acls.take());
        self.quotas = now.quotas.or(self.quotas.take());
        events
    }
}

fn differences(before: &Values, after: &Values, unset: &str) -> Vec<Step> {
    let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
    let value = |values: &Values, key: &String| values.get(key).map_or(unset, String::as_str).to_owned();
    let changed = keys.into_iter().filter(|key| before.get(*key) != after.get(*key));
    changed.map(|key| Step::new(key, value(before, key), value(after, key))).collect()
}

fn config_event(between: Between, resource: &str, changes: Vec<Step>) -> Option<Event> {
    let what = match &changes[..] {
        [] => return None,
        [only] => only.subject.clone(),
        many => plural(many.len(), "config"),
    };
    let subject = Subject::try_from(resource.to_owned()).ok();
    let whose = subject.as_ref().map_or("all brokers".into(), |_| resource.replacen(':', " ", 1));
    let names = changes.iter().map(|change| format!("config:{}", change.subject)).chain([resource.to_owned()]);
    let event = between.event(EventKind::Config, format!("{what} of {whose} changed")).caused_by(CONFIG_APIS, names);
    Some(event.about(subject).changing(changes))
}

/// One for each principal.
fn acl_events(between: Between, bindings: Vec<&Binding>, are_added: bool) -> Vec<Event> {
    let (verb, apis, before, after): (_, &[&str], _, _) = match are_added {
        true => ("added", &["CreateAcls"], "absent", "present"),
        false => ("removed", &["DeleteAcls"], "present", "absent"),
    };
    let event = |run: &[&Binding]| {
        let principal = &run[0].principal;
        let resources =
            run.iter().map(|it| format!("{}:{}", it.resource_type.to_string().to_lowercase(), it.resource_name));
        let title = format!("{} {verb} for {principal}", plural(run.len(), "ACL"));
        let event = between.event(EventKind::Acl, title).about(run.iter().filter_map(|it| named_by(it)));
        let event = event.caused_by(apis, resources.chain([format!("principal:{principal}")]));
        event.changing(run.iter().map(|binding| Step::new(binding, before, after)))
    };
    bindings.chunk_by(|a, b| a.principal == b.principal).map(event).collect()
}

fn named_by(binding: &Binding) -> Option<Subject> {
    let is_literal = binding.pattern_type == PatternType::LITERAL && binding.resource_name != "*";
    match binding.resource_type {
        ResourceType::TOPIC if is_literal => Some(Subject::Topic(binding.resource_name.clone())),
        ResourceType::GROUP if is_literal => Some(Subject::Group(binding.resource_name.clone())),
        _ => None,
    }
}

fn quota_events(between: Between, before: &[(users::Entity, Values)], after: &[(users::Entity, Values)]) -> Vec<Event> {
    let [before, after] = [before, after].map(|all| BTreeMap::from_iter(all.iter().map(|(who, limits)| (who, limits))));
    let none = Values::new();
    let event = |who: &&users::Entity| {
        let [old, new] = [&before, &after].map(|all| all.get(who).copied().unwrap_or(&none));
        let changes = Some(differences(old, new, "none")).filter(|changes| !changes.is_empty())?;
        let name = |(kind, name): (&String, &Option<String>)| match name {
            Some(name) => format!("{kind}:{name}"),
            None => format!("quota:{kind}"),
        };
        let event = between.event(EventKind::Quota, format!("The quotas of {who} changed"));
        Some(event.caused_by(&["AlterClientQuotas"], who.0.iter().map(name)).changing(changes))
    };
    BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter().filter_map(event).collect()
}
