//! The lines of the charts.
//!
//! A row holds one stretch of time for a shard of 128 lines, so a sample is a few dozen rows, and a chart reads only the
//! shards of its own lines. Each sample also has a row for each metric with its highest lines. Those say which lines a
//! chart should show, and when anything was watched at all. With age, rows are merged into coarser tiers.

mod chart;
mod frame;
mod ids;
mod thin;

use std::collections::BTreeMap;

pub use chart::{Wanted, chart};
pub use ids::{Line, LineIds};
use kwire_shared::health::Metric;
pub use thin::thin;

use self::frame::{Frame, Reading};
use super::{Db, Stored, db::params};

const SHARD_LINES: i64 = 128;
const DAY_MS: i64 = 86_400_000;
/// A shard's number is negative for the highest lines of a metric.
const METRICS: [(Metric, &str, i64); 4] = [
    (Metric::Written, "written", -1),
    (Metric::Committed, "committed", -2),
    (Metric::Lag, "lag", -3),
    (Metric::Disk, "disk", -4),
];

struct Tier {
    number: i64,
    /// The finest has a row for each sample.
    step_ms: i64,
    /// The coarsest lasts as long as anything is kept.
    lasts_ms: i64,
}

const TIERS: [Tier; 3] = [
    Tier { number: 0, step_ms: 0, lasts_ms: 26 * 3_600_000 },
    Tier { number: 1, step_ms: 300_000, lasts_ms: 8 * DAY_MS },
    Tier { number: 2, step_ms: 3_600_000, lasts_ms: i64::MAX },
];

fn metric_of(metric: Metric) -> Option<(&'static str, i64)> {
    METRICS.iter().find(|it| it.0 == metric).map(|&(_, name, shard)| (name, shard))
}

/// One sample, which stands for the time since the one before. After a gap, both times are its own.
pub fn record(db: &mut Db, cluster: &str, (from_ms, to_ms): (i64, i64), values: &[(Line, i64)]) -> Stored {
    let mut shards = BTreeMap::from_iter(METRICS.map(|(_, _, shard)| (shard, Vec::new())));
    for &(line, value) in values {
        let reading = Reading { id: line.id, mean: value, peak: value };
        for shard in line.rivals.into_iter().chain([line.id / SHARD_LINES]) {
            shards.entry(shard).or_default().push(reading);
        }
    }
    shards.into_iter().try_for_each(|(shard, readings)| Frame { from_ms, to_ms, readings }.put(db, cluster, 0, shard))
}

pub(super) fn prune(db: &mut Db, oldest_ms: i64) -> Stored {
    for row in db.rows("SELECT cluster FROM kwire_leases", &[])? {
        TIERS.iter().try_for_each(|tier| thin::delete_before(db, row.text(0), tier, oldest_ms))?;
        // A number is given out again only when no frame has it any more.
        let first = |db: &mut Db, tier: &Tier| frame::first_after(db, row.text(0), tier.number, i64::MIN);
        let firsts = TIERS.iter().map(|tier| first(db, tier)).collect::<Stored<Vec<_>>>()?;
        let unused_ms = firsts.into_iter().flatten().fold(oldest_ms, i64::min) - 2 * DAY_MS;
        db.run("DELETE FROM kwire_lines WHERE cluster = $1 AND seen_ms < $2", params![row.text(0), unused_ms])?;
    }
    Ok(())
}
