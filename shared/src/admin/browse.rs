//! Pages, searches and tails of a topic. Decoding is left to a [`Decoder`], which in the browser is a worker.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::ControlFlow,
};

use bytes::Bytes;

use super::{
    fetch::{Ranges, Sweep},
    offsets,
};
use crate::{
    client::{Client, Error, Partition},
    records::{Chunk, Found, Isolation, Scanned},
};

pub const PAGE: usize = 100;
/// A search stops here, and a tail drops its oldest.
pub const MAX_KEPT: usize = 10_000;
pub const MAX_KEPT_BYTES: usize = 64 << 20;

/// Enough to keep every worker busy. Each can bring back 8 MiB.
const SCANNED_TOGETHER: usize = 8;

pub trait Decoder {
    /// Stops early after `limit` matches, or when they have grown heavy.
    fn scan(&self, chunk: Chunk, records: Bytes, limit: usize) -> impl Future<Output = Result<Scanned, Error>>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Oldest,
    Newest,
    Offset(i64),
    Time(i64),
}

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

    pub fn has_older(&self) -> bool {
        self.shown.iter().any(|(partition, shown)| shown.start > self.extents[partition].start)
    }

    pub fn has_newer(&self) -> bool {
        self.ahead().values().any(|range| !range.is_empty())
    }

    /// From the end of the page to the end of each partition.
    pub fn ahead(&self) -> Ranges {
        self.shown.iter().map(|(&partition, shown)| (partition, shown.end..self.extents[&partition].end)).collect()
    }

    /// Turns the page, and gives it oldest first. Partitions are merged by time, and each keeps its own order.
    pub async fn turn(
        &mut self,
        client: &Client,
        decoder: &impl Decoder,
        is_forward: bool,
    ) -> Result<Vec<Found>, Error> {
        let mut queues = BTreeMap::<i32, VecDeque<Found>>::new();
        // How far each partition has been read, away from the page.
        let mut reached = BTreeMap::from_iter(
            self.shown.iter().map(|(&it, shown)| (it, if is_forward { shown.end } else { shown.start })),
        );
        let edges = reached.clone();
        // Going back is reading forward from a guess, which grows until it is past compaction's gaps.
        for span in (0..31).map(|round| (PAGE as i64).saturating_mul(1 << (2 * round))) {
            let lacking = reached.iter().filter(|(partition, _)| queues.get(partition).map_or(0, VecDeque::len) < PAGE);
            let window = |(&partition, &at): (&i32, &i64)| {
                let extent = self.extents.get(&partition).cloned().unwrap_or(at..at);
                (partition, if is_forward { at..extent.end } else { at.saturating_sub(span).max(extent.start)..at })
            };
            let windows = Ranges::from_iter(lacking.map(window).filter(|(_, window)| !window.is_empty()));
            for (partition, mut found) in self.gather(client, decoder, windows.clone(), is_forward).await? {
                let queue = queues.entry(partition).or_default();
                found.append(queue);
                *queue = found;
            }
            for (partition, window) in windows {
                let full = queues.get(&partition).filter(|queue| queue.len() >= PAGE);
                reached.insert(
                    partition,
                    match is_forward {
                        true => full.and_then(VecDeque::back).map_or(window.end, |last| last.record.offset + 1),
                        false => full.and_then(VecDeque::front).map_or(window.start, |first| first.record.offset),
                    },
                );
            }
        }
        let mut page = Vec::new();
        while page.len() < PAGE {
            let waiting = queues.values_mut().filter(|queue| !queue.is_empty());
            page.push(match is_forward {
                true => waiting.min_by_key(|queue| queue[0].record.timestamp).and_then(VecDeque::pop_front),
                false => {
                    waiting.max_by_key(|queue| queue[queue.len() - 1].record.timestamp).and_then(VecDeque::pop_back)
                }
            });
        }
        for (partition, edge) in edges {
            let left = queues.get(&partition);
            self.shown.insert(
                partition,
                match is_forward {
                    true => edge..left.and_then(VecDeque::front).map_or(reached[&partition], |next| next.record.offset),
                    false => {
                        left.and_then(VecDeque::back).map_or(reached[&partition], |next| next.record.offset + 1)..edge
                    }
                },
            );
        }
        self.shown.retain(|partition, _| self.extents.contains_key(partition));
        if !is_forward {
            page.reverse();
        }
        Ok(page.into_iter().flatten().collect())
    }

    /// The first page's worth of each window, or the last.
    async fn gather(
        &mut self,
        client: &Client,
        decoder: &impl Decoder,
        windows: Ranges,
        first: bool,
    ) -> Result<BTreeMap<i32, VecDeque<Found>>, Error> {
        let mut sweep = Sweep::new(client, &self.topic, windows, self.isolation, 256 << 10);
        let mut queues = BTreeMap::<i32, VecDeque<Found>>::new();
        while let Some(chunks) = sweep.next().await {
            for (chunk, records) in chunks {
                let (partition, end) = (chunk.partition, chunk.offsets.end);
                let queue = queues.entry(partition).or_default();
                let scanned = decoder.scan(chunk, records, if first { PAGE - queue.len() } else { MAX_KEPT }).await?;
                queue.extend(scanned.found);
                queue.drain(..queue.len().saturating_sub(PAGE));
                self.notes.extend(scanned.problems);
                let resume = if first && queue.len() == PAGE { Some(end) } else { scanned.stopped_at };
                resume.into_iter().for_each(|offset| sweep.set(partition, offset..end));
            }
        }
        self.notes.append(&mut sweep.notes);
        // Later windows and pages would only fail in the same way.
        self.extents.retain(|partition, _| !sweep.abandoned.contains(partition));
        Ok(queues)
    }

    /// Reads `ranges` to their ends, and hands over the matches of each round. At most one more is read while `report` waits.
    pub async fn sweep(
        &self,
        client: &Client,
        decoder: &impl Decoder,
        ranges: Ranges,
        mut report: impl AsyncFnMut(Vec<Found>, &Progress) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        // A tail would sit on what it has while the next Fetch waits.
        let reads_ahead = ranges.values().all(|range| range.end < i64::MAX);
        let mut sweep = Sweep::new(client, &self.topic, ranges, self.isolation, 1 << 20);
        let (mut progress, mut ahead) = (Progress { notes: self.notes.clone(), ..Progress::default() }, Vec::new());
        loop {
            let chunks = if ahead.is_empty() { sweep.next().await } else { Some(ahead) };
            let Some(chunks) = chunks else { break };
            let fetching = async { if reads_ahead { sweep.next().await } else { None } };
            let (next, scanned) = futures::join!(fetching, scan_round(decoder, chunks, &mut progress));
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
            if report(found, &progress).await.is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// Gives the matches, and the ranges that there was no room for, which have to be fetched again.
async fn scan_round(
    decoder: &impl Decoder,
    chunks: Vec<(Chunk, Bytes)>,
    progress: &mut Progress,
) -> Result<(Vec<Found>, Ranges), Error> {
    let (mut found, mut unread) = (Vec::new(), Ranges::new());
    for wave in chunks.chunks(SCANNED_TOGETHER) {
        if found.len() >= MAX_KEPT || found.iter().map(Found::weight).sum::<usize>() > MAX_KEPT_BYTES {
            unread.extend(wave.iter().map(|(chunk, _)| (chunk.partition, chunk.offsets.clone())));
            continue;
        }
        let scans = wave.iter().map(|(chunk, records)| decoder.scan(chunk.clone(), records.clone(), MAX_KEPT));
        for ((chunk, records), scanned) in wave.iter().zip(futures::future::join_all(scans).await) {
            let scanned = scanned?;
            unread.extend(scanned.stopped_at.map(|offset| (chunk.partition, offset..chunk.offsets.end)));
            progress.bytes += records.len() as u64;
            progress.seen += scanned.seen;
            progress.notes.extend(scanned.problems);
            found.extend(scanned.found);
        }
    }
    Ok((found, unread))
}

/// How many offsets there are in all.
pub fn span(ranges: &Ranges) -> i64 {
    ranges.values().fold(0, |sum: i64, range| sum.saturating_add(range.end.saturating_sub(range.start).max(0)))
}
