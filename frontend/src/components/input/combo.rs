//! A box that completes what is typed, for one name or for several.

use std::sync::atomic::{AtomicUsize, Ordering};

use kwire_shared::text::has_word;
use leptos::{ev, prelude::*};

use crate::state::field::Suggestion;

const SHOWN: usize = 8;

pub type Options = Signal<Option<Vec<Suggestion>>>;

/// What a box tells a screen reader.
#[derive(Clone, Copy)]
pub struct About {
    pub label: &'static str,
    /// The id of the element with its hint and its problem.
    pub notes: usize,
    pub is_invalid: Signal<bool>,
}

pub fn next_id() -> usize {
    static LAST: AtomicUsize = AtomicUsize::new(0);
    LAST.fetch_add(1, Ordering::Relaxed)
}

pub fn plain(about: About, text: RwSignal<String>) -> AnyView {
    view! {
        <input
            aria-label=about.label
            aria-describedby=format!("notes-{}", about.notes)
            aria-invalid=move || about.is_invalid.get().to_string()
            spellcheck="false"
            autocomplete="off"
            bind:value=text
        />
    }
    .into_any()
}

/// Those that begin with it come first. One more than are shown, to tell that there are more.
fn matching(options: &[Suggestion], typed: &str) -> Vec<Suggestion> {
    let word = typed.trim().to_lowercase();
    let begins = |it: &&Suggestion| it.value.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(&word));
    let others = options.iter().filter(|it| !begins(it) && has_word(&it.value, &word));
    options.iter().filter(begins).chain(others).take(SHOWN + 1).cloned().collect()
}

/// Enter picks the suggestion that the arrow keys are on, and otherwise sends the form.
pub fn combo(about: About, text: RwSignal<String>, options: Options, pick: Callback<String>) -> AnyView {
    let (id, is_asked, cursor) = (next_id(), RwSignal::new(false), RwSignal::new(None::<usize>));
    // Who opens the list of a box that is filled in wants to see the others.
    let is_browsing = RwSignal::new(false);
    let is_complete = move || options.read().iter().flatten().any(|it| it.value == *text.read());
    let found = Memo::new(move |_| match is_asked.get() {
        true if is_browsing.get() => matching(options.read().as_deref().unwrap_or_default(), ""),
        true if !is_complete() => matching(options.read().as_deref().unwrap_or_default(), &text.read()),
        _ => Vec::new(),
    });
    let count = move || found.read().len().min(SHOWN);
    let close = move || {
        is_asked.set(false);
        cursor.set(None);
    };
    let open = move |browses: bool| {
        is_browsing.set(browses);
        is_asked.set(true);
        cursor.set(None);
    };
    let choose = move |index: usize| {
        let chosen = found.read_untracked().get(index).map(|it| it.value.clone());
        close();
        chosen.into_iter().for_each(|value| pick.run(value));
    };
    let press = move |event: ev::KeyboardEvent| {
        match (event.key().as_str(), cursor.get_untracked(), untrack(count)) {
            ("ArrowDown", _, 0) => {
                open(untrack(is_complete));
                cursor.set(Some(0));
            }
            ("ArrowDown", at, count) => cursor.set(Some(at.map_or(0, |at| (at + 1) % count))),
            ("ArrowUp", at, count @ 1..) => cursor.set(Some((at.unwrap_or(0) + count - 1) % count)),
            ("Enter", Some(at), 1..) => choose(at),
            ("Escape", _, 1..) => close(),
            _ => return,
        }
        event.prevent_default();
    };
    let option = move |(index, it): (usize, Suggestion)| {
        view! {
            <li
                role="option"
                id=format!("option-{id}-{index}")
                aria-selected=move || (cursor.get() == Some(index)).to_string()
                on:click=move |_| choose(index)
            >
                <span>{it.value}</span>
                <small>{it.note}</small>
            </li>
        }
    };
    view! {
        <span class="combo">
            <input
                role="combobox"
                aria-label=about.label
                aria-describedby=format!("notes-{}", about.notes)
                aria-invalid=move || about.is_invalid.get().to_string()
                aria-autocomplete="list"
                aria-controls=format!("options-{id}")
                aria-expanded=move || (count() > 0).to_string()
                aria-activedescendant=move || {
                    cursor.get().filter(|&at| at < count()).map(|at| format!("option-{id}-{at}"))
                }
                spellcheck="false"
                autocomplete="off"
                bind:value=text
                on:input=move |_| open(false)
                on:click=move |_| open(untrack(is_complete))
                on:blur=move |_| close()
                on:keydown=press
            />
            // Without this, the box would lose the focus and close the list before the click.
            <div class="options" hidden=move || count() == 0 on:mousedown=|event| event.prevent_default()>
                <ul id=format!("options-{id}") role="listbox" aria-label="Suggestions">
                    {move || found.get().into_iter().take(SHOWN).enumerate().map(option).collect_view()}
                </ul>
                <small hidden=move || { found.read().len() <= SHOWN }>"Type more to see the others."</small>
            </div>
        </span>
    }
    .into_any()
}

/// What is picked becomes a chip. What is typed or pasted counts as it stands.
pub fn names(about: About, value: RwSignal<String>, options: Options) -> AnyView {
    let words = |text: &str| Vec::from_iter(text.split_whitespace().map(String::from));
    let (picked, typed) = (RwSignal::new(words(&value.read_untracked())), RwSignal::new(String::new()));
    Effect::new(move || value.set([picked.get(), words(&typed.read())].concat().join(" ")));
    let others = Signal::derive(move || {
        let mut others = options.get()?;
        others.retain(|it| !picked.read().contains(&it.value));
        Some(others)
    });
    let add = move |name: String| {
        picked.write().push(name);
        typed.set(String::new());
    };
    let chip = move |name: String| {
        let own = name.clone();
        view! {
            <button
                type="button"
                class="small token"
                aria-label=format!("Leave out {name}")
                on:click=move |_| picked.write().retain(|it| *it != own)
            >
                {name.clone()}
            </button>
        }
    };
    view! {
        {combo(about, typed, others, Callback::new(add))}
        <span class="tokens">{move || picked.get().into_iter().map(chip).collect_view()}</span>
    }
    .into_any()
}
