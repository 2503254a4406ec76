//! The one dialog in which any change is filled in, previewed, applied and read back.

use std::{ops::ControlFlow, sync::Arc};

use futures::future::{AbortHandle, abortable};
use kwire_shared::{
    admin::{Outcome, Plan, Step, history::Entry},
    client::{Action, Rehearsed},
    units,
};
use leptos::{ev::SubmitEvent, html, prelude::*, task::spawn_local};

use super::{
    conversation, copy_button,
    form::{Form, Values},
    inspector::Inspector,
    notice,
    trouble::explained,
};
use crate::{browser, cluster::Cluster, history, router};

/// How many changes keep their exchanges in the drawer.
const KEPT_CHANGES: usize = 20;

/// Past this, steps are only counted. Those that went wrong come first.
const SHOWN_STEPS: usize = 1000;

#[derive(Clone)]
enum Stage {
    Editing,
    Preview(Arc<Plan>),
    Applied(Arc<Plan>, Vec<Outcome>, Arc<Action>, i64),
}

#[component]
pub fn PlanDialog(cluster: Cluster) -> impl IntoView {
    on_cleanup(move || drop(cluster.dialog.try_set(None)));
    move || cluster.dialog.get().map(|form| untrack(|| dialog(cluster, form)))
}

fn dialog(cluster: Cluster, form: Form) -> AnyView {
    let (values, has_inputs) = (StoredValue::new(Values::of(&form.inputs)), !form.inputs.is_empty());
    let form = StoredValue::new(form);
    let (stage, failure) = (RwSignal::new(Stage::Editing), RwSignal::new(None));
    let (is_previewing, is_applying) = (RwSignal::new(false), RwSignal::new(false));
    let (progress, is_stopping, looking) =
        (RwSignal::new(None::<usize>), RwSignal::new(false), StoredValue::new(None::<AbortHandle>));
    let element = NodeRef::<html::Dialog>::new();
    element.on_load(|dialog| drop(dialog.show_modal()));

    let preview = move || {
        let change = (form.read_value().build)(&values.read_value());
        is_previewing.set(true);
        failure.set(None);
        let (work, stop) = abortable(async move {
            match async { Plan::new(&cluster.begin("Preview"), change?).await }.await {
                Ok(plan) => drop(stage.try_set(Stage::Preview(Arc::new(plan)))),
                Err(error) => drop(failure.try_set(Some(error))),
            }
            is_previewing.try_set(false);
        });
        looking.set_value(Some(stop));
        spawn_local(async move { work.await.unwrap_or_default() });
    };
    let apply = move |plan: Arc<Plan>| {
        is_applying.set(true);
        is_stopping.set(false);
        progress.set(None);
        let settled = form.read_value().settles;
        spawn_local(async move {
            let client = cluster.begin(&plan.title);
            let id = browser::unix_ms();
            cluster.attended.update(|ids| ids.push(id));
            // Written first, so that closing the page halfway leaves a trace.
            history::put(cluster, Entry::new(id, &plan, &[]));
            let outcomes = plan
                .apply_watched(&client, &mut |so_far| {
                    history::put(cluster, Entry::new(id, &plan, so_far));
                    progress.try_set(Some(so_far.len()));
                    if is_stopping.try_get_untracked() == Some(true) {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                })
                .await;
            history::put(cluster, Entry::new(id, &plan, &outcomes));
            if let Some(settled) = settled.filter(|_| outcomes.iter().all(Outcome::is_done)) {
                history::edit(cluster, settled, |entry| {
                    if entry.is_running { entry.unfinished = None } else { entry.undo = None }
                });
            }
            cluster.changes.update(|changes| {
                changes.insert(0, client.action().clone());
                changes.truncate(KEPT_CHANGES);
            });
            cluster.refresh.notify();
            stage.try_set(Stage::Applied(plan, outcomes, client.action().clone(), id));
            is_applying.try_set(false);
        });
    };
    let close = move || element.get_untracked().into_iter().for_each(|dialog| dialog.close());
    let closed = move |_| {
        // A second Escape closes a dialog whatever the page says, and the outcome must still be seen.
        if is_applying.get_untracked() {
            return element.get_untracked().into_iter().for_each(|dialog| drop(dialog.show_modal()));
        }
        looking.get_value().into_iter().for_each(|work| work.abort());
        let is_done = matches!(&*stage.read_untracked(), Stage::Applied(_, outcomes, ..) if outcomes.iter().all(Outcome::is_done));
        form.get_value().then.filter(|_| is_done).into_iter().for_each(|href| router::go(&href));
        cluster.dialog.set(None);
    };
    if !has_inputs {
        preview();
    }
    let back = move || {
        has_inputs.then(|| view! { <button type="button" disabled=is_applying on:click=move |_| stage.set(Stage::Editing)>"Back"</button> })
    };
    let cancel =
        move || view! { <button type="button" disabled=is_applying on:click=move |_| close()>"Cancel"</button> };

    let body = move || {
        match stage.get() {
        Stage::Editing => view! {
            <form on:submit=move |event: SubmitEvent| { event.prevent_default(); preview() }>
                <h2 id="plan-title">{form.read_value().title.clone()}</h2>
                <div class="inputs">{form.read_value().inputs.iter().map(|input| input.view(&values.read_value())).collect_view()}</div>
                {move || failure.get().map(|error| notice("bad", explained(&error)))}
                <footer>
                    {cancel()}
                    <button class="primary" disabled=is_previewing>{move || if is_previewing.get() { "Looking…" } else { "Preview" }}</button>
                </footer>
            </form>
        }
        .into_any(),
        Stage::Preview(plan) => {
            let (typed, needed) = (RwSignal::new(String::new()), plan.confirmation.clone());
            let confirmation = needed.clone().map(|name| view! {
                <label>
                    <span>"Type " <b class="mono">{name}</b> " to confirm"</span>
                    <input aria-label="Confirmation" autocomplete="off" spellcheck="false" bind:value=typed />
                </label>
            });
            let class = if needed.is_some() { "primary danger" } else { "primary" };
            let is_blocked = move || is_applying.get() || needed.as_ref().is_some_and(|name| typed.read().trim() != name.trim());
            let (shown, total) = (plan.clone(), plan.steps.len());
let running = move || progress.get().filter(|_| is_applying.get()).map(|done| view! {
                    <progress max=total value=done aria-label="Progress"></progress>
                    <span class="muted">{format!("{done} of {total}")}</span>
                    <button type="button" disabled=is_stopping on:click=move |_| is_stopping.set(true)>"Stop"</button>
                });
            view! {
                <h2 id="plan-title" tabindex="-1" node_ref=focused()>{shown.title.clone()}</h2>
                <p class="muted">"On " <b>{cluster.name()}</b> ". Nothing is changed until you apply it."</p>
                {steps(&shown.steps, &[])}
                {shown.warnings.iter().map(|warning| notice("warn", warning)).collect_view()}
                {details(&shown)}
                <form on:submit=move |event: SubmitEvent| { event.prevent_default(); apply(plan.clone()) }>
                    {confirmation}
                        <footer>
                            {running}
                        {cancel()} {back()}
                        <button class=class disabled=is_blocked>{move || if is_applying.get() { "Applying…" } else { "Apply" }}</button>
                    </footer>
                </form>
            }
            .into_any()
        }
        Stage::Applied(plan, outcomes, action, id) => view! {
            <h2 id="plan-title" tabindex="-1" node_ref=focused()>{plan.title.clone()}</h2>
            {steps(&plan.steps, &outcomes)}
            <h3>"On the wire"</h3>
            {conversation::exchanges(action.exchanges().into_iter().take(100).collect())}
            <footer>
                {(!outcomes.iter().all(Outcome::is_done)).then(back)}
                    {plan.undo(&outcomes).map(|undo| view! { <button on:click=move |_| cluster.dialog.set(Some(Form::of(undo.clone()).settling(id)))>"Undo"</button> })}
                <button class="primary" on:click=move |_| close()>"Close"</button>
            </footer>
        }
        .into_any(),
    }
    };
    view! {
        <dialog node_ref=element aria-labelledby="plan-title" class:wide=move || !matches!(*stage.read(), Stage::Editing) on:close=closed>
            {body}
        </dialog>
    }
    .into_any()
}

/// Each stage replaces the button that had the focus.
fn focused() -> NodeRef<html::H2> {
    let heading = NodeRef::<html::H2>::new();
    heading.on_load(|heading| drop(heading.focus()));
    heading
}

pub fn steps(steps: &[Step], outcomes: &[Outcome]) -> AnyView {
    let result = |outcome: &Outcome| {
        let (class, label, why) = match outcome {
            Outcome::Done { read_back: true } => ("badge good", "Done", "Read back from the cluster.".to_owned()),
            Outcome::Done { read_back: false } => ("badge warn", "Accepted", "A read has not shown it yet.".into()),
            Outcome::Refused(error) => ("badge bad", "Refused", explained(error)),
            Outcome::Unknown(error) => (
                "badge warn",
                "Unknown",
                format!("{} It may still happen: look before you try again.", explained(error)),
            ),
        };
        view! { <td><span class=class>{label}</span> " " {why}</td> }
    };
    let row = |(index, step): (usize, &Step)| {
        let Step { subject, before, after } = step.clone();
        view! { <tr><th scope="row">{subject}</th><td class="muted">{before}</td><td>{after}</td>{outcomes.get(index).map(result)}</tr> }
    };
    let mut shown = Vec::from_iter(steps.iter().enumerate());
    if steps.len() > SHOWN_STEPS {
        shown.sort_by_key(|(index, _)| outcomes.get(*index).is_some_and(Outcome::is_done));
    }
    view! {
        <div class="steps" tabindex="0">
            <table>
                <thead><tr><th>"What"</th><th>"Before"</th><th>"After"</th>{(!outcomes.is_empty()).then(|| view! { <th>"Outcome"</th> })}</tr></thead>
                <tbody>{shown.into_iter().take(SHOWN_STEPS).map(row).collect_view()}</tbody>
            </table>
        </div>
        {(steps.len() > SHOWN_STEPS).then(|| notice("info", format!("These are {SHOWN_STEPS} of {}.", units::plural(steps.len(), "step"))))}
    }
    .into_any()
}

fn details(plan: &Plan) -> AnyView {
    let request = |Rehearsed { broker, kind, frame }: Rehearsed| {
        let is_open = RwSignal::new(false);
        let encoding = if kind.is_flexible() { "flexible" } else { "classic" };
        view! {
            <details on:toggle=move |_| is_open.set(true)>
                <summary>{format!("{kind} to broker {broker}, {encoding}, {}", units::plural(frame.len(), "byte"))}</summary>
                {move || is_open.get().then(|| view! { <Inspector frame=frame.clone() kind /> })}
            </details>
        }
    };
    let command = plan.command.clone();
    view! {
        {plan.requests.iter().take(100).cloned().map(request).collect_view()}
        <details>
            <summary>"The same with Apache Kafka's tools"</summary>
            <pre class="command">{command.clone()}</pre>
            {copy_button("Copy command", move || Ok(command.clone()))}
            {plan.file.clone().map(|(name, contents)| { let label = format!("Save {name}"); view! { " " <button class="small" on:click=move |_| browser::download(&name, &contents)>{label}</button> } })}
        </details>
    }
    .into_any()
}
