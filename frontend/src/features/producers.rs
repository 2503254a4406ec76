//! The table of the producers that partitions remember.

use std::collections::BTreeSet;

use kwire_shared::{
    admin::transactions::{AbortTransaction, Producer},
    client::Partition,
    units::plural,
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows, Table},
    },
    features::trouble::problem,
    state::{query::Query, route::Page},
};

pub fn producer_table(query: Query<Vec<(Partition, Producer)>>, empty: &'static str) -> AnyView {
    let cluster = query.state.cluster;
    let row = move |(key, it): &(Partition, Producer)| {
        let abort = it.open_since.map(|start| Cell::change("Abort", AbortTransaction::new(key.clone(), start)));
        Row::new(
            format!("{key} {}", it.id),
            vec![
                Cell::link(&key.topic, cluster.href(Page::topic(&key.topic))),
                Cell::id(key.index),
                Cell::id(it.id),
                Cell::id(it.epoch),
                Cell::id(it.last_sequence),
                it.last_write_ms.map_or_else(Cell::none, Cell::time),
                it.open_since.map_or_else(Cell::none, Cell::count),
                abort.unwrap_or_default().unless(cluster.obstacle(AbortTransaction::needs())),
            ],
        )
    };
    let columns = vec![
        Column::wide("Topic"),
        Column::text("Partition", 6),
        Column::number("Producer", 8),
        Column::number("Epoch", 5),
        Column::number("Sequence", 7),
        Column::text("Last write", 11),
        Column::number("Open since offset", 10),
        Column::aside("Action", 6),
    ];
    let rows = Signal::derive(move || Some(Rows::of(query.get()?.to_vec(), row)));
    let tally = Signal::derive(move || {
        let all = query.get()?;
        let producers = BTreeSet::from_iter(all.iter().map(|(_, it)| it.id)).len();
        (producers != all.len()).then(|| format!("{}, in {}", plural(producers, "producer"), plural(all.len(), "row")))
    });
    view! {
        {problem(query.state)}
        <Table noun="producer" prefix="producer-" columns rows empty tally from=vec![query.state] />
    }
    .into_any()
}
