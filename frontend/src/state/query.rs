//! A read that repeats itself for as long as its part of the page is there.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, channel::mpsc, future::select};
use kwire_shared::client::{Action, Client, Error};
use leptos::prelude::*;

use crate::{
    platform::browser,
    state::{cluster::Cluster, task::Task},
};

const PERIOD: Duration = Duration::from_secs(5);
const PERIOD_AFTER_FAILURE: Duration = Duration::from_secs(2);
/// The next read is never far off, so it is better to show what came than to keep retrying.
const PATIENCE: Duration = Duration::from_millis(1500);

pub struct Query<T> {
    /// Kept through a failure to connect, so that the page does not go blank.
    pub data: RwSignal<Option<Arc<T>>>,
    pub state: State,
}

/// The part of a query that is the same whatever it reads.
#[derive(Clone, Copy)]
pub struct State {
    pub cluster: Cluster,
    pub error: RwSignal<Option<Error>>,
    pub action: RwSignal<Option<Arc<Action>>>,
}

impl<T> Clone for Query<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Query<T> {}

impl<T: Send + Sync + 'static> Query<T> {
    pub fn new(
        cluster: Cluster,
        label: &'static str,
        read: impl AsyncFn(Client) -> Result<T, Error> + 'static,
    ) -> Self {
        Self::start(cluster, label, true, move || cluster.refresh.track(), async move |client| Some(read(client).await))
    }

    /// A slower read that follows each answer of this one, to fill in more columns.
    pub fn then<U: Send + Sync + 'static>(
        self,
        label: &'static str,
        read: impl AsyncFn(Client, Arc<T>) -> Result<U, Error> + 'static,
    ) -> Query<U> {
        Query::start(
            self.state.cluster,
            label,
            false,
            move || self.data.track(),
            async move |client| {
                self.data.try_get_untracked()??;
                // What is known already goes on screen first.
                browser::painted().await;
                Some(read(client, self.data.try_get_untracked()??).await)
            },
        )
    }

    /// As [`Self::then`], for a read that is cheap to ask for: the brokers work while this answer is drawn.
    pub fn at_once<U: Send + Sync + 'static>(
        self,
        label: &'static str,
        read: impl AsyncFn(Client, Arc<T>) -> Result<U, Error> + 'static,
    ) -> Query<U> {
        let read = async move |client| Some(read(client, self.data.try_get_untracked()??).await);
        Query::start(self.state.cluster, label, false, move || self.data.track(), read)
    }

    pub fn get(self) -> Option<Arc<T>> {
        self.data.get()
    }

    fn start(
        cluster: Cluster,
        label: &'static str,
        repeats: bool,
        track: impl Fn() + 'static,
        read: impl AsyncFn(Client) -> Option<Result<T, Error>> + 'static,
    ) -> Self {
        let state = State { cluster, error: RwSignal::default(), action: cluster.source() };
        let query = Self { data: RwSignal::new(None), state };

        // One slot: pokes that come during a read make one more read, and never cancel it.
        let (mut poke, mut poked) = mpsc::channel(0);
        Effect::new(move || {
            track();
            let _ = poke.try_send(());
        });
        Task::new().run(async move {
            poked.next().await;
            loop {
                let client = cluster.begin(label).retrying_for(PATIENCE);
                let answer = read(client.clone()).await;
                let pause = if matches!(answer, Some(Err(_))) { PERIOD_AFTER_FAILURE } else { PERIOD };
                answer.into_iter().for_each(|answer| query.settle(answer, client.action()));
                while let futures::future::Either::Right(_) =
                    select(poked.next(), gloo_timers::future::sleep(pause)).await
                {
                    if repeats && !document().hidden() {
                        break;
                    }
                }
            }
        });
        query
    }

    fn settle(self, answer: Result<T, Error>, action: &Arc<Action>) {
        let error = answer.as_ref().err().cloned();
        if !error.as_ref().is_some_and(|error| matches!(error, Error::Unreachable { .. } | Error::Lost(_))) {
            self.data.set(answer.ok().map(Arc::new));
            self.state.action.set(Some(action.clone()));
        }
        self.state.error.maybe_update(|old| std::mem::replace(old, error) != *old);
    }
}
