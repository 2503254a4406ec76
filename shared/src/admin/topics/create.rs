//! The plan that creates a topic.

use std::collections::BTreeMap;

use kafka_protocol::messages::{
    CreateTopicsRequest, CreateTopicsResponse,
    create_topics_request::{CreatableReplicaAssignment, CreatableTopic, CreatableTopicConfig},
    create_topics_response::CreatableTopicResult,
};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Needs, Step,
        command::Command,
        configs::{self, Config},
        plan::{Draft, Item, Operation, invalid},
    },
    client::{Answers, Call, Client, Error, Route, Speaks, Topic, text},
    schema::{ApiKey, ConfigResource, ConfigSource},
    units::plural,
};

/// The change that creates a topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CreateTopic {
    name: String,
    partitions: Option<i32>,
    replication_factor: Option<i16>,
    configs: BTreeMap<String, String>,
    #[serde(default)]
    assignment: Vec<Vec<i32>>,
    #[serde(default)]
    like: Option<String>,
    #[serde(skip)]
    validate_only: bool,
}

impl CreateTopic {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::CreateTopics)
    }

    /// `None` takes the cluster's default, which brokers allow from 2.4 (KIP-464).
    pub fn new(name: impl Into<String>, partitions: Option<i32>, replication_factor: Option<i16>) -> Self {
        Self { name: name.into(), partitions, replication_factor, ..Self::default() }
    }

    /// Takes a `key=value` on each line.
    pub fn with_configs(mut self, lines: &str) -> Result<Self, Error> {
        self.configs.extend(configs::parse_lines(lines)?);
        Ok(self)
    }

    /// Takes the brokers of each partition as Apache's tool does: `1:2,2:3`. Lines may stand for the commas.
    pub fn with_assignment(mut self, text: &str) -> Result<Self, Error> {
        for (index, part) in text.split([',', '\n']).map(str::trim).filter(|part| !part.is_empty()).enumerate() {
            let brokers = part.split(':').map(|id| id.trim().parse()).collect::<Result<_, _>>();
            self.assignment.push(
                brokers.or_else(|_| {
                    invalid(format!("partition {index} has {part:?}, and not broker ids such as 1:2:3"))
                })?,
            );
        }
        Ok(self)
    }

    /// Takes from another topic its overrides and counts, where none are given.
    pub fn like(self, topic: impl Into<String>) -> Self {
        Self { like: Some(topic.into()), ..self }
    }

    /// Takes values as brokers do.
    pub(in crate::admin) fn with(mut self, configs: impl IntoIterator<Item = (String, String)>) -> Self {
        self.configs.extend(configs);
        self
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// About how many records the controller writes for it.
    pub(super) fn metadata_records(&self) -> usize {
        const HIGH_DEFAULT: i32 = 100;
        1 + self.configs.len() + self.partitions.unwrap_or(HIGH_DEFAULT).max(0) as usize
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.partitions.is_some_and(|count| count < 1) || self.replication_factor.is_some_and(|count| count < 1) {
            return invalid("a topic has at least one partition and one replica");
        }
        super::check_name(&self.name)
    }

    /// `checked` is the broker's answer, if it was asked.
    pub(super) fn told(&self, checked: Option<Result<(i32, i16), Error>>, brokers: usize) -> Result<Draft, Error> {
        let (partitions, replicas) = checked.unwrap_or(Ok((-1, -1))).map_err(|error| match error {
            Error::Unsupported { .. } if self.speaks().versions.min == 4 => {
                Error::Invalid(format!("give the partitions and the replication factor: taking the default {error}"))
            }
            error => error,
        })?;
        let shown = |given: Option<i32>, chosen: i32, noun: &str| match given.or(Some(chosen).filter(|&it| it > 0)) {
            Some(count) => plural(count, noun),
            None => format!("the default number of {noun}s"),
        };
        let mut after = vec![
            shown(self.partitions, partitions, "partition"),
            shown(self.replication_factor.map(i32::from), replicas.into(), "replica"),
        ];
        let mut command = Command::new("kafka-topics").flag("create").option("topic", &self.name);
        for (name, count) in
            [("partitions", self.partitions), ("replication-factor", self.replication_factor.map(i32::from))]
        {
            let count = count.filter(|_| self.assignment.is_empty());
            command = count.into_iter().fold(command, |command, count| command.option(name, count));
        }
        if !self.assignment.is_empty() {
            let brokers = |ids: &Vec<i32>| Vec::from_iter(ids.iter().map(i32::to_string)).join(":");
            let assignment = Vec::from_iter(self.assignment.iter().map(brokers)).join(",");
            after.push(format!("on brokers {assignment}"));
            command = command.option("replica-assignment", assignment);
        }
        for (key, value) in &self.configs {
            command = command.option("config", format!("{key}={value}"));
            let is_sensitive = crate::wire::is_secret_config(key);
            let config =
                Config { name: key.clone(), value: Some(value.clone()), source: ConfigSource::TOPIC, is_sensitive };
            after.push(format!("{key}={}", configs::shown(&config)));
        }
        let replicas = i64::from(self.replication_factor.unwrap_or(replicas));
        let least = self.configs.get("min.insync.replicas").and_then(|it| it.parse().ok()).filter(|_| replicas > 0);
        let mut warnings = Vec::from_iter(least.and_then(|least| configs::min_isr_warning(least, replicas)));
        if replicas == 1 && brokers > 1 {
            warnings.push("With one replica, a restart takes a partition offline, and a lost disk loses it.".into());
        }
        Ok(Draft {
            title: format!("Create {}", self.name),
            steps: vec![Step::new(&self.name, "does not exist", after.join(", "))],
            warnings,
            command: command.to_string(),
            ..Draft::default()
        })
    }

    pub(super) fn creatable(&self) -> CreatableTopic {
        let configs = (self.configs.iter())
            .map(|(key, value)| CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value))));
        let assignments = (0..).zip(&self.assignment).map(|(index, ids)| {
            CreatableReplicaAssignment::default()
                .with_partition_index(index)
                .with_broker_ids(ids.iter().map(|&id| id.into()).collect())
        });
        let is_counted = self.assignment.is_empty();
        CreatableTopic::default()
            .with_assignments(assignments.collect())
            .with_name(text(&self.name))
            .with_num_partitions(self.partitions.filter(|_| is_counted).unwrap_or(-1))
            .with_replication_factor(self.replication_factor.filter(|_| is_counted).unwrap_or(-1))
            .with_configs(configs.collect())
    }

    pub(super) fn is_made(&self, topic: &Topic) -> bool {
        let is_whole = self.partitions.is_none_or(|count| topic.partitions.len() == count as usize);
        is_whole && topic.partitions.iter().all(|state| state.leader.is_some())
    }

    async fn imitate(&mut self, client: &Client, name: &str) -> Result<(), Error> {
        let model = client.topic(name).await?;
        self.partitions.get_or_insert(model.partitions.len() as i32);
        self.replication_factor.get_or_insert(*super::replication_factor(&model).start() as i16);
        for config in configs::describe(client, ConfigResource::TOPIC, name).await? {
            if config.is_topics_own()
                && let Some(value) = config.value
            {
                self.configs.entry(config.name).or_insert(value);
            }
        }
        Ok(())
    }
}

impl Operation for CreateTopic {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        super::check_name(&self.name)?;
        if let Some(model) = self.like.take() {
            self.imitate(client, &model).await?;
        }
        if let Some(first) = self.assignment.first() {
            (self.partitions, self.replication_factor) = (Some(self.assignment.len() as i32), Some(first.len() as i16));
        }
        self.check()?;
        let checked = match super::can_validate(client).await? {
            true => Some(client.run_one(&Self { validate_only: true, ..self.clone() }, ()).await),
            false => None,
        };
        self.told(checked, client.metadata(Some(&[])).await?.brokers.len())
    }

    fn items(&self) -> Vec<Item> {
        vec![Item::named(&self.name)]
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![client.run_one(self, ()).await.map(drop)]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.is_made(&*client.topic(&self.name).await?)])
    }
}

impl Call for CreateTopic {
    type Key = ();
    /// The partitions and replicas that the broker settled on, or -1 before v5.
    type Output = (i32, i16);
    type Request = CreateTopicsRequest;
    const NEEDS: &'static str = "Create on the topic or on the cluster";

    fn speaks(&self) -> Speaks {
        let takes_defaults = self.partitions.is_none() || self.replication_factor.is_none();
        Speaks::call::<Self>().since(if takes_defaults { 4 } else { 0 })
    }

    fn route(&self, (): &()) -> Route {
        Route::Controller
    }

    fn request(&self, _: &[()], _: i16, client: &Client) -> CreateTopicsRequest {
        let request = CreateTopicsRequest::default().with_topics(vec![self.creatable()]);
        request.with_timeout_ms(client.timeout_ms()).with_validate_only(self.validate_only)
    }

    fn read(&self, _: &[()], reply: CreateTopicsResponse, _: i16) -> Result<Answers<(), (i32, i16)>, Error> {
        Ok(reply.topics.iter().map(|result| ((), settled(result))).collect())
    }
}

pub(super) fn settled(result: &CreatableTopicResult) -> Result<(i32, i16), Error> {
    Error::check(result.error_code, result.error_message.as_deref())?;
    Ok((result.num_partitions, result.replication_factor))
}
