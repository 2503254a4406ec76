//! The forms that move replicas between brokers.

use kwire_shared::{
    admin::partitions::{self, Goal, Reassign, import_assignment},
    bridge::Role,
    units::parse_size,
};

use crate::{
    platform::router,
    state::{
        cluster::Cluster,
        field::{Choice, Field},
        form::{Form, fields},
        route::Page,
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Balance,
    ReplicationFactor,
    Drain,
}

/// A link can fill it in with `topics`, `goal` and `number`.
pub fn form(cluster: Cluster, topics: &str) -> Form {
    let aims = [
        ("Balance the brokers", Aim::Balance),
        ("Change the replication factor", Aim::ReplicationFactor),
        ("Drain a broker", Aim::Drain),
    ];
    let linked = aims.iter().find(|(name, _)| name.ends_with(&router::param("goal"))).map_or(Aim::Balance, |it| it.1);
    let fields = fields! {
        aim: Choice::one_of("Goal", aims).initial(linked).hint("Racks are kept apart, and as little is copied as will do."),
        number: Field::line("Factor or broker id").initial(router::param("number")).hint("Balancing needs none."),
        topics: Field::line("Topics")
            .initial(format!("{topics}{}", router::param("topics")))
            .hint("With spaces between. Empty takes all."),
        throttle: throttle(cluster),
    };
    let form = Form::new("Plan a reassignment", fields, |form| {
        let goal = match form.aim.chosen() {
            Aim::Balance => Goal::Balance,
            Aim::ReplicationFactor => Goal::ReplicationFactor(form.number.needed()?),
            Aim::Drain => Goal::Drain(form.number.needed()?),
        };
        Ok(Reassign::new(goal, form.topics.words(), form.throttle.parsed(parse_size)?))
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
        throttle: throttle(cluster),
    };
    let form = Form::new("Import a reassignment", fields, |form| {
        let assignment = form.file.imported(|text| import_assignment(text, form.which.chosen()))?;
        Ok(Reassign::new(Goal::Exactly(assignment), Vec::new(), form.throttle.parsed(parse_size)?))
    });
    form.then(moves_href(cluster))
}

fn throttle(cluster: Cluster) -> Field {
    let field = Field::line("Throttle");
    if cluster.role < Role::Admin {
        return field.hint("A throttle is a broker config, which needs the role admin.");
    }
    field.initial("50 MiB").hint("Per second and broker, or empty for none. It is lifted when the copying is done.")
}

fn moves_href(cluster: Cluster) -> String {
    router::with_param(cluster.href(Page::Partitions), "tab", "reassignments")
}
