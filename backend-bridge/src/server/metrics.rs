//! `/metrics`.

use std::{
    io,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use axum::{
    extract::{Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::future::join_all;
use kwire_shared::health::{Sample, Series, diagnose, metrics::Exposition};
use sha2::{Digest, Sha256};
use tokio::sync::{mpsc, oneshot};

use super::Shared;
use crate::native::Reach;

/// A collection is given out again for this long.
const FRESH: Duration = Duration::from_secs(2);
/// Under Prometheus's usual timeout of ten seconds.
const DEADLINE: Duration = Duration::from_secs(8);
/// Scrapes that are further apart than about twice this have no history between them.
const USUAL_INTERVAL_MS: i64 = 60_000;

/// Reads one cluster when it is scraped. The client is single-threaded, so it has a thread of its own.
pub struct Collector(mpsc::UnboundedSender<oneshot::Sender<Arc<Exposition>>>);

impl Collector {
    pub fn start(reach: Reach) -> io::Result<Self> {
        let (sender, scrapes) = mpsc::unbounded_channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new()
            .spawn(move || tokio::task::LocalSet::new().block_on(&runtime, collect(reach, scrapes)))?;
        Ok(Self(sender))
    }
}

async fn collect(reach: Reach, mut scrapes: mpsc::UnboundedReceiver<oneshot::Sender<Arc<Exposition>>>) {
    let (name, client, mut series) = (reach.cluster.config.name.clone(), reach.client(), Series::default());
    let (mut latest, mut fresh_until, mut collections) = (Arc::default(), Duration::ZERO, 0u64);
    while let Some(scrape) = scrapes.recv().await {
        // Scrapes that came during a collection find it fresh.
        if client.now() >= fresh_until {
            let (started, reader) =
                (client.now(), client.begin("Collect").within(DEADLINE).retrying_for(Duration::from_secs(2)));
            let sample = Sample::read(&reader, series.suspects()).await;
            sample.iter().for_each(|sample| series.add(sample, USUAL_INTERVAL_MS));
            let snapshot = sample.as_ref().map(|sample| &sample.snapshot);
            let diagnosis = diagnose(snapshot, &series);
            let mut all = Exposition::of_cluster(&name, snapshot.ok(), &diagnosis.report);
            all.add_verdicts(&name, &diagnosis.verdicts);
            sample.iter().for_each(|_| all.add_connectors(&name, series.connects()));
            collections += 1;
            all.add("kwire_collections_total", "How often the cluster was read.", &[("cluster", &name)], collections);
            all.add(
                "kwire_collection_seconds",
                "How long the last reading took.",
                &[("cluster", &name)],
                (client.now() - started).as_secs_f64(),
            );
            (latest, fresh_until) = (Arc::new(all), client.now() + FRESH);
        }
        let _ = scrape.send(latest.clone());
    }
}

pub async fn scrape(State(bridge): Shared, request: Request) -> Response {
    // Prometheus comes by any address, so a token stands in for the check of the Host.
    let given =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    match &bridge.hosting.metrics_token {
        Some(token) if given.map(Sha256::digest) == Some(Sha256::digest(token.reveal())) => {}
        None if bridge.hosting.sign_in.is_none() => {
            if let Some(reason) = bridge.guard.refusal(&request) {
                return (StatusCode::FORBIDDEN, reason).into_response();
            }
        }
        _ => {
            return (
                StatusCode::UNAUTHORIZED,
                [(header::WWW_AUTHENTICATE, "Bearer")],
                "this takes the metrics_token as a bearer token\n",
            )
                .into_response();
        }
    }
    let (mut all, traffic) = (Exposition::default(), &bridge.sockets.traffic);
    all.add("kwire_build_info", "The bridge's release.", &[("version", &env!("CARGO_PKG_VERSION"))], 1);
    all.add("kwire_sockets", "How many broker sockets are open.", &[], bridge.sockets.count());
    all.add(
        "kwire_buffered_bytes",
        "What large frames have taken of the limit.",
        &[],
        bridge.sockets.budget.used.load(Relaxed),
    );
    for (verdict, count) in [("forwarded", &traffic.forwarded), ("refused", &traffic.refused)] {
        all.add("kwire_requests_total", "Frames from browsers.", &[("verdict", &verdict)], count.load(Relaxed));
    }
    for (to, count) in [("broker", &traffic.bytes_up), ("browser", &traffic.bytes_down)] {
        all.add("kwire_relayed_bytes_total", "Bytes passed on.", &[("to", &to)], count.load(Relaxed));
    }
    bridge.watch.iter().for_each(|watch| watch.add_metrics(&mut all));
    let collected = bridge.collectors.iter().map(|collector| {
        let (sender, receiver) = oneshot::channel();
        let _ = collector.0.send(sender);
        receiver
    });
    join_all(collected).await.iter().flatten().for_each(|cluster| all.merge(cluster));
    (
        [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8"), (header::CACHE_CONTROL, "no-store")],
        all.to_string(),
    )
        .into_response()
}
