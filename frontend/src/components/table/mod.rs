//! The one table. It makes and draws only the rows in view, and keeps its filter and order in the URL.

mod body;
mod column;
mod export;
mod rows;

use std::collections::BTreeSet;

use kwire_shared::units;
use leptos::prelude::*;

use self::{
    body::{Body, Handling},
    rows::Order,
};
pub use self::{
    column::Column,
    rows::{Row, Rows},
};
use crate::{
    components::{menu, sources},
    platform::{browser, router},
    state::{query::State, task::Task},
};

#[component]
pub fn Table(
    /// What a row is: `topic`.
    noun: &'static str,
    /// Put before `q` and `sort` in the URL, to tell the tables of one page apart.
    #[prop(optional, into)]
    prefix: String,
    #[prop(into)] columns: Signal<Vec<Column>>,
    /// `None` until there is something to show.
    #[prop(into)]
    rows: Signal<Option<Rows>>,
    #[prop(into)] empty: Signal<String>,
    /// Stands for the count of all rows, where one thing has several.
    #[prop(optional, into)]
    tally: Signal<Option<String>>,
    /// Is given the keys of the rows that the filter lets through.
    #[prop(optional)]
    filtered: Option<RwSignal<BTreeSet<String>>>,
    /// For a page that has a search box of its own. The filter shows only if the URL has one.
    #[prop(optional)]
    hides_filter: bool,
    /// Further ways to export, which then share a menu with the table's own.
    #[prop(optional)]
    exports: Option<AnyView>,
    /// The queries behind it.
    #[prop(optional)]
    from: Vec<State>,
    /// Makes rows clickable, and is given the key of the one that is picked.
    #[prop(optional, into)]
    pick: Option<Callback<String>>,
    #[prop(optional, into)] picked: Signal<Option<String>>,
    /// Makes rows open in place, with what it gives for the key. It takes the place of `pick`.
    #[prop(optional, into)]
    detail: Option<Callback<String, AnyView>>,
    /// Gives each row a tick box, and holds the keys of those that are ticked.
    #[prop(optional)]
    ticked: Option<RwSignal<BTreeSet<String>>>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let (pick, picked) = if detail.is_some() { unfolding() } else { (pick, picked) };
    let shown = RwSignal::new(None);
    let body = Body::new(shown, Handling { pick, picked, detail, ticked });
    let (prefix, columns) = (StoredValue::new(prefix), Memo::new(move |_| columns.get()));
    let table = Sheet { noun, prefix, columns, shown, total: RwSignal::new(0), body };
    table.arrange(rows);
    if let Some(filtered) = filtered {
        Effect::new(move || filtered.set(table.keys()));
    }

    let (filter, is_wide) = (table.param("q"), RwSignal::new(false));
    let hides_filter = hides_filter && filter.read_untracked().is_empty();
    let least_width = Memo::new(move |_| columns.with(|it| column::least_width(it, body.longest_name(it))));
    let first_query = from.first().copied();
    let note = move || match table.count() {
        None if first_query.is_some_and(|query| query.error.read().is_some()) => Some("This could not be read.".into()),
        None => Some("Loading…".into()),
        Some(0) if table.total.get() == 0 => Some(empty.get()),
        Some(count) => (count == 0).then(|| format!("No {noun} matches the filter.")),
    };
    view! {
        <section class="panel table" class:widened=is_wide aria-label=format!("{noun}s")>
            <div class="bar">
                <input
                    type="search"
                    hidden=hides_filter
                    placeholder=format!("Filter {noun}s")
                    aria-label=format!("Filter {noun}s")
                    prop:value=filter
                    on:input=move |event| table.set("q", &event_target_value(&event))
                />
                <span class="muted count">{move || table.counted(tally.get())}</span>
                {children.map(|children| children())}
                {sources(from)}
                <span class="exports">
                    <button
                        class="small quiet"
                        title="Show every column, whole"
                        aria-pressed=move || is_wide.get().to_string()
                        on:click=move |_| is_wide.update(|it| *it = !*it)
                    >
                        "Widen"
                    </button>
                    {table.exports(exports)}
                </span>
            </div>
            <div class="scroller" tabindex="0" node_ref=body.scroller on:scroll=move |_| body.follow_scroll()>
                <table
                    class="rows"
                    class:ranked=columns.read_untracked().iter().any(Column::is_vital)
                    class:ticking=ticked.is_some()
                    style:min-width=least_width
                    aria-rowcount=move || table.count().unwrap_or(0) + 1
                >
                    {table.head(ticked)}
                    {body.view(columns)}
                </table>
            </div>
            {move || note().map(|note: String| view! { <p class="empty">{note}</p> })}
        </section>
    }
}

/// Picking the open row closes it.
fn unfolding() -> (Option<Callback<String>>, Signal<Option<String>>) {
    let open = RwSignal::new(None);
    let toggle = move |key: String| open.update(|open| *open = (open.as_ref() != Some(&key)).then_some(key));
    (Some(Callback::new(toggle)), open.into())
}

/// What the parts of a table share.
#[derive(Clone, Copy)]
struct Sheet {
    noun: &'static str,
    prefix: StoredValue<String>,
    columns: Memo<Vec<Column>>,
    /// After the filter, in order.
    shown: RwSignal<Option<Rows>>,
    total: RwSignal<usize>,
    body: Body,
}

impl Sheet {
    fn param(self, name: &'static str) -> Memo<String> {
        Memo::new(move |_| router::param(&format!("{}{name}", self.prefix.read_value())))
    }

    fn set(self, name: &str, value: &str) {
        router::set_param(&format!("{}{name}", self.prefix.read_value()), value);
        self.body.to_top();
    }

    fn count(self) -> Option<usize> {
        self.shown.read().as_ref().map(Rows::count)
    }

    fn keys(self) -> BTreeSet<String> {
        self.shown.get().iter().flat_map(Rows::all).map(|row| row.key.clone()).collect()
    }

    /// Until a long table is filtered and sorted anew, it stays as it was.
    fn arrange(self, rows: Signal<Option<Rows>>) {
        let (filter, sort) = (self.param("q"), self.param("sort"));
        let all = Memo::new_with_compare(move |_| rows.get(), |_, _| true);
        let (is_busy, is_stale, again) = (StoredValue::new(false), StoredValue::new(false), Trigger::new());
        // Newer rows wait their turn, or a table that is refreshed faster than it is sorted would never change.
        Effect::watch(
            move || all.track(),
            move |(), _, _| if is_busy.get_value() { is_stale.set_value(true) } else { again.notify() },
            false,
        );
        Effect::new(move || {
            again.track();
            let words = Vec::from_iter(filter.read().split_whitespace().map(str::to_lowercase));
            let order = self.order(&sort.read());
            is_stale.set_value(false);
            is_busy.set_value(all.read_untracked().is_some());
            let Some(rows) = all.get_untracked() else {
                // Rows that come after there were none are another set, and are shown from the top.
                self.body.to_top();
                return self.shown.set(None);
            };
            Task::new().run(async move {
                let (total, shown) = (rows.count(), rows.arranged(words, order).await);
                self.total.set(total);
                self.shown.set(Some(shown));
                is_busy.set_value(false);
                if is_stale.get_value() {
                    again.notify();
                }
            });
        });
    }

    fn order(self, sort: &str) -> Option<Order> {
        let column = self.columns.read().iter().position(|it| it.key() == sort.trim_start_matches('-'))?;
        Some(Order { column, is_descending: sort.starts_with('-') })
    }

    fn counted(self, tally: Option<String>) -> Option<String> {
        let (count, total) = (self.count()?, self.total.get());
        Some(match tally {
            Some(tally) if count == total => tally,
            Some(tally) => format!("{count} shown of {tally}"),
            None if count == total => units::plural(total, self.noun),
            None => format!("{count} of {}", units::plural(total, self.noun)),
        })
    }

    fn head(self, ticked: Option<RwSignal<BTreeSet<String>>>) -> AnyView {
        let tick_all = ticked.map(|ticked| {
            let toggle =
                move |event| ticked.set(if event_target_checked(&event) { self.keys() } else { BTreeSet::new() });
            view! {
                <th class="ticks">
                    <input
                        type="checkbox"
                        aria-label="Select all that are shown"
                        prop:checked=move || !ticked.read().is_empty()
                        prop:indeterminate=move || (1..self.count().unwrap_or(0)).contains(&ticked.read().len())
                        on:change=toggle
                    />
                </th>
            }
        });
        let sort = self.param("sort");
        let headers = move || self.columns.read().iter().map(|column| self.header(column, sort)).collect_view();
        view! {
            <thead>
                <tr>{tick_all}{headers}</tr>
            </thead>
        }
        .into_any()
    }

    fn header(self, column: &Column, sort: Memo<String>) -> AnyView {
        let orders = [(column.key(), "ascending"), (format!("-{}", column.key()), "descending")];
        let mut cycle = orders.clone().map(|(order, _)| order);
        // Of numbers, the largest are the ones that people look for.
        if column.is_number {
            cycle.reverse();
        }
        let next = move |_| {
            let place = cycle.iter().position(|order| *order == *sort.read_untracked());
            self.set("sort", place.map_or(cycle.first(), |place| cycle.get(place + 1)).map_or("", String::as_str));
        };
        let order = move || orders.iter().find(|it| it.0 == *sort.read()).map(|it| it.1);
        let width = column.rem.map(|rem| format!("calc({rem} * var(--unit))"));
        view! {
            <th scope="col" class=column.class() style:width=width aria-sort=order>
                <button title=column.label.clone() on:click=next>
                    {column.label.clone()}
                </button>
            </th>
        }
        .into_any()
    }

    fn exports(self, others: Option<AnyView>) -> AnyView {
        let is_menu = others.is_some();
        let button = move |format: &'static str, write: fn(&[Column], &Rows) -> String| {
            let name = format!("{}s.{}", router::slug(self.noun), format.to_lowercase());
            let text = move || self.shown.get_untracked().map(|rows| write(&self.columns.read_untracked(), &rows));
            let label = format!("Export {}s as {format}", self.noun);
            view! {
                <button
                    class=if is_menu { "" } else { "small quiet" }
                    aria-label=(!is_menu).then_some(label)
                    on:click=move |_| text().into_iter().for_each(|text| browser::download(&name, &text))
                >
                    {if is_menu { format!("These columns as {format}") } else { format.into() }}
                </button>
            }
        };
        let own = (button("CSV", export::csv), button("JSON", export::json));
        if is_menu { menu("Export", "small", (others, own).into_any()) } else { own.into_any() }
    }
}
