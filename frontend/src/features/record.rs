//! How a topic's records are decoded, and what one of them holds.

use kwire_shared::{
    records::{
        Data, Decoded, Found, Header, files,
        work::{Format, Setup},
    },
    units,
};
use leptos::prelude::*;

use crate::{
    components::{copy_button, notice, sentence},
    platform::router,
    state::{cluster::Cluster, storage::Slot},
};

/// A page lays out no more text than this in good time. Copying takes all of it.
const MAX_SHOWN_CHARS: usize = 200_000;
const MAX_SHOWN_HEADERS: usize = 500;

/// Where the browser remembers the formats that were chosen for a topic.
pub fn formats_slot(cluster: Cluster, topic: &str) -> Slot {
    cluster.viewer.slot("kwire.formats.v1", &format!("{}/{topic}", cluster.name()))
}

/// Of the key, and of the value.
pub fn stored_formats(cluster: Cluster, topic: &str) -> [Format; 2] {
    formats_slot(cluster, topic).read().and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default()
}

/// What a worker needs to decode a topic.
pub fn setup(cluster: Cluster, topic: String, [key, value]: [Format; 2]) -> Setup {
    let registry = cluster.info.read_value().registry;
    let registry_url = registry.then(|| router::bridge(&format!("api/clusters/{}/registry", cluster.name())));
    Setup { topic, registry_url, key, value, ..Setup::default() }
}

/// With a mark where it is cut.
pub fn beginning(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// A key or a value as it is laid out for reading.
pub fn laid_out(decoded: &Decoded) -> String {
    let text = beginning(&decoded.text, MAX_SHOWN_CHARS);
    if decoded.is_json { files::indented(&text) } else { text }
}

/// The key, the value and the headers.
pub fn contents(Found { record, key, value }: &Found) -> AnyView {
    view! {
        {part("Key", record.key.as_ref(), key)}
        {part("Value", record.value.as_ref(), value)}
        {(!record.headers.is_empty()).then(|| headers(&record.headers))}
    }
    .into_any()
}

fn headers(headers: &[Header]) -> AnyView {
    let shown = |data: &Data| beginning(&files::header_text(&data.0), 2000);
    let header = |Header { key, value }: &Header| {
        view! {
            <dt class="mono">{shown(key)}</dt>
            <dd class="mono">
                {value.as_ref().map_or_else(|| view! { <i>"null"</i> }.into_any(), |it| shown(it).into_any())}
            </dd>
        }
    };
    let more = headers.len().checked_sub(MAX_SHOWN_HEADERS + 1);
    view! {
        <h3>"Headers"</h3>
        <dl>{headers.iter().take(MAX_SHOWN_HEADERS).map(header).collect_view()}</dl>
        {more.map(|more| notice("info", format!("And {} more, which an export has.", more + 1)))}
    }
    .into_any()
}

fn part(title: &'static str, data: Option<&Data>, decoded: &Decoded) -> AnyView {
    let Decoded { format, evidence, text, problem, .. } = decoded.clone();
    let Some(data) = data else { return view! { <h3>{title} " is null"</h3> }.into_any() };
    let shown = laid_out(decoded);
    view! {
        <h3>
            {title} <span class="badge">{format}</span> {format!("{}. {evidence}.", units::size(data.0.len() as i64))}
            {copy_button("Copy", move || Ok(text.clone()))}
        </h3>
        {problem.map(|problem| notice("warn", sentence(problem)))}
        <pre tabindex="0">{shown}</pre>
    }
    .into_any()
}
