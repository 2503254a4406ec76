//! A form's field, drawn.

use leptos::prelude::*;

use crate::{
    components::{file_button, select, sentence},
    platform::browser,
    state::field::{Field, Kind},
};

pub fn input(field: &Field) -> AnyView {
    let (label, hint, value) = (field.label, field.hint, RwSignal::from(field.value.clone()));
    let control = match field.kind.clone() {
        Kind::Line => {
            view! { <input aria-label=label spellcheck="false" autocomplete="off" bind:value=value /> }.into_any()
        }
        Kind::Lines => {
            view! { <textarea aria-label=label rows="3" spellcheck="false" bind:value=value></textarea> }.into_any()
        }
        Kind::Secret => {
            view! { <input aria-label=label type="password" autocomplete="new-password" bind:value=value /> }.into_any()
        }
        Kind::File => return file_input(label, hint, value),
        Kind::OneOf(options) => select(label, options, value.into(), move |option| value.set(option)),
        Kind::SomeOf(options) => {
            let boxes = options.into_iter().map(|option| tick_box(option, value)).collect_view();
            return view! {
                <fieldset>
                    <legend>{label}</legend>
                    {boxes}
                </fieldset>
            }
            .into_any();
        }
    };
    view! { <label>{label} {control} <small>{hint}</small></label> }.into_any()
}

fn file_input(label: &'static str, hint: &'static str, value: RwSignal<String>) -> AnyView {
    const MAX_BYTES: f64 = (16 << 20) as f64;
    let note = RwSignal::new(hint.to_owned());
    let read = move |file: web_sys::File| {
        leptos::task::spawn_local(async move {
            let text = if file.size() > MAX_BYTES {
                Err(format!("{} is over 16 MiB", file.name()))
            } else {
                browser::read_text(file).await.map_err(|failure| failure.to_string())
            };
            // What an earlier file left must not pass for this one.
            value.try_set(text.clone().unwrap_or_default());
            note.try_set(text.map_or_else(sentence, |_| hint.to_owned()));
        })
    };
    view! {
        <label>
            {label} <textarea aria-label=label class="mono" rows="6" spellcheck="false" bind:value=value></textarea>
            <small role="status">{note}</small>
        </label>
        <div>{file_button("Open a file", read)}</div>
    }
    .into_any()
}

fn tick_box(option: String, value: RwSignal<String>) -> impl IntoView {
    let is_ticked = value.read_untracked().split(' ').any(|ticked| ticked == option);
    let label = option.clone();
    let toggle = move |event| {
        let old = value.get_untracked();
        let others = old.split_whitespace().filter(|other| *other != option);
        value.set(Vec::from_iter(others.chain(event_target_checked(&event).then_some(option.as_str()))).join(" "));
    };
    view! {
        <label class="tick">
            <input type="checkbox" checked=is_ticked on:change=toggle />
            {label}
        </label>
    }
}
