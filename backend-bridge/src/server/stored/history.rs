//! What the watcher has seen.

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use kwire_shared::{
    effect::Thing,
    watch::{
        Forecast, Subject,
        api::{Asked, Chart, Folded, Mark, Paged, WatchState},
    },
};

use super::{Refusal, Visit, bad};
use crate::{
    native::unix_ms,
    store::{events, kept::Kept, lines, proposals, team},
    watch::Progress,
};

const LONGEST_SAMPLE_MS: i64 = 60_000;

pub async fn state(visit: Visit) -> Result<Json<WatchState>, Refusal> {
    let reading = visit.read(|db, cluster, _| {
        Ok((Kept::Progress.json(db, cluster)?, team::mutes(db, cluster, unix_ms())?, proposals::open(db, cluster)?))
    });
    let (Progress { sampled_ms, cluster_id, mut gaps, .. }, mut mutes, proposals) = reading.await?;
    let (access, own) = (visit.access(), visit.person());
    if access.is_scoped() {
        // An error can name anything, and so can a mute's reason.
        gaps = gaps.first().map(|_| "the watcher cannot read all of the cluster".into()).into_iter().collect();
        mutes.retain(|mute| {
            [Thing::Group, Thing::Connector].into_iter().any(|it| mute.is_about(it) && access.sees(it, &mute.subject))
        });
    }
    let mut state = WatchState::default();
    (state.sampled_ms, state.cluster_id, state.gaps, state.mutes) = (sampled_ms, cluster_id, gaps, mutes);
    (state.interval_ms, state.keep_ms) = (visit.watch.settings.interval_ms, visit.watch.settings.keep_ms);
    let is_theirs_to_apply =
        |(person, demand): &&_| (own.is_none() || *person != own) && access.lacks(demand).is_none();
    state.proposals = proposals.iter().filter(is_theirs_to_apply).count();
    (state.now_ms, state.can_write) = (unix_ms(), visit.watch.store.can_write());
    Ok(Json(state))
}

/// It is stored as it is sent. It is empty before the first sample, and for those from whom anything is hidden.
pub async fn window(visit: Visit) -> Result<Response, Refusal> {
    let headers = [(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_ENCODING, "gzip")];
    let bytes =
        visit.read(|db, cluster, _| Kept::Window.bytes(db, cluster)).await?.filter(|_| !visit.access().is_scoped());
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
    let access = visit.access();
    visit.read(move |db, cluster, _| lines::chart(db, cluster, &wanted, &access)).await.map(Json)
}

pub async fn marks(mut visit: Visit) -> Result<Json<Vec<Mark>>, Refusal> {
    visit.asked.to = Some(range(&visit.asked)?.1);
    let access = visit.access();
    visit.read(move |db, cluster, asked| events::marks(db, cluster, asked, &access)).await.map(Json)
}

pub async fn timeline(visit: Visit) -> Result<Json<Paged<Folded>>, Refusal> {
    let access = visit.access();
    visit.read(move |db, cluster, asked| events::list(db, cluster, asked, &access)).await.map(Json)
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
    let access = visit.access();
    all.retain(|it| it.subject.thing().map_or(!access.is_scoped(), |(thing, name)| access.sees(thing, name)));
    all.retain(|it| it.topics.iter().all(|topic| access.sees(Thing::Topic, topic)));
    Ok(Json(all))
}
