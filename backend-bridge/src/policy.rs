use kwire_shared::{
    bridge::Auth,
    effect::{self, Effect},
    wire::Kind,
};

/// Which frames may pass from a browser to a cluster.
#[derive(Clone, Copy)]
pub struct Policy {
    pub read_only: bool,
    pub auth: Auth,
}

impl Policy {
    /// Gives the request's kind, or the reason to refuse it.
    pub fn admit(self, request: &[u8]) -> Result<Kind, String> {
        let kind = Kind::of_request(request).map_err(|fault| format!("the request cannot be read {fault}"))?;
        let name = kind.api.name;
        match effect::of(request) {
            Effect::Forbidden(reason) => Err(reason),
            Effect::SignIn if self.auth != Auth::Personal => Err("this cluster has no personal sign-in".into()),
            Effect::Change if self.read_only => {
                Err(format!("this cluster is read-only, and this {name} could change it"))
            }
            Effect::ReadSecret if self.read_only => {
                Err(format!("this cluster is read-only, and {name} reveals secrets"))
            }
            Effect::Read | Effect::ReadSecret | Effect::SignIn | Effect::Change => Ok(kind),
        }
    }
}
