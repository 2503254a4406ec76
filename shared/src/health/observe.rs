//! Judging a cluster once, for a host that does not keep watch.

use std::time::Duration;

use super::{Diagnosis, Sample, Series, diagnose};
use crate::client::Client;

const PERIOD: Duration = Duration::from_secs(5);

/// Samples for the length of `window`, and judges. `earlier` has a watcher's samples to go on from, and their period.
pub async fn observe(client: &Client, window: Duration, earlier: Option<(Series, Duration)>) -> Diagnosis {
    let (mut series, mut due) = earlier.unwrap_or((Series::default(), PERIOD));
    let mut since = None;
    loop {
        let reader = client.begin("Check").retrying_for(Duration::from_secs(2));
        let sample = Sample::read(&reader, series.suspects()).await;
        sample.iter().for_each(|sample| series.add(sample, due.as_millis() as i64));
        let snapshot = sample.as_ref().map(|sample| &sample.snapshot);
        let now = client.now();
        let watched = now - *since.get_or_insert(now);
        if watched >= window || snapshot.is_err() {
            return diagnose(snapshot, &series);
        }
        due = PERIOD;
        client.sleep(PERIOD.min(window - watched)).await;
    }
}
