//! Asks the bridge for what its store has of a cluster.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::future::{Either, select};
use gloo_net::http::Method;
use gloo_timers::future::sleep;
use leptos::prelude::*;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    platform::{
        browser::{self, Failure},
        router,
    },
    state::{cluster::Cluster, task::Task},
};

pub const PERIOD: Duration = Duration::from_secs(5);

/// Empty values are left out.
pub fn url(cluster: Cluster, route: &str, query: &[(&str, String)]) -> String {
    let path = router::bridge(&format!("api/clusters/{}/{route}", cluster.name()));
    query
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .fold(path, |url, (name, value)| router::with_param(url, name, value))
}

pub async fn bytes(url: &str) -> Result<Vec<u8>, Failure> {
    browser::ask(Method::GET, url, None).await
}

pub async fn get<T: DeserializeOwned>(url: String) -> Result<T, Failure> {
    parsed(&url, &bytes(&url).await?)
}

fn parsed<T: DeserializeOwned>(url: &str, json: &[u8]) -> Result<T, Failure> {
    let malformed = |error: serde_json::Error| Failure::Malformed { name: url.into(), reason: error.to_string() };
    serde_json::from_str(&String::from_utf8_lossy(json)).map_err(malformed)
}

pub async fn put(url: String, value: &impl Serialize) -> Result<(), Failure> {
    browser::ask(Method::PUT, &url, serde_json::to_string(value).ok()).await.map(drop)
}

/// Gives the reply, or `()` for one that is empty.
pub async fn send<T: DeserializeOwned>(url: String, value: &impl Serialize) -> Result<T, Failure> {
    let reply = browser::ask(Method::POST, &url, serde_json::to_string(value).ok()).await?;
    parsed(&url, if reply.is_empty() { b"null" } else { &reply })
}

pub async fn delete(url: String) -> Result<(), Failure> {
    browser::ask(Method::DELETE, &url, None).await.map(drop)
}

pub async fn post(url: String) -> Result<(), Failure> {
    browser::ask(Method::POST, &url, None).await.map(drop)
}

/// For what the console waits for: a store that hangs must not hold that up.
pub async fn briefly<T>(asking: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    match select(pin!(asking), sleep(Duration::from_secs(3))).await {
        Either::Left((answer, _)) => answer,
        Either::Right(_) => Err(Failure::Refused("the store did not answer in time".into())),
    }
}

/// A read of the store that repeats itself for as long as its part of the page is there.
pub struct Polled<T> {
    /// A failure empties it, since it may be the answer to an earlier question.
    pub data: RwSignal<Option<Arc<T>>>,
    pub failure: RwSignal<Option<Failure>>,
}

impl<T> Clone for Polled<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Polled<T> {}

impl<T: Send + Sync + 'static> Polled<T> {
    /// `ask` is called again at once when a signal that it reads changes. With `None` there is nothing to ask yet.
    pub fn new<Asking: Future<Output = Result<T, Failure>> + 'static>(
        cluster: Cluster,
        pause: impl Fn() -> Duration + Copy + 'static,
        ask: impl Fn() -> Option<Asking> + Copy + 'static,
    ) -> Self {
        let polled = Self { data: RwSignal::new(None), failure: RwSignal::new(None) };
        Effect::new(move || {
            cluster.refresh.track();
            cluster.stored_changed.track();
            let mut next = ask();
            Task::new().run(async move {
                while let Some(asking) = next {
                    let answer = asking.await;
                    let pause = if answer.is_ok() { untrack(pause) } else { PERIOD };
                    polled.failure.maybe_update(|old| std::mem::replace(old, answer.as_ref().err().cloned()) != *old);
                    polled.data.set(answer.ok().map(Arc::new));
                    sleep(pause).await;
                    while document().hidden() {
                        sleep(PERIOD).await;
                    }
                    next = untrack(ask);
                }
            });
        });
        polled
    }

    pub fn get(self) -> Option<Arc<T>> {
        self.data.get()
    }
}
