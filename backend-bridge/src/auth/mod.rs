//! Who is asking, and what they may do. All that is known of a person travels in their sealed cookie, so that bridges
//! need share nothing but its key.

mod claims;
pub mod local;
pub mod oidc;
mod sessions;

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use kwire_shared::effect::{Access, Grant, Role};
pub use sessions::{Person, Session, Sessions};

use crate::config::{Roles, Sharing};

/// Whoever made a request.
#[derive(Clone, Debug)]
pub struct Caller {
    pub address: IpAddr,
    /// `None` where the bridge has no sign-in.
    pub session: Option<Session>,
    /// If they came by one, in place of a cookie.
    pub token: Option<TokenLimits>,
}

/// What a token leaves of its maker's rights.
#[derive(Clone, Debug)]
pub struct TokenLimits {
    pub name: String,
    pub cluster: String,
    pub role: Role,
}

impl Caller {
    pub fn name(&self) -> Option<&str> {
        self.session.as_ref().map(|session| session.user.as_str())
    }

    /// `None` if they have nothing on it.
    pub fn access(&self, cluster: &str, roles: &Roles, sharing: &Sharing) -> Option<Access> {
        let most = match &self.token {
            Some(token) => Some(token.role).filter(|_| token.cluster == cluster)?,
            None => Role::Admin,
        };
        let mut access = if self.session.is_none() { Access::whole(Role::Admin) } else { Access::default() };
        if let Some((role, to)) = self.role(roles) {
            (access.role, access.role_to) = (Some(role.min(most)), Some(to.clone()));
        }
        for (number, grant) in (1..).zip(&sharing.grants).filter(|(_, it)| it.clusters.admit(cluster)) {
            let own = |to: &String| Grant::new(number, to.clone(), grant.role.min(most), grant.patterns.clone());
            access.grants.extend(self.among(&grant.to).map(own));
        }
        let masks = sharing.masks.iter().filter(|it| it.clusters.admit(cluster) && self.among(&it.except).is_none());
        access.masks = masks.map(|it| it.mask.clone()).collect();
        access.highest().and(Some(access))
    }

    /// Whether they are an admin of the bridge itself, and not only of one cluster.
    pub fn is_admin(&self, roles: &Roles) -> bool {
        self.session.is_none() || (self.token.is_none() && matches!(self.role(roles), Some((Role::Admin, _))))
    }

    /// The highest that they hold, and how its list names them.
    fn role<'a>(&self, roles: &'a Roles) -> Option<(Role, &'a String)> {
        roles.iter().rev().find_map(|(&role, holders)| Some((role, self.among(holders)?)))
    }

    fn among<'a>(&self, holders: &'a [String]) -> Option<&'a String> {
        let session = self.session.as_ref()?;
        holders.iter().find(|holder| match holder.split_once(':') {
            Some(("user", name)) => name == session.user,
            Some((_, group)) => session.groups.iter().any(|own| own == group),
            None => true,
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no secure random source: {0}")]
pub struct NoRandomness(getrandom::Error);

impl From<NoRandomness> for std::io::Error {
    fn from(error: NoRandomness) -> Self {
        Self::other(error)
    }
}

/// 256 bits from the system's secure source, as text.
pub fn random() -> Result<String, NoRandomness> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(NoRandomness)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
