//! Searches the audit log.

use std::sync::Arc;

use kwire_shared::{bridge::Role, units, watch::api::Paged};
use leptos::prelude::*;
use serde_json::Value;

use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote, notice,
        table::{Column, Row, Table},
    },
    features::{keeping, range},
    platform::router,
    state::{
        cluster::{Cluster, Keeping},
        stored::{self, PERIOD, Polled},
    },
};

/// Those that have a column, or that tell a person nothing.
const TOLD_ELSEWHERE: [&str; 12] = [
    "version",
    "time",
    "event",
    "user",
    "cluster",
    "api",
    "apiVersion",
    "resources",
    "id",
    "outcome",
    "row",
    "validateOnly",
];

pub fn page(cluster: Cluster) -> AnyView {
    let content = match keeping::lack(cluster, "keep the audit log where this page can search it") {
        Some(lack) if cluster.keeping == Keeping::Nothing => notice("info", lack),
        _ if !cluster.has_whole(Role::Admin) => notice("info", "The audit log needs the role admin."),
        _ => search(cluster),
    };
    (view! { <Heading title="Audit log" /> }, content).into_any()
}

fn search(cluster: Cluster) -> AnyView {
    let (period, picker) = range::picker(cluster, "7d");
    // The table's filter is the search, so it reaches all of the range and not only the rows that have come.
    let params = Memo::new(|_| ["q", "before"].map(|name| (name, router::param(name))));
    let words = Memo::new(|_| router::param("q"));
    Effect::watch(move || words.track(), |(), _, _| router::set_param("before", ""), false);
    let ask = move || {
        let query = [&period.get().query(cluster.now_ms())[..], &params.get()].concat();
        Some(stored::get::<Paged<Value>>(stored::url(cluster, "audit", &query)))
    };
    let found = Polled::new(cluster, || PERIOD, ask);
    let rows = Signal::derive(move || found.get().map(|page| page.items.iter().map(row).collect()));
    let picked = RwSignal::new(None::<String>);
    let whole = Memo::new(move |_| {
        let row = picked.get()?.parse::<i64>().ok()?;
        serde_json::to_string_pretty(found.get()?.items.iter().find(|entry| entry["row"] == row)?).ok()
    });
    let columns = vec![
        Column::text("When", 11),
        Column::text("Who", 8),
        Column::text("What", 13),
        Column::wide("On"),
        Column::text("Outcome", 7),
        Column::wide("Details").minor(),
    ];
    let empty = move || {
        if words.read().is_empty() { "Nothing is on record in this range." } else { "No line in this range matches." }
    };
    view! {
        {picker}
        {keeping::failure("The audit log cannot be read.", found.failure)}
        <Table
            noun="line"
            columns
            rows
            empty=Signal::derive(move || empty().to_owned())
            pick=move |key| picked.set(Some(key))
            picked
        />
        {keeping::pager(move || found.get().filter(|page| page.has_more)?.items.last()?["row"].as_i64())}
        {move || whole.get().map(|json| view! { <pre tabindex="0">{json}</pre> })}
        {footnote(
            "The filter searches the whole range. Lines from before the store was turned on are only in the audit log's file.",
        )}
    }
    .into_any()
}

fn row(entry: &Value) -> Arc<Row> {
    let text = |name: &str| entry[name].as_str().unwrap_or("");
    let outcome = match (text("event"), text("outcome")) {
        ("refused" | "lost", _) => Cell::badge(text("event"), "bad"),
        ("intent", "done") if entry["validateOnly"] == true => Cell::badge("preview", ""),
        ("intent", "done") => Cell::badge("done", "good"),
        ("intent", "failed") => Cell::badge("failed", "bad"),
        ("intent", _) => Cell::badge("unknown", "warn"),
        _ => Cell::none(),
    };
    let rest = entry
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, it)| !TOLD_ELSEWHERE.contains(&name.as_str()) && !it.is_null());
    let mut rest = Vec::from_iter(rest.filter(|(_, it)| it.as_array().is_none_or(|list| !list.is_empty())));
    rest.sort_by_key(|(name, _)| *name == "address");
    let details = Vec::from_iter(rest.into_iter().map(|(name, value)| format!("{name}: {}", plain(value))));
    let mut resources = Vec::from_iter(entry["resources"].as_array().into_iter().flatten().map(plain));
    resources.sort_by_key(|name| name.starts_with("config:"));
    let cells = vec![
        units::parse_instant(text("time")).map_or_else(|_| Cell::none(), Cell::time),
        entry["user"].as_str().map_or_else(Cell::none, Cell::text),
        Cell::text(if text("api").is_empty() { text("event") } else { text("api") }),
        Cell::long(resources.join(" ")),
        outcome,
        Cell::long(details.join(", ")),
    ];
    Row::new(&entry["row"], cells)
}

/// Values without their keys and quotes, as the search reads them.
fn plain(value: &Value) -> String {
    let joined = |parts: Vec<String>| Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ");
    match value {
        Value::Null | Value::Bool(_) => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) => joined(items.iter().map(plain).collect()),
        Value::Object(fields) => joined(fields.values().map(plain).collect()),
    }
}
