//! Where a read stands, in words.

use std::{collections::BTreeSet, time::Duration};

use kwire_shared::{
    admin::browse::{Progress, Tally},
    client::Error,
    units,
};

pub const CANCELLED: &str = "Cancelled.";
pub const FINISHED: &str = "Finished.";
const ONLY_SOME: &str = "The page keeps 10,000 matches or 64 MiB, and an export has them all.";

#[derive(Clone, Default)]
pub struct State {
    pub is_running: bool,
    pub is_tail: bool,
    pub has_older: bool,
    pub has_newer: bool,
    pub failure: Option<Error>,
    pub progress: Progress,
    /// How many offsets a search began with.
    pub total: Option<i64>,
    pub elapsed: Duration,
    pub ending: &'static str,
    /// Whether there were more matches than are kept.
    pub is_full: bool,
    /// The pass that then counts them.
    pub count: Option<Tally>,
}

impl State {
    pub fn fraction(&self) -> Option<f64> {
        let searched = self.total.map(|total| 1.0 - self.progress.remaining as f64 / total.max(1) as f64);
        self.count.as_ref().map(Tally::fraction).or(searched).filter(|_| self.is_running)
    }

    /// What was not read, once for each kind of reason.
    pub fn notes(&self) -> Vec<String> {
        const SHOWN: usize = 5;
        let mut kinds = BTreeSet::new();
        let counting = self.count.iter().flat_map(|count| count.trouble.iter().chain(count.problems()));
        let notes = self.progress.notes.iter().chain(counting).filter(|note| kinds.insert(note.split(':').next()));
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
        if let Some(count) = &self.count {
            return self.counted(count);
        }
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
            (_, Some(total)) if self.is_running => {
                format!(
                    "Searched {} of up to {}, {rate} a second.",
                    units::count(seen as i64),
                    units::plural(total, "record")
                )
            }
            _ if self.is_full && !self.is_tail => format!("{read} {ONLY_SOME} {}", self.ending),
            _ => format!("{read} {}", self.ending),
        }
    }

    fn counted(&self, count: &Tally) -> String {
        let (matched, seen) = (units::count(count.matched as i64), units::plural(count.seen, "record"));
        match self.is_running {
            true => format!("Counting: {matched} of {seen} match so far. {ONLY_SOME}"),
            false if self.ending == FINISHED && count.problems().next().is_none() => {
                format!("{matched} of {seen} match. {ONLY_SOME} {FINISHED}")
            }
            false => format!("{matched} of the {seen} that could be counted match. {ONLY_SOME} {}", self.ending),
        }
    }
}
