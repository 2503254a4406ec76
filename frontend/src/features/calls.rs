//! Requests to the schema registry and to Kafka Connect, with their replies.

use std::sync::Arc;

use kwire_shared::{client::HttpExchange, records::files};
use leptos::prelude::*;

use crate::{components::sentence, features::record::beginning};

const MAX_SHOWN_CHARS: usize = 100_000;

/// Each unfolds.
pub fn calls(all: Signal<Vec<Arc<HttpExchange>>>) -> AnyView {
    let folded = move |place: usize| {
        let call = Memo::new(move |_| all.read().get(place).map(|it| (it.request.clone(), it.reply.clone())));
        let title = move || call.get().map(|(request, _)| format!("{} /{}", request.method.name(), request.path));
        let status =
            move || call.get().map(|(_, reply)| reply.map_or(" no reply".into(), |it| format!(" {}", it.status)));
        let is_open = RwSignal::new(false);
        let contents = move || {
            let (request, reply) = call.get().filter(|_| is_open.get())?;
            let reply = reply.map_or_else(sentence, |it| {
                let text = beginning(&it.body, MAX_SHOWN_CHARS);
                if it.status == 200 { files::indented(&text) } else { text }
            });
            let sent = request.body.map(|body| beginning(&format!("{body:#}"), MAX_SHOWN_CHARS));
            Some(
                sent.into_iter()
                    .chain([reply])
                    .map(|text| {
                        view! {
                            <pre class="command" tabindex="0">
                                {text}
                            </pre>
                        }
                    })
                    .collect_view(),
            )
        };
        view! {
            <details on:toggle=move |_| is_open.set(true)>
                <summary>
                    <b>{title}</b>
                    <span class="muted">{status}</span>
                </summary>
                {contents}
            </details>
        }
    };
    view! {
        <div class="exchanges">
            <For each=move || 0..all.read().len() key=|place| *place children=folded />
        </div>
    }
    .into_any()
}
