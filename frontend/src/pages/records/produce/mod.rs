//! The form for a new record, which stays filled in while its plan is previewed.

mod encoding;
mod part;

use std::sync::Arc;

use kwire_shared::{
    admin::{browse::Decoder, produce::Produce},
    client::Error,
    records::{Chunk, Codec, Data, Decoded, Found, Header, NewRecord, files, framing::Side, work::Setup, write_batch},
};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use self::{encoding::Encoding, part::Part};
use super::Place;
use crate::{
    components::{input::input, notice},
    features::{pickers, record::laid_out, trouble::explained},
    platform::{browser, worker::Worker},
    state::{
        field::{Choice, Field},
        form::Form,
    },
};

/// The key and the value as this page will show them once they are written.
async fn read_back(worker: &Worker, record: &NewRecord) -> Result<Vec<(String, String)>, Error> {
    let batch = write_batch(std::slice::from_ref(record), Codec::None).map_err(|it| Error::Invalid(it.to_string()))?;
    let scanned = worker.scan(Chunk { partition: 0, offsets: 0..1, aborted: Vec::new() }, batch.into(), 1).await?;
    let Found { key, value, .. } = scanned.found.first().ok_or(Error::Missing)?;
    let exhibit = |name: &str, decoded: &Decoded| {
        let problem = decoded.problem.as_ref().map_or(String::new(), |problem| format!(": {problem}"));
        (format!("The {name}, as it will be read back ({}{problem})", decoded.format), laid_out(decoded))
    };
    Ok(Vec::from_iter(record.key.is_some().then(|| exhibit("key", key)).into_iter().chain([exhibit("value", value)])))
}

/// Makes the header that names this side's schema what it has to be. Gives a note if that takes another away.
fn set_header(headers: &mut Vec<Header>, side: Side, own: Option<Data>) -> Option<String> {
    let name = side.header();
    let others = headers.extract_if(.., |it| it.key.0 == name).filter(|it| it.value != own).count();
    headers.extend(own.map(|value| Header { key: name.as_bytes().into(), value: Some(value) }));
    (others > 0)
        .then(|| format!("The header {name} that was given is left out, since a schema was picked in its place."))
}

/// What else the form has, as it is typed.
struct Rest {
    headers: String,
    partition: String,
    time: String,
    codec: Codec,
}

async fn one_record(setup: Setup, [key, value]: [Result<Encoding, Error>; 2], rest: Rest) -> Result<Form, Error> {
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let partition = given(&rest.partition).map(|it| it.parse().map_err(|_| format!("{it:?} is not a partition")));
    let partition = partition.transpose().map_err(Error::Invalid)?;
    let timestamp = given(&rest.time).map(|it| browser::parse_time(&it)).transpose().map_err(Error::Invalid)?;
    let mut headers = files::read_headers(&rest.headers).map_err(Error::Invalid)?;
    let (topic, worker) = (setup.topic.clone(), Worker::start(setup).await?);
    let (key, value) = (key?.bytes(&worker).await?, value?.bytes(&worker).await?);
    let notes =
        [(Side::Key, key.header), (Side::Value, value.header)].map(|(side, own)| set_header(&mut headers, side, own?));
    let record = NewRecord { partition, timestamp, key: key.data, value: value.data, headers };
    let exhibits = read_back(&worker, &record).await?;
    let mut form = Form::of(Produce::new(topic, vec![record], rest.codec));
    (form.exhibits, form.notes) = (exhibits, notes.into_iter().flatten().collect());
    Ok(form)
}

pub fn view(place: Place, resent: Option<Arc<Found>>, close: Callback<()>) -> AnyView {
    let ([key, value], checker) =
        (Side::BOTH.map(|side| Part::new(place, side, resent.as_deref())), part::checker(place));
    let old_headers = resent.as_ref().map_or(&[][..], |it| &it.record.headers);
    let headers =
        RwSignal::new(files::header_lines(old_headers).unwrap_or_else(|| serde_json::json!(old_headers).to_string()));
    let old_partition = resent.map_or(String::new(), |it| it.record.partition.to_string());
    let partition = RwSignal::new(old_partition.clone());
    let (time, codec, failure) = (RwSignal::new(String::new()), RwSignal::new("none".to_owned()), RwSignal::new(None));
    // Another key belongs in its own partition.
    let has_new_key = Memo::new(move |_| key.is_edited());
    Effect::new(move || {
        let (from, to) = if has_new_key.get() { (old_partition.as_str(), "") } else { ("", old_partition.as_str()) };
        if *partition.read_untracked() == from {
            partition.set(to.into());
        }
    });
    Effect::new(move || [key, value].into_iter().for_each(Part::follow));

    let codec_chosen =
        move || Codec::ALL.into_iter().find(|it| *codec.read_untracked() == it.name()).unwrap_or(Codec::None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let setup = place.setup();
        let parts = untrack(|| [key, value].map(Part::encoding));
        let [headers, partition, time] = [headers, partition, time].map(|it| it.get_untracked());
        let form = one_record(setup, parts, Rest { headers, partition, time, codec: codec_chosen() });
        failure.set(None);
        spawn_local(async move {
            match form.await {
                Ok(form) => place.cluster.dialog.set(Some(form)),
                Err(error) => drop(failure.try_set(Some(error))),
            }
        });
    };
    let topic = place.topic.get_value();
    let partition_field = pickers::partitions_in(Field::whole_number("Partition", 0..=i32::MAX.into()), topic);
    let options = [
        partition_field.bound_to(partition).existing("partition").hint("Empty goes by the key."),
        Field::time("Timestamp").bound_to(time).hint("Empty is now."),
        Choice::one_of("Codec", Codec::ALL.map(|it| (it.name(), ()))).field.bound_to(codec),
    ];
    view! {
        <form class="panel padded" aria-label="Produce" on:submit=submit>
            <div class="sides">{key.view(checker)} {value.view(checker)}</div>
            <div class="inputs">
                <textarea
                    aria-label="Headers"
                    class="mono"
                    rows="3"
                    spellcheck="false"
                    placeholder="Headers, in order: name=value on each line, or a name alone for null"
                    bind:value=headers
                ></textarea>
            </div>
            <div class="question">{options.iter().map(input).collect_view()}</div>
            {move || failure.get().map(|error| notice("bad", explained(&error)))}
            <div class="actions">
                <button class="primary">"Preview"</button>
                <button type="button" on:click=move |_| close.run(())>
                    "Close the form"
                </button>
            </div>
        </form>
    }
    .into_any()
}
