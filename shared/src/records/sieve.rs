//! The sieve: a bridge cuts a Fetch reply down to the records that a search may match, so that few have to travel.
//!
//! It may let too much through and never too little. What is left is what compaction could have left, so a consumer
//! reads it as it reads any reply.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::{Deserialize, Serialize};

use super::{
    Codec, Raw, Status,
    read::{self, HEADER_BYTES},
    search::Condition,
    write::write_under,
};
use crate::wire::varint;

/// A batch that inflates to more is let through as it is.
pub const MAX_SIEVED_BYTES: usize = 16 << 20;

/// What can be asked of a record's bytes, with no schema.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Sieve {
    /// One that is negated, or jq, rules nothing out.
    pub conditions: Vec<Condition>,
    /// What a jq expression needs some string of the record to hold.
    pub literals: Vec<String>,
    /// Whether a format was chosen in which the key's bytes are not its text.
    pub key_is_coded: bool,
    pub value_is_coded: bool,
}

/// The text message that comes before a Fetch which is to be sieved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "sieve", rename_all = "camelCase")]
#[non_exhaustive]
pub struct Order {
    pub correlation_id: i32,
    pub sieve: Sieve,
    /// By partition. Records outside these are not wanted, and are not counted.
    pub offsets: BTreeMap<i32, Range<i64>>,
}

/// The text message that comes before a reply which was sieved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "sieved", rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    pub correlation_id: i32,
    pub dropped: BTreeMap<i32, Dropped>,
}

/// What was taken out of one partition's batches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dropped {
    /// For each run of records that were dropped, the offset of its last and their number.
    pub runs: Vec<(i64, u64)>,
    /// How much shorter the batches have become.
    pub bytes: u64,
}

impl Report {
    /// From its parts.
    pub fn new(correlation_id: i32, dropped: BTreeMap<i32, Dropped>) -> Self {
        Self { correlation_id, dropped }
    }
}

impl Dropped {
    /// How many records, up to the one at which a scan stopped if it did.
    pub fn before(&self, stopped_at: Option<i64>) -> u64 {
        let is_passed = |last: i64| stopped_at.is_none_or(|offset| last < offset);
        self.runs.iter().filter(|(last, _)| is_passed(*last)).map(|(_, count)| count).sum()
    }

    /// Adds what was dropped from later batches.
    pub fn extend(&mut self, later: Self) {
        self.runs.extend(later.runs);
        self.bytes += later.bytes;
    }
}

/// Parts the whole batches into stretches of at least `bytes`, which can be cut side by side.
pub fn stretches(records: &[u8], bytes: usize) -> Vec<Range<usize>> {
    let mut stretches = Vec::<Range<usize>>::new();
    for batch in read::whole(records) {
        match stretches.last_mut() {
            Some(last) if last.len() < bytes => last.end += batch.len(),
            last => {
                let start = last.map_or(0, |last| last.end);
                stretches.push(start..start + batch.len());
            }
        }
    }
    stretches
}

/// The whole batches, with only the records that are in `wanted` and that `may_match`. It is never longer than they
/// were. Markers, and batches that cannot be read, stay as they are, and so does all that comes once `is_late`.
pub fn cut(
    records: &[u8],
    wanted: &Range<i64>,
    may_match: impl Fn(&Raw) -> bool,
    is_late: impl Fn() -> bool,
) -> (Vec<u8>, Dropped) {
    let (mut left, mut dropped) = (Vec::new(), Dropped::default());
    let (mut batches, mut is_in_run) = (read::whole(records).peekable(), false);
    while let Some(batch) = batches.next() {
        let before = left.len();
        match Sifted::of(batch, wanted, &may_match, &is_late) {
            None => {
                left.extend(batch);
                is_in_run = false;
            }
            Some(Sifted { runs, count: 0, body }) => {
                // A reader goes on from the last batch's header, so that one stays, with no records.
                if batches.peek().is_none() {
                    write_under(&mut left, batch, 0, Codec::None, &body);
                }
                for (last, count) in runs {
                    let earlier = dropped.runs.pop_if(|_| is_in_run).map_or(0, |(_, count)| count);
                    dropped.runs.push((last, earlier + count));
                    is_in_run = true;
                }
            }
            Some(Sifted { runs, count, body }) => {
                write_under(&mut left, batch, count, Codec::None, &body);
                dropped.runs.extend(runs);
                is_in_run = false;
            }
        }
        dropped.bytes += (batch.len() - (left.len() - before)) as u64;
    }
    (left, dropped)
}

/// What is kept of one batch.
#[derive(Default)]
struct Sifted {
    body: Vec<u8>,
    count: i32,
    /// As in [`Dropped`].
    runs: Vec<(i64, u64)>,
}

impl Sifted {
    /// What a run takes in a report, at most.
    const RUN_BYTES: usize = 24;

    /// `None` where the batch is better left as it is.
    fn of(
        batch: &[u8],
        wanted: &Range<i64>,
        may_match: impl Fn(&Raw) -> bool,
        is_late: impl Fn() -> bool,
    ) -> Option<Self> {
        let is_data = read::is_current(batch) && !read::is_control(batch);
        let (mut sifted, mut is_in_run) = (Self::default(), false);
        if is_data && read::span(batch)?.0 >= wanted.end {
            return Some(sifted);
        }
        if !is_data || is_late() || read::is_damaged(batch) {
            return None;
        }
        let (mut untimed_bytes, mut has_given_up) = (0, false);
        let mut see = |raw: &Raw, bytes: &[u8]| {
            // One batch can take a costly regex a long time, and the clock costs too much to ask for each record.
            untimed_bytes += bytes.len();
            if untimed_bytes > 32 << 10 {
                (untimed_bytes, has_given_up) = (0, is_late());
            }
            if has_given_up || !wanted.contains(&raw.offset) {
                return;
            }
            if raw.status != Status::Data || may_match(raw) {
                varint::write(&mut sifted.body, varint::zigzag(bytes.len() as i64));
                sifted.body.extend(bytes);
                (sifted.count, is_in_run) = (sifted.count + 1, false);
            } else {
                let earlier = sifted.runs.pop_if(|_| is_in_run).map_or(0, |(_, count)| count);
                sifted.runs.push((raw.offset, earlier + 1));
                is_in_run = true;
            }
        };
        read::current(batch, &mut BTreeSet::new(), MAX_SIEVED_BYTES, &mut see).ok()?;
        let length = HEADER_BYTES + sifted.body.len() + sifted.runs.len().saturating_sub(1) * Self::RUN_BYTES;
        (!has_given_up && length <= batch.len()).then_some(sifted)
    }
}
