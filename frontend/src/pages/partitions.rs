use kwire_shared::{
    admin::{
        log_dirs,
        partitions::{
            self, CancelReassignments, Choice, ClearThrottles, Elect, Goal, Moving, Reassign, import_assignment,
            write_assignment,
        },
    },
    bridge::Role,
    client::{Error, Metadata, Partition, PartitionState},
    schema::{ApiKey, ConfigResource, Operation},
    units,
};
use leptos::prelude::*;

use crate::{
    browser,
    cluster::Cluster,
    components::{
        ChangeButton, Heading,
        cell::Cell,
        change_button,
        form::{Form, Input, Values},
        sections,
        table::{Column, Row, Table},
        trouble::problem,
    },
    query::Query,
    router,
};

pub const MOVE: (ApiKey, Option<Operation>) = (ApiKey::AlterPartitionReassignments, Some(Operation::ALTER));

pub fn page(cluster: Cluster) -> AnyView {
    let metadata = Query::new(cluster, "List partitions", async |client| client.metadata(None).await);
    let show = move |tab| if tab == "All" { all(cluster, metadata) } else { reassignments(cluster, metadata) };
    let obstacle = Signal::derive(move || {
        cluster.config_obstacle(ConfigResource::BROKER, cluster.missing_acl(Operation::ALTER_CONFIGS))
    });
    view! {
        <Heading title="Partitions">
            {change_button(cluster, "Elect leaders", "", (ApiKey::ElectLeaders, Some(Operation::ALTER)), elect)}
            <ChangeButton cluster label="Lift throttles" obstacle form=|| Form::of(ClearThrottles::everywhere()) />
            {change_button(cluster, "Import reassignment", "", MOVE, move || import(cluster).then(moves_href(cluster)))}
            {change_button(cluster, "Reassign", "primary", MOVE, move || reassign(cluster, ""))}
        </Heading>
        {problem(metadata.state)}
        {sections(&["All", "Reassignments"], show)}
    }
    .into_any()
}

fn moves_href(cluster: Cluster) -> String {
    router::with_param(cluster.href(&["partitions"]), "tab", "reassignments")
}

fn all(cluster: Cluster, metadata: Query<Metadata>) -> AnyView {
    let rows = Signal::derive(move || {
        let (list, moving) = (cluster.href(&["topics"]), cluster.moving.read());
        let row = |(key, state): (Partition, &PartitionState)| {
            let is_displaced = state.leader.is_some() && state.leader.as_ref() != state.replicas.first();
            Row::new(
                &key,
                vec![
                    Cell::link(&key.topic, router::below(&list, &key.topic)),
                    Cell::id(key.index),
                    super::topics::health(&moving, &key.topic, [state]),
                    state.leader.map_or_else(Cell::none, Cell::id),
                    if is_displaced { Cell::badge("Not preferred", "warn") } else { Cell::default() },
                    Cell::ids(&state.replicas),
                    Cell::ids(&state.isr),
                ],
            )
        };
        Some(partitions::states(&*metadata.get()?).map(row).collect())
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
        Column::wide("Topic"),
        Column::text("Partition", 6),
        Column::text("Health", 11),
        Column::text("Leader", 5),
        Column::text("Note", 9),
        Column::text("Replicas", 8),
        Column::text("In sync", 8),
    ];
    view! {
        <Table noun="partition" columns rows empty="There is no topic that you may see." from=vec![metadata.state]>
            <button class="small" on:click=save>"Save the assignment"</button>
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
                .unless(cluster.obstacle(MOVE.0, cluster.missing_acl(Operation::ALTER)));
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
    view! {
        {problem(moving.state)}
        <Table noun="reassignment" prefix="moving-" columns rows empty="Nothing is being reassigned." from=vec![moving.state]>
            {change_button(cluster, "Cancel all", "small", MOVE, || Form::of(CancelReassignments::new(Vec::new())))}
        </Table>
    }.into_any()
}

fn throttle(cluster: Cluster) -> Input {
    if cluster.role < Role::Admin {
        return Input::line("Throttle", "", "A throttle is a broker config, which needs the role admin.");
    }
    Input::line(
        "Throttle",
        "50 MiB",
        "Per second and broker, or empty for none. It is lifted when the copying is done.",
    )
}

fn rate(values: &Values) -> Result<Option<i64>, Error> {
    values.parsed("Throttle", units::parse_size)
}

/// A link can fill it in with `topics`, `goal` and `number`.
pub fn reassign(cluster: Cluster, topics: &str) -> Form {
    const GOALS: [&str; 3] = ["Balance the brokers", "Change the replication factor", "Drain a broker"];
    let goal = GOALS.into_iter().find(|goal| goal.ends_with(&router::param("goal"))).unwrap_or(GOALS[0]);
    let inputs = vec![
        Input::one_of(
            "Goal",
            GOALS.map(String::from).into(),
            goal,
            "Racks are kept apart, and as little is copied as will do.",
        ),
        Input::line("Factor or broker id", router::param("number"), "Balancing needs none."),
        Input::line("Topics", format!("{topics}{}", router::param("topics")), "With spaces between. Empty takes all."),
        throttle(cluster),
    ];
    let form = Form::new("Plan a reassignment", inputs, |values| {
        let goal = match GOALS.iter().position(|goal| *goal == values.text("Goal")) {
            Some(1) => Goal::ReplicationFactor(values.needed("Factor or broker id")?),
            Some(2) => Goal::Drain(values.needed("Factor or broker id")?),
            _ => Goal::Balance,
        };
        Ok(Reassign::new(goal, values.words("Topics"), rate(values)?))
    });
    form.then(moves_href(cluster))
}

fn import(cluster: Cluster) -> Form {
    let inputs = vec![
        Input::file("Reassignment", "The JSON of kafka-reassign-partitions, or all that it printed."),
        Input::choice("Assignment", &["The only one", "Proposed", "Current"], "With --generate, that tool prints two."),
        throttle(cluster),
    ];
    Form::new("Import a reassignment", inputs, |values| {
        let choice = match values.text("Assignment").as_str() {
            "Proposed" => Some(Choice::Proposed),
            "Current" => Some(Choice::Current),
            _ => None,
        };
        let assignment = values.noted(import_assignment(&values.verbatim("Reassignment"), choice)?);
        Ok(Reassign::new(Goal::Exactly(assignment), Vec::new(), rate(values)?))
    })
}

fn elect() -> Form {
    let inputs = vec![
        Input::one_of(
            "Kind",
            vec!["Preferred".into(), "Unclean".into()],
            if router::param("kind") == "Unclean" { "Unclean" } else { "Preferred" },
            "Unclean is for partitions with no leader, and can lose records.",
        ),
        Input::line("Topics", "", "With spaces between. Empty takes all."),
    ];
    Form::new("Elect leaders", inputs, |values| {
        Ok(if values.text("Kind") == "Unclean" { Elect::unclean } else { Elect::preferred }(values.words("Topics")))
    })
}
