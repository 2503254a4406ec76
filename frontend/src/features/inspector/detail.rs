//! The selected field: its value, its meaning, and how its bytes spell it.

use kwire_shared::{
    lab::{
        explain::{Explanation, explain},
        names::Bits,
        nested,
    },
    units,
    wire::{Encoding, NodeId, Prefix, Tree},
};
use leptos::{ev::SubmitEvent, prelude::*};

use super::Pane;
use crate::components::{notice, sentence};

/// Longer values are edited in the hex.
const MAX_EDITED_BYTES: usize = 4096;

pub fn view(pane: Pane) -> AnyView {
    let content = move || {
        let state = pane.state.read();
        match state.node {
            Some(id) => explained(pane, state.tree(), id),
            None => view! { <p class="muted">"Select a field or a byte to have it explained."</p> }.into_any(),
        }
    };
    view! {
        <div class="detail" aria-live="polite">
            {content}
        </div>
        <p class="legend">
            <span class="prefix">"length prefix"</span>
            <span class="value">"value"</span>
            <span class="tag">"tag buffer"</span>
            <span class="muted">
                {pane
                    .edit
                    .map(|_| "In the bytes, type hex digits to overwrite, + to add a byte, Delete to remove one.")}
            </span>
        </p>
    }
    .into_any()
}

fn explained(pane: Pane, tree: &Tree, id: NodeId) -> AnyView {
    let Explanation { path, type_name, versions, meaning, working, bits } = explain(tree, id, pane.kind.get().api);
    let span = tree.item(id).span();
    let place = format!("{} at offset {}", units::plural(span.len(), "byte"), span.start);
    let facts = Vec::from_iter([Some(type_name), versions, Some(place)].into_iter().flatten()).join(" · ");
    let bit = |Bits { place, digits, meaning, is_suspect }| {
        view! {
            <tr class:suspect=is_suspect>
                <th scope="row">"bit " {place}</th>
                <td class="mono">{digits}</td>
                <td>{meaning}</td>
            </tr>
        }
    };
    let inflate = pane.inflate.filter(|_| nested::codec(tree, id).is_some());
    view! {
        <div>
            <p>
                <b class="mono">{path}</b>
                " "
                <span class="muted">{facts}</span>
            </p>
            <p>{meaning}</p>
            {inflate
                .map(|inflate| {
                    view! {
                        <button class="small" on:click=move |_| inflate.run(id)>
                            "Decompress"
                        </button>
                    }
                })}
            {editor(pane, tree, id)}
        </div>
        <div>
            {working.into_iter().map(|line| view! { <p class="mono working">{line}</p> }).collect_view()}
            {(!bits.is_empty())
                .then(|| {
                    view! {
                        <table class="bits">
                            <tbody>{bits.into_iter().map(bit).collect_view()}</tbody>
                        </table>
                    }
                })}
        </div>
    }
    .into_any()
}

fn editor(pane: Pane, tree: &Tree, id: NodeId) -> Option<AnyView> {
    let (edit, item) = (pane.edit?, *tree.item(id));
    if matches!(item.encoding, Encoding::Struct | Encoding::Array | Encoding::Tags)
        || item.contents().len() > MAX_EDITED_BYTES
    {
        return None;
    }
    let (text, problem) =
        (RwSignal::new(if item.is_null() { String::new() } else { tree.text(id) }), RwSignal::new(None));
    let set = move |value: Option<&str>| {
        let edited = nested::with_value(pane.state.read_untracked().tree(), id, value);
        match edited {
            Ok(bytes) => edit.run((bytes, item.span().start)),
            Err(reason) => problem.set(Some(reason)),
        }
    };
    let may_be_null = item.prefix != Prefix::None && item.encoding != Encoding::Size;
    let view = view! {
        <form
            class="edit"
            on:submit=move |event: SubmitEvent| {
                event.prevent_default();
                set(Some(&text.get_untracked()))
            }
        >
            <input aria-label="Value" class="mono" spellcheck="false" bind:value=text />
            <button class="small">
                {if matches!(item.encoding, Encoding::Bytes | Encoding::Records) { "Set from hex" } else { "Set" }}
            </button>
            {may_be_null
                .then(|| {
                    view! {
                        <button class="small" type="button" on:click=move |_| set(None)>
                            "Set to null"
                        </button>
                    }
                })}
        </form>
        {move || problem.get().map(|problem| notice("bad", sentence(problem)))}
    };
    Some(view.into_any())
}
