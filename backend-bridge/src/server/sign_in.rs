//! The routes under `/auth`, and the check that all others are signed in.

use std::{net::IpAddr, sync::Arc};

use axum::{
    Extension, Form,
    extract::{Query, Request, State},
    http::{HeaderMap, StatusCode, header::SET_COOKIE},
    middleware::Next,
    response::{AppendHeaders, Html, IntoResponse, Redirect, Response},
};
use kwire_shared::text::path_segment;
use serde::Deserialize;
use serde_json::json;

use super::{Bridge, Shared, listen::Peer, site, stored};
use crate::{
    auth::{
        Caller, Person, Sessions,
        local::{PasswordChecker, Verdict},
        oidc::{ATTEMPT_MS, Attempt, Provider, Refusal},
    },
    config::{Hosting, Method, SignIn},
};

const FIELDS: &str = r#"<label>User <input name="user" autocomplete="username" required autofocus /></label>
<label>Password <input name="password" type="password" autocomplete="current-password" required /></label>
<button class="primary">Sign in</button>"#;
const AGAIN: &str = r#"<a class="button primary" href="sign-in">Sign in</a>"#;

pub struct Door {
    pub sessions: Sessions,
    doorman: PasswordChecker,
    provider: Option<Arc<Provider>>,
}

impl Door {
    pub fn new(hosting: &Hosting) -> std::io::Result<Self> {
        let provider = match (hosting.sign_in.as_ref().map(|it| &it.method), &hosting.public_url) {
            (Some(Method::Oidc(oidc)), Some(url)) => {
                Some(Arc::new(Provider::new(oidc.clone(), format!("{}{}auth/callback", url.origin, url.base))?))
            }
            _ => None,
        };
        Ok(Self { sessions: Sessions::new(hosting)?, doorman: PasswordChecker::default(), provider })
    }
}

#[derive(Deserialize)]
pub struct Parameters {
    /// The page to go on to, under the base path.
    #[serde(default)]
    to: String,
    #[serde(default)]
    state: String,
    code: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
pub struct Login {
    user: String,
    password: String,
}

fn caller(bridge: &Bridge, Peer(peer): Peer, headers: &HeaderMap) -> Caller {
    let hosting = &bridge.hosting;
    // From the right, each address was written by the one after it, and counts only if that one is trusted.
    let hops = headers.get_all("x-forwarded-for").iter().flat_map(|line| line.to_str().unwrap_or("").split(','));
    let hops = Vec::from_iter(hops).into_iter().rev().map_while(|hop| forwarded_address(hop.trim()));
    let address = hops.fold(peer, |nearer, further| if hosting.trusts(nearer) { further } else { nearer });
    Caller {
        address,
        token: None,
        session: hosting.sign_in.as_ref().and_then(|it| bridge.door.sessions.find(it, headers, hosting.trusts(peer))),
    }
}

/// Some proxies add the client's port, and put an IPv6 address in brackets.
fn forwarded_address(hop: &str) -> Option<IpAddr> {
    let with_port = hop.parse::<std::net::SocketAddr>().map(|socket| socket.ip());
    with_port.or_else(|_| hop.trim_matches(['[', ']']).parse()).ok()
}

pub async fn require(
    State(bridge): Shared,
    Extension(peer): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> Response {
    let mut caller = caller(&bridge, peer, request.headers());
    if let Some(secret) = stored::token_in(request.headers()).filter(|_| bridge.hosting.sign_in.is_some()) {
        caller = match stored::token_holder(&bridge, caller.address, secret).await {
            Ok(holder) => holder,
            Err(refusal) => return refusal.into_response(),
        };
    }
    let path = request.uri().path_and_query().map_or("/", |it| it.as_str());
    match (&bridge.hosting.sign_in, &caller.session) {
        (Some(SignIn { method, .. }), None)
            if path.starts_with("/api/") || path.starts_with("/ws/") || matches!(method, Method::Proxy(_)) =>
        {
            (StatusCode::UNAUTHORIZED, "sign in first\n").into_response()
        }
        (Some(_), None) => {
            Redirect::to(&format!("{}auth/sign-in?to={}", bridge.hosting.base(), path_segment(&path[1..])))
                .into_response()
        }
        _ => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
    }
}

pub async fn begin(State(bridge): Shared, Query(asked): Query<Parameters>) -> Response {
    let Some(provider) = bridge.door.provider.clone() else {
        return match bridge.hosting.sign_in {
            Some(SignIn { method: Method::Local(_), .. }) => page(&bridge, StatusCode::OK, "", FIELDS),
            _ => onward(&bridge, &asked.to).into_response(),
        };
    };
    to_provider(&bridge, &provider, &asked.to, true).await
}

async fn to_provider(bridge: &Bridge, provider: &Provider, to: &str, may_add_scope: bool) -> Response {
    match provider.begin(format!("{to:.1000}"), may_add_scope).await {
        Ok((url, attempt)) => (
            [(SET_COOKIE, bridge.door.sessions.seal(attempt_cookie(&attempt.state), &attempt, ATTEMPT_MS))],
            Redirect::to(&url),
        )
            .into_response(),
        Err(problem) => page(bridge, StatusCode::BAD_GATEWAY, &format!("Signing in cannot begin: {problem}."), AGAIN),
    }
}

pub async fn by_password(
    State(bridge): Shared,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    Query(asked): Query<Parameters>,
    Form(login): Form<Login>,
) -> Response {
    let Some(SignIn { method: Method::Local(users), .. }) = &bridge.hosting.sign_in else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let caller = Caller { session: None, ..caller(&bridge, peer, &headers) };
    match bridge.door.doorman.check(users, &login.user, login.password, caller.address).await {
        Verdict::Right => admit(&bridge, &caller, Person { user: login.user, ..Person::default() }, &asked.to),
        Verdict::Wrong => {
            // What was typed for an unknown name may well be a password.
            bridge.audit(&caller, None).note(
                "refused",
                json!({"user": users.get(&login.user).map(|_| &login.user), "reason": "a sign-in failed"}),
            );
            page(&bridge, StatusCode::UNAUTHORIZED, "The user or the password is wrong.", FIELDS)
        }
        Verdict::TooMany => page(
            &bridge,
            StatusCode::TOO_MANY_REQUESTS,
            "There have been too many attempts. Wait five minutes.",
            FIELDS,
        ),
    }
}

pub async fn by_provider(
    State(bridge): Shared,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
    Query(asked): Query<Parameters>,
) -> Response {
    let (sessions, name) = (&bridge.door.sessions, attempt_cookie(&asked.state));
    let attempt = sessions.unseal::<Attempt>(&name, &headers).filter(|attempt| attempt.state == asked.state);
    let Some((provider, attempt)) = bridge.door.provider.clone().zip(attempt) else {
        return page(
            &bridge,
            StatusCode::BAD_REQUEST,
            "This sign-in was not begun in this browser, or has expired.",
            AGAIN,
        );
    };
    let (caller, to) = (Caller { session: None, ..caller(&bridge, peer, &headers) }, attempt.to.clone());
    if attempt.adds_scope && asked.error.as_deref() == Some("invalid_scope") {
        return to_provider(&bridge, &provider, &to, false).await;
    }
    let finished = match asked.code {
        Some(code) => provider.finish(&attempt, &code).await,
        None => Err(Refusal::Declined(asked.error.unwrap_or_default())),
    };
    let response = match finished {
        Ok(mut person) => {
            person.groups = bridge.groups_that_count(person.groups);
            stored::renew_tokens(&bridge, &person).await;
            admit(&bridge, &caller, person, &to)
        }
        Err(problem) => {
            bridge.audit(&caller, None).note("refused", json!({"reason": format!("a sign-in failed: {problem}")}));
            page(&bridge, StatusCode::UNAUTHORIZED, &format!("Signing in failed: {problem}."), AGAIN)
        }
    };
    (AppendHeaders([(SET_COOKIE, sessions.seal(name, &(), 0))]), response).into_response()
}

pub async fn end(State(bridge): Shared, Extension(peer): Extension<Peer>, headers: HeaderMap) -> Response {
    let caller = caller(&bridge, peer, &headers);
    if caller.session.is_some() {
        bridge.audit(&caller, None).note("signedOut", json!({}));
    }
    let cookie = bridge.door.sessions.end(caller.session.as_ref());
    if caller.session.is_some() {
        // If the store is down, it is told later.
        let _ = stored::share_sign_outs(&bridge).await;
    }
    ([(SET_COOKIE, cookie)], StatusCode::NO_CONTENT).into_response()
}

/// A page of its own, since a provider would sign the person straight back in.
pub async fn ended(State(bridge): Shared) -> Response {
    page(&bridge, StatusCode::OK, "", &format!("<p>You are signed out.</p>{AGAIN}"))
}

fn admit(bridge: &Bridge, caller: &Caller, person: Person, to: &str) -> Response {
    let mut details = json!({"user": person.user});
    if let Some(why) = &person.groups_unknown {
        details["reason"] = format!("the groups are not known: {why}").into();
    }
    bridge.audit(caller, None).note("signedIn", details);
    match bridge.hosting.sign_in.as_ref().map(|sign_in| bridge.door.sessions.begin(sign_in, person)) {
        Some(Ok(cookie)) => ([(SET_COOKIE, cookie)], onward(bridge, to)).into_response(),
        Some(Err(error)) => page(bridge, StatusCode::INTERNAL_SERVER_ERROR, &error.to_string(), AGAIN),
        None => page(bridge, StatusCode::INTERNAL_SERVER_ERROR, "this bridge has no sign-in", AGAIN),
    }
}

/// Never to another site: a browser reads `//` and `/\` as the start of a host.
fn onward(bridge: &Bridge, to: &str) -> Redirect {
    let is_page = to.starts_with(|it: char| it.is_ascii_alphanumeric())
        && to.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    Redirect::to(&format!("{}{}", bridge.hosting.base(), if is_page { to } else { "" }))
}

/// One for each attempt, so that tabs can sign in side by side.
fn attempt_cookie(state: &str) -> String {
    format!("kwire_attempt_v1_{}", state.chars().filter(char::is_ascii_alphanumeric).take(8).collect::<String>())
}

/// `problem` is text, and `content` is our own HTML.
fn page(bridge: &Bridge, status: StatusCode, problem: &str, content: &str) -> Response {
    let escaped = problem.replace('&', "&amp;").replace('<', "&lt;");
    let notice =
        if problem.is_empty() { String::new() } else { format!(r#"<p class="notice bad" role="alert">{escaped}</p>"#) };
    (
        status,
        Html(
            site::placed(include_str!("sign_in.html"), bridge.hosting.base()).replace("{content}", &(notice + content)),
        ),
    )
        .into_response()
}
