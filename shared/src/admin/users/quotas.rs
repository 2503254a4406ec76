//! Client quotas (KIP-546).

use std::{collections::BTreeMap, fmt};

use kafka_protocol::messages::{
    AlterClientQuotasRequest, AlterClientQuotasResponse, DescribeClientQuotasRequest, DescribeClientQuotasResponse,
    alter_client_quotas_request::{EntityData, EntryData, OpData},
};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Needs, Step,
        command::Command,
        plan::{Draft, Operation, invalid},
        topics::can_validate,
    },
    client::{Client, Error, Route, Use, text},
    schema::{ApiKey, Operation as Acl, ResourceType},
};

pub(super) const DESCRIBE: Use<DescribeClientQuotasRequest> = Use::new("DescribeConfigs on the cluster");
pub(super) const ALTER: Use<AlterClientQuotasRequest> = Use::new("AlterConfigs on the cluster");

/// Every kind of quota.
pub const QUOTA_KEYS: [&str; 5] = [
    "producer_byte_rate",
    "consumer_byte_rate",
    "request_percentage",
    "controller_mutation_rate",
    "connection_creation_rate",
];

/// Who a quota is for: a name for `user`, `client-id`, both, or `ip`. `None` is the default for all who have no own.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entity(pub BTreeMap<String, Option<String>>);

impl Entity {
    /// One user, whatever its client id.
    pub fn user(name: &str) -> Self {
        Self([("user".into(), Some(name.into()))].into())
    }

    /// The user that it names, if any.
    pub fn user_name(&self) -> Option<&str> {
        self.0.get("user")?.as_deref()
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |(kind, name): (&String, &Option<String>)| {
            name.as_ref().map_or(format!("default {kind}"), |name| format!("{kind} {name}"))
        };
        f.write_str(&Vec::from_iter(self.0.iter().rev().map(part)).join(", "))
    }
}

/// Each entity's quotas, by key.
pub async fn quotas(client: &Client) -> Result<BTreeMap<Entity, BTreeMap<String, f64>>, Error> {
    let read = |reply: DescribeClientQuotasResponse| {
        Error::check(reply.error_code, reply.error_message.as_deref()).and(Ok(reply.entries.unwrap_or_default()))
    };
    let mut quotas = BTreeMap::new();
    for entry in client.one(DESCRIBE, Route::Any, |_| DescribeClientQuotasRequest::default(), read).await? {
        let names =
            entry.entity.iter().map(|it| (it.entity_type.to_string(), it.entity_name.as_deref().map(String::from)));
        let limits = entry.values.iter().map(|it| (it.key.to_string(), it.value));
        quotas.insert(Entity(names.collect()), limits.collect());
    }
    Ok(quotas)
}

/// The change that sets or removes one entity's quotas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetQuotas {
    entity: Entity,
    values: BTreeMap<String, Option<f64>>,
}

impl SetQuotas {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::AlterClientQuotas).with_acl(Acl::ALTER_CONFIGS, ResourceType::CLUSTER)
    }

    /// `None` removes a quota. Those that are not named stay.
    pub fn new(entity: Entity, values: impl IntoIterator<Item = (String, Option<f64>)>) -> Self {
        Self { entity, values: values.into_iter().collect() }
    }

    async fn present(&self, client: &Client) -> Result<BTreeMap<String, f64>, Error> {
        Ok(quotas(client).await?.remove(&self.entity).unwrap_or_default())
    }

    async fn alter(&self, client: &Client, validate_only: bool) -> Result<(), Error> {
        let name = |(kind, name): (&String, &Option<String>)| {
            EntityData::default().with_entity_type(text(kind)).with_entity_name(name.as_deref().map(text))
        };
        let edit = |(key, value): (&String, &Option<f64>)| {
            OpData::default().with_key(text(key)).with_value(value.unwrap_or(0.0)).with_remove(value.is_none())
        };
        let entry = EntryData::default()
            .with_entity(self.entity.0.iter().map(name).collect())
            .with_ops(self.values.iter().map(edit).collect());
        let request = AlterClientQuotasRequest::default().with_entries(vec![entry]).with_validate_only(validate_only);
        let read = |reply: AlterClientQuotasResponse| {
            let entry = reply.entries.into_iter().next().ok_or(Error::Missing)?;
            Error::check(entry.error_code, entry.error_message.as_deref())
        };
        client.one(ALTER, Route::Any, |_| request.clone(), read).await
    }

    fn command(&self) -> Command {
        let mut command = Command::new("kafka-configs").flag("alter");
        for (kind, name) in self.entity.0.iter().rev() {
            command = command.option("entity-type", format!("{}s", kind.trim_end_matches("-id")));
            command = match name {
                Some(name) => command.option("entity-name", name),
                None => command.flag("entity-default"),
            };
        }
        let set = Vec::from_iter(self.values.iter().filter_map(|(key, value)| Some(format!("{key}={}", (*value)?))));
        let removed =
            Vec::from_iter(self.values.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key.clone()));
        let lists = [("add-config", set), ("delete-config", removed)].into_iter().filter(|(_, list)| !list.is_empty());
        lists.fold(command, |command, (name, list)| command.option(name, list.join(",")))
    }
}

impl Operation for SetQuotas {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        if self.entity.0.is_empty() {
            return invalid("a quota is for a user, a client id or an IP address: name one");
        }
        if let Some((key, _)) =
            self.values.iter().find(|(_, value)| value.is_some_and(|it| !it.is_finite() || it <= 0.0))
        {
            return invalid(format!("{key} has to be above 0"));
        }
        let present = self.present(client).await?;
        self.values.retain(|key, value| present.get(key) != value.as_ref());
        if self.values.is_empty() {
            return Ok(Draft::nothing("the quotas are like that already"));
        }
        if can_validate(client).await? {
            self.alter(client, true).await?;
        }
        let shown = |value: Option<&f64>| value.map_or("none".into(), f64::to_string);
        let is_default = self.entity.0.values().any(Option::is_none);
        Ok(Draft {
            title: format!("Change the quotas of {}", self.entity),
            steps: self
                .values
                .iter()
                .map(|(key, value)| {
                    Step::new(format!("{key} of {}", self.entity), shown(present.get(key)), shown(value.as_ref()))
                })
                .collect(),
            warnings: Vec::from_iter(
                is_default
                    .then(|| "A default holds for every client that has no quota of its own, this console too.".into()),
            ),
            command: self.command().to_string(),
            inverse: Some(
                Self::new(self.entity.clone(), self.values.keys().map(|key| (key.clone(), present.get(key).copied())))
                    .into(),
            ),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![self.alter(client, false).await; self.values.len()]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let present = self.present(client).await?;
        Ok(self.values.iter().map(|(key, value)| present.get(key) == value.as_ref()).collect())
    }
}
