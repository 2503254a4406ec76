//! Sees through the plans that have something left to do, and offers to take up those of an earlier visit.

use kwire_shared::{
    admin::{Change, Outcome, Plan, history::Entry},
    client::{Client, Error},
    schema::ErrorCode,
};
use leptos::prelude::*;

use super::{form::Form, trouble::gap};
use crate::{browser, cluster::Cluster, history, query::Query};

#[component]
pub fn Unfinished(cluster: Cluster) -> impl IntoView {
    let open = Memo::new(move |_| {
        Vec::from_iter(
            history::read(cluster).unwrap_or_default().entries.into_iter().filter(|it| it.unfinished.is_some()),
        )
    });
    let is_attended = move |entry: &Entry| cluster.attended.read().contains(&entry.unix_ms);
    let watcher = Query::new(cluster, "Lift throttles that are done", async move |client| {
        let due = untrack(|| {
            Vec::from_iter(open.try_get().into_iter().flatten().filter(|it| is_attended(it) && !it.is_running))
        });
        for entry in due {
            finish(cluster, &client, entry).await?;
        }
        Ok(())
    });
    let offer = move |entry: Entry| {
        let (id, rest) = (entry.unix_ms, entry.unfinished);
        let left = if matches!(rest, Some(Change::Batch(_))) {
            "was cut short."
        } else {
            "has a throttle to lift once the copying is done."
        };
        let take_up = move |_| match rest.clone() {
            Some(rest @ Change::Batch(_)) => cluster.dialog.set(Some(Form::of(rest).settling(id))),
            _ => {
                history::edit(cluster, id, |entry| entry.is_running = false);
                cluster.attended.update(|ids| ids.push(id));
                cluster.refresh.notify();
            }
        };
        view! {
            <p class="notice warn" role="status">
                <b>{entry.title}</b> " " {left} " "
                <button class="small" on:click=take_up>"Finish it"</button> " "
                <button class="small" on:click=move |_| history::edit(cluster, id, |entry| entry.unfinished = None)>"Leave it"</button>
            </p>
        }
    };
    view! {
        {move || open.get().into_iter().filter(|entry| !is_attended(entry)).map(offer).collect_view()}
        {gap("A throttle could not be lifted yet.", move || watcher.state.error.get().filter(|error| error.cause().is_none()))}
    }
}

async fn finish(cluster: Cluster, client: &Client, entry: Entry) -> Result<(), Error> {
    let Some(change @ Change::ClearThrottles(_)) = entry.unfinished else { return Ok(()) };
    match Plan::new(client, change).await {
        Ok(plan) => {
            let outcomes = plan.apply(client).await;
            if let Some(Outcome::Refused(error) | Outcome::Unknown(error)) = outcomes.iter().find(|it| !it.is_done()) {
                return Err(error.clone());
            }
            history::put(cluster, Entry::new(browser::unix_ms(), &plan, &outcomes));
        }
        Err(error) if error.code() == Some(ErrorCode::REASSIGNMENT_IN_PROGRESS) => return Ok(()),
        // No throttle is left.
        Err(Error::Invalid(_)) => {}
        Err(error) => return Err(error),
    }
    history::edit(cluster, entry.unix_ms, |entry| entry.unfinished = None);
    Ok(())
}
