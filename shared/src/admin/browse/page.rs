//! Turning the page. What it moves and holds is bounded by the page, however many partitions there are.

use std::ops::Range;

use super::{
    Decoder, MAX_KEPT, PAGE, View,
    stock::Stock,
    window::{self, FEW_PARTITIONS},
};
use crate::{
    admin::fetch::{Ranges, Sweep},
    client::{Client, Error},
    records::Found,
};

/// What one round of Fetch may bring, shared among its partitions. A broker fills it whether or not it is wanted.
const ROUND_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Older,
    Newer,
}

impl Direction {
    /// Up to `count` offsets from the end of `range` that is next to the page.
    pub fn nearest(self, range: &Range<i64>, count: i64) -> Range<i64> {
        match self {
            Self::Newer => range.start..range.start.saturating_add(count).min(range.end),
            Self::Older => range.end.saturating_sub(count).max(range.start)..range.end,
        }
    }

    /// What lies between the page and `inner`.
    pub fn beside(self, unread: &Ranges, inner: &Ranges) -> Ranges {
        let between = |(&partition, range): (&i32, &Range<i64>)| match self {
            Self::Newer => (partition, range.start..inner[&partition].start),
            Self::Older => (partition, inner[&partition].end..range.end),
        };
        unread.iter().map(between).collect()
    }

    /// Takes windows off the near ends of what is unread.
    pub fn advance(self, unread: &mut Ranges, windows: &Ranges) {
        for (partition, window) in windows {
            unread.entry(*partition).and_modify(|range| match self {
                Self::Newer => range.start = window.end,
                Self::Older => range.end = window.start,
            });
        }
    }
}

impl View {
    /// Turns the page, and gives it oldest first. Partitions are merged by time, and each keeps its own order.
    pub async fn turn(
        &mut self,
        client: &Client,
        decoder: &impl Decoder,
        is_forward: bool,
    ) -> Result<Vec<Found>, Error> {
        let direction = if is_forward { Direction::Newer } else { Direction::Older };
        let beyond = if is_forward { self.ahead() } else { self.behind() };
        let (mut unread, mut stock) = (beyond.clone(), Stock::new(direction));
        // A count of offsets is a guess at a count of records, which grows until it is past compaction's gaps.
        for count in (0..31).map(|round| (PAGE as i64).saturating_mul(1 << (2 * round))) {
            let mut open = unread.clone();
            open.retain(|&it, range| !range.is_empty() && !stock.is_full(it) && self.extents.contains_key(&it));
            let is_crowded = open.len() > FEW_PARTITIONS;
            let windows = match is_crowded {
                true => window::by_time(client, &self.topic, &open, direction, count).await,
                false => window::of_each(&open, direction, count),
            };
            direction.advance(&mut unread, &windows);
            self.gather(client, decoder, windows, &mut stock, direction).await?;
            if open.is_empty() || (is_crowded && (stock.len() >= PAGE || stock.has_dropped())) {
                break;
            }
        }
        let mut page = stock.take_page();
        self.shown.clear();
        for (partition, range) in beyond.into_iter().filter(|(partition, _)| self.extents.contains_key(partition)) {
            let (next, rest) = (stock.next_offset(partition), &unread[&partition]);
            let shown = match direction {
                Direction::Newer => range.start..next.unwrap_or(rest.start),
                Direction::Older => next.map_or(rest.end, |offset| offset + 1)..range.end,
            };
            self.shown.insert(partition, shown);
        }
        if !is_forward {
            page.reverse();
        }
        Ok(page)
    }

    async fn gather(
        &mut self,
        client: &Client,
        decoder: &impl Decoder,
        windows: Ranges,
        stock: &mut Stock,
        direction: Direction,
    ) -> Result<(), Error> {
        let partition_bytes = (ROUND_BYTES / windows.len().max(1)).min(256 << 10);
        let mut sweep = Sweep::new(client, &self.topic, windows, self.isolation, partition_bytes as i32);
        while let Some(chunks) = sweep.next().await {
            for (mut chunk, records) in chunks {
                let partition = chunk.partition;
                loop {
                    let limit = if direction == Direction::Newer { PAGE + 1 } else { MAX_KEPT };
                    let scanned = decoder.scan(chunk.clone(), records.clone(), limit).await?;
                    self.notes.extend(scanned.problems);
                    scanned.found.into_iter().for_each(|found| stock.add(found));
                    if direction == Direction::Newer && stock.has_dropped_from(partition) {
                        sweep.set(partition, 0..0);
                        break;
                    }
                    let Some(offset) = scanned.stopped_at else { break };
                    chunk.offsets.start = offset;
                }
            }
        }
        self.notes.append(&mut sweep.notes);
        // Later windows and pages would only fail in the same way.
        self.extents.retain(|partition, _| !sweep.abandoned.contains(partition));
        Ok(())
    }
}
