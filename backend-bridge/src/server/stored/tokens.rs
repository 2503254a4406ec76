//! Tokens, by which a script has its maker's rights on one cluster, or fewer.

use std::net::IpAddr;

use axum::{
    Json,
    extract::Path,
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
};
use kwire_shared::{effect::Role, units, watch::api::Token};
use serde_json::{Value, json};

use super::{Bridge, Refusal, Visit, bad, check_length, unavailable};
use crate::{
    auth::{self, Caller, Person, Session, TokenLimits},
    native::unix_ms,
    store::{
        team,
        tokens::{self, Kept},
    },
};

/// It tells a token from whatever else a proxy sends in that header, and lets a scanner of repositories find one.
const PREFIX: &str = "kwire_";
const LONGEST_MS: i64 = 366 * 86_400_000;
const MAX_EACH: usize = 50;

pub fn token_in(headers: &HeaderMap) -> Option<String> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    (scheme.eq_ignore_ascii_case("bearer") && secret.starts_with(PREFIX)).then(|| secret.into())
}

pub async fn token_holder(bridge: &Bridge, address: IpAddr, secret: String) -> Result<Caller, Refusal> {
    let unknown =
        || (StatusCode::UNAUTHORIZED, "the token is not known. It may have expired, or been revoked\n".to_owned());
    let (watch, sign_in) = bridge.watch.as_ref().zip(bridge.hosting.sign_in.as_ref()).ok_or_else(unknown)?;
    let found = watch.store.read(move |db| tokens::find(db, &secret)).await.map_err(unavailable)?;
    let Kept { token, cluster, session } = found.ok_or_else(unknown)?;
    let session = bridge.door.sessions.checked(sign_in, session).ok_or_else(unknown)?;
    let limits = TokenLimits { name: token.name, cluster, role: token.role.unwrap_or(Role::Viewer) };
    Ok(Caller { address, session: Some(session), token: Some(limits) })
}

/// A provider tells groups only at a sign-in.
pub async fn renew_tokens(bridge: &Bridge, Person { user, groups, .. }: &Person) {
    if let Some(watch) = bridge.watch.as_ref().filter(|it| it.store.check_answers().is_ok()) {
        let (user, groups) = (user.clone(), groups.clone());
        // The store logs a failure, which must not keep anybody from signing in.
        let _ = watch.store.write(move |db| tokens::set_groups(db, &user, &groups)).await;
    }
}

impl Visit {
    /// A token that could make another would never expire.
    fn maker(&self) -> Result<&Session, Refusal> {
        match (&self.caller.session, &self.caller.token) {
            (Some(session), None) => Ok(session),
            (None, _) => Err(bad("this bridge has no sign-in, so a script needs no token")),
            _ => Err((StatusCode::FORBIDDEN, "tokens are managed by people, and not by tokens\n".into())),
        }
    }

    /// Their own, and for an admin everybody's.
    async fn tokens(&self) -> Result<Vec<Kept>, Refusal> {
        let (own, cluster) = (self.maker()?.user.clone(), self.cluster.clone());
        let mut all =
            self.watch.store.read(move |db| tokens::list(db, &cluster, unix_ms())).await.map_err(unavailable)?;
        all.retain(|it| it.token.person == own || self.guest.access.role == Some(Role::Admin));
        Ok(all)
    }
}

pub async fn list(visit: Visit) -> Result<Json<Vec<Token>>, Refusal> {
    Ok(Json(visit.tokens().await?.into_iter().map(|it| it.token).collect()))
}

pub async fn add(visit: Visit, Json(mut token): Json<Token>) -> Result<Json<Token>, Refusal> {
    let (maker, now_ms) = (visit.maker()?.clone(), unix_ms());
    check_length("name", &token.name, 1..=100)?;
    if !(now_ms + 1..=now_ms + LONGEST_MS).contains(&token.expires_ms) {
        return Err(bad("a token has to expire, within a year from now"));
    } else if token.role.is_none() || token.role > visit.guest.access.highest() {
        return Err(bad("a token needs a role, and none that is higher than yours"));
    } else if visit.tokens().await?.iter().filter(|it| it.token.person == maker.user).count() >= MAX_EACH {
        return Err(bad(&format!("you have {MAX_EACH} tokens. Revoke one")));
    }
    let random = || auth::random().map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")));
    (token.person, token.made_ms, token.secret) = (maker.user.clone(), now_ms, String::new());
    let session = Session { id: random()?, expires_ms: token.expires_ms, ..maker };
    let (secret, kept) =
        (format!("{PREFIX}{}", random()?), Kept { token: token.clone(), cluster: visit.cluster.clone(), session });
    token.secret = secret.clone();
    token.id = visit.watch.store.write(move |db| tokens::add(db, &secret, &kept)).await.map_err(unavailable)?;
    visit.note("tokenMade", details(&token));
    Ok(Json(token))
}

/// Its sockets end as those of a session that is signed out do, on every bridge.
pub async fn revoke(visit: Visit, Path((_, id)): Path<(String, i64)>) -> Result<StatusCode, Refusal> {
    let found = visit.tokens().await?.into_iter().find(|it| it.token.id == id);
    let Kept { token, session, .. } = found.ok_or((StatusCode::NOT_FOUND, "there is no such token\n".to_owned()))?;
    let own = session.clone();
    let revoking =
        visit.watch.store.write(move |db| tokens::remove(db, id).and(team::sign_out(db, &own.id, own.expires_ms)));
    revoking.await.map_err(unavailable)?;
    visit.bridge.door.sessions.end(Some(&session));
    visit.note("tokenRevoked", details(&token));
    Ok(StatusCode::NO_CONTENT)
}

fn details(token: &Token) -> Value {
    json!({"name": token.name, "madeBy": token.person, "role": token.role, "until": units::instant(token.expires_ms)})
}
