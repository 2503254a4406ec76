//! For the benchmark: fills a store with made-up days, by the code that stores real ones.

use std::{error::Error, path::PathBuf};

use kwire_shared::{health::Metric, watch::LineKey};

use crate::{
    config::StorePlace,
    native::unix_ms,
    store::{
        Db, Store, Stored,
        lines::{self, Line, LineIds},
    },
};

const CLUSTER: &str = "default";
const DAY_MS: i64 = 86_400_000;

/// Up to now, for a cluster called `default` in which every topic and every group is busy.
pub async fn fill(folder: PathBuf, topics: usize, groups: usize, days: i64) -> Result<(), Box<dyn Error>> {
    let (store, now_ms) = (Store::open(StorePlace::Folder(folder)).await?, unix_ms());
    let named = |metric, prefix: &'static str, count| {
        (0..count).map(move |it| LineKey::new(metric, format!("{prefix}-{it:05}"), 0))
    };
    let keys = [LineKey::new(Metric::Written, "", 0)]
        .into_iter()
        .chain(named(Metric::Written, "topic", topics))
        .chain(named(Metric::Committed, "group", groups))
        .chain(named(Metric::Lag, "group", groups))
        .chain((1..=3).map(|id| LineKey::new(Metric::Disk, id.to_string(), 0)));
    let keys = Vec::from_iter(keys.map(|key| (key, 0)));
    let all = store.write(move |db| LineIds::default().number(db, CLUSTER, &keys, now_ms)).await?;
    for hour in 0..days * 24 {
        let (all, from_ms) = (all.clone(), now_ms - days * DAY_MS + hour * 3_600_000);
        // Older samples are thinned away whatever their number, so fewer stand in for them.
        let step_ms = if now_ms - from_ms > 2 * DAY_MS { 100_000 } else { 15_000 };
        store.write(move |db| fill_hour(db, &all, from_ms, step_ms)).await?;
    }
    Ok(())
}

fn fill_hour(db: &mut Db, all: &[(Line, i64)], from_ms: i64, step_ms: i64) -> Stored {
    for to_ms in (from_ms + step_ms..=from_ms + 3_600_000).step_by(step_ms as usize) {
        // Noise, up to 1,000 records a second. Values that repeat would not be stored any smaller.
        let value = |place: usize| (to_ms / 1000 + place as i64).wrapping_mul(2_654_435_761).rem_euclid(1_000_003);
        let values = Vec::from_iter(all.iter().enumerate().map(|(place, &(line, _))| (line, value(place))));
        lines::record(db, CLUSTER, (to_ms - step_ms, to_ms), &values)?;
        lines::thin(db, CLUSTER, to_ms)?;
    }
    Ok(())
}
