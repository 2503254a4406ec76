//! When a group's next record will be old enough, or far enough back, for retention to delete it.

use std::{cmp::Reverse, collections::BTreeMap};

use futures::future::join_all;

use super::Forecast;
use crate::{
    admin::{
        fetch::{self, Next},
        partitions,
    },
    client::{Client, Partition},
    health::{Diagnosis, Snapshot, Status},
    units::{duration, size},
    watch::Subject,
};

/// A pace is taken over one to two of these.
const BASELINE_MS: i64 = 15 * 60_000;
const LEAST_BASELINE_MS: i64 = 60_000;
/// The most records that one sample fetches.
const MAX_LOOKS: usize = 8;
/// A commit that moves is looked at again after this long.
const LOOK_AGAIN_MS: i64 = 5 * 60_000;

/// For each group, the partitions in which it is behind and not catching up.
#[derive(Debug, Default)]
pub struct Losses(BTreeMap<String, BTreeMap<Partition, Backlog>>);

#[derive(Clone, Copy, Debug)]
struct Mark {
    ms: i64,
    commit: i64,
    end: i64,
}

#[derive(Debug)]
struct Backlog {
    older: Mark,
    newer: Mark,
    now: Mark,
    least_age_ms: i64,
    look: Option<Look>,
}

#[derive(Debug)]
struct Look {
    at: Mark,
    /// When the record was written. `None` if that could not be had.
    written_ms: Option<i64>,
}

impl Losses {
    pub fn add(&mut self, snapshot: &Snapshot, diagnosis: &Diagnosis) {
        let mut before = std::mem::take(&mut self.0);
        for (id, verdict) in &diagnosis.verdicts {
            let mut known = before.remove(id).unwrap_or_default();
            for it in &verdict.partitions {
                let is_safe = matches!(it.status, Status::KeepingUp | Status::CatchingUp | Status::Idle);
                let is_kept = |limit: &str| snapshot.retention(&it.partition.topic, limit).is_none();
                let Some(&Ok(end)) = snapshot.ends.get(&it.partition) else { continue };
                if is_safe || end <= it.commit || (is_kept("retention.ms") && is_kept("retention.bytes")) {
                    continue;
                }
                let now = Mark { ms: snapshot.unix_ms, commit: it.commit, end };
                let earlier = known.remove(&it.partition).filter(|it| it.now.commit <= now.commit && it.now.end <= end);
                let mut backlog =
                    earlier.unwrap_or(Backlog { older: now, newer: now, now, least_age_ms: 0, look: None });
                if now.ms - backlog.newer.ms >= BASELINE_MS {
                    (backlog.older, backlog.newer) = (backlog.newer, now);
                }
                (backlog.now, backlog.least_age_ms) = (now, it.behind_ms);
                self.0.entry(id.clone()).or_default().insert(it.partition.clone(), backlog);
            }
        }
    }

    pub async fn look_at_records(&mut self, client: &Client) {
        let mut due = Vec::from_iter(self.0.values_mut().flatten().filter(|(_, backlog)| backlog.needs_a_look()));
        due.sort_by_key(|(_, backlog)| (backlog.look.is_some(), Reverse(backlog.now.end - backlog.now.commit)));
        let look = async |(partition, backlog): (&Partition, &mut Backlog)| {
            let next = fetch::next_record(client, partition, backlog.now.commit).await;
            let written_ms = if let Ok(Next::Record { unix_ms }) = next { unix_ms } else { None };
            backlog.look = Some(Look { at: backlog.now, written_ms });
        };
        join_all(due.into_iter().take(MAX_LOOKS).map(look)).await;
    }

    /// For each group, the partition in which it comes first.
    pub fn forecasts(&self, snapshot: &Snapshot) -> Vec<Forecast> {
        let forecast = |(id, backlogs): (&String, &BTreeMap<Partition, Backlog>)| {
            let losses = backlogs.iter().flat_map(|(key, it)| [it.by_time(snapshot, key), it.by_size(snapshot, key)]);
            let (left_ms, evidence) = losses.flatten().min_by_key(|(left_ms, _)| *left_ms)?;
            let are_ages_known = backlogs.values().all(|it| it.look.as_ref().is_some_and(|it| it.written_ms.is_some()));
            let when = if are_ages_known { "in about" } else { "within" };
            let title = match left_ms {
                ..=0 => format!("{id} can lose records at any moment"),
                _ => format!("{id} can lose records {when} {}", duration(left_ms)),
            };
            let due_ms = snapshot.unix_ms.saturating_add(left_ms.max(0));
            let topics = backlogs.keys().map(|key| key.topic.to_string()).collect();
            Some(Forecast { subject: Subject::Group(id.clone()), due_ms, title, evidence, topics })
        };
        self.0.iter().filter_map(forecast).collect()
    }
}

impl Backlog {
    fn needs_a_look(&self) -> bool {
        let is_stale = |look: &Look| look.at.commit != self.now.commit || look.written_ms.is_none();
        let is_due = |look: &Look| is_stale(look) && self.now.ms - look.at.ms >= LOOK_AGAIN_MS;
        self.paces().is_some() && self.look.as_ref().is_none_or(is_due)
    }

    /// Records read and written each millisecond, if it reads fewer than arrive, or none.
    fn paces(&self) -> Option<(f64, f64)> {
        let elapsed_ms = Some(self.now.ms - self.older.ms).filter(|&ms| ms >= LEAST_BASELINE_MS)? as f64;
        let (read, written) = (self.now.commit - self.older.commit, self.now.end - self.older.end);
        (read == 0 || read < written).then(|| (read as f64 / elapsed_ms, written as f64 / elapsed_ms))
    }

    fn pace_in_words(&self) -> Option<String> {
        let ((read, written), span) = (self.paces()?, duration(self.now.ms - self.older.ms));
        Some(match read {
            0.0 => format!("It has read nothing there for at least {span}."),
            _ => format!("Over the last {span} it read {:.0}% of what was written there.", read / written * 100.0),
        })
    }

    fn by_time(&self, snapshot: &Snapshot, key: &Partition) -> Option<(i64, String)> {
        let (retention_ms, (read, written)) = (snapshot.retention(&key.topic, "retention.ms")?, self.paces()?);
        // Its next record ages by a second each second, less what it gains by reading.
        let ageing = if read == 0.0 { 1.0 } else { 1.0 - read / written };
        let looked = self.look.as_ref().and_then(|look| {
            let since_ms = (self.now.ms - look.at.ms) as f64 * ageing;
            Some(look.at.ms.saturating_sub(look.written_ms?).max(0).saturating_add(since_ms as i64))
        });
        let (age_ms, bound) = looked.map_or((self.least_age_ms, "at least "), |age_ms| (age_ms, ""));
        let evidence = format!(
            "Its next record in {key} is {bound}{} old, and records are kept for {}. {}",
            duration(age_ms),
            duration(retention_ms),
            self.pace_in_words()?
        );
        Some(((retention_ms.saturating_sub(age_ms) as f64 / ageing) as i64, evidence))
    }

    fn by_size(&self, snapshot: &Snapshot, key: &Partition) -> Option<(i64, String)> {
        let (limit, (read, written)) = (snapshot.retention(&key.topic, "retention.bytes")?, self.paces()?);
        let bytes = snapshot.size(partitions::state(&snapshot.metadata, key)?.leader?, key)?;
        let records = Some(self.now.end - snapshot.starts.get(key)?.as_ref().ok()?).filter(|&records| records > 0)?;
        let record_bytes = bytes as f64 / records as f64;
        let growth = Some((written - read) * record_bytes).filter(|&growth| growth > 0.0)?;
        let unread = (self.now.end - self.now.commit) as f64 * record_bytes;
        let evidence = format!(
            "About {} of {key} is unread, and {} are kept. {}",
            size(unread as i64),
            size(limit),
            self.pace_in_words()?
        );
        Some((((limit as f64 - unread) / growth) as i64, evidence))
    }
}
