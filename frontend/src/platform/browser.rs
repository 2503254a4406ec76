//! What the pages need from the browser besides the DOM.

use gloo_net::http::{Method, Request, RequestBuilder};
use leptos::prelude::{document, window};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, File, HtmlAnchorElement, Url};

/// The largest file that a page opens. It has to hold the file, and its frames again.
pub const MAX_FILE_BYTES: usize = 256 << 20;

/// What the browser could not do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    #[error("the server cannot be reached")]
    Unreachable,
    #[error("{url} gave status {status}")]
    Status { url: String, status: u16 },
    /// The bridge's own reason.
    #[error("{0}")]
    Refused(String),
    #[error("{0} is over the limit of {limit} MiB for a page. kwire decode takes up to 1 GiB.", limit = MAX_FILE_BYTES >> 20)]
    TooLarge(String),
    #[error("{0} cannot be read")]
    Unreadable(String),
    #[error("In {name}, {reason}")]
    Malformed { name: String, reason: String },
    #[error("the browser allows copying only on HTTPS and localhost")]
    NoClipboard,
    #[error("the browser refused to copy")]
    CopyRefused,
    #[error("this browser's storage is switched off")]
    NoStorage,
    #[error("this browser's storage is full")]
    StorageFull,
    #[error("without HTTPS, or in a private window, a browser has to hold the file in memory, and it is over 1 GiB")]
    NoDisk,
}

impl From<Failure> for kwire_shared::client::Error {
    fn from(failure: Failure) -> Self {
        Self::Invalid(failure.to_string())
    }
}

pub fn attribute(selector: &str, name: &str) -> Option<String> {
    document().query_selector(selector).ok()??.get_attribute(name)
}

/// The URL of a file that was built into the site. Those lie beside its style sheets.
pub fn site_file(name: &str) -> String {
    let sheet = attribute("link[rel=stylesheet]", "href").unwrap_or_default();
    format!("{}{name}", &sheet[..sheet.rfind('/').map_or(0, |slash| slash + 1)])
}

pub fn absolute(url: &str) -> String {
    let here = window().location().href().unwrap_or_default();
    Url::new_with_base(url, &here).map_or_else(|_| url.to_owned(), |url| url.href())
}

pub async fn fetch_text(url: &str) -> Result<String, Failure> {
    let response = Request::get(url).send().await.map_err(|_| Failure::Unreachable)?;
    match response.ok() {
        true => response.text().await.map_err(|_| Failure::Unreachable),
        false => Err(Failure::Status { url: url.into(), status: response.status() }),
    }
}

/// A request to the bridge, whose refusals are sentences. The body is JSON.
pub async fn ask(method: Method, url: &str, body: Option<String>) -> Result<Vec<u8>, Failure> {
    let builder = RequestBuilder::new(url).method(method);
    let request = match body {
        Some(json) => builder.header("content-type", "application/json").body(json),
        None => builder.build(),
    };
    let response = request.map_err(|_| Failure::Unreachable)?.send().await.map_err(|_| Failure::Unreachable)?;
    let is_sentence = response.headers().get("content-type").is_some_and(|it| it.starts_with("text/plain"));
    let bytes = response.binary().await.map_err(|_| Failure::Unreachable)?;
    match response.ok() {
        true => Ok(bytes),
        false if is_sentence => Err(Failure::Refused(String::from_utf8_lossy(&bytes).trim_end().into())),
        false => Err(Failure::Status { url: url.into(), status: response.status() }),
    }
}

pub async fn fetch_json<T: serde::de::DeserializeOwned>(url: &str) -> Result<T, Failure> {
    let malformed = |error: serde_json::Error| Failure::Malformed { name: url.into(), reason: error.to_string() };
    serde_json::from_str(&fetch_text(url).await?).map_err(malformed)
}

pub async fn read_file(file: File) -> Result<Vec<u8>, Failure> {
    if file.size() > MAX_FILE_BYTES as f64 {
        return Err(Failure::TooLarge(file.name()));
    }
    let buffer = JsFuture::from(file.array_buffer()).await.map_err(|_| Failure::Unreadable(file.name()))?;
    Ok(js_sys::Uint8Array::new(&buffer).to_vec())
}

pub fn download(name: &str, contents: &str) {
    if let Ok(blob) = Blob::new_with_str_sequence(&js_sys::Array::of1(&contents.into())) {
        download_blob(name, &blob);
    }
}

pub fn download_blob(name: &str, blob: &Blob) {
    if let (Ok(url), Ok(link)) = (Url::create_object_url_with_blob(blob), document().create_element("a")) {
        let link: HtmlAnchorElement = link.unchecked_into();
        link.set_href(&url);
        link.set_download(name);
        link.click();
        let _ = Url::revoke_object_url(&url);
    }
}

pub async fn copy(text: &str) -> Result<(), Failure> {
    // Elsewhere the clipboard is undefined, and calling it would throw.
    let clipboard =
        window().is_secure_context().then(|| window().navigator().clipboard()).ok_or(Failure::NoClipboard)?;
    JsFuture::from(clipboard.write_text(text)).await.map(drop).map_err(|_| Failure::CopyRefused)
}

/// Keys end in the version of what they hold. Storage may be switched off, and then nothing is kept.
pub fn stored(key: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(key).ok()?
}

pub fn store(key: &str, value: &str) -> Result<(), Failure> {
    let storage = window().local_storage().ok().flatten().ok_or(Failure::NoStorage)?;
    storage.set_item(key, value).map_err(|_| Failure::StorageFull)
}

pub fn forget(key: &str) {
    if let Ok(Some(storage)) = window().local_storage() {
        let _ = storage.remove_item(key);
    }
}

/// What this tab has kept. It outlasts a reload, and goes when the tab is closed.
pub fn in_tab(key: &str) -> Option<String> {
    window().session_storage().ok()??.get_item(key).ok()?
}

/// What does not fit is forgotten, so that an older value never stands for it.
pub fn keep_in_tab(key: &str, value: Option<&str>) {
    if let Ok(Some(storage)) = window().session_storage()
        && value.is_none_or(|value| storage.set_item(key, value).is_err())
    {
        let _ = storage.remove_item(key);
    }
}

/// The text of a file, which has to be UTF-8 or say what else it is.
pub async fn read_text(file: File) -> Result<String, Failure> {
    let name = file.name();
    let bytes = read_file(file).await?;
    kwire_shared::text::read(&bytes).map_err(|error| Failure::Malformed { name, reason: error.to_string() })
}

/// How far the viewer's clock is ahead of UTC at a time.
pub fn zone_minutes(unix_ms: i64) -> i32 {
    -js_sys::Date::new(&(unix_ms as f64).into()).get_timezone_offset() as i32
}

/// As [`zone_minutes`], at a time on the viewer's own clock, such as `2026-01-31T12:00`.
pub fn zone_minutes_at(own_time: &str) -> i32 {
    -js_sys::Date::new(&own_time.into()).get_timezone_offset() as i32
}

/// The time that `2 hours ago` or `2h` is now. A number with no unit is no duration here.
pub fn time_ago(text: &str) -> Option<i64> {
    let span = Some(text.trim().trim_end_matches("ago").trim_end()).filter(|it| it.ends_with(char::is_alphabetic))?;
    Some(unix_ms().saturating_sub(kwire_shared::units::parse_duration(span).ok()?).max(0))
}

/// Reads a time that the viewer typed, or how long ago. Where their clock is not UTC, a time has to name its zone.
pub fn parse_time(text: &str) -> Result<i64, String> {
    if let Some(unix_ms) = time_ago(text) {
        return Ok(unix_ms);
    }
    let around = kwire_shared::units::parse_instant(text)?;
    kwire_shared::units::parse_instant_in(text, zone_minutes(around))
}

/// `14:03:07.250`, in the viewer's time zone.
pub fn clock(unix_ms: i64) -> String {
    let date = js_sys::Date::new(&(unix_ms as f64).into());
    format!(
        "{:02}:{:02}:{:02}.{:03}",
        date.get_hours(),
        date.get_minutes(),
        date.get_seconds(),
        date.get_milliseconds()
    )
}

/// `2026-01-31 14:03:07`, in the viewer's time zone.
pub fn date_time(unix_ms: i64) -> String {
    let date = js_sys::Date::new(&(unix_ms as f64).into());
    format!("{}-{:02}-{:02} {:.8}", date.get_full_year(), date.get_month() + 1, date.get_date(), clock(unix_ms))
}

pub fn unix_ms() -> i64 {
    js_sys::Date::now() as i64
}

/// Scrolls no further than it takes.
pub fn bring_into_view(element: &web_sys::Element) {
    let options = web_sys::ScrollIntoViewOptions::new();
    options.set_block(web_sys::ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

/// Cuts a long loop into tasks that are too short to be felt.
pub struct Pace {
    steps: usize,
    rested_at: f64,
}

impl Pace {
    const TASK_MS: f64 = 12.0;
    /// Asking for the time leaves the module, and costs more than a step.
    const STEPS_BETWEEN_LOOKS: usize = 128;

    pub fn new() -> Self {
        Self { steps: 0, rested_at: js_sys::Date::now() }
    }

    pub async fn step(&mut self) {
        self.steps += 1;
        if self.steps.is_multiple_of(Self::STEPS_BETWEEN_LOOKS) {
            self.long_step().await;
        }
    }

    /// For a step that can take milliseconds.
    pub async fn long_step(&mut self) {
        if js_sys::Date::now() - self.rested_at > Self::TASK_MS {
            gloo_timers::future::TimeoutFuture::new(0).await;
            self.rested_at = js_sys::Date::now();
        }
    }
}

/// Waits until the page has been drawn. A hidden page never is, so it does not wait for long.
pub async fn painted() {
    let (drawing, drawn) = futures::channel::oneshot::channel();
    leptos::prelude::request_animation_frame(move || _ = drawing.send(()));
    futures::future::select(drawn, gloo_timers::future::TimeoutFuture::new(250)).await;
    gloo_timers::future::TimeoutFuture::new(0).await;
}
