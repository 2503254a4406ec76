//! What the bridge offers.

use kwire_shared::bridge::User;

use crate::state::cluster::Cluster;

/// The static build has none of it.
#[derive(Clone, Default)]
pub struct Site {
    pub clusters: Vec<Cluster>,
    pub tap: Option<String>,
    pub user: Option<User>,
}
