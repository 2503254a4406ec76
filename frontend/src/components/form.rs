//! A change's form, as data: its inputs, and how to make the change from what is in them.

use std::{collections::HashMap, str::FromStr, sync::Arc};

use kwire_shared::{admin::Change, client::Error};
use leptos::prelude::*;

use super::{file_button, select};
use crate::browser;

type Build = dyn Fn(&Values) -> Result<Change, Error> + Send + Sync;

#[derive(Clone)]
pub struct Form {
    pub title: String,
    pub inputs: Vec<Input>,
    pub build: Arc<Build>,
    /// Where to go once it is done, when the change removes what the page shows.
    pub then: Option<String>,
    /// The entry of the history that this undoes or finishes.
    pub settles: Option<i64>,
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
pub struct Values(HashMap<&'static str, RwSignal<String>>);

impl Form {
    pub fn new<C: Into<Change>>(
        title: impl Into<String>,
        inputs: Vec<Input>,
        build: impl Fn(&Values) -> Result<C, Error> + Send + Sync + 'static,
    ) -> Self {
        Self {
            title: title.into(),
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
        let (label, value) = (self.label, values.0[self.label]);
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
            let bytes = if file.size() > MAX_BYTES {
                Err(format!("{} is over 16 MiB.", file.name()))
            } else {
                browser::read_file(file).await
            };
            match bytes {
                Ok(bytes) => value.try_set(kwire_shared::text::decode(&bytes)),
                Err(problem) => note.try_set(problem),
            };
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
        Self(inputs.iter().map(|input| (input.label, RwSignal::new(input.initial.clone()))).collect())
    }

    pub fn track(&self) {
        self.0.values().for_each(Track::track);
    }

    pub fn text(&self, label: &str) -> String {
        self.verbatim(label).trim().to_owned()
    }

    pub fn verbatim(&self, label: &str) -> String {
        self.0.get(label).map(|value| value.get_untracked()).unwrap_or_default()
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
