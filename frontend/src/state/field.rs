//! One input of a form, with what has been typed into it.

use std::str::FromStr;

use kwire_shared::{client::Error, text::Imported};
use leptos::prelude::*;

/// Clones share their value.
#[derive(Clone)]
pub struct Field {
    pub label: &'static str,
    pub kind: Kind,
    pub hint: &'static str,
    pub value: ArcRwSignal<String>,
    initial: String,
    reading: ArcStoredValue<Reading>,
}

#[derive(Clone)]
pub enum Kind {
    Line,
    Secret,
    Lines,
    /// Text that can also be taken from a file.
    File,
    OneOf(Vec<String>),
    /// The value lists those that are ticked, with spaces between.
    SomeOf(Vec<String>),
}

/// What became of a field while a change was made from it.
#[derive(Default)]
pub(super) struct Reading {
    pub is_used: bool,
    /// How it was understood.
    pub notes: Vec<String>,
}

impl Field {
    fn new(label: &'static str, kind: Kind) -> Self {
        let (value, reading) = (ArcRwSignal::default(), ArcStoredValue::default());
        Self { label, kind, hint: "", value, initial: String::new(), reading }
    }

    pub fn line(label: &'static str) -> Self {
        Self::new(label, Kind::Line)
    }

    pub fn lines(label: &'static str) -> Self {
        Self::new(label, Kind::Lines)
    }

    pub fn secret(label: &'static str) -> Self {
        Self::new(label, Kind::Secret)
    }

    pub fn file(label: &'static str) -> Self {
        Self::new(label, Kind::File)
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub fn initial(self, initial: impl ToString) -> Self {
        Self { value: ArcRwSignal::new(initial.to_string()), initial: initial.to_string(), ..self }
    }

    /// Whether somebody has put something of their own into it.
    pub(super) fn is_typed(&self) -> bool {
        self.value.with_untracked(|text| !text.trim().is_empty() && *text != self.initial)
    }

    /// Gives what has become of it since the last call.
    pub(super) fn take_reading(&self) -> Reading {
        std::mem::take(&mut *self.reading.write_value())
    }

    pub fn verbatim(&self) -> String {
        self.reading.write_value().is_used = true;
        self.value.get()
    }

    pub fn text(&self) -> String {
        self.verbatim().trim().to_owned()
    }

    /// `None` when it is left empty.
    pub fn given(&self) -> Option<String> {
        Some(self.text()).filter(|text| !text.is_empty())
    }

    /// Names with commas or spaces between.
    pub fn words(&self) -> Vec<String> {
        self.text().split([',', ' ', '\n']).filter(|word| !word.is_empty()).map(String::from).collect()
    }

    /// `None` when it is left empty.
    pub fn parsed<T, E: ToString>(&self, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>, Error> {
        let named = |reason: E| Error::Invalid(format!("{}: {}", self.label, reason.to_string()));
        self.given().map(|text| parse(&text).map_err(named)).transpose()
    }

    /// `None` when it is left empty.
    pub fn number<T: FromStr>(&self) -> Result<Option<T>, Error> {
        self.parsed(|text| text.parse().map_err(|_| format!("{text:?} is not a whole number that fits")))
    }

    pub fn needed<T: FromStr>(&self) -> Result<T, Error> {
        self.number()?.ok_or_else(|| Error::Invalid(format!("{} cannot be empty", self.label)))
    }

    /// What a file holds. The importer's notes go to the preview.
    pub fn imported<T>(&self, import: impl Fn(&str) -> Result<Imported<T>, Error>) -> Result<T, Error> {
        let Imported { value, notes, .. } = import(&self.verbatim())?;
        self.reading.write_value().notes.extend(notes);
        Ok(value)
    }
}

/// A field whose options each stand for a value.
#[derive(Clone)]
pub struct Choice<T> {
    pub field: Field,
    options: Vec<(String, T)>,
}

impl<T: Clone + PartialEq> Choice<T> {
    /// It begins on the first option. There has to be one.
    pub fn one_of(label: &'static str, options: impl IntoIterator<Item = (impl ToString, T)>) -> Self {
        let choice = Self::new(label, options, Kind::OneOf);
        Self { field: choice.field.initial(&choice.options[0].0), ..choice }
    }

    /// Tick boxes, whose names have no spaces.
    pub fn some_of(label: &'static str, options: impl IntoIterator<Item = (impl ToString, T)>) -> Self {
        Self::new(label, options, Kind::SomeOf)
    }

    fn new(
        label: &'static str,
        options: impl IntoIterator<Item = (impl ToString, T)>,
        kind: fn(Vec<String>) -> Kind,
    ) -> Self {
        let options = Vec::from_iter(options.into_iter().map(|(name, value)| (name.to_string(), value)));
        Self { field: Field::new(label, kind(options.iter().map(|(name, _)| name.clone()).collect())), options }
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { field: self.field.hint(hint), ..self }
    }

    pub fn initial(self, value: T) -> Self {
        let Some((name, _)) = self.options.iter().find(|(_, other)| *other == value) else { return self };
        Self { field: self.field.initial(name), ..self }
    }

    pub fn chosen(&self) -> T {
        let text = self.field.verbatim();
        self.options.iter().find(|(name, _)| *name == text).unwrap_or(&self.options[0]).1.clone()
    }

    pub fn ticked(&self) -> Vec<T> {
        let value = |word: String| self.options.iter().find(|(name, _)| *name == word).map(|(_, value)| value.clone());
        self.field.words().into_iter().filter_map(value).collect()
    }
}
