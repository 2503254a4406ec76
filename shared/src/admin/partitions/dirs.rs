//! The plan that moves replicas between a broker's log dirs (KIP-113).

use kafka_protocol::messages::{
    AlterReplicaLogDirsRequest, AlterReplicaLogDirsResponse,
    alter_replica_log_dirs_request::{AlterReplicaLogDir, AlterReplicaLogDirTopic},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{metadata_of, state};
use crate::{
    admin::{
        Change, Needs, Standing, Step,
        command::Command,
        log_dirs::{self, LogDir},
        plan::{self, Draft, Fact, Operation, invalid, sent},
    },
    client::{Answers, Client, Error, Partition, Route, Use, text},
    schema::{ApiKey, Operation as Acl, ResourceType},
    units::{plural, size, some_of},
};

pub(super) const MOVE: Use<AlterReplicaLogDirsRequest> = Use::new("Alter on the cluster");

/// Moves replicas to another log dir of the same broker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MoveReplicas {
    broker: i32,
    path: String,
    partitions: Vec<Partition>,
}

impl MoveReplicas {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::AlterReplicaLogDirs).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// `path` is the log dir that they go to.
    pub fn new(broker: i32, path: impl Into<String>, mut partitions: Vec<Partition>) -> Self {
        partitions.sort();
        partitions.dedup();
        Self { broker, path: path.into(), partitions }
    }

    async fn dirs(&self, client: &Client) -> Result<Vec<LogDir>, Error> {
        log_dirs::dirs(client, [self.broker]).await.remove(&self.broker).unwrap_or(Err(Error::Missing))
    }
}

impl Operation for MoveReplicas {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (dirs, metadata) = (self.dirs(client).await?, metadata_of(client, self.partitions.iter()).await?);
        let Some(target) = dirs.iter().find(|dir| dir.path == self.path) else {
            return invalid(format!(
                "the log dirs of broker {} are {}",
                self.broker,
                some_of(dirs.iter().map(|dir| &dir.path))
            ));
        };
        self.partitions.retain(|key| !target.replicas.contains_key(key));
        let (mut steps, mut entries, mut origins, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0i64);
        for key in &self.partitions {
            let found =
                dirs.iter().find_map(|dir| Some((&dir.path, *dir.replicas.get(key)?))).zip(state(&metadata, key));
            let Some(((origin, held), state)) = found else {
                return invalid(format!("broker {} has no replica of {key}", self.broker));
            };
            bytes = bytes.saturating_add(held);
            steps.push(Step::new(key, origin, format!("{} (copies {})", self.path, size(held))));
            let paths =
                Vec::from_iter(state.replicas.iter().map(|&id| if id == self.broker { &self.path } else { "any" }));
            entries.push(
                json!({"topic": &*key.topic, "partition": key.index, "replicas": state.replicas, "log_dirs": paths}),
            );
            origins.push(origin);
        }
        if steps.is_empty() {
            return Ok(Draft::nothing("the replicas are there already"));
        }
        if let Some(free) = target.usable_bytes.filter(|&free| free < bytes) {
            return invalid(format!("{} has {} free, and the replicas take {}", self.path, size(free), size(bytes)));
        }
        let facts = steps.iter().map(|step| Fact::new(&step.subject, format!("in {}", step.before))).collect();
        origins.dedup();
        let file = json!({"version": 1, "partitions": entries}).to_string();
        let command =
            Command::new("kafka-reassign-partitions").flag("execute").option("reassignment-json-file", "dirs.json");
        Ok(Draft {
            title: format!("Move {} within broker {}", plural(steps.len(), "replica"), self.broker),
            steps,
            facts: Some(facts),
            command: command.reading("dirs.json", &file).to_string(),
            inverse: (origins.len() == 1).then(|| Self::new(self.broker, origins[0], self.partitions.clone()).into()),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let request = |keys: &[Partition], _| {
            let topics = Partition::by_topic(keys).map(|(name, run)| {
                AlterReplicaLogDirTopic::default().with_name(text(name)).with_partitions(Partition::indexes(run))
            });
            let dir = AlterReplicaLogDir::default().with_path(text(&self.path)).with_topics(topics.collect());
            AlterReplicaLogDirsRequest::default().with_dirs(vec![dir])
        };
        let read = |_: &[Partition], reply: AlterReplicaLogDirsResponse| {
            let mut answers = Answers::new();
            for topic in &reply.results {
                for it in &topic.partitions {
                    let key = Partition::new(topic.topic_name.as_str(), it.partition_index);
                    answers.insert(key, Error::check_code(it.error_code));
                }
            }
            Ok(answers)
        };
        let answers = client.each(MOVE, self.partitions.clone(), |_| Route::Node(self.broker), request, read).await;
        sent(&answers, &self.partitions)
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(self.standing(client).await?.iter().map(|(_, standing)| *standing != Standing::Abandoned).collect())
    }

    fn items(&self) -> Vec<plan::Item> {
        self.partitions.iter().map(plan::Item::partition).collect()
    }

    fn only(&self, keep: &dyn Fn(&plan::Item) -> bool) -> Option<Change> {
        let mut kept = self.clone();
        kept.partitions.retain(|key| keep(&plan::Item::partition(key)));
        Some(kept.into())
    }

    fn goes_on(&self) -> bool {
        true
    }

    async fn standing(&self, client: &Client) -> Result<Vec<(String, Standing)>, Error> {
        let target = self.dirs(client).await?.into_iter().find(|dir| dir.path == self.path).ok_or(Error::Missing)?;
        let standing = |key: &Partition| match key {
            _ if target.replicas.contains_key(key) => Standing::Ended,
            _ if target.arriving.contains_key(key) => Standing::UnderWay,
            _ => Standing::Abandoned,
        };
        Ok(self.partitions.iter().map(|key| (key.to_string(), standing(key))).collect())
    }
}
