//! A group's members, each with its share of the lag.

use kwire_shared::{
    admin::{
        groups::{Member, RemoveMembers},
        lag::{self, Position},
    },
    client::Partition,
};
use leptos::prelude::*;

use super::subject::Subject;
use crate::components::{
    cell::Cell,
    table::{Column, Row, Table},
};

pub fn table(subject: Subject) -> AnyView {
    let Subject { cluster, group, positions, .. } = subject;
    let obstacle = Memo::new(move |_| cluster.obstacle_on(RemoveMembers::needs(), group.get()?.rights));
    let row = move |id: &str, member: &Member| {
        let total = positions.get().map(|all| lag::total(member.assignment.iter().filter_map(|key| find(&all, key))));
        let cells = vec![
            subject.status(&member.assignment),
            Cell::text(&member.client_id),
            Cell::mono(member.host.trim_start_matches('/')),
            Cell::mono(&member.id),
            member.instance_id.as_ref().map_or_else(Cell::none, Cell::text),
            Cell::text(assignment(member)),
            Cell::total(total, Cell::count),
            Cell::change("Remove", RemoveMembers::new(id, vec![member.id.clone()])).unless(obstacle.get()),
        ];
        Row::new(&member.id, cells)
    };
    let rows = Signal::derive(move || {
        group.get().map(|group| group.members.iter().map(|member| row(&group.id, member)).collect())
    });
    let columns = vec![
        Column::text("Status", 9).exported_last(),
        Column::wide("Client"),
        Column::text("Host", 9),
        Column::wide("Member id"),
        Column::text("Instance", 6),
        Column::wide("Assignment"),
        Column::number("Lag", 7).exported_last(),
        Column::aside("Action", 6),
    ];
    let empty = "No consumer is in the group now.";
    view! { <Table noun="member" prefix="member-" columns rows empty from=vec![group.state] /> }.into_any()
}

fn find<'a>(positions: &'a [Position], partition: &Partition) -> Option<&'a Position> {
    positions.get(positions.binary_search_by(|it| it.partition.cmp(partition)).ok()?)
}

fn assignment(member: &Member) -> String {
    let topics = Partition::by_topic(&member.assignment).map(|(topic, run)| {
        format!("{topic}: {}", Vec::from_iter(run.iter().map(|partition| partition.index.to_string())).join(", "))
    });
    Vec::from_iter(topics).join("; ")
}
