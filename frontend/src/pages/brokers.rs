use kwire_shared::{
    admin::{
        cluster::{self, Controller},
        log_dirs::{self, Disks},
    },
    client::Metadata,
};
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{
        Heading,
        cell::Cell,
        table::{Column, Row, Table},
        trouble::{gap, problem},
    },
    query::Query,
};

#[derive(Clone, Copy)]
pub struct Brokers {
    pub metadata: Query<Metadata>,
    pub controller: Query<Controller>,
    pub disks: Query<Disks>,
}

pub fn page(cluster: Cluster) -> AnyView {
    view! {
        <Heading title="Brokers" />
        {Brokers::read(cluster).table()}
        <h2>"The version chosen for each API"</h2>
        {super::versions::chosen(cluster)}
    }
    .into_any()
}

impl Brokers {
    pub fn read(cluster: Cluster) -> Self {
        let metadata = Query::new(cluster, "List brokers", async |client| client.metadata(None).await);
        Self {
            metadata,
            controller: metadata
                .then("Find the controller", async |client, it| cluster::controller(&client, &it).await),
            disks: metadata.then("Read sizes", async |client, it| Ok(log_dirs::disks(&client, &it, None).await)),
        }
    }

    pub fn table(self) -> AnyView {
        let Self { metadata, controller, disks } = self;
        let rows = Signal::derive(move || {
            let (metadata, controller, disks) = (metadata.get()?, controller.get(), disks.get());
            let vitals = self.metadata.state.cluster.vitals.get();
            let row = |id: i32| {
                let broker = metadata.brokers.iter().find(|broker| broker.id == id);
                let status = match (broker, vitals.as_ref().and_then(|vitals| vitals.handshakes.get(&id))) {
                    (None, _) => Cell::badge("Down", "bad"),
                    (_, Some(Err(error))) => Cell::badge("Unreachable", "warn").title(error),
                    (_, Some(Ok(_))) => Cell::badge("Up", "good"),
                    (_, None) => Cell::loading(),
                };
                let leads = matches!(controller.as_deref(), Some(Controller::Quorum(it) | Controller::ZooKeeper(it)) if *it == id);
                let (leaders, replicas) = cluster::load(&metadata, id);
                Row::new(
                    id,
                    vec![
                        Cell::id(id),
                        status,
                        broker.map_or_else(Cell::none, |broker| Cell::mono(broker.address())),
                        broker.and_then(|broker| broker.rack.as_ref()).map_or_else(Cell::none, Cell::text),
                        if leads { Cell::badge("Controller", "") } else { Cell::default() },
                        Cell::count(leaders),
                        Cell::count(replicas),
                        Cell::total(disks.as_ref().map(|disks| disks.of_broker(id)), Cell::size),
                    ],
                )
            };
            let ids =
                cluster::absent_brokers(&metadata).into_iter().chain(metadata.brokers.iter().map(|broker| broker.id));
            Some(ids.map(row).collect())
        });
        let columns = vec![
            Column::text("Id", 4),
            Column::text("Status", 8),
            Column::wide("Address"),
            Column::text("Rack", 9),
            Column::text("Role", 8),
            Column::number("Leaders", 7),
            Column::number("Replicas", 7),
            Column::number("On disk", 8),
        ];
        view! {
            {problem(metadata.state)}
            {missing_sizes(disks)}
            <Table noun="broker" columns rows empty="The cluster lists no brokers." from=vec![metadata.state, controller.state, disks.state] />
        }
        .into_any()
    }
}

pub fn missing_sizes(disks: Query<Disks>) -> AnyView {
    gap("Sizes are missing.", move || disks.get()?.of_cluster().error.filter(|error| error.cause().is_none()))
}
