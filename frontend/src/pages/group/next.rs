//! The record that a group reads next in one partition, beside its neighbours.

use std::{cmp::Reverse, sync::Arc};

use kwire_shared::{
    admin::browse::{self, Neighbourhood},
    client::{Error, Partition},
    records::{Found, Status, work::Setup},
    units::count,
};
use leptos::prelude::*;

use super::{pick, skip, subject::Subject};
use crate::{
    components::{
        cell::Cell,
        lazy::lazy,
        notice, sentence,
        table::{Column, Row, Table},
    },
    features::{record, trouble::explained},
    platform::worker::Worker,
    state::task::Task,
};

/// How many records are shown on each side of one that matters.
const BESIDE: usize = 2;

/// It opens by itself where the group is stuck, and follows the commit.
pub fn panel(subject: Subject) -> AnyView {
    let longest_stuck = move || {
        let verdict = subject.verdict.read();
        let stuck = verdict.iter().flat_map(|it| &it.partitions).filter(|it| it.was_stuck);
        stuck.min_by_key(|it| Reverse(it.behind_ms)).map(|it| it.partition.clone())
    };
    let place = Memo::new(move |_| {
        let partition = pick::partition().or_else(longest_stuck).filter(|_| subject.shows_records())?;
        let commit = subject.positions.get()?.iter().find(|it| it.partition == partition)?.committed?;
        Some((partition, commit))
    });
    // Once the commit has passed the record that was to be skipped, the job is done.
    Effect::new(move || {
        if place.get().zip(pick::offset()).is_some_and(|((_, commit), offset)| commit > offset) && pick::is_skipping() {
            pick::clear();
        }
    });
    let shown = |(subject, (partition, commit)): (Subject, (Partition, i64))| lazy!(records, (subject: Subject, partition: Partition, commit: i64) => read_around(subject, partition, commit));
    (move || place.get().map(|place| untrack(|| shown((subject, place))))).into_any()
}

fn read_around(subject: Subject, partition: Partition, commit: i64) -> AnyView {
    let (cluster, topic) = (subject.cluster, partition.topic.to_string());
    let (client, source) = (cluster.begin("Read around the commit"), cluster.source());
    let (read, title) = (RwSignal::new(None), format!("Next in {partition}"));
    let partition = StoredValue::new(partition);
    Task::new().run(async move {
        // Without the team's formats they are detected, and each value says which it was read as.
        let formats = record::Formats::read(cluster, &topic).await.0.in_force();
        let setup = Setup { shows_hidden: true, ..record::setup(cluster, topic, formats) };
        let around =
            async { browse::around(&client, &Worker::start(setup).await?, &partition.get_value(), commit).await };
        read.set(Some(around.await.map(Arc::new)));
        source.set(Some(client.action().clone()));
    });
    let body = move || match read.get() {
        None::<Result<_, Error>> => view! { <p class="muted">"Reading…"</p> }.into_any(),
        Some(Err(error)) => notice("bad", format!("The records could not be read. {}", explained(&error))),
        Some(Ok(around)) => untrack(|| Excerpt { subject, partition, commit, around: StoredValue::new(around) }.view()),
    };
    let close = move || {
        pick::partition().is_some().then(|| {
            view! {
                <button class="small quiet" on:click=|_| pick::clear()>
                    "Hide"
                </button>
            }
        })
    };
    view! {
        <section class="panel padded next" aria-label="Next records">
            <div class="heading">
                <h2>{title}</h2>
                {close}
            </div>
            {body}
        </section>
    }
    .into_any()
}

#[derive(Clone, Copy)]
struct Excerpt {
    subject: Subject,
    partition: StoredValue<Partition>,
    commit: i64,
    around: StoredValue<Arc<Neighbourhood>>,
}

impl Excerpt {
    fn view(self) -> AnyView {
        let around = self.around.get_value();
        let notes = around.notes.iter().map(|note| notice("warn", sentence(note))).collect_view();
        let Some(next) = self.place_from(self.commit) else {
            return view! {
                {notes}
                <p class="muted">"No committed record follows its offset."</p>
            }
            .into_any();
        };
        let picked = Memo::new(move |_| {
            let records = &self.around.read_value().records;
            pick::offset().and_then(|offset| records.iter().position(|it| it.record.offset == offset)).unwrap_or(next)
        });
        view! {
            {notes}
            {self.hint(next, picked)}
            <div class="beside">{self.table(next, picked)} {move || self.opened(picked.get())}</div>
        }
        .into_any()
    }

    fn place_from(self, offset: i64) -> Option<usize> {
        self.around.read_value().records.iter().position(|it| it.record.offset >= offset)
    }

    fn offset_at(self, place: usize) -> i64 {
        self.around.read_value().records[place].record.offset
    }

    fn choose(self, offset: i64) {
        pick::choose(&self.partition.read_value(), offset);
    }

    fn hint(self, next: usize, picked: Memo<usize>) -> AnyView {
        const BATCHES: &str =
            "A consumer that commits in batches can fail on a later record than the one at its commit.";
        let Some(odd) = self.around.read_value().odd.clone() else {
            return notice("info", format!("No record here decodes unlike its neighbours. {BATCHES}"));
        };
        let offset = odd.offset;
        if offset == self.offset_at(next) {
            return notice("warn", format!("The next record stands out: {}.", odd.why));
        }
        view! {
            <p class="notice warn" role="status">
                {format!("{BATCHES} Offset {} stands out: {}. ", count(offset), odd.why)}
                <button
                    class="small"
                    disabled=move || self.offset_at(picked.get()) == offset
                    on:click=move |_| self.choose(offset)
                >
                    "Show it"
                </button>
            </p>
        }
        .into_any()
    }

    fn table(self, next: usize, picked: Memo<usize>) -> AnyView {
        let shows_all = RwSignal::new(false);
        let odd = self.around.read_value().odd.as_ref().and_then(|odd| self.place_from(odd.offset));
        let row = move |(place, found): (usize, &Found)| {
            let mark = match found.record.status {
                _ if Some(place) == odd => Cell::badge("Stands out", "warn"),
                _ if place == next => Cell::badge("Next", ""),
                Status::Aborted => Cell::badge("Aborted", ""),
                _ if place < next => Cell::text("Read").class("muted"),
                _ => Cell::default(),
            };
            let value = found.record.value.as_ref().map_or_else(Cell::none, |_| Cell::long(found.value.text.clone()));
            Row::new(found.record.offset, vec![Cell::count(found.record.offset), mark, value])
        };
        let rows = Signal::derive(move || {
            let centres = [Some(next), odd, Some(picked.get())];
            let is_near = |place: usize| centres.iter().flatten().any(|centre| centre.abs_diff(place) <= BESIDE);
            let records = &self.around.read_value().records;
            Some(records.iter().enumerate().filter(|(place, _)| shows_all.get() || is_near(*place)).map(row).collect())
        });
        let columns = vec![Column::number("Offset", 6), Column::text("Mark", 8), Column::wide("Value")];
        let pick = move |key: String| key.parse().into_iter().for_each(|offset| self.choose(offset));
        let picked = Signal::derive(move || Some(self.offset_at(picked.get()).to_string()));
        view! {
            <Table noun="record" prefix="next-" columns rows empty="" pick picked>
                <label class="tick">
                    <input type="checkbox" bind:checked=shows_all />
                    {format!("All {}", self.around.read_value().records.len())}
                </label>
            </Table>
        }
        .into_any()
    }

    fn opened(self, place: usize) -> AnyView {
        let around = self.around.get_value();
        let Found { record, .. } = &around.records[place];
        let target = skip::Target { partition: self.partition.get_value(), commit: self.commit, last: record.offset };
        let skip = (record.offset >= self.commit).then(|| untrack(|| skip::view(self.subject, target, around.clone())));
        view! {
            <section class="record" aria-label="Record">
                <div class="heading">
                    <h2>{format!("Offset {}", count(record.offset))}</h2>
                    <span class="muted">{record.timestamp.map(|ms| Cell::time(ms).view())}</span>
                </div>
                {record::contents(self.subject.cluster, &around.records[place], Signal::default(), None)}
                {skip}
            </section>
        }
        .into_any()
    }
}
