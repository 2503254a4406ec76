//! A frame's fields, as a tree.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

use kwire_shared::{
    lab::{Row, explain, names, nested},
    schema::Api,
    wire::{Encoding, Label, Tree},
};
use leptos::{
    ev::{self, KeyboardEvent, on},
    prelude::*,
};

use super::{Pane, Selection, lines};

pub fn view(pane: Pane) -> AnyView {
    static TREES: AtomicUsize = AtomicUsize::new(0);
    let state = pane.state;
    let selected_id = format!("selected-field-{}", TREES.fetch_add(1, Ordering::Relaxed));
    let count = Memo::new(move |_| state.read().outline.rows().len());
    let focus = Memo::new(move |_| state.with(|state| state.outline.row_of(state.node?)));
    let id = selected_id.clone();
    let draw = move |range: Range<usize>| {
        let selection = state.read();
        let rows = selection.outline.rows().iter().skip(range.start).take(range.len());
        rows.map(|&row| line(&selection, row, pane.kind.get().api, state, &id)).collect_view().into_any()
    };
    let press = move |event: KeyboardEvent| {
        state.maybe_update(|state| step(state, &event.key()).map(|()| event.prevent_default()).is_some());
    };
    let lines = lines::view("tree", count, focus, draw).attr("role", "tree").attr("aria-label", "Fields");
    lines
        .attr("aria-activedescendant", move || focus.get().map(|_| selected_id.clone()))
        .add_any_attr(on(ev::keydown, press))
        .into_any()
}

fn line(
    selection: &Selection,
    Row { id, depth }: Row,
    api: &Api,
    state: RwSignal<Selection>,
    selected_id: &str,
) -> AnyView {
    let (tree, is_selected) = (selection.tree(), selection.node == Some(id));
    let is_unfolded = nested::can_open(tree, id).then(|| selection.outline.is_unfolded(id));
    let item = tree.item(id);
    let class = match (item.encoding, item.label) {
        (Encoding::Tags, _) | (_, Label::Tag(_)) => "tag",
        (Encoding::Size | Encoding::Array, _) => "prefix",
        _ => "value",
    };
    let value = match item.encoding {
        Encoding::Bytes if is_unfolded.is_some() => kwire_shared::units::plural(item.contents().len(), "byte"),
        _ => explain::brief(tree, id),
    };
    view! {
        <div
            role="treeitem"
            id=is_selected.then(|| selected_id.to_owned())
            data-path=tree.path(id)
            aria-selected=is_selected.to_string()
            aria-expanded=is_unfolded.map(|it| it.to_string())
            style:padding-left=format!("{}px", 14 * depth)
            on:click=move |_| state.update(|state| state.select(id))
        >
            <span class="fold" on:click=move |_| state.update(|state| state.outline.toggle(id))></span>
            <span class="name">{item.label.to_string()}</span>
            <span class=class>{value}</span>
            <span class="named">{names::name(tree, id, api)}</span>
        </div>
    }
    .attr("aria-level", depth + 1)
    .into_any()
}

/// `None` if the key does nothing here.
fn step(state: &mut Selection, key: &str) -> Option<()> {
    let last = state.outline.rows().len().checked_sub(1)?;
    let here = state.node.and_then(|node| state.outline.row_of(node).map(|row| (node, row)));
    let row = match (key, here) {
        ("Home", _) | ("ArrowDown" | "ArrowUp", None) => 0,
        ("End", _) => last,
        ("ArrowDown", Some((_, row))) => row + 1,
        ("ArrowUp", Some((_, row))) => row.saturating_sub(1),
        ("PageDown", Some((_, row))) => row + 15,
        ("PageUp", Some((_, row))) => row.saturating_sub(15),
        ("ArrowRight", Some((node, row))) if state.outline.is_unfolded(node) => row + 1,
        ("ArrowLeft", Some((node, row))) if !state.outline.is_unfolded(node) => state
            .tree()
            .parent(node)
            .filter(|&parent| parent != Tree::ROOT)
            .map_or(Some(row), |it| state.outline.row_of(it))?,
        ("ArrowLeft" | "ArrowRight" | "Enter" | " ", Some((node, _))) => {
            state.outline.toggle(node);
            return Some(());
        }
        _ => return None,
    };
    state.select(state.outline.rows()[row.min(last)].id);
    Some(())
}
