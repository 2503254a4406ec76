//! Topics: their names, their replication, and the plans that change them.

mod add_partitions;
mod create;
mod create_many;
mod delete;
mod delete_records;
mod readers;
mod writes;

use std::ops::RangeInclusive;

pub use add_partitions::AddPartitions;
pub use create::CreateTopic;
pub use create_many::CreateTopics;
pub use delete::DeleteTopic;
pub use delete_records::DeleteRecords;
pub use readers::{Reader, Readers};
pub use writes::{LastWrite, Writes};

use super::partitions::Moving;
use crate::{
    client::{Client, Error, PartitionState, Target, Topic},
    schema::ApiKey,
};

/// How many of some partitions are offline or under-replicated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Replication {
    pub partitions: i64,
    pub offline: i64,
    /// Partitions that have a leader, and replicas that are not in sync with it.
    pub under_replicated: i64,
}

/// A partition without the replicas that a reassignment is still filling, which are not missing from anywhere.
pub fn settled(state: &PartitionState, moving: Option<&Moving>) -> PartitionState {
    let mut settled = state.clone();
    settled.replicas.retain(|id| state.isr.contains(id) || moving.is_none_or(|moving| !moving.adding.contains(id)));
    settled
}

impl<'a> FromIterator<&'a PartitionState> for Replication {
    fn from_iter<I: IntoIterator<Item = &'a PartitionState>>(states: I) -> Self {
        states.into_iter().fold(Self::default(), |sum, state| Self {
            partitions: sum.partitions + 1,
            offline: sum.offline + i64::from(state.leader.is_none()),
            under_replicated: sum.under_replicated
                + i64::from(state.leader.is_some() && state.isr.len() < state.replicas.len()),
        })
    }
}

/// A range, since partitions can differ, and have more replicas while they are being moved.
pub fn replication_factor(topic: &Topic) -> RangeInclusive<usize> {
    let counts = topic.partitions.iter().map(|state| state.replicas.len());
    counts.clone().min().unwrap_or(0)..=counts.max().unwrap_or(0)
}

/// Fails for a name that Kafka does not allow a topic.
pub fn check_name(name: &str) -> Result<(), Error> {
    let problem = match name.chars().find(|it| !it.is_ascii_alphanumeric() && !"._-".contains(*it)) {
        Some(other) => format!("a topic's name has only letters, digits, '.', '_' and '-', and not {other:?}"),
        None if name.is_empty() => "a topic needs a name".into(),
        None if name.len() > 249 => format!("a topic's name has at most 249 characters, and this has {}", name.len()),
        None if name == "." || name == ".." => format!("a topic cannot be called {name:?}"),
        None => return Ok(()),
    };
    Err(Error::Invalid(problem))
}

/// Some look-alikes ignore `validateOnly`, and would make the change during its preview. They also lack this API,
/// which every Apache Kafka has.
pub(super) async fn can_validate(client: &Client) -> Result<bool, Error> {
    let broker = client.negotiated(Target::Any).await?.supported;
    Ok(!client.is_unchecked() && !broker.range(ApiKey::AlterReplicaLogDirs as i16).is_empty())
}
