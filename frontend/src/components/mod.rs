//! The pieces that any page is made of. They know nothing of Kafka.

pub mod cell;
pub mod diff;
pub mod input;
pub mod json;
pub mod lazy;
pub mod table;

use std::collections::BTreeSet;

use leptos::{ev, prelude::*};

use crate::{
    components::cell::Cell,
    platform::{browser, router},
    state::{cluster::Cluster, query::State, route::Route},
};

/// `tone` is `bad`, `warn`, `good` or `info`.
pub fn notice(tone: &'static str, text: impl Into<String>) -> AnyView {
    view! {
        <p class=format!("notice {tone}") role=if tone == "bad" { "alert" } else { "status" }>
            {text.into()}
        </p>
    }
    .into_any()
}

/// The words that messages begin with. Any other may be the name of a topic, a group or a key, which keeps its case.
const OPENINGS: &str = "a after an as at broker brokers cancelled choose connecting during every expected give in it node \
    its left line networks no nothing offset offsets on only partition pick principals record refused schema sign some \
    that the there these this unknown waiting while with without writing you your";

/// A capital and a full stop, since errors are written to follow a colon.
pub fn sentence(text: impl ToString) -> String {
    let mut text = text.to_string();
    let first = text.split([' ', ':']).next().unwrap_or("");
    if OPENINGS.split(' ').any(|word| word == first) {
        text[..1].make_ascii_uppercase();
    }
    if text.ends_with('.') { text } else { text + "." }
}

#[component]
pub fn Heading(
    #[prop(into)] title: String,
    /// The list that the page belongs to, and its link.
    #[prop(optional)]
    under: Option<(String, String)>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <header class="heading">
            <div>
                {under
                    .map(|(label, href)| {
                        view! {
                            <a class="crumb" href=href>
                                {label}
                            </a>
                        }
                    })} <h1>{title}</h1>
            </div>
            <div class="actions">{children.map(|children| children())}</div>
        </header>
    }
}

/// A row of figures, each with its label.
pub fn facts(facts: Vec<(&'static str, Cell)>) -> AnyView {
    let fact = |(label, cell): (&'static str, Cell)| {
        view! {
            <div>
                <dt>{label}</dt>
                <dd>{cell.view()}</dd>
            </div>
        }
    };
    view! { <dl class="facts">{facts.into_iter().map(fact).collect_view()}</dl> }.into_any()
}

/// Links to the exchanges behind some queries, one for each API.
pub fn sources(queries: Vec<State>) -> AnyView {
    let is_empty = queries.is_empty();
    let chips = move || {
        let mut seen = BTreeSet::new();
        let exchanges = queries.iter().flat_map(|query| {
            query
                .action
                .get()
                .into_iter()
                .flat_map(|action| action.exchanges())
                .map(|exchange| (query.cluster, exchange))
        });
        let chip = |(cluster, exchange): (Cluster, std::sync::Arc<kwire_shared::client::Exchange>)| {
            let label = format!("{} v{}", exchange.kind.api.name, exchange.kind.version);
            view! {
                <button
                    class="chip"
                    title="See the bytes"
                    on:click=move |_| cluster.inspected.set(Some(exchange.clone()))
                >
                    {label}
                </button>
            }
        };
        exchanges.filter(|(_, exchange)| seen.insert(exchange.kind.api.key)).map(chip).collect_view()
    };
    let is_open = RwSignal::new(false);
    view! {
        <div class="sources">
            {move || is_open.get().then(&chips)}
            <button
                class="small quiet"
                title="The requests behind this"
                hidden=is_empty
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| is_open.update(|it| *it = !*it)
            >
                "Bytes"
            </button>
        </div>
    }
    .into_any()
}

/// A button that unfolds further buttons. They are in the page all the while, so that a link can press one.
pub fn menu(label: &'static str, class: &'static str, items: AnyView) -> AnyView {
    let (is_open, button) = (RwSignal::new(false), NodeRef::<leptos::html::Button>::new());
    // The focus goes back first, so that a dialog which the item opens returns it to something that is shown.
    let close = move || {
        button.get_untracked().into_iter().for_each(|button| drop(button.focus()));
        is_open.set(false);
    };
    let clicks = window_event_listener(ev::click, move |event| {
        let is_own = button.get_untracked().is_some_and(|it| it.contains(Some(&event_target(&event))));
        is_open.maybe_update(|is_open| !is_own && std::mem::take(is_open));
    });
    on_cleanup(move || clicks.remove());
    view! {
        <span
            class="menu"
            on:keydown=move |event| {
                if event.key() == "Escape" {
                    close()
                }
            }
        >
            <button
                class=class
                node_ref=button
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| is_open.update(|it| *it = !*it)
            >
                {label}
            </button>
            <span class="items" hidden=move || !is_open.get() on:click=move |_| close()>
                {items}
            </span>
        </span>
    }
    .into_any()
}

/// Tabs that are kept in the URL. Only the one that is open reads anything.
pub fn sections(labels: &'static [&'static str], show: impl Fn(&'static str) -> AnyView + Send + 'static) -> AnyView {
    let open = Memo::new(|_| labels.iter().position(|label| router::slug(label) == router::param("tab")).unwrap_or(0));
    let choose = |index: usize| router::set_param("tab", &router::slug(if index == 0 { "" } else { labels[index] }));
    let content = move || {
        let label = labels[open.get()];
        untrack(|| show(label))
    };
    view! {
        {tabs(labels.iter().map(|&label| label.into()).collect(), open.into(), choose)}
        {content}
    }
    .into_any()
}

pub fn toolbar(buttons: Vec<AnyView>) -> AnyView {
    view! { <div class="actions toolbar">{buttons}</div> }.into_any()
}

pub fn footnote(text: &'static str) -> AnyView {
    view! { <p class="footnote">{text}</p> }.into_any()
}

pub fn select(
    label: &'static str,
    options: Vec<String>,
    value: Signal<String>,
    pick: impl Fn(String) + 'static,
) -> AnyView {
    let option = |name: String| {
        let own = name.clone();
        view! {
            <option value=name.clone() prop:selected=move || *value.read() == own>
                {name.clone()}
            </option>
        }
    };
    view! {
        <select aria-label=label on:change=move |event| pick(event_target_value(&event))>
            {options.into_iter().map(option).collect_view()}
        </select>
    }
    .into_any()
}

/// Buttons of which one is pressed.
pub fn tabs(labels: Vec<String>, chosen: Signal<usize>, choose: impl Fn(usize) + Copy + 'static) -> AnyView {
    let tab = |(index, label): (usize, String)| {
        view! {
            <button aria-pressed=move || (chosen.get() == index).to_string() on:click=move |_| choose(index)>
                {label}
            </button>
        }
    };
    view! { <div class="tabs">{labels.into_iter().enumerate().map(tab).collect_view()}</div> }.into_any()
}

pub fn copy_button(label: &'static str, text: impl Fn() -> Result<String, String> + 'static) -> AnyView {
    let said = RwSignal::new(None::<String>);
    let copy = move |_| {
        let text = text();
        leptos::task::spawn_local(async move {
            let copied = async { browser::copy(&text?).await.map_err(|failure| failure.to_string()) }.await;
            let pause = if copied.is_ok() { 1500 } else { 6000 };
            said.try_set(Some(copied.map_or_else(sentence, |()| "Copied".into())));
            gloo_timers::future::TimeoutFuture::new(pause).await;
            said.try_set(None);
        });
    };
    view! {
        <button class="small" aria-live="polite" on:click=copy>
            {move || said.get().unwrap_or_else(|| label.into())}
        </button>
    }
    .into_any()
}

/// A button that opens the browser's file chooser.
pub fn file_button(label: &'static str, chosen: impl Fn(web_sys::File) + 'static) -> AnyView {
    let change = move |event| {
        let input: web_sys::HtmlInputElement = event_target(&event);
        input.files().and_then(|files| files.get(0)).into_iter().for_each(&chosen);
        // So that choosing the same file again counts.
        input.set_value("");
    };
    view! { <label class="button">{label}<input class="unseen" type="file" on:change=change /></label> }.into_any()
}

/// A handler for `on:drop`. Dropped text is left to the browser.
pub fn file_drop(dropped: impl Fn(web_sys::File)) -> impl Fn(web_sys::DragEvent) {
    move |event| {
        if let Some(file) = event.data_transfer().and_then(|transfer| transfer.files()?.get(0)) {
            event.prevent_default();
            dropped(file);
        }
    }
}

/// For the heading of each stage of a dialog, which replaces the button that had the focus.
pub fn focused() -> NodeRef<leptos::html::H2> {
    let heading = NodeRef::<leptos::html::H2>::new();
    heading.on_load(|heading| drop(heading.focus()));
    heading
}

pub fn tick(label: &'static str, value: RwSignal<bool>, is_shown: impl Fn() -> bool + Send + 'static) -> AnyView {
    view! {
        <label class="tick" hidden=move || !is_shown()>
            <input type="checkbox" bind:checked=value />
            {label}
        </label>
    }
    .into_any()
}

pub fn not_found(text: &str) -> AnyView {
    view! {
        <Heading title="Not found" />
        <p>{text.to_owned()} " " <a href=Route::Home.href()>"Go to the start."</a></p>
    }
    .into_any()
}
