//! Sees through the plans that have something left to do, and offers to take up those of an earlier visit.

use std::time::Duration;

use kwire_shared::{
    admin::{Change, history::Entry},
    client::Error,
};
use leptos::prelude::*;

use crate::{
    features::{keeping, trouble::gap},
    state::{cluster::Cluster, form::Form, task::Task, team},
};

const PERIOD: Duration = Duration::from_secs(2);

#[component]
pub fn Unfinished(cluster: Cluster) -> impl IntoView {
    let is_idle = Memo::new(move |_| cluster.plans().entries().iter().all(|entry| entry.unfinished.is_none()));
    team::share_plans(cluster);
    let is_left_to_us =
        move |entry: &Entry| cluster.followed.read().as_ref().is_some_and(|it| !it.contains(&entry.unix_ms));
    let abandoned = Memo::new(move |_| Vec::from_iter(cluster.plans().abandoned().into_iter().filter(is_left_to_us)));
    let trouble = RwSignal::new(None::<Error>);
    // Not a query, which rests while its tab is hidden: a throttle has to be lifted all the same.
    Task::new().run(async move {
        loop {
            gloo_timers::future::sleep(PERIOD).await;
            trouble.set(if is_idle.get_untracked() { None } else { advance(cluster).await });
        }
    });
    view! {
        {move || abandoned.get().into_iter().map(|entry| offer(cluster, entry)).collect_view()}
        {keeping::failure("A plan is not in the team's history yet. This page keeps trying.", cluster.unshared)}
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
