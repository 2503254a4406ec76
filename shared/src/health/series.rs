//! A bounded history of a cluster's counters. Only changes are kept, so what is idle costs next to nothing.

use std::{
    cmp::{Ordering, Reverse},
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Sample, Snapshot, Suspects, consumers::History, sample::Clues};
use crate::{
    admin::{
        connect::Connects,
        groups::GroupState,
        lag::{self, Commits},
    },
    client::Partition,
    in_order::InOrder,
};

const VERSION: u32 = 1;
/// That form names no fields, so any change to what a series holds is a new version. A test notices one.
const PACKED_VERSION: u32 = 1;
/// Twenty minutes, at a sample every five seconds.
const MAX_SAMPLES: usize = 240;
/// About 300 kB in storage.
const MAX_STORED_CHANGES: usize = 12_000;
/// No rule looks further back in the tracks than the one that counts rebalances.
const RULES_MS: i64 = 6 * 60_000;
/// Rates for an estimate are taken over this long.
const TREND_MS: i64 = 60_000;

/// What a line of samples measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Metric {
    /// The sum of a topic's end offsets. Under an empty name, what all topics but Kafka's own have gained.
    Written,
    /// The sum of a group's commits.
    Committed,
    Lag,
    /// A number that changes whenever a group's members do, and is negative while it rebalances.
    Membership,
    /// A broker's bytes.
    Disk,
}

/// A time in milliseconds since 1970, and a value. `None` is a gap.
pub type Point = (i64, Option<f64>);

/// Each value holds from its time until the next. `None` is not known.
type Track = VecDeque<(i64, Option<i64>)>;

/// The recent samples of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    /// Each sample's time, and whether it came on time after the one before.
    times: VecDeque<(i64, bool)>,
    tracks: BTreeMap<Metric, BTreeMap<String, Track>>,
    #[serde(default)]
    pub(super) consumers: History,
    /// Of the last sample alone.
    #[serde(skip)]
    pub(super) connects: Arc<Connects>,
}

#[derive(Serialize, Deserialize)]
struct Stored<S> {
    version: u32,
    series: S,
}

/// A group's lag, in time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outlook {
    /// A guess at how long ago its next record was written, which can be far too low. A verdict has a true bound.
    pub behind_ms: Option<i64>,
    /// `None` unless the lag is shrinking.
    pub catches_up_ms: Option<i64>,
    pub is_growing: bool,
}

impl Series {
    /// `due_ms` is how long after the last sample this one was meant to come. A much longer wait is a gap.
    pub fn add(&mut self, sample: &Sample, due_ms: i64) {
        self.take_in(&sample.snapshot, &sample.clues, due_ms);
    }

    /// As [`Self::add`]. A snapshot alone cannot tell a group that waits for a transaction from one that is stuck.
    pub fn record(&mut self, snapshot: &Snapshot, due_ms: i64) {
        self.take_in(snapshot, &Clues::default(), due_ms);
    }

    /// What the next [`Sample::read`] should look into.
    pub fn suspects(&self) -> Suspects {
        self.consumers.suspects()
    }

    fn take_in(&mut self, snapshot: &Snapshot, clues: &Clues, due_ms: i64) {
        let now = snapshot.unix_ms;
        if self.times.back().is_some_and(|&(last, _)| last >= now) {
            *self = Self::default();
        }
        let longest_step_ms = 2 * due_ms + 5000;
        let is_joined = self.times.back().is_some_and(|&(last, _)| now - last <= longest_step_ms);
        self.connects = clues.connects.clone();
        self.consumers.add(snapshot, clues, longest_step_ms);
        let mut ends = InOrder::new(&snapshot.ends);
        let mut end = |key: &Partition| ends.get(key)?.as_ref().ok().copied();
        let mut written = Vec::from_iter(
            snapshot
                .metadata
                .found()
                .map(|topic| (topic.name.to_string(), topic.keys().map(|key| end(&key)).sum::<Option<i64>>())),
        );
        let own = snapshot.metadata.found().zip(&written).filter(|(topic, _)| !topic.is_internal);
        let gained: i64 =
            own.filter_map(|(_, (name, end))| Some(((*end)? - self.latest(Metric::Written, name)?).max(0))).sum();
        written.push((String::new(), Some(self.latest(Metric::Written, "").unwrap_or(0).saturating_add(gained))));
        self.put(Metric::Written, now, written);
        let groups = || {
            snapshot
                .commits
                .iter()
                .map(|(id, commits)| (id, commits.as_ref().ok().filter(|commits| !commits.is_empty())))
        };
        // A deleted topic's commits are passed over, but a partition that has no lag would make the sum too low.
        let mut lag = |commits: &Commits| {
            snapshot.live(commits).try_fold(0i64, |sum, (key, at)| Some(sum.saturating_add(lag::lag(at, end(key)?)?)))
        };
        self.put(
            Metric::Committed,
            now,
            groups()
                .map(|(id, it)| (id.clone(), it.map(|it| it.values().copied().fold(0, i64::saturating_add))))
                .collect(),
        );
        self.put(Metric::Lag, now, groups().map(|(id, it)| (id.clone(), it.and_then(&mut lag))).collect());
        self.put(
            Metric::Membership,
            now,
            snapshot.groups.iter().map(|(id, group)| (id.clone(), group.as_ref().ok().map(membership))).collect(),
        );
        self.put(Metric::Disk, now, snapshot.dirs.keys().map(|&id| (id.to_string(), snapshot.disk(id))).collect());
        self.times.push_back((now, is_joined));
        self.keep_last(MAX_SAMPLES);
    }

    /// Forgets the samples that no rule looks at, for a host that keeps its charts elsewhere.
    pub fn trim_to_rules(&mut self) {
        let Some(&(now, _)) = self.times.back() else { return };
        let recent = self.times.iter().filter(|(time, _)| now - time <= RULES_MS).count();
        self.keep_last(recent + 1);
    }

    /// The connectors, as the last sample found them.
    pub fn connects(&self) -> &Arc<Connects> {
        &self.connects
    }

    /// The time of the last sample.
    pub fn last_ms(&self) -> Option<i64> {
        self.times.back().map(|&(time, _)| time)
    }

    fn keep_last(&mut self, samples: usize) {
        self.times.drain(..self.times.len().saturating_sub(samples));
        let first = self.times[0].0;
        for tracks in self.tracks.values_mut() {
            tracks.retain(|_, track| {
                while track.get(1).is_some_and(|&(time, _)| time <= first) {
                    track.pop_front();
                }
                track.iter().any(|(_, value)| value.is_some())
            });
        }
    }

    fn put(&mut self, metric: Metric, now: i64, values: Vec<(String, Option<i64>)>) {
        let (tracks, mut values) = (self.tracks.entry(metric).or_default(), BTreeMap::from_iter(values));
        for (name, track) in tracks.iter_mut() {
            let value = values.remove(name).flatten();
            if track.back().is_none_or(|last| last.1 != value) {
                track.push_back((now, value));
            }
        }
        tracks.extend(values.into_iter().map(|(name, value)| (name, Track::from([(now, value)]))));
    }

    fn track(&self, metric: Metric, name: &str) -> Option<&Track> {
        self.tracks.get(&metric)?.get(name)
    }

    /// The last sample of a topic, a group or a broker.
    pub fn latest(&self, metric: Metric, name: &str) -> Option<i64> {
        self.track(metric, name)?.back()?.1
    }

    pub(super) fn at(&self, metric: Metric, name: &str, time: i64) -> Option<i64> {
        value_at(self.track(metric, name)?, time)
    }

    /// The times since `from` at which it took a new value. The first sight of it is not one.
    pub(super) fn changes(&self, metric: Metric, name: &str, from: i64) -> Vec<i64> {
        let known = Vec::from_iter(self.track(metric, name).into_iter().flatten().filter(|(_, value)| value.is_some()));
        known.windows(2).filter(|pair| pair[0].1 != pair[1].1 && pair[1].0 >= from).map(|pair| pair[1].0).collect()
    }

    /// How long it has had its present value, as far back as the history goes.
    pub(super) fn steady_ms(&self, metric: Metric, name: &str) -> i64 {
        let since = self.track(metric, name).and_then(VecDeque::back).zip(self.times.back());
        since.map_or(0, |(&(since, _), &(now, _))| now - since)
    }

    /// From the first sample to the last.
    pub fn watched_ms(&self) -> i64 {
        self.times.front().zip(self.times.back()).map_or(0, |(first, last)| last.0 - first.0)
    }

    /// The names that have the most now, or for a counter have gained the most.
    pub fn top(&self, metric: Metric, count: usize) -> Vec<String> {
        let weight = |track: &Track| {
            let mut known = track.iter().filter_map(|(_, value)| *value);
            let last = known.next_back().unwrap_or(0);
            if metric.is_counter() { last - known.next().unwrap_or(last) } else { last }
        };
        let mut all = Vec::from_iter(
            self.tracks
                .get(&metric)
                .into_iter()
                .flatten()
                .filter(|(name, _)| metric != Metric::Written || !(name.is_empty() || name.starts_with("__"))),
        );
        all.sort_by_cached_key(|(_, track)| Reverse(weight(track)));
        let mut names = Vec::from_iter(all.into_iter().take(count).map(|(name, _)| name.clone()));
        names.sort();
        names
    }

    /// A counter comes as its rate each second. A counter that goes back was reset, and has no rate there.
    pub fn points(&self, metric: Metric, name: &str, last: usize) -> Vec<Point> {
        let Some(track) = self.track(metric, name) else { return Vec::new() };
        let mut points = Vec::new();
        for (index, &(time, is_joined)) in self.times.iter().enumerate().skip(self.times.len().saturating_sub(last)) {
            let before = index.checked_sub(1).map(|index| self.times[index].0).filter(|_| is_joined);
            let value = value_at(track, time);
            if metric.is_counter() {
                let rate =
                    |before: i64| Some((value? - value_at(track, before)?) as f64 * 1000.0 / (time - before) as f64);
                points.push((time, before.and_then(rate).filter(|&rate| rate >= 0.0)));
            } else {
                points.extend((!is_joined && index > 0).then_some((time - 1, None)));
                points.push((time, value.map(|value| value as f64)));
            }
        }
        points
    }

    /// How far behind a group is, and whether it is catching up.
    pub fn outlook(&self, group: &str) -> Outlook {
        self.estimate(group).unwrap_or_default()
    }

    fn estimate(&self, group: &str) -> Option<Outlook> {
        let (now, lag, committed) =
            (self.times.back()?.0, self.latest(Metric::Lag, group)?, self.latest(Metric::Committed, group)?);
        if lag == 0 {
            return Some(Outlook { behind_ms: Some(0), ..Outlook::default() });
        }
        let end = |time| Some((time, self.at(Metric::Committed, group, time)? + self.at(Metric::Lag, group, time)?));
        let times = || self.times.iter().map(|&(time, _)| time);
        let (then, first) = (
            times().filter(|&time| now - time <= TREND_MS).find_map(end).filter(|it| it.0 < now)?,
            times().find_map(end)?,
        );
        // The log's end passed the commit either within the history, or before it at the pace that was seen.
        let behind_ms = match times().rev().filter_map(end).find(|&(_, end)| end <= committed) {
            Some((time, _)) => Some(now - time),
            None => Some(committed + lag - first.1)
                .filter(|&written| written > 0)
                .map(|written| (lag as f64 / written as f64 * (now - first.0) as f64) as i64),
        };
        let shrunk = self.at(Metric::Lag, group, then.0)? - lag;
        let trend = self.trend(group, now);
        let catches_up_ms = (shrunk > 0 && trend == Some(Ordering::Less))
            .then(|| (lag as f64 / shrunk as f64 * (now - then.0) as f64) as i64);
        Some(Outlook { behind_ms, catches_up_ms, is_growing: shrunk < 0 && trend == Some(Ordering::Greater) })
    }

    /// Lag rises and falls with each commit. It has a trend only if all of its later values lie beyond all earlier ones.
    fn trend(&self, group: &str, now: i64) -> Option<Ordering> {
        let times = self.times.iter().map(|&(time, _)| time).filter(|time| now - time <= 2 * TREND_MS);
        let lags = Vec::from_iter(times.filter_map(|time| self.at(Metric::Lag, group, time)));
        let third = Some(lags.len() / 3).filter(|&third| third >= 2)?;
        let (early, late) = (&lags[..third], &lags[lags.len() - third..]);
        Some(match (late.iter().min() > early.iter().max(), late.iter().max() < early.iter().min()) {
            (true, _) => Ordering::Greater,
            (_, true) => Ordering::Less,
            _ => Ordering::Equal,
        })
    }

    /// What cannot be read is dropped: it only ever held the last minutes.
    pub fn read(text: &str) -> Self {
        let stored = serde_json::from_str::<Stored<Self>>(text).ok().filter(|stored| stored.version == VERSION);
        stored.map(|stored| stored.series).unwrap_or_default()
    }

    /// All of it, for one host to hand to another. As JSON, a large cluster's would be several times the size.
    pub fn pack(&self) -> Vec<u8> {
        postcard::to_stdvec(&Stored { version: PACKED_VERSION, series: self }).unwrap_or_default()
    }

    /// As [`Self::read`], for what [`Self::pack`] gave.
    pub fn unpack(bytes: &[u8]) -> Self {
        let Ok((PACKED_VERSION, series)) = postcard::take_from_bytes(bytes) else { return Self::default() };
        postcard::from_bytes(series).unwrap_or_default()
    }

    /// On a large cluster, it keeps the tracks that the charts show and as many others as fit.
    pub fn write(&self) -> String {
        let mut series = Self { times: self.times.clone(), consumers: self.consumers.abridged(), ..Self::default() };
        let mut room = MAX_STORED_CHANGES;
        let charted = self
            .tracks
            .keys()
            .flat_map(|&metric| self.top(metric, 6).into_iter().chain([String::new()]).map(move |name| (metric, name)));
        let others =
            self.tracks.iter().flat_map(|(&metric, tracks)| tracks.keys().map(move |name| (metric, name.clone())));
        for (metric, name) in charted.chain(others) {
            if let Some(track) = self.track(metric, &name).filter(|track| track.len() + 2 <= room)
                && series.tracks.entry(metric).or_default().insert(name, track.clone()).is_none()
            {
                room -= track.len() + 2;
            }
        }
        serde_json::to_string(&Stored { version: VERSION, series }).unwrap_or_default()
    }
}

impl Metric {
    /// Whether it only grows, and so is shown as a rate.
    pub fn is_counter(self) -> bool {
        matches!(self, Self::Written | Self::Committed)
    }
}

fn value_at(track: &Track, time: i64) -> Option<i64> {
    track.get(track.partition_point(|&(since, _)| since <= time).checked_sub(1)?)?.1
}

fn membership(group: &crate::admin::groups::Group) -> i64 {
    let sum: i64 = group.members.iter().map(|member| i64::from(crc32fast::hash(member.id.as_bytes()))).sum();
    if matches!(group.group_state(), GroupState::Stable | GroupState::Empty) { sum } else { -1 }
}
