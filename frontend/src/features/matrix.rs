//! The table of each broker's versions.

use std::collections::BTreeMap;

use kwire_shared::{
    audit::matrix::{self, Line},
    client::Supported,
    schema::Api,
    units::some_of,
};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        notice,
        table::{Column, Row, Table},
    },
    state::{
        cluster::Cluster,
        route::{LabPage, Route},
    },
};

pub type Advertised = Memo<BTreeMap<i32, std::sync::Arc<Supported>>>;

pub fn advertised(cluster: Cluster) -> Advertised {
    Memo::new(move |_| {
        let vitals = cluster.vitals.get();
        let handshakes = vitals.iter().flat_map(|vitals| &vitals.handshakes);
        handshakes.filter_map(|(&id, it)| Some((id, it.as_ref().ok()?.supported.clone()))).collect()
    })
}

pub fn judged<T>(brokers: Advertised, judge: fn(&BTreeMap<i32, &Supported>) -> T) -> T {
    judge(&brokers.read().iter().map(|(&id, supported)| (id, &**supported)).collect())
}

/// With `only_used`, the APIs that the console does not speak are left out.
pub fn table(brokers: Advertised, only_used: bool) -> AnyView {
    let ids = Memo::new(move |_| Vec::from_iter(brokers.read().keys().copied()));
    let row = |line: &Line| {
        let name = line.api.map_or(Cell::badge("Unknown API", "warn"), |api| {
            Cell::link(api.name, Route::Lab(LabPage::Api(api.name.into())).href())
        });
        let cells = line.brokers.values().map(|(range, chosen)| {
            let text = chosen.map_or(range.to_string(), |version| format!("{range} → v{version}"));
            if line.brokers_differ() { Cell::badge(format!("≠ {text}"), "warn") } else { Cell::text(text) }
        });
        let first = [
            Cell::id(line.key),
            name,
            line.api.map_or_else(Cell::none, flexible_from),
            line.ours.map_or_else(Cell::none, Cell::text),
        ];
        Row::new(line.key, first.into_iter().chain(cells).collect())
    };
    let lines = Memo::new(move |_| judged(brokers, matrix::of));
    let odd = move |what: &str, is_odd: fn(&Line) -> bool| {
        let lines = lines.read();
        let names = some_of(
            lines
                .iter()
                .filter(|line| is_odd(line))
                .map(|line| line.api.map_or(line.key.to_string(), |api| api.name.into())),
        );
        (!names.is_empty()).then(|| notice("warn", format!("{what} {names}.")))
    };
    let table = move || {
        let first =
            [Column::text("Key", 4), Column::wide("API"), Column::text("Flexible from", 8), Column::text("Console", 7)];
        let columns: Vec<Column> =
            first.into_iter().chain(ids.get().into_iter().map(|id| Column::text(format!("Broker {id}"), 10))).collect();
        let rows = Signal::derive(move || {
            Some(
                lines
                    .read()
                    .iter()
                    .filter(|line| !line.brokers.is_empty() && (!only_used || line.ours.is_some()))
                    .map(row)
                    .collect(),
            )
        });
        view! { <Table noun="API" prefix="api-" columns rows empty="No broker has answered." /> }
    };
    view! {
        {move || odd("The brokers differ in", Line::brokers_differ)}
        {move || odd("These API keys are advertised, and unknown to kwire:", |line| line.api.is_none())}
        {table}
        <p class="footnote">
            "A broker's cell is its range, and after the arrow the version chosen: the highest that both sides have."
        </p>
    }
    .into_any()
}

pub fn flexible_from(api: &Api) -> Cell {
    api.flexible_from
        .map_or(Cell::text("never").class("muted"), |first| Cell::text(format!("v{first}")).order(first.into()))
}
