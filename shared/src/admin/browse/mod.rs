//! Pages, searches and tails of a topic. Decoding is left to a [`Decoder`], which in the browser is a worker.

mod around;
mod lane;
mod oddity;
mod one;
mod page;
mod pass;
mod search;
mod stock;
mod stretch;
mod window;

use std::ops::Range;

pub use around::{Neighbourhood, around};
use bytes::Bytes;
pub use oddity::Oddity;
pub use one::one;
pub use pass::{Pass, Piece, Processor, Tally, sieve_of};
pub use stretch::{Bounds, Stretch};

use self::page::Direction;
use super::{fetch::Ranges, offsets};
use crate::{
    client::{Client, Error, Partition},
    records::{Chunk, Isolation, Scanned},
    units::{plural, some_of},
};

/// The most records on one page.
pub const PAGE: usize = 100;
/// A search stops here, and a tail drops its oldest.
pub const MAX_KEPT: usize = 10_000;
/// As [`MAX_KEPT`], by weight.
pub const MAX_KEPT_BYTES: usize = 64 << 20;

/// Turns batches into the records that match, wherever the host does that.
pub trait Decoder {
    /// Stops early after `limit` matches, or when they have grown heavy.
    fn scan(&self, chunk: Chunk, records: Bytes, limit: usize) -> impl Future<Output = Result<Scanned, Error>>;

    /// As [`Self::scan`] for each, where that costs less at once. It may answer for only the first ones, but not for none.
    fn scan_several(
        &self,
        chunks: Vec<(Chunk, Bytes)>,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Scanned>, Error>> {
        async move {
            let (chunk, records) = chunks.into_iter().next().ok_or(Error::Missing)?;
            Ok(vec![self.scan(chunk, records, limit).await?])
        }
    }
}

/// Where reading begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Oldest,
    Newest,
    Offset(i64),
    Time(i64),
}

/// A place in a topic, from which pages are turned and searches run.
#[derive(Clone, Debug)]
pub struct View {
    pub topic: String,
    pub isolation: Isolation,
    /// What each partition holds.
    pub extents: Ranges,
    /// What is on the page, or an empty range at the place to begin.
    pub shown: Ranges,
    pub notes: Vec<String>,
}

/// How far a search or a tail has come.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub seen: u64,
    pub bytes: u64,
    /// Offsets still to be read.
    pub remaining: i64,
    pub notes: Vec<String>,
    pub trouble: Option<String>,
}

/// Reads `0,2-4`. Empty is all.
pub fn parse_partitions(text: &str, count: usize) -> Result<Vec<i32>, Error> {
    let last = count as i32 - 1;
    let range = |part: &str| {
        let (from, to) = part.split_once('-').unwrap_or((part, part));
        let ends = from.parse().ok().zip(to.parse().ok()).filter(|&(from, to)| 0 <= from && from <= to && to <= last);
        ends.map(|(from, to)| from..=to)
            .ok_or_else(|| Error::Invalid(format!("{part:?} is not among the partitions, which are 0 to {last}")))
    };
    let ranges = text.split([',', ' ']).filter(|part| !part.is_empty()).map(range).collect::<Result<Vec<_>, _>>()?;
    Ok(if ranges.is_empty() { (0..=last).collect() } else { ranges.into_iter().flatten().collect() })
}

impl View {
    /// Finds where each partition starts and ends, and where `start` is in it.
    pub async fn open(
        client: &Client,
        topic: &str,
        partitions: &[i32],
        start: Start,
        isolation: Isolation,
    ) -> Result<Self, Error> {
        let keys = || partitions.iter().map(|&index| Partition::new(topic, index));
        let timed =
            if let Start::Time(time) = start { offsets::at_time(client, keys(), time).await } else { <_>::default() };
        let mut view =
            Self { topic: topic.into(), isolation, extents: Ranges::new(), shown: Ranges::new(), notes: Vec::new() };
        let mut failure = None;
        for (key, extent) in offsets::readable(client, keys(), isolation).await {
            match extent.and_then(|extent| Ok((extent, timed.get(&key).cloned().transpose()?.flatten()))) {
                Ok((extent, timed)) => {
                    let wanted = match start {
                        Start::Oldest => extent.start,
                        Start::Offset(offset) => offset,
                        Start::Newest | Start::Time(_) => timed.unwrap_or(extent.end),
                    };
                    let at = wanted.min(extent.end).max(extent.start);
                    view.extents.insert(key.index, extent.start..extent.end);
                    view.shown.insert(key.index, at..at);
                }
                Err(error) => {
                    view.notes.push(format!("partition {} is left out: {}", key.index, failure.insert(error)))
                }
            }
        }
        failure.filter(|_| view.extents.is_empty()).map_or(Ok(view), Err)
    }

    /// Ends each partition at its first record of this time or later.
    pub async fn end_at(&mut self, client: &Client, unix_ms: i64) -> Result<(), Error> {
        let keys = self.extents.keys().map(|&index| Partition::new(&*self.topic, index));
        for (key, first) in offsets::at_time(client, keys, unix_ms).await {
            let (Some(first), Some(extent)) = (first?, self.extents.get_mut(&key.index)) else { continue };
            extent.end = first.clamp(extent.start, extent.end);
            self.shown.entry(key.index).and_modify(|it| *it = it.start.min(extent.end)..it.end.min(extent.end));
        }
        Ok(())
    }

    /// Leaves out all before the place to begin, and goes to the end, so that the rest is read newest first.
    pub fn turn_round(&mut self) {
        self.extents = self.ahead();
        self.shown = self.extents.iter().map(|(&partition, extent)| (partition, extent.end..extent.end)).collect();
    }

    /// About this many of the latest offsets. Each partition has the share that it has of the whole.
    pub fn latest(&self, count: i64) -> Ranges {
        let part = count as f64 / span(&self.extents).max(1) as f64;
        let latest = |range: &Range<i64>| {
            Direction::Older.nearest(range, ((range.end - range.start) as f64 * part).ceil() as i64)
        };
        self.extents.iter().map(|(&partition, range)| (partition, latest(range))).collect()
    }

    /// Whether there are offsets before the page.
    pub fn has_older(&self) -> bool {
        self.shown.iter().any(|(partition, shown)| shown.start > self.extents[partition].start)
    }

    /// Whether there are offsets after the page.
    pub fn has_newer(&self) -> bool {
        self.ahead().values().any(|range| !range.is_empty())
    }

    /// From the end of the page to the end of each partition.
    pub fn ahead(&self) -> Ranges {
        self.shown.iter().map(|(&partition, shown)| (partition, shown.end..self.extents[&partition].end)).collect()
    }

    /// From the start of each partition to the start of the page.
    pub fn behind(&self) -> Ranges {
        self.shown.iter().map(|(&partition, shown)| (partition, self.extents[&partition].start..shown.start)).collect()
    }

    /// A note on the offsets that an open transaction keeps from this view, if there are any.
    pub async fn held_back(&self, client: &Client) -> Option<String> {
        if self.isolation == Isolation::Uncommitted {
            return None;
        }
        // Both are read anew and the ends first, so that what was written in between does not look held back.
        let ends = offsets::ends(client, self.extents.keys().map(|&index| Partition::new(&*self.topic, index))).await;
        let held = offsets::held_back(client, &ends).await.ok().filter(|held| !held.is_empty())?;
        let unseen = held.iter().filter_map(|key| Some(ends[key].as_ref().ok()? - self.extents.get(&key.index)?.end));
        Some(format!(
            "an open transaction hides up to {} of partition {}",
            plural(unseen.sum::<i64>(), "record"),
            some_of(held.iter().map(|key| key.index))
        ))
    }
}

/// How much of each partition a long read asks for at a time. Little of a sieved reply has to travel.
fn partition_bytes(client: &Client) -> i32 {
    if client.sieve().is_some() { 4 << 20 } else { 1 << 20 }
}

/// How many offsets there are in all.
pub fn span(ranges: &Ranges) -> i64 {
    ranges.values().fold(0, |sum: i64, range| sum.saturating_add(range.end.saturating_sub(range.start).max(0)))
}
