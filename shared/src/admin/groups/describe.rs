//! A group's members and their assignments, whatever its kind.

use bytes::Bytes;
use futures::future::join_all;
use kafka_protocol::messages::{
    ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse, DescribeGroupsRequest, DescribeGroupsResponse,
};

use super::{GroupKind, GroupState, Listing};
use crate::{
    client::{Answers, Call, Client, Error, Partition, Route, text},
    schema::{ASSIGNMENT, ErrorCode, Rights},
    wire::{self, Encoding, Label, Tree},
};

/// A group, as its coordinator describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub id: String,
    /// `classic`, `consumer` (KIP-848), `share` or `streams`.
    pub kind: &'static str,
    /// `consumer`, `connect`, or empty for a group that only has commits.
    pub protocol_type: String,
    pub state: String,
    pub assignor: String,
    pub members: Vec<Member>,
    pub rights: Rights,
}

/// A consumer in a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    pub assignment: Vec<Partition>,
}

/// Describes groups of any kind.
pub async fn describe(client: &Client, ids: impl IntoIterator<Item = String>) -> Answers<String, Group> {
    let mut groups = client.run(&DescribeClassic, ids).await;
    // To each of these APIs, a group of another kind looks like one that does not exist.
    let is_absent = |error: &Error| error.code() == Some(ErrorCode::GROUP_ID_NOT_FOUND);
    let says_nothing = |error: &Error| {
        matches!(error, Error::Unsupported { .. })
            || error.code() == Some(ErrorCode::UNSUPPORTED_VERSION)
            || is_absent(error)
    };
    for kind in NEWER {
        let absent = groups.iter().filter(|(_, group)| group.as_ref().is_err_and(is_absent)).map(|(id, _)| id.clone());
        let others = describe_kind(client, kind, absent.collect()).await;
        groups.extend(others.into_iter().filter(|(_, group)| !group.as_ref().is_err_and(says_nothing)));
    }
    groups
}

/// As [`describe`], in one round trip where the list gives each group's kind.
pub async fn describe_listed(client: &Client, listing: &Listing) -> Answers<String, Group> {
    let of_kind = |kind: GroupKind| -> Vec<String> {
        listing.groups.iter().filter(|(_, it)| it.group_kind() == Some(kind)).map(|(id, _)| id.clone()).collect()
    };
    let newer = join_all(NEWER.map(|kind| describe_kind(client, kind, of_kind(kind))));
    let (mut groups, newer) = futures::join!(describe(client, of_kind(GroupKind::Classic)), newer);
    groups.extend(newer.into_iter().flatten());
    groups
}

pub(crate) async fn describe_one(client: &Client, id: &str) -> Result<Group, Error> {
    describe(client, [id.to_owned()]).await.remove(id).unwrap_or(Err(Error::Missing))
}

impl Group {
    /// Its `kind`, as a type.
    pub fn group_kind(&self) -> GroupKind {
        GroupKind::by_name(self.kind).unwrap_or_default()
    }

    /// Its `state`, as a type.
    pub fn group_state(&self) -> GroupState {
        GroupState::of(&self.state)
    }
}

const NEWER: [GroupKind; 3] = [GroupKind::Consumer, GroupKind::Share, GroupKind::Streams];

async fn describe_kind(client: &Client, kind: GroupKind, ids: Vec<String>) -> Answers<String, Group> {
    match kind {
        GroupKind::Consumer => client.run(&DescribeConsumer, ids).await,
        GroupKind::Share => super::share::describe(client, ids).await,
        _ => super::streams::describe(client, ids).await,
    }
}

/// An empty assignment is normal, and one that cannot be read gives what came before the fault.
fn read_assignment(bytes: Bytes) -> Vec<Partition> {
    let tree = Tree::of(bytes, Label::Part("assignment"), |scanner| wire::versioned(scanner, ASSIGNMENT));
    let mut topic = String::new();
    let mut partitions = Vec::new();
    for id in tree.ids() {
        match tree.item(id) {
            item if item.name() == "topic" => topic = tree.text(id),
            item if item.encoding == Encoding::Int32 => partitions.push(Partition::new(&*topic, item.number as i32)),
            _ => {}
        }
    }
    partitions.sort();
    partitions
}

pub struct DescribeClassic;

impl Call for DescribeClassic {
    type Key = String;
    type Output = Group;
    type Request = DescribeGroupsRequest;
    const NEEDS: &'static str = "Describe on the group";

    fn route(&self, group: &String) -> Route {
        Route::Coordinator(group.clone())
    }

    fn request(&self, ids: &[String], version: i16, _: &Client) -> DescribeGroupsRequest {
        let request = DescribeGroupsRequest::default().with_groups(ids.iter().map(|id| text(id)).collect());
        request.with_include_authorized_operations(version >= 3)
    }

    fn read(&self, _: &[String], reply: DescribeGroupsResponse, _: i16) -> Result<Answers<String, Group>, Error> {
        let groups = reply.groups.into_iter().map(|group| {
            let id = group.group_id.to_string();
            let found = Error::check(group.error_code, group.error_message.as_deref()).and_then(|()| {
                // Before v6, this is how a broker says that there is no such group.
                if GroupState::of(&group.group_state) == GroupState::Dead {
                    return Err(Error::kafka(ErrorCode::GROUP_ID_NOT_FOUND));
                }
                // Connect and others put their own formats in the same bytes.
                let is_consumer = &*group.protocol_type == "consumer";
                let members = group.members.into_iter().map(|member| Member {
                    id: member.member_id.to_string(),
                    instance_id: member.group_instance_id.map(|id| id.to_string()),
                    client_id: member.client_id.to_string(),
                    host: member.client_host.to_string(),
                    assignment: if is_consumer { read_assignment(member.member_assignment) } else { Vec::new() },
                });
                Ok(Group {
                    id: id.clone(),
                    kind: GroupKind::Classic.name(),
                    protocol_type: group.protocol_type.to_string(),
                    state: group.group_state.to_string(),
                    assignor: group.protocol_data.to_string(),
                    members: members.collect(),
                    rights: Rights::from_bits(group.authorized_operations),
                })
            });
            (id, found)
        });
        Ok(groups.collect())
    }
}

pub struct DescribeConsumer;

impl Call for DescribeConsumer {
    type Key = String;
    type Output = Group;
    type Request = ConsumerGroupDescribeRequest;
    const NEEDS: &'static str = "Describe on the group and on its topics";

    fn route(&self, group: &String) -> Route {
        Route::Coordinator(group.clone())
    }

    fn request(&self, ids: &[String], _: i16, _: &Client) -> ConsumerGroupDescribeRequest {
        let request = ConsumerGroupDescribeRequest::default().with_include_authorized_operations(true);
        request.with_group_ids(ids.iter().map(|id| text(id)).collect())
    }

    fn read(
        &self,
        _: &[String],
        reply: ConsumerGroupDescribeResponse,
        _: i16,
    ) -> Result<Answers<String, Group>, Error> {
        let groups = reply.groups.into_iter().map(|group| {
            let members = group.members.iter().map(|member| {
                let topics = member.assignment.topic_partitions.iter();
                let assigned =
                    topics.flat_map(|it| it.partitions.iter().map(|&n| Partition::new(it.topic_name.as_str(), n)));
                let mut assignment: Vec<_> = assigned.collect();
                assignment.sort();
                Member {
                    id: member.member_id.to_string(),
                    instance_id: member.instance_id.as_ref().map(|id| id.to_string()),
                    client_id: member.client_id.to_string(),
                    host: member.client_host.to_string(),
                    assignment,
                }
            });
            let found = Error::check(group.error_code, group.error_message.as_deref()).map(|()| Group {
                id: group.group_id.to_string(),
                kind: GroupKind::Consumer.name(),
                protocol_type: "consumer".into(),
                state: group.group_state.to_string(),
                assignor: group.assignor_name.to_string(),
                members: members.collect(),
                rights: Rights::from_bits(group.authorized_operations),
            });
            (group.group_id.to_string(), found)
        });
        Ok(groups.collect())
    }
}
