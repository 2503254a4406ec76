use std::collections::HashMap;

use kwire_shared::{
    admin::{
        groups::{self, DeleteGroups, Group, Member},
        lag::{self, Position},
    },
    client::{Error, Partition},
    schema::{ApiKey, Operation},
    units,
};
use leptos::prelude::*;

use super::groups::{kind, state};
use crate::{
    cluster::Cluster,
    components::{
        ChangeButton, Heading,
        cell::Cell,
        facts,
        form::Form,
        table::{Column, Row, Table},
        trouble::problem,
    },
    query::Query,
};

pub fn page(cluster: Cluster, id: &str) -> AnyView {
    let id = StoredValue::new(id.to_owned());
    let group = Query::new(cluster, "Describe the group", async move |client| {
        groups::describe(&client, id.try_get_value()).await.into_values().next().unwrap_or(Err(Error::Missing))
    });
    let positions = group.then("Read lag", async |client, group| lag::positions(&client, &group).await);
    let figures = move || {
        let group = group.get()?;
        Some(facts(vec![
            ("State", state(&group.state)),
            ("Lag", Cell::total(positions.get().map(|it| it.iter().filter_map(Position::lag).collect()), Cell::count)),
            ("Members", Cell::count(group.members.len())),
            ("Protocol", Cell::text(kind(group.kind, &group.protocol_type))),
            ("Assignor", if group.assignor.is_empty() { Cell::none() } else { Cell::text(&group.assignor) }),
            ("Coordinator", cluster.begin("").coordinator(&group.id).map_or_else(Cell::none, Cell::id)),
        ]))
    };
    let obstacle = Signal::derive(move || match group.get() {
        Some(group) => cluster.obstacle(ApiKey::DeleteGroups, group.rights.missing(Operation::DELETE, "this group")),
        None => Some(String::new()),
    });
    let form = move || Form::of(DeleteGroups::new([id.get_value()])).then(cluster.href(&["groups"]));
    let exists = Memo::new(move |_| group.data.read().is_some() || group.state.error.read().is_none());
    view! {
        <Heading title=id.get_value() under=("Groups".into(), cluster.href(&["groups"]))>
            <ChangeButton cluster label="Delete group" class="danger" obstacle form />
        </Heading>
        {problem(group.state)}
        {figures}
        <Show when=move || exists.get()>
            <h2>"Partitions"</h2>
            {problem(positions.state)}
            {partitions(cluster, group, positions)}
            <h2>"Members"</h2>
            {members(group)}
        </Show>
    }
    .into_any()
}

fn partitions(cluster: Cluster, group: Query<Group>, positions: Query<Vec<Position>>) -> AnyView {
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
                    Cell::link(&partition.topic, cluster.href(&["topics", &partition.topic])),
                    Cell::id(partition.index),
                    owners
                        .get(&partition.to_string())
                        .map_or_else(Cell::none, |member| Cell::text(&member.client_id).title(&member.id)),
                    lost.unwrap_or_default(),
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
        Column::text("Note", 12),
        Column::number("Committed", 8),
        Column::number("End", 8),
        Column::number("Lag", 8),
    ];
    let empty = "It has no commits or assignments on topics that you may describe.";
    view! { <Table noun="partition" columns rows empty from=vec![positions.state] /> }.into_any()
}

fn members(group: Query<Group>) -> AnyView {
    let row = |member: &Member| {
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
            ],
        )
    };
    let rows = Signal::derive(move || Some(group.get()?.members.iter().map(row).collect()));
    let columns = vec![
        Column::wide("Client"),
        Column::text("Host", 9),
        Column::wide("Member id"),
        Column::text("Instance", 8),
        Column::wide("Assignment"),
    ];
    view! { <Table noun="member" prefix="member-" columns rows empty="No consumer is in the group now." from=vec![group.state] /> }.into_any()
}
