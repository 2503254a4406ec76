//! One read at a time, and what it has found.

use std::{collections::BTreeSet, ops::ControlFlow, sync::Arc, time::Duration};

use futures::future::{AbortHandle, abortable};
use kwire_shared::{
    admin::browse::{self, MAX_KEPT, MAX_KEPT_BYTES, Progress, Start, View},
    client::{Action, Client, Error},
    records::{
        Data, Found, Isolation, partition_for,
        work::{Answer, SEARCHES, Setup, Task},
    },
    units,
};
use leptos::{prelude::*, task::spawn_local};

use super::Place;
use crate::platform::{
    router,
    worker::{Worker, WorkerPool},
};

/// Drawing each round of a search would cost more than searching it.
const REDRAW: Duration = Duration::from_millis(700);

const CANCELLED: &str = "Cancelled.";
const FINISHED: &str = "Finished.";

pub const STARTS: [&str; 5] = ["Newest", "Oldest", "Offset", "Time", "Live"];

/// The controls, as the URL holds them.
#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub from: String,
    pub at: String,
    pub partitions: String,
    pub by: String,
    pub find: String,
    pub uncommitted: bool,
    pub hidden: bool,
    pub direct: bool,
}

impl Wanted {
    pub fn from_url() -> Self {
        let one_of = |name, options: &[&str]| {
            options.iter().find(|it| it.eq_ignore_ascii_case(&router::param(name))).unwrap_or(&options[0]).to_string()
        };
        let [at, partitions, find] = ["at-position", "partitions", "find"].map(router::param);
        let [uncommitted, hidden, direct] =
            ["uncommitted", "aborted", "direct"].map(|name| !router::param(name).is_empty());
        Self {
            from: one_of("from", &STARTS),
            at,
            partitions,
            by: one_of("by", &SEARCHES),
            find,
            uncommitted,
            hidden,
            direct,
        }
    }

    pub fn to_url(&self) {
        let texts = [
            ("from", &self.from),
            ("at-position", &self.at),
            ("partitions", &self.partitions),
            ("by", &self.by),
            ("find", &self.find),
        ];
        let flags = [("uncommitted", self.uncommitted), ("aborted", self.hidden), ("direct", self.direct)];
        texts.into_iter().for_each(|(name, text)| router::set_param(name, text));
        flags.into_iter().for_each(|(name, is_set)| router::set_param(name, if is_set { "1" } else { "" }));
    }

    fn start(&self) -> Result<Start, Error> {
        Ok(match self.from.as_str() {
            "Offset" => Start::Offset(
                self.at.trim().parse().map_err(|_| Error::Invalid(format!("{:?} is not an offset", self.at)))?,
            ),
            "Time" => Start::Time(units::parse_instant(&self.at).map_err(Error::Invalid)?),
            "Live" | "Newest" => Start::Newest,
            _ => Start::Oldest,
        })
    }
}

#[derive(Clone, Default)]
pub struct State {
    pub is_running: bool,
    pub is_tail: bool,
    pub has_older: bool,
    pub has_newer: bool,
    pub failure: Option<Error>,
    pub progress: Progress,
    /// How many offsets a search began with.
    total: Option<i64>,
    elapsed: Duration,
    ending: &'static str,
    /// Whether there were more matches than are kept.
    is_full: bool,
}

impl State {
    pub fn fraction(&self) -> Option<f64> {
        self.total.filter(|_| self.is_running).map(|total| 1.0 - self.progress.remaining as f64 / total.max(1) as f64)
    }

    /// What was not read, once for each kind of reason.
    pub fn notes(&self) -> Vec<String> {
        const SHOWN: usize = 5;
        let mut kinds = BTreeSet::new();
        let notes = self.progress.notes.iter().filter(|note| kinds.insert(note.split(':').next()));
        let mut notes = Vec::from_iter(self.progress.trouble.iter().chain(notes).cloned());
        if notes.len() > SHOWN {
            let more = notes.split_off(SHOWN).len();
            notes.push(format!("there are at least {more} more such notes"));
        }
        notes
    }

    /// Only a read that ran to its end, and left nothing out, shows that there is no such record.
    pub fn why_empty(&self) -> &'static str {
        match self {
            Self { failure: Some(_), .. } => "The records could not be read.",
            Self { is_running: true, is_tail: true, .. } => "Nothing has come yet.",
            Self { is_running: true, .. } => "No match yet.",
            _ if self.ending == CANCELLED || !self.progress.notes.is_empty() => {
                "No record was found in the part that was read."
            }
            _ if self.has_older || self.has_newer => "There are no records here. Older and Newer lead to others.",
            _ => "There are no such records.",
        }
    }

    pub fn summary(&self, is_paused: bool) -> String {
        let Progress { seen, bytes, .. } = self.progress;
        let rate = units::count((seen as f64 / self.elapsed.as_secs_f64().max(0.001)) as i64);
        let read = format!("{} read, {}, {rate} a second.", units::plural(seen, "record"), units::size(bytes as i64));
        match (self.is_tail, self.total) {
            (true, _) if self.is_running => {
                let dropped = if self.is_full { " Only the latest 10,000 records or 64 MiB are kept." } else { "" };
                format!("{}. {read}{dropped}", if is_paused { "Paused" } else { "Live" })
            }
            (false, None) if self.is_running => "Reading…".into(),
            (false, None) => self.ending.into(),
            _ if self.is_running => read,
            _ if self.is_full && self.ending == FINISHED => {
                format!("{read} Stopped at the limit of 10,000 matches or 64 MiB. Narrow the search to see the rest.")
            }
            _ => format!("{read} {}", self.ending),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Reading {
    place: Place,
    /// In the order shown.
    pub found: RwSignal<Option<Vec<Arc<Found>>>>,
    pub state: RwSignal<State>,
    pub is_paused: RwSignal<bool>,
    /// Where a browse stands, how it decodes, and whether it shows the newest first.
    paging: StoredValue<Option<(View, Setup, bool)>>,
    running: StoredValue<Option<AbortHandle>>,
    source: RwSignal<Option<Arc<Action>>>,
}

impl Reading {
    pub fn new(place: Place) -> Self {
        let (found, state, is_paused) = (RwSignal::default(), RwSignal::default(), RwSignal::default());
        let reading = Self {
            place,
            found,
            state,
            is_paused,
            paging: StoredValue::default(),
            running: StoredValue::default(),
            source: place.cluster.source(),
        };
        on_cleanup(move || reading.abort());
        reading
    }

    pub fn start(self, wanted: Wanted) {
        self.found.set(None);
        self.is_paused.set(false);
        let search = (!wanted.find.is_empty()).then(|| (wanted.by.clone(), wanted.find.clone()));
        let setup = Setup { search, shows_hidden: wanted.hidden, ..self.place.setup() };
        self.run(async move |client| {
            let (start, is_tail) = (wanted.start()?, wanted.from == "Live");
            let (workers, topic) = futures::try_join!(WorkerPool::start(setup.clone()), client.topic(&setup.topic))?;
            let mut partitions = browse::parse_partitions(&wanted.partitions, topic.partitions.len())?;
            let mut notes = Vec::new();
            if wanted.direct && wanted.by == "Key" && setup.search.is_some() {
                let own =
                    partition_for(&key_bytes(workers.first(), &setup, &wanted.find).await?.0, topic.partitions.len());
                if !partitions.contains(&own) {
                    return Err(Error::Invalid(format!("this key belongs in partition {own}, which is not chosen")));
                }
                notes.push(format!("only partition {own} is read, where murmur2 puts this key"));
                partitions = vec![own];
            }
            let isolation = if wanted.uncommitted { Isolation::Uncommitted } else { Isolation::Committed };
            let glance = client.retrying_for(Duration::from_secs(3));
            let mut view = View::open(&glance, &setup.topic, &partitions, start, isolation).await?;
            notes.extend(view.held_back(&glance).await);
            view.notes.splice(..0, notes);
            let order = match start {
                _ if is_tail => Order::Arrival,
                Start::Newest => Order::NewestFirst,
                _ => Order::OldestFirst,
            };
            if is_tail || setup.search.is_some() {
                self.sweep(&client, &workers, &view, order).await
            } else {
                self.page(&client, workers.first(), (view, setup, start == Start::Newest), start != Start::Newest).await
            }
        });
    }

    pub fn turn(self, is_forward: bool) {
        let Some(paging) = self.paging.get_value() else { return };
        self.found.set(None);
        self.run(async move |client| {
            self.page(&client, &Worker::start(paging.1.clone()).await?, paging, is_forward).await
        });
    }

    pub fn cancel(self) {
        self.abort();
        self.found.update(|found| _ = found.get_or_insert_default());
        self.state.update(|state| (state.is_running, state.ending) = (false, CANCELLED));
    }

    fn abort(self) {
        self.running.try_update_value(|running| running.take().map(|running| running.abort()));
    }

    fn run(self, work: impl AsyncFnOnce(Client) -> Result<(), Error> + 'static) {
        self.abort();
        self.state.set(State { is_running: true, ..State::default() });
        let client = self.place.cluster.begin("Read records");
        self.source.set(Some(client.action().clone()));
        let (work, handle) = abortable(async move {
            let failure = work(client).await.err();
            self.source.notify();
            self.found.update(|found| _ = found.get_or_insert_default());
            self.state.update(|state| {
                (state.is_running, state.ending) = (false, if failure.is_some() { "" } else { state.ending });
                state.failure = failure;
            });
        });
        self.running.set_value(Some(handle));
        spawn_local(async move { work.await.unwrap_or_default() });
    }

    async fn page(
        self,
        client: &Client,
        worker: &Worker,
        paging: (View, Setup, bool),
        is_forward: bool,
    ) -> Result<(), Error> {
        let (mut view, setup, newest_first) = paging;
        // What the view left out when it was opened holds for every page.
        let standing = view.notes.clone();
        let mut page = Vec::from_iter(view.turn(client, worker, is_forward).await?.into_iter().map(Arc::new));
        if newest_first {
            page.reverse();
        }
        self.found.set(Some(page));
        self.state.update(|state| {
            (state.has_older, state.has_newer, state.progress.notes) =
                (view.has_older(), view.has_newer(), std::mem::replace(&mut view.notes, standing));
        });
        self.paging.set_value(Some((view, setup, newest_first)));
        Ok(())
    }

    async fn sweep(self, client: &Client, workers: &WorkerPool, view: &View, order: Order) -> Result<(), Error> {
        let (is_tail, started) = (order == Order::Arrival, client.now());
        let mut ranges = if order == Order::NewestFirst { view.behind() } else { view.ahead() };
        let total = browse::span(&ranges);
        ranges.values_mut().filter(|_| is_tail).for_each(|range| range.end = i64::MAX);
        self.state.update(|state| {
            (state.is_tail, state.total) = (is_tail, (!is_tail).then_some(total));
            state.ending = if is_tail { "" } else { FINISHED };
            state.progress = Progress { remaining: total, notes: view.notes.clone(), ..Progress::default() };
        });
        self.found.set(Some(Vec::new()));
        let show = |more: Vec<Found>, progress: &Progress| {
            let is_full = !more.is_empty() && self.keep(more, order);
            self.state.update(|state| {
                (state.progress, state.elapsed) = (progress.clone(), client.now() - started);
                state.is_full |= is_full;
            });
        };
        let (mut held, mut unshown, mut shown_at) = (Vec::new(), None, None);
        // Gives whether more was found than is kept.
        let mut report = async |more: Vec<Found>, progress: &Progress| {
            while self.is_paused.get_untracked() {
                client.sleep(Duration::from_millis(100)).await;
            }
            held.extend(more);
            let is_light = held.len() < browse::PAGE && held.iter().map(Found::weight).sum::<usize>() < 1 << 20;
            if !is_tail && is_light && shown_at.is_some_and(|at| client.now() < at + REDRAW) {
                unshown = Some(progress.clone());
            } else {
                (unshown, shown_at) = (None, Some(client.now()));
                show(std::mem::take(&mut held), progress);
            }
            self.state.read_untracked().is_full
        };
        let swept = if order == Order::NewestFirst {
            let oldest_kept = || self.found.read_untracked().as_ref()?.last()?.record.timestamp;
            view.sweep_back(client, workers, async |more, progress| report(more, progress).await.then(oldest_kept)?)
                .await
        } else {
            let go_on = async |more, progress: &Progress| match report(more, progress).await && !is_tail {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            };
            view.sweep(client, workers, ranges, go_on).await
        };
        if let Some(progress) = unshown {
            show(held, &progress);
        }
        swept
    }

    /// Whether some had to be dropped.
    fn keep(self, more: Vec<Found>, order: Order) -> bool {
        let mut found = self.found.write();
        let found = found.get_or_insert_default();
        let fresh = more.len();
        found.splice(..0, more.into_iter().map(Arc::new));
        let time = |found: &Arc<Found>| (found.record.timestamp, found.record.offset);
        match order {
            Order::OldestFirst => found.sort_by_key(time),
            Order::NewestFirst => found.sort_by_key(|found| std::cmp::Reverse(time(found))),
            Order::Arrival => found[..fresh].reverse(),
        }
        let weights = found.iter().scan(0, |sum, it| Some(std::mem::replace(sum, *sum + it.weight())));
        let room = weights.take(MAX_KEPT).take_while(|&before| before < MAX_KEPT_BYTES).count();
        found.drain(room..).count() > 0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    OldestFirst,
    NewestFirst,
    /// The latest to come is first, whatever its timestamp, so that a full tail never drops what has just come.
    Arrival,
}

/// A key as it is written. Under a schema, a string is JSON, and people type it without its quotes.
async fn key_bytes(worker: &Worker, setup: &Setup, typed: &str) -> Result<Data, Error> {
    let encode = async |text: String| {
        let subject = format!("{}-key", setup.topic);
        match worker.ask(&Task::Encode { format: setup.key.clone(), text, subject, schema_id: None }, &[]).await? {
            Answer::Encoded(key) => Ok(key),
            _ => Err(Error::Missing),
        }
    };
    match encode(typed.into()).await {
        Err(error) => encode(serde_json::json!(typed).to_string()).await.or(Err(error)),
        key => key,
    }
}
