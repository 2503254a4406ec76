use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{ResetOffsets, ResetTo, describe::describe_one, scope};
use crate::{
    admin::{
        Change, Step, lag,
        plan::{self, Draft, Operation, invalid, sent},
    },
    client::{
        Client, Error, Partition, Route,
        dynamic::{Item, Use, by_topic},
    },
    units::{count, plural},
};

const NEEDS: &str = "Delete on the group, and Read on the topic";
pub(super) const COMMITS: Use =
    Use::change("OffsetDelete", NEEDS).by(&[("topics", "name"), ("partitions", "partitionIndex")]);
pub(super) const STARTS: Use = Use::change("DeleteShareGroupOffsets", NEEDS).by(&[("responses", "topicName")]);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteOffsets {
    group: String,
    scope: Option<String>,
    kind: String,
    partitions: Vec<Partition>,
}

impl DeleteOffsets {
    /// `scope` is as for [`ResetOffsets::new`].
    pub fn new(group: impl Into<String>, scope: impl Into<String>) -> Self {
        Self { scope: Some(scope.into()), ..Self::exactly(group, Vec::new()) }
    }

    pub fn exactly(group: impl Into<String>, partitions: Vec<Partition>) -> Self {
        Self { group: group.into(), scope: None, kind: String::new(), partitions }
    }
}

impl Operation for DeleteOffsets {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        self.kind = describe_one(client, &self.group).await?.kind.into();
        let commits = lag::commits_of(client, &self.group, &self.kind).await?;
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
        if self.kind == "share"
            && kept.iter().any(|(other, _)| self.partitions.iter().any(|key| key.topic == other.topic))
        {
            return invalid("a share group's offsets can only be deleted for a whole topic");
        }
        let mut command = super::tool(&self.kind).flag("delete-offsets").option("group", &self.group);
        for (topic, run) in Partition::by_topic(&self.partitions) {
            let named = format!("{topic}:{}", Vec::from_iter(run.iter().map(|key| key.index.to_string())).join(","));
            command = match self.kind.as_str() {
                "share" => command.option("topic", topic),
                "streams" => command.option("input-topic", named),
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
        let route = Route::Coordinator(self.group.clone());
        let items =
            self.partitions.iter().map(|key| Item::partition(key, route.clone(), json!({"partitionIndex": key.index})));
        let is_share = self.kind == "share";
        let body = |items: &[&Item]| {
            let whole = items.chunk_by(|a, b| a.key[0] == b.key[0]).map(|run| json!({"topicName": run[0].key[0]}));
            json!({"groupId": self.group, "topics": if is_share { whole.collect() } else { by_topic(items, "name", "partitions") }})
        };
        sent(client.each(if is_share { STARTS } else { COMMITS }, items.collect(), &body).await)
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let now = lag::commits_of(client, &self.group, &self.kind).await?;
        Ok(self.partitions.iter().map(|key| !now.contains_key(key)).collect())
    }
}
