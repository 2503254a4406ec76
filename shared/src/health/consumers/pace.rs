//! What was read beside what was written, over a window.
//!
//! Lag rises between commits and falls at each. So it is noted only just after a commit, where it is lowest.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// A little under 15 s, so that every third sample of a page and every usual scrape makes a mark.
const SPACING_MS: i64 = 14_000;
/// How many marks have to show a rising lag.
const WINDOW: usize = 7;
/// The shortest time in which a group can be seen to fall behind.
pub const WINDOW_MS: i64 = 90_000;
/// A slight shortfall shows only between marks that are further apart.
const STRIDES: [usize; 3] = [1, 2, 4];
/// Lag also creeps up as samples drift against commits, so a rise counts only if it is a tenth of the mean one.
const UNEVENNESS: i64 = 10;
const MOST_MARKS: usize = (WINDOW - 1) * STRIDES[2] + 1;

/// Two counters at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub ms: i64,
    pub read: i64,
    pub written: i64,
}

/// Records each second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    pub read: f64,
    pub written: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace(VecDeque<Mark>);

impl Mark {
    fn lag(self) -> i64 {
        self.written.saturating_sub(self.read)
    }

    /// Whether a commit covers all that was written by then, but perhaps a transaction's marker.
    fn is_covered_by(self, commit: i64) -> bool {
        commit.saturating_add(1) >= self.written
    }

    fn rates_since(self, earlier: Self) -> Option<Rates> {
        let seconds = (self.ms - earlier.ms) as f64 / 1000.0;
        let rate = |now: i64, then: i64| now.saturating_sub(then) as f64 / seconds;
        (seconds > 0.0)
            .then(|| Rates { read: rate(self.read, earlier.read), written: rate(self.written, earlier.written) })
    }
}

impl Pace {
    pub fn note(&mut self, mark: Mark) {
        let last = self.0.back().copied();
        if last.is_some_and(|last| mark.ms - last.ms < SPACING_MS) {
            return;
        }
        // Nearly all partitions keep up, and those need no long memory.
        let room = if last.is_some_and(|last| last.is_covered_by(mark.read)) { WINDOW } else { MOST_MARKS };
        self.0.drain(..self.0.len().saturating_sub(room - 1));
        self.0.push_back(mark);
    }

    /// Forgets all, for when counters jump or were not watched.
    pub fn restart(&mut self, mark: Mark) {
        self.0 = [mark].into();
    }

    pub fn marks(&self) -> usize {
        self.0.len()
    }

    /// Whether a commit covers what had been written one mark ago.
    pub fn keeps_up(&self, commit: i64) -> bool {
        self.0.iter().rev().take(2).any(|mark| mark.is_covered_by(commit))
    }

    /// The first time at which there was seen to be a record at this offset.
    pub fn first_sight_ms(&self, offset: i64) -> Option<i64> {
        self.0.iter().find(|mark| !mark.is_covered_by(offset)).map(|mark| mark.ms)
    }

    /// From the beginning of the shortest window up to `now`.
    pub fn rates_until(&self, now: Mark) -> Option<Rates> {
        now.rates_since(*self.0.get(self.0.len().saturating_sub(WINDOW))?)
    }

    /// Over the shortest window.
    pub fn rates(&self) -> Option<Rates> {
        self.rates_until(*self.0.back()?)
    }

    /// Whether lag is lower than a mark ago, by more than the timing of a sample explains.
    pub fn is_shrinking(&self, step_ms: i64) -> bool {
        let mut newest = self.0.iter().rev();
        let (Some(&last), Some(&before)) = (newest.next(), newest.next()) else { return false };
        before.lag().saturating_sub(last.lag()) as f64 > noise(before, last, step_ms)
    }

    /// Whether lag rose from each mark of a whole window to the next, and by more than timing explains.
    pub fn is_falling_behind(&self, step_ms: i64) -> bool {
        let rises = |stride: usize| {
            let marks = Vec::from_iter(self.0.iter().rev().step_by(stride).take(WINDOW).copied());
            let Ok([last, .., first]) = <[Mark; WINDOW]>::try_from(&marks[..]) else { return false };
            let growth = last.lag().saturating_sub(first.lag());
            let least_rise = growth / (WINDOW as i64 - 1) / UNEVENNESS;
            marks.is_sorted_by(|later, earlier| later.lag().saturating_sub(earlier.lag()) > least_rise)
                && growth as f64 > noise(first, last, step_ms)
        };
        STRIDES.into_iter().any(rises) && !self.is_shrinking(step_ms)
    }
}

/// A sample comes up to a step after the commit, and what is written in between counts as lag.
fn noise(earlier: Mark, later: Mark, step_ms: i64) -> f64 {
    later.rates_since(earlier).map_or(0.0, |rates| rates.written * step_ms as f64 / 1000.0)
}
