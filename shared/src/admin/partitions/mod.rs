//! Who leads a partition, and where its replicas are.

mod dirs;
mod elect;
mod file;
mod placement;
mod reassign;
mod throttles;

use std::{collections::BTreeMap, sync::Arc};

pub use dirs::MoveReplicas;
pub use elect::Elect;
pub use file::{Choice, import_assignment, read_assignment, write_assignment};
pub use reassign::{CancelReassignments, Goal, Reassign};
use serde_json::json;
pub use throttles::{ClearThrottles, RATES, THROTTLED_REPLICAS};

use crate::client::{
    Client, Error, Metadata, Partition, PartitionState, Route,
    dynamic::{Fields, Use},
};

const LIST: Use = Use::read("ListPartitionReassignments", "Describe on the cluster");
const DESCRIBE: Use = Use::read("DescribeTopicPartitions", "Describe on the topic");
pub(super) const USES: &[Use] = &[LIST, DESCRIBE, reassign::ALTER, elect::ELECT, dirs::MOVE];

/// The brokers of each partition, the preferred leader first.
pub type Assignment = Vec<(Partition, Vec<i32>)>;

/// A reassignment in progress.
#[derive(Clone, Debug, PartialEq)]
pub struct Moving {
    /// The old ones and the new.
    pub replicas: Vec<i32>,
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
}

impl Moving {
    pub fn origin(&self) -> Vec<i32> {
        without(&self.replicas, &self.adding)
    }

    pub fn target(&self) -> Vec<i32> {
        without(&self.replicas, &self.removing)
    }
}

pub async fn moving(client: &Client) -> Result<BTreeMap<Partition, Moving>, Error> {
    let reply = client.one(LIST, Route::Controller, json!({"topics": null})).await?;
    let partitions = reply.list("topics").iter().flat_map(|topic| {
        topic.list("partitions").iter().map(|it| {
            let moving = Moving {
                replicas: it.ids("replicas"),
                adding: it.ids("addingReplicas"),
                removing: it.ids("removingReplicas"),
            };
            (Partition::new(topic.text("name"), it.id("partitionIndex")), moving)
        })
    });
    Ok(partitions.collect())
}

/// The partitions of these topics, or of all, that have eligible leader replicas: ones that are out of sync and still
/// known to hold every committed record (KIP-966).
pub(super) async fn with_eligible_leaders(
    client: &Client,
    topics: Option<&[Arc<str>]>,
) -> Result<Vec<Partition>, Error> {
    let named = Vec::from_iter(topics.into_iter().flatten().map(|name| json!({"name": &**name})));
    let (mut found, mut cursor) = (Vec::new(), serde_json::Value::Null);
    loop {
        let reply = match client.one(DESCRIBE, Route::Any, json!({"topics": named, "cursor": cursor})).await {
            Err(Error::Unsupported { .. }) => return Ok(found),
            reply => reply?,
        };
        for topic in reply.list("topics") {
            let exposed = topic.list("partitions").iter().filter(|it| !it.ids("eligibleLeaderReplicas").is_empty());
            found.extend(exposed.map(|it| Partition::new(topic.text("name"), it.id("partitionIndex"))));
        }
        if reply["nextCursor"].is_null() || reply["nextCursor"] == cursor {
            return Ok(found);
        }
        cursor = reply["nextCursor"].clone();
    }
}

pub fn states(metadata: &Metadata) -> impl Iterator<Item = (Partition, &PartitionState)> {
    metadata.found().flat_map(|topic| topic.keys().zip(&topic.partitions))
}

pub fn state<'a>(metadata: &'a Metadata, partition: &Partition) -> Option<&'a PartitionState> {
    metadata.topics.get(&partition.topic)?.as_ref().ok()?.partition(partition.index)
}

/// The metadata of just these partitions' topics.
async fn metadata_of(client: &Client, partitions: impl Iterator<Item = &Partition>) -> Result<Metadata, Error> {
    let mut topics: Vec<Arc<str>> = partitions.map(|partition| partition.topic.clone()).collect();
    topics.dedup();
    client.metadata(Some(&topics)).await
}

fn without(ids: &[i32], others: &[i32]) -> Vec<i32> {
    ids.iter().copied().filter(|id| !others.contains(id)).collect()
}

fn listed(ids: &[i32]) -> String {
    Vec::from_iter(ids.iter().map(i32::to_string)).join(", ")
}
