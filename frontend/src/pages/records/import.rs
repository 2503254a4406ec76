//! Records from a file. A small one is an ordinary plan, and a large one is copied as it is read.

use kwire_shared::{
    admin::{produce::Produce, transfer::Pieces},
    client::{Error, Topic},
    records::{NewRecord, files},
    text::Imported,
    units::plural,
};
use leptos::{prelude::*, task::spawn_local};

use super::{
    Place,
    copy::{Copying, Kept},
};
use crate::{
    components::file_button,
    platform::{browser, files::Upload},
    state::form::Form,
};

const MAX_HELD_BYTES: u64 = 16 << 20;

pub fn button(place: Place, copying: Copying, failure: RwSignal<Option<Error>>) -> AnyView {
    file_button("Import records", move |file| {
        let (cluster, topic) = (place.cluster, place.topic.get_value());
        let import = async move {
            if has_to_stream(&Upload(file.clone())).await? {
                copying.of_file(file);
                return Ok(());
            }
            let records = files::import_records(&browser::read_text(file).await?).map_err(Error::Invalid)?;
            cluster.dialog.set(Some(form(&*cluster.begin("Describe the topic").topic(&topic).await?, records)));
            Ok(())
        };
        failure.set(None);
        spawn_local(async move { _ = failure.try_set(import.await.err()) });
    })
}

/// One JSON list has no lines to go by, and is read whole.
async fn has_to_stream(file: &Upload) -> Result<bool, Error> {
    let is_list = |beginning: &[u8]| beginning.iter().find(|byte| b"[{".contains(byte)) == Some(&b'[');
    Ok(file.size() > MAX_HELD_BYTES && !is_list(&file.read(0..1024).await?))
}

/// It asks first where the file's partitions are not those of the topic.
fn form(topic: &Topic, records: Imported<Vec<NewRecord>>) -> Form {
    let last = records.value.iter().filter_map(|record| record.partition).max();
    let fits = last.is_none_or(|last| last as i64 + 1 == topic.partitions.len() as i64);
    let hint = if fits {
        ""
    } else {
        "The file's partitions are not this topic's. By key spreads records as a producer would."
    };
    let (name, title) = (topic.name.to_string(), format!("Import {}", plural(records.value.len(), "record")));
    let mut form = Form::new(title, Kept::new(fits, true, hint), move |kept| {
        let options = kept.options();
        let chosen = |record: NewRecord| NewRecord {
            partition: record.partition.filter(|_| options.keeps_partitions),
            timestamp: record.timestamp.filter(|_| options.keeps_times),
            ..record
        };
        Ok(Produce::new(&name, records.value.iter().cloned().map(chosen).collect(), options.codec))
    });
    (form.is_ready, form.notes) = (fits, records.notes);
    form
}
