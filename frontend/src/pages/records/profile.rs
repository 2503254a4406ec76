//! What a topic's records are like, from the latest or from all of them.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use kwire_shared::{
    admin::{
        browse::{Processor, Start, Tally, span},
        schemas,
    },
    client::{Client, Error},
    records::{
        framing::{SchemaId, Side},
        job::{Done, Job, Output},
        profile::{COUNTED_KEYS, Profile},
    },
    units::{count, plural, size, some_of},
};
use leptos::prelude::*;

use super::Place;
use crate::{
    components::{cell::Cell, facts, notice, sentence, tabs},
    features::{
        record::beginning,
        search::{Asked, Search},
        trouble::explained,
    },
    platform::router,
    state::{route::Page, task::Task},
};

pub const PARAM: &str = "profile";
const SAMPLE: i64 = 100_000;
const SHOWN_PARTITIONS: usize = 20;

struct Report {
    profile: Profile,
    /// Whether every record of the topic is in it, but for the problems.
    is_whole: bool,
    problems: Vec<String>,
    partitions: usize,
    /// Under the subjects that are called after the topic.
    versions: BTreeMap<(Side, SchemaId), i32>,
}

pub fn view(place: Place, is_whole: bool) -> AnyView {
    let (tally, report) = (RwSignal::new(Tally::default()), RwSignal::new(None));
    Task::new().run(async move { report.set(Some(read(place, is_whole, tally).await.map(Arc::new))) });
    let choose = |tab: usize| router::set_param(PARAM, ["sample", "whole"][tab]);
    let content = move || match report.get() {
        None => view! {
            <p class="actions" role="status">
                <progress
                    aria-label="Profile"
                    value=move || tally.with(|it| (it.total > 0).then(|| it.fraction()))
                ></progress>
                <span class="muted">
                    {move || format!("{} read.", plural(tally.read().seen, "record"))} " "
                    {move || tally.read().trouble.as_ref().map(sentence)}
                </span>
            </p>
        }
        .into_any(),
        Some(Err(error)) => notice("bad", explained(&error)),
        Some(Ok(report)) => shown(place, &report),
    };
    view! {
        <section class="panel padded profile" aria-label="Profile">
            {tabs(
                vec![format!("The latest {}", count(SAMPLE)), "The whole topic".into()],
                Signal::stored(is_whole.into()),
                choose,
            )}
            {content}
        </section>
    }
    .into_any()
}

async fn read(place: Place, is_whole: bool, tally: RwSignal<Tally>) -> Result<Report, Error> {
    let client = place.cluster.begin("Profile the topic");
    let search = Search::open(&client, &place.setup(), &Asked::new(Start::Oldest)).await?;
    let is_whole = is_whole || span(&search.ranges()) <= SAMPLE;
    let ranges = if is_whole { search.ranges() } else { search.view.latest(SAMPLE) };
    let (mut pass, worker) = (search.pass(ranges, Output::Profile), search.workers.first());
    while pass.next(worker).await?.is_some() {
        tally.set(pass.tally().clone());
    }
    let (Done::Profile(profile), _) = worker.work(Job::Summary, Bytes::new()).await? else {
        return Err(Error::Missing);
    };
    let has_registry = place.cluster.info.read_value().registry && !profile.schemas.is_empty();
    Ok(Report {
        versions: if has_registry {
            versions(&client.within(Client::TIMEOUT), &search.view.topic).await
        } else {
            <_>::default()
        },
        profile: *profile,
        is_whole,
        problems: search.view.notes.iter().chain(pass.tally().problems()).cloned().collect(),
        partitions: search.view.extents.len(),
    })
}

/// An id whose version cannot be had is shown as an id.
async fn versions(client: &Client, topic: &str) -> BTreeMap<(Side, SchemaId), i32> {
    let mut versions = BTreeMap::new();
    for side in Side::BOTH {
        let ids = schemas::ids(client, &side.subject(topic)).await.unwrap_or_default();
        versions.extend(ids.into_iter().map(|(version, id)| ((side, id), version)));
    }
    versions
}

fn shown(place: Place, report: &Report) -> AnyView {
    let (profile, total) = (&report.profile, report.profile.total());
    let problems = (!report.problems.is_empty())
        .then(|| notice("warn", format!("Not everything is in it: {}.", some_of(&report.problems))));
    if total.records == 0 {
        return (problems, view! { <p class="muted">"No record was found."</p> }).into_any();
    }
    let reach = match report.is_whole {
        true => "Of the whole topic.",
        false => "Of a sample: the latest records, with each partition's share as in the whole.",
    };
    let share = |records: u64| Cell::count(records).share(records as f64, Some(total.records as f64));
    let sizes = profile
        .sizes
        .iter()
        .map(|(&power, &records)| [Cell::text(format!("Under {}", size(1 << power))), share(records)]);
    let mut partitions = Vec::from_iter(&profile.partitions);
    partitions.sort_by_key(|(_, it)| std::cmp::Reverse(it.records));
    let fullest = if partitions.len() > SHOWN_PARTITIONS { "The fullest partitions" } else { "Partition" };
    let partitions = partitions
        .into_iter()
        .take(SHOWN_PARTITIONS)
        .map(|(&index, it)| [Cell::id(index), share(it.records), Cell::size(it.bytes as i64)]);
    let codecs = profile
        .codecs
        .iter()
        .map(|(name, it)| [Cell::text(name), Cell::count(it.count), Cell::size(it.stored_bytes as i64)]);
    let record = |partition, offset| place.cluster.href(Page::Record(place.topic.get_value(), partition, offset));
    let keys = profile.hot_keys.iter().map(|it| {
        [
            Cell::link(beginning(&it.text, 200), record(it.partition, it.offset)),
            share(it.records),
            Cell::id(it.partition),
        ]
    });
    let schemas = profile.schemas.iter().map(|&(side, id, records)| {
        let subject = side.subject(&place.topic.read_value());
        let name = match report.versions.get(&(side, id)) {
            Some(version) => {
                Cell::link(format!("{subject}, version {version}"), place.cluster.href(Page::Subject(subject)))
            }
            None => Cell::text(format!("Of the {}", side.name())),
        };
        [name, Cell::text(id), share(records)]
    });
    view! {
        {problems}
        {facts(figures(place, report))}
        <div class="tables">
            {table(["Hot key", "Records", "Partition"], keys, "No key stands out.")}
            {table([fullest, "Records", "Size"], partitions, "")} {table(["Size of a record", "Records"], sizes, "")}
            {table(["Codec", "Batches", "Stored"], codecs, "")}
            {table(["Schema", "Id", "Records"], schemas, "No record names a schema.")}
        </div>
        <p class="footnote">
            {reach}
            " Sizes are of keys, values and headers before compression. Skew is the fullest partition's records over the mean."
            {(profile.undercount > 0)
                .then(|| format!(" A hot key's count may be up to {} too low.", count(profile.undercount as i64)))}
            {profile.has_more_schemas.then_some(" There are more schemas than are counted.")}
        </p>
    }
    .into_any()
}

fn figures(place: Place, Report { profile, partitions, .. }: &Report) -> Vec<(&'static str, Cell)> {
    let total = profile.total();
    let times = |part: u64, whole: f64| Cell::text(format!("{:.1}×", part as f64 / whole.max(f64::MIN_POSITIVE)));
    let (stored, batches) =
        profile.codecs.values().fold((0, 0), |sums, it| (sums.0 + it.stored_bytes, sums.1 + it.count));
    let fullest = profile.partitions.values().map(|it| it.records).max().unwrap_or(0);
    let largest = profile.largest.map_or_else(Cell::none, |(bytes, partition, offset)| {
        Cell::link(size(bytes as i64), place.cluster.href(Page::Record(place.topic.get_value(), partition, offset)))
    });
    vec![
        ("Records", Cell::count(total.records)),
        ("Mean size", Cell::size((total.bytes / total.records) as i64)),
        ("Largest", largest),
        ("Different keys", profile.distinct_keys.map_or_else(|| Cell::count(COUNTED_KEYS).or_more(), Cell::count)),
        ("With no key", Cell::count(profile.null_keys)),
        ("Tombstones", Cell::count(profile.tombstones)),
        ("Compression", times(profile.in_batches.bytes, stored as f64)),
        ("Records a batch", Cell::count(profile.in_batches.records / batches.max(1))),
        ("Skew", times(fullest, total.records as f64 / *partitions as f64)),
    ]
}

fn table<const N: usize>(
    labels: [&'static str; N],
    rows: impl Iterator<Item = [Cell; N]>,
    empty: &'static str,
) -> AnyView {
    let cells = |row: [Cell; N]| Vec::from(row.map(|cell| view! { <td>{cell.view()}</td> }));
    let rows = Vec::from_iter(rows.map(|row| view! { <tr>{cells(row)}</tr> }));
    let note = rows.is_empty().then(|| {
        view! {
            <tr>
                <td class="muted" colspan=N>
                    {empty}
                </td>
            </tr>
        }
    });
    view! {
        <div class="steps" tabindex="0">
            <table aria-label=labels[0]>
                <thead>
                    <tr>{Vec::from(labels.map(|label| view! { <th>{label}</th> }))}</tr>
                </thead>
                <tbody>{rows} {note}</tbody>
            </table>
        </div>
    }
    .into_any()
}
