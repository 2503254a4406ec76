//! What the tap has seen, for the lab and for a file.

use std::{
    collections::VecDeque,
    fs::File,
    io::Write,
    sync::{Arc, Mutex, PoisonError},
};

use futures::{SinkExt, StreamExt};
use kwire_shared::{client::Log, lab::Entry};
use tokio::{select, sync::watch};
use tokio_tungstenite::tungstenite::Message;

use crate::relay::Browser;

/// The latest exchanges, for pages to follow at their own pace. One that falls behind misses some, and slows no client.
pub struct Journal {
    recent: watch::Sender<Recent>,
    file: Mutex<Option<File>>,
}

#[derive(Default)]
struct Recent {
    entries: VecDeque<Arc<Entry>>,
    dropped: usize,
    bytes: usize,
}

impl Journal {
    pub fn new(file: Option<File>) -> Self {
        Self { recent: watch::Sender::default(), file: Mutex::new(file) }
    }

    pub fn add(&self, entry: Entry) {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Err(error)) = file.as_mut().map(|file| file.write_all((entry.to_line() + "\n").as_bytes())) {
            tracing::error!(%error, "the session is no longer being saved");
            *file = None;
        }
        self.recent.send_modify(|recent| {
            recent.bytes += entry.size();
            recent.entries.push_back(Arc::new(entry));
            while recent.entries.len() > Log::MAX_EXCHANGES
                || (recent.bytes > Log::MAX_BYTES && recent.entries.len() > 1)
            {
                recent.bytes -= recent.entries.pop_front().map_or(0, |oldest| oldest.size());
                recent.dropped += 1;
            }
        });
    }

    /// Sends each entry as a line of the session format.
    pub async fn show(&self, mut browser: Browser) {
        let (mut recent, mut next) = (self.recent.subscribe(), 0);
        loop {
            let entry = {
                let recent = recent.borrow_and_update();
                next = next.max(recent.dropped);
                recent.entries.get(next - recent.dropped).cloned()
            };
            let is_open = match entry {
                Some(entry) => {
                    next += 1;
                    browser.send(Message::text(entry.to_line())).await.is_ok()
                }
                None => select! {
                    changed = recent.changed() => changed.is_ok(),
                    said = browser.next() => matches!(said, Some(Ok(_))),
                },
            };
            if !is_open {
                return;
            }
        }
    }
}
