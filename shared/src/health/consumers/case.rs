//! One group as it stands now, with a status for each of its partitions.

use super::{
    Status,
    history::Watched,
    members::{CHURN_MS, Reader},
    rhythm::LEAST_PATIENCE_MS,
    trail::Trail,
};
use crate::{
    admin::{groups::Group, partitions},
    health::{Metric, Series, Snapshot},
    units::duration,
};

/// What a consumer commits by default, for as long as nothing else is known.
const QUICK_RHYTHM_MS: i64 = 5000;
const LONG_REBALANCE_MS: i64 = 60_000;
const MANY_CHANGES: usize = 6;

pub struct Case<'a> {
    pub snapshot: &'a Snapshot,
    pub series: &'a Series,
    pub group: &'a Group,
    pub watched: &'a Watched,
    pub usual_ms: Option<i64>,
    pub partitions: Vec<(&'a Trail, Status)>,
}

impl<'a> Case<'a> {
    pub fn new(snapshot: &'a Snapshot, series: &'a Series, group: &'a Group, watched: &'a Watched) -> Self {
        let usual_ms = watched.rhythm.usual_ms();
        let mut case = Self { snapshot, series, group, watched, usual_ms, partitions: Vec::new() };
        case.partitions = watched.trails.iter().map(|trail| (trail, case.status(trail))).collect();
        case
    }

    pub fn with(&self, wanted: impl Fn(Status) -> bool) -> Vec<&'a Trail> {
        self.partitions.iter().filter(|(_, status)| wanted(*status)).map(|(trail, _)| *trail).collect()
    }

    /// `None` where no partition has this status.
    pub fn having(&self, status: Status) -> Option<Vec<&'a Trail>> {
        Some(self.with(|other| other == status)).filter(|found| !found.is_empty())
    }

    pub fn reader(&self, trail: &Trail) -> &'a Reader {
        self.watched.members.reader(trail.owner.as_deref())
    }

    pub fn patience_ms(&self, trail: &Trail) -> i64 {
        self.watched.patience_ms(self.usual_ms, trail)
    }

    fn status(&self, trail: &Trail) -> Status {
        if !trail.is_current {
            let state = partitions::state(&self.snapshot.metadata, &trail.partition);
            return if state.is_some_and(|it| it.leader.is_none()) { Status::Offline } else { Status::Unknown };
        }
        let has_members = !self.group.members.is_empty();
        let is_recent = |ms: i64| self.snapshot.unix_ms - ms < self.patience_ms(trail);
        // With `assign()`, a consumer commits without being a member. An operator's reset is a single move.
        let is_read_from_outside = || self.reader(trail).pace.marks() > 1 && trail.moved_ms.is_some_and(is_recent);
        let is_read = trail.owner.is_some() || is_read_from_outside();
        match () {
            _ if trail.commit > trail.end => Status::PastEnd,
            _ if trail.was_stuck && has_members => Status::Stuck,
            _ if trail.held_ms >= LEAST_PATIENCE_MS && has_members => Status::Blocked,
            _ if !trail.has_unread() && (is_read || has_members) => Status::KeepingUp,
            _ if !trail.has_unread() => Status::Idle,
            _ if !is_read => Status::NoMember,
            _ => self.pace_status(trail),
        }
    }

    /// Of a partition that has a reader and unread records, and is not stuck.
    fn pace_status(&self, trail: &Trail) -> Status {
        let step_ms = self.watched.step_ms;
        let is_late = trail.standing_ms > self.usual_ms.unwrap_or(QUICK_RHYTHM_MS) * 3 / 2 + step_ms;
        if !is_late && trail.keeps_up() {
            return Status::KeepingUp;
        }
        let is_waiting_its_turn = self.watched.is_busy(trail, self.patience_ms(trail), self.snapshot.unix_ms);
        let member = &self.reader(trail).pace;
        match () {
            _ if trail.pace.is_falling_behind(step_ms) => Status::FallingBehind,
            _ if is_late && !is_waiting_its_turn => Status::Unknown,
            _ if member.is_falling_behind(step_ms) && !trail.pace.is_shrinking(step_ms) => Status::FallingBehind,
            _ if trail.pace.is_shrinking(step_ms) || member.is_shrinking(step_ms) => Status::CatchingUp,
            _ if member.marks() > 1 => Status::Behind,
            _ => Status::Unknown,
        }
    }
}

/// Why a group is taken to be rebalancing without end.
pub struct Churn(pub String);

impl Churn {
    pub fn of(series: &Series, id: &str, now_ms: i64) -> Option<Self> {
        let changes = series.changes(Metric::Membership, id, now_ms - CHURN_MS).len();
        let steady_ms = series.steady_ms(Metric::Membership, id);
        let is_unsettled = series.latest(Metric::Membership, id).is_some_and(|value| value < 0);
        let mut evidence = if is_unsettled && steady_ms >= LONG_REBALANCE_MS {
            format!("It has not been stable for {}.", duration(steady_ms))
        } else if changes >= MANY_CHANGES {
            let watched = duration(CHURN_MS.min(series.watched_ms()));
            format!("Its members or its state changed {changes} times in {watched}.")
        } else {
            return None;
        };
        let restless = series.consumers.get(id).and_then(|watched| watched.members.most_restless());
        match restless {
            Some((name, joins @ 2..)) => evidence += &format!(" {name} joined {joins} times."),
            // Each member has come back once, and the group has settled since: that is a rolling restart.
            Some(_) if !is_unsettled || steady_ms < LONG_REBALANCE_MS => return None,
            _ => {}
        }
        Some(Self(evidence))
    }
}
