//! A frame as a tree and as hex, which select each other.

mod detail;
mod hex;
mod lines;
mod tree;

use bytes::Bytes;
use kwire_shared::{
    lab::{Outline, nested, share},
    schema::Direction,
    units,
    wire::{self, Kind, NodeId, Tree},
};
use leptos::prelude::*;

use crate::{
    components::{copy_button, notice, sentence, tabs},
    platform::browser,
    state::{
        lab::Lab,
        route::{LabPage, Route},
    },
};

/// One signal holds all of it, so that no view can pair an id with another tree.
struct Selection {
    outline: Outline,
    node: Option<NodeId>,
    /// The byte that the keyboard is on.
    cursor: usize,
}

#[derive(Clone, Copy)]
struct Pane {
    state: RwSignal<Selection>,
    kind: RwSignal<Kind>,
    /// Takes the whole frame as it should be, and the byte to stay on.
    edit: Option<Callback<(Vec<u8>, usize)>>,
    /// Shows what a compressed node holds.
    inflate: Option<Callback<NodeId>>,
}

impl Selection {
    fn new(tree: Tree, node: Option<NodeId>) -> Self {
        let mut selection = Self { outline: Outline::new(tree), node: None, cursor: 0 };
        if let Some(node) = node {
            selection.outline.reveal(selection.tree().item(node).span().start);
            selection.select(node);
        }
        selection
    }

    fn tree(&self) -> &Tree {
        self.outline.tree()
    }

    fn select(&mut self, node: NodeId) {
        (self.node, self.cursor) = (Some(node), self.tree().item(node).span().start);
    }

    fn point_at(&mut self, offset: usize) {
        self.cursor = offset.min(self.tree().bytes.len().saturating_sub(1));
        self.node = self.outline.reveal(self.cursor);
    }
}

#[component]
pub fn Inspector(
    frame: Bytes,
    kind: Kind,
    /// The path of a field to begin on.
    #[prop(optional_no_strip)]
    select: Option<String>,
    /// In a Fetch reply, the offset of the record to begin on.
    #[prop(optional)]
    record: Option<i64>,
    /// Makes the frame editable, and is told of each edit.
    #[prop(optional, into)]
    edited: Option<Callback<(Bytes, Kind)>>,
) -> impl IntoView {
    let mut tree = wire::dissect(frame, kind);
    if select.as_ref().is_some_and(|path| tree.find(path).is_none()) {
        nested::open_all(&mut tree);
    }
    let (node, inner) = match record.and_then(|offset| nested::locate(&mut tree, offset)) {
        Some((node, inner)) => (Some(node), inner),
        None => (select.and_then(|path| tree.find(&path)), None),
    };
    let (state, kind) = (RwSignal::new(Selection::new(tree, node)), RwSignal::new(kind));
    let edit = edited.map(|edited| {
        Callback::new(move |(bytes, cursor): (Vec<u8>, usize)| {
            let frame = Bytes::from(bytes);
            // A request's own header says what it is, so an edit there changes how the rest reads.
            let own = Kind::of_request(&frame).ok().filter(|_| kind.get_untracked().direction == Direction::Request);
            kind.set(own.unwrap_or(kind.get_untracked()));
            state.update(|state| {
                state.outline = state.outline.following(wire::dissect(frame.clone(), kind.get_untracked()));
                state.point_at(cursor);
            });
            edited.run((frame, kind.get_untracked()));
        })
    });
    let tab = RwSignal::new(usize::from(inner.is_some()));
    let inflated = RwSignal::new(inner.map(|(tree, node)| Ok((tree, Some(node)))));
    let inflate = Callback::new(move |node| {
        inflated.set(nested::inflate(state.read_untracked().tree(), node).map(|inner| inner.map(|tree| (tree, None))));
        tab.set(1);
    });
    let pane = Pane { state, kind, edit, inflate: Some(inflate) };
    let shown = move || match inflated.get().filter(|_| tab.get() == 1) {
        None => pane.view(),
        Some(Ok((tree, node))) => {
            Pane { state: RwSignal::new(Selection::new(tree, node)), kind, edit: None, inflate: None }.view()
        }
        Some(Err(problem)) => notice("bad", sentence(problem)),
    };

    let current = move || (state.read_untracked().tree().bytes.clone(), kind.get_untracked());
    let copy = move |label, text: fn(&Bytes, Kind) -> Result<String, String>| {
        copy_button(label, move || text(&current().0, current().1))
    };
    let lab = expect_context::<Lab>();
    let title = move || {
        let encoding = if kind.get().is_flexible() { "flexible" } else { "classic" };
        format!("{encoding}, {}", units::plural(state.read().tree().bytes.len(), "byte"))
    };
    view! {
        <section class="inspector" aria-label="Inspector">
            <div class="bar">
                <b class="kind">{move || kind.get().to_string()}</b>
                <span class="muted">{title}</span>
                {move || {
                    inflated
                        .read()
                        .is_some()
                        .then(|| tabs(
                            vec!["Frame".into(), "Decompressed".into()],
                            tab.into(),
                            move |index| tab.set(index),
                        ))
                }}
                <span class="actions">
                    {copy("Copy hex", |frame, kind| Ok(share::hex(frame, kind)))} {copy("Copy JSON", share::json)}
                    {copy("Copy array", |frame, kind| Ok(share::array(frame, kind)))}
                    {copy(
                        "Copy link",
                        |frame, kind| Ok(
                            format!(
                                "{}#{}",
                                browser::absolute(&Route::Lab(LabPage::Inspect).href()),
                                share::fragment(frame, kind)?,
                            ),
                        ),
                    )}
                    {edited
                        .is_none()
                        .then(|| {
                            view! {
                                <button class="small" on:click=move |_| lab.inspect(current())>
                                    "Edit in lab"
                                </button>
                            }
                        })}
                </span>
            </div>
            {shown}
        </section>
    }
}

impl Pane {
    fn view(self) -> AnyView {
        let fault = Memo::new(move |_| self.state.read().tree().fault.clone());
        let damaged = Memo::new(move |_| units::some_of(nested::bad_checksums(self.state.read().tree())));
        let banner =
            |batches: String| notice("bad", format!("The CRC does not match in {batches}. A broker would refuse it."));
        view! {
            {move || Some(damaged.get()).filter(|batches| !batches.is_empty()).map(banner)}
            {move || fault.get().map(|fault| notice("bad", format!("The bytes stop making sense {fault}.")))}
            <div class="panes">{tree::view(self)} {hex::view(self)}</div>
            {detail::view(self)}
        }
        .into_any()
    }
}
