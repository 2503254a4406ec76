//! How a topic's keys and values are read, where detection is not wanted.

use kwire_shared::records::work::{AUTO, FORMATS, Format, REGISTRY};
use leptos::{prelude::*, task::spawn_local};

use super::Place;
use crate::{
    components::{notice, select},
    features::record::{shares_formats, store_formats},
};

pub fn view(place: Place) -> AnyView {
    let drafts = place.formats.get().chosen.map(|Format { name, schema, message }| {
        [if name.is_empty() { AUTO.into() } else { name }, schema, message].map(RwSignal::new)
    });
    let side = |[name, schema, message]: [RwSignal<String>; 3],
                [title, schema_label, message_label]: [&'static str; 3]| {
        let is_any = move |names: &[&str]| names.contains(&name.read().as_str());
        view! {
            <div class="inputs">
                <label>
                    {title} {select(title, FORMATS.map(String::from).to_vec(), name.into(), move |it| name.set(it))}
                </label>
                <label hidden=move || {
                    !is_any(&["Avro", "Protobuf"])
                }>
                    {schema_label}
                    <textarea
                        aria-label=schema_label
                        class="mono"
                        rows="5"
                        spellcheck="false"
                        placeholder="The Avro schema, or the .proto. Protobuf can be read without one."
                        bind:value=schema
                    ></textarea>
                </label>
                <label hidden=move || {
                    !is_any(&["Protobuf", REGISTRY])
                }>{message_label} <input placeholder="The first Protobuf message" bind:value=message /></label>
            </div>
        }
    };
    let unstored = RwSignal::new(None);
    let apply = move |_| {
        let formats = drafts.map(|draft| draft.map(|it| it.get_untracked())).map(|[name, schema, message]| Format {
            name,
            schema,
            message,
        });
        place.formats.write().chosen = formats.clone();
        let topic = place.topic.get_value();
        spawn_local(async move { _ = unstored.try_set(store_formats(place.cluster, &topic, &formats).await.err()) });
    };
    let configured = |(side, format): (&str, Format)| {
        let name = format!("{} {}", format.name, format.message);
        (!format.name.is_empty())
            .then(|| notice("info", format!("Under {AUTO}, kwire.toml has {side} read as {}.", name.trim())))
    };
    let configured = ["keys", "values"].into_iter().zip(place.formats.get().configured).map(configured).collect_view();
    let reach =
        if shares_formats(place.cluster) { "It holds for the whole team." } else { "It holds in this browser." };
    view! {
        <section class="panel padded" aria-label="Formats">
            <div class="sides">
                {side(drafts[0], ["Read keys as", "Key schema", "Key message"])}
                {side(drafts[1], ["Read values as", "Value schema", "Value message"])}
            </div>
            {configured}
            <button on:click=apply>"Use for this topic"</button>
            " "
            <small>{reach}</small>
            {move || {
                unstored.get().map(|why| notice("warn", format!("This holds only until the page is left: {why}.")))
            }}
        </section>
    }
    .into_any()
}
