use std::collections::BTreeSet;

use futures::future::join_all;
use kafka_protocol::messages::{
    DescribeClusterRequest, DescribeClusterResponse, DescribeQuorumRequest, DescribeQuorumResponse,
    describe_quorum_request::{PartitionData, TopicData},
};

use crate::{
    client::{Answers, Call, Client, Error, Metadata, Negotiated, Route, Target, text},
    schema::Rights,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Controller {
    /// The leader of the KRaft quorum, which need not be a broker.
    Quorum(i32),
    ZooKeeper(i32),
    /// Metadata names it, and the brokers offer nothing to confirm it by.
    Reported(i32),
}

/// Under KRaft the controller in Metadata is a random broker, so only the quorum's own word counts.
pub async fn controller(client: &Client, metadata: &Metadata) -> Result<Controller, Error> {
    let error = match client.run_one(&DescribeQuorum, ()).await {
        Ok(leader) => return Ok(Controller::Quorum(leader)),
        Err(error) => error,
    };
    let (Error::Unsupported { .. }, Some(id)) = (&error, metadata.controller) else { return Err(error) };
    const LEADER_AND_ISR: i16 = 4;
    let broker = client.negotiated(Target::Any).await?.supported;
    match broker.apis.contains_key(&LEADER_AND_ISR) {
        true => Ok(Controller::ZooKeeper(id)),
        false if broker.finalized.contains_key("metadata.version") || broker.ceiling.0.is_some() => Err(error),
        false => Ok(Controller::Reported(id)),
    }
}

/// What the principal may do on the cluster resource. Without Describe there, the broker says "nothing".
pub async fn rights(client: &Client) -> Rights {
    match client.run_one(&DescribeCluster, ()).await {
        Ok(rights) => rights,
        Err(_) => client.metadata_with_rights(&[]).await.map(|metadata| metadata.rights).unwrap_or_default(),
    }
}

/// The handshake with each broker. They differ during a rolling upgrade.
pub async fn handshakes(client: &Client, metadata: &Metadata) -> Answers<i32, Negotiated> {
    let ids = metadata.brokers.iter().map(|broker| broker.id);
    join_all(ids.map(async |id| (id, client.negotiated(Target::Node(id)).await))).await.into_iter().collect()
}

/// Brokers that hold replicas and are not in the cluster now: Metadata lists only the live ones.
pub fn absent_brokers(metadata: &Metadata) -> BTreeSet<i32> {
    let replicas = metadata.found().flat_map(|topic| &topic.partitions).flat_map(|state| &state.replicas);
    replicas.copied().filter(|id| metadata.brokers.iter().all(|broker| broker.id != *id)).collect()
}

/// How many partitions a broker leads, and how many replicas it holds.
pub fn load(metadata: &Metadata, broker: i32) -> (i64, i64) {
    metadata.found().flat_map(|topic| &topic.partitions).fold((0, 0), |(leaders, replicas), state| {
        (leaders + i64::from(state.leader == Some(broker)), replicas + i64::from(state.replicas.contains(&broker)))
    })
}

pub(super) struct DescribeQuorum;

impl Call for DescribeQuorum {
    type Key = ();
    type Output = i32;
    type Request = DescribeQuorumRequest;
    const NEEDS: &'static str = "Describe on the cluster";

    fn route(&self, (): &()) -> Route {
        Route::Any
    }

    fn request(&self, _: &[()], _: i16, _: &Client) -> DescribeQuorumRequest {
        let log = TopicData::default().with_topic_name(text("__cluster_metadata"));
        DescribeQuorumRequest::default().with_topics(vec![log.with_partitions(vec![PartitionData::default()])])
    }

    fn read(&self, _: &[()], reply: DescribeQuorumResponse, _: i16) -> Result<Answers<(), i32>, Error> {
        Error::check(reply.error_code, reply.error_message.as_deref())?;
        let logs = reply.topics.iter().flat_map(|topic| &topic.partitions);
        Ok(logs.map(|log| ((), Error::check_code(log.error_code).map(|()| log.leader_id.0))).collect())
    }
}

pub(super) struct DescribeCluster;

impl Call for DescribeCluster {
    type Key = ();
    type Output = Rights;
    type Request = DescribeClusterRequest;
    const NEEDS: &'static str = "Describe on the cluster";

    fn route(&self, (): &()) -> Route {
        Route::Any
    }

    fn request(&self, _: &[()], _: i16, _: &Client) -> DescribeClusterRequest {
        DescribeClusterRequest::default().with_include_cluster_authorized_operations(true)
    }

    fn read(&self, _: &[()], reply: DescribeClusterResponse, _: i16) -> Result<Answers<(), Rights>, Error> {
        Error::check(reply.error_code, reply.error_message.as_deref())?;
        Ok([((), Ok(Rights::from_bits(reply.cluster_authorized_operations)))].into())
    }
}
