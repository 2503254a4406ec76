//! The files that a plan ends with.

use leptos::prelude::*;

use crate::{
    components::{copy_button, tabs},
    platform::browser,
    state::form::Handout,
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
