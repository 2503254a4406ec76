//! The forms that change a group's offsets.

use kwire_shared::{
    admin::groups::{DeleteOffsets, ResetOffsets, ResetTo, import_offsets},
    client::Error,
    units,
};

use crate::{
    platform::browser,
    state::{
        field::{Choice, Field},
        form::{Form, fields},
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Earliest,
    Latest,
    Time,
    Offset,
    Shift,
    Group,
}

fn scope() -> Field {
    Field::line("Topics").hint("Such as orders payments:0,2-4. Empty takes all that have an offset.")
}

/// Without an id it asks for one, which may be of a group that does not exist yet.
pub fn reset(id: Option<String>) -> Form {
    let targets = [
        ("Earliest", Target::Earliest),
        ("Latest", Target::Latest),
        ("A time", Target::Time),
        ("An offset", Target::Offset),
        ("A shift", Target::Shift),
        ("Another group", Target::Group),
    ];
    let hint = "A time with its zone (2026-01-31 12:00 UTC, or +09:00) or how long ago (2h), an offset, a shift such as \
        -100, or a group's id.";
    let fields = fields! {
        group: id.is_none().then(|| Field::line("Group")),
        to: Choice::one_of("To", targets),
        value: Field::line("Value").hint(hint),
        topics: scope(),
    };
    Form::new("Reset offsets", fields, move |form| {
        let to = match form.to.chosen() {
            Target::Earliest => ResetTo::Earliest,
            Target::Latest => ResetTo::Latest,
            Target::Time => ResetTo::Time(time(&form.value.text())?),
            Target::Offset => ResetTo::Offset(form.value.needed()?),
            Target::Shift => ResetTo::Shift(form.value.needed()?),
            Target::Group => ResetTo::Group(form.value.needed()?),
        };
        let typed = form.group.as_ref().map(Field::needed::<String>).transpose()?;
        Ok(ResetOffsets::new(typed.or(id.clone()).unwrap_or_default(), form.topics.text(), to))
    })
}

/// A time, or how long ago.
fn time(text: &str) -> Result<i64, Error> {
    match units::parse_duration(text) {
        // A number with no unit is no duration here.
        Ok(ago) if text.ends_with(char::is_alphabetic) => Ok(browser::unix_ms().saturating_sub(ago)),
        _ => browser::parse_time(text).map_err(Error::Invalid),
    }
}

pub fn import(id: String) -> Form {
    let file = Field::file("Offsets")
        .hint("A CSV of topic,partition,offset, or what kafka-consumer-groups --describe prints.");
    Form::new("Import offsets", file, move |file| {
        Ok(ResetOffsets::new(&id, "", ResetTo::Exactly(file.imported(|text| import_offsets(text, &id))?)))
    })
}

pub fn delete(id: String) -> Form {
    Form::new("Delete offsets", scope(), move |topics| Ok(DeleteOffsets::new(&id, topics.text())))
}
