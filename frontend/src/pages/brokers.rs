//! The list of brokers.

use leptos::prelude::*;

use crate::{
    components::Heading,
    features::{brokers::Brokers, matrix},
    state::cluster::Cluster,
};

pub fn page(cluster: Cluster) -> AnyView {
    view! {
        <Heading title="Brokers" />
        {Brokers::read(cluster).table()}
        <h2>"The version chosen for each API"</h2>
        {matrix::table(matrix::advertised(cluster), true)}
    }
    .into_any()
}
