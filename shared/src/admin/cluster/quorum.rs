use serde_json::json;

use crate::client::{
    Client, Error, Route,
    dynamic::{Fields, Use},
};

pub(super) const DESCRIBE: Use =
    Use::read("DescribeQuorum", "Describe on the cluster").by(&[("topics", ""), ("partitions", "")]);

/// The KRaft metadata log, as its leader sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Quorum {
    pub leader: i32,
    pub epoch: i32,
    pub high_watermark: i64,
    pub replicas: Vec<Replica>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replica {
    pub id: i32,
    pub is_voter: bool,
    /// `None` if this leader has not heard from it.
    pub end_offset: Option<i64>,
    /// Records behind the leader.
    pub lag: Option<i64>,
    /// How long ago it was level with the leader, by the leader's clock.
    pub behind_ms: Option<i64>,
}

pub async fn quorum(client: &Client) -> Result<Quorum, Error> {
    let body = json!({"topics": [{"topicName": "__cluster_metadata", "partitions": [{}]}]});
    let log = client.one(DESCRIBE, Route::Any, body).await?;
    let leader = log.list("currentVoters").iter().find(|it| it["replicaId"] == log["leaderId"]);
    let mut replicas = Vec::new();
    for (list, is_voter) in [("currentVoters", true), ("observers", false)] {
        replicas.extend(log.list(list).iter().map(|it| {
            let gap = |field: &str| Some((leader?.known(field)? - it.known(field)?).max(0));
            Replica {
                id: it.id("replicaId"),
                is_voter,
                end_offset: it.known("logEndOffset"),
                lag: gap("logEndOffset"),
                behind_ms: gap("lastCaughtUpTimestamp"),
            }
        }));
    }
    replicas.sort_by_key(|it| (!it.is_voter, it.id));
    Ok(Quorum {
        leader: log.id("leaderId"),
        epoch: log.id("leaderEpoch"),
        high_watermark: log.int("highWatermark"),
        replicas,
    })
}
