//! Some partitions of a search or a tail, read round by round. One round is fetched while the last is scanned.

use std::cell::Cell;

use futures::{StreamExt, stream};

use super::{Decoder, MAX_KEPT, MAX_KEPT_BYTES, View, partition_bytes, span};
use crate::{
    admin::fetch::{Brought, Ranges, Sweep},
    client::{Client, Error},
    records::Found,
};

/// Enough to keep every worker busy. Each can bring back 9 MiB and one more record.
const SCANNED_TOGETHER: usize = 4;
const LOT_BYTES: usize = 32 << 10;

pub(super) struct Lane {
    sweep: Sweep,
    /// What has been fetched, and is not scanned yet.
    ahead: Vec<Brought>,
    /// A tail would sit on what it has while the next Fetch waits.
    reads_ahead: bool,
}

/// What one round has added.
#[derive(Default)]
pub(super) struct Round {
    pub found: Vec<Found>,
    pub seen: u64,
    pub bytes: u64,
    pub notes: Vec<String>,
    pub standing: Standing,
}

/// How far a lane has come.
#[derive(Default)]
pub(super) struct Standing {
    pub remaining: i64,
    pub trouble: Option<String>,
    pub abandoned: Vec<i32>,
}

impl Lane {
    /// A sieve would stand idle between two rounds, so it is given two lanes that take turns.
    pub fn all(client: &Client, view: &View, ranges: Ranges) -> Vec<Self> {
        let reads_ahead = ranges.values().all(|range| range.end < i64::MAX);
        let is_split = reads_ahead && client.sieve().is_some();
        let (first, second): (Ranges, Ranges) = ranges.into_iter().partition(|(index, _)| !is_split || index % 2 == 0);
        let lane = |ranges: Ranges| {
            let sweep = Sweep::new(client, &view.topic, ranges, view.isolation, partition_bytes(client));
            Self { sweep, ahead: Vec::new(), reads_ahead }
        };
        [first, second].into_iter().filter(|ranges| !ranges.is_empty()).map(lane).collect()
    }

    pub fn standing(&self) -> Standing {
        let mut remaining = self.sweep.remaining().clone();
        remaining.extend(self.ahead.iter().map(|it| (it.chunk.partition, it.chunk.offsets.clone())));
        Standing { remaining: span(&remaining), trouble: self.sweep.trouble(), abandoned: self.sweep.abandoned.clone() }
    }

    /// `None` at the end.
    pub async fn next(&mut self, decoder: &impl Decoder) -> Option<Result<Round, Error>> {
        let chunks = if self.ahead.is_empty() { self.sweep.bring().await? } else { std::mem::take(&mut self.ahead) };
        let fetching = async { if self.reads_ahead { self.sweep.bring().await } else { None } };
        let (next, scanned) = futures::join!(fetching, scan(decoder, chunks));
        Some(scanned.map(|(mut round, unread)| {
            self.ahead = next.unwrap_or_default();
            self.ahead.retain(|it| !unread.contains_key(&it.chunk.partition));
            unread.into_iter().for_each(|(partition, range)| self.sweep.set(partition, range));
            round.notes.append(&mut self.sweep.notes);
            Round { standing: self.standing(), ..round }
        }))
    }
}

/// Gives what was found, and the ranges that there was no room for, which have to be fetched again.
async fn scan(decoder: &impl Decoder, chunks: Vec<Brought>) -> Result<(Round, Ranges), Error> {
    let (mut round, mut unread) = (Round::default(), Ranges::new());
    let (count, weight) = (Cell::new(0), Cell::new(0));
    let scan = async |lot: Vec<Brought>| {
        let mut scanned = Vec::new();
        while scanned.len() < lot.len() && count.get() < MAX_KEPT && weight.get() <= MAX_KEPT_BYTES / 2 {
            let rest = lot[scanned.len()..].iter().map(|it| (it.chunk.clone(), it.records.clone()));
            let more = decoder.scan_several(rest.collect(), MAX_KEPT).await?;
            for found in more.iter().flat_map(|it| &it.found) {
                count.update(|count| count + 1);
                weight.update(|weight| weight + found.weight());
            }
            scanned.extend(more);
        }
        Ok::<_, Error>((lot, scanned))
    };
    let mut scans = stream::iter(in_lots(chunks)).map(&scan).buffered(SCANNED_TOGETHER);
    while let Some((lot, scanned)) = scans.next().await.transpose()? {
        let mut scanned = scanned.into_iter();
        for Brought { chunk, records, dropped } in lot {
            let Some(scanned) = scanned.next() else {
                unread.insert(chunk.partition, chunk.offsets);
                continue;
            };
            unread.extend(scanned.stopped_at.map(|offset| (chunk.partition, offset..chunk.offsets.end)));
            round.bytes += records.len() as u64 + dropped.bytes;
            round.seen += scanned.seen + dropped.before(scanned.stopped_at);
            round.notes.extend(scanned.problems);
            round.found.extend(scanned.found);
        }
    }
    Ok((round, unread))
}

/// Puts short ones together, since a tail has hundreds in a round, and asking for each costs more than scanning it.
fn in_lots(chunks: Vec<Brought>) -> Vec<Vec<Brought>> {
    let (mut lots, mut bytes) = (Vec::<Vec<Brought>>::new(), 0);
    for chunk in chunks {
        bytes += chunk.records.len();
        match lots.last_mut() {
            Some(lot) if bytes <= LOT_BYTES => lot.push(chunk),
            _ => {
                bytes = chunk.records.len();
                lots.push(vec![chunk]);
            }
        }
    }
    lots
}
