//! One pass over ranges of any length, to count, export, copy or profile them. Its memory does not grow with them.

use std::collections::{BTreeSet, VecDeque};

use bytes::Bytes;
use futures::future::try_join_all;

use super::{partition_bytes, span};
use crate::{
    admin::fetch::{Brought, Ranges, Sweep},
    client::{Client, Error},
    records::{
        self, Isolation,
        job::{Done, Job, Output, Taken},
        search::Condition,
        sieve::Sieve,
    },
};

/// How many partitions are fetched at a time, which bounds a round.
const OPEN_PARTITIONS: usize = 16;
/// What those bring together, where no sieve cuts it down. The browser holds each piece several times over.
const ROUND_BYTES: i32 = 3 << 19;
const PROCESSED_TOGETHER: usize = 2;
const WIDE_PARTITION_BYTES: i32 = 1 << 20;
const MAX_PROBLEMS: usize = 100;
const MAX_EDITS: usize = 3;

/// Carries out jobs on batches, wherever the host does that.
pub trait Processor {
    /// Gives the answer, and the bytes that go with it.
    fn work(&self, job: Job, records: Bytes) -> impl Future<Output = Result<(Done, Bytes), Error>>;
}

/// Sets the processor's search, and gives the sieve for it.
pub async fn sieve_of(processor: &impl Processor, conditions: &[Condition]) -> Result<Option<Sieve>, Error> {
    match processor.work(Job::Search(conditions.to_vec()), Bytes::new()).await? {
        (Done::Sieve(sieve), _) => Ok(sieve),
        _ => Err(Error::Missing),
    }
}

/// How far a pass has come.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tally {
    /// How many offsets it began with.
    pub total: i64,
    pub remaining: i64,
    pub seen: u64,
    pub matched: u64,
    /// What was skipped for good, such as a damaged batch.
    pub gaps: Vec<String>,
    /// The partitions that were given up, and why. Another try may read them.
    pub given_up: Vec<String>,
    pub remarks: BTreeSet<String>,
    /// Why a partition is being waited for.
    pub trouble: Option<String>,
    /// As in [`Taken`].
    pub edits: Vec<[String; 2]>,
}

/// The output for one partition's next offsets.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Piece {
    pub partition: i32,
    /// Where the partition's next piece begins.
    pub end: i64,
    pub bytes: Bytes,
}

/// Gives each partition's pieces in order.
pub struct Pass {
    sweep: Sweep,
    output: Output,
    /// The partitions whose turn has not come.
    waiting: Ranges,
    fetched: VecDeque<Brought>,
    /// How many chunks the processor is given at a time.
    width: usize,
    tally: Tally,
}

impl Tally {
    /// With any of these, the result is not whole.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.given_up.iter().chain(&self.gaps)
    }

    /// From 0 to 1.
    pub fn fraction(&self) -> f64 {
        1.0 - self.remaining as f64 / self.total.max(1) as f64
    }
}

impl Pass {
    /// It is sieved if the client is.
    pub fn new(client: &Client, topic: &str, mut ranges: Ranges, isolation: Isolation, output: Output) -> Self {
        ranges.retain(|_, range| !range.is_empty());
        let share = ROUND_BYTES / ranges.len().clamp(3, OPEN_PARTITIONS) as i32;
        let bytes = if client.sieve().is_some() { partition_bytes(client) } else { share };
        Self {
            sweep: Sweep::new(client, topic, Ranges::new(), isolation, bytes),
            output,
            tally: Tally { total: span(&ranges), remaining: span(&ranges), ..Tally::default() },
            waiting: ranges,
            fetched: VecDeque::new(),
            width: PROCESSED_TOGETHER,
        }
    }

    /// For a search on a host with memory to spare. A whole round is worked on while the next is fetched, and rounds
    /// are short, since nothing is worked on during the first.
    pub(super) fn wide(client: &Client, topic: &str, ranges: Ranges, isolation: Isolation, output: Output) -> Self {
        let sweep = Sweep::new(client, topic, Ranges::new(), isolation, WIDE_PARTITION_BYTES);
        Self { sweep, width: OPEN_PARTITIONS, ..Self::new(client, topic, ranges, isolation, output) }
    }

    /// For ranges that have no end. All partitions are open at once, since none would ever give up its turn.
    pub(super) fn following(
        client: &Client,
        topic: &str,
        ranges: Ranges,
        isolation: Isolation,
        output: Output,
    ) -> Self {
        let sweep = Sweep::new(client, topic, ranges, isolation, partition_bytes(client));
        Self { sweep, ..Self::new(client, topic, Ranges::new(), isolation, output) }
    }

    /// As of the last pieces.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// The partitions that were not read to their ends, since they had to be given up.
    pub fn abandoned(&self) -> impl Iterator<Item = i32> {
        self.sweep.abandoned.iter().chain(self.waiting.keys()).copied()
    }

    /// The next few pieces, which can be none while a partition is waited for. `None` at the end.
    pub async fn next(&mut self, processor: &impl Processor) -> Result<Option<Vec<Piece>>, Error> {
        while self.sweep.remaining().len() < OPEN_PARTITIONS
            && !self.sweep.was_made_again
            && let Some((partition, range)) = self.waiting.pop_first()
        {
            self.sweep.set(partition, range);
        }
        let due = self.take_due();
        if due.is_empty() && self.sweep.remaining().is_empty() {
            return Ok(None);
        }
        let (sweep, output, is_low) = (&mut self.sweep, &self.output, self.fetched.len() < self.width);
        let fetching = async { if is_low { sweep.bring().await } else { None } };
        let take = async |it: &Brought| {
            let job = Job::Take { chunk: it.chunk.clone(), output: output.clone() };
            match processor.work(job, it.records.clone()).await? {
                (Done::Taken(taken), bytes) => Ok((taken, bytes)),
                _ => Err(Error::Missing),
            }
        };
        let (more, taken) = futures::join!(fetching, try_join_all(due.iter().map(&take)));
        self.fetched.extend(more.into_iter().flatten());
        // The first round shows what the exchanges are like. The rest would only fill the log.
        self.sweep.stop_logging_records();
        let pieces = due.into_iter().zip(taken?).map(|(it, (taken, bytes))| self.count(it, taken, bytes)).collect();

        let mut unread = self.sweep.remaining().clone();
        unread.extend(self.fetched.iter().rev().map(|it| (it.chunk.partition, it.chunk.offsets.clone())));
        self.tally.remaining = span(&unread).saturating_add(span(&self.waiting));
        self.tally.trouble = self.sweep.trouble();
        self.tally.given_up.append(&mut self.sweep.given_up);
        self.tally.gaps.extend(self.sweep.notes.drain(..).filter(|note| !self.tally.given_up.contains(note)));
        self.tally.gaps.truncate(MAX_PROBLEMS);
        Ok(Some(pieces))
    }

    /// No two are of one partition, since the first may have to be gone over again.
    fn take_due(&mut self) -> Vec<Brought> {
        let mut due = Vec::<Brought>::new();
        while due.len() < self.width
            && let Some(next) =
                self.fetched.pop_front_if(|next| due.iter().all(|it| it.chunk.partition != next.chunk.partition))
        {
            due.push(next);
        }
        due
    }

    fn count(&mut self, mut brought: Brought, taken: Taken, bytes: Bytes) -> Piece {
        let tally = &mut self.tally;
        tally.seen += taken.seen;
        tally.matched += taken.matched;
        tally.gaps.extend(taken.problems);
        tally.remarks.extend(taken.remarks.into_iter().take(MAX_PROBLEMS.saturating_sub(tally.remarks.len())));
        tally.edits.extend(taken.edits);
        tally.edits.truncate(MAX_EDITS);
        let (partition, wanted_end) = (brought.chunk.partition, brought.chunk.offsets.end);
        let Some(offset) = taken.stopped_at else {
            tally.seen += brought.dropped.before(None);
            let end = records::next_offset(&brought.records).map_or(wanted_end, |next| next.min(wanted_end));
            return Piece { partition, end, bytes };
        };
        brought.chunk.offsets.start = offset;
        self.fetched.push_front(brought);
        Piece { partition, end: offset, bytes }
    }
}
