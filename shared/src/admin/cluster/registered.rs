//! Brokers that the controller knows of, and that are not serving.

use kafka_protocol::messages::{
    DescribeClusterRequest, UnregisterBrokerRequest, describe_cluster_response::DescribeClusterBroker,
};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Needs, Step,
        command::Command,
        plan::{Draft, Operation, invalid},
    },
    client::{Broker, Client, Error, Route, Use},
    schema::{ApiKey, OPEN, Operation as Acl, ResourceType},
    units::plural,
};

pub(super) const UNREGISTER: Use<UnregisterBrokerRequest> = Use::new("Alter on the cluster");

/// The brokers that are registered and not serving (KIP-1073).
pub async fn fenced(client: &Client) -> Result<Vec<Broker>, Error> {
    let request = |_| DescribeClusterRequest::default().with_include_fenced_brokers(true);
    let reply = client.one(super::DESCRIBE.versions(2, OPEN), Route::Any, request, super::checked).await?;
    let broker = |it: DescribeClusterBroker| Broker {
        id: it.broker_id.0,
        host: it.host.to_string(),
        port: it.port,
        rack: it.rack.as_deref().map(String::from),
    };
    Ok(reply.brokers.into_iter().filter(|it| it.is_fenced).map(broker).collect())
}

/// The change that makes the controller forget a broker that is down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnregisterBroker {
    id: i32,
}

impl UnregisterBroker {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::UnregisterBroker).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// By the broker's id.
    pub fn new(id: i32) -> Self {
        Self { id }
    }

    async fn is_fenced(&self, client: &Client) -> Result<bool, Error> {
        Ok(fenced(client).await?.iter().any(|broker| broker.id == self.id))
    }
}

impl Operation for UnregisterBroker {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (id, metadata) = (self.id, client.metadata(None).await?);
        if metadata.brokers.iter().any(|broker| broker.id == id) {
            return invalid(format!("broker {id} is live. Drain it and shut it down first"));
        }
        if self.is_fenced(client).await == Ok(false) {
            return invalid(format!("no broker {id} is registered"));
        }
        let (_, held) = super::load(&metadata, id);
        let stranded =
            format!("It still has {}, which stay out of sync until they are reassigned.", plural(held, "replica"));
        Ok(Draft {
            title: format!("Unregister broker {id}"),
            steps: vec![Step::new(format!("Broker {id}"), "not serving", "unregistered")],
            warnings: Vec::from_iter((held > 0).then_some(stranded)),
            confirmation: Some(id.to_string()),
            command: Command::with_verb("kafka-cluster", "unregister").option("id", id).to_string(),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let request = |_| UnregisterBrokerRequest::default().with_broker_id(self.id.into());
        vec![
            client
                .one(UNREGISTER, Route::Controller, request, |it| {
                    Error::check(it.error_code, it.error_message.as_deref())
                })
                .await,
        ]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![!self.is_fenced(client).await?])
    }
}
