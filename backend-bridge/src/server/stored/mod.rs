//! The routes that read and write the store. Each goes by the caller's role and grants, as a socket does.

mod history;
mod owners;
mod proposals;
mod team;
mod tokens;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{DefaultBodyLimit, FromRequestParts, Query, RawPathParams},
    http::{StatusCode, request::Parts},
    routing::{delete, get, post, put},
};
use kwire_shared::{
    effect::{Access, Demand, Role},
    units::printable,
    watch::api::Asked,
};

pub use self::tokens::{renew_tokens, token_holder, token_in};
use super::{Bridge, Refusal, access::Guest};
use crate::{
    auth::Caller,
    store::{self, Db, Stored, plans::Scope},
    watch::Watch,
};

/// The undo of a plan on 100,000 partitions, and the largest schema, are well below this.
const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_WORDS: usize = 20;
/// The year 9999.
const LATEST_MS: i64 = 253_402_300_799_000;
const SIGN_OUT_PERIOD: Duration = Duration::from_secs(2);

pub fn routes() -> Router<Arc<Bridge>> {
    Router::new()
        .route("/plans", get(team::plans).put(team::put_plan))
        .route("/formats/{topic}", get(team::formats).put(team::put_formats))
        .route("/plans/{began}/audience", put(team::put_audience))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route(
            "/proposals",
            get(proposals::list).post(proposals::add).layer(DefaultBodyLimit::max(proposals::MAX_BYTES)),
        )
        .route("/proposals/{id}", post(proposals::decide))
        .route("/owners", get(owners::list))
        .route("/owners/{topic}", put(owners::put))
        .route("/tokens", get(tokens::list).post(tokens::add))
        .route("/tokens/{id}", delete(tokens::revoke))
        .route("/plans/{began}/undone", post(team::undone))
        .route("/mutes", put(team::put_mute).layer(DefaultBodyLimit::max(64 << 10)))
        .route("/alerts", get(team::alerts))
        .route("/alerts/{receiver}/test", post(team::test_alert))
        .route("/audit", get(team::audit))
        .route("/watch", get(history::state))
        .route("/window", get(history::window))
        .route("/history", get(history::chart))
        .route("/marks", get(history::marks))
        .route("/timeline", get(history::timeline))
        .route("/forecasts", get(history::forecasts))
}

/// A request about one cluster, from somebody who may see it, to a bridge that has a store.
pub struct Visit {
    bridge: Arc<Bridge>,
    watch: Arc<Watch>,
    caller: Caller,
    cluster: String,
    guest: Guest,
    asked: Asked,
}

impl FromRequestParts<Arc<Bridge>> for Visit {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, bridge: &Arc<Bridge>) -> Result<Self, Refusal> {
        let path = RawPathParams::from_request_parts(parts, bridge).await.map_err(|it| bad(&it.body_text()))?;
        let cluster = path.iter().find(|(name, _)| *name == "cluster").map_or("", |(_, value)| value).to_owned();
        let caller = parts.extensions.get::<Caller>().cloned().ok_or((StatusCode::UNAUTHORIZED, String::new()))?;
        let guest = bridge.enter(&cluster, &caller)?;
        let no_store = || (StatusCode::NOT_FOUND, "this bridge keeps nothing: start it with --data-dir\n".to_owned());
        let watch = bridge.watch.clone().ok_or_else(no_store)?;
        let Query(asked) = Query::<Asked>::try_from_uri(&parts.uri).map_err(|it| bad(&it.body_text()))?;
        if [asked.from, asked.to].iter().flatten().any(|ms| !(0..=LATEST_MS).contains(ms)) {
            return Err(bad("from and to are milliseconds since 1970"));
        }
        if asked.q.split_whitespace().count() > MAX_WORDS || asked.q.len() > 2000 {
            return Err(bad(&format!("a search has at most {MAX_WORDS} words, and 2,000 bytes")));
        }
        Ok(Self { bridge: bridge.clone(), watch, caller, cluster, guest, asked })
    }
}

impl Visit {
    /// On the whole cluster.
    fn needs(&self, role: Role) -> Result<(), Refusal> {
        self.guest.allow(&Demand::whole(role))
    }

    fn access(&self) -> Arc<Access> {
        self.guest.access.clone()
    }

    fn person(&self) -> Option<String> {
        self.caller.name().map(String::from)
    }

    fn note(&self, event: &'static str, details: serde_json::Value) {
        self.guest.audit.note(event, details);
    }

    /// With personal sign-in, each person sees what their own principal may, so nothing of the cluster is shared.
    fn needs_watching(&self) -> Result<(), Refusal> {
        let unwatched = (StatusCode::NOT_FOUND, "a cluster with personal sign-in is not watched\n".to_owned());
        self.watch.watched().any(|name| *name == self.cluster).then_some(()).ok_or(unwatched)
    }

    fn question(&self) -> Result<(String, Asked), Refusal> {
        self.needs_watching()?;
        self.watch.store.check_answers().map_err(unavailable)?;
        Ok((self.cluster.clone(), self.asked.clone()))
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Db, &str, &Asked) -> Stored<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (cluster, asked) = self.question()?;
        self.watch.store.read(move |db| work(db, &cluster, &asked)).await.map_err(unavailable)
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Db, &str, &Asked) -> Stored<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (cluster, asked) = self.question()?;
        self.watch.store.write(move |db| work(db, &cluster, &asked)).await.map_err(unavailable)
    }
}

fn scope(cluster: &str, asked: &Asked) -> Scope {
    Scope { cluster: cluster.into(), cluster_id: asked.id.clone() }
}

/// Refuses a text that is too long, or that has to be given and is not.
fn check_length(what: &str, text: &str, chars: std::ops::RangeInclusive<usize>) -> Result<(), Refusal> {
    match text.trim().chars().count() {
        _ if text.chars().count() > *chars.end() => Err(bad(&format!("the {what} is over {} characters", chars.end()))),
        count if count < *chars.start() => Err(bad(&format!("it needs a {what}"))),
        _ => Ok(()),
    }
}

fn bad(reason: &str) -> Refusal {
    (StatusCode::BAD_REQUEST, format!("{}\n", printable(reason)))
}

fn unavailable(error: store::StoreError) -> Refusal {
    (StatusCode::SERVICE_UNAVAILABLE, format!("the store is not available: {error}\n"))
}

/// Tells the store of this bridge's sign-outs, and learns those of the others and of earlier runs.
pub async fn share_sign_outs(bridge: &Bridge) -> Stored {
    let Some(watch) = bridge.watch.as_ref().filter(|_| bridge.hosting.sign_in.is_some()) else { return Ok(()) };
    let unshared = bridge.door.sessions.learn(watch.store.read(store::team::sign_outs).await?);
    if unshared.is_empty() {
        return Ok(());
    }
    watch
        .store
        .write(move |db| unshared.iter().try_for_each(|(id, until_ms)| store::team::sign_out(db, id, *until_ms)))
        .await
}

pub async fn keep_sharing_sign_outs(bridge: Arc<Bridge>) {
    loop {
        tokio::time::sleep(SIGN_OUT_PERIOD).await;
        // What fails now is still unshared the next time.
        let _ = share_sign_outs(&bridge).await;
    }
}
