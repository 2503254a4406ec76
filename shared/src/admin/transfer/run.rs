//! Carrying a transfer out. What may have been written is noted before it is sent, so an interruption loses nothing.

use std::{collections::BTreeMap, ops::ControlFlow, time::Duration};

use super::{
    Ends, Preview, Transfer,
    source::{Lot, Reader},
};
use crate::{
    admin::{browse::Processor, history::Entry, offsets, plan::invalid, produce::Producer},
    client::{Client, Error},
    records::NewRecord,
    units::{plural, some_of},
};

/// The most that is in doubt at one time.
const SLICE_BYTES: usize = 4 << 20;
/// Under a rate limit, a second's records go in this many slices.
const SLICES_A_SECOND: u32 = 10;
const MAX_GAPS: usize = 100;

/// Where a running transfer stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Course<'a> {
    /// A host that stores this whenever it is told can go on from there.
    pub transfer: &'a Transfer,
    /// From 0 to 1.
    pub fraction: f64,
    /// What it is waiting for.
    pub trouble: Option<String>,
}

/// How a transfer ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ending {
    pub transfer: Transfer,
    /// Why it did not get to the end, unless it was asked to stop.
    pub failure: Option<Error>,
    /// Whether the partitions were seen to end after all that they took.
    pub is_read_back: bool,
}

impl Ending {
    /// Whether nothing is left to copy.
    pub fn is_finished(&self) -> bool {
        self.transfer.remaining.is_empty()
    }
}

impl Preview {
    /// Looks at the topics again, and copies. `watch` is told before and after each write, and may stop it.
    pub async fn apply(
        &self,
        ends: &Ends<'_, impl Processor>,
        watch: impl FnMut(&Course) -> ControlFlow<()>,
    ) -> Ending {
        let mut run = Run { transfer: self.transfer.clone(), watch, fraction: 0.0, due: ends.to.now() };
        let copied = run.copy(ends).await;
        Ending { transfer: run.transfer, is_read_back: copied == Ok(true), failure: copied.err() }
    }

    /// For the history of the cluster that is written. With no ending, it is still running.
    pub fn entry(&self, unix_ms: i64, ending: Option<&Ending>) -> Entry {
        let problem = ending.and_then(|Ending { transfer, failure, .. }| match failure {
            Some(error) => Some(format!("it failed: {error}. {}", transfer.standing())),
            None if !transfer.remaining.is_empty() => Some(format!("it was stopped. {}", transfer.standing())),
            None if transfer.gaps.is_empty() => None,
            None => Some(format!("{} copied, but {}", plural(transfer.copied, "record"), some_of(&transfer.gaps))),
        });
        Entry {
            unix_ms,
            title: self.transfer.title(),
            steps: self.steps.clone(),
            total: self.steps.len(),
            done: if ending.is_some() && problem.is_none() { self.steps.len() } else { 0 },
            problem,
            is_running: ending.is_none(),
            undo: None,
            unfinished: None,
        }
    }
}

struct Run<W> {
    transfer: Transfer,
    watch: W,
    fraction: f64,
    /// When the rate limit lets the next records go.
    due: Duration,
}

impl<W: FnMut(&Course) -> ControlFlow<()>> Run<W> {
    /// Gives whether it got to the end and was read back.
    async fn copy(&mut self, ends: &Ends<'_, impl Processor>) -> Result<bool, Error> {
        self.look_again(&ends.to).await?;
        let mut reader = Reader::open(&self.transfer, self.transfer.remaining.clone(), ends).await?;
        let mut producer = Producer::start(&ends.to, self.transfer.options.codec).await?;
        let doubts = Vec::from_iter(self.transfer.doubts());
        self.transfer.repeats.extend(doubts);
        self.transfer.in_doubt.clear();
        while let Some(lots) = reader.next().await? {
            self.note_gaps(&reader.tally().gaps);
            let records = lots.iter().map(|lot| lot.records.len()).sum::<usize>();
            let step = (reader.tally().fraction() - self.fraction) / records.max(1) as f64;
            for lot in lots {
                if self.write(&ends.to, &mut producer, lot, step).await?.is_break() {
                    return Ok(false);
                }
            }
            self.fraction = reader.tally().fraction();
            if self.tell(reader.tally().trouble.clone()).is_break() {
                return Ok(false);
            }
        }
        self.transfer.remaining = reader.unread(&self.transfer.remaining);
        if !self.transfer.remaining.is_empty() {
            return invalid(some_of(&reader.tally().given_up));
        }
        let found = offsets::ends(&ends.to.renewed(), producer.ends.keys().cloned()).await;
        Ok(found.into_values().zip(producer.ends.values()).all(|(end, &least)| end.is_ok_and(|end| end >= least)))
    }

    async fn look_again(&self, client: &Client) -> Result<(), Error> {
        for (name, target) in &self.transfer.targets {
            let topic = client.renewed().topic(name).await?;
            if topic.id != target.id || topic.partitions.len() != target.partitions {
                return invalid(format!(
                    "{name} was made again or has other partitions since the preview, so nothing was sent"
                ));
            }
        }
        Ok(())
    }

    fn note_gaps(&mut self, found: &[String]) {
        let gaps = &mut self.transfer.gaps;
        for gap in found {
            if gaps.len() < MAX_GAPS && !gaps.contains(gap) {
                gaps.push(gap.clone());
            }
        }
    }

    fn tell(&mut self, trouble: Option<String>) -> ControlFlow<()> {
        (self.watch)(&Course { transfer: &self.transfer, fraction: self.fraction, trouble })
    }

    /// `step` is the part of the whole that one record is.
    async fn write(
        &mut self,
        client: &Client,
        producer: &mut Producer,
        lot: Lot,
        step: f64,
    ) -> Result<ControlFlow<()>, Error> {
        let rate = self.transfer.options.records_per_second.map(|rate| rate.get());
        let most = rate.map_or(usize::MAX, |rate| rate.div_ceil(SLICES_A_SECOND) as usize);
        let mut records = lot.records.into_iter().peekable();
        while let Some(&(first, _)) = records.peek() {
            let (mut slice, mut weight, mut end) = (Vec::new(), 0, first);
            while let Some((offset, record)) = records.next_if(|_| slice.len() < most && weight < SLICE_BYTES) {
                (weight, end) = (weight + record.weight(), offset + 1);
                slice.push(record);
            }
            if let Some(rate) = rate {
                client.sleep(self.due.saturating_sub(client.now())).await;
                // Time that was lost waiting is not made up for, or a consumer would get a burst.
                self.due = client.now() + Duration::from_secs(slice.len() as u64) / rate;
            }
            self.fraction += step * slice.len() as f64;
            let by_topic = self.placed(slice, client.transport().unix_ms())?;
            self.transfer.in_doubt.insert(lot.partition, first..end);
            if self.tell(None).is_break() {
                self.transfer.in_doubt.clear();
                return Ok(ControlFlow::Break(()));
            }
            let count = by_topic.values().map(Vec::len).sum::<usize>();
            for (name, records) in by_topic {
                let target = self.transfer.targets[&name];
                let mut waiting = |error: &Error| self.tell(Some(format!("waiting for {name}: {error}"))).is_continue();
                producer.write((&name, target.id), records, target.batch_weight, &mut waiting).await?;
            }
            self.transfer.copied += count as u64;
            self.transfer.in_doubt.clear();
            self.advance(lot.partition, end);
            if self.tell(None).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        self.advance(lot.partition, lot.end);
        Ok(ControlFlow::Continue(()))
    }

    /// By topic, each with its partition and its time.
    fn placed(&self, records: Vec<NewRecord>, now: i64) -> Result<BTreeMap<String, Vec<NewRecord>>, Error> {
        let mut by_topic = BTreeMap::<String, Vec<NewRecord>>::new();
        for (topic, mut record) in records.into_iter().filter_map(|record| self.transfer.addressed(record)) {
            let Some(target) = self.transfer.targets.get(&topic) else {
                return invalid(format!("a record names the topic {topic:.300}, which was not in the preview"));
            };
            record.partition = Some(self.transfer.partition_of(&record, target));
            record.timestamp.get_or_insert(now);
            by_topic.entry(topic).or_default().push(record);
        }
        Ok(by_topic)
    }

    fn advance(&mut self, partition: i32, offset: i64) {
        let remaining = &mut self.transfer.remaining;
        remaining.entry(partition).and_modify(|range| range.start = offset);
        if remaining.get(&partition).is_some_and(|range| range.is_empty()) {
            remaining.remove(&partition);
        }
    }
}
