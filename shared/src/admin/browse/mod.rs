//! Pages, searches and tails of a topic. Decoding is left to a [`Decoder`], which in the browser is a worker.

mod page;
mod stock;
mod window;

use std::{cell::Cell, ops::ControlFlow};

use bytes::Bytes;
use futures::{StreamExt, stream};

use self::page::Direction;

use super::{
    fetch::{Ranges, Sweep},
    offsets,
};
use crate::{
    client::{Client, Error, Partition},
    records::{Chunk, Found, Isolation, Scanned},
    units::{plural, some_of},
};

/// The most records on one page.
pub const PAGE: usize = 100;
/// A search stops here, and a tail drops its oldest.
pub const MAX_KEPT: usize = 10_000;
/// As [`MAX_KEPT`], by weight.
pub const MAX_KEPT_BYTES: usize = 64 << 20;

/// Enough to keep every worker busy. Each can bring back 8 MiB and one more record.
const SCANNED_TOGETHER: usize = 4;
/// A search from the newest reads back in steps of this many offsets at first, and of at most 64 times as many.
const FIRST_STEP_BACK: i64 = 10_000;

/// Turns batches into the records that match, wherever the host does that.
pub trait Decoder {
    /// Stops early after `limit` matches, or when they have grown heavy.
    fn scan(&self, chunk: Chunk, records: Bytes, limit: usize) -> impl Future<Output = Result<Scanned, Error>>;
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
            "an open transaction hides up to {} of partition {}. Choose read_uncommitted to see them",
            plural(unseen.sum::<i64>(), "record"),
            some_of(held.iter().map(|key| key.index))
        ))
    }

    /// As [`Self::sweep`] over all that is behind the page, in steps from the newest. Once the caller has as many matches
    /// as it can keep, `report` gives the time of the oldest, and nothing older is read.
    pub async fn sweep_back(
        &self,
        client: &Client,
        decoder: &impl Decoder,
        mut report: impl AsyncFnMut(Vec<Found>, &Progress) -> Option<i64>,
    ) -> Result<(), Error> {
        let (mut unread, mut step) = (self.behind(), FIRST_STEP_BACK);
        let mut progress = Progress { notes: self.notes.clone(), ..Progress::default() };
        let mut oldest_wanted = None;
        while span(&unread) > 0 {
            unread.retain(|_, range| !range.is_empty());
            let windows = window::of_each(&unread, Direction::Older, (step / unread.len() as i64).max(PAGE as i64));
            Direction::Older.advance(&mut unread, &windows);
            let (later, before) = (span(&unread), oldest_wanted);
            let relay = async |found: Vec<Found>, progress: &Progress| {
                oldest_wanted =
                    report(found, &Progress { remaining: progress.remaining + later, ..progress.clone() }).await;
                ControlFlow::Continue(())
            };
            let abandoned = self.sweep_on(client, decoder, windows, &mut progress, relay).await?;
            unread.retain(|partition, _| !abandoned.contains(partition));
            if let Some(time) = oldest_wanted.filter(|_| oldest_wanted != before) {
                let keys = Vec::from_iter(unread.keys().map(|&index| Partition::new(&*self.topic, index)));
                // A record of the very same time would not take the place of one that is kept.
                for (key, first) in offsets::at_time(&client.within(Client::TIMEOUT), keys, time + 1).await {
                    let Ok(first) = first else { continue };
                    unread.entry(key.index).and_modify(|it| it.start = it.start.max(first.unwrap_or(it.end)));
                }
            }
            step = (step * 4).min(FIRST_STEP_BACK * 64);
        }
        Ok(())
    }

    /// Reads `ranges` to their ends, and hands over the matches of each round. At most one more is read while `report` waits.
    pub async fn sweep(
        &self,
        client: &Client,
        decoder: &impl Decoder,
        ranges: Ranges,
        report: impl AsyncFnMut(Vec<Found>, &Progress) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let mut progress = Progress { notes: self.notes.clone(), ..Progress::default() };
        self.sweep_on(client, decoder, ranges, &mut progress, report).await.map(drop)
    }

    /// Gives the partitions that had to be given up.
    async fn sweep_on(
        &self,
        client: &Client,
        decoder: &impl Decoder,
        ranges: Ranges,
        progress: &mut Progress,
        mut report: impl AsyncFnMut(Vec<Found>, &Progress) -> ControlFlow<()>,
    ) -> Result<Vec<i32>, Error> {
        // A tail would sit on what it has while the next Fetch waits.
        let reads_ahead = ranges.values().all(|range| range.end < i64::MAX);
        let mut sweep = Sweep::new(client, &self.topic, ranges, self.isolation, 1 << 20);
        let mut ahead = Vec::new();
        loop {
            let chunks = if ahead.is_empty() { sweep.next().await } else { Some(ahead) };
            let Some(chunks) = chunks else { break };
            let fetching = async { if reads_ahead { sweep.next().await } else { None } };
            let (next, scanned) = futures::join!(fetching, scan_round(decoder, chunks, progress));
            let (found, unread) = scanned?;
            ahead = next.unwrap_or_default();
            ahead.retain(|(chunk, _)| !unread.contains_key(&chunk.partition));
            unread.into_iter().for_each(|(partition, range)| sweep.set(partition, range));
            progress.notes.append(&mut sweep.notes);
            progress.notes.truncate(100);
            let mut remaining = sweep.remaining().clone();
            remaining.extend(ahead.iter().map(|(chunk, _)| (chunk.partition, chunk.offsets.clone())));
            progress.remaining = span(&remaining);
            progress.trouble = sweep.trouble();
            if report(found, progress).await.is_break() {
                return Ok(sweep.abandoned);
            }
        }
        // The round that was read ahead may have given a partition up.
        if !sweep.notes.is_empty() {
            progress.notes.append(&mut sweep.notes);
            let _ = report(Vec::new(), progress).await;
        }
        Ok(sweep.abandoned)
    }
}

/// Gives the matches, and the ranges that there was no room for, which have to be fetched again.
async fn scan_round(
    decoder: &impl Decoder,
    chunks: Vec<(Chunk, Bytes)>,
    progress: &mut Progress,
) -> Result<(Vec<Found>, Ranges), Error> {
    let (mut found, mut unread) = (Vec::new(), Ranges::new());
    let is_full = Cell::new(false);
    let scan = async |(chunk, records): (Chunk, Bytes)| {
        let scanned =
            if is_full.get() { None } else { Some(decoder.scan(chunk.clone(), records.clone(), MAX_KEPT).await) };
        (chunk, records.len(), scanned)
    };
    let mut scans = stream::iter(chunks).map(&scan).buffered(SCANNED_TOGETHER);
    let mut weight = 0;
    while let Some((chunk, bytes, scanned)) = scans.next().await {
        let Some(scanned) = scanned.transpose()? else {
            unread.insert(chunk.partition, chunk.offsets);
            continue;
        };
        unread.extend(scanned.stopped_at.map(|offset| (chunk.partition, offset..chunk.offsets.end)));
        progress.bytes += bytes as u64;
        progress.seen += scanned.seen;
        progress.notes.extend(scanned.problems);
        weight += scanned.found.iter().map(Found::weight).sum::<usize>();
        found.extend(scanned.found);
        is_full.set(found.len() >= MAX_KEPT || weight > MAX_KEPT_BYTES / 2);
    }
    Ok((found, unread))
}

/// How many offsets there are in all.
pub fn span(ranges: &Ranges) -> i64 {
    ranges.values().fold(0, |sum: i64, range| sum.saturating_add(range.end.saturating_sub(range.start).max(0)))
}
