//! What the parts of a group's page share.

use std::collections::BTreeMap;

use kwire_shared::{
    admin::{
        groups::{self, Group, GroupKind},
        lag::{self, MAX_MEASURED, Position},
    },
    bridge::Role,
    client::{Error, Partition},
    health::{PartitionVerdict, Status, Verdict},
};
use leptos::prelude::*;

use crate::{
    components::cell::Cell,
    features::status,
    platform::browser,
    state::{cluster::Cluster, query::Query},
};

#[derive(Clone, Copy)]
pub struct Subject {
    pub cluster: Cluster,
    pub id: StoredValue<String>,
    pub group: Query<Group>,
    pub positions: Query<Vec<Position>>,
    /// When the next unread record was written, where that was measured.
    written: Query<BTreeMap<Partition, i64>>,
    /// As of the latest sample, which is older than the rest by a few seconds.
    pub verdict: Memo<Option<Verdict>>,
}

impl Subject {
    pub fn read(cluster: Cluster, id: &str) -> Self {
        let id = StoredValue::new(id.to_owned());
        let group = Query::new(cluster, "Describe the group", async move |client| {
            groups::describe(&client, id.try_get_value()).await.into_values().next().unwrap_or(Err(Error::Missing))
        });
        let positions = group.then("Read lag", async |client, group| lag::positions(&client, &group).await);
        let written = positions.then("Read the next records", async move |client, positions| {
            Ok(if cluster.role >= Role::Reader { lag::next_unread(&client, &positions).await } else { BTreeMap::new() })
        });
        let verdict = Memo::new(move |_| cluster.watch.get()?.verdicts.get(&*id.read_value()).cloned());
        Self { cluster, id, group, positions, written, verdict }
    }

    /// A share group's offsets are worked out from its lag, so there is no one record that it reads next.
    pub fn shows_records(self) -> bool {
        self.cluster.role >= Role::Reader && self.group.get().is_some_and(|it| it.group_kind() != GroupKind::Share)
    }

    pub fn judged(self, partition: &Partition) -> Option<PartitionVerdict> {
        self.verdict.read().as_ref()?.partition(partition).cloned()
    }

    /// The worst status among some partitions.
    pub fn status<'a>(self, partitions: impl IntoIterator<Item = &'a Partition>) -> Cell {
        let worst = partitions.into_iter().filter_map(|key| Some(self.judged(key)?.status)).min();
        worst.map_or_else(Cell::none, status::badge)
    }

    /// The age of the oldest unread record.
    pub fn behind(self) -> Cell {
        let lags = |position: &&Position| position.lag().is_some_and(|lag| lag != Ok(0));
        let is_whole = self.positions.get().is_some_and(|all| all.iter().filter(lags).count() <= MAX_MEASURED);
        let seen_ms = self.verdict.read().as_ref().and_then(Verdict::furthest_behind).map_or(0, |it| it.behind_ms);
        match self.written.get().and_then(|times| times.values().min().copied()).map(age_ms) {
            // What was measured leaves out a partition that may not be read, or that a transaction holds back.
            Some(ms) if is_whole && ms >= seen_ms => measured(ms),
            ms => status::at_least(seen_ms.max(ms.unwrap_or(0))),
        }
    }

    /// The age of one partition's next record.
    pub fn behind_in(self, partition: &Partition) -> Cell {
        let written_ms = self.written.get().and_then(|times| times.get(partition).copied());
        let seen = self.judged(partition).filter(|it| it.status < Status::KeepingUp);
        written_ms.map(age_ms).map(measured).or(seen.map(|it| status::at_least(it.behind_ms))).unwrap_or_default()
    }
}

fn age_ms(written_ms: i64) -> i64 {
    browser::unix_ms().saturating_sub(written_ms).max(0)
}

fn measured(age_ms: i64) -> Cell {
    Cell::duration(age_ms).title("The age of the next unread record")
}
