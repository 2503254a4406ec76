//! Copies entries to the store, where they can be searched. No request waits for that, or fails because of it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use kwire_shared::units;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};

use crate::{
    auth,
    native::unix_ms,
    store::{Store, audit},
};

/// So many wait in memory while the store is down.
const MAX_WAITING: usize = 5000;
const BATCH: usize = 100;
/// A larger request is left to the file. Its resources are still listed.
const MAX_CHANGE_BYTES: usize = 64 << 10;
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct AuditCopy {
    queue: mpsc::Sender<Job>,
    lost: Arc<AtomicU64>,
}

enum Job {
    /// With an id of its own, so that one which is written again after a lost reply is kept once.
    Keep(String, i64, Value),
    Flush(oneshot::Sender<()>),
}

impl AuditCopy {
    pub fn start(store: Store) -> Self {
        let (queue, jobs) = mpsc::channel(MAX_WAITING);
        let copy = Self { queue, lost: Arc::default() };
        tokio::spawn(copy.clone().work(store, jobs));
        copy
    }

    pub(super) fn send(&self, mut entry: Value) {
        if entry.get("change").is_some_and(|change| change.to_string().len() > MAX_CHANGE_BYTES) {
            entry["change"] = "too large to keep in the store".into();
        }
        if self.queue.try_send(Job::Keep(auth::random().unwrap_or_default(), unix_ms(), entry)).is_err() {
            self.lost.fetch_add(1, Relaxed);
        }
    }

    /// Waits briefly for what has been sent to be stored.
    pub async fn flush(&self) {
        let (done, waiting) = oneshot::channel();
        if self.queue.try_send(Job::Flush(done)).is_ok() {
            let _ = timeout(PAUSE, waiting).await;
        }
    }

    async fn work(self, store: Store, mut jobs: mpsc::Receiver<Job>) {
        let mut batch = Vec::new();
        while jobs.recv_many(&mut batch, BATCH).await > 0 {
            let (mut entries, mut flushes) = (Vec::new(), Vec::new());
            for job in batch.drain(..) {
                match job {
                    Job::Keep(id, at_ms, entry) => entries.push((id, at_ms, entry)),
                    Job::Flush(done) => flushes.push(done),
                }
            }
            let entries = Arc::new(entries);
            while !entries.is_empty() {
                let entries = entries.clone();
                let adding =
                    store.write(move |db| entries.iter().try_for_each(|it| audit::add(db, &it.0, it.1, &it.2)));
                if adding.await.is_ok() {
                    break;
                }
                sleep(PAUSE).await;
            }
            flushes.into_iter().for_each(|done| _ = done.send(()));
            self.own_up();
        }
    }

    fn own_up(&self) {
        if let lost @ 1.. = self.lost.swap(0, Relaxed) {
            let reason = format!("{} could not be stored, since the store was down", units::plural(lost, "line"));
            self.send(json!({"time": units::instant(unix_ms()), "event": "lost", "reason": reason}));
        }
    }
}
