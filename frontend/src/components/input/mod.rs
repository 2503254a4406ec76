//! A form's field, drawn.

mod amount;
mod combo;
mod pairs;
mod time;

use kwire_shared::text::has_word;
use leptos::prelude::*;

use self::combo::{About, Options};
use crate::{
    components::{file_button, select, sentence},
    platform::browser,
    state::field::{Field, Kind},
};

/// With its label, for as long as the form's other choices call for it.
pub fn input(field: &Field) -> AnyView {
    let field = StoredValue::new(field.clone());
    let is_shown = Memo::new(move |_| field.read_value().is_shown());
    (move || is_shown.get().then(|| untrack(|| labelled(&field.read_value())))).into_any()
}

fn labelled(field: &Field) -> AnyView {
    let (label, value) = (field.label, RwSignal::from(field.value.clone()));
    match field.kind.clone() {
        Kind::File => file_input(label, field.hint, value),
        Kind::Pairs(_) => pairs::pairs(field),
        Kind::SomeOf(options) => view! {
            <fieldset>
                <legend>{label}</legend>
                {options.into_iter().map(|option| tick_box(option, value)).collect_view()}
            </fieldset>
        }
        .into_any(),
        _ => view! {
            <div class="entry">
                <b aria-hidden="true">{label}</b>
                {control(field)}
            </div>
        }
        .into_any(),
    }
}

/// The box, its unit, and under them what is wrong with it or else its hint.
pub fn control(field: &Field) -> AnyView {
    let (Field { label, hint, unit, noun, .. }, value) = (field.clone(), RwSignal::from(field.value.clone()));
    let (options, own) = (field.source.as_ref().map(|source| source()), field.clone());
    let problem = Memo::new(move |_| own.problem().or_else(|| unknown(noun?, &own, options?)));
    let about = About { label, notes: combo::next_id(), is_invalid: Signal::derive(move || problem.read().is_some()) };
    let boxes = match (field.kind.clone(), options) {
        (Kind::Secret, _) => {
            view! { <input aria-label=label type="password" autocomplete="new-password" bind:value=value /> }.into_any()
        }
        (Kind::OneOf(options), _) => select(label, options, value.into(), move |option| value.set(option)),
        (Kind::Names, options) => combo::names(about, value, options.unwrap_or_default()),
        (Kind::Amount(measure), _) => amount::amount(about, value, measure),
        (Kind::Time, _) => time::time(about, value),
        (_, Some(options)) => combo::combo(about, value, options, Callback::new(move |text| value.set(text))),
        (_, None) => combo::plain(about, value),
    };
    let is_time = matches!(field.kind, Kind::Time);
    let note = move || {
        let reading = || is_time.then(|| time::reading(&value.read())).flatten();
        problem.get().map(sentence).or_else(reading).unwrap_or_else(|| hint.into())
    };
    view! {
        <div class="boxes">{boxes} {(!unit.is_empty()).then(|| view! { <span class="muted">{unit}</span> })}</div>
        <small id=format!("notes-{}", about.notes) class:problem=about.is_invalid aria-live="polite">
            {note}
        </small>
    }
    .into_any()
}

/// The beginning of a name that exists is no slip yet.
fn unknown(noun: &str, field: &Field, options: Options) -> Option<String> {
    let (options, text) = (options.read(), field.value.get());
    let options = options.as_ref()?;
    let names = match field.kind {
        // After a colon come a topic's partitions.
        Kind::Names => Vec::from_iter(
            text.split_whitespace().flat_map(|word| word.split(':').take(1)).flat_map(|it| it.split(',')),
        ),
        _ => vec![text.trim()],
    };
    let is_known = |name: &&str| {
        let word = name.to_lowercase();
        name.is_empty() || options.iter().any(|it| has_word(&it.value, &word))
    };
    names.into_iter().find(|name| !is_known(name)).map(|name| format!("no {noun} {name} is to be seen in the cluster"))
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
