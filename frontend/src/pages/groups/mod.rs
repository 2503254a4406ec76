//! The list of groups, worst first.

mod ages;

use std::{cmp::Reverse, collections::BTreeSet};

use kwire_shared::{
    admin::{
        groups::{self, Listed, ResetOffsets},
        lag,
    },
    bridge::Role,
    health::{Metric, Status, Verdict},
    schema::Rights,
    units::some_of,
};
use leptos::prelude::*;

use self::ages::Ages;
use crate::{
    components::{
        Heading,
        cell::Cell,
        notice,
        table::{Column, Row, Rows, Table},
    },
    features::{
        buttons::change_button,
        cells::{group_protocol, group_state},
        offsets, status,
        trouble::{explained, problem},
    },
    state::{cluster::Cluster, query::Query, route::Page},
};

pub fn page(cluster: Cluster) -> AnyView {
    let listing = Query::new(cluster, "List groups", async |client| groups::list(&client).await);
    let described =
        listing.at_once("Describe groups", async |client, it| Ok(groups::describe_listed(&client, &it).await));
    let lags = listing.at_once("Read lag", async |client, it| Ok(lag::totals_listed(&client, &it).await));
    let ages = RwSignal::new(Ages::default());
    let measured = lags.then("Read the next records", async move |client, _| {
        let (listing, watch) = (listing.data.try_get_untracked().flatten(), cluster.watch.get_untracked());
        if let (Some(listing), Some(watch), Some(known)) = (listing, watch, ages.try_get_untracked())
            && cluster.role >= Role::Reader
        {
            ages.try_set(known.renewed(&client, &watch, &listing).await);
        }
        Ok(())
    });
    let rows = Signal::derive(move || {
        let (listing, described, lags, watch) = (listing.get()?, described.get(), lags.get(), cluster.watch.get());
        let (mut groups, ages) = (Vec::from_iter(listing.groups.clone()), ages.get());
        groups.sort_by_cached_key(|(id, _)| rank(watch.as_ref().and_then(|watch| watch.verdicts.get(id))));
        let row = move |(id, listed): &(String, Listed)| {
            let verdict = watch.as_ref().and_then(|watch| watch.verdicts.get(id));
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
                    verdict.map_or_else(Cell::loading, |it| status::badge(it.main.status).title(&it.main.verdict)),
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
                    watch.as_ref().map_or_else(Cell::loading, |watch| ages.cell(watch, id)),
                    Cell::catching_up(outlook),
                ],
            )
        };
        Some(Rows::of(groups, row))
    });
    let columns = vec![
        Column::text("Status", 9).exported_last().vital(),
        Column::wide("Id").vital(),
        Column::text("State", 6),
        Column::text("Protocol", 6).minor(),
        Column::text("Topics", 9),
        Column::number("Members", 6),
        Column::number("Lag", 6).vital(),
        Column::aside("Lag trend", 6),
        Column::number("Behind by", 9),
        Column::number("Catches up", 8).minor(),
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
            from=vec![listing.state, described.state, lags.state, measured.state]
        />
    }
    .into_any()
}

/// Among alarms of one kind, the group that is furthest behind comes first. The rest stay in order of id.
fn rank(verdict: Option<&Verdict>) -> (Status, Reverse<i64>) {
    let status = verdict.map_or(Status::Unknown, |it| it.main.status);
    let furthest = verdict.and_then(Verdict::furthest_behind).filter(|_| status.is_alarm());
    (status, Reverse(furthest.map_or(0, |it| it.behind_ms)))
}
