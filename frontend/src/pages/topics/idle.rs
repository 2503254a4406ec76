//! The filter for topics that nobody writes to. It is `idle` in the URL.

use kwire_shared::{
    admin::topics::{LastWrite, Writes},
    client::Topic,
    units,
};
use leptos::prelude::*;

use crate::{
    components::select,
    platform::{browser, router},
};

const SPANS: [(&str, &str); 5] = [
    ("Busy or idle", ""),
    ("Idle for an hour", "1h"),
    ("Idle for a day", "1d"),
    ("Idle for 7 days", "7d"),
    ("Idle for 30 days", "30d"),
];

pub fn span_ms() -> Option<i64> {
    units::parse_duration(&router::param("idle")).ok()
}

/// `None` where that cannot be told. A topic that has lost all its records is not seen to be written.
pub fn is_idle(topic: &Topic, writes: &Writes, span_ms: i64) -> Option<bool> {
    match writes.last(topic) {
        LastWrite::At(unix_ms) => Some(browser::unix_ms().saturating_sub(unix_ms) >= span_ms),
        LastWrite::Unknown(_) => None,
        _ => Some(true),
    }
}

pub fn picker() -> AnyView {
    let mut spans = SPANS.map(|(label, span)| (label.to_owned(), span.to_owned())).to_vec();
    // A link may have any span.
    let linked = untrack(|| span_ms().map(|ms| (format!("Idle for {}", units::duration(ms)), router::param("idle"))));
    spans.extend(linked.filter(|(_, span)| SPANS.iter().all(|it| it.1 != span)));
    let (labels, spans) = (spans.iter().map(|it| it.0.clone()).collect(), StoredValue::new(spans));
    let chosen = move || {
        spans.read_value().iter().find(|it| it.1 == router::param("idle")).map(|it| it.0.clone()).unwrap_or_default()
    };
    let pick = move |label: String| {
        spans.get_value().iter().filter(|it| it.0 == label).for_each(|it| router::set_param("idle", &it.1));
    };
    select("Idle", labels, Signal::derive(chosen), pick)
}
