//! The buttons that choose a page's time range.

use kwire_shared::units;
use leptos::prelude::*;

use crate::{
    components::{notice, tabs},
    platform::browser,
    state::{
        cluster::Cluster,
        period::{Period, RANGES},
    },
};

/// Gives the range in the URL, or else `usual`, which is one of [`RANGES`], and its buttons.
pub fn picker(cluster: Cluster, usual: &'static str) -> (Memo<Period>, AnyView) {
    let asked = Memo::new(move |_| Period::in_url(usual));
    let period = Memo::new(move |_| asked.get().or(Period::last(usual)).unwrap_or(Period::Last { ms: 0 }));
    let chosen = move || RANGES.iter().position(|(range, _)| Period::last(range) == Some(period.get()));
    let labels = RANGES.iter().map(|&(_, label)| label.into()).collect();
    let zoom_out = move |_| {
        let now_ms = cluster.now_ms();
        let (from_ms, to_ms) = period.get_untracked().bounds(now_ms);
        let span_ms = to_ms - from_ms;
        Period::go_between((from_ms - span_ms).max(0), (to_ms + span_ms).min(now_ms.max(to_ms)));
    };
    let own_range = move || {
        let words = match period.get() {
            _ if chosen().is_some() => return None,
            Period::Last { ms } => format!("The last {}", units::duration(ms)),
            Period::Between { from_ms, to_ms } => {
                format!("{} to {}", browser::date_time(from_ms), to_ms.map_or("now".into(), browser::date_time))
            }
        };
        Some(view! {
            <span>{words}</span>
            <button class="small" on:click=zoom_out>
                "Zoom out"
            </button>
        })
    };
    let unread = "The time range in this link cannot be read, so the usual one is shown.";
    let buttons = view! {
        {move || asked.read().is_none().then(|| notice("warn", unread))}
        <div class="actions period" role="group" aria-label="Time range">
            {tabs(
                labels,
                Signal::derive(move || chosen().unwrap_or(usize::MAX)),
                |at| Period::go_to_last(RANGES[at].0),
            )}
            {own_range}
        </div>
    };
    (period, buttons.into_any())
}
