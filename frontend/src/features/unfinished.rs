//! Sees through the plans that have something left to do, and offers to take up those of an earlier visit.

use std::time::Duration;

use futures::future::abortable;
use kwire_shared::{
    admin::{Change, history::Entry},
    client::Error,
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    features::trouble::gap,
    state::{cluster::Cluster, form::Form},
};

const PERIOD: Duration = Duration::from_secs(2);

#[component]
pub fn Unfinished(cluster: Cluster) -> impl IntoView {
    let is_idle = Memo::new(move |_| cluster.plans().entries().iter().all(|entry| entry.unfinished.is_none()));
    let abandoned = Memo::new(move |_| cluster.plans().abandoned());
    let trouble = RwSignal::new(None::<Error>);
    // Not a query, which rests while its tab is hidden: a throttle has to be lifted all the same.
    let (watching, stop) = abortable(async move {
        loop {
            gloo_timers::future::sleep(PERIOD).await;
            trouble.set(if is_idle.get_untracked() { None } else { advance(cluster).await });
        }
    });
    spawn_local(async move { watching.await.unwrap_or_default() });
    on_cleanup(move || stop.abort());
    view! {
        {move || abandoned.get().into_iter().map(|entry| offer(cluster, entry)).collect_view()}
        {gap("A throttle could not be lifted yet.", move || trouble.get().filter(|error| error.cause().is_none()))}
    }
}

async fn advance(cluster: Cluster) -> Option<Error> {
    let advanced = cluster.plans().advance(&cluster.begin("Follow up").retrying_for(PERIOD)).await;
    if advanced.has_changed {
        cluster.refresh.notify();
    }
    advanced.trouble
}

fn offer(cluster: Cluster, entry: Entry) -> impl IntoView {
    let (id, title) = (entry.unix_ms, entry.title.clone());
    let left = match entry.unfinished {
        Some(Change::Batch(_)) => "was cut short.",
        _ => "has a throttle to lift once the copying is done.",
    };
    let take_up = move |_| {
        if let Some(rest) = cluster.plans().take_up(&entry) {
            cluster.dialog.set(Some(Form::of(rest).settling(id)));
        }
    };
    view! {
        <p class="notice warn" role="status">
            <b>{title}</b>
            " "
            {left}
            " "
            <button class="small" on:click=take_up>
                "Finish it"
            </button>
            " "
            <button class="small" on:click=move |_| cluster.plans().leave(id)>
                "Leave it"
            </button>
        </p>
    }
}
