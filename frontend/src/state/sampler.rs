//! Samples a cluster for as long as a page of it is open.

use std::{sync::Arc, time::Duration};

use futures::{StreamExt, channel::mpsc, future::select};
use gloo_timers::future::sleep;
use kwire_shared::{
    bridge::Role,
    health::{Diagnosis, Sample, Series, diagnose_in_steps},
};
use leptos::{ev, prelude::*};

use crate::{
    platform::browser::Pace,
    state::{
        cluster::{Cluster, Watch},
        stored,
        task::Task,
        team,
    },
};

const PERIOD: Duration = Duration::from_secs(5);
const PERIOD_WHEN_HIDDEN: Duration = Duration::from_secs(60);

/// It stops when the current part of the page goes.
pub fn start(cluster: Cluster) {
    cluster.load_muted();
    team::follow_watcher(cluster);
    let (mut poke, mut poked) = mpsc::channel(0);
    let shown = window_event_listener(ev::visibilitychange, move |_| {
        if !document().hidden() {
            cluster.refresh.notify()
        }
    });
    Effect::new(move |before: Option<()>| {
        cluster.refresh.track();
        before.into_iter().for_each(|()| drop(poke.try_send(())));
    });
    Task::new().run(async move {
        let (mut pause, mut window) = (PERIOD, watchers_window(cluster).await);
        loop {
            let took = sample(cluster, pause, window.take()).await;
            // A large cluster is left alone four fifths of the time.
            pause = if document().hidden() { PERIOD_WHEN_HIDDEN } else { (took * 4).clamp(PERIOD, PERIOD * 6) };
            select(poked.next(), sleep(pause)).await;
        }
    });
    on_cleanup(move || shown.remove());
}

/// The samples that the watcher's rules look at. The page goes on from them, and so has its verdicts at once.
struct Window {
    series: Series,
    cluster_id: Option<String>,
    interval: Duration,
}

async fn watchers_window(cluster: Cluster) -> Option<Window> {
    let url = cluster.is_watched().then(|| stored::url(cluster, "window", &[]))?;
    // The state comes second, so that the bridge's clock is read after the window's last sample.
    let asking = async { Ok((stored::bytes(&url).await?, team::read_state(cluster).await?)) };
    let (bytes, state) = stored::briefly(asking).await.ok()?;
    let interval = Duration::from_millis(state.interval_ms as u64);
    Some(Window { series: Series::unpack(&bytes), cluster_id: state.cluster_id.clone(), interval })
}

async fn sample(cluster: Cluster, mut pause: Duration, window: Option<Window>) -> Duration {
    let client = cluster.begin("Sample the cluster").in_the_background().retrying_for(Duration::from_millis(1500));
    let started = client.now();
    let suspects =
        window.as_ref().map_or_else(|| cluster.series.read_untracked().suspects(), |it| it.series.suspects());
    let suspects = if cluster.role >= Role::Reader { suspects } else { suspects.without_records() };
    let (mut read, mut judging) = (Sample::read(&client, suspects).await, Duration::ZERO);
    let earlier = cluster.watch.get_untracked().and_then(|watch| watch.snapshot.clone());
    if let Ok(sample) = &mut read {
        rest().await;
        sample.snapshot.unix_ms += cluster.skew_ms.get_value().unwrap_or(0);
        let id = &sample.snapshot.metadata.cluster_id.clone();
        let slot = cluster.viewer.slot("kwire.samples.v1", &id.clone().unwrap_or_else(|| cluster.name()));
        cluster.series.update(|series| {
            if earlier.as_ref().is_none_or(|it| it.metadata.cluster_id != *id) {
                *series = Series::read(&slot.read().unwrap_or_default());
            }
            if let Some(window) = window.filter(|it| it.cluster_id == *id && is_better(&it.series, series)) {
                (*series, pause) = (window.series, window.interval);
                // The bridge's clock is known only to within a round trip, and samples have to come in order.
                sample.snapshot.unix_ms = sample.snapshot.unix_ms.max(series.last_ms().unwrap_or(0) + 1);
            }
            let read_at = client.now();
            series.add(sample, (pause + (read_at - started)).as_millis() as i64);
            judging = client.now() - read_at;
        });
        rest().await;
        // Without room for them, the charts only begin anew after a reload.
        let _ = slot.write(&cluster.series.read_untracked().write());
    }
    rest().await;
    let (read, mut resumed, mut pace) = (read.map(|sample| Arc::new(sample.snapshot)), client.now(), Pace::new());
    let step = async || {
        judging += client.now() - resumed;
        pace.long_step().await;
        resumed = client.now();
    };
    // Nothing else writes the series, so it can be held meanwhile.
    let Diagnosis { report, verdicts, .. } =
        diagnose_in_steps(read.as_deref(), &cluster.series.read_untracked(), step).await;
    let rates = read.iter().zip(&earlier).flat_map(|(now, earlier)| now.rates_since(earlier)).collect();
    rest().await;
    cluster.watch.set(Some(Arc::new(Watch {
        snapshot: read.ok().or(earlier),
        rates,
        report,
        verdicts,
        judging,
        action: client.action().clone(),
    })));
    client.now() - started
}

/// Ends the task, so that input is held up for one stage of a sample at most.
async fn rest() {
    sleep(Duration::ZERO).await;
}

/// The browser's own samples are cut to fit its storage, so they serve only where the watcher has fallen silent.
fn is_better(watchers: &Series, own: &Series) -> bool {
    let silence_ms = 2 * PERIOD_WHEN_HIDDEN.as_millis() as i64;
    watchers.last_ms().is_some_and(|ms| own.last_ms().is_none_or(|own_ms| own_ms - ms <= silence_ms))
}
