//! The plans that were applied, in a form that can be stored. It holds no secrets and no records.

use serde::{Deserialize, Serialize};

use super::{Change, Outcome, Plan, Step, plan::Operation};

const VERSION: u32 = 1;
const MAX_ENTRIES: usize = 200;
/// A browser gives a site about 5 MB in all.
const MAX_BYTES: usize = 1 << 20;
const MAX_STEPS: usize = 200;

/// Newest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// When it began, which also tells it from the others.
    pub unix_ms: i64,
    pub title: String,
    /// The first of its steps, with their values before and after.
    pub steps: Vec<Step>,
    pub total: usize,
    pub done: usize,
    pub problem: Option<String>,
    /// Stays set if the page is closed before the outcome is known.
    pub is_running: bool,
    pub undo: Option<Change>,
    /// What is left to do: the rest of a batch, or the lifting of a throttle.
    pub unfinished: Option<Change>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    entries: Vec<T>,
}

impl Entry {
    /// `outcomes` are those so far, and may be none.
    pub fn new(unix_ms: i64, plan: &Plan, outcomes: &[Outcome]) -> Self {
        let is_running = outcomes.len() < plan.steps.len();
        let unfinished = match &plan.change {
            Change::Batch(batch) if is_running => batch.rest(outcomes.len()).map(Change::from),
            _ => plan.afterwards.clone(),
        };
        let problem = outcomes.iter().find_map(|outcome| match outcome {
            Outcome::Done { .. } => None,
            Outcome::Refused(error) => Some(format!("refused: {error}")),
            Outcome::Unknown(error) => Some(format!("unknown: {error}")),
        });
        let storable = |change: Option<Change>| change.filter(|change| !change.is_private());
        Self {
            unix_ms,
            title: plan.title.clone(),
            steps: plan.steps.iter().take(MAX_STEPS).cloned().collect(),
            total: plan.steps.len(),
            done: outcomes.iter().filter(|outcome| outcome.is_done()).count(),
            problem,
            is_running,
            undo: storable(plan.undo(outcomes).filter(|_| !outcomes.is_empty())),
            unfinished: storable(unfinished),
        }
    }
}

impl History {
    pub fn read(text: &str) -> Result<Self, String> {
        match serde_json::from_str::<Stored<Entry>>(text).map_err(|error| error.to_string())? {
            Stored { version: VERSION, entries } => Ok(Self { entries }),
            Stored { version, .. } => Err(format!("it is in version {version}, from a later kwire")),
        }
    }

    /// Adds an entry, or replaces the one of the same time.
    pub fn put(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|old| old.unix_ms == entry.unix_ms) {
            Some(old) => *old = entry,
            None => self.entries.insert(0, entry),
        }
    }

    /// Leaves out the oldest entries when there are too many, but never an unfinished one.
    pub fn write(&self) -> String {
        let mut bytes = 0;
        let kept = self.entries.iter().enumerate().filter(|(place, entry)| {
            bytes += serde_json::to_string(entry).map_or(0, |text| text.len());
            *place == 0 || entry.unfinished.is_some() || (*place < MAX_ENTRIES && bytes <= MAX_BYTES)
        });
        serde_json::to_string(&Stored { version: VERSION, entries: kept.map(|(_, entry)| entry).collect() })
            .unwrap_or_default()
    }
}
