//! The form for a new record, which stays filled in while its plan is previewed.

use std::sync::Arc;

use kwire_shared::{
    admin::produce::Produce,
    client::Error,
    records::{
        Codec, Data, Decoded, Found, NewRecord, files,
        work::{Answer, FORMATS, Format, Task},
    },
    text, units,
};
use leptos::{ev::SubmitEvent, prelude::*, task::spawn_local};

use super::Place;
use crate::{
    browser,
    components::{file_button, form::Form, notice, select, trouble::explained},
    worker::Worker,
};

/// The key or the value.
#[derive(Clone, Copy)]
struct Part {
    text: RwSignal<String>,
    format: RwSignal<String>,
    is_null: RwSignal<bool>,
    /// What is being resent. If its text is left alone its bytes go out again, since encoding need not give the same.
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
                    <label class="tick"><input type="checkbox" bind:checked=self.is_null />{null_label}</label>
                </span>
                <textarea aria-label=title node_ref=area class="mono" rows="4" spellcheck="false" bind:value=self.text on:input=move |_| self.is_null.set(false)></textarea>
            </div>
        }
    }

    /// The bytes, or the task that makes them.
    fn read(self, chosen: Format, subject: String) -> Result<Option<Data>, Box<Task>> {
        let (text, name, original) =
            (self.text.get_untracked(), self.format.get_untracked(), self.original.get_value());
        match original {
            _ if self.is_null.get_untracked() => Ok(None),
            Some((data, was))
                if was.text == text && (was.format == name || !FORMATS.contains(&was.format.as_str())) =>
            {
                Ok(Some(data))
            }
            was => Err(Box::new(Task::Encode {
                format: Format { name, ..chosen },
                text,
                subject,
                schema_id: was.and_then(|(_, it)| it.schema_id),
            })),
        }
    }
}

pub fn view(place: Place, resent: Option<Arc<Found>>, close: Callback<()>) -> AnyView {
    let [key_format, value_format] = place.formats.get();
    let key = Part::new(&key_format, resent.as_ref().map(|it| (&it.record.key, &it.key)), true);
    let value = Part::new(&value_format, resent.as_ref().map(|it| (&it.record.value, &it.value)), false);
    let old_headers = resent.as_ref().map_or(&[][..], |it| &it.record.headers);
    let headers =
        RwSignal::new(files::header_lines(old_headers).unwrap_or_else(|| serde_json::json!(old_headers).to_string()));
    let partition = RwSignal::new(resent.map_or(String::new(), |it| it.record.partition.to_string()));
    let (time, codec, failure) = (RwSignal::new(String::new()), RwSignal::new("none".to_owned()), RwSignal::new(None));

    let preview = move |records: futures::future::LocalBoxFuture<'static, Result<Vec<NewRecord>, Error>>| {
        let codec = Codec::ALL.into_iter().find(|it| *codec.read_untracked() == it.name()).unwrap_or(Codec::None);
        let topic = place.topic.get_value();
        failure.set(None);
        spawn_local(async move {
            match records.await {
                Ok(records) => place.cluster.dialog.set(Some(Form::of(Produce::new(topic, records, codec)))),
                Err(error) => drop(failure.try_set(Some(error))),
            }
        });
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let setup = place.setup();
        let parts = [
            key.read(setup.key.clone(), format!("{}-key", setup.topic)),
            value.read(setup.value.clone(), format!("{}-value", setup.topic)),
        ];
        let [headers, partition, time] =
            [headers, partition, time].map(|it| Some(it.get_untracked()).filter(|text| !text.trim().is_empty()));
        preview(Box::pin(async move {
            let partition = partition
                .map(|it| it.trim().parse().map_err(|_| Error::Invalid(format!("{it:?} is not a partition"))))
                .transpose()?;
            let timestamp = time.map(|it| units::parse_instant(&it)).transpose().map_err(Error::Invalid)?;
            let headers = files::read_headers(&headers.unwrap_or_default()).map_err(Error::Invalid)?;
            let worker = Worker::start(setup).await?;
            let encoded = async |part: Result<_, Box<Task>>| match part {
                Ok(data) => Ok::<_, Error>(data),
                Err(task) => {
                    if let Answer::Encoded(data) = worker.ask(&task, &[]).await? {
                        Ok(Some(data))
                    } else {
                        Err(Error::Missing)
                    }
                }
            };
            let [key, value] = parts;
            Ok(vec![NewRecord {
                partition,
                timestamp,
                key: encoded(key).await?,
                value: encoded(value).await?,
                headers,
            }])
        }));
    };
    let import = move |file| {
        preview(Box::pin(async {
            browser::read_file(file)
                .await
                .and_then(|it| files::read_json_lines(&text::decode(&it)))
                .map_err(Error::Invalid)
        }));
    };
    view! {
        <form class="panel padded" aria-label="Produce" on:submit=submit>
            <div class="sides">{key.view(["Key", "Key format", "No key"])} {value.view(["Value", "Value format", "Tombstone"])}</div>
            <div class="inputs">
                <textarea aria-label="Headers" class="mono" rows="3" spellcheck="false" placeholder="Headers, in order: name=value on each line, or a name alone for null" bind:value=headers></textarea>
            </div>
            {move || failure.get().map(|error| notice("bad", explained(&error)))}
            <div class="actions">
                <input aria-label="Partition" size="15" placeholder="Partition: by key" bind:value=partition />
                <input aria-label="Timestamp" placeholder="Timestamp: now" bind:value=time />
                <label class="tick">"Codec" {select("Codec", Codec::ALL.map(|it| it.name().to_owned()).to_vec(), codec.into(), move |it| codec.set(it))}</label>
                <button class="primary">"Preview"</button>
                {file_button("Or a JSON Lines file", import)}
                <button type="button" on:click=move |_| close.run(())>"Close the form"</button>
            </div>
        </form>
    }
    .into_any()
}
