//! How long replies took.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::lab::Entry;

/// Of one API. The times are absent if no request of it was answered.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Latency {
    pub api: &'static str,
    pub requests: usize,
    pub replies: usize,
    pub median_us: Option<i64>,
    pub p99_us: Option<i64>,
    pub slowest_us: Option<i64>,
}

pub fn by_api(entries: &[Entry]) -> Vec<Latency> {
    let mut apis = BTreeMap::<_, Vec<&Entry>>::new();
    entries.iter().for_each(|entry| apis.entry(entry.kind.api.name).or_default().push(entry));
    let mut latencies = Vec::from_iter(apis.into_iter().map(|(api, entries)| {
        let mut times = Vec::from_iter(entries.iter().filter_map(|entry| entry.latency_us));
        times.sort_unstable();
        let percentile = |percent: usize| times.get((times.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        Latency {
            api,
            requests: entries.len(),
            replies: entries.iter().filter(|entry| entry.reply().is_some()).count(),
            median_us: percentile(50),
            p99_us: percentile(99),
            slowest_us: percentile(100),
        }
    }));
    latencies.sort_by_key(|it| std::cmp::Reverse(it.requests));
    latencies
}
