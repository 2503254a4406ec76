//! Sees through the plans that have something left to do, and offers to take up those of an earlier visit.

use std::time::Duration;

use futures::future::abortable;
use kwire_shared::{
    admin::{Change, history::Entry},
    client::Error,
};
use leptos::{prelude::*, task::spawn_local};

use super::{form::Form, trouble::gap};
use crate::{cluster::Cluster, history};

const PERIOD: Duration = Duration::from_secs(2);

#[component]
pub fn Unfinished(cluster: Cluster) -> impl IntoView {
    let open =
        Memo::new(move |_| Vec::from_iter(history::all(cluster).into_iter().filter(|it| it.unfinished.is_some())));
    let trouble = RwSignal::new(None::<Error>);
    // Not a query, which rests while its tab is hidden: a throttle has to be lifted all the same.
    let (watching, stop) = abortable(async move {
        loop {
            gloo_timers::future::sleep(PERIOD).await;
            let mut failure = None;
            for entry in open.get_untracked() {
                failure = advance(cluster, entry).await.or(failure);
            }
            trouble.set(failure);
        }
    });
    spawn_local(async move { watching.await.unwrap_or_default() });
    on_cleanup(move || stop.abort());

    let is_offered = move |entry: &Entry| entry.has_more_to_send() && !cluster.attended.read().contains(&entry.unix_ms);
    view! {
        {move || open.get().into_iter().filter(is_offered).map(|entry| offer(cluster, entry)).collect_view()}
        {gap("A throttle could not be lifted yet.", move || trouble.get().filter(|error| error.cause().is_none()))}
    }
}

fn offer(cluster: Cluster, entry: Entry) -> impl IntoView {
    let (id, rest) = (entry.unix_ms, entry.unfinished.filter(|rest| matches!(rest, Change::Batch(_))));
    let left = if rest.is_some() { "was cut short." } else { "has a throttle to lift once the copying is done." };
    let take_up = move |_| match rest.clone() {
        Some(rest) => cluster.dialog.set(Some(Form::of(rest).settling(id))),
        None => {
            history::edit(cluster, id, |entry| entry.is_running = false);
            cluster.attended.update(|ids| ids.push(id));
        }
    };
    view! {
        <p class="notice warn" role="status">
            <b>{entry.title}</b> " " {left} " "
            <button class="small" on:click=take_up>"Finish it"</button> " "
            <button class="small" on:click=move |_| history::edit(cluster, id, Entry::give_up_the_rest)>"Leave it"</button>
        </p>
    }
}

/// Any page watches. Only one that applied the plan, or was told to finish it, sends what comes after.
async fn advance(cluster: Cluster, before: Entry) -> Option<Error> {
    if before.is_running {
        return None;
    }
    let client = cluster.begin("Follow up").retrying_for(PERIOD);
    let mut entry = before.clone();
    entry.watch(&client).await.ok()?;
    let is_attended = cluster.attended.read_untracked().contains(&entry.unix_ms);
    let (applied, trouble) = if is_attended { entry.follow_up(&client).await } else { (Vec::new(), None) };
    if entry != before {
        // Somebody may have undone it or left it meanwhile.
        history::edit(cluster, entry.unix_ms, |stored| {
            if *stored == before {
                *stored = entry;
            }
        });
        cluster.refresh.notify();
    }
    applied.into_iter().for_each(|entry| drop(history::put(cluster, entry)));
    trouble
}
