//! The roles that the bridge gives.

use serde::{Deserialize, Serialize};

/// What somebody may do on a cluster. Each role has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Viewer,
    Reader,
    Operator,
    Admin,
}

impl Role {
    /// As the config file has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Reader => "reader",
            Self::Operator => "operator",
            Self::Admin => "admin",
        }
    }
}
