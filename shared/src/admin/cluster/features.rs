//! Feature levels (KIP-584).

use kafka_protocol::messages::{
    ApiVersionsRequest, UpdateFeaturesRequest, UpdateFeaturesResponse, api_versions_response::SupportedFeatureKey,
    update_features_request::FeatureUpdateKey,
};
use serde::{Deserialize, Serialize};

use crate::{
    admin::{
        Needs, Step,
        command::Command,
        plan::{Draft, Operation, invalid},
    },
    client::{Client, Error, Route, Sending, Use, text},
    schema::{ApiKey, OPEN, Operation as Acl, ResourceType, Versions},
};

// The handshake's answer is as old as its connection, so this asks again.
const READ: Use<ApiVersionsRequest> = Use::new("none").versions(3, 4);
pub(super) const UPDATE: Use<UpdateFeaturesRequest> = Use::new("Alter on the cluster").versions(1, OPEN);
const UPGRADE: i8 = 1;
const SAFE_DOWNGRADE: i8 = 2;

/// A feature, and the level at which the cluster runs it.
#[derive(Clone, Debug, PartialEq)]
pub struct Feature {
    pub name: String,
    /// 0 is off.
    pub level: i16,
    /// What the broker that answered could run.
    pub supported: Versions,
}

/// Every feature that the brokers support, by name.
pub async fn features(client: &Client) -> Result<Vec<Feature>, Error> {
    let request = |_| {
        ApiVersionsRequest::default()
            .with_client_software_name(text("kwire"))
            .with_client_software_version(text(env!("CARGO_PKG_VERSION")))
    };
    let reply = client.one(READ, Route::Any, request, |it| Error::check_code(it.error_code).and(Ok(it))).await?;
    let feature = |it: &SupportedFeatureKey| {
        let finalized = reply.finalized_features.iter().find(|other| other.name == it.name);
        Feature {
            name: it.name.to_string(),
            level: finalized.map_or(0, |it| it.max_version_level),
            supported: Versions::new(it.min_version, it.max_version),
        }
    };
    let mut features = Vec::from_iter(reply.supported_features.iter().map(feature));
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
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::UpdateFeatures).with_acl(Acl::ALTER, ResourceType::CLUSTER)
    }

    /// Level 0 turns a feature off.
    pub fn new(name: impl Into<String>, level: i16) -> Self {
        Self { name: name.into(), level, is_downgrade: false }
    }

    async fn find(&self, client: &Client) -> Result<Feature, Error> {
        let found = features(client).await?.into_iter().find(|feature| feature.name == self.name);
        found.ok_or_else(|| Error::Invalid(format!("the brokers have no feature {}", self.name)))
    }

    async fn update(&self, client: &Client, validate_only: bool) -> Result<(), Error> {
        let update = FeatureUpdateKey::default()
            .with_feature(text(&self.name))
            .with_max_version_level(self.level)
            .with_upgrade_type(if self.is_downgrade { SAFE_DOWNGRADE } else { UPGRADE });
        let request = |sending: Sending| {
            UpdateFeaturesRequest::default()
                .with_feature_updates(vec![update.clone()])
                .with_validate_only(validate_only)
                .with_timeout_ms(sending.timeout_ms)
        };
        let read = |reply: UpdateFeaturesResponse| {
            Error::check(reply.error_code, reply.error_message.as_deref())?;
            reply.results.into_iter().try_for_each(|it| Error::check(it.error_code, it.error_message.as_deref()))
        };
        client.one(UPDATE, Route::Controller, request, read).await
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
