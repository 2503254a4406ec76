use std::sync::Arc;

use kwire_shared::{
    admin::fetch,
    client::Partition,
    records::{Data, Decoded, Found, Header, Status, files},
    units,
};
use leptos::{prelude::*, task::spawn_local};

use super::Place;
use crate::components::{copy_button, inspector::Inspector, notice, sentence, trouble::explained};

/// A page lays out no more text than this in good time. Copying takes all of it.
const MAX_SHOWN_CHARS: usize = 200_000;

pub fn view(place: Place, found: Arc<Found>, resend: Option<Callback<()>>) -> AnyView {
    let Found { record, key, value } = &*found;
    let (partition, offset) = (record.partition, record.offset);
    let exchange = RwSignal::new(None);
    let inspect = move |_| {
        let (client, partition) =
            (place.cluster.begin("Fetch one record"), Partition::new(place.topic.get_value(), partition));
        spawn_local(
            async move { drop(exchange.try_set(Some(fetch::exchange_with(&client, partition, offset).await))) },
        );
    };
    let bytes = move || match exchange.get()?.and_then(|it| Ok((it.reply.clone()?, it.kind))) {
        Ok((frame, kind)) => {
            Some(view! { <Inspector kind=kind.answered_by(&frame) frame=frame.clone() record=offset /> }.into_any())
        }
        Err(error) => Some(notice("bad", explained(&error))),
    };
    let shown =
        |data: &Data| str::from_utf8(&data.0).map_or_else(|_| format!("{:#x}", data.0), |text| format!("{text:.2000}"));
    let header = |Header { key, value }: &Header| view! { <dt class="mono">{shown(key)}</dt><dd class="mono">{value.as_ref().map_or_else(|| view! { <i>"null"</i> }.into_any(), |it| shown(it).into_any())}</dd> };
    view! {
        <section class="panel padded record" aria-label="Record">
            <div class="heading">
                <h2>{format!("Partition {partition}, offset {offset}")}</h2>
                <span class="actions">
                    {resend.filter(|_| matches!(record.status, Status::Data | Status::Aborted)).map(|resend| view! { <button class="small" on:click=move |_| resend.run(())>"Edit and resend"</button> })}
                    <button class="small" on:click=inspect>"See the bytes"</button>
                </span>
            </div>
            {part("Key", record.key.as_ref(), key)}
            {part("Value", record.value.as_ref(), value)}
            {(!record.headers.is_empty()).then(|| view! { <h3>"Headers"</h3><dl>{record.headers.iter().take(500).map(header).collect_view()}</dl> })}
        </section>
        {bytes}
    }
    .into_any()
}

fn part(title: &'static str, data: Option<&Data>, decoded: &Decoded) -> AnyView {
    let Decoded { format, evidence, text, is_json, problem, .. } = decoded.clone();
    let Some(data) = data else { return view! { <h3>{title} " is null"</h3> }.into_any() };
    let cut = String::from_iter(text.chars().take(MAX_SHOWN_CHARS));
    let shown =
        if is_json { files::indented(&cut) } else { cut.clone() } + if cut.len() < text.len() { "…" } else { "" };
    view! {
        <h3>{title} <span class="badge">{format}</span> {format!("{}. {evidence}.", units::size(data.0.len() as i64))} {copy_button("Copy", move || Ok(text.clone()))}</h3>
        {problem.map(|problem| notice("warn", sentence(problem)))}
        <pre tabindex="0">{shown}</pre>
    }
    .into_any()
}
