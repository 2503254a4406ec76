//! Who is asking, and what they may do. All that is known of a person travels in their sealed cookie, so that bridges
//! need share nothing but its key.

pub mod local;
pub mod oidc;
mod sessions;

use std::net::IpAddr;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use kwire_shared::bridge::Role;
pub use sessions::{Session, Sessions};

use crate::config::Roles;

/// Whoever made a request.
#[derive(Clone, Debug)]
pub struct Caller {
    pub address: IpAddr,
    /// `None` where the bridge has no sign-in.
    pub session: Option<Session>,
}

impl Caller {
    pub fn name(&self) -> Option<&str> {
        self.session.as_ref().map(|session| session.user.as_str())
    }

    /// The highest that they hold.
    pub fn role(&self, roles: &Roles) -> Option<Role> {
        let Some(session) = &self.session else { return Some(Role::Admin) };
        let is_them = |holder: &String| match holder.split_once(':') {
            Some(("user", name)) => name == session.user,
            Some((_, group)) => session.groups.iter().any(|own| own == group),
            None => true,
        };
        roles.iter().rev().find(|(_, holders)| holders.iter().any(is_them)).map(|(&role, _)| role)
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
