//! The site, as the build script compressed it.

use std::io::Read;

use axum::{
    extract::{Path, State},
    http::{HeaderMap, StatusCode, Uri, header},
    response::{Html, IntoResponse, Response},
};

use super::Shared;

struct File {
    name: &'static str,
    brotli: &'static [u8],
    gzip: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/site.rs"));

/// Any path but the bridge's own is a page, dots and all: topics have them in their names.
pub async fn index(State(bridge): Shared, uri: Uri) -> Response {
    if matches!(uri.path().split('/').nth(1), Some("api" | "ws" | "static" | "auth" | "favicon.ico")) {
        return (StatusCode::NOT_FOUND, "there is no such route\n").into_response();
    }
    if FILES.is_empty() {
        let advice =
            "This debug build has no site in it. Build with --release or KWIRE_SITE=dev, or use trunk serve.\n";
        return (StatusCode::NOT_IMPLEMENTED, advice).into_response();
    }
    Html(placed(include_str!("index.html"), bridge.hosting.base())).into_response()
}

pub fn placed(html: &str, base: &str) -> String {
    html.replace("{files}", &format!("{base}static/{BUILD}")).replace("{base}", base)
}

pub async fn file(Path((build, name)): Path<(String, String)>, request: HeaderMap) -> Response {
    let Some(file) = FILES.iter().find(|file| file.name == name && build == BUILD) else {
        return (StatusCode::NOT_FOUND, "there is no such file\n").into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("wasm") => "application/wasm",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("json" | "jsonl") => "application/json",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    // The path holds a hash of the whole site, so what is there never changes.
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or("");
    let accepts = |coding: &str| {
        let offers = accepted.split(',').map(|offer| offer.split_once(";q=").unwrap_or((offer, "1")));
        offers.into_iter().any(|(name, weight)| name.trim() == coding && weight.trim().parse() != Ok(0.0f32))
    };
    match [("br", file.brotli), ("gzip", file.gzip)].into_iter().find(|(coding, _)| accepts(coding)) {
        Some((coding, body)) => (headers, [(header::CONTENT_ENCODING, coding)], body).into_response(),
        None => {
            let mut plain = Vec::new();
            let inflated = flate2::read::GzDecoder::new(file.gzip).read_to_end(&mut plain);
            inflated.map(|_| (headers, plain)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
        }
    }
}
