//! The exchanges behind the page.

use std::sync::Arc;

use kwire_shared::{
    client::Exchange,
    lab::{Entry, Session},
    units,
};
use leptos::{ev, prelude::*};

use super::{
    cell::Cell,
    conversation,
    table::{Column, Table},
    tabs,
};
use crate::{browser, cluster::Cluster};

#[component]
pub fn Drawer(cluster: Cluster) -> impl IntoView {
    let (is_listing, scope) = (RwSignal::new(false), RwSignal::new(0));
    let is_open = Memo::new(move |_| is_listing.get() || cluster.inspected.read().is_some());
    // Keyed by place, so that a refresh leaves each row where it is.
    let exchanges = Signal::derive(move || -> Vec<(String, Arc<Exchange>)> {
        let actions = cluster
            .changes
            .get()
            .into_iter()
            .chain(cluster.sources.get().iter().rev().filter_map(|it| it.get()).collect::<Vec<_>>());
        let behind =
            actions.flat_map(|action| action.exchanges()).enumerate().map(|(place, it)| (format!("#{place}"), it));
        let behind = Vec::from_iter(behind);
        match scope.get() {
            0 => behind,
            _ => cluster.client().log().into_iter().rev().map(|it| (it.id.to_string(), it)).collect(),
        }
    });
    let close = move || {
        is_listing.set(false);
        cluster.inspected.set(None);
    };
    let escape = window_event_listener(ev::keydown, move |event| {
        if event.key() == "Escape" && cluster.dialog.read_untracked().is_none() {
            close();
        }
    });
    on_cleanup(move || escape.remove());
    let save = move |_| {
        let mut entries = Vec::from_iter(exchanges.get_untracked().iter().map(|(_, it)| Entry::from(&**it)));
        entries.sort_by_key(|entry| entry.time_us);
        browser::download("kwire-session.jsonl", &Session { entries, notes: Vec::new() }.write());
    };
    let list = move || {
        let row = |(key, it): &(String, Arc<Exchange>)| {
            conversation::row(key, &Entry::from(&**it), Some(Cell::text(&it.action)))
        };
        let pick = move |key: String| {
            cluster.inspected.set(exchanges.get_untracked().into_iter().find(|it| it.0 == key).map(|it| it.1))
        };
        view! {
            <Table
                noun="exchange"
                prefix="wire-"
                columns=conversation::columns(Column::text("Broker", 7), Some(Column::wide("Action")))
                rows=Signal::derive(move || Some(exchanges.read().iter().map(row).collect()))
                empty="Nothing has been sent yet."
                pick=pick
            >
                {tabs(vec!["This page".into(), "Everything".into()], scope.into(), move |index| scope.set(index))}
                <button class="small" on:click=save>"Save session"</button>
            </Table>
        }
    };
    let opened = move |it: Arc<Exchange>| {
        let back = move |_| {
            is_listing.set(true);
            cluster.inspected.set(None);
        };
        // A figure can come from several exchanges of one API: starts and ends, or one for each broker.
        let alike = exchanges.get_untracked().into_iter().map(|(_, other)| other);
        let alike = Vec::from_iter(alike.filter(|other| other.kind.api == it.kind.api && other.action == it.action));
        let labels = alike.iter().zip(1..).map(|(other, number)| format!("{number}: broker {}", other.broker));
        let place = alike.iter().position(|other| other.id == it.id).filter(|_| (2..=24).contains(&alike.len()));
        let (labels, alike) = (labels.collect(), StoredValue::new(alike));
        let choose = move |index: usize| cluster.inspected.set(alike.read_value().get(index).cloned());
        let others = place.map(|place| tabs(labels, Signal::stored(place), choose));
        view! {
            <p class="opened">
                <button class="small" on:click=back>"← All exchanges"</button>
                <span class="muted">{format!("{}, broker {}, {}", it.action, it.broker, browser::clock(it.sent_unix_ms))}</span>
            </p>
            {others}
            {conversation::exchange(&it)}
        }
    };
    let summary = move || {
        let exchanges = exchanges.read();
        let bytes = exchanges.iter().map(|(_, it)| it.size() as i64).sum();
        format!("{}, {}", units::plural(exchanges.len(), "exchange"), units::size(bytes))
    };
    let content = move || cluster.inspected.get().map_or_else(|| list().into_any(), |it| opened(it).into_any());
    view! {
        <aside class="drawer" class:open=is_open aria-label="Wire">
            <button class="handle" aria-expanded=move || is_open.get().to_string() on:click=move |_| if is_open.get_untracked() { close() } else { is_listing.set(true) }>
                <b>"Wire"</b> <span class="muted">{summary}</span>
            </button>
            {move || is_open.get().then(|| view! { <div class="content">{content}</div> })}
        </aside>
    }
}
