use kwire_shared::{
    admin::{
        cluster::{Controller, absent_brokers},
        topics::Replication,
    },
    units::{plural, some_of},
};
use leptos::prelude::*;

use super::brokers::Brokers;
use crate::{
    cluster::Cluster,
    components::{Heading, cell::Cell, facts, notice, trouble::gap},
    router,
};

pub fn page(cluster: Cluster) -> AnyView {
    let brokers = Brokers::read(cluster);
    let Brokers { metadata, controller, disks, .. } = brokers;
    let health = move || {
        let metadata = metadata.get().filter(|_| cluster.is_connected.get())?;
        let Replication { offline, under_replicated, .. } =
            metadata.found().flat_map(|topic| &topic.partitions).collect();
        let absent = absent_brokers(&metadata);
        let topics = router::with_param(cluster.href(&["topics"]), "sort", "-health");
        let partitions = |tone: &'static str, count: i64, what: &'static str| {
            (count > 0).then(|| view! { <p class=format!("notice {tone}")>{what} {plural(count, "partition")} ". " <a href=topics.clone()>"See the topics"</a></p> })
        };
        Some(view! {
            {(!absent.is_empty()).then(|| notice("bad", format!("Down, with replicas on it: broker {}.", some_of(&absent))))}
            {partitions("bad", offline, "Without a leader: ")}
            {partitions("warn", under_replicated, "Under-replicated: ")}
            {(absent.is_empty() && offline + under_replicated == 0 && metadata.found().next().is_some())
                .then(|| notice("good", "Every partition that you can see has a leader, and all its replicas are in sync."))}
        })
    };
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
        {health}
        {figures}
        {gap("The controller is not known.", move || controller.state.error.get().filter(|error| error.cause().is_none()))}
        {brokers.table()}
    }
    .into_any()
}
