//! A snapshot, and the little more that it takes to judge consumers without a false alarm.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::Snapshot;
use crate::{
    admin::{
        connect::{Connector, Connects},
        fetch::{self, Next},
        transactions,
    },
    client::{Client, Error, Partition},
    units::some_of,
};

/// A transaction that began later than this cannot be the one that a group has been seen to wait for.
const LEAST_OPEN_MS: i64 = 10_000;

/// One reading of a cluster, for [`Series::add`](super::Series::add).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    pub snapshot: Snapshot,
    pub(super) clues: Clues,
}

/// What the samples so far leave in doubt. [`Series::suspects`](super::Series::suspects) gives it.
#[derive(Clone, Debug, Default)]
pub struct Suspects {
    /// Commits that stand, though there may be no record at them.
    pub(super) standing: Vec<(Partition, i64)>,
    /// Where a group waits for a transaction that has no name yet.
    pub(super) held: Vec<Partition>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Clues {
    /// Only where an open transaction puts it before the end.
    pub stable_ends: BTreeMap<Partition, i64>,
    /// By partition and commit.
    pub ahead: BTreeMap<(Partition, i64), Ahead>,
    /// The open transaction of a partition, in words.
    pub holders: BTreeMap<Partition, String>,
    pub connects: Arc<Connects>,
}

/// What lies at a commit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Ahead {
    Record,
    /// Up to this offset, there are only markers and aborted records.
    NothingBefore(i64),
    /// It could not be fetched.
    Unknown,
}

impl Suspects {
    /// For somebody who may not read records.
    pub fn without_records(self) -> Self {
        Self { standing: Vec::new(), ..self }
    }
}

impl Sample {
    /// As [`Snapshot::read`], with a few requests more while there are suspects.
    pub async fn read(client: &Client, suspects: Suspects) -> Result<Self, Error> {
        let (read, connects) = futures::join!(Snapshot::read_with_stable_ends(client), Connector::list_all(client));
        let ((snapshot, stable_ends), connects) = (read?, Arc::new(connects));
        let look = async |(key, commit): (Partition, i64)| {
            let ahead = match fetch::next_record(client, &key, commit).await {
                Ok(Next::Record { .. }) => Ahead::Record,
                Ok(Next::NothingBefore(offset)) => Ahead::NothingBefore(offset),
                Err(_) => Ahead::Unknown,
            };
            ((key, commit), ahead)
        };
        let ahead = join_all(suspects.standing.into_iter().map(look));
        let (ahead, holders) = futures::join!(ahead, holders(client, suspects.held, snapshot.unix_ms));
        Ok(Self { snapshot, clues: Clues { stable_ends, ahead: ahead.into_iter().collect(), holders, connects } })
    }
}

async fn holders(client: &Client, held: Vec<Partition>, now_ms: i64) -> BTreeMap<Partition, String> {
    if held.is_empty() {
        return BTreeMap::new();
    }
    let mut open = transactions::list(client).await.unwrap_or_default();
    open.retain(|it| it.started_ms.is_some_and(|ms| now_ms - ms >= LEAST_OPEN_MS));
    let words = |key: &Partition| {
        let ids = Vec::from_iter(open.iter().filter(|it| it.partitions.contains(key)).map(|it| &it.id));
        match ids[..] {
            [] => "a transaction whose id could not be found".into(),
            [id] => format!("the transaction {id}"),
            _ => format!("one of the transactions {}", some_of(ids)),
        }
    };
    held.iter().map(|key| (key.clone(), words(key))).collect()
}
