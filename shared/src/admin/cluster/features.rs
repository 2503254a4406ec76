//! Feature levels (KIP-584).

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    admin::{
        Step,
        command::Command,
        plan::{Draft, Operation, invalid},
    },
    client::{
        Client, Error, Route,
        dynamic::{Fields, Use},
    },
    schema::{OPEN, Versions},
};

// The handshake's answer is as old as its connection, so this asks again.
const READ: Use = Use::read("ApiVersions", "none").versions(3, 4);
pub(super) const UPDATE: Use = Use::change("UpdateFeatures", "Alter on the cluster").versions(1, OPEN);

#[derive(Clone, Debug, PartialEq)]
pub struct Feature {
    pub name: String,
    /// 0 is off.
    pub level: i16,
    /// What the broker that answered could run.
    pub supported: Versions,
}

pub async fn features(client: &Client) -> Result<Vec<Feature>, Error> {
    let body = json!({"clientSoftwareName": "kwire", "clientSoftwareVersion": env!("CARGO_PKG_VERSION")});
    let reply = client.one(READ, Route::Any, body).await?;
    let feature = |it: &Value| {
        let finalized = reply.list("finalizedFeatures").iter().find(|other| other["name"] == it["name"]);
        let supported = Versions::new(it.int("minVersion") as i16, it.int("maxVersion") as i16);
        Feature { name: it.text("name"), level: finalized.map_or(0, |it| it.int("maxVersionLevel") as i16), supported }
    };
    let mut features = Vec::from_iter(reply.list("supportedFeatures").iter().map(feature));
    features.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(features)
}

/// Raises a feature's level, or lowers it where the controller says that this loses nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetFeature {
    name: String,
    level: i16,
    is_downgrade: bool,
}

impl SetFeature {
    pub fn new(name: impl Into<String>, level: i16) -> Self {
        Self { name: name.into(), level, is_downgrade: false }
    }

    async fn find(&self, client: &Client) -> Result<Feature, Error> {
        let found = features(client).await?.into_iter().find(|feature| feature.name == self.name);
        found.ok_or_else(|| Error::Invalid(format!("the brokers have no feature {}", self.name)))
    }

    async fn update(&self, client: &Client, validate_only: bool) -> Result<(), Error> {
        let update = json!({"feature": self.name, "maxVersionLevel": self.level, "upgradeType": 1 + i8::from(self.is_downgrade)});
        let body = json!({"featureUpdates": [update], "validateOnly": validate_only});
        let reply = client.one(if validate_only { UPDATE.dry() } else { UPDATE }, Route::Controller, body).await?;
        reply.list("results").iter().try_for_each(Value::check)
    }
}

impl Operation for SetFeature {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let Feature { name, level, supported } = self.find(client).await?;
        if level == self.level {
            return Ok(Draft::nothing(format!("{name} is at level {level} already")));
        }
        if self.level != 0 && !supported.contains(self.level) {
            return invalid(format!("the brokers can run {name} at levels {} to {}", supported.min, supported.max));
        }
        self.is_downgrade = self.level < level;
        self.update(client, true).await?;
        let (verb, warning) = match (self.is_downgrade, name.as_str()) {
            (true, _) => ("downgrade", "Clients that depend on the higher level stop working."),
            (_, "metadata.version" | "kraft.version") => (
                "upgrade",
                "There is no way back: afterwards, no node can return to a Kafka release that lacks this level.",
            ),
            _ => (
                "upgrade",
                "No node can return to a Kafka release that lacks this level, unless the level is lowered first.",
            ),
        };
        let mut warnings = vec![warning.to_owned()];
        if name == "eligible.leader.replicas.version" && level == 0 {
            warnings.push(
                "Turning this on sets min.insync.replicas for the whole cluster, and removes it from each broker that \
                 has its own. From then on, any change of that setting makes topics forget their eligible leaders."
                    .into(),
            );
        }
        Ok(Draft {
            title: format!("Set {name} to level {}", self.level),
            steps: vec![Step::new(&name, format!("level {level}"), format!("level {}", self.level))],
            warnings,
            command: Command::new("kafka-features")
                .word(verb)
                .option("feature", format!("{name}={}", self.level))
                .to_string(),
            confirmation: Some(name),
            ..Draft::default()
        })
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        vec![self.update(client, false).await]
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        Ok(vec![self.find(client).await?.level == self.level])
    }
}
