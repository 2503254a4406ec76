//! What is said of each group.

use serde::Serialize;

use super::{Status, case::Case, troubles};
use crate::{
    client::{Error, Partition},
    health::{Series, Snapshot},
};

/// How a group is doing, and why.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The worst that can be said of it.
    pub main: Trouble,
    /// What else is so, worst first.
    pub others: Vec<Trouble>,
    /// Each partition that has a commit, in order.
    pub partitions: Vec<PartitionVerdict>,
}

/// One thing that is so of a group.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trouble {
    pub status: Status,
    /// One sentence.
    pub verdict: String,
    /// Whole sentences, or nothing.
    pub evidence: String,
}

/// How a group is doing in one partition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PartitionVerdict {
    pub partition: Partition,
    pub status: Status,
    pub commit: i64,
    /// A lower bound on the age of the next unread record.
    pub behind_ms: i64,
    /// Whether it was stuck at this commit, even if its consumers have been stopped since.
    pub was_stuck: bool,
}

impl Trouble {
    pub(super) fn new(status: Status, verdict: impl Into<String>, evidence: impl AsRef<str>) -> Self {
        Self { status, verdict: verdict.into(), evidence: evidence.as_ref().trim_end().into() }
    }
}

impl Verdict {
    /// The main trouble, and then the others.
    pub fn troubles(&self) -> impl Iterator<Item = &Trouble> {
        [&self.main].into_iter().chain(&self.others)
    }

    /// `None` where the group had no commit.
    pub fn partition(&self, partition: &Partition) -> Option<&PartitionVerdict> {
        self.partitions.get(self.partitions.binary_search_by(|it| it.partition.cmp(partition)).ok()?)
    }

    /// The partition whose next unread record is known to be the oldest, if any has one.
    pub fn furthest_behind(&self) -> Option<&PartitionVerdict> {
        let behind = self.partitions.iter().filter(|it| it.status < Status::KeepingUp && it.status != Status::PastEnd);
        behind.rev().max_by_key(|it| it.behind_ms)
    }

    fn of(case: &Case) -> Self {
        let mut found = troubles::all(case).into_iter();
        let main = found.next().unwrap_or_else(|| troubles::none(case));
        let partitions = case.partitions.iter().map(|&(trail, status)| PartitionVerdict {
            partition: trail.partition.clone(),
            status,
            commit: trail.commit,
            behind_ms: trail.behind_ms(case.snapshot.unix_ms),
            was_stuck: trail.was_stuck,
        });
        Self { main, others: found.collect(), partitions: partitions.collect() }
    }

    fn unread(error: &Error) -> Self {
        let main = Trouble::new(Status::Unknown, "Cannot tell: the group could not be read.", format!("{error}."));
        Self { main, others: Vec::new(), partitions: Vec::new() }
    }
}

/// Each group's, as it is asked for. `series` should have this snapshot in it already.
pub fn judge<'a>(snapshot: &'a Snapshot, series: &'a Series) -> impl Iterator<Item = (String, Verdict)> {
    let case = |id: &String| -> Result<Case, &Error> {
        let group = snapshot.groups.get(id).ok_or(&Error::Missing)?.as_ref()?;
        snapshot.commits.get(id).ok_or(&Error::Missing)?.as_ref()?;
        let watched = series.consumers.get(id).filter(|watched| watched.seen_ms == Some(snapshot.unix_ms));
        Ok(Case::new(snapshot, series, group, watched.ok_or(&Error::Missing)?))
    };
    let verdict = move |id: &String| case(id).map_or_else(Verdict::unread, |case| Verdict::of(&case));
    snapshot.commits.keys().map(move |id| (id.clone(), verdict(id)))
}
