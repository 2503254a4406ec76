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
use kafka_protocol::messages::{
    BrokerId, DescribeTopicPartitionsRequest, ListPartitionReassignmentsRequest, ListPartitionReassignmentsResponse,
    describe_topic_partitions_request::{Cursor, TopicRequest},
};
pub use reassign::{CancelReassignments, Goal, Reassign};
pub use throttles::{ClearThrottles, RATES, THROTTLED_REPLICAS};

use crate::client::{Client, Error, Metadata, Partition, PartitionState, Route, Sending, Speaks, Use, text};

const LIST: Use<ListPartitionReassignmentsRequest> = Use::new("Describe on the cluster");
const DESCRIBE: Use<DescribeTopicPartitionsRequest> = Use::new("Describe on the topic");

pub(super) fn spoken() -> Vec<Speaks> {
    vec![LIST.speaks(), DESCRIBE.speaks(), reassign::ALTER.speaks(), elect::ELECT.speaks(), dirs::MOVE.speaks()]
}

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
    /// The replicas before the move.
    pub fn origin(&self) -> Vec<i32> {
        without(&self.replicas, &self.adding)
    }

    /// The replicas after the move.
    pub fn target(&self) -> Vec<i32> {
        without(&self.replicas, &self.removing)
    }
}

/// The reassignments that are running.
pub async fn moving(client: &Client) -> Result<BTreeMap<Partition, Moving>, Error> {
    let request = |sending: Sending| {
        ListPartitionReassignmentsRequest::default().with_topics(None).with_timeout_ms(sending.timeout_ms)
    };
    let read = |reply: ListPartitionReassignmentsResponse| {
        Error::check(reply.error_code, reply.error_message.as_deref()).and(Ok(reply.topics))
    };
    let ids = |brokers: Vec<BrokerId>| brokers.into_iter().map(|id| id.0).collect();
    let mut all = BTreeMap::new();
    for topic in client.one(LIST, Route::Controller, request, read).await? {
        for it in topic.partitions {
            let moving = Moving {
                replicas: ids(it.replicas),
                adding: ids(it.adding_replicas),
                removing: ids(it.removing_replicas),
            };
            all.insert(Partition::new(topic.name.as_str(), it.partition_index), moving);
        }
    }
    Ok(all)
}

/// The partitions of these topics, or of all, that have eligible leader replicas: ones that are out of sync and still
/// known to hold every committed record (KIP-966).
pub(super) async fn with_eligible_leaders(
    client: &Client,
    topics: Option<&[Arc<str>]>,
) -> Result<Vec<Partition>, Error> {
    let named = topics.into_iter().flatten().map(|name| TopicRequest::default().with_name(text(name)));
    let mut request = DescribeTopicPartitionsRequest::default().with_topics(named.collect()).with_cursor(None);
    let mut found = Vec::new();
    loop {
        let reply = match client.one(DESCRIBE, Route::Any, |_| request.clone(), Ok).await {
            Err(Error::Unsupported { .. }) => return Ok(found),
            reply => reply?,
        };
        for topic in reply.topics {
            let name = topic.name.unwrap_or_default();
            let exposed = topic.partitions.iter().filter(|it| it.eligible_leader_replicas.iter().flatten().count() > 0);
            found.extend(exposed.map(|it| Partition::new(name.as_str(), it.partition_index)));
        }
        let next = reply
            .next_cursor
            .map(|next| Cursor::default().with_topic_name(next.topic_name).with_partition_index(next.partition_index));
        if next.is_none() || next == request.cursor {
            return Ok(found);
        }
        request.cursor = next;
    }
}

/// Every partition of the topics that could be described.
pub fn states(metadata: &Metadata) -> impl Iterator<Item = (Partition, &PartitionState)> {
    metadata.found().flat_map(|topic| topic.keys().zip(&topic.partitions))
}

/// One partition, if its topic could be described.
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
