//! Share groups (KIP-932) and streams groups (KIP-1071).

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Group, Member};
use crate::{
    admin::{lag::Commits, offsets},
    client::{
        Answers, Client, Error, Partition, Route,
        dynamic::{Fields, Item, Use, values},
    },
    schema::{ErrorCode, Rights},
};

const NEEDS: &str = "Describe on the group and on its topics";
const BY_GROUP: &[(&str, &str)] = &[("groups", "groupId")];
pub(super) const SHARE: Use = Use::read("ShareGroupDescribe", NEEDS).by(BY_GROUP);
// Later versions add only a picture of the topology.
pub(super) const STREAMS: Use = Use::read("StreamsGroupDescribe", NEEDS).versions(0, 0).by(BY_GROUP);
pub(super) const STARTS: Use = Use::read("DescribeShareGroupOffsets", NEEDS).by(BY_GROUP);

pub(super) async fn describe(client: &Client, kind: &'static str, ids: Vec<String>) -> Answers<String, Group> {
    let items = ids.iter().map(|id| Item::new(id, Route::Coordinator(id.clone()), id.as_str().into()));
    let body = |items: &[&Item]| json!({"groupIds": values(items), "includeAuthorizedOperations": true});
    let replies = client.each(if kind == "share" { SHARE } else { STREAMS }, items.collect(), &body).await;
    let read = |group: Value| {
        if group["groupState"] == "Dead" {
            return Err(Error::kafka(ErrorCode::GROUP_ID_NOT_FOUND));
        }
        let member = |it: &Value| Member {
            id: it.text("memberId"),
            instance_id: it.given("instanceId"),
            client_id: it.text("clientId"),
            host: it.text("clientHost"),
            assignment: assignment(&group, &it["assignment"]),
        };
        Ok(Group {
            id: group.text("groupId"),
            kind,
            protocol_type: kind.into(),
            state: group.text("groupState"),
            assignor: group.text("assignorName"),
            members: group.list("members").iter().map(member).collect(),
            rights: Rights::from_bits(group.id("authorizedOperations")),
        })
    };
    ids.into_iter().zip(replies.into_iter().map(|reply| reply.and_then(read))).collect()
}

/// A streams task reads the same partition of each source topic of its subtopology.
fn assignment(group: &Value, assigned: &Value) -> Vec<Partition> {
    let mut runs = Vec::from_iter(assigned.list("topicPartitions").iter().map(|it| (it.text("topicName"), it)));
    for task in assigned.list("activeTasks") {
        for part in
            group["topology"].list("subtopologies").iter().filter(|it| it["subtopologyId"] == task["subtopologyId"])
        {
            let sources = part.list("sourceTopics").iter().filter_map(Value::as_str).map(String::from);
            runs.extend(
                sources
                    .chain(part.list("repartitionSourceTopics").iter().map(|it| it.text("name")))
                    .map(|topic| (topic, task)),
            );
        }
    }
    let partitions = runs
        .iter()
        .flat_map(|(topic, run)| run.ids("partitions").into_iter().map(|index| Partition::new(topic.as_str(), index)));
    let mut partitions: Vec<_> = partitions.collect();
    partitions.sort();
    partitions
}

/// Every record before a share partition's start offset has been dealt with.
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

/// Each partition's start offset, and its lag where the broker says.
type Progress = BTreeMap<Partition, (i64, Option<i64>)>;

async fn progress(client: &Client, ids: Vec<String>) -> Answers<String, Progress> {
    let items =
        ids.iter().map(|id| Item::new(id, Route::Coordinator(id.clone()), json!({"groupId": id, "topics": null})));
    let replies = client.each(STARTS, items.collect(), &|items| json!({"groups": values(items)})).await;
    let read = |group: Value| {
        let mut starts = Progress::new();
        for topic in group.list("topics") {
            for it in topic.list("partitions") {
                it.check()?;
                starts.extend(it.known("startOffset").map(|start| {
                    (Partition::new(topic.text("topicName"), it.id("partitionIndex")), (start, it.known("lag")))
                }));
            }
        }
        Ok(starts)
    };
    ids.into_iter().zip(replies.into_iter().map(|reply| reply.and_then(read))).collect()
}
