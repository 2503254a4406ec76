//! Proposing a change, and deciding on one. Applying it is frames like any others, under the applier's own rights.

use axum::{Json, extract::Path, http::StatusCode};
use kwire_shared::{
    effect::{Access, Demand},
    watch::api::{Decision, Paged, Proposal, ProposalState},
};
use serde_json::{Value, json};

use super::{Refusal, Visit, bad, check_length, scope};
use crate::{
    native::unix_ms,
    store::{deliveries, proposals},
};

pub const MAX_BYTES: usize = 2 << 20;
const MAX_OPEN_EACH: usize = 50;
const MAX_TEXT_CHARS: usize = 2000;

pub async fn list(visit: Visit) -> Result<Json<Paged<Proposal>>, Refusal> {
    let (access, own) = (visit.access(), visit.person());
    let is_shown = move |person: Option<&str>, demand: &Demand| person == own.as_deref() || access.sees_all_of(demand);
    visit.read(|db, cluster, asked| proposals::list(db, &scope(cluster, asked), is_shown)).await.map(Json)
}

pub async fn add(visit: Visit, Json(given): Json<Proposal>) -> Result<Json<Proposal>, Refusal> {
    check_length("reason", &given.reason, 1..=MAX_TEXT_CHARS)?;
    check_length("title", &given.plan.title, 1..=MAX_TEXT_CHARS)?;
    if !given.plan.is_sound() {
        return Err(bad("the store takes no secrets and no records, and no change that a preview would not show"));
    }
    let (mut proposal, watch) = (Proposal::new(given.reason, given.plan), visit.watch.clone());
    (proposal.person, proposal.unix_ms) = (visit.person(), unix_ms());
    let adding = visit.write(move |db, cluster, asked| {
        if proposals::open(db, cluster)?.iter().filter(|(person, _)| *person == proposal.person).count()
            >= MAX_OPEN_EACH
        {
            return Ok(None);
        }
        proposal.id = proposals::add(db, &scope(cluster, asked), &proposal)?;
        for message in watch.announcements(cluster, &proposal) {
            deliveries::add(db, cluster, &message, proposal.unix_ms)?;
        }
        Ok(Some(proposal))
    });
    let proposal =
        adding.await?.ok_or_else(|| bad(&format!("you have {MAX_OPEN_EACH} open proposals. Withdraw one")))?;
    visit.note("proposed", details(&proposal, &proposal.reason));
    Ok(Json(proposal))
}

pub async fn decide(
    visit: Visit,
    Path((_, id)): Path<(String, i64)>,
    Json(decision): Json<Decision>,
) -> Result<StatusCode, Refusal> {
    check_length("note", &decision.note, 0..=MAX_TEXT_CHARS)?;
    let (access, person, own) = (visit.access(), visit.person(), decision.clone());
    let deciding = visit.write(move |db, cluster, asked| {
        let found = proposals::lock(db, &scope(cluster, asked), id)?;
        let Some(proposal) = found.filter(|it| it.person == person || access.sees_all_of(&it.plan.demand)) else {
            return Ok(Err((StatusCode::NOT_FOUND, "there is no such proposal".into())));
        };
        if let Err(refusal) = check(&proposal, own.state, &access, &person) {
            return Ok(Err(refusal));
        }
        proposals::decide(db, id, person.as_deref(), &own, unix_ms()).map(|()| Ok(proposal))
    });
    let proposal = deciding.await?.map_err(|(status, why): Refusal| (status, why + "\n"))?;
    let event = match decision.state {
        ProposalState::Applying => "proposalAccepted",
        ProposalState::Applied => "proposalApplied",
        ProposalState::Declined => "proposalDeclined",
        ProposalState::Withdrawn => "proposalWithdrawn",
        _ => "proposalReopened",
    };
    visit.note(event, details(&proposal, &decision.note));
    Ok(StatusCode::NO_CONTENT)
}

/// Without a sign-in nobody can be told from anybody else, so anybody may do anything.
fn check(proposal: &Proposal, next: ProposalState, access: &Access, person: &Option<String>) -> Result<(), Refusal> {
    use ProposalState::{Applied, Applying, Declined, Open, Withdrawn};
    let forbidden = |why: &str| Err((StatusCode::FORBIDDEN, why.into()));
    let lack = access.lacks(&proposal.plan.demand);
    match (proposal.decision.state, next) {
        (Open, Withdrawn) if proposal.person == *person => Ok(()),
        (Open, Withdrawn) => forbidden("only its author withdraws a proposal"),
        _ if let Some(lack) = lack => forbidden(&format!("it needs {lack}")),
        (Open, Applying) if person.is_some() && proposal.person == *person => {
            forbidden("somebody else has to apply your proposal")
        }
        (Applying, Applied) if proposal.decider != *person => forbidden("somebody else is applying it"),
        (Open, Applying | Declined) | (Applying, Applied | Open) => Ok(()),
        (state, _) => {
            let by = proposal.decider.as_ref().map_or(String::new(), |name| format!(", by {name}"));
            let state = if state == Applying { "being applied" } else { state.name() };
            Err((StatusCode::CONFLICT, format!("the proposal is {state}{by}")))
        }
    }
}

fn details(Proposal { id, person, plan, .. }: &Proposal, reason: &str) -> Value {
    let resources =
        Vec::from_iter(plan.demand.names.iter().map(|(thing, name, _)| format!("{}:{name:.300}", thing.name())));
    json!({"proposal": id, "proposedBy": person, "title": plan.title, "reason": reason, "resources": resources})
}
