//! What a role, grants, masks and a read-only cluster let through.

use std::sync::Arc;

use kwire_shared::{
    bridge::{Auth, Role},
    effect::{self, Access, Demand, Effect, UNGRANTED, scope},
    schema::ApiKey,
    wire::{Fault, Kind},
};

use crate::upstream::Cluster;

/// From this version on, a Fetch reply may have batches with headers, by which a masked record is marked.
const FETCH_WITH_HEADERS: i16 = 4;

/// Which frames may pass from a browser to a cluster.
pub struct Policy {
    pub read_only: bool,
    pub auth: Auth,
    pub access: Arc<Access>,
}

/// Why a request is not passed on. The browser is told this.
#[derive(Debug, thiserror::Error)]
pub enum Denial {
    #[error("the request cannot be read {0}")]
    Unreadable(Box<Fault>),
    #[error("{0}")]
    Forbidden(String),
    #[error("this cluster has no personal sign-in")]
    NoPersonalSignIn,
    #[error("this cluster is read-only, and this {0} could change it")]
    Changes(&'static str),
    #[error("this cluster is read-only, and {0} reveals secrets")]
    RevealsSecrets(&'static str),
    #[error("this {api} needs the role {}, and yours is {}", .needed.name(), .held.name())]
    Role { api: &'static str, needed: Role, held: Role },
    #[error("{UNGRANTED} this {api}: it needs {lack}")]
    Ungranted { api: &'static str, lack: String },
    #[error("records are masked for you, which takes Fetch v{FETCH_WITH_HEADERS} or later")]
    Unmaskable,
    #[error("it names over {} things, which the audit log does not take in one entry", effect::MAX_RESOURCES)]
    TooManyResources,
    #[error("the audit log cannot be written: {0}")]
    Unrecorded(#[from] std::io::Error),
}

impl Denial {
    /// Why this is not for somebody, if it is not.
    pub fn of(access: &Access, api: &'static str, demand: &Demand) -> Option<Self> {
        Some(Self::lacking(access, api, demand.role, access.lacks(demand)?))
    }

    fn lacking(access: &Access, api: &'static str, needed: Role, lack: String) -> Self {
        match access.role {
            Some(held) if access.grants.is_empty() => Self::Role { api, needed, held },
            _ => Self::Ungranted { api, lack },
        }
    }
}

impl Policy {
    /// Gives the request's kind, and whether it is a change.
    pub async fn admit(&self, request: &[u8], cluster: &Cluster) -> Result<(Kind, bool), Denial> {
        let kind = Kind::of_request(request).map_err(Denial::Unreadable)?;
        let (api, (effect, needed)) = (kind.api.name, effect::judge(request, kind));
        let escapes_masks =
            kind.api.is(ApiKey::ShareFetch) || (kind.api.is(ApiKey::Fetch) && kind.version < FETCH_WITH_HEADERS);
        match effect {
            Effect::Forbidden(reason) => Err(Denial::Forbidden(reason)),
            Effect::SignIn if self.auth != Auth::Personal => Err(Denial::NoPersonalSignIn),
            Effect::Change if self.read_only => Err(Denial::Changes(api)),
            Effect::ReadSecret if self.read_only => Err(Denial::RevealsSecrets(api)),
            _ if escapes_masks && !self.access.masks.is_empty() => Err(Denial::Unmaskable),
            // ApiVersions passes in any version, and so may not be readable.
            effect if self.access.role >= Some(needed) || kind.api.is(ApiKey::ApiVersions) => {
                Ok((kind, effect == Effect::Change))
            }
            effect => {
                let asked = scope::Request::read(request, kind, needed);
                let ids = if self.access.grants.is_empty() { Vec::new() } else { asked.topic_ids() };
                match asked.lack(&self.access, Box::pin(cluster.known_names(ids)).await) {
                    Some(lack) => Err(Denial::lacking(&self.access, api, needed, lack)),
                    None => Ok((kind, effect == Effect::Change)),
                }
            }
        }
    }
}
