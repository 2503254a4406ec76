//! What a role, and a read-only cluster, let through.

use kwire_shared::{
    bridge::{Auth, Role},
    effect::{self, Effect},
    wire::Kind,
};

/// Which frames may pass from a browser to a cluster.
#[derive(Clone, Copy)]
pub struct Policy {
    pub read_only: bool,
    pub auth: Auth,
    pub role: Role,
}

impl Policy {
    /// Gives the request's kind and whether it is a change, or the reason to refuse it.
    pub fn admit(self, request: &[u8]) -> Result<(Kind, bool), String> {
        let kind = Kind::of_request(request).map_err(|fault| format!("the request cannot be read {fault}"))?;
        let (name, (effect, needed)) = (kind.api.name, effect::judge(request, kind));
        match effect {
            Effect::Forbidden(reason) => Err(reason),
            Effect::SignIn if self.auth != Auth::Personal => Err("this cluster has no personal sign-in".into()),
            Effect::Change if self.read_only => {
                Err(format!("this cluster is read-only, and this {name} could change it"))
            }
            Effect::ReadSecret if self.read_only => {
                Err(format!("this cluster is read-only, and {name} reveals secrets"))
            }
            _ if self.role < needed => {
                Err(format!("this {name} needs the role {}, and yours is {}", needed.name(), self.role.name()))
            }
            effect => Ok((kind, effect == Effect::Change)),
        }
    }
}
