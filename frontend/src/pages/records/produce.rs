//! The form for a new record, which stays filled in while its plan is previewed.

use std::sync::Arc;

use kwire_shared::{
    admin::{browse::Decoder, produce::Produce},
    client::Error,
    records::{
        Chunk, Codec, Data, Decoded, Found, NewRecord, files,
        work::{Answer, FORMATS, Format, Setup, Task},
        write_batch,
    },
};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use super::Place;
use crate::{
    components::{input::input, notice, select},
    features::{pickers, record::laid_out, trouble::explained},
    platform::{browser, worker::Worker},
    state::{
        field::{Choice, Field},
        form::Form,
    },
};

/// The key or the value.
#[derive(Clone, Copy)]
struct Part {
    text: RwSignal<String>,
    format: RwSignal<String>,
    is_null: RwSignal<bool>,
    /// What is being resent. Whatever of it is left alone keeps its bytes.
    original: StoredValue<Option<(Data, Decoded)>>,
}

impl Part {
    fn new(chosen: &Format, resent: Option<(&Option<Data>, &Decoded)>, is_null: bool) -> Self {
        let original = resent.and_then(|(data, decoded)| Some((data.clone()?, decoded.clone())));
        let (format, text) = original
            .as_ref()
            .map_or((chosen.name.clone(), String::new()), |(_, it)| (it.format.clone(), it.text.clone()));
        let format = if FORMATS[1..].contains(&format.as_str()) { format } else { "Text".into() };
        let is_null = resent.map_or(is_null, |_| original.is_none());
        Self {
            text: RwSignal::new(text),
            format: RwSignal::new(format),
            is_null: RwSignal::new(is_null),
            original: StoredValue::new(original),
        }
    }

    fn view(self, [title, format_label, null_label]: [&'static str; 3]) -> impl IntoView {
        // The form opens above a record that may be far down the page.
        let area = NodeRef::<leptos::html::Textarea>::new();
        area.on_load(|area| drop(area.focus()));
        let formats = FORMATS[1..].iter().map(|&name| name.to_owned()).collect();
        view! {
            <div class="inputs">
                <span class="actions">
                    <b>{title}</b>
                    {select(format_label, formats, self.format.into(), move |it| self.format.set(it))}
                    <label class="tick">
                        <input type="checkbox" bind:checked=self.is_null />
                        {null_label}
                    </label>
                </span>
                <textarea
                    aria-label=title
                    node_ref=area
                    class="mono"
                    rows="4"
                    spellcheck="false"
                    bind:value=self.text
                    on:input=move |_| self.is_null.set(false)
                ></textarea>
            </div>
        }
    }

    fn is_edited(self) -> bool {
        let shown = (!self.is_null.get()).then(|| self.text.get());
        shown != self.original.read_value().as_ref().map(|(_, decoded)| decoded.text.clone())
    }

    /// Follows the topic's format, unless it holds a record that was read in another.
    fn follow(self, chosen: &Format) {
        if FORMATS[1..].contains(&chosen.name.as_str()) && self.original.read_value().is_none() {
            self.format.set(chosen.name.clone());
        }
    }

    fn encoding(self, chosen: Format, subject: String) -> Encoding {
        let (text, name) = (self.text.get_untracked(), self.format.get_untracked());
        let is_same_format = |(_, was): &(Data, Decoded)| was.format == name || !FORMATS.contains(&was.format.as_str());
        match self.original.get_value().filter(is_same_format) {
            _ if self.is_null.get_untracked() => Encoding::Known(None),
            Some((data, was)) if was.text == text => Encoding::Known(Some(data)),
            was => {
                let schema_id = was.as_ref().and_then(|(_, decoded)| decoded.schema_id);
                let task = Task::Encode { format: Format { name, ..chosen }, text, subject, schema_id };
                Encoding::Due(Box::new(task), was.map(|(data, _)| data).unwrap_or_default())
            }
        }
    }
}

enum Encoding {
    Known(Option<Data>),
    /// The task that makes the bytes, and those that were edited.
    Due(Box<Task>, Data),
}

impl Encoding {
    async fn bytes(self, worker: &Worker) -> Result<Option<Data>, Error> {
        match self {
            Self::Known(data) => Ok(data),
            Self::Due(task, original) => match worker.ask(&task, &original.0).await? {
                Answer::Encoded(data) => Ok(Some(data)),
                _ => Err(Error::Missing),
            },
        }
    }
}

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

/// What else the form has, as it is typed.
struct Rest {
    headers: String,
    partition: String,
    time: String,
    codec: Codec,
}

async fn one_record(setup: Setup, [key, value]: [Encoding; 2], rest: Rest) -> Result<Form, Error> {
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let partition = given(&rest.partition).map(|it| it.parse().map_err(|_| format!("{it:?} is not a partition")));
    let partition = partition.transpose().map_err(Error::Invalid)?;
    let timestamp = given(&rest.time).map(|it| browser::parse_time(&it)).transpose().map_err(Error::Invalid)?;
    let headers = files::read_headers(&rest.headers).map_err(Error::Invalid)?;
    let (topic, worker) = (setup.topic.clone(), Worker::start(setup).await?);
    let record =
        NewRecord { partition, timestamp, key: key.bytes(&worker).await?, value: value.bytes(&worker).await?, headers };
    let exhibits = read_back(&worker, &record).await?;
    let mut form = Form::of(Produce::new(topic, vec![record], rest.codec));
    form.exhibits = exhibits;
    Ok(form)
}

pub fn view(place: Place, resent: Option<Arc<Found>>, close: Callback<()>) -> AnyView {
    let [key_format, value_format] = place.formats.get();
    let key = Part::new(&key_format, resent.as_ref().map(|it| (&it.record.key, &it.key)), true);
    let value = Part::new(&value_format, resent.as_ref().map(|it| (&it.record.value, &it.value)), false);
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
    Effect::new(move || [key, value].iter().zip(&place.formats.get()).for_each(|(part, chosen)| part.follow(chosen)));

    let codec_chosen =
        move || Codec::ALL.into_iter().find(|it| *codec.read_untracked() == it.name()).unwrap_or(Codec::None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let setup = place.setup();
        let parts = [
            key.encoding(setup.key.clone(), format!("{}-key", setup.topic)),
            value.encoding(setup.value.clone(), format!("{}-value", setup.topic)),
        ];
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
    let partition_field =
        pickers::partitions_of(Field::whole_number("Partition", 0..=i32::MAX.into()), move || topic.clone());
    let options = [
        partition_field.bound_to(partition).existing("partition").hint("Empty goes by the key."),
        Field::time("Timestamp").bound_to(time).hint("Empty is now."),
        Choice::one_of("Codec", Codec::ALL.map(|it| (it.name(), ()))).field.bound_to(codec),
    ];
    view! {
        <form class="panel padded" aria-label="Produce" on:submit=submit>
            <div class="sides">
                {key.view(["Key", "Key format", "No key"])} {value.view(["Value", "Value format", "Tombstone"])}
            </div>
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
