//! One group: how it is doing and why, the record that it is stuck on, and its lag by topic, partition and member.

mod members;
mod next;
mod partitions;
mod pick;
mod skip;
mod subject;
mod verdict;

use kwire_shared::{
    admin::{
        groups::{DeleteGroups, DeleteOffsets, ResetOffsets},
        lag, sight,
    },
    health::flow::Node,
    schema::ConfigResource,
    watch,
};
use leptos::prelude::*;

use self::subject::Subject;
use crate::{
    components::{Heading, cell::Cell, facts, sections},
    features::{
        buttons::subject_button,
        cells::{group_protocol, group_state},
        chart::charts,
        configs::config_table,
        flow, forecasts, offsets,
        timeline::timeline,
        trouble::{gap, problem},
    },
    state::{cluster::Cluster, form::Form, route::Page},
};

pub fn page(cluster: Cluster, id: &str) -> AnyView {
    let subject = Subject::read(cluster, id);
    let Subject { id, group, positions, .. } = subject;
    let sight = group.then("Check for hidden topics", async |client, _| Ok(sight::all_topics(&client).await.err()));
    let hidden = move || sight.get().and_then(|hidden| (*hidden).clone());
    let total_lag = move || {
        let total = lag::total(positions.get()?.iter());
        sight.get().map(|_| total.or_short_of(hidden()))
    };
    let figures = move || {
        let group = group.get()?;
        Some(facts(vec![
            ("State", group_state(&group.state)),
            ("Lag", Cell::total(total_lag(), Cell::count)),
            ("Behind by", subject.behind()),
            ("Catches up", Cell::catching_up(cluster.series.read().outlook(&group.id))),
            ("Members", Cell::count(group.members.len())),
            ("Protocol", Cell::text(group_protocol(group.kind, &group.protocol_type))),
            ("Assignor", if group.assignor.is_empty() { Cell::none() } else { Cell::text(&group.assignor) }),
            ("Coordinator", cluster.client().coordinator(&group.id).map_or_else(Cell::none, Cell::id)),
        ]))
    };
    let rights = Signal::derive(move || group.get().map(|group| group.rights));
    let watched = move || watch::Subject::Group(id.get_value());
    let show = move |tab| match tab {
        "Overview" => view! {
            {charts(cluster, watched())}
            {problem(positions.state)}
            {gap("It may also read topics that are hidden from you, which its lag and charts leave out.", hidden)}
            {partitions::by_topic(subject)}
            {partitions::table(subject)}
            <h2>"Members"</h2>
            {members::table(subject)}
        }
        .into_any(),
        "Flow" => flow::map(cluster, Node::Group(id.get_value())),
        "Timeline" => timeline(cluster, watched()),
        _ => config_table(cluster, ConfigResource::GROUP, id.get_value(), rights),
    };
    let button = |label, class, needs, form: fn(String) -> Form| {
        subject_button(cluster, label, class, needs, rights, (move || form(id.get_value())).into())
    };
    let delete = move || Form::of(DeleteGroups::new([id.get_value()])).then(cluster.href(Page::Groups));
    let buttons = [
        button("Reset offsets", "", ResetOffsets::needs(), |id| offsets::reset(Some(id))),
        button("Import offsets", "", ResetOffsets::needs(), offsets::import),
        button("Delete offsets", "danger", DeleteOffsets::needs(), offsets::delete),
        subject_button(cluster, "Delete group", "danger", DeleteGroups::needs(), rights, delete.into()),
    ];
    let exists = Memo::new(move |_| group.data.read().is_some() || group.state.error.read().is_none());
    view! {
        <Heading title=id.get_value() under=("Groups".into(), cluster.href(Page::Groups))>
            {buttons}
        </Heading>
        {problem(group.state)}
        <Show when=move || {
            exists.get()
        }>
            {verdict::panel(subject)} {forecasts::panel(cluster, watched())} {figures} {next::panel(subject)}
            {sections(&["Overview", "Configs", "Flow", "Timeline"], show)}
        </Show>
    }
    .into_any()
}
