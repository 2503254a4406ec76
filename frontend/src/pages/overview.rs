//! The dashboard of one cluster.

use kwire_shared::{admin::cluster::Controller, watch::Subject};
use leptos::prelude::*;

use crate::{
    components::{Heading, cell::Cell, facts},
    features::{brokers::Brokers, chart::charts, findings, forecasts, map::map, trouble::gap},
    state::cluster::Cluster,
};

pub fn page(cluster: Cluster) -> AnyView {
    let brokers = Brokers::read(cluster);
    let Brokers { metadata, controller, disks, .. } = brokers;
    let source = cluster.source();
    Effect::new(move || source.set(cluster.watch.get().map(|watch| watch.action.clone())));
    let figures = move || {
        let metadata = metadata.get()?;
        let leader = match (controller.get().as_deref(), controller.state.error.get()) {
            (Some(Controller::Quorum(id)), _) => Cell::text(format!("{id} (KRaft)")),
            (Some(Controller::ZooKeeper(id)), _) => Cell::text(format!("{id} (ZooKeeper)")),
            (Some(Controller::Reported(id)), _) => Cell::text(id).title("As Metadata names it"),
            (None, error) => error.as_ref().map_or_else(Cell::loading, Cell::failed),
        };
        Some(facts(vec![
            ("Cluster id", metadata.cluster_id.as_ref().map_or_else(Cell::none, Cell::mono)),
            ("Controller", leader),
            ("Brokers", Cell::count(metadata.brokers.len())),
            ("Topics", Cell::count(metadata.topics.len())),
            ("Partitions", Cell::count(metadata.found().map(|topic| topic.partitions.len()).sum::<usize>())),
            ("On disk", Cell::total(disks.get().map(|disks| disks.of_cluster()), Cell::size)),
        ]))
    };
    view! {
        <Heading title=cluster.name() />
        {findings::panel(cluster)}
        {forecasts::panel(cluster, Subject::Cluster)}
        {figures}
        {charts(cluster, Subject::Cluster)}
        {map(cluster)}
        {gap(
            "The controller is not known.",
            move || controller.state.error.get().filter(|error| error.cause().is_none()),
        )}
        {brokers.table()}
    }
    .into_any()
}
