//! How often a group commits, and so how long a commit may stand.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// Kafka Connect's. Streams commits every 30 s, and a consumer every 5 s.
pub const SLOWEST_USUAL_MS: i64 = 60_000;
/// However often a group commits, a pause for garbage collection or a restart can take this long.
pub const LEAST_PATIENCE_MS: i64 = 30_000;
const KEPT: usize = 9;

/// The latest intervals between two commits of one partition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rhythm(VecDeque<i64>);

impl Rhythm {
    pub fn learn(&mut self, interval_ms: i64) {
        self.0.push_back(interval_ms);
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }

    /// The median, so that one long stop teaches nothing.
    pub fn usual_ms(&self) -> Option<i64> {
        let mut intervals = Vec::from(self.0.clone());
        intervals.sort_unstable();
        intervals.get(intervals.len() / 2).copied()
    }

    /// How long a commit may stand, where samples are `step_ms` apart.
    pub fn patience_ms(usual_ms: Option<i64>, step_ms: i64) -> i64 {
        (usual_ms.unwrap_or(SLOWEST_USUAL_MS) * 3 / 2 + step_ms).max(LEAST_PATIENCE_MS)
    }
}
