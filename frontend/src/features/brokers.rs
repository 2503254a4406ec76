//! The table of brokers, and what is read for it.

use kwire_shared::{
    admin::{
        cluster::{self, Controller, UnregisterBroker},
        log_dirs::{self, Disks},
    },
    client::{Broker, Error, Metadata},
    health::Metric,
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Table},
    },
    features::trouble::{gap, problem},
    state::{cluster::Cluster, query::Query, route::Page},
};

#[derive(Clone, Copy)]
pub struct Brokers {
    pub metadata: Query<Metadata>,
    pub controller: Query<Controller>,
    pub disks: Query<Disks>,
    fenced: Query<Vec<Broker>>,
}

impl Brokers {
    pub fn read(cluster: Cluster) -> Self {
        let metadata = Query::new(cluster, "List brokers", async |client| client.metadata(None).await);
        Self {
            metadata,
            controller: metadata
                .then("Find the controller", async |client, it| cluster::controller(&client, &it).await),
            fenced: metadata.then("Find fenced brokers", async |client, _| cluster::fenced(&client).await),
            disks: metadata.then("Read sizes", async |client, it| Ok(log_dirs::disks(&client, &it, None).await)),
        }
    }

    pub fn table(self) -> AnyView {
        let Self { metadata, controller, disks, fenced } = self;
        let site = metadata.state.cluster;
        let rows = Signal::derive(move || {
            let (metadata, controller, disks) = (metadata.get()?, controller.get(), disks.get());
            let (vitals, fenced) = (site.vitals.get(), fenced.get().unwrap_or_default());
            let row = |id: i32| {
                let broker = metadata.brokers.iter().find(|broker| broker.id == id);
                let gone = fenced.iter().find(|broker| broker.id == id);
                let unregister = Cell::change("Unregister", UnregisterBroker::new(id))
                    .unless(site.obstacle(UnregisterBroker::needs()));
                let status = match (broker, vitals.as_ref().and_then(|vitals| vitals.handshakes.get(&id))) {
                    (None, _) => Cell::badge(if gone.is_some() { "Fenced" } else { "Down" }, "bad"),
                    (_, Some(Err(error))) => Cell::badge("Unreachable", "warn").title(error),
                    (_, Some(Ok(_))) => Cell::badge("Up", "good"),
                    (_, None) => Cell::loading(),
                };
                let leads = matches!(controller.as_deref(), Some(Controller::Quorum(it) | Controller::ZooKeeper(it)) if *it == id);
                let (leaders, replicas) = cluster::load(&metadata, id);
                Row::new(
                    id,
                    vec![
                        Cell::link(format!("Broker {id}"), site.href(Page::Broker(id))).order(id.into()),
                        status,
                        broker.or(gone).map_or_else(Cell::none, |broker| Cell::mono(broker.address())),
                        broker.or(gone).and_then(|broker| broker.rack.as_ref()).map_or_else(Cell::none, Cell::text),
                        if leads {
                            Cell::badge("Controller", "")
                        } else if broker.is_none() {
                            unregister
                        } else {
                            Cell::default()
                        },
                        Cell::trend(Metric::Disk, id),
                        Cell::count(leaders),
                        Cell::count(replicas),
                        Cell::total(disks.as_ref().map(|disks| disks.of_broker(id)), Cell::size),
                    ],
                )
            };
            let mut ids = cluster::absent_brokers(&metadata);
            ids.extend(metadata.brokers.iter().chain(fenced.iter()).map(|broker| broker.id));
            Some(ids.into_iter().map(row).collect())
        });
        let columns = vec![
            Column::text("Id", 7).vital(),
            Column::text("Status", 8).vital(),
            Column::wide("Address"),
            Column::text("Rack", 7),
            Column::text("Role", 8),
            Column::aside("Disk trend", 7),
            Column::number("Leaders", 6),
            Column::number("Replicas", 6),
            Column::number("On disk", 7).vital(),
        ];
        view! {
            {problem(metadata.state)}
            {missing_sizes(disks)}
            <Table
                noun="broker"
                columns
                rows
                empty="The cluster lists no brokers."
                from=vec![metadata.state, controller.state, disks.state]
            />
        }
        .into_any()
    }
}

pub fn missing_sizes(disks: Query<Disks>) -> AnyView {
    // No grant covers sizes, and their cells say so.
    let is_news = move |error: &Error| error.cause().is_none() && !disks.state.cluster.is_scoped();
    gap("Sizes are missing.", move || disks.get()?.of_cluster().error.filter(is_news))
}
