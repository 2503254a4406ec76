//! Records that come from elsewhere, a topic or a file, and the choice of what they keep.

use std::sync::Arc;

use kwire_shared::{
    admin::produce::Produce,
    client::Topic,
    records::{Codec, Found, NewRecord, Status},
    text::Imported,
    units::plural,
};

use crate::{
    features::pickers,
    state::{
        field::{Choice, Field},
        form::{Fields, Form, fields},
    },
};

/// Whether records keep their partitions, and their timestamps.
struct Kept {
    partitions: Choice<bool>,
    times: Choice<bool>,
}

impl Kept {
    fn new(partitions: bool, times: bool, hint: &'static str) -> Self {
        let choice = |label, other| Choice::one_of(label, [(other, false), ("As they are", true)]);
        Self {
            partitions: choice("Partitions", "By key").initial(partitions).hint(hint),
            times: choice("Timestamps", "Now")
                .initial(times)
                .hint("Records with old timestamps may be deleted by retention at once."),
        }
    }

    fn of(&self, records: impl Iterator<Item = NewRecord>) -> Vec<NewRecord> {
        let (keeps_partitions, keeps_times) = (self.partitions.chosen(), self.times.chosen());
        let chosen = |record: NewRecord| NewRecord {
            partition: record.partition.filter(|_| keeps_partitions),
            timestamp: record.timestamp.filter(|_| keeps_times),
            ..record
        };
        records.map(chosen).collect()
    }
}

impl Fields for Kept {
    fn all(&self) -> Vec<Field> {
        vec![self.partitions.field.clone(), self.times.field.clone()]
    }
}

pub fn shown(found: Vec<Arc<Found>>) -> Form {
    let fields = fields! {
        topic: pickers::topic("Topic")
            .hint("Keys, values and headers go byte for byte. Aborted records and markers are left out."),
        kept: Kept::new(false, false, ""),
    };
    Form::new(format!("Copy {}", plural(found.len(), "record")), fields, move |form| {
        let data = found.iter().map(|found| found.record.clone()).filter(|record| record.status == Status::Data);
        let records = data.map(|it| NewRecord {
            partition: Some(it.partition),
            timestamp: it.timestamp,
            key: it.key,
            value: it.value,
            headers: it.headers,
        });
        Ok(Produce::new(form.topic.text(), form.kept.of(records), Codec::None))
    })
}

/// It asks first where the file's partitions are not those of the topic.
pub fn imported(topic: &Topic, records: Imported<Vec<NewRecord>>) -> Form {
    let last = records.value.iter().filter_map(|record| record.partition).max();
    let fits = last.is_none_or(|last| last as i64 + 1 == topic.partitions.len() as i64);
    let hint = if fits {
        ""
    } else {
        "The file's partitions are not this topic's. By key spreads records as a producer would."
    };
    let (name, title) = (topic.name.to_string(), format!("Import {}", plural(records.value.len(), "record")));
    let fields = fields! {
        kept: Kept::new(fits, true, hint),
        codec: Choice::one_of("Codec", Codec::ALL.map(|it| (it.name(), it))),
    };
    let mut form = Form::new(title, fields, move |form| {
        Ok(Produce::new(&name, form.kept.of(records.value.iter().cloned()), form.codec.chosen()))
    });
    (form.is_ready, form.notes) = (fits, records.notes);
    form
}
