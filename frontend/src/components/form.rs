//! A change's form, as data: its inputs, and how to make the change from what is in them.

use std::{
    collections::{HashMap, HashSet},
    str::FromStr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use kwire_shared::{admin::Change, client::Error, text::Imported};
use leptos::prelude::*;

use super::{file_button, select};
use crate::browser;

type Build = dyn Fn(&Values) -> Result<Change, Error> + Send + Sync;

#[derive(Clone)]
pub struct Form {
    pub title: String,
    pub inputs: Vec<Input>,
    build: Arc<Build>,
    /// Where to go once it is done, when the change removes what the page shows.
    pub then: Option<String>,
    /// The entry of the history that this undoes or finishes.
    pub settles: Option<i64>,
    /// Whether the inputs have good answers already, so that the dialog can open on the preview.
    pub is_ready: bool,
    /// Texts to show in the preview, each under its heading.
    pub exhibits: Vec<(String, String)>,
}

#[derive(Clone)]
pub struct Input {
    label: &'static str,
    kind: Kind,
    initial: String,
    hint: &'static str,
}

#[derive(Clone)]
enum Kind {
    Line,
    Secret,
    Lines,
    /// Text that can also be taken from a file.
    File,
    OneOf(Vec<String>),
    /// The value lists those that are ticked, with spaces between.
    SomeOf(Vec<String>),
}

/// What is in the inputs, by label.
#[derive(Clone)]
pub struct Values {
    texts: HashMap<&'static str, RwSignal<String>>,
    reading: Arc<Mutex<Reading>>,
}

/// What became of the inputs while a change was made from them.
#[derive(Default)]
struct Reading {
    used: HashSet<String>,
    notes: Vec<String>,
}

impl Form {
    pub fn new<C: Into<Change>>(
        title: impl Into<String>,
        inputs: Vec<Input>,
        build: impl Fn(&Values) -> Result<C, Error> + Send + Sync + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            is_ready: inputs.is_empty(),
            exhibits: Vec::new(),
            inputs,
            build: Arc::new(move |values| build(values).map(Into::into)),
            then: None,
            settles: None,
        }
    }

    /// A change that needs nothing typed.
    pub fn of(change: impl Into<Change>) -> Self {
        let change = change.into();
        Self::new("Preview", Vec::new(), move |_| Ok(change.clone()))
    }

    /// The change, and notes on how the inputs were understood. Something typed that the change has no use for is refused.
    pub fn read(&self, values: &Values) -> Result<(Change, Vec<String>), Error> {
        *values.reading() = Reading::default();
        let change = (self.build)(values)?;
        let Reading { used, notes } = std::mem::take(&mut *values.reading());
        let is_typed = |input: &&Input| {
            let text = values.texts[input.label].get_untracked();
            !text.trim().is_empty() && text != input.initial
        };
        match self.inputs.iter().filter(is_typed).find(|input| !used.contains(input.label)) {
            Some(Input { label, .. }) => Err(Error::Invalid(format!(
                "{label} is filled in, and would not be used with the other choices. Change those, or empty it"
            ))),
            None => Ok((change, notes)),
        }
    }

    pub fn then(self, href: String) -> Self {
        Self { then: Some(href), ..self }
    }

    pub fn settling(self, entry: i64) -> Self {
        Self { settles: Some(entry), ..self }
    }
}

impl Input {
    pub fn line(label: &'static str, initial: impl ToString, hint: &'static str) -> Self {
        Self { label, kind: Kind::Line, initial: initial.to_string(), hint }
    }

    pub fn lines(label: &'static str, hint: &'static str) -> Self {
        Self { kind: Kind::Lines, ..Self::line(label, "", hint) }
    }

    pub fn secret(label: &'static str, hint: &'static str) -> Self {
        Self { kind: Kind::Secret, ..Self::line(label, "", hint) }
    }

    pub fn file(label: &'static str, hint: &'static str) -> Self {
        Self { kind: Kind::File, ..Self::line(label, "", hint) }
    }

    pub fn choice(label: &'static str, options: &[&str], hint: &'static str) -> Self {
        Self::one_of(label, options.iter().map(|&option| option.into()).collect(), options[0], hint)
    }

    pub fn one_of(label: &'static str, options: Vec<String>, initial: impl ToString, hint: &'static str) -> Self {
        Self { kind: Kind::OneOf(options), ..Self::line(label, initial, hint) }
    }

    pub fn some_of(label: &'static str, options: Vec<String>) -> Self {
        Self { kind: Kind::SomeOf(options), ..Self::line(label, "", "") }
    }

    pub fn view(&self, values: &Values) -> AnyView {
        let (label, value) = (self.label, values.texts[self.label]);
        let control = match self.kind.clone() {
            Kind::Line => {
                view! { <input aria-label=label spellcheck="false" autocomplete="off" bind:value=value /> }.into_any()
            }
            Kind::Lines => {
                view! { <textarea aria-label=label rows="3" spellcheck="false" bind:value=value></textarea> }.into_any()
            }
            Kind::Secret => {
                view! { <input aria-label=label type="password" autocomplete="new-password" bind:value=value /> }
                    .into_any()
            }
            Kind::File => return file_input(label, self.hint, value),
            Kind::OneOf(options) => select(label, options, value.into(), move |option| value.set(option)),
            Kind::SomeOf(options) => {
                let boxes = options.into_iter().map(|option| tick_box(option, value)).collect_view();
                return view! { <fieldset><legend>{label}</legend>{boxes}</fieldset> }.into_any();
            }
        };
        view! { <label>{label} {control} <small>{self.hint}</small></label> }.into_any()
    }
}

fn file_input(label: &'static str, hint: &'static str, value: RwSignal<String>) -> AnyView {
    const MAX_BYTES: f64 = (16 << 20) as f64;
    let note = RwSignal::new(hint.to_owned());
    let read = move |file: web_sys::File| {
        leptos::task::spawn_local(async move {
            let text = if file.size() > MAX_BYTES {
                Err(format!("{} is over 16 MiB", file.name()))
            } else {
                browser::read_text(file).await
            };
            // What an earlier file left must not pass for this one.
            value.try_set(text.clone().unwrap_or_default());
            note.try_set(text.map_or_else(super::sentence, |_| hint.to_owned()));
        })
    };
    view! {
        <label>{label} <textarea aria-label=label class="mono" rows="6" spellcheck="false" bind:value=value></textarea> <small role="status">{note}</small></label>
        <div>{file_button("Open a file", read)}</div>
    }.into_any()
}

fn tick_box(option: String, value: RwSignal<String>) -> impl IntoView {
    let is_ticked = value.read_untracked().split(' ').any(|ticked| ticked == option);
    let label = option.clone();
    let toggle = move |event| {
        let old = value.get_untracked();
        let others = old.split_whitespace().filter(|other| *other != option);
        value.set(Vec::from_iter(others.chain(event_target_checked(&event).then_some(option.as_str()))).join(" "));
    };
    view! { <label class="tick"><input type="checkbox" checked=is_ticked on:change=toggle />{label}</label> }
}

impl Values {
    pub fn of(inputs: &[Input]) -> Self {
        let texts = inputs.iter().map(|input| (input.label, RwSignal::new(input.initial.clone())));
        Self { texts: texts.collect(), reading: Arc::default() }
    }

    fn reading(&self) -> MutexGuard<'_, Reading> {
        self.reading.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a file holds. Its notes go to the preview.
    pub fn noted<T>(&self, imported: Imported<T>) -> T {
        self.reading().notes.extend(imported.notes);
        imported.value
    }

    pub fn track(&self) {
        self.texts.values().for_each(Track::track);
    }

    pub fn text(&self, label: &str) -> String {
        self.verbatim(label).trim().to_owned()
    }

    pub fn verbatim(&self, label: &str) -> String {
        self.reading().used.insert(label.into());
        self.texts.get(label).map(|value| value.get_untracked()).unwrap_or_default()
    }

    /// Names with commas or spaces between.
    pub fn words(&self, label: &str) -> Vec<String> {
        self.text(label).split([',', ' ', '\n']).filter(|word| !word.is_empty()).map(String::from).collect()
    }

    /// `None` when it is left empty.
    pub fn parsed<T>(&self, label: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Option<T>, Error> {
        self.given(label)
            .map(|text| parse(&text).map_err(|reason| Error::Invalid(format!("{label}: {reason}"))))
            .transpose()
    }

    pub fn needed<T: FromStr>(&self, label: &str) -> Result<T, Error> {
        self.number(label)?.ok_or_else(|| Error::Invalid(format!("{label} cannot be empty")))
    }

    pub fn given(&self, label: &str) -> Option<String> {
        Some(self.text(label)).filter(|text| !text.is_empty())
    }

    /// `None` when it is left empty.
    pub fn number<T: FromStr>(&self, label: &str) -> Result<Option<T>, Error> {
        self.parsed(label, |text| text.parse().map_err(|_| format!("{text:?} is not a whole number that fits")))
    }
}
