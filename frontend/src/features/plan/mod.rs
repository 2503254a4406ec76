//! The one dialog in which any change is filled in, previewed, applied and read back.

mod handouts;
mod proposing;
mod run;
mod steps;

use std::{collections::HashMap, sync::Arc};

use kwire_shared::{
    admin::{Difference, Outcome, Plan},
    effect::Thing,
    lab::Entry,
    plans,
};
use leptos::{
    ev::{self, SubmitEvent},
    html,
    prelude::*,
};

use self::run::{Applied, Run, Stage};
use crate::{
    components::{focused, input::input, notice, sentence},
    features::{calls::calls, conversation, keeping, owners, sequence, trouble::explained},
    platform::router,
    state::{cluster::Cluster, form::Form},
};

pub use self::steps::steps;

const SHOWN_DIFFERENCES: usize = 10;

#[component]
pub fn PlanDialog(cluster: Cluster) -> impl IntoView {
    on_cleanup(move || drop(cluster.dialog.try_set(None)));
    move || cluster.dialog.get().map(|form| untrack(|| Dialog::new(cluster, form).view()))
}

#[derive(Clone, Copy)]
struct Dialog {
    run: Run,
    form: StoredValue<Form>,

    /// How the inputs were understood.
    notes: StoredValue<Vec<String>>,
    element: NodeRef<html::Dialog>,
}

impl Dialog {
    fn new(cluster: Cluster, form: Form) -> Self {
        Self {
            run: Run::new(cluster, &form),
            form: StoredValue::new(form),
            notes: StoredValue::default(),
            element: NodeRef::new(),
        }
    }

    fn view(self) -> AnyView {
        self.element.on_load(|dialog| drop(dialog.show_modal()));
        if self.form.read_value().is_ready {
            self.preview();
        }
        let Run { stage, cluster, is_applying, .. } = self.run;
        // The page that it was opened from is gone. An outcome must still be seen.
        let back = window_event_listener(ev::popstate, move |_| {
            if !is_applying.get_untracked() {
                cluster.dialog.set(None);
            }
        });
        on_cleanup(move || back.remove());
        let body = move || match stage.get() {
            Stage::Editing => self.editing(),
            Stage::Preview(plan, differences) => self.previewed(plan, differences),
            Stage::Applied(applied) => self.applied(applied),
        };
        view! {
            <dialog
                node_ref=self.element
                aria-labelledby="plan-title"
                class:wide=move || !matches!(*stage.read(), Stage::Editing)
                on:close=move |_| self.closed()
            >
                {body}
            </dialog>
        }
        .into_any()
    }

    fn preview(self) {
        match untrack(|| self.form.read_value().read()) {
            Ok((change, notes)) => {
                self.notes.set_value(notes);
                self.run.preview(change);
            }
            Err(error) => self.run.failure.set(Some(error)),
        }
    }

    fn close(self) {
        self.element.get_untracked().into_iter().for_each(|dialog| dialog.close());
    }

    fn closed(self) {
        // A second Escape closes a dialog whatever the page says, and the outcome must still be seen.
        if self.run.is_applying.get_untracked() {
            return self.element.get_untracked().into_iter().for_each(|dialog| drop(dialog.show_modal()));
        }
        let is_done = matches!(&*self.run.stage.read_untracked(), Stage::Applied(it) if it.ending.outcomes.iter().all(Outcome::is_done));
        self.form.get_value().then.filter(|_| is_done).into_iter().for_each(|href| router::go(&href));
        self.run.cluster.dialog.set(None);
    }

    fn back_button(self) -> Option<impl IntoView> {
        let back = move |_| {
            self.run.failure.set(None);
            self.run.stage.set(Stage::Editing);
        };
        let has_inputs = !self.form.read_value().fields.is_empty();
        has_inputs.then(|| {
            view! {
                <button type="button" disabled=self.run.is_applying on:click=back>
                    "Back"
                </button>
            }
        })
    }

    fn cancel_button(self) -> impl IntoView {
        view! {
            <button type="button" disabled=self.run.is_applying on:click=move |_| self.close()>
                "Cancel"
            </button>
        }
    }

    fn editing(self) -> AnyView {
        let (form, Run { failure, is_previewing, .. }) = (self.form.read_value(), self.run);
        let submit = move |event: SubmitEvent| {
            event.prevent_default();
            self.preview();
        };
        view! {
            <form on:submit=submit>
                <h2 id="plan-title">{form.title.clone()}</h2>
                <div class="inputs">{form.fields.iter().map(input).collect_view()}</div>
                {move || failure.get().map(|error| notice("bad", explained(&error)))}
                <footer>
                    {self.cancel_button()} <button class="primary" disabled=is_previewing>
                        {move || if is_previewing.get() { "Looking…" } else { "Preview" }}
                    </button>
                </footer>
            </form>
        }
        .into_any()
    }

    fn previewed(self, plan: Arc<Plan>, differences: Vec<Difference>) -> AnyView {
        let exhibit = |(heading, text): &(String, String)| {
            view! {
                <h3>{heading.clone()}</h3>
                <pre class="command" tabindex="0">
                    {text.clone()}
                </pre>
            }
        };
        view! {
            <h2 id="plan-title" tabindex="-1" node_ref=focused()>
                {plan.title.clone()}
            </h2>
            {changed("The cluster has changed since the preview, so nothing was sent.", differences)}
            {self.form.read_value().proposal.clone().map(|it| proposing::origin(self.run.cluster, it))}
            {owners::notices(
                self.run.cluster,
                plan.demand().named(Thing::Topic).into_iter().map(String::from).collect(),
            )}
            <p class="muted">"On " <b>{self.run.cluster.name()}</b> ". Nothing is changed until you apply it."</p>
            {steps(&plan.steps, &[], &HashMap::new())}
            {self.form.read_value().exhibits.iter().map(exhibit).collect_view()}
            {self.notes.read_value().iter().map(|note| notice("info", note)).collect_view()}
            {steps::left_out(&plan)}
            {plan.warnings.iter().map(|warning| notice("warn", warning)).collect_view()}
            {self.form.get_value().study.map(|study| untrack(&*study))}
            {steps::details(&plan)}
            {handouts::saving(self.run.cluster, plan.clone())}
            {self.confirming(plan.clone())}
        }
        .into_any()
    }

    fn confirming(self, plan: Arc<Plan>) -> AnyView {
        let run = self.run;
        let (typed, lack) = (RwSignal::new(String::new()), run.lack(&plan));
        let (needed, is_barred) = (plan.confirmation.clone().filter(|_| lack.is_none()), lack.is_some());
        let can_propose = run.cluster.takes_proposals() && self.form.read_value().proposal.is_none();
        let proposing = can_propose.then(|| proposing::form(run.cluster, &plan, is_barred, move || self.close()));
        let confirmation = needed.clone().map(|name| {
            view! {
                <label>
                    <span>"Type " <b class="mono">{name}</b> " to confirm"</span>
                    <input aria-label="Confirmation" autocomplete="off" spellcheck="false" bind:value=typed />
                </label>
            }
        });
        let class = if needed.is_some() { "primary danger" } else { "primary" };
        let is_blocked = move || {
            is_barred || run.is_applying.get() || needed.as_ref().is_some_and(|name| typed.read().trim() != name.trim())
        };
        let (progress, trouble) = (self.progress(plan.steps.len()), self.trouble(plan.clone()));
        let submit = move |event: SubmitEvent| {
            event.prevent_default();
            run.apply(plan.clone());
        };
        view! {
            {lack.map(|lack| notice("warn", format!("To apply it takes {lack}.")))}
            {proposing}
            <form on:submit=submit>
                {confirmation}
                {move || {
                    run.failure.get().map(|error| notice("bad", format!("Nothing was sent. {}", explained(&error))))
                }} {trouble}
                <footer>
                    {progress} {self.cancel_button()} {self.back_button()} <button class=class disabled=is_blocked>
                        {move || if run.is_applying.get() { "Applying…" } else { "Apply" }}
                    </button>
                </footer>
            </form>
        }
        .into_any()
    }

    fn progress(self, total: usize) -> impl IntoView {
        let Run { so_far, is_applying, is_stopping, .. } = self.run;
        let done = move || so_far.read().as_ref().map_or(0, Vec::len);
        let is_running = Memo::new(move |_| is_applying.get() && so_far.read().is_some());
        move || {
            is_running.get().then(|| {
                view! {
                    <progress max=total value=done aria-label="Progress"></progress>
                    <span class="muted">{move || format!("{} of {total}", done())}</span>
                    <button type="button" disabled=is_stopping on:click=move |_| is_stopping.set(true)>
                        "Stop"
                    </button>
                }
            })
        }
    }

    /// The latest step of a running batch that went wrong.
    fn trouble(self, plan: Arc<Plan>) -> impl IntoView {
        move || {
            let so_far = self.run.so_far.read();
            plan.steps.iter().zip(so_far.as_ref()?).rev().find_map(|(step, outcome)| match outcome {
                Outcome::Refused(error) | Outcome::Unknown(error) => {
                    Some(notice("bad", format!("{}: {}", step.subject, explained(error))))
                }
                Outcome::Done { .. } => None,
            })
        }
    }

    fn applied(self, Applied { plan, ending, action }: Applied) -> AnyView {
        let plans::Applied { id, outcomes, unstored, .. } = ending;
        let cluster = self.run.cluster;
        let undo = plan.undo(&outcomes).map(|undo| {
            let open = move |_| cluster.dialog.set(Some(Form::of(undo.clone()).settling(id)));
            view! { <button on:click=open>"Undo"</button> }
        });
        let back = self.back_button().filter(|_| !outcomes.iter().all(Outcome::is_done));
        let unstored = unstored.map(|why| {
            notice(
                "warn",
                format!("This could not be kept in History: {why}. It can be undone only until this page is closed."),
            )
        });
        // The last step may have happened even if its reply was lost, and then this is the only copy of a password.
        let may_be_made = !matches!(outcomes.last(), Some(Outcome::Refused(_)));
        let handouts =
            self.form.get_value().handouts.filter(|_| may_be_made).map(|files| handouts::view(untrack(&*files)));
        let (title, left_out) = (plan.title.clone(), steps::left_out(&plan));
        let exchanges = action.exchanges();
        let has_exchanges = !exchanges.is_empty();
        let entries = move || exchanges.iter().map(|it| Entry::from(&**it)).collect();
        view! {
            <h2 id="plan-title" tabindex="-1" node_ref=focused()>
                {title}
            </h2>
            {move || steps(&plan.steps, &outcomes, &self.run.standing.read())}
            {left_out}
            {unstored}
            {keeping::failure("The proposal is still listed as being applied.", self.run.unsettled)}
            {handouts}
            <h3>"On the wire"</h3>
            {conversation::exchanges(action.exchanges().into_iter().take(100).collect())}
            {has_exchanges.then(|| sequence::folded("As a diagram", entries))}
            {calls(Signal::stored(action.calls()))}
            <footer>
                {back} {undo} <button class="primary" on:click=move |_| self.close()>
                    "Close"
                </button>
            </footer>
        }
        .into_any()
    }
}

fn changed(opening: &'static str, differences: Vec<Difference>) -> Option<AnyView> {
    let more = differences.len().checked_sub(SHOWN_DIFFERENCES + 1).map(|more| format!("And {} more.", more + 1));
    let lines = differences.iter().take(SHOWN_DIFFERENCES).map(sentence).chain(more);
    let lines = lines.map(|line| view! { <p>{line}</p> }).collect_view();
    let view = view! {
        <section class="notice bad" role="alert">
            <strong>{opening} " This is the plan as it is now."</strong>
            {lines}
        </section>
    };
    (!differences.is_empty()).then(|| view.into_any())
}
