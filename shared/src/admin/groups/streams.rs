//! Streams groups (KIP-1071).

use serde::{Deserialize, Serialize};

use super::{Group, GroupKind, GroupState, Member};
use crate::{
    client::{Answers, Client, Error, Newer, NewerRequest, Partition, Route, Use},
    schema::{ErrorCode, Rights, Versions},
};

pub(super) const DESCRIBE: Use<Newer<Describe>> = Use::new("Describe on the group and on its topics");

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Describe {
    group_ids: Vec<String>,
    include_authorized_operations: bool,
}

/// StreamsGroupDescribe.
impl NewerRequest for Describe {
    type Reply = Reply;
    const KEY: usize = 89;
    // Later versions add only a picture of the topology.
    const VERSIONS: Versions = Versions::new(0, 0);
}

#[derive(Deserialize)]
pub(super) struct Reply {
    groups: Vec<DescribedGroup>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DescribedGroup {
    error_code: i16,
    error_message: Option<String>,
    group_id: String,
    group_state: String,
    topology: Option<Topology>,
    members: Vec<DescribedMember>,
    authorized_operations: i32,
}

#[derive(Deserialize)]
struct Topology {
    subtopologies: Option<Vec<Subtopology>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subtopology {
    subtopology_id: String,
    source_topics: Vec<String>,
    repartition_source_topics: Vec<InternalTopic>,
}

#[derive(Deserialize)]
struct InternalTopic {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DescribedMember {
    member_id: String,
    instance_id: Option<String>,
    client_id: String,
    client_host: String,
    assignment: Assignment,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assignment {
    active_tasks: Vec<Tasks>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Tasks {
    subtopology_id: String,
    partitions: Vec<i32>,
}

pub(super) async fn describe(client: &Client, ids: Vec<String>) -> Answers<String, Group> {
    let request = |ids: &[String], _| Newer(Describe { group_ids: ids.into(), include_authorized_operations: true });
    let read =
        |_: &[String], reply: Reply| Ok(reply.groups.into_iter().map(|it| (it.group_id.clone(), group(it))).collect());
    client.each(DESCRIBE, ids, |id| Route::Coordinator(id.clone()), request, read).await
}

fn group(described: DescribedGroup) -> Result<Group, Error> {
    Error::check(described.error_code, described.error_message.as_deref())?;
    if GroupState::of(&described.group_state) == GroupState::Dead {
        return Err(Error::kafka(ErrorCode::GROUP_ID_NOT_FOUND));
    }
    let subtopologies = described.topology.and_then(|it| it.subtopologies).unwrap_or_default();
    let member = |it: DescribedMember| Member {
        id: it.member_id,
        instance_id: it.instance_id,
        client_id: it.client_id,
        host: it.client_host,
        assignment: partitions(&it.assignment.active_tasks, &subtopologies),
    };
    Ok(Group {
        id: described.group_id,
        kind: GroupKind::Streams.name(),
        protocol_type: "streams".into(),
        state: described.group_state,
        assignor: String::new(),
        members: described.members.into_iter().map(member).collect(),
        rights: Rights::from_bits(described.authorized_operations),
    })
}

/// A task reads the same partition of each source topic of its subtopology.
fn partitions(active: &[Tasks], subtopologies: &[Subtopology]) -> Vec<Partition> {
    let mut partitions = Vec::new();
    for tasks in active {
        for part in subtopologies.iter().filter(|it| it.subtopology_id == tasks.subtopology_id) {
            for topic in part.source_topics.iter().chain(part.repartition_source_topics.iter().map(|it| &it.name)) {
                partitions.extend(tasks.partitions.iter().map(|&index| Partition::new(topic.as_str(), index)));
            }
        }
    }
    partitions.sort();
    partitions
}
