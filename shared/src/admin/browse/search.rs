//! Searches and tails: reading ranges to their ends, with one round fetched while the last is scanned.

use std::{cell::Cell, ops::ControlFlow};

use futures::{StreamExt, stream};

use super::{Decoder, MAX_KEPT, MAX_KEPT_BYTES, PAGE, Progress, View, page::Direction, partition_bytes, span, window};
use crate::{
    admin::{
        fetch::{Brought, Ranges, Sweep},
        offsets,
    },
    client::{Client, Error, Partition},
    records::Found,
};

/// Enough to keep every worker busy. Each can bring back 8 MiB and one more record.
const SCANNED_TOGETHER: usize = 4;
const LOT_BYTES: usize = 32 << 10;
/// A search from the newest reads back in steps of this many offsets at first.
const FIRST_STEP_BACK: i64 = 10_000;
const LONGEST_STEP_BACK: i64 = 640_000;

impl View {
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
            let (later, before, mut matches) = (span(&unread), oldest_wanted, 0);
            let relay = async |found: Vec<Found>, progress: &Progress| {
                matches += found.len();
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
            // Each step fetches past its end, so short ones pay only where the page may soon be full.
            step = if matches < PAGE { LONGEST_STEP_BACK } else { LONGEST_STEP_BACK.min(step * 4) };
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
        let mut sweep = Sweep::new(client, &self.topic, ranges, self.isolation, partition_bytes(client));
        let mut ahead = Vec::new();
        loop {
            let chunks = if ahead.is_empty() { sweep.bring().await } else { Some(ahead) };
            let Some(chunks) = chunks else { break };
            let fetching = async { if reads_ahead { sweep.bring().await } else { None } };
            let (next, scanned) = futures::join!(fetching, scan_round(decoder, chunks, progress));
            let (found, unread) = scanned?;
            ahead = next.unwrap_or_default();
            ahead.retain(|it| !unread.contains_key(&it.chunk.partition));
            unread.into_iter().for_each(|(partition, range)| sweep.set(partition, range));
            progress.notes.append(&mut sweep.notes);
            progress.notes.truncate(100);
            let mut remaining = sweep.remaining().clone();
            remaining.extend(ahead.iter().map(|it| (it.chunk.partition, it.chunk.offsets.clone())));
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
    chunks: Vec<Brought>,
    progress: &mut Progress,
) -> Result<(Vec<Found>, Ranges), Error> {
    let (mut found, mut unread) = (Vec::new(), Ranges::new());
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
            progress.bytes += records.len() as u64 + dropped.bytes;
            progress.seen += scanned.seen + dropped.before(scanned.stopped_at);
            progress.notes.extend(scanned.problems);
            found.extend(scanned.found);
        }
    }
    Ok((found, unread))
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
