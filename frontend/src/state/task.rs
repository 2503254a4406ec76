//! Work that ends with the part of the page that began it.

use futures::future::{AbortHandle, abortable};
use leptos::{prelude::*, task::spawn_local};

/// It runs one thing at a time.
#[derive(Clone, Copy)]
pub struct Task(StoredValue<Option<AbortHandle>>);

impl Task {
    pub fn new() -> Self {
        let task = Self(StoredValue::default());
        on_cleanup(move || task.stop());
        task
    }

    /// Stops what it was running.
    pub fn run(self, work: impl Future<Output = ()> + 'static) {
        self.stop();
        let (work, stop) = abortable(work);
        if self.0.try_set_value(Some(stop)).is_none() {
            spawn_local(async move { work.await.unwrap_or_default() });
        }
    }

    pub fn stop(self) {
        self.0.try_get_value().flatten().into_iter().for_each(|work| work.abort());
    }
}
