use std::collections::BTreeSet;

use kwire_shared::{
    admin::{
        groups::{self, Listed},
        lag,
    },
    health::Metric,
    schema::{ApiKey, Operation},
    units::some_of,
};
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{
        Heading,
        cell::Cell,
        change_button, notice,
        table::{Column, Row, Table},
        trouble::{explained, problem},
    },
    query::Query,
};

pub fn page(cluster: Cluster) -> AnyView {
    let listing = Query::new(cluster, "List groups", async |client| groups::list(&client).await);
    let described = listing.then("Describe groups", async |client, it| Ok(groups::describe_listed(&client, &it).await));
    let lags = listing.then("Read lag", async |client, listing| {
        let commits = lag::commits_listed(&client, &listing).await;
        Ok((lag::totals(&client, &commits).await, commits))
    });
    let rows = Signal::derive(move || {
        let (listing, described, lags) = (listing.get()?, described.get(), lags.get());
        let row = |(id, listed): (&String, &Listed)| {
            let group = described.as_ref().map(|described| described.get(id));
            let members = match group {
                None => Cell::loading(),
                Some(group) => group.map_or_else(Cell::none, |it| {
                    it.as_ref().map_or_else(Cell::failed, |it| Cell::count(it.members.len()))
                }),
            };
            let outlook = cluster.series.read_untracked().outlook(id);
            let said = listed.state.as_ref().or_else(|| Some(&group??.as_ref().ok()?.state));
            let commits =
                lags.as_deref().and_then(|(_, commits)| commits.get(id)).into_iter().flatten().flat_map(|it| it.keys());
            Row::new(
                id,
                vec![
                    Cell::link(if id.is_empty() { "(empty id)" } else { id }, cluster.group_href(id)),
                    said.map_or_else(|| members.clone(), |it| state(it)),
                    Cell::text(kind(listed.kind.as_deref().unwrap_or("classic"), &listed.protocol_type)),
                    Cell::text(some_of(BTreeSet::from_iter(commits.map(|partition| &partition.topic)))),
                    members,
                    Cell::total(
                        lags.as_deref().map(|(totals, _)| totals.get(id).cloned().unwrap_or_default()),
                        Cell::count,
                    ),
                    Cell::trend(Metric::Lag, id),
                    Cell::behind(outlook),
                    Cell::catching_up(outlook),
                ],
            )
        };
        Some(listing.groups.iter().map(row).collect())
    });
    let columns = vec![
        Column::wide("Id"),
        Column::text("State", 8),
        Column::text("Protocol", 11),
        Column::wide("Topics"),
        Column::number("Members", 6),
        Column::number("Lag", 7),
        Column::aside("Lag trend", 6),
        Column::number("Behind by", 8),
        Column::number("Catches up", 9),
    ];
    let blind_spot = Memo::new(move |_| match listing.get().and_then(|listing| listing.failed.clone().pop_first()) {
        Some((broker, error)) => Some(format!("The groups of broker {broker} are missing. {}", explained(&error))),
        None => cluster.missing_acl(Operation::DESCRIBE).map(|acl| {
            format!("These are only the groups that you may describe. To see all: {}.", acl.replacen('N', "n", 1))
        }),
    });
    view! {
        <Heading title="Groups">{change_button(cluster, "Set offsets", "", (ApiKey::OffsetCommit, None), || super::group::reset(None))}</Heading>
        {problem(listing.state)}
        {move || blind_spot.get().map(|text| notice("warn", text))}
        <Table noun="group" columns rows empty="No group was seen." from=vec![listing.state, described.state, lags.state] />
    }
    .into_any()
}

pub fn state(state: &str) -> Cell {
    Cell::badge(
        state,
        match state {
            "Stable" => "good",
            "Empty" => "",
            _ => "warn",
        },
    )
}

pub fn kind(kind: &str, protocol_type: &str) -> String {
    match (kind, protocol_type) {
        ("consumer", _) => "consumer (KIP-848)".into(),
        ("classic", "" | "consumer") => "classic".into(),
        ("classic", other) => format!("classic, {other}"),
        (other, _) => other.into(),
    }
}
