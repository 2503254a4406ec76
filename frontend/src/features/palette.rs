//! Ctrl-K: jumps to any page, action, broker, topic, group or principal.

use kwire_shared::admin::groups;
use leptos::{ev, html, prelude::*};

use crate::{
    features::pickers,
    platform::router,
    state::{
        cluster::Cluster,
        query::Query,
        route::{NAVIGATION, Page},
    },
};

const SHOWN: usize = 12;

/// The buttons that are about no one topic or group, each with its page and tab.
const ACTIONS: [(&str, Page, &str); 22] = [
    ("Create topic", Page::Topics, ""),
    ("Reassign", Page::Partitions, ""),
    ("Drain a broker", Page::Brokers, ""),
    ("Balance the brokers", Page::Brokers, ""),
    ("Onboard a service", Page::Principals, ""),
    ("Register a schema", Page::Schemas, ""),
    ("Create connector", Page::Connect, ""),
    ("Add a voter", Page::Cluster, ""),
    ("Import reassignment", Page::Partitions, ""),
    ("Elect leaders", Page::Partitions, ""),
    ("Lift throttles", Page::Partitions, ""),
    ("Set offsets", Page::Groups, ""),
    ("Create ACL", Page::Acls, ""),
    ("Grant a preset", Page::Acls, ""),
    ("Copy ACLs", Page::Acls, ""),
    ("Import ACLs", Page::Acls, ""),
    ("Delete by filter", Page::Acls, ""),
    ("Set password", Page::Users, ""),
    ("Set quota", Page::Users, "quotas"),
    ("Create token", Page::Users, "tokens"),
    ("Edit configs", Page::Cluster, "default-configs"),
    ("Add subscription", Page::Cluster, "client-metrics"),
];

#[derive(Clone, PartialEq)]
struct Place {
    kind: &'static str,
    name: String,
    href: String,
}

#[component]
pub fn Palette(cluster: Cluster) -> impl IntoView {
    let keys = window_event_listener(ev::keydown, move |event| {
        if (event.ctrl_key() || event.meta_key()) && event.key().eq_ignore_ascii_case("k") && !has_other_dialog() {
            event.prevent_default();
            cluster.is_searching.set(true);
        }
    });
    let back = window_event_listener(ev::popstate, move |_| cluster.is_searching.set(false));
    on_cleanup(move || {
        keys.remove();
        back.remove();
    });
    let is_open = Memo::new(move |_| cluster.is_searching.get());
    move || is_open.get().then(|| untrack(|| dialog(cluster)))
}

/// It asks the document, since a dialog's `close` event can come after the next key.
fn has_other_dialog() -> bool {
    matches!(document().query_selector("dialog[open]:not(.palette)"), Ok(Some(_)))
}

fn dialog(cluster: Cluster) -> AnyView {
    let metadata = Query::new(cluster, "List topics", async |client| client.metadata(None).await);
    let listing = Query::new(cluster, "List groups", async |client| groups::list(&client).await);
    let principals = pickers::all_principals();
    let places = Memo::new(move |_| {
        let place = |kind, name: &str, href| Place { kind, name: name.into(), href };
        let pages = NAVIGATION.iter().flat_map(|(_, pages)| *pages);
        let mut places = Vec::from_iter(pages.map(|(label, page)| place("Page", label, cluster.href(page.clone()))));
        for (label, page, tab) in ACTIONS {
            let tab = router::with_param(cluster.href(page), "tab", tab);
            places.push(place("Action", label, router::with_param(tab, "do", &router::slug(label))));
        }
        if let Some(metadata) = metadata.get() {
            for broker in &metadata.brokers {
                let name = format!("{}, {}", broker.id, broker.address());
                places.push(place("Broker", &name, cluster.href(Page::Broker(broker.id))));
            }
            places.extend(metadata.topics.keys().map(|name| place("Topic", name, cluster.href(Page::topic(name)))));
        }
        if let Some(listing) = listing.get() {
            places.extend(listing.groups.keys().map(|id| place("Group", id, cluster.href(Page::Group(id.clone())))));
        }
        let principals = principals.get().into_iter().flatten().map(|it| it.value);
        places.extend(principals.map(|name| place("Principal", &name, cluster.href(Page::Principal(name.clone())))));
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
            <li
                role="option"
                id=format!("place-{index}")
                aria-selected=move || (cursor.get() == index).to_string()
                on:click=move |_| go(index)
            >
                <span>{place.name}</span>
                <small>{place.kind}</small>
            </li>
        }
    };
    view! {
        <dialog class="palette" node_ref=element aria-label="Jump to" on:close=move |_| cluster.is_searching.set(false)>
            <input
                role="combobox"
                aria-label="Jump to"
                aria-expanded="true"
                aria-controls="places"
                placeholder="A topic, group, broker, principal or action"
                aria-activedescendant=move || (!found.read().is_empty()).then(|| format!("place-{}", cursor.get()))
                bind:value=typed
                on:input=move |_| cursor.set(0)
                on:keydown=press
            />
            <ul id="places" role="listbox" aria-label="Matches">
                {move || found.get().into_iter().enumerate().map(option).collect_view()}
            </ul>
            {move || found.read().is_empty().then(|| view! { <p class="empty">"Nothing matches."</p> })}
        </dialog>
    }
    .into_any()
}
