//! Topics: their names, their replication, and the plans that change them.

mod add_partitions;
mod create;
mod delete;
mod delete_records;

use std::ops::RangeInclusive;

pub use add_partitions::AddPartitions;
pub use create::CreateTopic;
pub use delete::DeleteTopic;
pub use delete_records::DeleteRecords;

use super::{cluster, groups, lag, partitions::Moving, plan::Fact};
use crate::{
    client::{Client, Error, PartitionState, Target, Topic},
    schema::{ApiKey, Operation},
    units::{count, some_of},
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
    Ok(!broker.range(ApiKey::AlterReplicaLogDirs as i16).is_empty())
}

/// Who reads a topic.
struct Readers {
    ids: Vec<String>,
    /// It claims no more than could be seen.
    sentence: String,
}

impl Readers {
    /// Without their lags, which move with traffic.
    fn fact(&self, topic: &str) -> Fact {
        let ids = if self.ids.is_empty() { "none".into() } else { self.ids.join(", ") };
        Fact::new(format!("the list of groups seen to read {topic}"), ids)
    }
}

async fn readers(client: &Client, topic: &str) -> Readers {
    let listing = match groups::list(client).await {
        Ok(listing) => listing,
        Err(error) => {
            let sentence = format!("Groups may be reading it: they could not be listed ({error}).");
            return Readers { ids: Vec::new(), sentence };
        }
    };
    let (commits, described, rights) = futures::join!(
        lag::commits_listed(client, &listing),
        groups::describe_listed(client, &listing),
        cluster::rights(client)
    );
    let reads = |id: &&String| {
        let committed = commits.get(*id).into_iter().flatten().flat_map(|commits| commits.keys());
        let members = described.get(*id).into_iter().flatten().flat_map(|group| &group.members);
        committed.chain(members.flat_map(|member| &member.assignment)).any(|partition| &*partition.topic == topic)
    };
    let lags = lag::by_topic(client, &commits, Some(topic)).await.remove(topic).unwrap_or_default();
    let with_lag = |id: &String| {
        lags.get(id).and_then(|lag| lag.sum).map_or(id.clone(), |lag| format!("{id} (lag {})", count(lag)))
    };
    let ids: Vec<_> = listing.groups.keys().filter(reads).cloned().collect();
    let readers: Vec<_> = ids.iter().map(with_lag).collect();
    let failure = listing.failed.values().chain(commits.values().filter_map(|it| it.as_ref().err())).next();
    let blind_spot = match (failure, rights.allow(Operation::DESCRIBE)) {
        (Some(error), _) => Some(format!("some could not be checked ({error})")),
        (_, Some(false)) => Some("without the ACL Describe on the cluster, some may be hidden".into()),
        (_, None) => Some("this broker does not say whether ACLs hide any".into()),

        _ => None,
    };
    let sentence = match (readers.as_slice(), blind_spot) {
        ([], None) => "No group has commits or assignments on it.".into(),
        ([], Some(why)) => format!("Groups may be reading it: none was seen, but {why}."),
        (_, None) => format!("It is read by {}.", some_of(readers)),
        (_, Some(why)) => format!("It is read by {}, and maybe by other groups: {why}.", some_of(readers)),
    };
    Readers { ids, sentence }
}
