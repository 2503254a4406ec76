//! What is remembered of one group in one partition.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    pace::{Mark, Pace},
    rhythm::SLOWEST_USUAL_MS,
};
use crate::{client::Partition, health::sample::Ahead};

/// A new owner is given time afresh, as in a rolling restart. One that crashes and comes back for ever is not.
const FORGIVEN_HANDOVERS: u8 = 2;
/// What arrives over this many samples, or fits in one poll, is no backlog.
const RECENT_SAMPLES: i64 = 4;
const ONE_POLL: i64 = 500;

/// When a sample was taken.
#[derive(Clone, Copy)]
pub struct Tick {
    pub now_ms: i64,
    /// Since the sample before, or `None` after a gap.
    pub elapsed_ms: Option<i64>,
    /// Since when the group has had the same members, and has been watched without a gap.
    pub settled_ms: i64,
}

/// A partition in one sample.
#[derive(Clone, Copy)]
pub struct Offsets {
    pub commit: i64,
    pub end: i64,
    /// Where it ends for a consumer with read_committed.
    pub stable: i64,
}

/// What changed in one sample.
#[derive(Default)]
pub struct Progress {
    pub read: i64,
    pub written: i64,
    /// The time between two commits, where that says something of the group's rhythm.
    pub interval_ms: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    pub partition: Partition,
    pub commit: i64,
    pub end: i64,
    pub stable: i64,
    /// Whether the latest sample had its end.
    pub is_current: bool,
    /// The id of its member, if it has one now.
    pub owner: Option<Arc<str>>,
    last_owner: Option<Arc<str>>,
    handovers: u8,
    pub moved_ms: Option<i64>,
    /// How long the commit has stood with something to read.
    pub standing_ms: i64,
    /// The part of that in which it had a member.
    pub waited_ms: i64,
    /// How long the commit before this one stood. One member can be slower than its group.
    pub last_wait_ms: i64,
    /// How long all that is unread has been behind one open transaction.
    pub held_ms: i64,
    /// That transaction in words, once it has been looked up.
    pub holder: Option<String>,
    /// What a Fetch found at the commit.
    pub ahead: Option<Ahead>,
    /// It holds until the commit moves, even while the consumer is stopped to be mended.
    pub was_stuck: bool,
    pub pace: Pace,
}

impl Trail {
    pub fn new(partition: Partition, commit: i64) -> Self {
        Self {
            partition,
            commit,
            end: commit,
            stable: commit,
            is_current: false,
            owner: None,
            last_owner: None,
            handovers: 0,
            moved_ms: None,
            standing_ms: 0,
            waited_ms: 0,
            last_wait_ms: 0,
            held_ms: 0,
            holder: None,
            ahead: None,
            was_stuck: false,
            pace: Pace::default(),
        }
    }

    pub fn lag(&self) -> i64 {
        self.end.saturating_sub(self.commit).max(0)
    }

    /// The offsets that a consumer could read now, and that are not known to be empty.
    pub fn pending(&self) -> i64 {
        let from = if let Some(Ahead::NothingBefore(offset)) = self.ahead { offset } else { self.commit };
        self.stable.saturating_sub(from).max(0)
    }

    /// A single offset may be a transaction's marker, which some consumers never commit.
    pub fn has_unread(&self) -> bool {
        self.pending() > i64::from(self.ahead != Some(Ahead::Record))
    }

    pub fn is_held(&self) -> bool {
        self.commit <= self.stable && self.stable < self.end && !self.has_unread()
    }

    pub fn keeps_up(&self) -> bool {
        !self.has_unread() || self.pace.keeps_up(self.commit)
    }

    /// Whether it has just committed, and has much left. After a burst, that is so before the marks show it.
    pub fn is_being_worked_off(&self, progress: &Progress) -> bool {
        let recent = progress.written.saturating_mul(RECENT_SAMPLES).max(ONE_POLL);
        progress.read > 0 && (!self.keeps_up() || self.pending() > recent)
    }

    pub fn mark(&self, ms: i64) -> Mark {
        Mark { ms, read: self.commit, written: self.stable }
    }

    /// The least age of its next unread record.
    pub fn behind_ms(&self, now_ms: i64) -> i64 {
        let seen_ms = self.pace.first_sight_ms(self.commit).map_or(0, |ms| now_ms - ms);
        if self.has_unread() { seen_ms.max(self.standing_ms) } else { self.held_ms }
    }

    pub fn hand_to(&mut self, owner: Option<Arc<str>>) {
        if owner.is_some() && owner != self.last_owner {
            if self.handovers < FORGIVEN_HANDOVERS {
                self.waited_ms = 0;
                self.handovers += 1;
            }
            self.last_owner = owner.clone();
        }
        self.owner = owner;
    }

    pub fn advance(&mut self, offsets: Offsets, tick: Tick) -> Progress {
        let (read, written) = (offsets.commit.saturating_sub(self.commit), offsets.stable.saturating_sub(self.stable));
        let (was_pending, had_unread, was_held) = (self.pending() > 0, self.has_unread(), self.is_held());
        let elapsed_ms = tick.elapsed_ms.filter(|_| self.is_current);
        (self.commit, self.end, self.stable, self.is_current) = (offsets.commit, offsets.end, offsets.stable, true);

        let mut interval_ms = None;
        if read != 0 {
            interval_ms = self.note_commit(tick, elapsed_ms.unwrap_or(0));
        } else if !was_pending || self.pending() == 0 || had_unread != self.has_unread() {
            (self.standing_ms, self.waited_ms, self.was_stuck) = (0, 0, false);
        } else if let Some(elapsed_ms) = elapsed_ms {
            self.standing_ms += elapsed_ms;
            self.waited_ms += if self.owner.is_some() { elapsed_ms } else { 0 };
        }
        if was_held && self.is_held() && written == 0 {
            self.held_ms += elapsed_ms.unwrap_or(0);
        } else {
            (self.held_ms, self.holder) = (0, None);
        }

        if elapsed_ms.is_none() || read < 0 || written < 0 {
            self.pace.restart(self.mark(tick.now_ms));
            return Progress::default();
        }
        if read > 0 || !self.has_unread() {
            self.pace.note(self.mark(tick.now_ms));
        }
        Progress { read, written, interval_ms }
    }

    fn note_commit(&mut self, tick: Tick, elapsed_ms: i64) -> Option<i64> {
        // A member also commits when it loses a partition, out of rhythm.
        let earlier = self.moved_ms.filter(|&ms| ms > tick.settled_ms && self.owner.is_some());
        // An idle partition's commit stands too. Only a wait with unread records proves an unusually slow rhythm.
        let longest = (self.waited_ms + elapsed_ms).max(SLOWEST_USUAL_MS);
        self.last_wait_ms = if self.owner.is_some() { self.waited_ms.min(SLOWEST_USUAL_MS) } else { 0 };
        (self.standing_ms, self.waited_ms, self.handovers) = (0, 0, 0);
        (self.moved_ms, self.ahead, self.was_stuck) = (Some(tick.now_ms), None, false);
        earlier.map(|ms| (tick.now_ms - ms).min(longest))
    }
}
