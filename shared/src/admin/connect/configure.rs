//! Creating a connector, and changing its settings.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{CLASS, Config, ConnectorId, DeleteConnector, command, send, validate};
use crate::{
    admin::{
        Step,
        plan::{Draft, Fact, Operation, invalid},
    },
    client::{Client, Error, HttpRequest},
    effect::{connect::HIDDEN, registry::Method},
    units::some_of,
};

const UNSET: &str = "not set";

/// The change that creates a connector, or sets and removes some of its settings and leaves the others as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigureConnector {
    id: ConnectorId,
    is_new: bool,
    /// `None` removes a setting.
    edits: BTreeMap<String, Option<String>>,
    /// `PAUSED` or `STOPPED`, for a new one that is not to run.
    initial_state: Option<String>,
    /// Whether the edits may hold a secret. That is not known before the draft.
    has_secrets: bool,
    /// All that is sent, and the same with its secrets hidden. The draft fills them in.
    #[serde(skip)]
    whole: Config,
    #[serde(skip)]
    shown: Config,
}

impl ConfigureConnector {
    /// The name in `id` takes the place of any in the config.
    pub fn create(id: ConnectorId, config: &Config) -> Self {
        Self { is_new: true, ..Self::edit(id, &Config::new(), config) }
    }

    /// Changes what differs between the two, so that what somebody else has changed since `before` stays.
    pub fn edit(id: ConnectorId, before: &Config, after: &Config) -> Self {
        let keys = before.keys().chain(after.keys()).filter(|&key| key != "name" && before.get(key) != after.get(key));
        let edits = keys.map(|key| (key.clone(), after.get(key).cloned())).collect();
        let (whole, shown) = <_>::default();
        Self { id, is_new: false, edits, initial_state: None, has_secrets: true, whole, shown }
    }

    /// For one that is made of what a bridge has shown, with nothing hidden in it.
    pub(super) fn without_secrets(self) -> Self {
        Self { has_secrets: false, ..self }
    }

    pub(super) fn beginning_as(self, initial_state: Option<String>) -> Self {
        Self { initial_state, ..self }
    }

    fn request(&self, config: &Config) -> HttpRequest {
        if !self.is_new {
            return self.id.request(Method::Put, "/config").with(json!(config));
        }
        let mut body = json!({"name": self.id.name, "config": config});
        if let Some(state) = &self.initial_state {
            body["initial_state"] = json!(state);
        }
        HttpRequest::new(Method::Post, "connectors").to_connect(&self.id.connect).with(body)
    }

    async fn present(&self, client: &Client) -> Result<Config, Error> {
        let name = &self.id.name;
        // Connect would trim it, or take it and never let it be named again.
        if self.is_new && (name.trim() != name || name.is_empty() || name.contains(char::is_control)) {
            return invalid("a connector needs a name, with no space at its ends and no control character");
        }
        match (self.id.config(client).await?, self.is_new) {
            (Some(_), true) => invalid(format!("there is a connector {name} in {} already", self.id.connect)),
            (None, false) => Err(self.id.absent()),
            (config, _) => Ok(config.unwrap_or_default()),
        }
    }

    fn step(&self, key: &str, now: &Config) -> Step {
        let (before, after) = (now.get(key).map_or(UNSET, |it| it), self.shown.get(key).map_or(UNSET, |it| it));
        let is_typed_secret = self.shown.get(key) != self.whole.get(key);
        Step::new(key, before, if is_typed_secret { format!("{after}, as typed") } else { after.into() })
    }
}

impl Operation for ConfigureConnector {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let now = self.present(client).await?;
        self.edits.retain(|key, value| now.get(key) != value.as_ref());
        if self.edits.is_empty() && !self.is_new {
            return Ok(Draft::nothing("its settings are like that already"));
        }
        self.whole = now.clone();
        for (key, value) in &self.edits {
            match value {
                Some(value) => self.whole.insert(key.clone(), value.clone()),
                None => self.whole.remove(key),
            };
        }
        self.whole.insert("name".into(), self.id.name.clone());
        let validation = validate(client, &self.id.connect, &self.whole).await?;
        let errors = BTreeSet::from_iter(validation.errors().map(|(key, error)| format!("{key}: {error}")));
        if !errors.is_empty() {
            return invalid(format!("the worker does not take it. {}", some_of(errors)));
        }
        self.shown = validation.shown;
        self.has_secrets = self.shown != self.whole;

        let lost = Vec::from_iter(self.edits.keys().filter(|&key| now.get(key).is_some_and(|it| it.contains(HIDDEN))));
        let mut draft = Draft {
            title: format!("{} the connector {}", if self.is_new { "Create" } else { "Edit" }, self.id),
            steps: self.edits.keys().map(|key| self.step(key, &now)).collect(),
            command: command(&self.request(&self.shown)),
            // All of it is sent again, so all of it has to be as it was.
            facts: Some(now.iter().map(|(key, value)| Fact::new(key, value)).collect()),
            inverse: match self.is_new {
                true => Some(DeleteConnector::new(self.id.clone()).into()),
                false => {
                    lost.is_empty().then(|| Self::edit(self.id.clone(), &self.shown, &now).without_secrets().into())
                }
            },
            ..Draft::default()
        };
        if !self.is_new {
            draft.warn("A connector that is running is restarted with the new settings.");
        }
        if !self.is_new && self.edits.contains_key(CLASS) {
            draft.warn("It keeps its offsets, which another plugin may not understand.");
        }
        if !lost.is_empty() {
            draft.warn(format!("It cannot be undone, since kwire keeps no copy of {}.", some_of(lost)));
        }
        if self.shown.values().any(|value| value.contains(HIDDEN)) {
            draft.command.push_str(&format!("\n# First put each secret in the place of {HIDDEN}."));
        }
        Ok(draft)
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![send(client, self.request(&self.whole)).await; self.edits.len()]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let now = self.id.config(client).await?;
        let holds = |(key, value): (&String, &Option<String>)| {
            now.as_ref().is_some_and(|now| now.get(key) == self.shown.get(key).or(value.as_ref()))
        };
        Ok(self.edits.iter().map(holds).collect())
    }

    /// One hidden value looks like another.
    fn is_provable(&self) -> bool {
        !self.has_secrets
    }

    fn is_private(&self) -> bool {
        self.has_secrets
    }
}
