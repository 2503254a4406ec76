//! The exchanges behind the page.

use std::sync::Arc;

use kwire_shared::{
    client::{Action, Exchange, HttpExchange},
    effect::scope,
    lab::{Entry, Session, conversation::Conversation},
    units,
};
use leptos::{ev, prelude::*};

use crate::{
    components::{
        cell::Cell,
        lazy::lazy,
        notice,
        table::{Column, Table},
        tabs,
    },
    features::{calls::calls, conversation, sequence},
    platform::browser,
    state::cluster::Cluster,
};

/// Each has a key for its row.
type Exchanges = Signal<Vec<(String, Arc<Exchange>)>>;

#[component]
pub fn Drawer(cluster: Cluster) -> impl IntoView {
    let (is_listing, scope, is_diagram) = (RwSignal::new(false), RwSignal::new(0), RwSignal::new(false));
    let is_open = Memo::new(move |_| is_listing.get() || cluster.inspected.read().is_some());
    let exchanges = Signal::derive(move || exchanges(cluster, scope.get() == 0));
    let close = move || {
        is_listing.set(false);
        cluster.inspected.set(None);
    };
    let escape = window_event_listener(ev::keydown, move |event| {
        if event.key() == "Escape" && !matches!(document().query_selector("dialog[open]"), Ok(Some(_))) {
            close();
        }
    });
    on_cleanup(move || escape.remove());
    let summary = move || {
        let exchanges = exchanges.read();
        let bytes = exchanges.iter().map(|(_, it)| it.size() as i64).sum();
        let others = Some(service_calls(cluster).len()).filter(|&count| count > 0);
        let others = others.map_or(String::new(), |count| format!(", and {count} by HTTP"));
        format!("{}, {}{others}", units::plural(exchanges.len(), "exchange"), units::size(bytes))
    };
    let content = move || {
        lazy!(tools, (cluster: Cluster, exchanges: Exchanges, scope: RwSignal<usize>, is_listing: RwSignal<bool>, is_diagram: RwSignal<bool>) => {
            move || match cluster.inspected.get() {
                Some(exchange) => untrack(|| opened(cluster, &exchange, exchanges, is_listing)),
                None if is_diagram.get() => untrack(|| diagram(cluster, exchanges, scope, is_diagram)),
                None => list(cluster, exchanges, scope, is_diagram),
            }
        })
    };
    view! {
        <aside class="drawer" class:open=is_open aria-label="Wire">
            <button
                class="handle"
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| if is_open.get_untracked() { close() } else { is_listing.set(true) }
            >
                <b>"Wire"</b>
                <span class="muted">{summary}</span>
            </button>
            {move || is_open.get().then(|| view! { <div class="content">{content}</div> })}
        </aside>
    }
}

/// The latest changes, and the reads behind this page.
fn actions(cluster: Cluster) -> impl Iterator<Item = Arc<Action>> {
    let sources = Vec::from_iter(cluster.sources.get().iter().rev().filter_map(|source| source.get()));
    cluster.changes.get().into_iter().chain(sources)
}

fn service_calls(cluster: Cluster) -> Vec<Arc<HttpExchange>> {
    actions(cluster).flat_map(|action| action.calls()).collect()
}

fn exchanges(cluster: Cluster, only_this_page: bool) -> Vec<(String, Arc<Exchange>)> {
    // Read in any case, since the log itself does not say when it grows.
    let actions = actions(cluster);
    if !only_this_page {
        return cluster.client().log().into_iter().rev().map(|it| (it.id.to_string(), it)).collect();
    }
    // Keyed by place, so that a refresh leaves each row where it is.
    actions.flat_map(|action| action.exchanges()).enumerate().map(|(place, it)| (format!("#{place}"), it)).collect()
}

fn list(cluster: Cluster, exchanges: Exchanges, scope: RwSignal<usize>, is_diagram: RwSignal<bool>) -> AnyView {
    let row =
        |(key, it): &(String, Arc<Exchange>)| conversation::row(key, &Entry::from(&**it), Some(Cell::text(&it.action)));
    let rows = Signal::derive(move || Some(exchanges.read().iter().map(row).collect()));
    let columns = conversation::columns(Column::text("Broker", 7), Some(Column::wide("Action")));
    let pick = move |key: String| {
        cluster.inspected.set(exchanges.get_untracked().into_iter().find(|it| it.0 == key).map(|it| it.1))
    };
    let save = move |_| {
        let mut entries = Vec::from_iter(exchanges.get_untracked().iter().map(|(_, it)| Entry::from(&**it)));
        entries.sort_by_key(|entry| entry.time_us);
        browser::download("kwire-session.jsonl", &Session { entries, notes: Vec::new() }.write());
    };
    view! {
        {calls(Signal::derive(move || service_calls(cluster)))}
        <Table noun="exchange" prefix="wire-" columns rows empty="Nothing has been sent yet." pick=pick>
            {switches(scope, is_diagram)}
            <button class="small" on:click=save>
                "Save session"
            </button>
        </Table>
    }
    .into_any()
}

fn diagram(cluster: Cluster, exchanges: Exchanges, scope: RwSignal<usize>, is_diagram: RwSignal<bool>) -> AnyView {
    let shown = Memo::new_with_compare(move |_| exchanges.get(), |_, _| true);
    let entries = move || shown.read().iter().map(|(_, it)| Entry::from(&**it)).collect();
    let talk = Memo::new_with_compare(move |_| Arc::new(Conversation::new(entries())), |_, _| true);
    let pick = move |place: usize| cluster.inspected.set(shown.read_untracked().get(place).map(|it| it.1.clone()));
    view! {
        <div class="actions">{switches(scope, is_diagram)}</div>
        {sequence::diagram(talk.into(), Signal::stored(None), Callback::new(pick))}
    }
    .into_any()
}

fn switches(scope: RwSignal<usize>, is_diagram: RwSignal<bool>) -> impl IntoView {
    view! {
        {tabs(vec!["This page".into(), "Everything".into()], scope.into(), move |index| scope.set(index))}
        <button class="small" on:click=move |_| is_diagram.update(|it| *it = !*it)>
            {move || if is_diagram.get() { "As a list" } else { "As a diagram" }}
        </button>
    }
}

fn opened(cluster: Cluster, exchange: &Exchange, exchanges: Exchanges, is_listing: RwSignal<bool>) -> AnyView {
    let back = move |_| {
        is_listing.set(true);
        cluster.inspected.set(None);
    };
    // A figure can come from several exchanges of one API: starts and ends, or one for each broker.
    let is_alike = |other: &Arc<Exchange>| other.kind.api == exchange.kind.api && other.action == exchange.action;
    let alike = Vec::from_iter(exchanges.get().into_iter().map(|(_, other)| other).filter(is_alike));
    let labels = alike.iter().zip(1..).map(|(other, number)| format!("{number}: broker {}", other.broker)).collect();
    let place = alike.iter().position(|other| other.id == exchange.id).filter(|_| (2..=24).contains(&alike.len()));
    let alike = StoredValue::new(alike);
    let choose = move |index: usize| cluster.inspected.set(alike.read_value().get(index).cloned());
    let about = format!("{}, broker {}, {}", exchange.action, exchange.broker, browser::clock(exchange.sent_unix_ms));
    view! {
        <p class="opened">
            <button class="small" on:click=back>
                "← All exchanges"
            </button>
            <span class="muted">{about}</span>
        </p>
        {narrowing(cluster, exchange).map(|text| notice("info", text))}
        {place.map(|place| tabs(labels, Signal::stored(place), choose))}
        {conversation::exchange(exchange)}
    }
    .into_any()
}

/// Says so if these may not be the broker's own bytes.
fn narrowing(cluster: Cluster, exchange: &Exchange) -> Option<&'static str> {
    let access = cluster.access.read_value();
    match scope::is_cut(exchange.kind, &access) {
        _ if scope::is_masked(exchange.kind, &access) => {
            Some("The bridge masks records in this reply, in the topics that My access lists.")
        }
        is_cut => is_cut.then_some("The bridge leaves in this reply only what is granted to you."),
    }
}
