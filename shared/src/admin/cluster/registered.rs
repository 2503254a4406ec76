//! Brokers that the controller knows of, and that are not serving.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    admin::{
        Step,
        command::Command,
        plan::{Draft, Operation, invalid},
    },
    client::{
        Broker, Client, Error, Route,
        dynamic::{Fields, Use},
    },
    schema::OPEN,
    units::plural,
};

pub(super) const UNREGISTER: Use = Use::change("UnregisterBroker", "Alter on the cluster");

pub async fn fenced(client: &Client) -> Result<Vec<Broker>, Error> {
    let reply =
        client.one(super::DESCRIBE.versions(2, OPEN), Route::Any, json!({"includeFencedBrokers": true})).await?;
    let fenced = reply.list("brokers").iter().filter(|it| it["isFenced"] == true);
    Ok(fenced
        .map(|it| Broker { id: it.id("brokerId"), host: it.text("host"), port: it.id("port"), rack: it.given("rack") })
        .collect())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnregisterBroker {
    id: i32,
}

impl UnregisterBroker {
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
        vec![client.one(UNREGISTER, Route::Controller, json!({"brokerId": self.id})).await.map(drop)]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![!self.is_fenced(client).await?])
    }
}
