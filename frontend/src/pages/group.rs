//! One group: its lag, its partitions and its members.

use std::collections::{BTreeMap, HashMap};

use kwire_shared::{
    admin::{
        groups::{self, DeleteGroups, DeleteOffsets, Group, Member, RemoveMembers, ResetOffsets},
        lag::{self, Position},
        offsets::Total,
        sight,
    },
    bridge::Role,
    client::{Error, Partition},
    health::Metric,
    schema::ConfigResource,
    units,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        facts, sections,
        table::{Column, Row, Table},
    },
    features::{
        buttons::subject_button,
        cells::{group_protocol, group_state},
        chart::chart,
        configs::config_table,
        offsets,
        trouble::{gap, problem},
    },
    platform::browser,
    state::{cluster::Cluster, form::Form, query::Query, route::Page},
};

pub fn page(cluster: Cluster, id: &str) -> AnyView {
    let id = StoredValue::new(id.to_owned());
    let group = Query::new(cluster, "Describe the group", async move |client| {
        groups::describe(&client, id.try_get_value()).await.into_values().next().unwrap_or(Err(Error::Missing))
    });
    let positions = group.then("Read lag", async |client, group| lag::positions(&client, &group).await);
    let unread = positions.then("Read the next records", async move |client, positions| {
        Ok(if cluster.role >= Role::Reader { lag::next_unread(&client, &positions).await } else { BTreeMap::new() })
    });
    let sight = group.then("Check for hidden topics", async |client, _| Ok(sight::all_topics(&client).await.err()));
    let hidden = move || sight.get().and_then(|hidden| (*hidden).clone());
    let total_lag = move || {
        let lags = Total::from_iter(positions.get()?.iter().filter_map(Position::lag));
        sight.get().map(|_| lags.or_short_of(hidden()))
    };
    let figures = move || {
        let group = group.get()?;
        let outlook = cluster.series.read().outlook(&group.id);
        let oldest = unread.get().and_then(|times| times.values().min().copied());
        Some(facts(vec![
            ("State", group_state(&group.state)),
            ("Lag", Cell::total(total_lag(), Cell::count)),
            ("Behind by", oldest.map_or(Cell::behind(outlook), age)),
            ("Catches up", Cell::catching_up(outlook)),
            ("Members", Cell::count(group.members.len())),
            ("Protocol", Cell::text(group_protocol(group.kind, &group.protocol_type))),
            ("Assignor", if group.assignor.is_empty() { Cell::none() } else { Cell::text(&group.assignor) }),
            ("Coordinator", cluster.client().coordinator(&group.id).map_or_else(Cell::none, Cell::id)),
        ]))
    };
    let rights = Signal::derive(move || group.get().map(|group| group.rights));
    let show = move |tab| match tab {
        "Overview" => view! {
            <div class="charts">
                {chart(cluster, "Lag, in records", Metric::Lag, Some(id.get_value()))}
                {chart(cluster, "Records consumed", Metric::Committed, Some(id.get_value()))}
            </div>
            {problem(positions.state)}
            {gap("It may also read topics that are hidden from you, which its lag and charts leave out.", hidden)}
            {partitions(cluster, group, positions, unread)}
            <h2>"Members"</h2>
            {members(group)}
        }
        .into_any(),
        _ => config_table(cluster, ConfigResource::GROUP, id.get_value(), rights),
    };
    let button = |label, class, needs, form: fn(String) -> Form| {
        subject_button(cluster, label, class, needs, rights, (move || form(id.get_value())).into())
    };
    let delete = move || Form::of(DeleteGroups::new([id.get_value()])).then(cluster.href(Page::Groups));
    let buttons = [
        button("Reset offsets", "primary", ResetOffsets::needs(), |id| offsets::reset(Some(id))),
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
        {figures}
        <Show when=move || exists.get()>{sections(&["Overview", "Configs"], show)}</Show>
    }
    .into_any()
}

fn age(written_ms: i64) -> Cell {
    Cell::duration(browser::unix_ms().saturating_sub(written_ms).max(0)).title("The age of the next unread record")
}

fn partitions(
    cluster: Cluster,
    group: Query<Group>,
    positions: Query<Vec<Position>>,
    unread: Query<BTreeMap<Partition, i64>>,
) -> AnyView {
    let rows = Signal::derive(move || {
        let (group, positions) = (group.get()?, positions.get()?);
        let owners =
            group.members.iter().flat_map(|member| member.assignment.iter().map(move |it| (it.to_string(), member)));
        let owners: HashMap<_, _> = owners.collect();
        let row = |position: &Position| {
            let Position { partition, committed, extent } = position;
            let lost =
                position.lost().map(|lost| Cell::badge(format!("{} lost to retention", units::count(lost)), "bad"));
            Row::new(
                partition,
                vec![
                    Cell::link(&partition.topic, cluster.href(Page::topic(&partition.topic))),
                    Cell::id(partition.index),
                    owners
                        .get(&partition.to_string())
                        .map_or_else(Cell::none, |member| Cell::text(&member.client_id).title(&member.id)),
                    lost.or_else(|| Some(age(*unread.get()?.get(partition)?))).unwrap_or_default(),
                    committed.map_or(Cell::text("no commit").class("muted"), Cell::count),
                    extent.as_ref().map_or_else(Cell::failed, |extent| Cell::count(extent.end)),
                    position
                        .lag()
                        .map_or(Cell::text("unknown").class("muted"), |lag| lag.map_or_else(Cell::failed, Cell::count)),
                ],
            )
        };
        Some(positions.iter().map(row).collect())
    });
    let columns = vec![
        Column::wide("Topic"),
        Column::text("Partition", 6),
        Column::wide("Member"),
        Column::text("Behind by", 12),
        Column::number("Committed", 8),
        Column::number("End", 8),
        Column::number("Lag", 8),
    ];
    let empty = "It has no commits or assignments on topics that you may describe.";
    let save = move |_| {
        let positions = positions.data.get_untracked().unwrap_or_default();
        browser::download(
            "offsets.csv",
            &groups::write_offsets(positions.iter().filter_map(|it| Some((&it.partition, it.committed?)))),
        );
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

fn members(group: Query<Group>) -> AnyView {
    let obstacle = Memo::new(move |_| group.state.cluster.obstacle_on(RemoveMembers::needs(), group.get()?.rights));
    let row = move |id: &str, member: &Member| {
        let assigned = Partition::by_topic(&member.assignment).map(|(topic, run)| {
            format!("{topic}: {}", Vec::from_iter(run.iter().map(|partition| partition.index.to_string())).join(", "))
        });
        Row::new(
            &member.id,
            vec![
                Cell::text(&member.client_id),
                Cell::mono(member.host.trim_start_matches('/')),
                Cell::mono(&member.id),
                member.instance_id.as_ref().map_or_else(Cell::none, Cell::text),
                Cell::text(Vec::from_iter(assigned).join("; ")),
                Cell::change("Remove", RemoveMembers::new(id, vec![member.id.clone()])).unless(obstacle.get()),
            ],
        )
    };
    let rows = Signal::derive(move || {
        group.get().map(|group| group.members.iter().map(|member| row(&group.id, member)).collect())
    });
    let columns = vec![
        Column::wide("Client"),
        Column::text("Host", 9),
        Column::wide("Member id"),
        Column::text("Instance", 8),
        Column::wide("Assignment"),
        Column::aside("Action", 7),
    ];
    view! {
        <Table
            noun="member"
            prefix="member-"
            columns
            rows
            empty="No consumer is in the group now."
            from=vec![group.state]
        />
    }
    .into_any()
}
