//! Follows every group from sample to sample.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    members::{CHURN_MS, Members},
    rhythm::{LEAST_PATIENCE_MS, Rhythm},
    trail::{Offsets, Tick, Trail},
};
use crate::{
    admin::{
        groups::{Group, GroupKind, GroupState},
        lag::Commits,
    },
    client::Partition,
    health::{
        Snapshot,
        sample::{Ahead, Clues, Suspects},
    },
    in_order::InOrder,
};

/// What is asked this long before the last sample before a verdict is known in time.
const NOTICE_MS: i64 = 15_000;
/// The most partitions that one sample fetches from.
const MAX_SUSPECTS: usize = 8;
/// In marks, of about 60 bytes each in storage.
const STORED_WEIGHT: usize = 2000;
const TRAIL_WEIGHT: usize = 7;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(BTreeMap<String, Watched>);

/// One group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    /// The last sample that had both its members and its commits.
    pub seen_ms: Option<i64>,
    /// The time between the last two samples.
    pub step_ms: i64,
    settled_ms: i64,
    /// When any of its commits last moved.
    pub committed_ms: Option<i64>,
    /// A share group's commits are worked out from its lag, and are no record's offset.
    pub is_share: bool,
    /// Whether it was ever seen with members. That outlasts the samples, so a stopped group stays stalled.
    #[serde(default)]
    pub had_members: bool,
    pub rhythm: Rhythm,
    pub members: Members,
    /// In order of partition.
    pub trails: Vec<Trail>,
}

impl History {
    pub fn get(&self, group: &str) -> Option<&Watched> {
        self.0.get(group)
    }

    /// Samples that are further apart than `longest_step_ms` have a gap between them.
    pub fn add(&mut self, snapshot: &Snapshot, clues: &Clues, longest_step_ms: i64) {
        let now_ms = snapshot.unix_ms;
        for (id, commits) in &snapshot.commits {
            let (Ok(commits), Some(Ok(group))) = (commits, snapshot.groups.get(id)) else { continue };
            let watched = self.0.entry(id.clone()).or_default();
            let elapsed_ms = watched.seen_ms.map(|ms| now_ms - ms).filter(|&ms| ms <= longest_step_ms);
            let mut tick = Tick { now_ms, elapsed_ms, settled_ms: watched.settled_ms };
            let has_changed = watched.members.update(group, tick);
            if has_changed || elapsed_ms.is_none() || group.group_state() == GroupState::Unsettled {
                tick.settled_ms = now_ms;
            }
            watched.is_share = group.group_kind() == GroupKind::Share;
            watched.had_members |= !group.members.is_empty();
            watched.line_up(snapshot, commits);
            watched.assign(group);
            watched.advance(snapshot, commits, clues, tick);
            watched.notice_stuck(now_ms);
        }
        // A group can be missing from a sample because its coordinator is moving.
        self.0.retain(|_, watched| watched.seen_ms.is_some_and(|ms| now_ms - ms <= CHURN_MS));
    }

    /// What has to be looked into before it is judged.
    pub fn suspects(&self) -> Suspects {
        let (mut standing, mut held) = (Vec::new(), Vec::new());
        for watched in self.0.values().filter(|watched| !watched.is_share) {
            let due_ms = Rhythm::patience_ms(watched.rhythm.usual_ms(), watched.step_ms) - watched.step_ms - NOTICE_MS;
            for trail in &watched.trails {
                let is_open = matches!(trail.ahead, None | Some(Ahead::NothingBefore(_)));
                if is_open && trail.waited_ms >= due_ms {
                    standing.push(trail);
                }
                if trail.holder.is_none() && trail.held_ms >= LEAST_PATIENCE_MS - NOTICE_MS {
                    held.push(trail.partition.clone());
                }
            }
        }
        standing.sort_by_key(|trail| Reverse(trail.pending()));
        let standing = standing.iter().take(MAX_SUSPECTS).map(|trail| (trail.partition.clone(), trail.commit));
        Suspects { standing: standing.collect(), held }
    }

    /// As many groups as fit in a browser's storage, and first those that have waited longest.
    pub fn abridged(&self) -> Self {
        let mut all = Vec::from_iter(&self.0);
        all.sort_by_cached_key(|(_, watched)| Reverse(watched.trails.iter().map(|trail| trail.waited_ms).max()));
        let (mut kept, mut room) = (Self::default(), STORED_WEIGHT);
        for (id, watched) in all {
            let paces = watched.trails.iter().map(|trail| &trail.pace);
            let paces = paces.chain(watched.members.by_id.values().map(|reader| &reader.pace));
            let weight = TRAIL_WEIGHT + paces.map(|pace| TRAIL_WEIGHT + pace.marks()).sum::<usize>();
            if let Some(rest) = room.checked_sub(weight) {
                kept.0.insert(id.clone(), watched.clone());
                room = rest;
            }
        }
        kept
    }
}

impl Watched {
    /// How long a partition's commit may stand.
    pub fn patience_ms(&self, usual_ms: Option<i64>, trail: &Trail) -> i64 {
        Rhythm::patience_ms(usual_ms.map(|ms| ms.max(trail.last_wait_ms)), self.step_ms)
    }

    /// Whether the member of a partition is at work on a backlog, so that the partition may be waiting its turn.
    pub fn is_busy(&self, trail: &Trail, patience_ms: i64, now_ms: i64) -> bool {
        self.members.reader(trail.owner.as_deref()).busy_ms.is_some_and(|ms| now_ms - ms < patience_ms)
    }

    /// Makes the trails those of the commits.
    fn line_up(&mut self, snapshot: &Snapshot, commits: &Commits) {
        let live = Vec::from_iter(snapshot.live(commits));
        if live.iter().map(|&(key, _)| key).eq(self.trails.iter().map(|trail| &trail.partition)) {
            return;
        }
        let mut known = std::mem::take(&mut self.trails).into_iter().peekable();
        for (key, commit) in live {
            while known.next_if(|trail| trail.partition < *key).is_some() {}
            let trail = known.next_if(|trail| trail.partition == *key);
            self.trails.push(trail.unwrap_or_else(|| Trail::new(key.clone(), commit)));
        }
        self.trails.shrink_to_fit();
    }

    fn place_of(&self, partition: &Partition) -> Option<usize> {
        self.trails.binary_search_by(|trail| trail.partition.cmp(partition)).ok()
    }

    fn assign(&mut self, group: &Group) {
        let mut owners: Vec<Option<Arc<str>>> = vec![None; self.trails.len()];
        for member in &group.members {
            let id = self.members.by_id.get_key_value(member.id.as_str()).map(|(id, _)| id);
            member.assignment.iter().filter_map(|key| self.place_of(key)).for_each(|at| owners[at] = id.cloned());
        }
        self.trails.iter_mut().zip(owners).for_each(|(trail, owner)| trail.hand_to(owner));
    }

    fn advance(&mut self, snapshot: &Snapshot, commits: &Commits, clues: &Clues, tick: Tick) {
        let (mut commits, mut ends) = (InOrder::new(commits), InOrder::new(&snapshot.ends));
        let mut intervals = Vec::new();
        for trail in &mut self.trails {
            let key = &trail.partition;
            let (Some(&commit), Some(&Ok(end))) = (commits.get(key), ends.get(key)) else {
                trail.is_current = false;
                continue;
            };
            let stable = clues.stable_ends.get(key).copied().unwrap_or(end);
            let progress = trail.advance(Offsets { commit, end, stable }, tick);
            trail.ahead = clues.ahead.get(&(trail.partition.clone(), commit)).copied().or(trail.ahead);
            trail.holder = clues.holders.get(&trail.partition).cloned().or(trail.holder.take());

            let reader = self.members.reader_mut(trail.owner.as_deref());
            reader.count(&progress, tick);
            if trail.is_being_worked_off(&progress) {
                reader.busy_ms = Some(tick.now_ms);
            }
            self.committed_ms = self.committed_ms.max(trail.moved_ms);
            intervals.extend(progress.interval_ms);
        }
        // The busiest partition shows every commit.
        intervals.into_iter().min().into_iter().for_each(|ms| self.rhythm.learn(ms));
        self.members.note_paces(tick);
        (self.seen_ms, self.settled_ms) = (Some(tick.now_ms), tick.settled_ms);
        self.step_ms = tick.elapsed_ms.unwrap_or(self.step_ms);
    }

    fn notice_stuck(&mut self, now_ms: i64) {
        let usual_ms = self.rhythm.usual_ms();
        for place in 0..self.trails.len() {
            let trail = &self.trails[place];
            let patience_ms = self.patience_ms(usual_ms, trail);
            let is_overdue = trail.waited_ms >= patience_ms && !self.is_busy(trail, patience_ms, now_ms);
            self.trails[place].was_stuck = trail.has_unread() && (trail.was_stuck || is_overdue);
        }
    }
}
