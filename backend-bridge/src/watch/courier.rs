//! Sends what the store has waiting for one receiver, in order, until it is taken. Any bridge may do so.

use std::{sync::Arc, time::Duration};

use hyper::{
    StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use kwire_shared::watch::api::DeliveryState;
use tokio::{select, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{Watch, messages::Writer};
use crate::{
    config::Alert,
    http,
    native::unix_ms,
    store::{
        Stored,
        deliveries::{self, Attempt, Claim},
    },
};

const PERIOD: Duration = Duration::from_secs(2);
const FIRST_PAUSE_MS: i64 = 2000;
const LONGEST_PAUSE_MS: i64 = 5 * 60_000;

pub async fn run(watch: Arc<Watch>, place: usize, stopping: CancellationToken) {
    let alert = &watch.settings.alerts[place];
    while !stopping.is_cancelled() {
        let Ok(Some(claim)) = claim_next(&watch, alert).await else {
            select! { () = sleep(PERIOD) => {}, () = watch.has_mail.notified() => {}, () = stopping.cancelled() => {} }
            continue;
        };
        let attempt = send(alert, &claim).await;
        // Until this is stored, the message would be sent again.
        while settle(&watch, claim.id, attempt.clone()).await.is_err() && !stopping.is_cancelled() {
            sleep(PERIOD / 4).await;
        }
    }
}

/// Tries once, and at once, so that whoever asked sees what came of it.
pub async fn send_test(watch: &Watch, alert: &Alert, cluster: &str, person: Option<&str>) -> Stored {
    let now_ms = unix_ms();
    let message = Writer { alert, cluster, console_url: &watch.console_url, now_ms }.test(person);
    let mut attempt = send(alert, &Claim { id: 0, created_ms: now_ms, body: message.body.clone(), attempts: 1 }).await;
    if attempt.state == DeliveryState::Waiting {
        attempt.state = DeliveryState::Failed;
    }
    let cluster = cluster.to_owned();
    let noting = watch.store.write(move |db| {
        let id = deliveries::add(db, &cluster, &message, now_ms)?.unwrap_or(0);
        deliveries::claim(db, id)?;
        deliveries::settle(db, id, &attempt)
    });
    noting.await
}

async fn claim_next(watch: &Watch, alert: &Alert) -> Stored<Option<Claim>> {
    let receiver = alert.id.clone();
    let Some(id) = watch.store.read(move |db| deliveries::due(db, &receiver)).await? else { return Ok(None) };
    watch.store.write(move |db| deliveries::claim(db, id)).await
}

async fn settle(watch: &Watch, id: i64, attempt: Attempt) -> Stored {
    watch.store.write(move |db| deliveries::settle(db, id, &attempt)).await
}

/// The outcome never has the URL, nor the reply's body, which may repeat it.
async fn send(alert: &Alert, claim: &Claim) -> Attempt {
    let posting = async {
        let mut request = http::client(&alert.authorities)?
            .post(alert.url.reveal())
            .header(CONTENT_TYPE, "application/json")
            .header("idempotency-key", format!("kwire-{}-{}", claim.created_ms, claim.id))
            .body(claim.body.clone());
        if let Some(authorization) = &alert.authorization {
            request = request.header(AUTHORIZATION, authorization.reveal());
        }
        Ok::<_, http::Unreachable>(request.send().await?.status())
    };
    // These say that this very message will never be taken, and it must not hold up those behind it.
    let hopeless = [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];
    let (state, outcome) = match posting.await {
        Ok(status) if status.is_success() => (DeliveryState::Delivered, format!("it answered {status}")),
        Ok(status) if hopeless.contains(&status) => (DeliveryState::Failed, format!("it answered {status}")),
        Ok(status) => (DeliveryState::Waiting, format!("it answered {status}")),
        Err(error) => (DeliveryState::Waiting, format!("it cannot be reached: {error}")),
    };
    if state != DeliveryState::Delivered {
        tracing::warn!(receiver = alert.name, attempts = claim.attempts, outcome, "an alert was not taken");
    }
    let pause_ms = (FIRST_PAUSE_MS << (claim.attempts - 1).clamp(0, 16)).min(LONGEST_PAUSE_MS);
    Attempt { state, outcome, pause_ms }
}
