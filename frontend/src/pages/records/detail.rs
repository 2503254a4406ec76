//! One record, opened.

use std::sync::Arc;

use kwire_shared::{
    admin::fetch,
    client::Partition,
    records::{
        Found, Status,
        compare::{Difference, differences},
        mask::is_marked,
    },
    units,
};
use leptos::{html, prelude::*, task::spawn_local};

use super::Place;
use crate::{
    components::{copy_button, json::Tools, notice},
    features::{
        inspector::Inspector,
        record::{as_stored, beginning, contents},
        trouble::explained,
    },
    platform::{browser, router},
    state::route::Page,
};

const SHOWN_DIFFERENCES: usize = 500;
const MAX_LINKED_BYTES: usize = 2000;

/// What the page around it offers for a record.
#[derive(Clone, Copy, Default)]
pub struct Offers {
    /// `None` where nothing may be produced.
    pub resend: Option<Callback<Arc<Found>>>,
    /// The record that others are compared with.
    pub pinned: Option<RwSignal<Option<Arc<Found>>>>,
    /// For the fields of the value.
    pub tools: Tools,
}

pub fn view(place: Place, found: Arc<Found>, Offers { resend, pinned, tools }: Offers) -> AnyView {
    let (partition, offset) = (found.record.partition, found.record.offset);
    let href = place.cluster.href(Page::Record(place.topic.get_value(), partition, offset));
    let link = browser::absolute(&href);
    let can_resend = matches!(found.record.status, Status::Data | Status::Aborted)
        && !found.is_cut()
        && !is_marked(&found.record.headers);
    let (own, shows_bytes) = (StoredValue::new(found.clone()), RwSignal::new(false));
    let stored = as_stored(place.setup(), &found);
    let resend = resend.filter(|_| can_resend).map(|resend| {
        view! {
            <button class="small" on:click=move |_| resend.run(own.get_value())>
                "Edit and resend"
            </button>
        }
    });
    let follow = found.record.key.is_some().then(|| follow_link(place, &found.key.text));
    view! {
        <section class="record" aria-label="Record">
            <div class="heading">
                <h2>
                    <a href=href>{name(&found)}</a>
                </h2>
                <span class="actions">
                    {copy_button("Copy its link", move || Ok(link.clone()))} {follow}
                    {pinned.map(|pinned| pin_button(own, pinned))} {resend}
                    <button
                        class="small quiet"
                        aria-expanded=move || shows_bytes.get().to_string()
                        on:click=move |_| shows_bytes.update(|it| *it = !*it)
                    >
                        "See the bytes"
                    </button>
                </span>
            </div>
            {move || shows_bytes.get().then(|| untrack(|| bytes(place, partition, offset)))}
            {move || pinned?.get().filter(|other| *other != found).map(|other| compared([&other, &found]))}
            {contents(place.cluster, &own.read_value(), stored, tools)}
        </section>
    }
    .into_any()
}

fn name(found: &Found) -> String {
    format!("Partition {}, offset {}", found.record.partition, found.record.offset)
}

fn follow_link(place: Place, key: &str) -> impl IntoView + use<> {
    let href = router::with_param(place.cluster.href(Page::Find), "key", key);
    let href = router::with_param(href, "topics", &place.topic.read_value());
    (key.len() <= MAX_LINKED_BYTES).then(|| {
        view! {
            <a class="button small" href=href>
                "Follow this key"
            </a>
        }
    })
}

fn pin_button(own: StoredValue<Arc<Found>>, pinned: RwSignal<Option<Arc<Found>>>) -> impl IntoView {
    let is_pinned = move || pinned.read().as_ref() == Some(&*own.read_value());
    view! {
        <button
            class="small"
            title="Each record that you open next is compared with this one"
            aria-pressed=move || is_pinned().to_string()
            on:click=move |_| pinned.set((!untrack(is_pinned)).then(|| own.get_value()))
        >
            "Compare"
        </button>
    }
}

/// Says which record others are compared with, also when that is on another page.
pub fn pin_notice(pinned: RwSignal<Option<Arc<Found>>>) -> impl IntoView {
    move || {
        pinned.get().map(|found| {
            view! {
                <p class="notice info" role="status">
                    {format!("{} is held for comparing. Open another record to see how it differs. ", name(&found))}
                    <button class="small" on:click=move |_| pinned.set(None)>
                        "Stop comparing"
                    </button>
                </p>
            }
        })
    }
}

fn compared(records: [&Found; 2]) -> AnyView {
    let all = differences(records);
    if all.is_empty() {
        return notice(
            "good",
            format!("Its key, value and headers are the same as in {}.", name(records[0]).to_lowercase()),
        );
    }
    let side = |text: &Option<String>| match text {
        Some(text) => view! { <td class="mono">{beginning(text, 5000)}</td> }.into_any(),
        None => view! { <td class="muted">"absent"</td> }.into_any(),
    };
    let row = |Difference { field, sides, .. }: &Difference| {
        view! {
            <tr>
                <th scope="row" class="mono">
                    {field.clone()}
                </th>
                {sides.each_ref().map(side)}
            </tr>
        }
    };
    let cut = if all.len() > SHOWN_DIFFERENCES {
        format!(", of which these are the first {SHOWN_DIFFERENCES}")
    } else {
        String::new()
    };
    view! {
        <h3>{units::plural(all.len(), "difference")} {cut}</h3>
        <div class="steps" tabindex="0">
            <table aria-label="Differences">
                <thead>
                    <tr>
                        <th>"Field"</th>
                        <th>{name(records[0])}</th>
                        <th>"This record"</th>
                    </tr>
                </thead>
                <tbody>{all.iter().take(SHOWN_DIFFERENCES).map(row).collect_view()}</tbody>
            </table>
        </div>
    }
    .into_any()
}

/// The broker's reply that holds the record, right under the button.
fn bytes(place: Place, partition: i32, offset: i64) -> AnyView {
    let (exchange, element) = (RwSignal::new(None), NodeRef::<html::Div>::new());
    let (client, partition) =
        (place.cluster.begin("Fetch one record"), Partition::new(place.topic.get_value(), partition));
    spawn_local(async move {
        exchange.try_set(Some(fetch::exchange_with(&client, partition, offset).await));
        browser::painted().await;
        element.try_get_untracked().flatten().into_iter().for_each(|it| browser::bring_into_view(&it));
    });
    let content = move || match exchange.get().map(|it| it.and_then(|it| Ok((it.reply.clone()?, it.kind)))) {
        None => view! { <p class="muted">"Fetching…"</p> }.into_any(),
        Some(Ok((frame, kind))) => {
            view! { <Inspector kind=kind.answered_by(&frame) frame=frame.clone() record=offset /> }.into_any()
        }
        Some(Err(error)) => notice("bad", explained(&error)),
    };
    view! { <div node_ref=element>{content}</div> }.into_any()
}
