//! The cluster as a whole: its controller, its features and its brokers.

mod features;
mod listeners;
mod quorum;
mod registered;
mod voters;

use std::collections::BTreeSet;

pub use features::{Feature, SetFeature, features};
use futures::future::join_all;
use kafka_protocol::messages::{DescribeClusterRequest, DescribeClusterResponse};
pub use listeners::{Listener, listeners};
pub use quorum::{Quorum, Replica, quorum};
pub use registered::{UnregisterBroker, fenced};
pub use voters::{AddVoter, RemoveVoter};

use crate::{
    client::{Answers, Client, Error, Metadata, Negotiated, Route, Speaks, Target, Use},
    schema::Rights,
};

const DESCRIBE: Use<DescribeClusterRequest> = Use::new("Describe on the cluster");

pub(super) fn spoken() -> Vec<Speaks> {
    vec![
        DESCRIBE.speaks(),
        quorum::DESCRIBE.speaks(),
        features::UPDATE.speaks(),
        registered::UNREGISTER.speaks(),
        voters::ADD.speaks(),
        voters::REMOVE.speaks(),
    ]
}

fn checked(reply: DescribeClusterResponse) -> Result<DescribeClusterResponse, Error> {
    Error::check(reply.error_code, reply.error_message.as_deref()).and(Ok(reply))
}

/// The active controller, and how that is known.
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
    let error = match quorum(client).await {
        Ok(quorum) => return Ok(Controller::Quorum(quorum.leader)),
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
    let request = |_| DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);
    match client.one(DESCRIBE, Route::Any, request, checked).await {
        Ok(reply) => Rights::from_bits(reply.cluster_authorized_operations),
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
