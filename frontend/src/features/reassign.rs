//! The forms that move replicas between brokers.

use kwire_shared::{
    admin::partitions::{self, Goal, Reassign, import_assignment},
    units::parse_size,
};

use crate::{
    features::pickers,
    platform::router,
    state::{
        cluster::Cluster,
        field::{Choice, Field, Measure},
        form::{Form, fields},
        route::Page,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Replicas,
    Bytes,
    ReplicationFactor,
    Drain,
}

/// A link can fill it in with `topics`, `goal` and `number`.
pub fn form(cluster: Cluster, topics: &str) -> Form {
    let aim = match router::param("goal").as_str() {
        "bytes" => Aim::Bytes,
        goal if goal.ends_with("factor") => Aim::ReplicationFactor,
        goal if goal.ends_with("broker") => Aim::Drain,
        _ => Aim::Replicas,
    };
    planning(cluster, aim, &format!("{topics}{}", router::param("topics")), &router::param("number"))
}

/// With no broker, it asks for one.
pub fn drain(cluster: Cluster, broker: Option<i32>) -> Form {
    planning(cluster, Aim::Drain, "", &broker.map(|id| id.to_string()).unwrap_or_default())
}

fn planning(cluster: Cluster, first: Aim, topics: &str, number: &str) -> Form {
    let aims = [
        ("Balance the number of replicas", Aim::Replicas),
        ("Balance the bytes on disk", Aim::Bytes),
        ("Change the replication factor", Aim::ReplicationFactor),
        ("Drain a broker", Aim::Drain),
    ];
    let aim =
        Choice::one_of("Goal", aims).initial(first).hint("Racks are kept apart, and as little is copied as will do.");
    let given = |own: Aim| if own == first { number } else { "" };
    let factor = Field::whole_number("Replication factor", 1..=i16::MAX.into()).unit("replicas of each partition");
    let fields = fields! {
        aim: aim.clone(),
        factor: factor.initial(given(Aim::ReplicationFactor)).when(aim.is(|it| it == Aim::ReplicationFactor)),
        broker: pickers::broker("Broker").initial(given(Aim::Drain)).when(aim.is(|it| it == Aim::Drain)),
        topics: pickers::topics("Topics").initial(topics).hint("Empty takes all."),
        throttle: throttle(),
    };
    let form = Form::new("Plan a reassignment", fields, |form| {
        let (topics, throttle) = (form.topics.words(), form.throttle.parsed(parse_size)?);
        let goal = match form.aim.chosen() {
            Aim::Bytes => return Ok(Reassign::balancing_bytes(topics, throttle)),
            Aim::Replicas => Goal::Balance,
            Aim::ReplicationFactor => Goal::ReplicationFactor(form.factor.needed()?),
            Aim::Drain => Goal::Drain(form.broker.needed()?),
        };
        Ok(Reassign::new(goal, topics, throttle))
    });
    form.then(moves_href(cluster))
}

pub fn import(cluster: Cluster) -> Form {
    let assignments = [
        ("The only one", None),
        ("Proposed", Some(partitions::Choice::Proposed)),
        ("Current", Some(partitions::Choice::Current)),
    ];
    let fields = fields! {
        file: Field::file("Reassignment").hint("The JSON of kafka-reassign-partitions, or all that it printed."),
        which: Choice::one_of("Assignment", assignments).hint("With --generate, that tool prints two."),
        throttle: throttle(),
    };
    let form = Form::new("Import a reassignment", fields, |form| {
        let assignment = form.file.imported(|text| import_assignment(text, form.which.chosen()))?;
        Ok(Reassign::new(Goal::Exactly(assignment), Vec::new(), form.throttle.parsed(parse_size)?))
    });
    form.then(moves_href(cluster))
}

fn throttle() -> Field {
    let field = Field::amount("Throttle", Measure::Size).initial("50 MiB").unit("a second on each broker");
    field.hint("It is lifted when the copying is done. Empty is no throttle.")
}

fn moves_href(cluster: Cluster) -> String {
    router::with_param(cluster.href(Page::Partitions), "tab", "reassignments")
}
