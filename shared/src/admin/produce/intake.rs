//! What a topic's settings make of the records that are written to it.

use std::collections::BTreeMap;

use crate::{
    admin::configs,
    client::{Client, Error},
    records::{Codec, NewRecord, mask::is_marked, write_batch},
    units::{EARLIEST_LIKELY_MS, duration, instant, plural, size},
};

/// Under a topic's default `max.message.bytes`, whatever the codec makes of it.
const BATCH_BYTES: usize = 512 << 10;
const SETTINGS: [&str; 7] = [
    "max.message.bytes",
    "cleanup.policy",
    "retention.ms",
    "message.timestamp.type",
    "message.timestamp.before.max.ms",
    "message.timestamp.after.max.ms",
    "message.timestamp.difference.max.ms",
];

/// Is shown each record, and then says what to warn of. Settings that may not be read refuse nothing.
pub(in crate::admin) struct Intake {
    now: i64,
    pub max_batch_bytes: Option<usize>,
    is_compacted: bool,
    keeps_times: bool,
    allowed_times: std::ops::RangeInclusive<i64>,
    retention_ms: Option<i64>,
    earliest_time: Option<i64>,
    expired: usize,
    tombstones: usize,
}

/// Why a topic would not take a record. It follows the record's name.
#[derive(Debug, thiserror::Error)]
pub(in crate::admin) enum Refusal {
    #[error("is masked, and must not be written as if it were whole")]
    Masked,
    #[error("has no key, and the topic is compacted")]
    NoKey,
    #[error("has a time before 1970")]
    NegativeTime,
    #[error("has the time {}, which is further from now than the topic allows", instant(*.0).unwrap_or_default())]
    FarTime(i64),
    #[error("is larger than the topic's max.message.bytes, which is {}", size(*.0 as i64))]
    TooLarge(usize),
}

impl Intake {
    pub async fn read(client: &Client, topic: &str) -> Result<Self, Error> {
        let (settings, now) = (configs::of_topic(client, topic, &SETTINGS).await?, client.transport().unix_ms());
        let setting = |key: &str| settings.get(key).map(String::as_str);
        let limit = |key: &str| setting(key)?.parse::<i64>().ok().filter(|&limit| limit >= 0);
        let has_policy = |policy: &str| setting("cleanup.policy").is_some_and(|it| it.contains(policy));
        let keeps_times = setting("message.timestamp.type") != Some("LogAppendTime");
        let either_way = limit("message.timestamp.difference.max.ms");
        let earliest = limit("message.timestamp.before.max.ms").or(either_way).map_or(0, |it| now.saturating_sub(it));
        let latest =
            limit("message.timestamp.after.max.ms").or(either_way).map_or(i64::MAX, |it| now.saturating_add(it));
        Ok(Self {
            now,
            max_batch_bytes: setting("max.message.bytes").and_then(|most| most.parse().ok()),
            is_compacted: has_policy("compact"),
            keeps_times,
            allowed_times: earliest..=latest,
            retention_ms: limit("retention.ms").filter(|_| keeps_times && has_policy("delete")),
            earliest_time: None,
            expired: 0,
            tombstones: 0,
        })
    }

    pub fn admit(&mut self, record: &NewRecord, codec: Codec) -> Result<(), Refusal> {
        let time = record.timestamp.unwrap_or(self.now);
        let fits = |most: usize| {
            record.weight() <= self.batch_weight()
                || write_batch(std::slice::from_ref(record), codec).is_ok_and(|batch| batch.len() <= most)
        };
        match self.max_batch_bytes {
            _ if is_marked(&record.headers) => return Err(Refusal::Masked),
            _ if record.key.is_none() && self.is_compacted => return Err(Refusal::NoKey),
            _ if time < 0 => return Err(Refusal::NegativeTime),
            _ if self.keeps_times && !self.allowed_times.contains(&time) => return Err(Refusal::FarTime(time)),
            Some(most) if !fits(most) => return Err(Refusal::TooLarge(most)),
            _ => {}
        }
        self.earliest_time = self.earliest_time.into_iter().chain(record.timestamp).min();
        self.expired += usize::from(self.retention_ms.is_some_and(|kept| self.now.saturating_sub(time) > kept));
        self.tombstones += usize::from(record.value.is_none());
        Ok(())
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.keeps_times && self.earliest_time.is_some() {
            warnings.push("This topic stamps records with the broker's time, so the given times are not kept.".into());
        }
        if let Some(time) = self.earliest_time.filter(|&time| time < EARLIEST_LIKELY_MS) {
            let read_as = instant(time).unwrap_or_default();
            warnings.push(format!("Timestamps are in milliseconds, so {time} is {read_as}. Was it meant in seconds?"));
        }
        if let Some(retention) = self.retention_ms.filter(|_| self.expired > 0) {
            warnings.push(format!(
                "The topic keeps records for {}, and {} would be older than that: retention can delete them \
                 within minutes. Give them the present time to keep them.",
                duration(retention),
                plural(self.expired, "record")
            ));
        }
        if self.tombstones > 0 {
            let tombstones = plural(self.tombstones, "tombstone");
            warnings.push(format!("With {tombstones}: on a compacted topic, each deletes its key."));
        }
        warnings
    }

    pub fn batch_weight(&self) -> usize {
        batch_weight(self.max_batch_bytes)
    }
}

/// How much goes into a batch. A codec can make it a sixth larger, and it has a header.
pub(super) fn batch_weight(max_batch_bytes: Option<usize>) -> usize {
    max_batch_bytes.map_or(BATCH_BYTES, |most| (most.saturating_sub(160) / 6 * 5).min(BATCH_BYTES))
}

/// Each partition's records, in order, in runs of at most this weight or of one record.
pub(super) fn batches(records: impl IntoIterator<Item = NewRecord>, most: usize) -> BTreeMap<i32, Vec<Vec<NewRecord>>> {
    let (mut batches, mut weights) = (BTreeMap::<i32, Vec<Vec<_>>>::new(), BTreeMap::new());
    for record in records {
        let partition = record.partition.unwrap_or(0);
        let (runs, weight) = (batches.entry(partition).or_default(), weights.entry(partition).or_insert(0));
        *weight += record.weight();
        match runs.last_mut().filter(|_| *weight <= most) {
            Some(run) => run.push(record),
            None => {
                *weight = record.weight();
                runs.push(vec![record]);
            }
        }
    }
    batches
}
