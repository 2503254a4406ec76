//! The KRaft quorum (KIP-595).

use kafka_protocol::messages::{
    DescribeQuorumRequest, DescribeQuorumResponse,
    describe_quorum_request::{PartitionData, TopicData},
    describe_quorum_response::ReplicaState,
};

use crate::client::{Client, Error, Route, Use, known, text};

pub(super) const DESCRIBE: Use<DescribeQuorumRequest> = Use::new("Describe on the cluster");

/// The KRaft metadata log, as its leader sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Quorum {
    pub leader: i32,
    pub epoch: i32,
    pub high_watermark: i64,
    pub replicas: Vec<Replica>,
}

/// A voter or an observer of the metadata log.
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

/// Fails as unsupported on a cluster that runs on ZooKeeper.
pub async fn quorum(client: &Client) -> Result<Quorum, Error> {
    summary(&describe(client).await?)
}

pub(super) async fn describe(client: &Client) -> Result<DescribeQuorumResponse, Error> {
    let topic = TopicData::default()
        .with_topic_name(text("__cluster_metadata"))
        .with_partitions(vec![PartitionData::default()]);
    let request = |_| DescribeQuorumRequest::default().with_topics(vec![topic.clone()]);
    client.one(DESCRIBE, Route::Any, request, |reply| summary(&reply).and(Ok(reply))).await
}

pub(super) fn summary(reply: &DescribeQuorumResponse) -> Result<Quorum, Error> {
    Error::check(reply.error_code, reply.error_message.as_deref())?;
    let log = reply.topics.iter().flat_map(|topic| &topic.partitions).next().ok_or(Error::Missing)?;
    Error::check(log.error_code, log.error_message.as_deref())?;
    let leader = log.current_voters.iter().find(|it| it.replica_id == log.leader_id);
    let replica = |state: &ReplicaState, is_voter| {
        let gap = |figure: fn(&ReplicaState) -> i64| Some((known(figure(leader?))? - known(figure(state))?).max(0));
        Replica {
            id: state.replica_id.0,
            is_voter,
            end_offset: known(state.log_end_offset),
            lag: gap(|it| it.log_end_offset),
            behind_ms: gap(|it| it.last_caught_up_timestamp),
        }
    };
    let voters = log.current_voters.iter().map(|state| replica(state, true));
    let mut replicas = Vec::from_iter(voters.chain(log.observers.iter().map(|state| replica(state, false))));
    replicas.sort_by_key(|it| (!it.is_voter, it.id));
    Ok(Quorum { leader: log.leader_id.0, epoch: log.leader_epoch, high_watermark: log.high_watermark, replicas })
}
