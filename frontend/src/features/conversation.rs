//! Requests with their replies: as rows, and opened.

use std::sync::Arc;

use kwire_shared::{client::Exchange, lab::Entry, units};
use leptos::prelude::*;

use crate::{
    components::{
        cell::Cell,
        notice, sentence,
        table::{Column, Row},
        tabs,
    },
    features::inspector::Inspector,
    platform::browser,
};

/// `place` heads the column that says who spoke to whom, and `more` follows it.
pub fn columns(place: Column, more: Option<Column>) -> Vec<Column> {
    let first = [Column::text("Time", 8), Column::text("API", 14), Column::text("Version", 8), place];
    first
        .into_iter()
        .chain(more)
        .chain([Column::number("Sent", 6), Column::number("Received", 7), Column::number("Took", 6)])
        .collect()
}

pub fn row(key: impl ToString, entry: &Entry, more: Option<Cell>) -> Arc<Row> {
    let Entry { kind, time_us, latency_us, .. } = *entry;
    let version = format!("v{}{}", kind.version, if kind.is_flexible() { " flexible" } else { "" });
    let first = [
        Cell::mono(browser::clock(time_us / 1000)).order(time_us),
        Cell::text(kind.api.name).class("strong"),
        Cell::text(version).order(kind.version.into()),
        Cell::text(&entry.connection),
    ];
    let last = [
        Cell::size(entry.request().0.len() as i64),
        entry.reply().map_or(Cell::text("no reply").class("missing"), |(reply, _)| Cell::size(reply.len() as i64)),
        took(latency_us),
    ];
    Row::new(key, first.into_iter().chain(more).chain(last).collect())
}

pub fn took(us: Option<i64>) -> Cell {
    us.map_or_else(Cell::none, |us| Cell::text(format!("{:.1} ms", us as f64 / 1000.0)).order(us))
}

pub fn exchange(exchange: &Exchange) -> AnyView {
    entry(Entry::from(exchange), exchange.reply.as_ref().err().map(sentence))
}

/// `failure` says why there is no reply.
pub fn entry(entry: Entry, failure: Option<String>) -> AnyView {
    let side = RwSignal::new(usize::from(entry.reply().is_some()));
    let shown = move || match if side.get() == 0 { Some(entry.request()) } else { entry.reply() } {
        Some((frame, kind)) => view! { <Inspector frame kind /> }.into_any(),
        None => notice("info", "There is no reply."),
    };
    view! {
        <div class="exchange">
            {failure.map(|failure| notice("bad", failure))}
            {tabs(vec!["Request".into(), "Response".into()], side.into(), move |index| side.set(index))} {shown}
        </div>
    }
    .into_any()
}

/// A few exchanges, each of which unfolds.
pub fn exchanges(exchanges: Vec<Arc<Exchange>>) -> AnyView {
    let folded = |it: Arc<Exchange>| {
        let is_open = RwSignal::new(false);
        let Exchange { kind, broker, took, .. } = *it;
        let encoding = if kind.is_flexible() { "flexible" } else { "classic" };
        let facts = format!(
            " {encoding}, broker {broker}, {}, {:.1} ms",
            units::size(it.size() as i64),
            took.as_secs_f64() * 1000.0
        );
        view! {
            <details on:toggle=move |_| is_open.set(true)>
                <summary>
                    <b>{format!("{} v{}", kind.api.name, kind.version)}</b>
                    <span class="muted">{facts}</span>
                </summary>
                {move || is_open.get().then(|| exchange(&it))}
            </details>
        }
    };
    view! { <div class="exchanges">{exchanges.into_iter().map(folded).collect_view()}</div> }.into_any()
}
