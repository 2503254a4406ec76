//! The plan that writes records.

mod intake;
mod producer;
mod round;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use self::{intake::Intake, producer::Producer, round::Round};
use super::{
    Needs, Step,
    command::Command,
    offsets,
    plan::{Draft, Fact, Item, Operation, invalid},
};
use crate::{
    client::{Client, Error, Partition},
    records::{Codec, Data, NewRecord, partition_for, write_batch},
    schema::{ApiKey, Operation as Acl, ResourceType},
    units::{count, plural, size},
};

/// The most that one plan may write.
pub const MAX_PRODUCED_BYTES: usize = 64 << 20;

/// The change that writes records to a topic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Produce {
    topic: String,
    records: Vec<NewRecord>,
    codec: Codec,
    /// The least end offset that each partition will have.
    ends: BTreeMap<i32, i64>,
    /// The topic's `max.message.bytes`, where it may be read.
    #[serde(default)]
    max_batch_bytes: Option<usize>,
    #[serde(default)]
    topic_id: Option<[u8; 16]>,
}

impl Produce {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::Produce).with_acl(Acl::WRITE, ResourceType::TOPIC)
    }

    /// Records with no partition are placed as Java's producer would.
    pub fn new(topic: impl Into<String>, records: Vec<NewRecord>, codec: Codec) -> Self {
        Self { topic: topic.into(), records, codec, ends: BTreeMap::new(), max_batch_bytes: None, topic_id: None }
    }

    /// Each partition's records, in order, in runs that fit a batch.
    fn batches(&self) -> BTreeMap<i32, Vec<Vec<NewRecord>>> {
        intake::batches(self.records.iter().cloned(), intake::batch_weight(self.max_batch_bytes))
    }

    fn command(&self) -> String {
        let text = |data: &Option<Data>| {
            String::from_utf8(data.as_ref()?.0.to_vec()).ok().filter(|it| !it.contains(['\n', '\r', '\t', '\0']))
        };
        let line = |it: &NewRecord| {
            Some(format!("{}\t{}\n", text(&it.key)?, text(&it.value)?)).filter(|_| it.headers.is_empty())
        };
        let Some(lines) = self.records.iter().map(line).collect::<Option<String>>().filter(|lines| lines.len() < 4096)
        else {
            return "# The console producer takes only lines of text with keys, and these records are more than that."
                .into();
        };
        let command = Command::new("kafka-console-producer")
            .option("topic", &self.topic)
            .option("compression-codec", self.codec.name());
        let command = command.option("reader-property", "parse.key=true");
        format!(
            "# It picks partitions and timestamps itself.\nprintf %s {} |\n{command}",
            super::command::quoted(&lines)
        )
    }
}

impl Operation for Produce {
    async fn draft(&mut self, client: &Client) -> Result<Draft, Error> {
        if self.records.is_empty() || self.records.iter().map(NewRecord::weight).sum::<usize>() > MAX_PRODUCED_BYTES {
            return invalid(format!(
                "at least one record, and at most {} MiB, can be produced at once",
                MAX_PRODUCED_BYTES >> 20
            ));
        }
        Round::check_codec(client, self.codec).await?;
        let (topic, now) = (client.topic(&self.topic).await?, client.transport().unix_ms());
        let mut intake = Intake::read(client, &self.topic).await?;
        (self.topic_id, self.max_batch_bytes) = (topic.id, intake.max_batch_bytes);
        for (number, record) in (1..).zip(&self.records) {
            intake.admit(record, self.codec).or_else(|problem| invalid(format!("record {number} {problem}")))?;
        }
        let warnings = intake.warnings();
        // Records without a key go to one partition together, which keeps their order.
        let led =
            Vec::from_iter(topic.partitions.iter().filter(|state| state.leader.is_some()).map(|state| state.index));
        let shared = led.get(now as usize % led.len().max(1)).copied().unwrap_or(0);
        for (number, record) in (1..).zip(&mut self.records) {
            let by_key = record.key.as_ref().map_or(shared, |key| partition_for(&key.0, topic.partitions.len()));
            let partition = *record.partition.get_or_insert(by_key);
            if topic.partition(partition).is_none() {
                return invalid(format!(
                    "record {number} is for partition {partition}, which {} does not have",
                    self.topic
                ));
            }
            record.timestamp.get_or_insert(now);
        }
        let (batches, mut steps) = (self.batches(), Vec::new());
        let ends = offsets::ends(client, batches.keys().map(|&index| Partition::new(&*self.topic, index))).await;
        for ((key, end), runs) in ends.into_iter().zip(batches.values()) {
            let (end, added) = (end?, runs.iter().map(Vec::len).sum::<usize>());
            self.ends.insert(key.index, end.saturating_add(added as i64));
            steps.push(Step::new(key, format!("ends at {}", count(end)), format!("{} more", plural(added, "record"))));
        }
        let mut facts = Vec::from_iter(warnings.iter().map(Fact::warning));
        facts.push(Fact::new(&self.topic, plural(topic.partitions.len(), "partition")));
        facts.push(Fact::new("the size of a batch", size(intake.batch_weight() as i64)));
        let title = format!("Produce {} to {}", plural(self.records.len(), "record"), self.topic);
        Ok(Draft { title, steps, warnings, facts: Some(facts), command: self.command(), ..Draft::default() })
    }

    fn items(&self) -> Vec<Item> {
        vec![Item::topic(&self.topic)]
    }

    /// One batch for each partition at a time. A partition stops at its first failure, so that its order holds.
    async fn send(&self, client: &Client) -> Vec<Result<(), Error>> {
        let (batches, mut failures) = (self.batches(), BTreeMap::<i32, Error>::new());
        for round in 0..batches.values().map(Vec::len).max().unwrap_or(0) {
            let mut call = Round::new(client, &self.topic, self.topic_id, self.codec);
            for (&partition, runs) in &batches {
                let Some(run) =
                    runs.get(round).filter(|_| failures.get(&partition).is_none_or(|it| *it == Client::not_sent()))
                else {
                    continue;
                };
                match write_batch(run, self.codec) {
                    Ok(batch) => drop(call.batches.insert(partition, batch.into())),
                    Err(error) => drop(failures.insert(partition, Error::Invalid(error.to_string()))),
                }
            }
            for (key, answer) in call.send().await {
                let written = plural(batches[&key.index][..round].iter().map(Vec::len).sum::<usize>(), "record");
                failures.extend(answer.err().map(|error| match error {
                    _ if round == 0 || error == Client::not_sent() => (key.index, error),
                    _ if error.leaves_doubt() => {
                        (key.index, Error::Lost(format!("after the first {written}, {error}")))
                    }
                    _ => (key.index, Error::Invalid(format!("only the first {written} went in, and then: {error}"))),
                }));
            }
        }
        batches.keys().map(|partition| failures.remove(partition).map_or(Ok(()), Err)).collect()
    }

    /// A partition may have grown by what others wrote.
    fn is_provable(&self) -> bool {
        false
    }

    fn is_private(&self) -> bool {
        true
    }

    async fn holds(&self, client: &Client) -> Result<Vec<bool>, Error> {
        let ends = offsets::ends(client, self.ends.keys().map(|&index| Partition::new(&*self.topic, index))).await;
        Ok(ends.into_values().zip(self.ends.values()).map(|(end, &least)| end.is_ok_and(|end| end >= least)).collect())
    }
}
