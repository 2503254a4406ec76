//! What the bridge's sample says of each mask. It is for admins.

use std::time::Duration;

use kwire_shared::{effect::Role, watch::api::MaskCheck};
use leptos::prelude::*;

use crate::{
    components::notice,
    state::{
        cluster::Cluster,
        stored::{self, Polled},
    },
};

const PERIOD: Duration = Duration::from_secs(300);

pub fn checks(cluster: Cluster) -> Polled<Vec<MaskCheck>> {
    let ask = move || cluster.has_whole(Role::Admin).then(|| stored::get(stored::url(cluster, "masks", &[])));
    Polled::new(cluster, || PERIOD, ask)
}

/// Only of the masks that may be leaving a field in the clear.
pub fn warnings(cluster: Cluster) -> AnyView {
    let checks = checks(cluster);
    let told = |check: &MaskCheck| Some(notice("warn", check.warning().filter(|_| !check.unmatched.is_empty())? + "."));
    (move || checks.get().map(|all| all.iter().filter_map(told).collect_view())).into_any()
}
