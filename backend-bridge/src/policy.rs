//! What a role, and a read-only cluster, let through.

use kwire_shared::{
    bridge::{Auth, Role},
    effect::{self, Effect},
    wire::{Fault, Kind},
};

/// Which frames may pass from a browser to a cluster.
#[derive(Clone, Copy)]
pub struct Policy {
    pub read_only: bool,
    pub auth: Auth,
    pub role: Role,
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
    #[error("it names over {} things, which the audit log does not take in one entry", effect::MAX_RESOURCES)]
    TooManyResources,
    #[error("the audit log cannot be written: {0}")]
    Unrecorded(#[from] std::io::Error),
}

impl Policy {
    /// Gives the request's kind, and whether it is a change.
    pub fn admit(self, request: &[u8]) -> Result<(Kind, bool), Denial> {
        let kind = Kind::of_request(request).map_err(Denial::Unreadable)?;
        let (api, (effect, needed)) = (kind.api.name, effect::judge(request, kind));
        match effect {
            Effect::Forbidden(reason) => Err(Denial::Forbidden(reason)),
            Effect::SignIn if self.auth != Auth::Personal => Err(Denial::NoPersonalSignIn),
            Effect::Change if self.read_only => Err(Denial::Changes(api)),
            Effect::ReadSecret if self.read_only => Err(Denial::RevealsSecrets(api)),
            _ if self.role < needed => Err(Denial::Role { api, needed, held: self.role }),
            effect => Ok((kind, effect == Effect::Change)),
        }
    }
}
