//! Why a group that does commit has a backlog, and where that leads.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Status, Trouble,
    case::Case,
    members::Reader,
    pace::Rates,
    trail::Trail,
    troubles::{lag, names},
};
use crate::{
    admin::partitions,
    units::{count, duration, plural, some_of},
};

/// A partition is hot when it is written this many times as fast as the others of its topic.
const HOT: f64 = 3.0;
/// A member is slow when it reads at most this share of what the others do.
const SLOW: f64 = 0.75;

/// The partitions that have a backlog, and those who read them.
struct Backlog<'a> {
    case: &'a Case<'a>,
    trails: Vec<&'a Trail>,
    readers: BTreeMap<Option<&'a str>, &'a Reader>,
    /// Of those readers together.
    rates: Rates,
}

pub fn backlog(case: &Case) -> Option<Trouble> {
    let status = case.partitions.iter().map(|(_, status)| *status).filter(|status| status.has_backlog()).min()?;
    let backlog = Backlog::new(case, case.having(status)?);
    let Rates { read, written } = backlog.rates;
    let figures = format!("It has a lag of {} in {}.", lag(&backlog.trails), names(&backlog.trails));
    if status == Status::CatchingUp {
        return Some(Trouble::new(status, "It is working off a backlog.", figures));
    }
    let pace = format!("It reads {} where {} arrive.", per_second(read), per_second(written));
    let (verdict, reason) = match backlog.hot_partition().or_else(|| backlog.slow_members()) {
        Some(cause) => cause,
        None if status == Status::FallingBehind && read > 0.0 && written > read => {
            (format!("It is too slow, and has to read {:.1} times as fast to keep up.", written / read), pace)
        }
        None if status == Status::FallingBehind => ("It reads slower than records arrive.".into(), pace),
        None => ("It has a backlog. Cannot tell yet whether that will shrink.".into(), pace),
    };
    let loss = backlog.retention().filter(|_| status == Status::FallingBehind).unwrap_or_default();
    Some(Trouble::new(status, verdict, format!("{reason} {figures} {loss}")))
}

fn per_second(rate: f64) -> String {
    if rate < 10.0 { format!("{rate:.1}/s") } else { format!("{}/s", count(rate.round() as i64)) }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

impl<'a> Backlog<'a> {
    fn new(case: &'a Case<'a>, trails: Vec<&'a Trail>) -> Self {
        let readers = BTreeMap::from_iter(trails.iter().map(|trail| (trail.owner.as_deref(), case.reader(trail))));
        let add = |sum: Rates, more: Rates| Rates { read: sum.read + more.read, written: sum.written + more.written };
        let rates = readers.values().filter_map(|reader| reader.pace.rates()).fold(Rates::default(), add);
        Self { case, trails, readers, rates }
    }

    fn rates_of(&self, trail: &Trail) -> Option<Rates> {
        trail.pace.rates_until(trail.mark(self.case.snapshot.unix_ms))
    }

    /// A hot partition holds up the others of its member too, and no other member.
    fn hot_partition(&self) -> Option<(String, String)> {
        let written = |trail: &Trail| self.rates_of(trail).map(|rates| rates.written);
        let rated = self.trails.iter().filter_map(|trail| Some((*trail, written(trail)?)));
        let (hottest, rate) = rated.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| self.readers.len() == 1)?;
        let is_sibling =
            |other: &&Trail| other.partition.topic == hottest.partition.topic && other.partition != hottest.partition;
        let usual = mean(self.case.watched.trails.iter().filter(is_sibling).filter_map(written))?;
        (rate > HOT * usual).then(|| {
            let reason = format!(
                "It is written at {}, and the others of its topic at {} each. Its member reads {}. More members \
                 cannot share one partition: look at the keys.",
                per_second(rate),
                per_second(usual),
                per_second(self.rates.read)
            );
            (format!("One partition is hot: {}.", hottest.partition), reason)
        })
    }

    fn slow_members(&self) -> Option<(String, String)> {
        let others = self.case.watched.members.by_id.iter().filter(|(id, _)| !self.readers.contains_key(&Some(&***id)));
        let others = Vec::from_iter(others.filter_map(|(_, reader)| Some((reader, reader.pace.rates()?.read))));
        let (theirs, own) = (mean(others.iter().map(|(_, rate)| *rate))?, self.rates.read / self.readers.len() as f64);
        if own > SLOW * theirs || self.readers.contains_key(&None) {
            return None;
        }
        let hosts = Vec::from_iter(BTreeSet::from_iter(self.readers.values().map(|reader| &reader.host)));
        let who = some_of(self.readers.values().map(|reader| reader.name()));
        let verdict = match (self.readers.len(), &hosts[..]) {
            (1, _) => format!("One member is slower than the rest: {who}."),
            (_, [host]) if others.iter().all(|(other, _)| other.host != **host) => {
                format!("The members on one host are slower than the rest: {host}.")
            }
            (slow, _) => format!("{} are slower than the rest: {who}.", plural(slow, "member")),
        };
        let reason = format!(
            "A slow one reads {} where {} arrive, and the others read {} each.",
            per_second(own),
            per_second(self.rates.written / self.readers.len() as f64),
            per_second(theirs)
        );
        Some((verdict, reason))
    }

    fn retention(&self) -> Option<String> {
        let losses = self.trails.iter().filter_map(|trail| Some((self.seconds_to_loss(trail)?, &trail.partition)));
        let (seconds, partition) = losses.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(match (seconds * 1000.0) as i64 {
            ..1000 => format!("Retention can take unread records of {partition} at any time now."),
            ms => format!("At this pace, retention takes unread records of {partition} in about {}.", duration(ms)),
        })
    }

    /// Retention leaves room for some number of records, which the lag fills at a steady pace.
    fn seconds_to_loss(&self, trail: &Trail) -> Option<f64> {
        let (snapshot, key) = (self.case.snapshot, &trail.partition);
        let Rates { read, written } = self.rates_of(trail).filter(|rates| rates.written > rates.read)?;
        let by_time = snapshot.retention(&key.topic, "retention.ms").map(|ms| ms as f64 / 1000.0 * written);
        let by_size = snapshot.retention(&key.topic, "retention.bytes").and_then(|limit| {
            let bytes = snapshot.size(partitions::state(&snapshot.metadata, key)?.leader?, key).filter(|&it| it > 0)?;
            let records = trail.end.saturating_sub(*snapshot.starts.get(key)?.as_ref().ok()?);
            Some(limit as f64 / bytes as f64 * records as f64)
        });
        let room = by_time.into_iter().chain(by_size).min_by(f64::total_cmp)?;
        Some((room - trail.lag() as f64) / (written - read))
    }
}
