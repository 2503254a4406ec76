//! The values that one sample adds to the charts.

use std::collections::BTreeMap;

use super::Inventory;
use crate::health::{Metric, Series, Snapshot};

/// Which line of a chart a value belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct LineKey {
    pub metric: Metric,
    pub name: String,
    /// Of a topic, so that one which is made again has a line of its own. Otherwise 0.
    pub born_ms: i64,
}

impl LineKey {
    /// See the fields.
    pub fn new(metric: Metric, name: impl Into<String>, born_ms: i64) -> Self {
        Self { metric, name: name.into(), born_ms }
    }
}

/// Turns counters into rates, for which it keeps their last values.
#[derive(Debug, Default)]
pub struct Readings {
    unix_ms: i64,
    counters: BTreeMap<LineKey, i64>,
}

impl Readings {
    /// A rate is kept in thousandths of a record each second, so that every value is whole.
    pub const RATE_SCALE: i64 = 1000;

    /// `series` has this snapshot in it already. A counter has no rate at its first sight, or where it went back.
    pub fn take(&mut self, snapshot: &Snapshot, series: &Series, inventory: &Inventory) -> Vec<(LineKey, i64)> {
        let topics = snapshot
            .metadata
            .found()
            .filter_map(|topic| Some(LineKey::new(Metric::Written, &*topic.name, inventory.born_ms(&topic.name)?)));
        let groups = [Metric::Committed, Metric::Lag]
            .into_iter()
            .flat_map(|metric| snapshot.commits.keys().map(move |id| LineKey::new(metric, id, 0)));
        let brokers = snapshot.dirs.keys().map(|id| LineKey::new(Metric::Disk, id.to_string(), 0));
        // The sum of the topics that could be read is not that of all.
        let mut own = snapshot.metadata.found().filter(|topic| !topic.is_internal);
        let is_whole = own.all(|topic| series.latest(Metric::Written, &topic.name).is_some());
        let keys = is_whole
            .then(|| LineKey::new(Metric::Written, "", 0))
            .into_iter()
            .chain(topics)
            .chain(groups)
            .chain(brokers);

        let before = std::mem::replace(self, Self { unix_ms: snapshot.unix_ms, counters: BTreeMap::new() });
        let elapsed_ms = (snapshot.unix_ms - before.unix_ms).max(1);
        let reading = |key: LineKey| {
            let value = series.latest(key.metric, &key.name)?;
            if !key.metric.is_counter() {
                return Some((key, value));
            }
            self.counters.insert(key.clone(), value);
            let gained = value.checked_sub(*before.counters.get(&key)?).filter(|gained| *gained >= 0)?;
            Some((key, gained.saturating_mul(1000 * Self::RATE_SCALE) / elapsed_ms))
        };
        keys.filter_map(reading).collect()
    }
}
