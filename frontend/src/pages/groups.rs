//! The list of groups.

use std::collections::BTreeSet;

use kwire_shared::{
    admin::{
        groups::{self, Listed, ResetOffsets},
        lag,
    },
    health::Metric,
    schema::Rights,
    units::some_of,
};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        notice,
        table::{Column, Row, Table},
    },
    features::{
        buttons::change_button,
        cells::{group_protocol, group_state},
        offsets,
        trouble::{explained, problem},
    },
    state::{cluster::Cluster, query::Query, route::Page},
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
                    Cell::link(if id.is_empty() { "(empty id)" } else { id }, cluster.href(Page::Group(id.clone()))),
                    said.map_or_else(|| members.clone(), |it| group_state(it)),
                    Cell::text(group_protocol(listed.kind.as_deref().unwrap_or("classic"), &listed.protocol_type)),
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
        None => groups::list_needs().missing_acl(cluster.rights(), Rights::default()).map(|acl| {
            format!("These are only the groups that you may describe. To see all: {}.", acl.replacen('N', "n", 1))
        }),
    });
    view! {
        <Heading title="Groups">
            {change_button(cluster, "Set offsets", "", ResetOffsets::needs(), || offsets::reset(None))}
        </Heading>
        {problem(listing.state)}
        {move || blind_spot.get().map(|text| notice("warn", text))}
        <Table
            noun="group"
            columns
            rows
            empty="No group was seen."
            from=vec![listing.state, described.state, lags.state]
        />
    }
    .into_any()
}
