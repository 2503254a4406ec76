//! Records that come from elsewhere, a topic or a file, and the choice of what they keep.

use std::sync::Arc;

use kwire_shared::{
    admin::produce::Produce,
    client::Topic,
    records::{Codec, Found, NewRecord, Status},
    text::Imported,
    units::plural,
};

use crate::components::form::{Form, Input, Values};

const KEPT: &str = "As they are";

fn choices(keeps_partitions: bool, keeps_times: bool, hint: &'static str) -> Vec<Input> {
    let choice = |label, other: &str, keeps: bool, hint| {
        Input::one_of(label, vec![other.into(), KEPT.into()], if keeps { KEPT } else { other }, hint)
    };
    vec![
        choice("Partitions", "By key", keeps_partitions, hint),
        choice("Timestamps", "Now", keeps_times, "Records with old timestamps may be deleted by retention at once."),
    ]
}

fn as_chosen(values: &Values, records: impl Iterator<Item = NewRecord>) -> Vec<NewRecord> {
    let [keeps_partitions, keeps_times] = ["Partitions", "Timestamps"].map(|label| values.text(label) == KEPT);
    let chosen = |record: NewRecord| NewRecord {
        partition: record.partition.filter(|_| keeps_partitions),
        timestamp: record.timestamp.filter(|_| keeps_times),
        ..record
    };
    records.map(chosen).collect()
}

pub fn shown(found: Vec<Arc<Found>>) -> Form {
    let topic = Input::line(
        "Topic",
        "",
        "Keys, values and headers go byte for byte. Aborted records and markers are left out.",
    );
    let inputs = [vec![topic], choices(false, false, "")].concat();
    Form::new(format!("Copy {}", plural(found.len(), "record")), inputs, move |values| {
        let data = found.iter().map(|found| found.record.clone()).filter(|record| record.status == Status::Data);
        let records = data.map(|it| NewRecord {
            partition: Some(it.partition),
            timestamp: it.timestamp,
            key: it.key,
            value: it.value,
            headers: it.headers,
        });
        Ok(Produce::new(values.text("Topic"), as_chosen(values, records), Codec::None))
    })
}

/// It asks first where the file's partitions are not those of the topic.
pub fn imported(topic: &Topic, records: Imported<Vec<NewRecord>>, codec: Codec) -> Form {
    let last = records.value.iter().filter_map(|record| record.partition).max();
    let fits = last.is_none_or(|last| last as i64 + 1 == topic.partitions.len() as i64);
    let hint = if fits {
        ""
    } else {
        "The file's partitions are not this topic's. By key spreads records as a producer would."
    };
    let (name, title) = (topic.name.to_string(), format!("Import {}", plural(records.value.len(), "record")));
    let mut form = Form::new(title, choices(fits, true, hint), move |values| {
        Ok(Produce::new(&name, as_chosen(values, values.noted(records.clone()).into_iter()), codec))
    });
    form.is_ready = fits;
    form
}
