//! The runner, which applies plans for any host: it keeps their history, and sees through what they leave to do.

mod saved;
mod storage;

use std::{cell::RefCell, cmp::Reverse, collections::BTreeSet, ops::ControlFlow};

pub use saved::SavedPlan;
pub use storage::{Storage, StorageError};

use crate::{
    admin::{
        Change, Outcome, Plan,
        history::{Entry, History, Unreadable},
    },
    client::{Client, Error},
};

/// The plans of one cluster. Several runners may share a storage, as the tabs of a browser do.
pub struct Runner {
    storage: Box<dyn Storage>,
    /// Entries that the storage refused. They are kept here, so that their follow-ups still happen.
    unstored: RefCell<Vec<Entry>>,
    /// The entries that this runner applied, or was told to finish. Any runner watches, and only that one sends.
    attended: RefCell<BTreeSet<i64>>,
}

/// What became of a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// Its entry in the history.
    pub id: i64,
    /// One for each step.
    pub outcomes: Vec<Outcome>,
    /// Why the entry could not be stored.
    pub unstored: Option<StorageError>,
}

/// What a look at the unfinished plans came to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Advanced {
    /// Whether some work has ended, or a follow-up was sent.
    pub has_changed: bool,
    /// Why a follow-up has to be tried again.
    pub trouble: Option<Error>,
}

impl Runner {
    /// It reads nothing until it is asked.
    pub fn new(storage: impl Storage + 'static) -> Self {
        Self { storage: Box::new(storage), unstored: RefCell::default(), attended: RefCell::default() }
    }

    /// Applies a plan and records it. `settles` is the entry that it undoes or finishes, and `watch` is as for
    /// [`Plan::apply_watched`].
    pub async fn apply(
        &self,
        client: &Client,
        plan: &Plan,
        settles: Option<i64>,
        watch: &mut dyn FnMut(&[Outcome]) -> ControlFlow<()>,
    ) -> Applied {
        let latest = self.entries().first().map_or(0, |entry| entry.unix_ms);
        let id = client.transport().unix_ms().max(latest + 1);
        self.attended.borrow_mut().insert(id);
        // Written first, so that a host which stops halfway leaves a trace. Only the last write's failure is told.
        let _ = self.put(Entry::new(id, plan, &[]));
        let mut record = |so_far: &[Outcome]| {
            let _ = self.put(Entry::new(id, plan, so_far));
            watch(so_far)
        };
        let outcomes = plan.apply_watched(client, &mut record).await;
        let mut entry = Entry::new(id, plan, &outcomes);
        // If this look fails, the next call of `advance` makes it.
        let _ = entry.watch(client).await;
        if matches!(entry.unfinished, Some(Change::Batch(_))) {
            self.attended.borrow_mut().remove(&id);
        }
        let unstored = self.put(entry).err();
        if let Some(earlier) = settles {
            self.settle(earlier, plan, &outcomes);
        }
        Applied { id, outcomes, unstored }
    }

    /// Adds the entry of a transfer, or replaces it.
    pub fn record(&self, entry: Entry) -> Result<(), StorageError> {
        self.put(entry)
    }

    fn settle(&self, id: i64, plan: &Plan, outcomes: &[Outcome]) {
        self.edit(id, |entry| {
            if matches!(entry.unfinished, Some(Change::Batch(_))) && !plan.title.starts_with("Undo: ") {
                // What is still left of it is now in the new entry.
                entry.give_up_the_rest();
            } else if outcomes.iter().all(Outcome::is_done) {
                entry.undo = None;
            }
        });
    }

    /// Looks once at the work that goes on, and sends the follow-ups that are due. A host calls it every few seconds.
    pub async fn advance(&self, client: &Client) -> Advanced {
        let mut advanced = Advanced::default();
        for before in self.entries().into_iter().filter(|entry| entry.unfinished.is_some() && !entry.is_running) {
            let (client, mut entry) = (client.renewed(), before.clone());
            if entry.watch(&client).await.is_err() {
                continue;
            }
            if self.is_attended(&entry) {
                let (applied, trouble) = entry.follow_up(&client).await;
                applied.into_iter().for_each(|entry| drop(self.put(entry)));
                advanced.trouble = trouble.or(advanced.trouble);
            }
            if entry != before {
                advanced.has_changed = true;
                // Somebody may have undone it or left it meanwhile.
                self.edit(before.unix_ms, |stored| {
                    if *stored == before {
                        *stored = entry;
                    }
                });
            }
        }
        advanced
    }

    /// The entries that have more to send, and that nobody here has taken up.
    pub fn abandoned(&self) -> Vec<Entry> {
        self.entries().into_iter().filter(|entry| entry.has_more_to_send() && !self.is_attended(entry)).collect()
    }

    /// Takes up one of those. The rest of a batch is given back, to be previewed and applied as settling this entry.
    pub fn take_up(&self, entry: &Entry) -> Option<Change> {
        if let Some(rest @ Change::Batch(_)) = &entry.unfinished {
            return Some(rest.clone());
        }
        self.attended.borrow_mut().insert(entry.unix_ms);
        self.edit(entry.unix_ms, |entry| entry.is_running = false);
        None
    }

    /// Gives up what an entry has not sent.
    pub fn leave(&self, id: i64) {
        self.edit(id, Entry::give_up_the_rest);
    }

    /// Replaces an entry with what another host has made of it since, such as one that has lifted its throttle.
    pub fn adopt(&self, entry: Entry) {
        self.edit(entry.unix_ms, |stored| *stored = entry);
    }

    fn is_attended(&self, entry: &Entry) -> bool {
        self.attended.borrow().contains(&entry.unix_ms)
    }

    /// Newest first, with those that could not be stored.
    pub fn entries(&self) -> Vec<Entry> {
        let unstored = self.unstored.borrow();
        let mut entries = self.stored().map(|(history, _)| history.entries).unwrap_or_default();
        entries.retain(|entry| unstored.iter().all(|other| other.unix_ms != entry.unix_ms));
        entries.extend(unstored.iter().cloned());
        entries.sort_by_key(|entry| Reverse(entry.unix_ms));
        entries
    }

    /// How many entries last only as long as this runner.
    pub fn unstored(&self) -> usize {
        self.unstored.borrow().len()
    }

    /// How many stored entries this kwire cannot read.
    pub fn unreadable(&self) -> Result<usize, StorageError> {
        self.stored().map(|(_, unreadable)| unreadable.count())
    }

    fn stored(&self) -> Result<(History, Unreadable), StorageError> {
        let Some(text) = self.storage.read() else { return Ok(Default::default()) };
        History::open(&text).map_err(StorageError::Unreadable)
    }

    /// Starts from what is stored, so that runners keep each other's entries.
    fn put(&self, entry: Entry) -> Result<(), StorageError> {
        let written = self.stored().and_then(|(mut history, unreadable)| {
            history.put(entry.clone());
            self.storage.write(&history.write_with(&unreadable))
        });
        self.unstored.borrow_mut().retain(|other| other.unix_ms != entry.unix_ms);
        if written.is_err() {
            self.unstored.borrow_mut().push(entry);
        }
        self.storage.changed();
        written
    }

    fn edit(&self, id: i64, change: impl FnOnce(&mut Entry)) {
        if let Some(mut entry) = self.entries().into_iter().find(|entry| entry.unix_ms == id) {
            change(&mut entry);
            // `unstored` tells of a failure.
            let _ = self.put(entry);
        }
    }
}
