//! One read at a time, and what it has found.

use std::{ops::ControlFlow, sync::Arc, time::Duration};

use kwire_shared::{
    admin::browse::{self, MAX_KEPT, MAX_KEPT_BYTES, Progress, View},
    client::{Action, Client, Error, Topic},
    records::{Found, job::Output, work::Setup},
};
use leptos::prelude::*;

use super::{
    Place,
    status::{CANCELLED, FINISHED, State},
    wanted::Wanted,
};
use crate::{
    features::search::Search,
    platform::{browser, worker::Worker},
    state::task::Task,
};

/// Drawing each round of a search would cost more than searching it.
const REDRAW: Duration = Duration::from_millis(700);
/// A tail of a busy topic would otherwise fetch and draw without a break.
const TAIL_ROUND: Duration = Duration::from_millis(200);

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
    /// As it was when the read began.
    pub topic: StoredValue<Option<Arc<Topic>>>,
    running: Task,
    source: RwSignal<Option<Arc<Action>>>,
}

impl Reading {
    pub fn new(place: Place) -> Self {
        let (found, state, is_paused) = (RwSignal::default(), RwSignal::default(), RwSignal::default());
        Self {
            place,
            found,
            state,
            is_paused,
            paging: StoredValue::default(),
            topic: StoredValue::default(),
            running: Task::new(),
            source: place.cluster.source(),
        }
    }

    pub fn start(self, wanted: Wanted) {
        self.found.set(None);
        self.is_paused.set(false);
        let setup = self.place.setup_for(&wanted);
        self.run(async move |client| {
            let search = Search::open(&client, &setup, &wanted.asked()?).await?;
            self.topic.set_value(Some(search.topic.clone()));
            if wanted.is_live() {
                self.sweep(&search, Order::Arrival).await
            } else if wanted.is_search() {
                self.sweep(&search, if search.is_newest_first { Order::NewestFirst } else { Order::OldestFirst })
                    .await?;
                self.count(&search).await
            } else {
                let Search { view, workers, is_newest_first, .. } = search;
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
        self.running.stop();
        self.found.update(|found| _ = found.get_or_insert_default());
        self.state.update(|state| (state.is_running, state.ending) = (false, CANCELLED));
    }

    fn run(self, work: impl AsyncFnOnce(Client) -> Result<(), Error> + 'static) {
        self.state.set(State { is_running: true, ..State::default() });
        let client = self.place.cluster.begin("Read records");
        self.source.set(Some(client.action().clone()));
        self.running.run(async move {
            let failure = work(client).await.err();
            self.source.notify();
            self.found.update(|found| _ = found.get_or_insert_default());
            self.state.update(|state| {
                (state.is_running, state.ending) = (false, if failure.is_some() { "" } else { state.ending });
                state.failure = failure;
            });
            browser::painted().await;
            Worker::prepare();
        });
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

    /// Where more matches were found than are kept, it goes over everything again for their number.
    async fn count(self, search: &Search) -> Result<(), Error> {
        if !self.state.read_untracked().is_full {
            return Ok(());
        }
        let mut pass = search.pass(search.ranges(), Output::Count);
        while pass.next(&search.workers).await?.is_some() {
            self.state.write().count = Some(pass.tally().clone());
        }
        Ok(())
    }

    async fn sweep(self, search: &Search, order: Order) -> Result<(), Error> {
        let Search { client, workers, view, .. } = search;
        let (is_tail, started) = (order == Order::Arrival, client.now());
        let mut ranges = if is_tail { view.ahead() } else { search.ranges() };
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
            if is_tail {
                client.sleep(TAIL_ROUND).await;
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
