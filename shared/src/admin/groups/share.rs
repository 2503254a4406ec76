//! Share groups (KIP-932). They have no commits: every record before a partition's start offset has been dealt with.

use std::collections::BTreeMap;

use kafka_protocol::messages::{
    AlterShareGroupOffsetsRequest, AlterShareGroupOffsetsResponse, DeleteShareGroupOffsetsRequest,
    DeleteShareGroupOffsetsResponse, ShareGroupDescribeRequest, ShareGroupDescribeResponse,
    alter_share_group_offsets_request::{AlterShareGroupOffsetsRequestPartition, AlterShareGroupOffsetsRequestTopic},
    delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic,
    share_group_describe_response::{self, DescribedGroup},
};
use serde::{Deserialize, Serialize};

use super::{Group, GroupKind, GroupState, Member};
use crate::{
    admin::{lag::Commits, offsets},
    client::{Answers, Client, Error, Newer, NewerRequest, Partition, Route, Use, known, text},
    schema::{ApiKey, ErrorCode, Rights, Versions},
};

const TO_SEE: &str = "Describe on the group and on its topics";
pub(super) const DESCRIBE: Use<ShareGroupDescribeRequest> = Use::new(TO_SEE);
pub(super) const STARTS: Use<Newer<DescribeStarts>> = Use::new(TO_SEE);
pub(super) const SET_STARTS: Use<AlterShareGroupOffsetsRequest> = Use::new("Read on the group and on the topic");
pub(super) const DELETE_STARTS: Use<DeleteShareGroupOffsetsRequest> =
    Use::new("Delete on the group, and Read on the topic");

pub(super) async fn describe(client: &Client, ids: Vec<String>) -> Answers<String, Group> {
    let request = |ids: &[String], _| {
        ShareGroupDescribeRequest::default()
            .with_group_ids(ids.iter().map(|id| text(id)).collect())
            .with_include_authorized_operations(true)
    };
    let read = |_: &[String], reply: ShareGroupDescribeResponse| {
        Ok(reply.groups.into_iter().map(|it| (it.group_id.to_string(), group(it))).collect())
    };
    client.each(DESCRIBE, ids, |id| Route::Coordinator(id.clone()), request, read).await
}

fn group(described: DescribedGroup) -> Result<Group, Error> {
    Error::check(described.error_code, described.error_message.as_deref())?;
    if GroupState::of(&described.group_state) == GroupState::Dead {
        return Err(Error::kafka(ErrorCode::GROUP_ID_NOT_FOUND));
    }
    Ok(Group {
        id: described.group_id.to_string(),
        kind: GroupKind::Share.name(),
        protocol_type: "share".into(),
        state: described.group_state.to_string(),
        assignor: described.assignor_name.to_string(),
        members: described.members.iter().map(member).collect(),
        rights: Rights::from_bits(described.authorized_operations),
    })
}

fn member(described: &share_group_describe_response::Member) -> Member {
    let mut assignment = Vec::new();
    for topic in &described.assignment.topic_partitions {
        assignment.extend(topic.partitions.iter().map(|&index| Partition::new(topic.topic_name.as_str(), index)));
    }
    assignment.sort();
    Member {
        id: described.member_id.to_string(),
        instance_id: None,
        client_id: described.client_id.to_string(),
        host: described.client_host.to_string(),
        assignment,
    }
}

pub(in crate::admin) async fn share_starts(client: &Client, ids: Vec<String>) -> Answers<String, Commits> {
    let starts = |all: Progress| all.into_iter().map(|(key, (start, _))| (key, start)).collect();
    progress(client, ids).await.into_iter().map(|(id, all)| (id, all.map(starts))).collect()
}

/// The offsets that would give the lag that the broker reports. Records past the start may be done with too.
pub(in crate::admin) async fn share_positions(client: &Client, ids: Vec<String>) -> Answers<String, Commits> {
    let groups = progress(client, ids).await;
    let ends = offsets::ends(client, groups.values().flatten().flat_map(|all| all.keys().cloned())).await;
    let position = |(key, (start, lag)): (Partition, (i64, Option<i64>))| {
        let reached = ends.get(&key).and_then(|end| Some(end.as_ref().ok()? - lag?));
        (key, reached.unwrap_or(start).max(start))
    };
    groups.into_iter().map(|(id, all)| (id, all.map(|all| all.into_iter().map(position).collect()))).collect()
}

/// `kafka-protocol` lacks v1, which tells the lag.
#[derive(Serialize)]
pub(super) struct DescribeStarts {
    groups: Vec<AskedGroup>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AskedGroup {
    group_id: String,
    /// Null is all of them.
    topics: (),
}

impl NewerRequest for DescribeStarts {
    type Reply = Starts;
    const KEY: usize = ApiKey::DescribeShareGroupOffsets as usize;
    const VERSIONS: Versions = Versions::new(0, 1);
}

#[derive(Deserialize)]
pub(super) struct Starts {
    groups: Vec<GroupStarts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupStarts {
    group_id: String,
    topics: Vec<TopicStarts>,
    error_code: i16,
    error_message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TopicStarts {
    topic_name: String,
    partitions: Vec<PartitionStart>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PartitionStart {
    partition_index: i32,
    start_offset: i64,
    lag: Option<i64>,
    error_code: i16,
    error_message: Option<String>,
}

/// Each partition's start offset, and its lag where the broker says.
type Progress = BTreeMap<Partition, (i64, Option<i64>)>;

async fn progress(client: &Client, ids: Vec<String>) -> Answers<String, Progress> {
    let request = |ids: &[String], _| {
        Newer(DescribeStarts { groups: ids.iter().map(|id| AskedGroup { group_id: id.clone(), topics: () }).collect() })
    };
    let read = |_: &[String], reply: Starts| {
        let answer = |it: GroupStarts| {
            (it.group_id, Error::check(it.error_code, it.error_message.as_deref()).and(Ok(it.topics)))
        };
        Ok(reply.groups.into_iter().map(answer).collect())
    };
    let groups = client.each(STARTS, ids, |id| Route::Coordinator(id.clone()), request, read).await;
    groups.into_iter().map(|(id, topics)| (id, topics.and_then(progress_in))).collect()
}

fn progress_in(topics: Vec<TopicStarts>) -> Result<Progress, Error> {
    let mut progress = Progress::new();
    for topic in topics {
        for it in topic.partitions {
            Error::check(it.error_code, it.error_message.as_deref())?;
            let key = Partition::new(topic.topic_name.as_str(), it.partition_index);
            progress.extend(known(it.start_offset).map(|start| (key, (start, it.lag.and_then(known)))));
        }
    }
    Ok(progress)
}

pub(super) async fn set_starts(client: &Client, group: &str, starts: &Commits) -> Answers<Partition, ()> {
    let partition = |key: &Partition| {
        AlterShareGroupOffsetsRequestPartition::default().with_partition_index(key.index).with_start_offset(starts[key])
    };
    let request = |keys: &[Partition], _| {
        let topics = Partition::by_topic(keys).map(|(name, run)| {
            let partitions = run.iter().map(partition).collect();
            AlterShareGroupOffsetsRequestTopic::default().with_topic_name(text(name)).with_partitions(partitions)
        });
        AlterShareGroupOffsetsRequest::default().with_group_id(text(group)).with_topics(topics.collect())
    };
    let read = |_: &[Partition], reply: AlterShareGroupOffsetsResponse| {
        Error::check(reply.error_code, reply.error_message.as_deref())?;
        let mut answers = Answers::new();
        for topic in reply.responses {
            for it in topic.partitions {
                let key = Partition::new(topic.topic_name.as_str(), it.partition_index);
                answers.insert(key, Error::check(it.error_code, it.error_message.as_deref()));
            }
        }
        Ok(answers)
    };
    client.each(SET_STARTS, starts.keys().cloned(), |_| Route::Coordinator(group.into()), request, read).await
}

/// Deletes them for the whole of each partition's topic.
pub(super) async fn delete_starts(client: &Client, group: &str, partitions: &[Partition]) -> Answers<Partition, ()> {
    let request = |keys: &[Partition], _| {
        let topic = |(name, _)| DeleteShareGroupOffsetsRequestTopic::default().with_topic_name(text(name));
        let topics = Partition::by_topic(keys).map(topic).collect();
        DeleteShareGroupOffsetsRequest::default().with_group_id(text(group)).with_topics(topics)
    };
    let read = |keys: &[Partition], reply: DeleteShareGroupOffsetsResponse| {
        Error::check(reply.error_code, reply.error_message.as_deref())?;
        let answer = |key: &Partition| {
            let topic = reply.responses.iter().find(|it| it.topic_name.as_str() == &*key.topic)?;
            Some((key.clone(), Error::check(topic.error_code, topic.error_message.as_deref())))
        };
        Ok(keys.iter().filter_map(answer).collect())
    };
    client.each(DELETE_STARTS, partitions.iter().cloned(), |_| Route::Coordinator(group.into()), request, read).await
}
