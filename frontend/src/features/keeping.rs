//! What a page says of the store: what one would add, or what is wrong with it.

use kwire_shared::watch::api::WatchState;
use leptos::prelude::*;

use crate::{
    components::{notice, sentence},
    platform::{
        browser::{self, Failure},
        router,
    },
    state::cluster::{Cluster, Keeping},
};

/// Why the cluster is not watched, if it is not. `adds` follows "kwire would".
pub fn lack(cluster: Cluster, adds: &str) -> Option<String> {
    match cluster.keeping {
        Keeping::Nothing => Some(format!("Start kwire with --data-dir, and it will {adds}.")),
        Keeping::AuditLog => Some(format!("If the bridge held credentials for this cluster, kwire would {adds}.")),
        Keeping::Everything => None,
    }
}

/// The same, as a quiet line under something that works without.
pub fn footnote(cluster: Cluster, adds: &str) -> AnyView {
    lack(cluster, adds).map(|text| view! { <p class="footnote">{text}</p> }).into_any()
}

pub fn failure(what: &'static str, failure: impl Into<Signal<Option<Failure>>>) -> AnyView {
    let failure = failure.into();
    (move || failure.get().map(|why| notice("warn", format!("{what} {}", sentence(why))))).into_any()
}

/// Says so when the store answers, and yet nothing new is going into it.
pub fn silence(cluster: Cluster) -> AnyView {
    let problem = Memo::new(move |_| silent_because(&*cluster.watcher.get()?.ok()?));
    (move || problem.get().map(|text| notice("warn", text))).into_any()
}

fn silent_because(state: &WatchState) -> Option<String> {
    // One sample can take a minute, and so can another bridge to take over.
    let is_late = |ms: &i64| state.now_ms - ms > 2 * state.interval_ms + 60_000;
    let cause = match state.sampled_ms.filter(is_late) {
        _ if !state.can_write => {
            "The store takes no writes, as when its disk is full. The bridge's log has the reason.".into()
        }
        Some(ms) => format!("The watcher's last sample is from {}.", browser::date_time(ms)),
        None => return None,
    };
    Some(format!("{cause} Until that is mended, nothing is kept and no alert is sent."))
}

/// Leads through a list that comes newest first. `next` is the last id on a page that has more after it.
pub fn pager(next: impl Fn() -> Option<i64> + Send + Sync + 'static) -> AnyView {
    let button = |label: &'static str, before: String| {
        view! { <button on:click=move |_| router::go_with(&[("before", &before)])>{label}</button> }
    };
    let (is_first, next) = (Memo::new(|_| router::param("before").is_empty()), Memo::new(move |_| next()));
    view! {
        <div class="actions pager">
            {move || (!is_first.get()).then(|| button("Back to the newest", String::new()))}
            {move || next.get().map(|id| button("There are more: show older", id.to_string()))}
        </div>
    }
    .into_any()
}
