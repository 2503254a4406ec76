//! Moving a group past a record that it cannot get through.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::{ResetOffsets, ResetTo};
use crate::{
    admin::{
        Batch, Change, Needs,
        fetch::Sweep,
        lag, offsets,
        plan::{Draft, Item, Operation, invalid},
        produce::Produce,
    },
    client::{Client, Error, Partition},
    records::{self, Codec, Found, Header, Isolation, NewRecord, Status},
    units::{count, plural},
};

/// The change that moves one partition's offset from where it was seen to stand to just after one record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkipRecords {
    group: String,
    partition: Partition,
    commit: i64,
    last: i64,
    /// Where what is skipped has been copied, by the step before.
    copied_to: Option<String>,
    reset: ResetOffsets,
}

impl SkipRecords {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        ResetOffsets::needs()
    }

    /// Skips from `commit` up to and including `last`. It is refused if the group's commit is elsewhere by then.
    pub fn new(group: impl Into<String>, partition: Partition, commit: i64, last: i64) -> Self {
        let group = group.into();
        let reset = ResetOffsets::new(&group, "", ResetTo::Exactly(vec![(partition.clone(), last.saturating_add(1))]));
        Self { group, partition, commit, last, copied_to: None, reset }
    }

    /// For the next records that the group would read. Markers and aborted records do not count.
    pub async fn next(client: &Client, group: &str, partition: Partition, records: usize) -> Result<Self, Error> {
        let commits =
            lag::commits(client, [group.to_owned()]).await.into_values().next().unwrap_or(Err(Error::Missing))?;
        let Some(&commit) = commits.get(&partition) else {
            return invalid(format!("{group} has no offset in {partition}"));
        };
        let readable = offsets::readable(client, [partition.clone()], Isolation::Committed).await;
        let extent = readable.into_values().next().unwrap_or(Err(Error::Missing))?;
        let ranges = [(partition.index, commit.max(extent.start)..extent.end)].into();
        let (mut sweep, mut found, mut last) =
            (Sweep::new(client, &partition.topic, ranges, Isolation::Committed, 1 << 20), 0, commit);
        while found < records
            && let Some(chunks) = sweep.next().await
        {
            for (chunk, batches) in chunks {
                let problems = records::read(&batches, &chunk, |record| {
                    if record.status == Status::Data {
                        (found, last) = (found + 1, record.offset);
                    }
                    if found < records { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                });
                sweep.notes.extend(problems);
            }
        }
        match sweep.notes.first() {
            Some(problem) => invalid(format!("its records cannot be counted, so reset the offset instead: {problem}")),
            None if found < records.max(1) => {
                invalid(format!("{group} has {} left in {partition}", plural(found, "record")))
            }
            None => Ok(Self::new(group, partition, commit, last)),
        }
    }

    /// First copies what is skipped to a dead-letter topic, and moves the offset only if that succeeds. `read` has to
    /// hold every record from the commit to the last.
    pub fn after_copying(self, read: &[Found], dead_letters: &str) -> Result<Change, Error> {
        if dead_letters == &*self.partition.topic {
            return invalid("a copy in the same topic would stop the group again. Choose another");
        }
        let is_skipped = |found: &&Found| (self.commit..=self.last).contains(&found.record.offset);
        let skipped = Vec::from_iter(read.iter().filter(is_skipped).filter(|it| it.record.status == Status::Data));
        if let Some(cut) = skipped.iter().find(|found| found.is_cut()) {
            return invalid(format!(
                "the record at offset {} is too large to be copied whole",
                count(cut.record.offset)
            ));
        }
        if skipped.is_empty() {
            return Ok(self.into());
        }
        let copy =
            Produce::new(dead_letters, skipped.iter().map(|found| self.dead_letter(found)).collect(), Codec::None);
        let title = format!("{}, with a copy in {dead_letters}", self.title());
        let skip = Self { copied_to: Some(dead_letters.into()), ..self };
        Ok(Batch::all_or_nothing(title, [Change::from(copy), skip.into()]).into())
    }

    /// It gets the present time, so that retention does not take it at once. Its headers say where it came from.
    fn dead_letter(&self, Found { record, .. }: &Found) -> NewRecord {
        let origin = [
            ("group", Some(self.group.clone())),
            ("topic", Some(self.partition.topic.to_string())),
            ("partition", Some(self.partition.index.to_string())),
            ("offset", Some(record.offset.to_string())),
            ("timestamp", record.timestamp.map(|ms| ms.to_string())),
        ];
        let origin = origin.into_iter().filter_map(|(name, value)| {
            Some(Header {
                key: format!("kwire.skipped.{name}").as_bytes().into(),
                value: Some(value?.as_bytes().into()),
            })
        });
        let headers = record.headers.iter().cloned().chain(origin).collect();
        NewRecord { key: record.key.clone(), value: record.value.clone(), headers, ..NewRecord::default() }
    }

    fn title(&self) -> String {
        let offsets = match self.last == self.commit {
            true => format!("offset {}", count(self.last)),
            false => format!("offsets {} to {}", count(self.commit), count(self.last)),
        };
        format!("Skip {offsets} of {} for {}", self.partition, self.group)
    }
}

impl Operation for SkipRecords {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        let (group, key) = (&self.group, &self.partition);
        if self.last < self.commit {
            return invalid(format!("{group} has read offset {} already", count(self.last)));
        }
        let commits =
            lag::commits(client, [group.clone()]).await.into_values().next().unwrap_or(Err(Error::Missing))?;
        match commits.get(key) {
            Some(&commit) if commit == self.commit => {}
            Some(&commit) => return invalid(format!("{group} has moved to offset {} of {key} since", count(commit))),
            None => return invalid(format!("{group} no longer has an offset in {key}")),
        }
        let mut draft = self.reset.draft(client).await?;
        if self.last > self.commit {
            draft.warn(format!(
                "A group has one offset for a partition, so this also skips up to {} before that one. The consumer \
                 may have handled those without committing them, or may not.",
                plural(self.last.saturating_sub(self.commit), "record")
            ));
        }
        if let Some(topic) = &self.copied_to {
            draft.warn(format!("Undo moves the offset back, and leaves the copy in {topic}."));
        }
        Ok(Draft { title: self.title(), ..draft })
    }

    fn items(&self) -> Vec<Item> {
        vec![Item::partition(&self.partition)]
    }

    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        self.reset.send(client).await
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        self.reset.holds(client).await
    }
}
