//! Keys and their values, as rows or as a list to paste.

use leptos::prelude::*;

use super::{combo::next_id, control};
use crate::state::field::{Field, Kind};

#[derive(Clone)]
struct Pair {
    id: usize,
    key: ArcRwSignal<String>,
    value: ArcRwSignal<String>,
}

impl Pair {
    fn new((key, value): (&str, &str)) -> Self {
        Self { id: next_id(), key: ArcRwSignal::new(key.trim().into()), value: ArcRwSignal::new(value.trim().into()) }
    }

    /// A key with no value yet is left as a bare key, which the form refuses.
    fn line(&self) -> Option<String> {
        match (self.key.read().trim(), self.value.read().trim()) {
            ("", "") => None,
            (key, "") => Some(key.into()),
            (key, value) => Some(format!("{key}={value}")),
        }
    }
}

/// Whether rows can say all that a list does. They have no way to set a key to nothing.
fn fits_rows(text: &str) -> bool {
    text.lines().all(|line| !line.trim_start().starts_with('#') && !line.trim_end().ends_with('='))
}

pub fn pairs(field: &Field) -> AnyView {
    let (value, label) = (RwSignal::from(field.value.clone()), field.label);
    let is_list = RwSignal::new(!fits_rows(&value.read_untracked()));
    let own = StoredValue::new(field.clone());
    let list = move || {
        view! {
            <textarea
                aria-label=label
                class="mono"
                rows="5"
                spellcheck="false"
                placeholder=Some(own.read_value().hint).filter(|hint| hint.contains('=')).unwrap_or("retention.ms=7d")
                bind:value=value
            ></textarea>
            <small role="status" class="problem">
                {move || own.read_value().problem().map(crate::components::sentence)}
            </small>
        }
    };
    view! {
        <fieldset class="pairs">
            <legend>{label}</legend>
            {move || if is_list.get() { list().into_any() } else { untrack(|| rows(own)) }}
            <button
                type="button"
                class="small quiet"
                disabled=move || is_list.get() && !fits_rows(&value.read())
                on:click=move |_| is_list.update(|it| *it = !*it)
            >
                {move || if is_list.get() { "Back to rows" } else { "Paste a list" }}
            </button>
        </fieldset>
    }
    .into_any()
}

/// There is always an empty row at the end.
fn rows(field: StoredValue<Field>) -> AnyView {
    let Field { value, source, .. } = field.get_value();
    let pair = |line: &str| Pair::new(line.split_once('=').unwrap_or((line, "")));
    let all = RwSignal::new(Vec::from_iter(value.get_untracked().lines().map(pair)));
    Effect::new(move || {
        value.set(Vec::from_iter(all.read().iter().filter_map(Pair::line)).join("\n"));
        let needs_row = all.read().last().is_none_or(|last| last.line().is_some());
        if needs_row {
            all.write().push(Pair::new(("", "")));
        }
    });
    // One read of the cluster serves every row.
    let keys = source.map(|source| source());
    let row = move |Pair { key, value, .. }: Pair| {
        let key_field = Field::line("Key").bound_to(key.clone()).suggesting(move || keys.unwrap_or_default());
        let value_field = move || {
            let Kind::Pairs(make) = field.get_value().kind else { return None };
            let made = make(key.read().trim()).bound_to(value.clone());
            Some(untrack(|| control(&made)))
        };
        view! {
            <div class="pair">
                <div>{control(&key_field)}</div>
                <div>{value_field}</div>
            </div>
        }
    };
    view! {
        <div class="pair muted" aria-hidden="true">
            <small>"Key"</small>
            <small>"Value"</small>
        </div>
        <For each=move || all.get() key=|pair| pair.id children=row />
    }
    .into_any()
}
