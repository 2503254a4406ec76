//! The list of brokers.

use kwire_shared::admin::partitions::Reassign;
use leptos::prelude::*;

use crate::{
    components::Heading,
    features::{brokers::Brokers, buttons::change_button, matrix, reassign},
    state::cluster::Cluster,
};

pub fn page(cluster: Cluster) -> AnyView {
    view! {
        <Heading title="Brokers">
            {change_button(cluster, "Drain a broker", "", Reassign::needs(), move || reassign::drain(cluster, None))}
            {change_button(cluster, "Balance the brokers", "", Reassign::needs(), move || reassign::form(cluster, ""))}
        </Heading>
        {Brokers::read(cluster).table()}
        <h2>"The version chosen for each API"</h2>
        {matrix::table(matrix::advertised(cluster), true)}
    }
    .into_any()
}
