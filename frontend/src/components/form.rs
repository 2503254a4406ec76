//! A change's form, as data: its inputs, and how to make the change from what is in them.

use std::{collections::HashMap, str::FromStr, sync::Arc};

use kwire_shared::{admin::Change, client::Error};
use leptos::prelude::*;

use super::select;

type Build = dyn Fn(&Values) -> Result<Change, Error> + Send + Sync;

#[derive(Clone)]
pub struct Form {
    pub title: &'static str,
    pub inputs: Vec<Input>,
    pub build: Arc<Build>,
    /// Where to go once it is done, when the change removes what the page shows.
    pub then: Option<String>,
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
    Lines,
    OneOf(Vec<String>),
    /// The value lists those that are ticked, with spaces between.
    SomeOf(Vec<String>),
}

/// What is in the inputs, by label.
#[derive(Clone)]
pub struct Values(HashMap<&'static str, RwSignal<String>>);

impl Form {
    pub fn new<C: Into<Change>>(
        title: &'static str,
        inputs: Vec<Input>,
        build: impl Fn(&Values) -> Result<C, Error> + Send + Sync + 'static,
    ) -> Self {
        Self { title, inputs, build: Arc::new(move |values| build(values).map(Into::into)), then: None }
    }

    /// A change that needs nothing typed.
    pub fn of(change: impl Into<Change>) -> Self {
        let change = change.into();
        Self::new("Preview", Vec::new(), move |_| Ok(change.clone()))
    }

    pub fn then(self, href: String) -> Self {
        Self { then: Some(href), ..self }
    }

    pub fn values(&self) -> Values {
        Values(self.inputs.iter().map(|input| (input.label, RwSignal::new(input.initial.clone()))).collect())
    }
}

impl Input {
    pub fn line(label: &'static str, initial: impl ToString, hint: &'static str) -> Self {
        Self { label, kind: Kind::Line, initial: initial.to_string(), hint }
    }

    pub fn lines(label: &'static str, hint: &'static str) -> Self {
        Self { kind: Kind::Lines, ..Self::line(label, "", hint) }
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
            Kind::OneOf(options) => select(label, options, value.into(), move |option| value.set(option)),
            Kind::SomeOf(options) => {
                let boxes = options.into_iter().map(|option| tick_box(option, value)).collect_view();
                return view! { <fieldset><legend>{label}</legend>{boxes}</fieldset> }.into_any();
            }
        };
        view! { <label>{label} {control} <small>{self.hint}</small></label> }.into_any()
    }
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
    pub fn text(&self, label: &str) -> String {
        self.0.get(label).map(|value| value.get_untracked().trim().to_owned()).unwrap_or_default()
    }

    pub fn given(&self, label: &str) -> Option<String> {
        Some(self.text(label)).filter(|text| !text.is_empty())
    }

    /// `None` when it is left empty.
    pub fn number<T: FromStr>(&self, label: &str) -> Result<Option<T>, Error> {
        let invalid = |text| Error::Invalid(format!("{label}: {text:?} is not a whole number that fits"));
        self.given(label).map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }
}
