//! How old each group's next record is, measured for a few groups at a time.

use std::collections::BTreeMap;

use futures::future::join_all;
use kwire_shared::{
    admin::{
        fetch::{self, Next},
        groups::{GroupKind, Listing},
    },
    client::{Client, Partition},
    health::Verdict,
};

use crate::{components::cell::Cell, features::status, platform::browser, state::cluster::Watch};

/// Each takes a Fetch, so that the ages of many groups fill in over several refreshes.
const MEASURED_AT_ONCE: usize = 8;

type Commit = (Partition, i64);

/// By group.
#[derive(Clone, Default)]
pub struct Ages(BTreeMap<String, Measured>);

#[derive(Clone)]
struct Measured {
    commit: Commit,
    written_ms: Option<i64>,
    measured_ms: i64,
}

/// The one that is seen to be furthest behind, or until the samples show that, the one with the most lag.
fn oldest_commit(watch: &Watch, group: &str) -> Option<Commit> {
    if let Some(furthest) = watch.verdicts.get(group).and_then(Verdict::furthest_behind) {
        return Some((furthest.partition.clone(), furthest.commit));
    }
    let snapshot = watch.snapshot.as_ref()?;
    let (partition, _) = snapshot.lags(group).filter(|(_, lag)| *lag > 0).max_by_key(|(_, lag)| *lag)?;
    Some((partition.clone(), *snapshot.commits.get(group)?.as_ref().ok()?.get(partition)?))
}

impl Ages {
    /// Measures the groups that have waited longest for it, and among those the worst first.
    pub async fn renewed(mut self, client: &Client, watch: &Watch, listing: &Listing) -> Self {
        let has_offsets = listing.groups.iter().filter(|(_, it)| it.group_kind() != Some(GroupKind::Share));
        let lagging =
            BTreeMap::from_iter(has_offsets.filter_map(|(id, _)| Some((id.clone(), oldest_commit(watch, id)?))));
        self.0.retain(|id, _| lagging.contains_key(id));
        let mut due = Vec::from_iter(
            lagging.into_iter().filter(|(id, commit)| self.0.get(id).is_none_or(|it| it.commit != *commit)),
        );
        due.sort_by_cached_key(|(id, _)| {
            (self.0.get(id).map(|it| it.measured_ms), super::rank(watch.verdicts.get(id)))
        });
        let measure = async |(id, commit): (String, Commit)| {
            let next = fetch::next_record(client, &commit.0, commit.1).await;
            let written_ms = if let Ok(Next::Record { unix_ms }) = next { unix_ms } else { None };
            (id, Measured { commit, written_ms, measured_ms: browser::unix_ms() })
        };
        self.0.extend(join_all(due.into_iter().take(MEASURED_AT_ONCE).map(measure)).await);
        self
    }

    /// One partition is looked at, so another may be further behind. A group that has moved on is told as it was then.
    pub fn cell(&self, watch: &Watch, group: &str) -> Cell {
        let Some(commit) = oldest_commit(watch, group) else { return Cell::none() };
        let seen_ms = watch.verdicts.get(group).and_then(Verdict::furthest_behind).map_or(0, |it| it.behind_ms);
        let age_ms = self.0.get(group).and_then(|it| {
            Some((if it.commit == commit { browser::unix_ms() } else { it.measured_ms }).saturating_sub(it.written_ms?))
        });
        status::at_least(seen_ms.max(age_ms.unwrap_or(0)))
    }
}
