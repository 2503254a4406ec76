//! The files that a plan gives: itself, and those that it ends with.

use std::sync::Arc;

use kwire_shared::{admin::Plan, plans::SavedPlan};
use leptos::prelude::*;

use crate::{
    components::{copy_button, notice, tabs},
    features::trouble::explained,
    platform::browser,
    state::{cluster::Cluster, form::Handout, task::Task},
};

pub fn view(files: Vec<Handout>) -> AnyView {
    let (chosen, labels) = (RwSignal::new(0), files.iter().map(|it| it.label.to_owned()).collect());
    let file = move || {
        let Handout { name, text, .. } = files.get(chosen.get())?.clone();
        let (copied, saved) = (text.clone(), text.clone());
        Some(view! {
            <pre class="command" tabindex="0">
                {text}
            </pre>
            {copy_button("Copy the file", move || Ok(copied.clone()))}
            " "
            <button class="small" on:click=move |_| browser::download(name, &saved)>
                {format!("Save {name}")}
            </button>
        })
    };
    view! {
        <section aria-label="Client file">
            <h3>"Client file. Take it now: kwire keeps no copy, and Kafka never gives a password back."</h3>
            {tabs(labels, chosen.into(), move |index| chosen.set(index))}
            {file}
        </section>
    }
    .into_any()
}

/// It shows nothing for a plan that holds secrets or records.
pub fn saving(cluster: Cluster, plan: Arc<Plan>) -> Option<AnyView> {
    plan.proposed()?;
    let (task, failure) = (Task::new(), RwSignal::new(None));
    let save = move |_| {
        let plan = plan.clone();
        task.run(async move {
            let saved = SavedPlan::of(&cluster.begin("Save the plan"), &plan, None).await;
            failure.set(saved.map(|saved| browser::download("plan.json", &saved.write())).err());
        });
    };
    let view = view! {
        <details>
            <summary>"Save it, to apply later or from a terminal"</summary>
            <p>
                "Drop the file on the page Cluster file, or run " <code>"kwire apply -f plan.json"</code>
                ". It is refused once the cluster has changed."
            </p>
            <button class="small" on:click=save>
                "Save plan.json"
            </button>
            {move || failure.get().map(|error| notice("bad", explained(&error)))}
        </details>
    };
    Some(view.into_any())
}
