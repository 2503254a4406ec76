//! A plan's steps, with what became of each, and the requests and commands behind them.

use std::collections::HashMap;

use kwire_shared::{
    admin::{Outcome, Plan, Standing, Step},
    client::{Error, Rehearsed},
    units,
};
use leptos::prelude::*;

use crate::{
    components::{copy_button, notice},
    features::{inspector::Inspector, trouble::explained},
    platform::browser,
};

/// Past this, steps are only counted. Those that went wrong come first.
const SHOWN_STEPS: usize = 1000;
const SHOWN_LEFT_OUT: usize = 20;

/// A badge's class and word, and a sentence.
fn result(outcome: &Outcome, standing: Option<Standing>) -> (&'static str, &'static str, String) {
    match (outcome, standing) {
        (Outcome::Done { .. }, Some(Standing::UnderWay)) => {
            ("badge warn", "Under way", "The brokers are still copying. Keep them running. History follows it.".into())
        }
        (Outcome::Done { .. }, Some(Standing::Abandoned)) => {
            ("badge bad", "Cancelled", "It was cancelled or replaced before the copying ended.".into())
        }
        (Outcome::Done { read_back: true }, _) | (Outcome::Done { .. }, Some(_)) => {
            ("badge good", "Done", "Read back from the cluster.".into())
        }
        (Outcome::Done { .. }, _) => ("badge warn", "Accepted", "A read has not shown it yet.".into()),
        (Outcome::Refused(error @ Error::Unreachable { .. }), _) => ("badge bad", "Not sent", explained(error)),
        (Outcome::Refused(error), _) => ("badge bad", "Refused", explained(error)),
        (Outcome::Unknown(error), _) => {
            ("badge warn", "Unknown", format!("{} It may still happen: look before you try again.", explained(error)))
        }
    }
}

/// `standing` is by subject, for work that goes on.
pub fn steps(steps: &[Step], outcomes: &[Outcome], standing: &HashMap<String, Standing>) -> AnyView {
    let row = |(index, step): (usize, &Step)| {
        let Step { subject, before, after } = step.clone();
        let outcome = outcomes.get(index).map(|outcome| {
            let (class, label, why) = result(outcome, standing.get(&subject).copied());
            view! {
                <td>
                    <span class=class>{label}</span>
                    " "
                    {why}
                </td>
            }
        });
        view! {
            <tr>
                <th scope="row">{subject}</th>
                <td class="muted" data-label="Before">
                    {before}
                </td>
                <td data-label="After">{after}</td>
                {outcome}
            </tr>
        }
    };
    let mut shown = Vec::from_iter(steps.iter().enumerate());
    if steps.len() > SHOWN_STEPS {
        shown.sort_by_key(|(index, _)| outcomes.get(*index).is_some_and(Outcome::is_done));
    }
    view! {
        <div class="steps stacking" tabindex="0">
            <table>
                <thead>
                    <tr>
                        <th>"What"</th>
                        <th>"Before"</th>
                        <th>"After"</th>
                        {(!outcomes.is_empty()).then(|| view! { <th>"Outcome"</th> })}
                    </tr>
                </thead>
                <tbody>{shown.into_iter().take(SHOWN_STEPS).map(row).collect_view()}</tbody>
            </table>
        </div>
        {(steps.len() > SHOWN_STEPS)
            .then(|| notice("info", format!("These are {SHOWN_STEPS} of {}.", units::plural(steps.len(), "step"))))}
    }
    .into_any()
}

pub fn left_out(plan: &Plan) -> AnyView {
    let told = |(name, error): &(String, Error)| notice("bad", format!("Left out: {name}. {}", explained(error)));
    let others = plan.left_out.iter().skip(SHOWN_LEFT_OUT).map(|(name, _)| name.as_str());
    let others = Some(Vec::from_iter(others).join(", ")).filter(|names| !names.is_empty());
    view! {
        {plan.left_out.iter().take(SHOWN_LEFT_OUT).map(told).collect_view()}
        {others.map(|names| notice("bad", format!("Also left out: {names}.")))}
    }
    .into_any()
}

pub fn details(plan: &Plan) -> AnyView {
    let request = |Rehearsed { broker, kind, frame }: Rehearsed| {
        let is_open = RwSignal::new(false);
        let encoding = if kind.is_flexible() { "flexible" } else { "classic" };
        view! {
            <details on:toggle=move |_| is_open.set(true)>
                <summary>
                    {format!("{kind} to broker {broker}, {encoding}, {}", units::plural(frame.len(), "byte"))}
                </summary>
                {move || is_open.get().then(|| view! { <Inspector frame=frame.clone() kind /> })}
            </details>
        }
    };
    let command = plan.command.clone();
    view! {
        {plan.requests.iter().take(100).cloned().map(request).collect_view()}
        <details>
            <summary>
                "The same with " {if command.starts_with("curl ") { "curl" } else { "Apache Kafka's tools" }}
            </summary>
            <pre class="command">{command.clone()}</pre>
            {copy_button("Copy command", move || Ok(command.clone()))}
            {plan
                .file
                .clone()
                .map(|(name, contents)| {
                    let label = format!("Save {name}");
                    view! {
                        " "
                        <button class="small" on:click=move |_| browser::download(&name, &contents)>
                            {label}
                        </button>
                    }
                })}
        </details>
    }
    .into_any()
}
