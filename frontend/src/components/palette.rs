//! Ctrl-K: jumps to any page, action, broker, topic or group.

use kwire_shared::admin::groups;
use leptos::{ev, html, prelude::*};

use crate::{
    cluster::Cluster,
    pages::{ACTIONS, PAGES},
    query::Query,
    router,
};

const SHOWN: usize = 12;

#[derive(Clone, PartialEq)]
struct Place {
    kind: &'static str,
    name: String,
    href: String,
}

#[component]
pub fn Palette(cluster: Cluster) -> impl IntoView {
    let keys = window_event_listener(ev::keydown, move |event| {
        if (event.ctrl_key() || event.meta_key())
            && event.key().eq_ignore_ascii_case("k")
            && cluster.dialog.read_untracked().is_none()
        {
            event.prevent_default();
            cluster.is_searching.set(true);
        }
    });
    on_cleanup(move || keys.remove());
    let is_open = Memo::new(move |_| cluster.is_searching.get());
    move || is_open.get().then(|| untrack(|| dialog(cluster)))
}

fn dialog(cluster: Cluster) -> AnyView {
    let metadata = Query::new(cluster, "List topics", async |client| client.metadata(None).await);
    let listing = Query::new(cluster, "List groups", async |client| groups::list(&client).await);
    let places = Memo::new(move |_| {
        let place = |kind, name: &str, href| Place { kind, name: name.into(), href };
        let mut places = Vec::from_iter(PAGES.iter().map(|(label, page)| place("Page", label, cluster.href(page))));
        for (label, page, tab) in ACTIONS {
            places.push(place(
                "Action",
                label,
                router::with_param(router::with_param(cluster.href(&[page]), "tab", tab), "do", &router::slug(label)),
            ));
        }
        if let Some(metadata) = metadata.get() {
            let broker =
                |id: String, address| place("Broker", &format!("{id}, {address}"), cluster.href(&["brokers", &id]));
            places.extend(metadata.brokers.iter().map(|it| broker(it.id.to_string(), it.address())));
            let list = cluster.href(&["topics"]);
            places.extend(metadata.topics.keys().map(|name| place("Topic", name, router::below(&list, name))));
        }
        places.extend(
            listing.get().iter().flat_map(|it| it.groups.keys()).map(|id| place("Group", id, cluster.group_href(id))),
        );
        places
    });
    let (typed, cursor) = (RwSignal::new(String::new()), RwSignal::new(0));
    let found = Memo::new(move |_| {
        let (typed, places) = (typed.read().trim().to_lowercase(), places.read());
        let matches = |it: &&Place| {
            let text = format!("{} {}", it.kind, it.name).to_lowercase();
            typed.split(' ').all(|word| text.contains(word))
        };
        let mut found = Vec::from_iter(places.iter().filter(matches));
        if !typed.is_empty() {
            found.sort_by_cached_key(|it| (!it.name.to_lowercase().starts_with(&typed), it.name.len()));
        }
        Vec::from_iter(found.into_iter().take(SHOWN).cloned())
    });
    let element = NodeRef::<html::Dialog>::new();
    element.on_load(|dialog| drop(dialog.show_modal()));
    let go = move |index: usize| {
        let Some(place) = found.read_untracked().get(index).cloned() else { return };
        element.get_untracked().into_iter().for_each(|dialog| dialog.close());
        router::go(&place.href);
    };
    let press = move |event: ev::KeyboardEvent| {
        let count = found.read_untracked().len().max(1);
        match event.key().as_str() {
            "ArrowDown" => cursor.update(|at| *at = (*at + 1) % count),
            "ArrowUp" => cursor.update(|at| *at = (*at + count - 1) % count),
            "Enter" => go(cursor.get_untracked()),
            _ => return,
        }
        event.prevent_default();
    };
    let option = move |(index, place): (usize, Place)| {
        view! {
            <li role="option" id=format!("place-{index}") aria-selected=move || (cursor.get() == index).to_string() on:click=move |_| go(index)>
                <span>{place.name}</span> <small>{place.kind}</small>
            </li>
        }
    };
    view! {
        <dialog class="palette" node_ref=element aria-label="Jump to" on:close=move |_| cluster.is_searching.set(false)>
            <input
                role="combobox" aria-label="Jump to" aria-expanded="true" aria-controls="places" placeholder="A topic, group, broker or action"
                aria-activedescendant=move || (!found.read().is_empty()).then(|| format!("place-{}", cursor.get()))
                bind:value=typed on:input=move |_| cursor.set(0) on:keydown=press
            />
            <ul id="places" role="listbox" aria-label="Matches">{move || found.get().into_iter().enumerate().map(option).collect_view()}</ul>
            {move || found.read().is_empty().then(|| view! { <p class="empty">"Nothing matches."</p> })}
        </dialog>
    }.into_any()
}
