//! What is remembered of a group's members: how fast each reads, and who has joined.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{
    pace::{Mark, Pace},
    trail::{Progress, Tick},
};
use crate::admin::groups::Group;

/// How far back changes of membership count.
pub const CHURN_MS: i64 = 5 * 60_000;
const MAX_JOINS: usize = 100;

/// One member, over all the partitions that it has had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reader {
    pub client_id: String,
    pub host: String,
    /// When it last committed in a partition that has a backlog. A consumer works on one backlog at a time.
    pub busy_ms: Option<i64>,
    pub pace: Pace,
    total: Mark,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Members {
    pub by_id: BTreeMap<Arc<str>, Reader>,
    /// Stands for whoever commits without being a member, as after `assign()`.
    outsider: Reader,
    /// When, and who.
    joins: VecDeque<(i64, String)>,
}

impl Reader {
    pub fn name(&self) -> String {
        format!("{} on {}", self.client_id, self.host)
    }

    pub fn count(&mut self, progress: &Progress, tick: Tick) {
        self.total.read = self.total.read.saturating_add(progress.read);
        self.total.written = self.total.written.saturating_add(progress.written);
        if progress.read > 0 {
            self.total.ms = tick.now_ms;
        }
    }
}

impl Members {
    /// Gives whether anybody has come or gone.
    pub fn update(&mut self, group: &Group, tick: Tick) -> bool {
        let (mut before, mut has_joined) = (std::mem::take(&mut self.by_id), false);
        for member in &group.members {
            let (id, reader) = before.remove_entry(member.id.as_str()).unwrap_or_else(|| {
                let host = member.host.trim_start_matches('/').to_owned();
                let reader = Reader { client_id: member.client_id.clone(), host, ..Reader::default() };
                self.joins.extend(tick.elapsed_ms.map(|_| (tick.now_ms, reader.name())));
                has_joined = true;
                (member.id.as_str().into(), reader)
            });
            self.by_id.insert(id, reader);
        }
        self.joins.retain(|(ms, _)| tick.now_ms - ms <= CHURN_MS);
        self.joins.drain(..self.joins.len().saturating_sub(MAX_JOINS));
        has_joined || !before.is_empty()
    }

    pub fn reader(&self, id: Option<&str>) -> &Reader {
        id.and_then(|id| self.by_id.get(id)).unwrap_or(&self.outsider)
    }

    pub fn reader_mut(&mut self, id: Option<&str>) -> &mut Reader {
        id.and_then(|id| self.by_id.get_mut(id)).unwrap_or(&mut self.outsider)
    }

    /// For when all of a sample's partitions have been counted.
    pub fn note_paces(&mut self, tick: Tick) {
        for reader in self.by_id.values_mut().chain([&mut self.outsider]) {
            if tick.elapsed_ms.is_none() {
                reader.pace = Pace::default();
            } else if reader.total.ms == tick.now_ms {
                reader.pace.note(reader.total);
            }
        }
    }

    /// Who has joined most often of late, and how often. A member's id is new each time, and its name is not.
    pub fn most_restless(&self) -> Option<(&str, usize)> {
        let mut counts = BTreeMap::<&str, usize>::new();
        self.joins.iter().for_each(|(_, name)| *counts.entry(name).or_default() += 1);
        counts.into_iter().max_by_key(|&(_, count)| count)
    }
}
