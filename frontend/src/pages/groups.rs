//! The list of groups, worst first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use futures::future::join_all;
use kwire_shared::{
    admin::{
        fetch::{self, Next},
        groups::{self, GroupKind, Listed, Listing, ResetOffsets},
        lag,
    },
    bridge::Role,
    client::{Client, Partition},
    health::{Metric, Status, Verdict},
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
        offsets, status,
        trouble::{explained, problem},
    },
    platform::browser,
    state::{cluster::Cluster, query::Query, route::Page},
};

/// Each takes a Fetch, so that the ages of many groups fill in over several refreshes.
const MEASURED_AT_ONCE: usize = 4;

/// When the record at a commit was written, where that has been asked.
type Written = BTreeMap<(Partition, i64), Option<i64>>;

pub fn page(cluster: Cluster) -> AnyView {
    let listing = Query::new(cluster, "List groups", async |client| groups::list(&client).await);
    let described =
        listing.at_once("Describe groups", async |client, it| Ok(groups::describe_listed(&client, &it).await));
    let lags = listing.at_once("Read lag", async |client, it| Ok(lag::totals_listed(&client, &it).await));
    let written = RwSignal::new(Written::new());
    let measured = lags.then("Read the next records", async move |client, _| {
        let Some((listing, known)) = listing.data.get_untracked().zip(written.try_get_untracked()) else {
            return Ok(());
        };
        if cluster.role >= Role::Reader {
            written.try_set(measure(&client, oldest_commits(cluster, &listing), known).await);
        }
        Ok(())
    });
    let rows = Signal::derive(move || {
        let (listing, described, lags, watch) = (listing.get()?, described.get(), lags.get(), cluster.watch.get());
        let verdict = |id: &str| watch.as_ref()?.verdicts.get(id);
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
                    verdict(id).map_or_else(Cell::loading, |it| status::badge(it.main.status).title(&it.main.verdict)),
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
                    verdict(id).map_or_else(Cell::none, |verdict| behind(verdict, &written.read())),
                    Cell::catching_up(outlook),
                ],
            )
        };
        let mut groups = Vec::from_iter(&listing.groups);
        groups.sort_by_cached_key(|(id, _)| rank(verdict(id)));
        Some(groups.into_iter().map(row).collect())
    });
    let columns = vec![
        Column::text("Status", 9).exported_last(),
        Column::wide("Id"),
        Column::text("State", 5),
        Column::text("Protocol", 6).minor(),
        Column::text("Topics", 8),
        Column::number("Members", 5),
        Column::number("Lag", 6),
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

/// One partition is looked at, so another may be further behind.
fn behind(verdict: &Verdict, written: &Written) -> Cell {
    let Some(furthest) = verdict.furthest_behind() else { return Cell::none() };
    let written_ms = written.get(&(furthest.partition.clone(), furthest.commit)).copied().flatten();
    status::at_least(furthest.behind_ms.max(written_ms.map_or(0, |ms| browser::unix_ms().saturating_sub(ms))))
}

/// The commit that is furthest behind in each group, worst group first.
fn oldest_commits(cluster: Cluster, listing: &Listing) -> Vec<(Partition, i64)> {
    let Some(watch) = cluster.watch.get_untracked() else { return Vec::new() };
    let has_offsets = listing.groups.iter().filter(|(_, it)| it.group_kind() != Some(GroupKind::Share));
    let mut verdicts = Vec::from_iter(has_offsets.filter_map(|(id, _)| watch.verdicts.get(id)));
    verdicts.sort_by_cached_key(|verdict| rank(Some(verdict)));
    verdicts.into_iter().filter_map(Verdict::furthest_behind).map(|it| (it.partition.clone(), it.commit)).collect()
}

/// Keeps what is known of these commits, and adds the first few that are not.
async fn measure(client: &Client, commits: Vec<(Partition, i64)>, known: Written) -> Written {
    let ask = async |key: &(Partition, i64)| match fetch::next_record(client, &key.0, key.1).await {
        Ok(Next::Record { unix_ms }) => (key.clone(), unix_ms),
        _ => (key.clone(), None),
    };
    let asked = join_all(commits.iter().filter(|key| !known.contains_key(key)).take(MEASURED_AT_ONCE).map(ask)).await;
    commits.iter().filter_map(|key| Some((key.clone(), *known.get(key)?))).chain(asked).collect()
}
