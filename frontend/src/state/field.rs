//! One input of a form, with what has been typed into it.

use std::{ops::RangeInclusive, str::FromStr, sync::Arc};

use kwire_shared::{client::Error, text::Imported, units};
use leptos::prelude::*;

use crate::platform::browser;

/// Says what is wrong with a text that is not empty.
type Check = Arc<dyn Fn(&str) -> Result<(), String> + Send + Sync>;
/// Is called when the field is drawn, and may begin to read the cluster. It gives `None` until it knows.
pub type Source = Arc<dyn Fn() -> Signal<Option<Vec<Suggestion>>> + Send + Sync>;

/// Clones share their value.
#[derive(Clone)]
pub struct Field {
    pub label: &'static str,
    pub kind: Kind,
    pub hint: &'static str,
    /// Stands after the box.
    pub unit: &'static str,
    pub value: ArcRwSignal<String>,
    pub source: Option<Source>,
    /// What it names, if that has to exist already: `topic`.
    pub noun: Option<&'static str>,
    check: Option<Check>,
    condition: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    initial: String,
    reading: ArcStoredValue<Reading>,
}

#[derive(Clone)]
pub enum Kind {
    Line,
    Secret,
    /// Text that can also be taken from a file.
    File,
    OneOf(Vec<String>),
    /// The value lists those that are ticked, with spaces between.
    SomeOf(Vec<String>),
    /// The value lists them, with spaces between.
    Names,
    /// The value is a number and its unit, as in `50 MiB`.
    Amount(Measure),
    /// The value is a time with its zone, or how long ago.
    Time,
    /// The value has a `key=value` on each line. This gives the field for a key's value.
    Pairs(Arc<dyn Fn(&str) -> Field + Send + Sync>),
}

/// What an amount is of.
#[derive(Clone, Copy)]
pub enum Measure {
    Size,
    Duration,
}

/// Something that can be picked.
#[derive(Clone, PartialEq)]
pub struct Suggestion {
    pub value: String,
    pub note: String,
}

/// What became of a field while a change was made from it.
#[derive(Default)]
pub(super) struct Reading {
    pub is_used: bool,
    /// How it was understood.
    pub notes: Vec<String>,
}

impl Suggestion {
    pub fn new(value: impl ToString, note: impl ToString) -> Self {
        Self { value: value.to_string(), note: note.to_string() }
    }
}

impl Measure {
    /// From the smallest, each with its worth.
    pub fn units(self) -> [(&'static str, i64); 5] {
        match self {
            Self::Size => [("bytes", 1), ("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30), ("TiB", 1 << 40)],
            Self::Duration => {
                [("ms", 1), ("seconds", 1000), ("minutes", 60_000), ("hours", 3_600_000), ("days", 86_400_000)]
            }
        }
    }

    /// The unit of an empty field. A number that is typed without a look at it is then large, and deletes nothing early.
    pub fn usual_unit(self) -> &'static str {
        match self {
            Self::Size => "MiB",
            Self::Duration => "days",
        }
    }

    pub fn parse(self, text: &str) -> Result<i64, String> {
        match self {
            Self::Size => units::parse_size(text),
            Self::Duration => units::parse_duration(text),
        }
    }
}

impl Field {
    fn new(label: &'static str, kind: Kind) -> Self {
        Self {
            label,
            kind,
            hint: "",
            unit: "",
            value: ArcRwSignal::default(),
            source: None,
            noun: None,
            check: None,
            condition: None,
            initial: String::new(),
            reading: ArcStoredValue::default(),
        }
    }

    pub fn line(label: &'static str) -> Self {
        Self::new(label, Kind::Line)
    }

    pub fn secret(label: &'static str) -> Self {
        Self::new(label, Kind::Secret)
    }

    pub fn file(label: &'static str) -> Self {
        Self::new(label, Kind::File)
    }

    pub fn names(label: &'static str) -> Self {
        Self::new(label, Kind::Names)
    }

    pub fn whole_number(label: &'static str, range: RangeInclusive<i64>) -> Self {
        Self::line(label).checked(move |text| match text.parse::<i64>() {
            Err(_) => Err(format!("{text:?} is not a whole number")),
            Ok(number) if number < *range.start() => {
                Err(format!("it has to be at least {}", units::count(*range.start())))
            }
            Ok(number) if number > *range.end() => Err(format!("it can be at most {}", units::count(*range.end()))),
            Ok(_) => Ok(()),
        })
    }

    pub fn amount(label: &'static str, measure: Measure) -> Self {
        Self::new(label, Kind::Amount(measure)).checked(move |text| measure.parse(text))
    }

    pub fn time(label: &'static str) -> Self {
        Self::new(label, Kind::Time).checked(browser::parse_time)
    }

    pub fn pairs(label: &'static str, value_field: impl Fn(&str) -> Self + Send + Sync + 'static) -> Self {
        Self::new(label, Kind::Pairs(Arc::new(value_field)))
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    pub fn initial(self, initial: impl ToString) -> Self {
        Self { value: ArcRwSignal::new(initial.to_string()), initial: initial.to_string(), ..self }
    }

    /// The same field, on a value that something else holds.
    pub fn bound_to(self, value: impl Into<ArcRwSignal<String>>) -> Self {
        Self { value: value.into(), ..self }
    }

    pub fn checked<T, E: ToString>(self, check: impl Fn(&str) -> Result<T, E> + Send + Sync + 'static) -> Self {
        Self { check: Some(Arc::new(move |text| check(text).map(drop).map_err(|it| it.to_string()))), ..self }
    }

    /// It is shown only while this holds, and is otherwise read as empty.
    pub fn when(self, condition: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.condition.clone();
        Self { condition: Some(Arc::new(move || earlier.as_ref().is_none_or(|holds| holds()) && condition())), ..self }
    }

    pub fn suggesting(self, source: impl Fn() -> Signal<Option<Vec<Suggestion>>> + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    pub fn suggesting_these(self, values: &'static [&'static str]) -> Self {
        self.suggesting(move || Signal::stored(Some(values.iter().map(|value| Suggestion::new(value, "")).collect())))
    }

    /// A name that is not among the suggestions is pointed out. The cluster has the last word.
    pub fn existing(self, noun: &'static str) -> Self {
        Self { noun: Some(noun), ..self }
    }

    pub fn is_shown(&self) -> bool {
        self.condition.as_ref().is_none_or(|holds| holds())
    }

    /// What is wrong with it as it stands.
    pub fn problem(&self) -> Option<String> {
        let (check, text) = (self.check.as_ref().filter(|_| self.is_shown())?, self.value.get());
        Some(text.trim()).filter(|text| !text.is_empty()).and_then(|text| check(text).err())
    }

    /// Whether somebody has put something of their own into it, and can see that.
    pub(super) fn is_typed(&self) -> bool {
        self.is_shown() && self.value.with_untracked(|text| !text.trim().is_empty() && *text != self.initial)
    }

    /// Gives what has become of it since the last call.
    pub(super) fn take_reading(&self) -> Reading {
        std::mem::take(&mut *self.reading.write_value())
    }

    pub fn verbatim(&self) -> String {
        self.reading.write_value().is_used = true;
        if self.is_shown() { self.value.get() } else { String::new() }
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
        self.number()?.ok_or_else(|| self.empty())
    }

    /// As [`Self::parsed`], for a field that cannot be left empty.
    pub fn required<T, E: ToString>(&self, parse: impl Fn(&str) -> Result<T, E>) -> Result<T, Error> {
        self.parsed(parse)?.ok_or_else(|| self.empty())
    }

    fn empty(&self) -> Error {
        Error::Invalid(format!("{} cannot be empty", self.label))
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

    pub fn when(self, condition: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { field: self.field.when(condition), ..self }
    }

    /// A condition for the fields that only some of the options need.
    pub fn is(&self, test: fn(T) -> bool) -> impl Fn() -> bool + Clone + Send + Sync + use<T>
    where
        T: Send + Sync,
    {
        let choice = self.clone();
        move || choice.field.is_shown() && test(choice.chosen())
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
