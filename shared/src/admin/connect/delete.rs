//! Deleting a connector.

use serde::{Deserialize, Serialize};

use super::{ConfigureConnector, Connector, ConnectorId, State, command, send};
use crate::{
    admin::{
        Step,
        plan::{Draft, Fact, Item, Operation},
    },
    client::{Client, Error},
    effect::{connect::HIDDEN, registry::Method},
    units::some_of,
};

/// The change that deletes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeleteConnector {
    id: ConnectorId,
}

impl DeleteConnector {
    /// Its offsets stay.
    pub fn new(id: ConnectorId) -> Self {
        Self { id }
    }
}

impl Operation for DeleteConnector {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let now = Connector::read(client, &self.id).await?;
        let secrets = Vec::from_iter(now.config.iter().filter(|(_, value)| value.contains(HIDDEN)).map(|(key, _)| key));
        let resting =
            [State::Paused, State::Stopped].contains(&now.own.state).then(|| now.own.state.name().to_uppercase());
        let again = ConfigureConnector::create(self.id.clone(), &now.config).without_secrets().beginning_as(resting);
        let mut draft = Draft {
            title: format!("Delete the connector {}", self.id),
            steps: vec![Step::new(&self.id, format!("{}, {}", now.plugin(), now.state().name()), "deleted")],
            confirmation: Some(self.id.name.clone()),
            command: command(&self.id.request(Method::Delete, "")),
            inverse: secrets.is_empty().then(|| again.into()),
            facts: Some(
                now.config.iter().map(|(key, value)| Fact::new(format!("{key} of {}", self.id), value)).collect(),
            ),
            ..Draft::default()
        };
        draft.warn("Its offsets stay, and a new connector of the same name goes on from them.");
        if !secrets.is_empty() {
            draft.warn(format!("It cannot be undone, since kwire keeps no copy of {}.", some_of(secrets)));
        }
        Ok(draft)
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![send(client, self.id.request(Method::Delete, "")).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.id.config(client).await?.is_none()])
    }

    fn items(&self) -> Vec<Item> {
        vec![Item::named(&self.id)]
    }
}
