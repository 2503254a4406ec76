use std::collections::BTreeMap;

use kafka_protocol::messages::{
    CreateTopicsRequest, CreateTopicsResponse,
    create_topics_request::{CreatableTopic, CreatableTopicConfig},
};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Step,
        command::Command,
        plan::{Draft, Operation},
    },
    client::{Answers, Call, Client, Error, Route, Speaks, text},
    units::plural,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CreateTopic {
    name: String,
    partitions: Option<i32>,
    replication_factor: Option<i16>,
    configs: BTreeMap<String, String>,
    #[serde(skip)]
    validate_only: bool,
}

impl CreateTopic {
    /// `None` takes the cluster's default, which brokers allow from 2.4 (KIP-464).
    pub fn new(name: impl Into<String>, partitions: Option<i32>, replication_factor: Option<i16>) -> Self {
        Self { name: name.into(), partitions, replication_factor, ..Self::default() }
    }

    /// Takes a `key=value` on each line.
    pub fn with_configs(mut self, lines: &str) -> Result<Self, Error> {
        for (number, line) in (1..).zip(lines.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()) {
            let invalid = |problem: &str| Error::Invalid(format!("line {number} of the configs {problem}"));
            let (key, value) = line.split_once('=').ok_or_else(|| invalid("is not key=value"))?;
            if self.configs.insert(key.trim().into(), value.trim().into()).is_some() {
                return Err(invalid("sets a key again"));
            }
        }
        Ok(self)
    }
}

impl Operation for CreateTopic {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        super::check_name(&self.name)?;
        if self.partitions.is_some_and(|count| count < 1) || self.replication_factor.is_some_and(|count| count < 1) {
            return Err(Error::Invalid("a topic has at least one partition and one replica".into()));
        }
        let checked = match super::can_validate(client).await? {
            true => client.run_one(&Self { validate_only: true, ..self.clone() }, ()).await,
            false => Ok((-1, -1)),
        };
        let (partitions, replicas) = checked.map_err(|error| match error {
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
            command = count.into_iter().fold(command, |command, count| command.option(name, count));
        }
        for setting in self.configs.iter().map(|(key, value)| format!("{key}={value}")) {
            command = command.option("config", &setting);
            after.push(setting);
        }
        Ok(Draft {
            title: format!("Create {}", self.name),
            steps: vec![Step::new(&self.name, "does not exist", after.join(", "))],
            command: command.to_string(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![client.run_one(self, ()).await.map(drop)]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let topic = client.topic(&self.name).await?;
        let is_whole = self.partitions.is_none_or(|count| topic.partitions.len() == count as usize);
        Ok(vec![is_whole && topic.partitions.iter().all(|state| state.leader.is_some())])
    }
}

impl Call for CreateTopic {
    type Key = ();
    /// The partitions and replicas that the broker settled on, or -1 before v5.
    type Output = (i32, i16);
    type Request = CreateTopicsRequest;
    const NEEDS: &'static str = "Create on the topic or on the cluster";

    fn is_change(&self) -> bool {
        !self.validate_only
    }

    fn speaks(&self) -> Speaks {
        let takes_defaults = self.partitions.is_none() || self.replication_factor.is_none();
        Speaks::call::<Self>().since(if takes_defaults { 4 } else { 0 })
    }

    fn route(&self, (): &()) -> Route {
        Route::Controller
    }

    fn request(&self, _: &[()], _: i16, client: &Client) -> CreateTopicsRequest {
        let configs = (self.configs.iter())
            .map(|(key, value)| CreatableTopicConfig::default().with_name(text(key)).with_value(Some(text(value))));
        let topic = CreatableTopic::default()
            .with_name(text(&self.name))
            .with_num_partitions(self.partitions.unwrap_or(-1))
            .with_replication_factor(self.replication_factor.unwrap_or(-1))
            .with_configs(configs.collect());
        let request = CreateTopicsRequest::default().with_topics(vec![topic]);
        request.with_timeout_ms(client.timeout_ms()).with_validate_only(self.validate_only)
    }

    fn read(&self, _: &[()], reply: CreateTopicsResponse, _: i16) -> Result<Answers<(), (i32, i16)>, Error> {
        let results = reply.topics.iter().map(|it| {
            (
                (),
                Error::check(it.error_code, it.error_message.as_deref())
                    .map(|()| (it.num_partitions, it.replication_factor)),
            )
        });
        Ok(results.collect())
    }
}
