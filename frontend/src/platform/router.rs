//! The URL holds the view.
//!
//! The bridge answers every path with the page. A plain file server does not, so the static build keeps the path in
//! the query, as `?at=`.

use kwire_shared::text::path_segment;
use leptos::{ev, prelude::*};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlAnchorElement, UrlSearchParams};

use crate::platform::browser;

thread_local! {
    static BASE: Option<String> = browser::attribute("meta[name=kwire-base]", "content");
    static PLACE: ArcRwSignal<Place> = ArcRwSignal::new(Place::current());
}

#[derive(Clone, PartialEq)]
struct Place {
    segments: Vec<String>,
    search: String,
    fragment: String,
}

impl Place {
    fn current() -> Self {
        let location = window().location();
        let search = location.search().unwrap_or_default();
        let path = match BASE.with(Clone::clone) {
            Some(base) => location.pathname().unwrap_or_default().strip_prefix(&base).unwrap_or("").to_owned(),
            None => read(&search, "at").unwrap_or_default(),
        };
        let decoded = |segment: &str| js_sys::decode_uri_component(segment).map_or(segment.to_owned(), String::from);
        let segments = path.split('/').filter(|segment| !segment.is_empty()).map(decoded).collect();
        Self { segments, search, fragment: location.hash().unwrap_or_default().trim_start_matches('#').to_owned() }
    }
}

/// Follows the back button, and takes over clicks on the site's own links.
pub fn start() {
    window_event_listener(ev::popstate, |_| arrived());
    window_event_listener(ev::click, |click| {
        let link =
            click.target().and_then(|target| target.dyn_into::<web_sys::Element>().ok()?.closest("a[href]").ok()?);
        let is_plain = !(click.ctrl_key() || click.meta_key() || click.shift_key() || click.alt_key());
        if let Some(link) = link.and_then(|link| link.dyn_into::<HtmlAnchorElement>().ok())
            && is_plain
            && link.download().is_empty()
            && link.target().is_empty()
            && window().location().origin() == Ok(link.origin())
        {
            click.prevent_default();
            go(&link.href());
        }
    });
}

pub fn segments() -> Vec<String> {
    PLACE.with(|place| place.with(|place| place.segments.clone()))
}

pub fn fragment() -> String {
    PLACE.with(|place| place.with(|place| place.fragment.clone()))
}

pub fn param(name: &str) -> String {
    PLACE.with(|place| place.with(|place| read(&place.search, name).unwrap_or_default()))
}

/// Changes the view without adding to the history. An empty value is left out.
pub fn set_param(name: &str, value: &str) {
    set_params(&[(name, value)]);
}

pub fn set_params(params: &[(&str, &str)]) {
    let Some(url) = here_with(params) else { return };
    let _ =
        window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&url.href())));
    // Browsers may refuse rapid changes to the history, and the view should follow all the same.
    PLACE.with(|place| place.update(|place| place.search = url.search()));
}

/// As [`set_param`], as a step that Back undoes.
pub fn go_with(params: &[(&str, &str)]) {
    here_with(params).into_iter().for_each(|url| go(&url.href()));
}

fn here_with(params: &[(&str, &str)]) -> Option<web_sys::Url> {
    let url = web_sys::Url::new(&window().location().href().ok()?).ok()?;
    for (name, value) in params {
        if value.is_empty() { url.search_params().delete(name) } else { url.search_params().set(name, value) }
    }
    Some(url)
}

pub fn go(href: &str) {
    let _ = window().history().and_then(|history| history.push_state_with_url(&JsValue::NULL, "", Some(href)));
    arrived();
}

/// As [`go`], for a page that only leads on to another, so that the back button skips it.
pub fn replace(href: &str) {
    let _ = window().history().and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(href)));
    arrived();
}

pub fn href(segments: &[&str]) -> String {
    let path = Vec::from_iter(segments.iter().map(|segment| path_segment(segment))).join("/");
    BASE.with(|base| {
        base.as_ref().map_or_else(|| format!("?at={}", path.replace('%', "%25")), |base| format!("{base}{path}"))
    })
}

pub fn with_param(href: String, name: &str, value: &str) -> String {
    format!("{href}{}{name}={}", if href.contains('?') { '&' } else { '?' }, path_segment(value))
}

/// The URL of one of the bridge's routes.
pub fn bridge(path: &str) -> String {
    browser::absolute(&format!("{}{path}", BASE.with(Clone::clone).unwrap_or_default()))
}

pub fn bridge_socket(path: &str) -> String {
    bridge(path).replacen("http", "ws", 1)
}

/// `Create topic` as a URL has it: `create-topic`.
pub fn slug(label: &str) -> String {
    label.to_lowercase().replace(' ', "-")
}

fn read(search: &str, name: &str) -> Option<String> {
    UrlSearchParams::new_with_str(search).ok()?.get(name)
}

fn arrived() {
    PLACE.with(|place| place.set(Place::current()));
}
