//! Changes that wait for somebody else to apply them.

use std::sync::Arc;

use kwire_shared::{
    units::plural,
    watch::api::{Decision, Paged, Proposal, ProposalState},
};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use crate::{
    components::{Heading, footnote, notice, sentence},
    features::{keeping, plan::steps},
    platform::browser,
    state::{
        cluster::Cluster,
        form::Form,
        stored::{self, PERIOD, Polled},
        team,
    },
};

const NONE: &str = "Nothing has been proposed. The preview of a change offers to propose it.";

pub fn page(cluster: Cluster) -> AnyView {
    let lack = keeping::lack(cluster, "let people propose a change, for somebody else to apply");
    (view! { <Heading title="Proposals" /> }, lack.map_or_else(|| list(cluster), |it| notice("info", it))).into_any()
}

fn list(cluster: Cluster) -> AnyView {
    let ask = move || team::plans_url(cluster, "proposals", String::new()).map(stored::get::<Paged<Proposal>>);
    let found = Polled::new(cluster, || PERIOD, ask);
    // A failed read must not take away a reason that is being typed.
    let all = Memo::new(move |last: Option<&Option<_>>| found.get().or(last.cloned().flatten()));
    let empty = move || all.get().map_or(Some("Reading…"), |page| page.items.is_empty().then_some(NONE));
    view! {
        {keeping::failure("The proposals cannot be read.", found.failure)}
        <section class="panel forecasts" aria-label="Proposals">
            <ul class="found proposals">
                <For
                    each=move || all.get().map(|page| page.items.clone()).unwrap_or_default()
                    key=|it| (it.id, it.decision.state.name(), it.decision.note.clone())
                    children=move |it| item(cluster, Arc::new(it))
                />
            </ul>
            {move || empty().map(|text| view! { <p class="empty">{text}</p> })}
        </section>
        {move || {
            all.get()
                .is_some_and(|it| it.has_more)
                .then(|| footnote("Of those that are settled, these are the latest 100."))
        }}
    }
    .into_any()
}

fn item(cluster: Cluster, proposal: Arc<Proposal>) -> AnyView {
    let Proposal { reason, plan, person, unix_ms, decision, .. } = &*proposal;
    let tone = match decision.state {
        ProposalState::Applied if decision.note.is_empty() => "good",
        ProposalState::Withdrawn => "",
        ProposalState::Open | ProposalState::Applying => "warn",
        _ => "bad",
    };
    let origin =
        format!("{} at {:.16}: {reason}", person.as_deref().unwrap_or("Somebody"), browser::date_time(*unix_ms));
    let cut = if plan.total > plan.steps.len() {
        format!(", of which the first {} are kept", plan.steps.len())
    } else {
        String::new()
    };
    view! {
        <li>
            <span class=format!("badge {tone}")>{decision.state.name()}</span>
            <div>
                <b>{plan.title.clone()}</b>
                <p>{origin}</p>
                <p class="muted">{account(&proposal)}</p>
                <details>
                    <summary>{format!("As it was proposed: {}{cut}", plural(plan.total, "step"))}</summary>
                    {steps(&plan.steps, &[], &Default::default())}
                </details>
            </div>
            {actions(cluster, proposal.clone())}
        </li>
    }
    .into_any()
}

/// What has become of it.
fn account(Proposal { decision, decider, .. }: &Proposal) -> String {
    let (who, note) = (decider.as_deref().unwrap_or("somebody"), &decision.note);
    match decision.state {
        ProposalState::Applying => {
            format!("Being applied by {who}, or their page was closed half-way. History has what was sent.")
        }
        ProposalState::Applied if note.is_empty() => format!("Applied by {who}."),
        ProposalState::Applied => format!("Applied by {who}, but not in full. {}", sentence(note)),
        ProposalState::Declined => format!("Declined by {who}: {note}"),
        ProposalState::Open if !note.is_empty() => format!("It was tried by {who}. {}", sentence(note)),
        _ => String::new(),
    }
}

fn actions(cluster: Cluster, proposal: Arc<Proposal>) -> AnyView {
    let (id, state, person) = (proposal.id, proposal.decision.state, cluster.viewer.person.get_value());
    let lack = cluster.access.read_value().lacks(&proposal.plan.demand);
    let (is_open, is_own) = (state == ProposalState::Open, proposal.person == person);
    let may_decide = is_open && lack.is_none() && (!is_own || person.is_none());
    let (is_declining, why, failure) = (RwSignal::new(false), RwSignal::new(String::new()), RwSignal::new(None));
    let decide = move |state: ProposalState| {
        let decision = Decision::new(state, why.get_untracked().trim());
        spawn_local(async move { _ = failure.try_set(team::decide(cluster, id, &decision).await.err()) });
    };
    let decline = move |event: SubmitEvent| {
        event.prevent_default();
        decide(ProposalState::Declined);
    };
    let review = move |_| cluster.dialog.set(Some(Form::of_proposal(proposal.clone())));
    let may_reopen = state == ProposalState::Applying && lack.is_none();
    view! {
        <small>{lack.filter(|_| is_open).map(|lack| format!("Waits for somebody with {lack}"))}</small>
        <button class="small primary" hidden=!may_decide on:click=review>
            "Review"
        </button>
        <button class="small" hidden=!may_decide on:click=move |_| is_declining.update(|it| *it = !*it)>
            "Decline"
        </button>
        <button class="small" hidden=!(is_open && is_own) on:click=move |_| decide(ProposalState::Withdrawn)>
            "Withdraw"
        </button>
        <button class="small" hidden=!may_reopen on:click=move |_| decide(ProposalState::Open)>
            "Reopen"
        </button>
        <Show when=move || is_declining.get()>
            <form class="actions mute" on:submit=decline>
                <input aria-label="Why not" placeholder="Why not" required maxlength="2000" bind:value=why />
                <button class="primary">"Decline it"</button>
            </form>
        </Show>
        {keeping::failure("Nothing was changed.", failure)}
    }
    .into_any()
}
