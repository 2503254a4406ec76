//! The forms that change a group's offsets.

use kwire_shared::admin::groups::{DeleteOffsets, ResetOffsets, ResetTo, import_offsets};
use leptos::prelude::*;

use crate::{
    features::pickers,
    platform::browser,
    state::{
        field::{Choice, Field},
        form::{Fields, Form, fields},
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Earliest,
    Latest,
    Time,
    Offset,
    Back,
    Forward,
    Group,
}

/// Some topics, or some partitions of one.
struct Scope {
    topics: Field,
    partitions: Field,
}

impl Scope {
    fn new() -> Self {
        let topics = pickers::topics("Topics").hint("Empty takes all that have an offset.");
        let (named, counted) = (topics.value.clone(), topics.value.clone());
        let is_one = move || counted.with(|text| !text.is_empty() && !text.contains([' ', ':', ',']));
        let partitions = pickers::partitions_of(Field::names("Partitions"), move || named.get());
        Self { topics, partitions: partitions.hint("Empty takes all.").when(is_one) }
    }

    fn text(&self) -> String {
        match self.partitions.words().join(",") {
            indexes if indexes.is_empty() => self.topics.text(),
            indexes => format!("{}:{indexes}", self.topics.text()),
        }
    }
}

impl Fields for Scope {
    fn all(&self) -> Vec<Field> {
        vec![self.topics.clone(), self.partitions.clone()]
    }
}

/// Without an id it asks for one, which may be of a group that does not exist yet.
pub fn reset(id: Option<String>) -> Form {
    let targets = [
        ("Earliest", Target::Earliest),
        ("Latest", Target::Latest),
        ("A time", Target::Time),
        ("An offset", Target::Offset),
        ("Some records back", Target::Back),
        ("Some records forward", Target::Forward),
        ("Another group", Target::Group),
    ];
    let to = Choice::one_of("To", targets);
    let shift = Field::whole_number("By", 0..=i64::MAX).unit("records in each partition");
    let fields = fields! {
        group: id.is_none().then(|| pickers::group("Group")),
        to: to.clone(),
        time: Field::time("Time").when(to.is(|it| it == Target::Time)),
        offset: Field::whole_number("Offset", 0..=i64::MAX).when(to.is(|it| it == Target::Offset)),
        shift: shift.when(to.is(|it| matches!(it, Target::Back | Target::Forward))),
        other: pickers::group("Other group").existing("group").when(to.is(|it| it == Target::Group)),
        scope: Scope::new(),
    };
    Form::new("Reset offsets", fields, move |form| {
        let to = match form.to.chosen() {
            Target::Earliest => ResetTo::Earliest,
            Target::Latest => ResetTo::Latest,
            Target::Time => ResetTo::Time(form.time.required(browser::parse_time)?),
            Target::Offset => ResetTo::Offset(form.offset.needed()?),
            Target::Back => ResetTo::Shift(-form.shift.needed::<i64>()?),
            Target::Forward => ResetTo::Shift(form.shift.needed()?),
            Target::Group => ResetTo::Group(form.other.needed()?),
        };
        let typed = form.group.as_ref().map(Field::needed::<String>).transpose()?;
        Ok(ResetOffsets::new(typed.or(id.clone()).unwrap_or_default(), form.scope.text(), to))
    })
}

pub fn import(id: String) -> Form {
    let file = Field::file("Offsets")
        .hint("A CSV of topic,partition,offset, or what kafka-consumer-groups --describe prints.");
    Form::new("Import offsets", file, move |file| {
        Ok(ResetOffsets::new(&id, "", ResetTo::Exactly(file.imported(|text| import_offsets(text, &id))?)))
    })
}

pub fn delete(id: String) -> Form {
    Form::new("Delete offsets", Scope::new(), move |scope| Ok(DeleteOffsets::new(&id, scope.text())))
}
