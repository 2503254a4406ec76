//! What a caller has on a cluster. Every route about a cluster begins here.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, State},
    http::StatusCode,
};
use kwire_shared::{
    effect::{Access, Demand, Role, Thing},
    pattern::Pattern,
    watch::api::MaskCheck,
};
use serde_json::json;

use super::{Bridge, Refusal, Shared};
use crate::{audit_log::AuditWriter, auth::Caller, config::Roles, native::Reach, upstream::Cluster};

/// Somebody who has something on a cluster.
pub struct Guest {
    pub cluster: Arc<Cluster>,
    pub access: Arc<Access>,
    pub audit: AuditWriter,
}

impl Guest {
    pub fn allow(&self, demand: &Demand) -> Result<(), Refusal> {
        let Some(lack) = self.access.lacks(demand) else { return Ok(()) };
        self.audit.note("refused", json!({"reason": format!("it needs {lack}")}));
        Err((StatusCode::FORBIDDEN, format!("it needs {lack}\n")))
    }

    pub fn allow_on_topic(&self, role: Role, topic: &str) -> Result<(), Refusal> {
        self.allow(&Demand::on(role, Thing::Topic, [topic]))
    }
}

impl Bridge {
    fn roles<'a>(&'a self, cluster: &'a Cluster) -> &'a Roles {
        cluster.config.roles.as_ref().unwrap_or(&self.hosting.roles)
    }

    pub(super) fn access(&self, cluster: &Cluster, caller: &Caller) -> Option<Access> {
        caller.access(&cluster.config.name, self.roles(cluster), &self.sharing)
    }

    /// A cluster on which somebody has nothing is, to them, not there.
    pub(super) fn enter(&self, name: &str, caller: &Caller) -> Result<Guest, Refusal> {
        let unknown = || (StatusCode::NOT_FOUND, "there is no such cluster\n".to_owned());
        let cluster = self.clusters.iter().find(|cluster| cluster.config.name == name).ok_or_else(unknown)?;
        let audit = self.audit(caller, Some(name));
        let Some(access) = self.access(cluster, caller) else {
            audit.note("refused", json!({"reason": "it needs the role viewer"}));
            return Err(unknown());
        };
        Ok(Guest { cluster: cluster.clone(), access: access.into(), audit })
    }

    /// Those that the config file names. A cookie holds 4 kB, and people can be in hundreds of groups.
    pub(super) fn groups_that_count(&self, mut groups: Vec<String>) -> Vec<String> {
        let of_roles = || self.clusters.iter().flat_map(|cluster| self.roles(cluster).values()).flatten();
        groups.retain(|group| {
            of_roles().chain(self.sharing.holders()).any(|it| it.strip_prefix("group:") == Some(group))
        });
        groups
    }

    async fn check_masks(&self, cluster: &Cluster) -> Vec<MaskCheck> {
        let rules = self.sharing.masks.iter().filter(|it| it.clusters.admit(&cluster.config.name));
        let masks = Vec::from_iter(rules.map(|it| it.mask.clone()));
        if masks.is_empty() {
            return Vec::new();
        }
        self.maskings[&cluster.config.name].check(Reach::of(cluster), masks).await
    }
}

/// A mask's patterns can be the names of hidden topics.
pub fn as_shown(mut access: Access) -> Access {
    let own = access.clone();
    let granted = || own.grants.iter().filter_map(|grant| grant.patterns.get(&Thing::Topic)).flatten();
    let is_shown =
        |it: &Pattern| own.sees(Thing::Topic, &it.to_string()) || granted().any(|grant| it.matches(&grant.to_string()));
    access.masks.iter_mut().for_each(|mask| mask.topics.retain(is_shown));
    access.masks.retain(|mask| !mask.topics.is_empty());
    access
}

pub async fn masks(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
) -> Result<Json<Vec<MaskCheck>>, Refusal> {
    let guest = bridge.enter(&name, &caller)?;
    guest.allow(&Demand::whole(Role::Admin))?;
    Ok(Json(bridge.check_masks(&guest.cluster).await))
}

/// For whoever has just changed the config file, and reads the log.
pub async fn warn_of_masks(bridge: Arc<Bridge>) {
    for cluster in &bridge.clusters {
        for warning in bridge.check_masks(cluster).await.iter().filter_map(MaskCheck::warning) {
            tracing::warn!(cluster = cluster.config.name, "{}.", kwire_shared::units::printable(&warning));
        }
    }
}
