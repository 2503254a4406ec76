//! A topic's partitions, and how its size and traffic spread over them.

use kwire_shared::{
    admin::{
        log_dirs::{Disks, Tiered},
        offsets::Extent,
        topics::Writes,
    },
    client::{Answers, Partition, Topic},
    health::Metric,
    units,
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows, Table},
    },
    features::{cells::health, chart::amount},
    state::query::Query,
};

#[derive(Clone, Copy)]
pub struct Queries {
    pub topic: Query<Topic>,
    pub extents: Query<Answers<Partition, Extent>>,
    pub disks: Query<Disks>,
    pub tiered: Query<Tiered>,
    pub writes: Query<Writes>,
}

impl Queries {
    /// Of each leader. `None` unless all are known, since a share of a part would mislead.
    fn sizes(self) -> Option<Vec<f64>> {
        let (topic, disks) = (self.topic.get()?, self.disks.get()?);
        topic.partitions.iter().map(|state| Some(disks.of_leader(&topic, state).sum? as f64)).collect()
    }

    fn rates(self) -> Option<Vec<f64>> {
        let writes = self.writes.get()?;
        self.topic.get()?.keys().map(|key| writes.rate(&key)).collect()
    }
}

pub fn view(queries: Queries) -> AnyView {
    let Queries { topic, extents, disks, tiered, writes } = queries;
    let rows = Signal::derive(move || {
        let (moving, writes) = (topic.state.cluster.moving.get(), writes.get());
        let (topic, extents, disks) = (topic.get()?, extents.get(), disks.get().zip(tiered.get()));
        let [all_bytes, all_traffic] =
            [queries.sizes(), queries.rates()].map(|parts| parts.map(|it| it.iter().sum::<f64>()));
        Some(Rows::counted(topic.partitions.len(), move |place| {
            let state = &topic.partitions[place];
            let key = Partition::new(topic.name.clone(), state.index);
            let extent = extents.as_ref().and_then(|extents| extents.get(&key));
            let part = |of: fn(Extent) -> i64| match extent {
                Some(extent) => extent.as_ref().map_or_else(Cell::failed, |&it| Cell::count(of(it))),
                None => Cell::loading(),
            };
            let size = disks.as_ref().map(|(disks, tiered)| tiered.bound(&topic.name, disks.of_leader(&topic, state)));
            let bytes = size.as_ref().and_then(|size| size.sum).unwrap_or(0) as f64;
            let traffic = match writes.as_ref().and_then(|writes| writes.rate(&key)) {
                Some(rate) => {
                    Cell::text(amount(Metric::Written, rate)).order((rate * 1000.0) as i64).share(rate, all_traffic)
                }
                None => Cell::loading(),
            };
            let cells = vec![
                Cell::id(state.index),
                health(&moving, &topic.name, [state]),
                state.leader.map_or_else(Cell::none, Cell::id),
                Cell::ids(&state.replicas),
                Cell::ids(&state.isr),
                part(|extent| extent.start),
                part(|extent| extent.end),
                part(Extent::records),
                Cell::total(size, Cell::size).share(bytes, all_bytes),
                traffic,
            ];
            Row::new(state.index, cells)
        }))
    });
    let columns = vec![
        Column::text("Partition", 6).vital(),
        Column::wide("Health").vital(),
        Column::text("Leader", 5),
        Column::text("Replicas", 6),
        Column::text("In sync", 6),
        Column::number("Start", 7).minor(),
        Column::number("End", 8),
        Column::number("Records", 8),
        Column::number("Size", 7).vital(),
        Column::number("Traffic", 6).vital(),
    ];
    let spread = move || [largest(queries.sizes(), "holds", "bytes"), largest(queries.rates(), "takes", "traffic")];
    view! {
        <p class="muted" aria-label="Spread" role="note">
            {move || Vec::from_iter(spread().into_iter().flatten()).join(" ")}
        </p>
        <Table
            noun="partition"
            columns
            rows
            empty="It has no partitions yet."
            from=vec![topic.state, extents.state, disks.state]
        />
    }
    .into_any()
}

fn largest(parts: Option<Vec<f64>>, verb: &str, what: &str) -> Option<String> {
    let parts = parts.filter(|parts| parts.len() > 1)?;
    let whole = Some(parts.iter().sum::<f64>()).filter(|&whole| whole > 0.0)?;
    let (index, most) = parts.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
    let (percent, times) = (100.0 * most / whole, most * parts.len() as f64 / whole);
    Some(format!(
        "Partition {} {verb} {percent:.0}% of the {what}, which is {times:.1} times an even share.",
        units::count(index as i64)
    ))
}
