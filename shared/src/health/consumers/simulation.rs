//! A topic and one group of consumers on a virtual clock.

use std::collections::{BTreeMap, BTreeSet};

use super::Verdict;
use crate::{
    admin::groups::{Group, Member},
    client::Partition,
    health::{
        Sample, Series, Severity, Snapshot, diagnose,
        sample::{Ahead, Clues},
        tests::{config, healthy},
    },
};

pub const PARTITIONS: usize = 6;
const TICK_MS: i64 = 100;

#[derive(Clone, Default)]
pub struct Log {
    /// Records a second.
    pub rate: f64,
    pub end: f64,
    pub read: f64,
    pub commit: i64,
    /// An offset that no consumer gets past.
    pub poison: Option<f64>,
    /// Where an open transaction begins.
    pub open_since: Option<f64>,
    /// How many markers follow the last record.
    pub markers: i64,
    pub is_offline: bool,
}

#[derive(Clone)]
pub struct Consumer {
    pub name: String,
    pub host: &'static str,
    /// Grows each time that it joins.
    pub life: u32,
    pub is_up: bool,
    pub speed: f64,
    pub commits_every_ms: i64,
    pub partitions: Vec<usize>,
}

pub struct World {
    pub now_ms: i64,
    pub logs: Vec<Log>,
    pub consumers: Vec<Consumer>,
    /// Not a whole number of seconds, so that it drifts against the commits as a real sampler does.
    pub sample_every_ms: i64,
    pub may_read: bool,
    pub series: Series,
    pub verdict: Option<Verdict>,
    /// The rules that warn now, and when each rule first did.
    pub raised: BTreeSet<&'static str>,
    pub first_raised_ms: BTreeMap<&'static str, i64>,
}

impl World {
    /// Three quick consumers with two partitions each, which get ten records a second.
    pub fn new(commits_every_ms: i64) -> Self {
        let consumer = |index: usize| Consumer {
            name: format!("c{index}"),
            host: "/10.0.0.1",
            life: 0,
            is_up: true,
            speed: 1000.0,
            commits_every_ms,
            partitions: vec![2 * index, 2 * index + 1],
        };
        Self {
            now_ms: 0,
            logs: vec![Log { rate: 10.0, ..Log::default() }; PARTITIONS],
            consumers: (0..3).map(consumer).collect(),
            sample_every_ms: 5100,
            may_read: true,
            series: Series::default(),
            verdict: None,
            raised: BTreeSet::new(),
            first_raised_ms: BTreeMap::new(),
        }
    }

    pub fn run(&mut self, seconds: i64) -> &Verdict {
        for _ in 0..seconds * 1000 / TICK_MS {
            self.now_ms += TICK_MS;
            self.tick();
            if self.now_ms % self.sample_every_ms == 0 {
                self.sample();
            }
        }
        self.verdict.as_ref().expect("no sample was taken")
    }

    pub fn set_rates(&mut self, rate: f64) {
        self.logs.iter_mut().for_each(|log| log.rate = rate);
    }

    fn tick(&mut self) {
        let seconds = TICK_MS as f64 / 1000.0;
        self.logs.iter_mut().for_each(|log| log.end += log.rate * seconds);
        for (index, consumer) in self.consumers.iter().enumerate().filter(|(_, it)| it.is_up) {
            // As Java's consumer does, it stays with one partition for as long as that has records in its buffer.
            let mut order = consumer.partitions.clone();
            order.rotate_left((self.now_ms / 45_000) as usize % consumer.partitions.len().max(1));
            let mut budget = consumer.speed * seconds;
            for partition in order {
                let log = &mut self.logs[partition];
                let limit = [log.poison, log.open_since].into_iter().flatten().fold(log.end, f64::min);
                let taken = (limit - log.read).clamp(0.0, budget);
                (log.read, budget) = (log.read + taken, budget - taken);
                if (self.now_ms + 1700 * index as i64) % consumer.commits_every_ms == 0 {
                    log.commit = log.read as i64;
                }
            }
        }
    }

    fn snapshot(&self) -> Snapshot {
        let key = |index: usize| Partition::new("t", index as i32);
        let member = |it: &Consumer| Member {
            id: format!("{}-{}", it.name, it.life),
            instance_id: None,
            client_id: it.name.clone(),
            host: it.host.into(),
            assignment: it.partitions.iter().copied().map(key).collect(),
        };
        let mut snapshot = Snapshot { unix_ms: self.now_ms, ..healthy(PARTITIONS as i32) };
        let members = Vec::from_iter(self.consumers.iter().filter(|it| it.is_up).map(member));
        let state = if members.is_empty() { "Empty" } else { "Stable" }.into();
        let group = Group { id: "g".into(), state, members, ..snapshot.groups.pop_first().unwrap().1.unwrap() };
        let logs = || self.logs.iter().enumerate().map(|(index, log)| (key(index), log));
        snapshot.groups = [("g".into(), Ok(group))].into();
        snapshot.commits = [("g".into(), Ok(logs().map(|(key, log)| (key, log.commit)).collect()))].into();
        let led = logs().filter(|(_, log)| !log.is_offline);
        snapshot.ends = led.map(|(key, log)| (key, Ok(log.end as i64 + log.markers))).collect();
        let configs = vec![config("cleanup.policy", "delete"), config("retention.ms", "3600000")];
        snapshot.topic_configs = [("t".into(), Ok(configs))].into();
        let topic = std::sync::Arc::make_mut(snapshot.metadata.topics.get_mut("t").unwrap().as_mut().unwrap());
        topic.partitions.iter_mut().zip(&self.logs).filter(|(_, log)| log.is_offline).for_each(|it| it.0.leader = None);
        snapshot
    }

    fn clues(&self) -> Clues {
        let suspects = if self.may_read { self.series.suspects() } else { self.series.suspects().without_records() };
        let ahead = |(key, commit): (Partition, i64)| {
            let log = &self.logs[key.index as usize];
            let has_record = commit < log.end as i64;
            ((key, commit), if has_record { Ahead::Record } else { Ahead::NothingBefore(commit + log.markers) })
        };
        let open =
            (0..).zip(&self.logs).filter_map(|(at, log)| Some((Partition::new("t", at), log.open_since? as i64)));
        Clues {
            connects: <_>::default(),
            stable_ends: open.collect(),
            ahead: suspects.standing.into_iter().map(ahead).collect(),
            holders: suspects.held.into_iter().map(|key| (key, "the transaction tx".into())).collect(),
        }
    }

    fn sample(&mut self) {
        let sample = Sample { snapshot: self.snapshot(), clues: self.clues() };
        self.series.add(&sample, self.sample_every_ms);
        let mut diagnosis = diagnose(Ok(&sample.snapshot), &self.series);
        let warnings = diagnosis.report.findings.iter().filter(|it| it.severity < Severity::Info);
        self.raised = warnings.map(|finding| finding.rule).collect();
        self.raised.iter().for_each(|rule| _ = self.first_raised_ms.entry(rule).or_insert(self.now_ms));
        self.verdict = diagnosis.verdicts.remove("g");
    }
}
