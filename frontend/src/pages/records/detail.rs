//! One record, opened.

use std::sync::Arc;

use kwire_shared::{
    admin::fetch,
    client::Partition,
    records::{Data, Decoded, Found, Header, Status, files},
    units,
};
use leptos::{prelude::*, task::spawn_local};

use super::Place;
use crate::{
    components::{copy_button, notice, sentence},
    features::{inspector::Inspector, trouble::explained},
};

/// A page lays out no more text than this in good time. Copying takes all of it.
const MAX_SHOWN_CHARS: usize = 200_000;

const MAX_SHOWN_HEADERS: usize = 500;

/// With a mark where it is cut.
pub fn beginning(text: &str, chars: usize) -> String {
    text.char_indices().nth(chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// A key or a value as it is laid out for reading.
pub fn laid_out(decoded: &Decoded) -> String {
    let text = beginning(&decoded.text, MAX_SHOWN_CHARS);
    if decoded.is_json { files::indented(&text) } else { text }
}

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
    let shown = |data: &Data| beginning(&files::header_text(&data.0), 2000);
    let more_headers = record.headers.len().checked_sub(MAX_SHOWN_HEADERS + 1);
    let can_resend = matches!(record.status, Status::Data | Status::Aborted) && !found.is_cut();
    let header = |Header { key, value }: &Header| {
        view! {
            <dt class="mono">{shown(key)}</dt>
            <dd class="mono">
                {value.as_ref().map_or_else(|| view! { <i>"null"</i> }.into_any(), |it| shown(it).into_any())}
            </dd>
        }
    };
    view! {
        <section class="panel padded record" aria-label="Record">
            <div class="heading">
                <h2>{format!("Partition {partition}, offset {offset}")}</h2>
                <span class="actions">
                    {resend
                        .filter(|_| can_resend)
                        .map(|resend| {
                            view! {
                                <button class="small" on:click=move |_| resend.run(())>
                                    "Edit and resend"
                                </button>
                            }
                        })} <button class="small" on:click=inspect>
                        "See the bytes"
                    </button>
                </span>
            </div>
            {part("Key", record.key.as_ref(), key)}
            {part("Value", record.value.as_ref(), value)}
            {(!record.headers.is_empty())
                .then(|| {
                    view! {
                        <h3>"Headers"</h3>
                        <dl>{record.headers.iter().take(MAX_SHOWN_HEADERS).map(header).collect_view()}</dl>
                    }
                })}
            {more_headers.map(|more| notice("info", format!("And {} more, which an export has.", more + 1)))}
        </section>
        {bytes}
    }
    .into_any()
}

fn part(title: &'static str, data: Option<&Data>, decoded: &Decoded) -> AnyView {
    let Decoded { format, evidence, text, problem, .. } = decoded.clone();
    let Some(data) = data else { return view! { <h3>{title} " is null"</h3> }.into_any() };
    let shown = laid_out(decoded);
    view! {
        <h3>
            {title} <span class="badge">{format}</span> {format!("{}. {evidence}.", units::size(data.0.len() as i64))}
            {copy_button("Copy", move || Ok(text.clone()))}
        </h3>
        {problem.map(|problem| notice("warn", sentence(problem)))}
        <pre tabindex="0">{shown}</pre>
    }
    .into_any()
}
