//! The table of records, with the fields that were made columns.

use std::{collections::BTreeSet, sync::Arc};

use kwire_shared::{
    admin::produce::Produce,
    records::{
        Decoded, Found, Status,
        fields::{Path, plain},
        files,
    },
    units,
};
use leptos::prelude::*;

use super::{
    Place, copy,
    detail::{self, Offers},
    reading::Reading,
    wanted::Wanted,
};
use crate::{
    components::{
        cell::Cell,
        sentence,
        table::{Column, Row, Rows, Table},
    },
    platform::{browser, router},
};

const MAX_COLUMNS: usize = 12;
/// A longer value would not fit in a link.
const MAX_FILTERED_BYTES: usize = 2000;

/// The fields of the value that are columns. The URL has them as JSON.
fn chosen_fields() -> Vec<Path> {
    let mut fields: Vec<Path> = serde_json::from_str(&router::param("columns")).unwrap_or_default();
    fields.truncate(MAX_COLUMNS);
    fields
}

fn toggle_column(path: &Path) {
    let mut fields = untrack(chosen_fields);
    if fields.extract_if(.., |other| other == path).count() == 0 {
        fields.push(path.clone());
    }
    router::set_param(
        "columns",
        &if fields.is_empty() { String::new() } else { serde_json::json!(fields).to_string() },
    );
}

/// It narrows a jq search that is there. Back returns to any other.
fn search_for(path: &Path, json: &str) {
    let (Wanted { by, find, .. }, condition) = (untrack(Wanted::from_url), path.jq_equals("value", json));
    let find = if by == "jq" && !find.is_empty() { format!("({find}) and {condition}") } else { condition };
    router::go_with(&[("by", "jq"), ("find", &find)]);
}

/// Their words come from the style sheet, so that they are not copied with the JSON.
fn field_tools((path, json): (Path, String)) -> AnyView {
    let (name, path) = (format!("value{path}"), StoredValue::new(path));
    let is_long = json.len() > MAX_FILTERED_BYTES;
    let is_full = || chosen_fields().len() >= MAX_COLUMNS;
    let is_column = move || chosen_fields().contains(&path.read_value());
    view! {
        <span class="tools">
            <button
                class="small quiet"
                data-word="Column"
                aria-label=format!("Show {name} as a column")
                aria-pressed=move || is_column().to_string()
                disabled=move || !is_column() && is_full()
                on:click=move |_| toggle_column(&path.get_value())
            ></button>
            <button
                class="small quiet"
                data-word="Filter"
                aria-label=format!("Find records with this {name}")
                hidden=is_long
                on:click=move |_| search_for(&path.get_value(), &json)
            ></button>
        </span>
    }
    .into_any()
}

fn key_of(found: &Found) -> String {
    format!("{}@{}", found.record.partition, found.record.offset)
}

/// The text of a record's key or value, without a copy of it.
struct Text(Arc<Found>, fn(&Found) -> &Decoded);

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        &self.1(&self.0).text
    }
}

fn field_cell(value: &Decoded, path: &Path) -> Cell {
    let Some(json) = path.find(&value.text).filter(|_| value.is_json) else { return Cell::none() };
    json.parse().map_or_else(|_| Cell::long(plain(json)), |number| Cell::long(plain(json)).by_number(number))
}

fn row(found: &Arc<Found>, fields: &[Path]) -> Arc<Row> {
    let Found { record, value, .. } = &**found;
    let brief = |part: fn(&Found) -> &Decoded, is_null: bool| match &part(found).problem {
        _ if is_null && !found.is_cut() => Cell::text("null").class("muted"),
        Some(problem) => Cell::text(sentence(problem)).class("missing"),
        None => Cell::long(Text(found.clone(), part)),
    };
    let note = match record.status {
        Status::Data if record.value.is_none() => Cell::badge("tombstone", ""),
        Status::Data => {
            Cell::text(if value.format == kwire_shared::records::work::REGISTRY { "Registry" } else { &value.format })
                .class("muted")
        }
        Status::Aborted => Cell::badge("aborted", "bad"),
        _ => Cell::badge("marker", "warn"),
    };
    let mut cells = vec![
        record.timestamp.map_or_else(Cell::none, Cell::stamp),
        Cell::id(record.partition),
        Cell::id(record.offset),
    ];
    cells.push(brief(|it| &it.key, record.key.is_none()));
    cells.extend(fields.iter().map(|path| field_cell(value, path)));
    cells.extend([brief(|it| &it.value, record.value.is_none()), note]);
    Row::new(key_of(found), cells)
}

fn columns(fields: &[Path]) -> Vec<Column> {
    let mut columns = vec![
        Column::text("Time", 7),
        Column::number("Partition", 5),
        Column::number("Offset", 6).vital(),
        Column::text("Key", 9),
    ];
    columns.extend(fields.iter().map(|path| Column::text(format!("value{path}"), 10).exported_last().vital()));
    columns.extend([Column::wide("Value").vital(), Column::text("Kind", 6)]);
    columns
}

pub fn view(place: Place, reading: Reading, resend: Signal<Option<Callback<Arc<Found>>>>) -> AnyView {
    let (fields, pinned) = (Memo::new(|_| chosen_fields()), RwSignal::new(None));
    let rows = Signal::derive(move || {
        let fields = fields.get();
        Some(Rows::of(reading.found.get()?, move |found| row(found, &fields)))
    });
    let detail = move |key: String| {
        let found = Memo::new(move |_| reading.found.read().iter().flatten().find(|it| key_of(it) == key).cloned());
        let offers = Memo::new(move |_| resend.read().is_some());
        let opened = move || {
            offers.track();
            let offers = Offers {
                resend: resend.get_untracked(),
                pinned: Some(pinned),
                tools: Some(Callback::new(field_tools)),
            };
            found.get().map(|found| untrack(|| detail::view(place, found, offers)))
        };
        opened.into_any()
    };
    let filtered = RwSignal::new(BTreeSet::new());
    let empty = Signal::derive(move || reading.state.read().why_empty().to_owned());
    let token = |path: Path| {
        view! {
            <button
                class="small token"
                aria-label=format!("Remove the column value{path}")
                on:click={
                    let path = path.clone();
                    move |_| toggle_column(&path)
                }
            >
                {format!("value{path}")}
            </button>
        }
    };
    view! {
        {detail::pin_notice(pinned)}
        <div class="records">
            <Table
                noun="record"
                columns=Signal::derive(move || columns(&fields.read()))
                rows
                empty
                filtered
                detail
                hides_filter=true
                exports=exports(place, reading, filtered)
            >
                {move || fields.get().into_iter().map(token).collect_view()}
            </Table>
        </div>
    }
    .into_any()
}

fn exports(place: Place, reading: Reading, filtered: RwSignal<BTreeSet<String>>) -> AnyView {
    let chosen = move || {
        let (found, filtered) = (reading.found.read(), filtered.read());
        Vec::from_iter(found.iter().flatten().filter(|found| filtered.contains(&key_of(found))).cloned())
    };
    // In each partition's own order, so that producing them again keeps it.
    let in_order = move || {
        let mut all = untrack(chosen);
        all.sort_by_key(|found| (found.record.partition, found.record.offset));
        all
    };
    let save =
        move |ending: &str, text: String| browser::download(&format!("{}.{ending}", place.topic.get_value()), &text);
    let as_lines =
        move |_| save("jsonl", files::json_lines(&place.topic.read_value(), in_order().iter().map(|it| &**it)));
    let has_cut = Memo::new(move |_| chosen().iter().any(|found| found.is_cut()));
    let is_blocked = move || has_cut.get() || filtered.read().is_empty();
    let reach = move || match has_cut.get() {
        true => "A record here is too large to be exported or copied. Read a range without it.".into(),
        false => format!("Of the {} on this page.", units::plural(filtered.read().len(), "record")),
    };
    view! {
        <small>{reach}</small>
        <button disabled=is_blocked on:click=as_lines>
            "Export JSON Lines"
        </button>
        <button disabled=is_blocked on:click=move |_| save("csv", files::csv(in_order().iter().map(|it| &**it)))>
            "Export CSV"
        </button>
        <button
            disabled=move || is_blocked() || place.cluster.obstacle(Produce::needs()).is_some()
            on:click=move |_| place.cluster.dialog.set(Some(copy::shown(in_order())))
        >
            "Copy to a topic"
        </button>
    }
    .into_any()
}
