//! What the watcher has seen.

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use kwire_shared::watch::{
    Forecast, Subject,
    api::{Asked, Chart, Folded, Mark, Paged, WatchState},
};

use super::{Refusal, Visit, bad};
use crate::{
    native::unix_ms,
    store::{events, kept::Kept, lines, team},
    watch::Progress,
};

const LONGEST_SAMPLE_MS: i64 = 60_000;

pub async fn state(visit: Visit) -> Result<Json<WatchState>, Refusal> {
    let reading =
        visit.read(|db, cluster, _| Ok((Kept::Progress.json(db, cluster)?, team::mutes(db, cluster, unix_ms())?)));
    let (Progress { sampled_ms, cluster_id, gaps, .. }, mutes) = reading.await?;
    let mut state = WatchState::default();
    (state.sampled_ms, state.cluster_id, state.gaps, state.mutes) = (sampled_ms, cluster_id, gaps, mutes);
    (state.interval_ms, state.keep_ms) = (visit.watch.settings.interval_ms, visit.watch.settings.keep_ms);
    (state.now_ms, state.can_write) = (unix_ms(), visit.watch.store.can_write());
    Ok(Json(state))
}

/// It is stored as it is sent. Before the first sample, it is empty.
pub async fn window(visit: Visit) -> Result<Response, Refusal> {
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_ENCODING, "gzip")];
    let bytes = visit.read(|db, cluster, _| Kept::Window.bytes(db, cluster)).await?;
    Ok(bytes.map_or_else(|| ().into_response(), |bytes| (headers, bytes).into_response()))
}

fn range(asked: &Asked) -> Result<(i64, i64), Refusal> {
    let (from_ms, to_ms) =
        (asked.from.ok_or_else(|| bad("it needs from"))?, asked.to.unwrap_or(i64::MAX).min(unix_ms()));
    if from_ms < to_ms {
        Ok((from_ms, to_ms))
    } else {
        Err(bad("the range ends before it begins, or is still to come"))
    }
}

pub async fn chart(visit: Visit) -> Result<Json<Chart>, Refusal> {
    let (from_ms, to_ms) = range(&visit.asked)?;
    let metric = visit.asked.metric.ok_or_else(|| bad("it needs a metric: Written, Committed, Lag or Disk"))?;
    let name = match visit.asked.subject.clone() {
        Subject::Topic(name) | Subject::Group(name) => Some(name),
        Subject::Broker(id) => Some(id.to_string()),
        _ => None,
    };
    let wanted =
        lines::Wanted { metric, name, from_ms, to_ms, now_ms: unix_ms(), patience_ms: visit.watch.patience_ms() };
    visit.read(move |db, cluster, _| lines::chart(db, cluster, &wanted)).await.map(Json)
}

pub async fn marks(mut visit: Visit) -> Result<Json<Vec<Mark>>, Refusal> {
    visit.asked.to = Some(range(&visit.asked)?.1);
    visit.read(events::marks).await.map(Json)
}

pub async fn timeline(visit: Visit) -> Result<Json<Paged<Folded>>, Refusal> {
    visit.read(events::list).await.map(Json)
}

pub async fn forecasts(visit: Visit) -> Result<Json<Vec<Forecast>>, Refusal> {
    let oldest_ms = unix_ms() - visit.watch.patience_ms() - LONGEST_SAMPLE_MS;
    let reading = visit.read(move |db, cluster, _| {
        // "In two hours" holds only while it is fresh.
        let is_fresh = Kept::Progress.json::<Progress>(db, cluster)?.read_ms >= Some(oldest_ms);
        if is_fresh { Kept::Forecasts.json(db, cluster) } else { Ok(Vec::new()) }
    });
    let mut all: Vec<Forecast> = reading.await?;
    all.retain(|forecast| [&Subject::Cluster, &forecast.subject].contains(&&visit.asked.subject));
    Ok(Json(all))
}
