//! Keeps other sites out. Any page can open a WebSocket to loopback, and can point its own name there.

use std::{net::IpAddr, str::FromStr};

use axum::{
    extract::{Request, State},
    http::{HeaderValue, StatusCode, Uri, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::Shared;

const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

#[derive(Default)]
pub struct Guard {
    /// Whether the bridge listens beyond loopback with no public URL, so that any of the machine's addresses may be its Host.
    pub is_exposed: bool,
    pub is_https: bool,
    pub origins: Vec<Origin>,
}

/// `http://host:port`, in lower case.
#[derive(Clone, Debug)]
pub struct Origin {
    text: String,
    host: String,
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim_end_matches('/').to_lowercase();
        let uri = text
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.path() == "/");
        let host =
            uri.and_then(|uri| uri.host().map(str::to_owned)).ok_or("expected http://HOST[:PORT], with no path")?;
        Ok(Self { text, host })
    }
}

impl Guard {
    pub(super) fn refusal(&self, request: &Request) -> Option<&'static str> {
        let header = |name: &str| request.headers().get(name).map(|it| it.to_str().unwrap_or("?").to_lowercase());
        let Some(authority) = header("host").filter(|host| self.allows_host(host)) else {
            return Some("this Host is not allowed: set public_url, or start kwire with --allow-origin for it\n");
        };
        let is_own = |origin: &str| {
            origin.strip_prefix(if self.is_https { "https://" } else { "http://" }) == Some(&authority)
                || self.origins.iter().any(|allowed| allowed.text == origin)
        };
        // Browsers always send an Origin with a WebSocket. Without one, it is a program that could dial Kafka itself.
        let is_foreign = match header("origin") {
            Some(origin) => !is_own(&origin),
            None => {
                request.uri().path().starts_with("/api/")
                    && header("sec-fetch-site").is_some_and(|it| it.ends_with("-site"))
            }
        };
        is_foreign.then_some("this Origin is not allowed: set public_url, or start kwire with --allow-origin for it\n")
    }

    fn allows_host(&self, authority: &str) -> bool {
        let Some(authority) = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@')) else {
            return false;
        };
        match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() || self.is_exposed => true,
            _ => authority.host() == "localhost" || self.origins.iter().any(|origin| origin.host == authority.host()),
        }
    }
}

pub async fn check(State(bridge): Shared, request: Request, next: Next) -> Response {
    let mut response = match bridge.guard.refusal(&request) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    if bridge.hosting.is_secure() {
        headers.insert(header::STRICT_TRANSPORT_SECURITY, HeaderValue::from_static("max-age=15552000"));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
