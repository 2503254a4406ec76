//! A group's lag, by topic and by partition.

use std::collections::BTreeMap;

use kwire_shared::{
    admin::{
        groups::{self, Member},
        lag::{self, Position},
    },
    units,
};
use leptos::prelude::*;

use super::{pick, subject::Subject};
use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows, Table},
    },
    platform::browser,
    state::route::Page,
};

fn topics(positions: &[Position]) -> impl Iterator<Item = &[Position]> {
    positions.chunk_by(|a, b| a.partition.topic == b.partition.topic)
}

/// With one topic, it would only repeat the figures above it.
pub fn by_topic(subject: Subject) -> AnyView {
    let Subject { cluster, positions, .. } = subject;
    let row = move |run: &[Position]| {
        let topic = &run[0].partition.topic;
        let cells = vec![
            subject.status(run.iter().map(|it| &it.partition)),
            Cell::link(topic, cluster.href(Page::topic(topic))),
            Cell::count(run.len()),
            Cell::total(Some(lag::total(run)), Cell::count),
        ];
        Row::new(topic, cells)
    };
    let rows = Signal::derive(move || Some(topics(&positions.get()?).map(row).collect()));
    let columns = || {
        vec![
            Column::text("Status", 9),
            Column::wide("Topic"),
            Column::number("Partitions", 7),
            Column::number("Lag", 8),
        ]
    };
    view! {
        <Show when=move || positions.get().is_some_and(|all| topics(&all).count() > 1)>
            <Table noun="topic" prefix="topic-" columns=columns() rows empty="" />
        </Show>
    }
    .into_any()
}

pub fn table(subject: Subject) -> AnyView {
    let Subject { group, positions, .. } = subject;
    let rows = Signal::derive(move || {
        let (group, positions) = (group.get()?, positions.get()?);
        let owners = group
            .members
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.assignment.iter().map(move |key| (key.clone(), at)));
        let owners = BTreeMap::from_iter(owners);
        Some(Rows::counted(positions.len(), move |place| {
            let it = &positions[place];
            Row::new(&it.partition, cells(subject, it, owners.get(&it.partition).map(|&at| &group.members[at])))
        }))
    });
    let columns = vec![
        Column::text("Status", 9).exported_last().vital(),
        Column::wide("Topic").vital(),
        Column::text("Partition", 5).vital(),
        Column::wide("Member"),
        Column::text("Behind by", 9),
        Column::number("Committed", 7),
        Column::number("End", 7).minor(),
        Column::number("Lag", 6).vital(),
        Column::aside("Record", 5),
    ];
    let empty = "It has no commits or assignments on topics that you may describe.";
    let save = move |_| {
        let positions = positions.data.get_untracked().unwrap_or_default();
        let commits = positions.iter().filter_map(|it| Some((&it.partition, it.committed?)));
        browser::download("offsets.csv", &groups::write_offsets(commits));
    };
    view! {
        <Table noun="partition" columns rows empty from=vec![positions.state]>
            <button class="small" on:click=save>
                "Save the offsets"
            </button>
        </Table>
    }
    .into_any()
}

fn cells(subject: Subject, position: &Position, owner: Option<&Member>) -> Vec<Cell> {
    let Position { partition, committed, extent } = position;
    let lost = position.lost().map(|lost| format!("{} lost to retention", units::count(lost)));
    let lag = match position.lag() {
        Some(lag) => lag.map_or_else(Cell::failed, Cell::count),
        None if position.is_past_end() => Cell::text("past the end").class("missing"),
        None => Cell::text("unknown").class("muted"),
    };
    let has_next = matches!(position.lag(), Some(Ok(1..))) && subject.shows_records();
    vec![
        subject.status([partition]),
        Cell::link(&partition.topic, subject.cluster.href(Page::topic(&partition.topic))),
        Cell::id(partition.index),
        owner.map_or_else(Cell::none, |member| Cell::text(&member.client_id).title(&member.id)),
        lost.map_or_else(|| subject.behind_in(partition), |lost| Cell::badge(lost, "bad")),
        committed.map_or(Cell::text("no commit").class("muted"), Cell::count),
        extent.as_ref().map_or_else(Cell::failed, |extent| Cell::count(extent.end)),
        lag,
        if has_next { Cell::link("Next", pick::href(subject, partition)) } else { Cell::default() },
    ]
}
