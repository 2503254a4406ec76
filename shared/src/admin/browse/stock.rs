//! The records that have been read for a page, within a bound on their weight.

use std::collections::BTreeMap;

use super::{PAGE, page::Direction};
use crate::records::Found;

/// A page is shorter where its records would weigh more. It always has at least one.
const MAX_PAGE_BYTES: usize = 32 << 20;

/// Where a record was: its time and its offset.
type Place = (Option<i64>, i64);

pub(super) struct Stock {
    direction: Direction,
    /// By partition and offset.
    records: BTreeMap<i32, BTreeMap<i64, Found>>,
    /// The nearest record of a partition that there was no room for. Nothing beyond it is kept.
    dropped: BTreeMap<i32, Place>,
    weight: usize,
}

impl Stock {
    pub fn new(direction: Direction) -> Self {
        Self { direction, records: BTreeMap::new(), dropped: BTreeMap::new(), weight: 0 }
    }

    pub fn len(&self) -> usize {
        self.records.values().map(BTreeMap::len).sum()
    }

    /// Whether reading further from the page in this partition would add nothing.
    pub fn is_full(&self, partition: i32) -> bool {
        self.has_dropped_from(partition) || self.records.get(&partition).is_some_and(|it| it.len() >= PAGE)
    }

    pub fn has_dropped_from(&self, partition: i32) -> bool {
        self.dropped.contains_key(&partition)
    }

    pub fn has_dropped(&self) -> bool {
        !self.dropped.is_empty()
    }

    pub fn add(&mut self, found: Found) {
        let (partition, offset) = (found.record.partition, found.record.offset);
        if self.dropped.get(&partition).is_some_and(|&(_, limit)| self.distance(offset) > self.distance(limit)) {
            return;
        }
        self.weight += found.weight();
        let own = self.records.entry(partition).or_default();
        own.insert(offset, found);
        if own.len() > PAGE {
            self.drop_farthest_of(partition);
        }
        while self.weight > MAX_PAGE_BYTES && self.len() > 1 {
            let ends = self.records.keys().filter_map(|&it| Some((self.rank(self.end(it, false)?), it)));
            let Some((_, partition)) = ends.max() else { break };
            self.drop_farthest_of(partition);
        }
    }

    /// Merges the partitions by time, nearest first. It stops where a record that was dropped would be next.
    pub fn take_page(&mut self) -> Vec<Found> {
        let mut page = Vec::new();
        while page.len() < PAGE {
            let dropped = |partition: i32| self.dropped.get(&partition).copied().filter(|_| !page.is_empty());
            let heads =
                self.records.keys().filter_map(|&it| Some((self.rank(self.end(it, true).or(dropped(it))?), it)));
            let Some(found) = heads.min().and_then(|(_, partition)| self.pop(partition, true)) else { break };
            page.push(found);
        }
        page
    }

    /// The nearest offset that was read and is not on the page.
    pub fn next_offset(&self, partition: i32) -> Option<i64> {
        self.end(partition, true).or(self.dropped.get(&partition).copied()).map(|(_, offset)| offset)
    }

    fn drop_farthest_of(&mut self, partition: i32) {
        if let Some(Found { record, .. }) = self.pop(partition, false) {
            self.dropped.insert(partition, (record.timestamp, record.offset));
        }
    }

    fn end(&self, partition: i32, is_near: bool) -> Option<Place> {
        let own = self.records.get(&partition)?;
        let is_lowest = is_near == (self.direction == Direction::Newer);
        let (&offset, found) = if is_lowest { own.first_key_value() } else { own.last_key_value() }?;
        Some((found.record.timestamp, offset))
    }

    fn pop(&mut self, partition: i32, is_near: bool) -> Option<Found> {
        let (_, offset) = self.end(partition, is_near)?;
        let found = self.records.get_mut(&partition)?.remove(&offset)?;
        self.weight -= found.weight();
        Some(found)
    }

    /// Grows away from the page.
    fn distance(&self, position: i64) -> i64 {
        if self.direction == Direction::Newer { position } else { position.saturating_neg() }
    }

    fn rank(&self, (time, _): Place) -> i64 {
        self.distance(time.unwrap_or(-1))
    }
}
