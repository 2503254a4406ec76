//! Leaving a plan for somebody else, and seeing whose plan it is.

use std::sync::Arc;

use kwire_shared::{admin::Plan, watch::api::Proposal};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use crate::{
    components::notice,
    features::{keeping, trouble::explained},
    platform::{browser, router},
    state::{cluster::Cluster, route::Page, task::Task, team},
};

/// It is unfolded for somebody who cannot apply the plan.
pub fn form(cluster: Cluster, plan: &Plan, is_barred: bool, close: impl Fn() + Copy + 'static) -> AnyView {
    let Some(proposed) = plan.proposed() else {
        let why = "It cannot be proposed, since it holds secrets or records, which are never stored.";
        return is_barred.then(|| notice("info", why)).into_any();
    };
    let (reason, failure, is_sending) = (RwSignal::new(String::new()), RwSignal::new(None), RwSignal::new(false));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let proposal = Proposal::new(reason.get_untracked().trim().into(), proposed.clone());
        is_sending.set(true);
        spawn_local(async move {
            match team::propose(cluster, &proposal).await {
                Ok(()) if !is_sending.is_disposed() => {
                    close();
                    router::go(&cluster.href(Page::Proposals));
                }
                done => drop(failure.try_set(done.err())),
            }
            is_sending.try_set(false);
        });
    };
    view! {
        <details open=is_barred>
            <summary>"Propose it, for somebody else to apply"</summary>
            <form class="actions mute" on:submit=submit>
                <input aria-label="Reason" placeholder="Reason" required maxlength="2000" bind:value=reason />
                <button class:primary=is_barred disabled=is_sending>
                    "Propose"
                </button>
            </form>
            {keeping::failure("It was not proposed.", failure)}
        </details>
    }
    .into_any()
}

/// Who asks for it and why, and whether the cluster has moved since.
pub fn origin(cluster: Cluster, proposal: Arc<Proposal>) -> AnyView {
    let (own, differences) = (proposal.clone(), RwSignal::new(None));
    Task::new().run(async move {
        differences.set(Some(own.plan.differences(&cluster.begin("Compare with the proposal")).await));
    });
    let moved = move || match differences.get() {
        None => view! { <p class="muted">"Comparing with what was proposed…"</p> }.into_any(),
        Some(Ok(all)) => super::changed("The cluster has changed since it was proposed.", all).into_any(),
        Some(Err(error)) => {
            notice("warn", format!("It cannot be compared with what was proposed. {}", explained(&error)))
        }
    };
    let (person, when) = (proposal.person.as_deref().unwrap_or("Somebody"), browser::date_time(proposal.unix_ms));
    (notice("info", format!("{person} proposed this at {when:.16}: {}", proposal.reason)), moved).into_any()
}
