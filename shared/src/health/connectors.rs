//! The rule about Kafka Connect.

use super::{Gap, Judge, Severity, fix::Remedy, whole};
use crate::{
    admin::connect::{Connector, State},
    units::{plural, some_of},
};

pub(super) fn failed(judge: &mut Judge) -> Result<(), Gap> {
    let connects = &judge.series.connects;
    let all = || connects.values().flatten().flatten();
    for connector in all().filter(|it| it.state() == State::Failed) {
        let id = &connector.id;
        let is_ambiguous = connects.len() > 1 && all().any(|it| it.id.name == id.name && it.id != *id);
        let subject = if is_ambiguous { format!("{}/{id}", id.connect) } else { id.name.clone() };
        let evidence = connector.cause().map_or("Its worker gives no reason.".into(), |cause| format!("{cause:.500}"));
        judge.raise(Severity::Warning, &subject, title(connector, &subject), evidence, Remedy::SeeConnector(id));
    }
    let unread = Vec::from_iter(connects.iter().filter_map(|(name, it)| Some((name, it.as_ref().err()?))));
    if !unread.is_empty() {
        let title = format!("The connectors of {} cannot be read", some_of(unread.iter().map(|(name, _)| name)));
        judge.raise(
            Severity::Warning,
            "",
            title,
            some_of(unread.iter().map(|(_, error)| error)),
            Remedy::SeeConnectors,
        );
    }
    whole(connects.values())
}

fn title(connector: &Connector, name: &str) -> String {
    let (failed, all) = (connector.failures().count(), connector.tasks.len());
    match connector.own.state == State::Failed || failed == all {
        true => format!("The connector {name} has failed"),
        false => format!("{failed} of {} of the connector {name} failed", plural(all, "task")),
    }
}
