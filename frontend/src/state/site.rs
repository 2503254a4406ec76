//! What the bridge offers.

use std::collections::BTreeMap;

use kwire_shared::bridge::User;

use crate::state::cluster::Cluster;

/// The static build has none of it.
#[derive(Clone, Default)]
pub struct Site {
    pub clusters: Vec<Cluster>,
    pub tap: Option<String>,
    pub user: Option<User>,
    /// Why their groups are not known, if they are not.
    pub groups_unknown: Option<String>,
    /// By cluster, what is weak in the way that it is reached.
    pub warnings: BTreeMap<String, Vec<String>>,
}

impl Site {
    /// For a page that explains why somebody has less than they expect.
    pub fn doubt_about_groups(&self) -> Option<String> {
        self.groups_unknown.as_ref().map(|why| format!("Your groups are not known, so they give you nothing: {why}."))
    }
}
