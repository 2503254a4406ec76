//! The one table. It draws only the rows in view, and keeps its filter and order in the URL.

use std::{collections::BTreeSet, sync::Arc};

use kwire_shared::units;
use leptos::{ev, html, prelude::*};

use super::export;
use crate::{
    components::{cell::Cell, sources},
    platform::{browser, router},
    state::query::State,
};

/// As in the style sheet.
const ROW_PX: usize = 36;
const SPARE_ROWS: usize = 4;

#[derive(Clone)]
pub struct Column {
    label: String,
    /// `None` shares what the others leave.
    rem: Option<u8>,
    is_number: bool,
    /// It holds buttons or pictures, and so is not exported.
    is_aside: bool,
    is_exported_last: bool,
    is_minor: bool,
}

impl Column {
    pub fn wide(label: impl ToString) -> Self {
        Self {
            label: label.to_string(),
            rem: None,
            is_number: false,
            is_aside: false,
            is_exported_last: false,
            is_minor: false,
        }
    }

    pub fn text(label: impl ToString, rem: u8) -> Self {
        Self { rem: Some(rem), ..Self::wide(label) }
    }

    pub fn number(label: impl ToString, rem: u8) -> Self {
        Self { is_number: true, ..Self::text(label, rem) }
    }

    pub fn aside(label: impl ToString, rem: u8) -> Self {
        Self { is_aside: true, ..Self::text(label, rem) }
    }

    /// Programs read exports by position, so a new column goes after the released ones there.
    pub fn exported_last(self) -> Self {
        Self { is_exported_last: true, ..self }
    }

    /// A laptop's screen leaves it out, so that the rest are whole. It is still exported.
    pub fn minor(self) -> Self {
        Self { is_minor: true, ..self }
    }

    fn class(&self) -> &'static str {
        match (self.is_number, self.is_minor) {
            (true, true) => "number minor",
            (true, false) => "number",
            (false, true) => "minor",
            (false, false) => "",
        }
    }

    fn key(&self) -> String {
        router::slug(&self.label)
    }
}

#[derive(PartialEq)]
pub struct Row {
    /// Stays the same across refreshes, so that the row keeps its elements and their focus.
    key: String,
    cells: Vec<Cell>,
}

impl Row {
    pub fn new(key: impl ToString, cells: Vec<Cell>) -> Arc<Self> {
        Arc::new(Self { key: key.to_string(), cells })
    }

    fn matches(&self, words: &[String]) -> bool {
        words.iter().all(|word| self.cells.iter().any(|cell| cell.has_word(word)))
    }
}

/// Most cells are bare text, which is drawn in half the time without an element of its own.
fn data((cell, column): (&Cell, &'static str)) -> AnyView {
    match cell.plain_class() {
        Some(class) => view! { <td class=format!("{column} {class}")>{cell.text.clone()}</td> }.into_any(),
        None => view! { <td class=column>{cell.clone().view()}</td> }.into_any(),
    }
}

pub type Rows = Vec<Arc<Row>>;

#[component]
pub fn Table(
    /// What a row is: `topic`.
    noun: &'static str,
    /// Put before `q` and `sort` in the URL, to tell the tables of one page apart.
    #[prop(optional, into)]
    prefix: String,
    columns: Vec<Column>,
    /// `None` until there is something to show.
    #[prop(into)]
    rows: Signal<Option<Rows>>,
    #[prop(into)] empty: Signal<String>,
    /// Is given the keys of the rows that the filter lets through.
    #[prop(optional)]
    filtered: Option<RwSignal<BTreeSet<String>>>,
    /// The queries behind it.
    #[prop(optional)]
    from: Vec<State>,
    /// Makes rows clickable, and is given the key of the one that is picked.
    #[prop(optional, into)]
    pick: Option<Callback<String>>,
    #[prop(optional, into)] picked: Signal<Option<String>>,
    /// Gives each row a tick box, and holds the keys of those that are ticked.
    #[prop(optional)]
    ticked: Option<RwSignal<BTreeSet<String>>>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let prefix = StoredValue::new(prefix);
    let param = move |name: &str| format!("{}{name}", prefix.read_value());
    let filter = Memo::new(move |_| router::param(&param("q")));
    let sort = Memo::new(move |_| router::param(&param("sort")));
    let keys = Vec::from_iter(columns.iter().map(Column::key));
    let all = Memo::new_with_compare(move |_| rows.get(), |_, _| true);
    let shown = Memo::new_with_compare(
        move |_| {
            let words = Vec::from_iter(filter.read().split_whitespace().map(str::to_lowercase));
            let mut rows = all.get().unwrap_or_default();
            rows.retain(|row| row.matches(&words));
            let sort = sort.read();
            if let Some(column) = keys.iter().position(|key| key == sort.trim_start_matches('-')) {
                let is_descending = sort.starts_with('-');
                rows.sort_by(|a, b| {
                    let (a, b) = (&a.cells[column], &b.cells[column]);
                    if is_descending { b.compare(a) } else { a.compare(b) }
                });
            }
            rows
        },
        |_, _| true,
    );

    let (scroller, scrolled) = (NodeRef::<html::Div>::new(), RwSignal::new(0));
    if let Some(filtered) = filtered {
        Effect::new(move || filtered.set(shown.read().iter().map(|row| row.key.clone()).collect()));
    }
    // Rows that come after there were none are another set, and are shown from the top.
    Effect::new(move || {
        // To scroll is to lay out the page, which would hold up its first request.
        if all.read().is_none() && scrolled.get_untracked() > 0 {
            scroller.get_untracked().into_iter().for_each(|scroller| scroller.set_scroll_top(0));
            scrolled.set(0);
        }
    });
    // No table is higher than the window.
    let rows_that_fit =
        || window().inner_height().ok().and_then(|it| it.as_f64()).unwrap_or(0.0).max(900.0) as usize / ROW_PX;
    let fitting = RwSignal::new(rows_that_fit());
    let resizing = window_event_listener(ev::resize, move |_| fitting.set(rows_that_fit()));
    on_cleanup(move || resizing.remove());
    let window = Memo::new(move |_| {
        let shown = shown.read();
        let first = (scrolled.get() / ROW_PX).min(shown.len().saturating_sub(1)).saturating_sub(SPARE_ROWS);
        (first, shown[first..shown.len().min(first + fitting.get() + SPARE_ROWS)].to_vec())
    });
    let set = move |name: &str, value: &str| {
        router::set_param(&param(name), value);
        scroller.get_untracked().into_iter().for_each(|scroller| scroller.set_scroll_top(0));
    };

    let header = |column: &Column| {
        let (ascending, descending) = (column.key(), format!("-{}", column.key()));
        // Of numbers, the largest are the ones that people look for.
        let cycle = if column.is_number {
            [descending.clone(), ascending.clone()]
        } else {
            [ascending.clone(), descending.clone()]
        };
        let next = move |_| {
            let place = cycle.iter().position(|order| *order == *sort.read_untracked());
            set("sort", place.map_or(cycle.first(), |place| cycle.get(place + 1)).map_or("", String::as_str));
        };
        let order = move || {
            [(&ascending, "ascending"), (&descending, "descending")]
                .into_iter()
                .find(|it| *it.0 == *sort.read())
                .map(|it| it.1)
        };
        view! {
            <th scope="col" class=column.class() style:width=column.rem.map(|rem| format!("{rem}rem")) aria-sort=order>
                <button on:click=next>{column.label.clone()}</button>
            </th>
        }
    };
    let classes = StoredValue::new(Vec::from_iter(columns.iter().map(Column::class)));
    let first_query = from.first().copied();
    let line = move |key: String| {
        let key = StoredValue::new(key);
        let found = Memo::new(move |_| {
            let (first, rows) = &*window.read();
            rows.iter().position(|row| row.key == *key.read_value()).map(|at| (first + at, rows[at].clone()))
        });
        let row = Memo::new(move |_| found.read().as_ref().map(|(_, row)| row.clone()));
        let cells =
            move || Vec::from_iter(row.read().iter().flat_map(|row| &row.cells).zip(classes.get_value()).map(data));
        let tick = ticked.map(|ticked| {
            let toggle = move |_| {
                ticked.update(|keys| {
                    if !keys.remove(&*key.read_value()) {
                        keys.insert(key.get_value());
                    }
                })
            };
            view! {
                <td class="ticks">
                    <input
                        type="checkbox"
                        aria-label=format!("Select {}", key.read_value())
                        prop:checked=move || ticked.read().contains(&*key.read_value())
                        on:change=toggle
                    />
                </td>
            }
        });
        let choose = move || pick.into_iter().for_each(|pick| pick.run(key.get_value()));
        view! {
            <tr
                aria-rowindex=move || found.read().as_ref().map(|(index, _)| index + 2)
                class:picked=move || picked.read().as_ref() == Some(&*key.read_value())
                tabindex=pick.map(|_| 0)
                on:click=move |_| choose()
                on:keydown=move |event| {
                    if event.key() == "Enter" {
                        choose()
                    }
                }
            >
                {tick}
                {cells}
            </tr>
        }
    };
    let spacer = |rows: Signal<usize>| view! { <tr class="spacer" aria-hidden="true" style:height=move || format!("{}px", rows.get() * ROW_PX)></tr> };
    let counted = move || {
        let (total, shown) = (all.read().as_ref()?.len(), shown.read().len());
        Some(if shown == total {
            units::plural(total, noun)
        } else {
            format!("{shown} of {}", units::plural(total, noun))
        })
    };
    let note = move || match all.read().as_ref().map(Vec::len) {
        None if first_query.is_some_and(|query| query.error.read().is_some()) => {
            Some("This could not be read.".to_owned())
        }
        None => Some("Loading…".into()),
        Some(0) => Some(empty.get()),
        Some(_) => shown.read().is_empty().then(|| format!("No {noun} matches the filter.")),
    };
    let tick_all = ticked.map(|ticked| {
        let toggle = move |event| {
            ticked
                .set(shown.read().iter().filter(|_| event_target_checked(&event)).map(|row| row.key.clone()).collect())
        };
        view! {
            <th class="ticks">
                <input
                    type="checkbox"
                    aria-label="Select all that are shown"
                    prop:checked=move || !ticked.read().is_empty()
                    on:change=toggle
                />
            </th>
        }
    });
    let mut exported = Vec::from_iter(columns.iter().enumerate().filter(|(_, it)| !it.is_aside));
    exported.sort_by_key(|(_, it)| it.is_exported_last);
    let exported = StoredValue::new(Vec::from_iter(exported.into_iter().map(|(place, it)| (place, it.label.clone()))));
    let save = move |is_csv: bool| {
        let (rows, columns) = (shown.get_untracked(), exported.read_value());
        let rows = rows.iter().map(|row| &row.cells[..]);
        let (ending, text) =
            if is_csv { ("csv", export::csv(&columns, rows)) } else { ("json", export::json(&columns, rows)) };
        browser::download(&format!("{}s.{ending}", router::slug(noun)), &text);
    };
    let rem_of = |is_minor: bool| -> usize {
        columns.iter().filter(|it| it.is_minor == is_minor).filter_map(|it| it.rem).map(usize::from).sum()
    };
    let (fixed, minor) = (rem_of(false), rem_of(true));
    let loose = columns.iter().filter(|column| column.rem.is_none()).count();
    view! {
        <section class="panel table" aria-label=format!("{noun}s")>
            <div class="bar">
                <input
                    type="search"
                    placeholder=format!("Filter {noun}s")
                    aria-label=format!("Filter {noun}s")
                    prop:value=filter
                    on:input=move |event| set("q", &event_target_value(&event))
                />
                <span class="muted count">{counted}</span>
                {children.map(|children| children())}
                {sources(from)}
                <span class="exports">
                    <button
                        class="small quiet"
                        aria-label=format!("Export {noun}s as CSV")
                        on:click=move |_| save(true)
                    >
                        "CSV"
                    </button>
                    <button
                        class="small quiet"
                        aria-label=format!("Export {noun}s as JSON")
                        on:click=move |_| save(false)
                    >
                        "JSON"
                    </button>
                </span>
            </div>
            <div
                class="scroller"
                tabindex="0"
                node_ref=scroller
                on:scroll=move |event| {
                    scrolled.set(event_target::<web_sys::Element>(&event).scroll_top().max(0) as usize)
                }
            >
                <table
                    style:min-width=format!("calc({fixed}rem + {minor} * var(--minor, 1rem) + {loose} * var(--loose))")
                    aria-rowcount=move || shown.read().len() + 1
                >
                    <thead>
                        <tr>{tick_all}{columns.iter().map(header).collect_view()}</tr>
                    </thead>
                    <tbody>
                        {spacer(Signal::derive(move || window.read().0))}
                        <For
                            each=move || Vec::from_iter(window.read().1.iter().map(|row| row.key.clone()))
                            key=String::clone
                            children=line
                        />
                        {spacer(
                            Signal::derive(move || {
                                shown.read().len().saturating_sub(window.with(|(first, rows)| first + rows.len()))
                            }),
                        )}
                    </tbody>
                </table>
            </div>
            {move || note().map(|note| view! { <p class="empty">{note}</p> })}
        </section>
    }
}
