//! The rows that are in view, and the one that is open.

use std::{collections::BTreeSet, sync::Arc};

use leptos::{ev, html, prelude::*};

use super::{Column, Row, Rows};
use crate::components::cell::Cell;

/// As in the style sheet.
const ROW_PX: usize = 36;
const SPARE_ROWS: usize = 4;

/// What can be done with a row.
#[derive(Clone, Copy)]
pub(super) struct Handling {
    pub pick: Option<Callback<String>>,
    pub picked: Signal<Option<String>>,
    pub detail: Option<Callback<String, AnyView>>,
    pub ticked: Option<RwSignal<BTreeSet<String>>>,
}

#[derive(Clone, Copy)]
pub(super) struct Body {
    pub scroller: NodeRef<html::Div>,
    shown: RwSignal<Option<Rows>>,
    handling: Handling,
    scrolled: RwSignal<usize>,
    /// The place and the height of the open row's detail, as last seen. The spacers stand in for it out of view.
    opened: RwSignal<Option<(usize, usize)>>,
    /// The place of the first row that is drawn, and those rows.
    window: Memo<(usize, Vec<Arc<Row>>)>,
}

impl Body {
    pub fn new(shown: RwSignal<Option<Rows>>, handling: Handling) -> Self {
        // No table is higher than the window.
        let rows_that_fit =
            || window().inner_height().ok().and_then(|it| it.as_f64()).unwrap_or(0.0).max(900.0) as usize / ROW_PX;
        let (fitting, scrolled, opened) = (RwSignal::new(rows_that_fit()), RwSignal::new(0), RwSignal::new(None));
        let resizing = window_event_listener(ev::resize, move |_| fitting.set(rows_that_fit()));
        on_cleanup(move || resizing.remove());
        Effect::watch(move || handling.picked.track(), move |(), _, _| opened.set(None), false);

        let first = Memo::new(move |_| {
            let top: usize = scrolled.get();
            let passed = |(place, height): (usize, usize)| top.saturating_sub((place + 1) * ROW_PX).min(height);
            (top - opened.get().map_or(0, passed)) / ROW_PX
        });
        let window = Memo::new(move |_| {
            let Some(rows) = shown.get() else { return (0, Vec::new()) };
            let first = first.get().min(rows.count().saturating_sub(1)).saturating_sub(SPARE_ROWS);
            let end = rows.count().min(first + fitting.get() + SPARE_ROWS);
            (first, (first..end).map(|place| rows.at(place)).collect())
        });
        Self { scroller: NodeRef::new(), shown, handling, scrolled, opened, window }
    }

    pub fn to_top(self) {
        // To scroll is to lay out the page, which would hold up its first request.
        if self.scrolled.get_untracked() > 0 {
            self.scroller.get_untracked().into_iter().for_each(|scroller| scroller.set_scroll_top(0));
            self.scrolled.set(0);
        }
    }

    pub fn follow_scroll(self) {
        let Some(scroller) = self.scroller.get_untracked() else { return };
        let (first, rows) = self.window.get_untracked();
        let place = self.handling.picked.get_untracked().and_then(|key| rows.iter().position(|row| row.key == key));
        if let (Some(place), Ok(Some(detail))) = (place, scroller.query_selector("tr.unfolded")) {
            self.opened.set(Some((first + place, detail.client_height() as usize)));
        }
        self.scrolled.set(scroller.scroll_top().max(0) as usize);
    }

    /// Of the names in view that are in columns with no width of their own.
    pub fn longest_name(self, columns: &[Column]) -> usize {
        let (_, rows) = &*self.window.read();
        let cells = rows.iter().flat_map(|row| row.cells.iter().zip(columns));
        cells
            .filter(|(cell, column)| column.rem.is_none() && cell.is_name())
            .map(|(it, _)| it.text.len())
            .max()
            .unwrap_or(0)
    }

    pub fn view(self, columns: Memo<Vec<Column>>) -> AnyView {
        let classes = Memo::new(move |_| Vec::from_iter(columns.read().iter().map(Column::class)));
        let drawn = move || self.window.with(|(first, rows)| *first..first + rows.len());
        let count = move || self.shown.read().as_ref().map_or(0, Rows::count);
        let height = move |places: std::ops::Range<usize>| {
            let detail = self.opened.get().filter(|(place, _)| places.contains(place)).map_or(0, |it| it.1);
            format!("{}px", places.len() * ROW_PX + detail)
        };
        let keys = move || Vec::from_iter(self.window.read().1.iter().map(|row| row.key.clone()));
        view! {
            <tbody>
                <tr class="spacer" aria-hidden="true" style:height=move || height(0..drawn().start)></tr>
                <For each=keys key=String::clone children=move |key| self.line(key, classes) />
                <tr class="spacer" aria-hidden="true" style:height=move || height(drawn().end..count())></tr>
            </tbody>
        }
        .into_any()
    }

    fn line(self, key: String, classes: Memo<Vec<String>>) -> impl IntoView {
        let (Handling { pick, picked, detail, ticked }, key) = (self.handling, StoredValue::new(key));
        let found = Memo::new(move |_| {
            let (first, rows) = &*self.window.read();
            rows.iter().position(|row| row.key == *key.read_value()).map(|at| (first + at, rows[at].clone()))
        });
        let row = Memo::new(move |_| found.read().as_ref().map(|(_, row)| row.clone()));
        let cells =
            move || Vec::from_iter(row.read().iter().flat_map(|row| &row.cells).zip(&*classes.read()).map(data));
        let is_picked = Memo::new(move |_| picked.read().as_ref() == Some(&*key.read_value()));
        let element = NodeRef::<html::Tr>::new();
        let choose = move || {
            pick.into_iter().for_each(|pick| pick.run(key.get_value()));
            if detail.is_some() {
                request_animation_frame(move || element.try_get_untracked().flatten().into_iter().for_each(reveal));
            }
        };
        // A link or a button in the row has its own use for Enter.
        let press = move |event: ev::KeyboardEvent| {
            if event.key() == "Enter" && event_target::<web_sys::Element>(&event).tag_name() == "TR" {
                choose();
            }
        };
        let unfolded = move || {
            let content = detail.filter(|_| is_picked.get()).map(|detail| untrack(|| detail.run(key.get_value())))?;
            Some(view! {
                <tr class="unfolded">
                    <td>
                        <div>{content}</div>
                    </td>
                </tr>
            })
        };
        view! {
            <tr
                node_ref=element
                aria-rowindex=move || found.read().as_ref().map(|(index, _)| index + 2)
                class:picked=is_picked
                tabindex=pick.map(|_| 0)
                on:click=move |_| choose()
                on:keydown=press
            >
                {ticked.map(|ticked| tick_box(key, ticked))}
                {cells}
            </tr>
            {unfolded}
        }
    }
}

/// Brings what has opened under a row into view, and then the row itself, should both not fit.
fn reveal(row: web_sys::HtmlTableRowElement) {
    let detail = row.next_element_sibling().filter(|next| next.class_name() == "unfolded");
    detail.iter().chain([&row.into()]).for_each(crate::platform::browser::bring_into_view);
}

fn tick_box(key: StoredValue<String>, ticked: RwSignal<BTreeSet<String>>) -> impl IntoView {
    let toggle = move |_| {
        ticked.update(|keys| {
            if !keys.remove(&*key.read_value()) {
                keys.insert(key.get_value());
            }
        })
    };
    // Ticking a row does not open it.
    view! {
        <td class="ticks" on:click=|event| event.stop_propagation()>
            <input
                type="checkbox"
                aria-label=format!("Select {}", key.read_value())
                prop:checked=move || ticked.read().contains(&*key.read_value())
                on:change=toggle
            />
        </td>
    }
}

/// Most cells are bare text, which is drawn in half the time without an element of its own.
fn data((cell, column): (&Cell, &String)) -> AnyView {
    match cell.plain_class() {
        Some(class) => view! { <td class=format!("{column} {class}")>{cell.text.clone()}</td> }.into_any(),
        None => view! { <td class=column.clone()>{cell.clone().view()}</td> }.into_any(),
    }
}
