//! One read at a time, and what it has found.

use std::{ops::ControlFlow, sync::Arc, time::Duration};

use futures::future::{AbortHandle, abortable};
use kwire_shared::{
    admin::browse::{self, MAX_KEPT, MAX_KEPT_BYTES, Progress, Start, View},
    client::{Action, Client, Error, Topic},
    records::{
        Data, Found, Isolation, partition_for,
        work::{Answer, Setup, Task},
    },
};
use leptos::{prelude::*, task::spawn_local};

use super::{
    Place,
    status::{CANCELLED, FINISHED, State},
    wanted::Wanted,
};
use crate::platform::worker::{Worker, WorkerPool};

/// Drawing each round of a search would cost more than searching it.
const REDRAW: Duration = Duration::from_millis(700);

/// A browse, between its pages.
#[derive(Clone)]
struct Paging {
    view: View,
    setup: Setup,
    is_newest_first: bool,
}

#[derive(Clone, Copy)]
pub struct Reading {
    place: Place,
    /// In the order shown.
    pub found: RwSignal<Option<Vec<Arc<Found>>>>,
    pub state: RwSignal<State>,
    pub is_paused: RwSignal<bool>,
    paging: StoredValue<Option<Paging>>,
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
            let start = wanted.start()?;
            let (workers, topic) = futures::try_join!(WorkerPool::start(setup.clone()), client.topic(&setup.topic))?;
            let view = open(&client, workers.first(), &topic, &setup, &wanted).await?;
            let is_newest_first = start == Start::Newest;
            if wanted.from == "Live" {
                self.sweep(&client, &workers, &view, Order::Arrival).await
            } else if setup.search.is_some() {
                let order = if is_newest_first { Order::NewestFirst } else { Order::OldestFirst };
                self.sweep(&client, &workers, &view, order).await
            } else {
                self.page(&client, workers.first(), Paging { view, setup, is_newest_first }, !is_newest_first).await
            }
        });
    }

    pub fn turn(self, is_forward: bool) {
        let Some(paging) = self.paging.get_value() else { return };
        self.found.set(None);
        self.run(async move |client| {
            self.page(&client, &Worker::start(paging.setup.clone()).await?, paging, is_forward).await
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

    async fn page(self, client: &Client, worker: &Worker, mut paging: Paging, is_forward: bool) -> Result<(), Error> {
        let view = &mut paging.view;
        // What the view left out when it was opened holds for every page.
        let standing = view.notes.clone();
        let mut page = Vec::from_iter(view.turn(client, worker, is_forward).await?.into_iter().map(Arc::new));
        if paging.is_newest_first {
            page.reverse();
        }
        self.found.set(Some(page));
        self.state.update(|state| {
            state.has_older = view.has_older();
            state.has_newer = view.has_newer();
            state.progress.notes = std::mem::replace(&mut view.notes, standing);
        });
        self.paging.set_value(Some(paging));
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

/// Finds the place to begin in each partition that is to be read.
async fn open(client: &Client, worker: &Worker, topic: &Topic, setup: &Setup, wanted: &Wanted) -> Result<View, Error> {
    let mut partitions = browse::parse_partitions(&wanted.partitions, topic.partitions.len())?;
    let mut notes = Vec::new();
    if wanted.direct && wanted.by == "Key" && setup.search.is_some() {
        let key = key_bytes(worker, setup, &wanted.find).await?;
        let own = partition_for(&key.0, topic.partitions.len());
        if !partitions.contains(&own) {
            return Err(Error::Invalid(format!("this key belongs in partition {own}, which is not chosen")));
        }
        notes.push(format!("only partition {own} is read, where murmur2 puts this key"));
        partitions = vec![own];
    }
    let isolation = if wanted.uncommitted { Isolation::Uncommitted } else { Isolation::Committed };
    let glance = client.retrying_for(Duration::from_secs(3));
    let mut view = View::open(&glance, &setup.topic, &partitions, wanted.start()?, isolation).await?;
    notes.extend(view.held_back(&glance).await);
    view.notes.splice(..0, notes);
    Ok(view)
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
