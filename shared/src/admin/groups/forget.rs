//! Deleting some of a group's offsets (KIP-496).

use kafka_protocol::messages::{
    OffsetDeleteRequest, OffsetDeleteResponse,
    offset_delete_request::{OffsetDeleteRequestPartition, OffsetDeleteRequestTopic},
};
use serde::{Deserialize, Serialize};

use super::{GroupKind, ResetOffsets, ResetTo, describe::describe_one, scope, share};
use crate::{
    admin::{
        Change, Needs, Step, lag,
        plan::{self, Draft, Operation, invalid, sent},
    },
    client::{Answers, Client, Error, Partition, Route, Use, text},
    schema::{ApiKey, Operation as Acl, ResourceType},
    units::{count, plural},
};

pub(super) const DELETE: Use<OffsetDeleteRequest> = Use::new("Delete on the group, and Read on the topic");

/// The change that deletes some of a group's offsets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteOffsets {
    group: String,
    scope: Option<String>,
    kind: GroupKind,
    partitions: Vec<Partition>,
}

impl DeleteOffsets {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::OffsetDelete).with_acl(Acl::DELETE, ResourceType::GROUP)
    }

    /// `scope` is as for [`ResetOffsets::new`].
    pub fn new(group: impl Into<String>, scope: impl Into<String>) -> Self {
        Self { scope: Some(scope.into()), ..Self::exactly(group, Vec::new()) }
    }

    /// Those of just these partitions.
    pub fn exactly(group: impl Into<String>, partitions: Vec<Partition>) -> Self {
        Self { group: group.into(), scope: None, kind: GroupKind::default(), partitions }
    }
}

impl Operation for DeleteOffsets {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        self.kind = describe_one(client, &self.group).await?.group_kind();
        let commits = lag::commits_of(client, &self.group, self.kind).await?;
        if let Some(scope) = self.scope.take() {
            self.partitions = if scope.trim().is_empty() {
                commits.keys().cloned().collect()
            } else {
                scope::partitions(client, &scope).await?
            };
        }
        let (doomed, kept): (Vec<_>, Vec<_>) = commits.into_iter().partition(|(key, _)| self.partitions.contains(key));
        self.partitions = doomed.iter().map(|(key, _)| key.clone()).collect();
        if doomed.is_empty() {
            return Ok(Draft::nothing("the group has no such offsets"));
        }
        if self.kind == GroupKind::Share
            && kept.iter().any(|(other, _)| self.partitions.iter().any(|key| key.topic == other.topic))
        {
            return invalid("a share group's offsets can only be deleted for a whole topic");
        }
        let mut command = super::tool(self.kind).flag("delete-offsets").option("group", &self.group);
        for (topic, run) in Partition::by_topic(&self.partitions) {
            let named = format!("{topic}:{}", Vec::from_iter(run.iter().map(|key| key.index.to_string())).join(","));
            command = match self.kind {
                GroupKind::Share => command.option("topic", topic),
                GroupKind::Streams => command.option("input-topic", named),
                _ => command.option("topic", named),
            };
        }
        Ok(Draft {
            title: format!("Delete {} of {}", plural(doomed.len(), "offset"), self.group),
            steps: doomed.iter().map(|(key, offset)| Step::new(key, count(*offset), "no commit")).collect(),
            warnings: vec!["A consumer that returns starts from its auto.offset.reset.".into()],
            command: command.to_string(),
            inverse: Some(ResetOffsets::new(&self.group, "", ResetTo::Exactly(doomed)).into()),
            ..Draft::default()
        })
    }

    fn items(&self) -> Vec<plan::Item> {
        self.partitions.iter().map(plan::Item::partition).collect()
    }

    fn only(&self, keep: &dyn Fn(&plan::Item) -> bool) -> Option<Change> {
        let mut kept = self.clone();
        kept.partitions.retain(|key| keep(&plan::Item::partition(key)));
        Some(kept.into())
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let answers = match self.kind {
            GroupKind::Share => share::delete_starts(client, &self.group, &self.partitions).await,
            _ => delete_commits(client, &self.group, &self.partitions).await,
        };
        sent(&answers, &self.partitions)
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let now = lag::commits_of(client, &self.group, self.kind).await?;
        Ok(self.partitions.iter().map(|key| !now.contains_key(key)).collect())
    }
}

async fn delete_commits(client: &Client, group: &str, partitions: &[Partition]) -> Answers<Partition, ()> {
    let partition = |key: &Partition| OffsetDeleteRequestPartition::default().with_partition_index(key.index);
    let request = |keys: &[Partition], _| {
        let topics = Partition::by_topic(keys).map(|(name, run)| {
            OffsetDeleteRequestTopic::default()
                .with_name(text(name))
                .with_partitions(run.iter().map(partition).collect())
        });
        OffsetDeleteRequest::default().with_group_id(text(group)).with_topics(topics.collect())
    };
    let read = |_: &[Partition], reply: OffsetDeleteResponse| {
        Error::check_code(reply.error_code)?;
        let mut answers = Answers::new();
        for topic in &reply.topics {
            for it in &topic.partitions {
                answers
                    .insert(Partition::new(topic.name.as_str(), it.partition_index), Error::check_code(it.error_code));
            }
        }
        Ok(answers)
    };
    client.each(DELETE, partitions.iter().cloned(), |_| Route::Coordinator(group.into()), request, read).await
}
