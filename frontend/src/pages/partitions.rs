//! All partitions, and the reassignments that are running.

use kwire_shared::{
    admin::{
        log_dirs,
        partitions::{self, CancelReassignments, ClearThrottles, Elect, Moving, Reassign, write_assignment},
    },
    client::{Metadata, Partition},
    units,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        sections,
        table::{Column, Row, Rows, Table},
    },
    features::{buttons::change_button, cells::health, pickers, reassign, trouble::problem},
    platform::{browser, router},
    state::{
        cluster::Cluster,
        field::Choice,
        form::{Form, fields},
        query::Query,
        route::Page,
    },
};

pub fn page(cluster: Cluster) -> AnyView {
    let metadata = Query::new(cluster, "List partitions", async |client| client.metadata(None).await);
    let show = move |tab| if tab == "All" { all(cluster, metadata) } else { reassignments(cluster, metadata) };
    let lift = || Form::of(ClearThrottles::everywhere());
    view! {
        <Heading title="Partitions">
            {change_button(cluster, "Elect leaders", "", Elect::needs(), elect)}
            {change_button(cluster, "Lift throttles", "", ClearThrottles::needs(), lift)}
            {change_button(cluster, "Import reassignment", "", Reassign::needs(), move || reassign::import(cluster))}
            {change_button(cluster, "Reassign", "primary", Reassign::needs(), move || reassign::form(cluster, ""))}
        </Heading>
        {problem(metadata.state)}
        {sections(&["All", "Reassignments"], show)}
    }
    .into_any()
}

fn all(cluster: Cluster, metadata: Query<Metadata>) -> AnyView {
    let rows = Signal::derive(move || {
        let (metadata, moving) = (metadata.get()?, cluster.moving.get());
        // Each topic with the place after its last row, so that no list of all partitions has to be made.
        let ends = metadata.found().scan(0, |end, topic| {
            *end += topic.partitions.len();
            Some((topic.clone(), *end))
        });
        let ends = Vec::from_iter(ends);
        Some(Rows::counted(ends.last().map_or(0, |it| it.1), move |place| {
            let (topic, end) = &ends[ends.partition_point(|it| it.1 <= place)];
            let state = &topic.partitions[place + topic.partitions.len() - end];
            let is_displaced = state.leader.is_some() && state.leader.as_ref() != state.replicas.first();
            let cells = vec![
                Cell::link(&topic.name, cluster.href(Page::topic(&topic.name))),
                Cell::id(state.index),
                health(&moving, &topic.name, [state]),
                state.leader.map_or_else(Cell::none, Cell::id),
                if is_displaced { Cell::badge("Not preferred", "warn") } else { Cell::default() },
                Cell::ids(&state.replicas),
                Cell::ids(&state.isr),
            ];
            Row::new(Partition::new(topic.name.clone(), state.index), cells)
        }))
    });
    let save = move |_| {
        let Some(metadata) = metadata.data.get_untracked() else { return };
        browser::download(
            "assignment.json",
            &write_assignment(
                &partitions::states(&metadata).map(|(key, state)| (key, state.replicas.clone())).collect(),
            ),
        );
    };
    let columns = vec![
        Column::wide("Topic").vital(),
        Column::text("Partition", 6).vital(),
        Column::text("Health", 10).vital(),
        Column::text("Leader", 5),
        Column::text("Note", 9),
        Column::text("Replicas", 8),
        Column::text("In sync", 8),
    ];
    view! {
        <Table noun="partition" columns rows empty="There is no topic that you may see." from=vec![metadata.state]>
            <button class="small" on:click=save>
                "Save the assignment"
            </button>
        </Table>
    }
    .into_any()
}

fn reassignments(cluster: Cluster, metadata: Query<Metadata>) -> AnyView {
    let moving = metadata.then("List reassignments", async |client, metadata| {
        let moving = partitions::moving(&client).await?;
        let disks = if moving.is_empty() { None } else { Some(log_dirs::disks(&client, &metadata, None).await) };
        Ok((moving, disks))
    });
    let rows = Signal::derive(move || {
        let (running, disks) = &*moving.get()?;
        let row = |(key, it): (&Partition, &Moving)| {
            let held = |id: &i32| disks.as_ref()?.0.get(id)?.as_ref().ok()?.get(key).copied();
            let total = disks
                .as_ref()
                .and_then(|disks| disks.largest(key))
                .map(|size| size.saturating_mul(it.adding.len() as i64));
            let copied: i64 = it.adding.iter().filter_map(held).sum();
            let share = total.map_or_else(Cell::none, |total| {
                let percent = (100.0 * copied as f64 / total.max(1) as f64) as i64;
                Cell::text(format!("{percent}%: {} of {}", units::size(copied), units::size(total))).order(percent)
            });
            let cancel = Cell::change("Cancel", CancelReassignments::new(vec![key.clone()]))
                .unless(cluster.obstacle(CancelReassignments::needs()));
            Row::new(
                key,
                vec![Cell::text(key).class("strong"), Cell::ids(&it.origin()), Cell::ids(&it.target()), share, cancel],
            )
        };
        Some(running.iter().map(row).collect())
    });
    let columns = vec![
        Column::wide("Partition"),
        Column::text("From", 8),
        Column::text("To", 8),
        Column::wide("Copied"),
        Column::aside("Action", 7),
    ];
    let cancel_all = || Form::of(CancelReassignments::new(Vec::new()));
    view! {
        {problem(moving.state)}
        <Table
            noun="reassignment"
            prefix="moving-"
            columns
            rows
            empty="Nothing is being reassigned."
            from=vec![moving.state]
        >
            {change_button(cluster, "Cancel all", "small", CancelReassignments::needs(), cancel_all)}
        </Table>
    }
    .into_any()
}

fn elect() -> Form {
    let fields = fields! {
        is_unclean: Choice::one_of("Kind", [("Preferred", false), ("Unclean", true)])
            .initial(router::param("kind") == "Unclean")
            .hint("Unclean is for partitions with no leader, and can lose records."),
        topics: pickers::topics("Topics").hint("Empty takes all."),
    };
    Form::new("Elect leaders", fields, |form| {
        let topics = form.topics.words();
        Ok(if form.is_unclean.chosen() { Elect::unclean(topics) } else { Elect::preferred(topics) })
    })
}
