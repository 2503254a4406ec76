//! Consumer, share and streams groups.

mod delete;
mod describe;
mod file;
mod forget;
mod kinds;
mod members;

mod reset;
mod scope;
mod share;
mod skip;
mod streams;

use std::collections::BTreeMap;

pub use delete::DeleteGroups;
pub(crate) use describe::describe_one;
pub(super) use describe::{DescribeClassic, DescribeConsumer};
pub use describe::{Group, Member, describe, describe_listed};
pub use file::{import_offsets, read_offsets, write_offsets};
pub use forget::DeleteOffsets;
use kafka_protocol::messages::{ListGroupsRequest, ListGroupsResponse};
pub use kinds::{GroupKind, GroupState};
pub use members::RemoveMembers;
pub use reset::{ResetOffsets, ResetTo};
pub(super) use share::{share_positions, share_starts};
pub use skip::SkipRecords;

use super::{Needs, command::Command};
use crate::{
    client::{Answers, Call, Client, Error, Route, Speaks},
    schema::{ApiKey, Operation, ResourceType},
};

pub(super) fn spoken() -> Vec<Speaks> {
    vec![
        share::DESCRIBE.speaks(),
        share::STARTS.speaks(),
        share::SET_STARTS.speaks(),
        share::DELETE_STARTS.speaks(),
        streams::DESCRIBE.speaks(),
        reset::COMMIT.speaks(),
        forget::DELETE.speaks(),
        members::LEAVE.speaks(),
    ]
}

/// Apache Kafka has a tool for each kind of group.
fn tool(kind: GroupKind) -> Command {
    Command::new(match kind {
        GroupKind::Share => "kafka-share-groups",
        GroupKind::Streams => "kafka-streams-groups",
        _ => "kafka-consumer-groups",
    })
}

/// The groups of a cluster, by id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub groups: BTreeMap<String, Listed>,
    /// The brokers whose groups are missing from the list.
    pub failed: BTreeMap<i32, Error>,
}

/// What ListGroups tells of one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub coordinator: i32,
    /// `classic`, `consumer` (KIP-848), `share` or `streams`. Older brokers do not say.
    pub kind: Option<String>,
    pub protocol_type: String,
    pub state: Option<String>,
}

impl Listed {
    /// `None` for a kind that is newer than this kwire.
    pub fn group_kind(&self) -> Option<GroupKind> {
        self.kind.as_deref().map_or(Some(GroupKind::Classic), GroupKind::by_name)
    }
}

/// Without Describe on the cluster, brokers list only the groups that the principal may describe.
pub async fn list(client: &Client) -> Result<Listing, Error> {
    let brokers = client.metadata(Some(&[])).await?.brokers;
    let mut listing = Listing::default();
    for (broker, answer) in client.run(&List, brokers.iter().map(|broker| broker.id)).await {
        match answer {
            Ok(groups) => listing.groups.extend(groups),
            Err(error) => drop(listing.failed.insert(broker, error)),
        }
    }
    if let Some(error) = listing.failed.values().next().filter(|_| listing.failed.len() == brokers.len()) {
        return Err(error.clone());
    }
    client.learn_coordinators(listing.groups.iter().map(|(id, group)| (id.clone(), group.coordinator)));
    Ok(listing)
}

/// What it takes for [`list`] to have every group.
pub fn list_needs() -> Needs {
    Needs::api(ApiKey::ListGroups).with_acl(Operation::DESCRIBE, ResourceType::CLUSTER)
}

pub(super) struct List;

impl Call for List {
    type Key = i32;
    type Output = Vec<(String, Listed)>;
    type Request = ListGroupsRequest;
    const NEEDS: &'static str = "Describe on the cluster";

    fn route(&self, broker: &i32) -> Route {
        Route::Node(*broker)
    }

    fn request(&self, _: &[i32], _: i16, _: &Client) -> ListGroupsRequest {
        ListGroupsRequest::default()
    }

    fn read(&self, broker: &[i32], reply: ListGroupsResponse, _: i16) -> Result<Answers<i32, Self::Output>, Error> {
        Error::check_code(reply.error_code)?;
        let said = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let groups = reply.groups.iter().map(|group| {
            let listed = Listed {
                coordinator: broker[0],
                kind: said(&group.group_type.to_lowercase()),
                protocol_type: group.protocol_type.to_string(),
                state: said(&group.group_state),
            };
            (group.group_id.to_string(), listed)
        });
        Ok([(broker[0], Ok(groups.collect()))].into())
    }
}
