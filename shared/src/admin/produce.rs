//! The plan that writes records.

use std::collections::BTreeMap;

use bytes::Bytes;
use kafka_protocol::messages::{
    ProduceRequest, ProduceResponse,
    produce_request::{PartitionProduceData, TopicProduceData},
};
use serde::{Deserialize, Serialize};

use super::{
    Needs, Step,
    command::Command,
    configs, offsets,
    plan::{Draft, Fact, Item, Operation, invalid},
};
use crate::{
    client::{Answers, Call, Client, Error, Partition, Route, Speaks, Target, text},
    records::{Codec, Data, NewRecord, partition_for, write_batch},
    schema::{ApiKey, ErrorCode, Operation as Acl, ResourceType},
    units::{EARLIEST_LIKELY_MS, count, duration, instant, plural, size},
};

/// Under a topic's default `max.message.bytes`, whatever the codec makes of it.
const BATCH_BYTES: usize = 512 << 10;
/// The most that one plan may write.
pub const MAX_PRODUCED_BYTES: usize = 64 << 20;
const SETTINGS: [&str; 7] = [
    "max.message.bytes",
    "cleanup.policy",
    "retention.ms",
    "message.timestamp.type",
    "message.timestamp.before.max.ms",
    "message.timestamp.after.max.ms",
    "message.timestamp.difference.max.ms",
];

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
}

impl Produce {
    /// What it takes to make this change.
    pub fn needs() -> Needs {
        Needs::api(ApiKey::Produce).with_acl(Acl::WRITE, ResourceType::TOPIC)
    }

    /// Records with no partition are placed as Java's producer would.
    pub fn new(topic: impl Into<String>, records: Vec<NewRecord>, codec: Codec) -> Self {
        Self { topic: topic.into(), records, codec, ends: BTreeMap::new(), max_batch_bytes: None }
    }

    /// Refuses what the topic's settings would, and warns of what they would do to the records.
    fn check(&self, settings: &BTreeMap<String, String>, now: i64) -> Result<Vec<String>, Error> {
        let setting = |key: &str| settings.get(key).map(String::as_str);
        let limit = |key: &str| setting(key)?.parse::<i64>().ok().filter(|&limit| limit >= 0);
        let has_policy = |policy: &str| setting("cleanup.policy").is_some_and(|it| it.contains(policy));
        let keeps_times = setting("message.timestamp.type") != Some("LogAppendTime");
        let either_way = limit("message.timestamp.difference.max.ms");
        let earliest = limit("message.timestamp.before.max.ms").or(either_way).map(|it| now.saturating_sub(it));
        let latest = limit("message.timestamp.after.max.ms").or(either_way).map(|it| now.saturating_add(it));
        for (number, record) in (1..).zip(&self.records) {
            let time = record.timestamp.unwrap_or(now);
            let problem = if record.key.is_none() && has_policy("compact") {
                "has no key, and the topic is compacted".into()
            } else if time < 0 {
                "has a time before 1970".into()
            } else if keeps_times && !(earliest.unwrap_or(0)..=latest.unwrap_or(i64::MAX)).contains(&time) {
                format!(
                    "has the time {}, which is further from now than the topic allows",
                    instant(time).unwrap_or_default()
                )
            } else if let Some(most) = self.max_batch_bytes.filter(|&most| !self.fits_alone(record, most)) {
                format!("is larger than the topic's max.message.bytes, which is {}", size(most as i64))
            } else {
                continue;
            };
            return invalid(format!("record {number} {problem}"));
        }

        let times = || self.records.iter().filter_map(|record| record.timestamp);
        let mut warnings = Vec::new();
        if !keeps_times && times().next().is_some() {
            warnings.push("This topic stamps records with the broker's time, so the given times are not kept.".into());
        }
        if let Some(time) = times().find(|&time| time < EARLIEST_LIKELY_MS) {
            let read_as = instant(time).unwrap_or_default();
            warnings.push(format!("Timestamps are in milliseconds, so {time} is {read_as}. Was it meant in seconds?"));
        }
        if let Some(retention) = limit("retention.ms").filter(|_| keeps_times && has_policy("delete")) {
            let expired = times().filter(|&time| now.saturating_sub(time) > retention).count();
            if expired > 0 {
                warnings.push(format!(
                    "The topic keeps records for {}, and {} would be older than that: retention can delete them \
                     within minutes. Give them the present time to keep them.",
                    duration(retention),
                    plural(expired, "record")
                ));
            }
        }
        let tombstones = self.records.iter().filter(|record| record.value.is_none()).count();
        if tombstones > 0 {
            warnings
                .push(format!("With {}: on a compacted topic, each deletes its key.", plural(tombstones, "tombstone")));
        }
        Ok(warnings)
    }

    fn fits_alone(&self, record: &NewRecord, most: usize) -> bool {
        record.weight() <= self.batch_weight()
            || write_batch(std::slice::from_ref(record), self.codec).is_ok_and(|batch| batch.len() <= most)
    }

    /// How much goes into a batch. A codec can make it a sixth larger, and it has a header.
    fn batch_weight(&self) -> usize {
        self.max_batch_bytes.map_or(BATCH_BYTES, |most| (most.saturating_sub(160) / 6 * 5).min(BATCH_BYTES))
    }

    /// Each partition's records, in order, in runs that fit a batch.
    fn batches(&self) -> BTreeMap<i32, Vec<Vec<NewRecord>>> {
        let (mut batches, mut weights) = (BTreeMap::<i32, Vec<Vec<_>>>::new(), BTreeMap::new());
        for record in &self.records {
            let partition = record.partition.unwrap_or(0);
            let (runs, weight) = (batches.entry(partition).or_default(), weights.entry(partition).or_insert(0));
            *weight += record.weight();
            match runs.last_mut().filter(|_| *weight <= self.batch_weight()) {
                Some(run) => run.push(record.clone()),
                None => {
                    *weight = record.weight();
                    runs.push(vec![record.clone()]);
                }
            }
        }
        batches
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
        let speaks = Round { topic: &self.topic, codec: self.codec, batches: BTreeMap::new() }.speaks();
        if let (Codec::Zstd, Err(error)) = (self.codec, client.negotiated(Target::Any).await?.supported.choose(speaks))
        {
            return invalid(format!("zstd {error}. Choose another codec"));
        }
        let (topic, now) = (client.topic(&self.topic).await?, client.transport().unix_ms());
        let settings = configs::of_topic(client, &self.topic, &SETTINGS).await?;
        self.max_batch_bytes = settings.get("max.message.bytes").and_then(|most| most.parse().ok());
        let warnings = self.check(&settings, now)?;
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
        facts.push(Fact::new("the size of a batch", size(self.batch_weight() as i64)));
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
            let mut call = Round { topic: &self.topic, codec: self.codec, batches: BTreeMap::new() };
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
            let keys = Vec::from_iter(call.batches.keys().map(|&index| Partition::new(&*self.topic, index)));
            for (key, answer) in client.within(Client::TIMEOUT).run(&call, keys).await {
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

pub(super) struct Round<'a> {
    topic: &'a str,
    codec: Codec,
    batches: BTreeMap<i32, Bytes>,
}

impl Call for Round<'_> {
    type Key = Partition;
    type Output = ();
    type Request = ProduceRequest;
    const NEEDS: &'static str = "Write on the topic";
    // The last version with topic names.
    const UNTIL: i16 = 12;

    fn speaks(&self) -> Speaks {
        Speaks::call::<Self>().since(if self.codec == Codec::Zstd { 7 } else { 0 })
    }

    fn route(&self, partition: &Partition) -> Route {
        Route::Leader(partition.clone())
    }

    fn request(&self, keys: &[Partition], _: i16, client: &Client) -> ProduceRequest {
        let data = keys.iter().map(|key| {
            PartitionProduceData::default().with_index(key.index).with_records(self.batches.get(&key.index).cloned())
        });
        let topic = TopicProduceData::default().with_name(text(self.topic)).with_partition_data(data.collect());
        ProduceRequest::default().with_acks(-1).with_timeout_ms(client.timeout_ms()).with_topic_data(vec![topic])
    }

    fn read(&self, _: &[Partition], reply: ProduceResponse, _: i16) -> Result<Answers<Partition, ()>, Error> {
        // Each of these can come after the leader has appended the batch.
        let doubtful = [
            ErrorCode::NOT_LEADER_OR_FOLLOWER,
            ErrorCode::NOT_ENOUGH_REPLICAS_AFTER_APPEND,
            ErrorCode::KAFKA_STORAGE_ERROR,
        ];
        let answers = reply.responses.iter().flat_map(|topic| &topic.partition_responses).map(|it| {
            let answer = match ErrorCode(it.error_code) {
                code if doubtful.contains(&code) => {
                    Err(Error::Lost(format!("the broker said {code}, maybe after writing")))
                }
                code => Error::check(
                    code.0,
                    it.record_errors
                        .first()
                        .and_then(|it| it.batch_index_error_message.as_deref())
                        .or(it.error_message.as_deref()),
                ),
            };
            (Partition::new(self.topic, it.index), answer)
        });
        Ok(answers.collect())
    }
}
