//! The table of records, with the fields that were made columns.

use std::{collections::BTreeSet, sync::Arc};

use kwire_shared::{
    records::{
        Decoded, Found, Status,
        fields::{Path, plain},
        files,
        framing::Side,
        search::By,
    },
    units,
};
use leptos::prelude::*;

use super::{
    Place,
    copy::Copying,
    detail::{self, Offers},
    export::{Export, Form},
    reading::Reading,
    wanted::Wanted,
};
use crate::{
    components::{
        cell::Cell,
        table::{Column, Row, Rows, Table},
    },
    features::record::brief,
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
    let (Wanted { first, .. }, condition) = (untrack(Wanted::from_url), path.jq_equals("value", json));
    let is_narrowed = first.by == By::Jq && !first.text.is_empty() && !first.is_negated;
    let find = if is_narrowed { format!("({}) and {condition}", first.text) } else { condition };
    router::go_with(&[("by", "jq"), ("find", &find), ("not", "")]);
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

fn place_of(key: &str) -> Option<(i32, i64)> {
    let (partition, offset) = key.split_once('@')?;
    partition.parse().ok().zip(offset.parse().ok())
}

fn field_cell(value: &Decoded, path: &Path) -> Cell {
    let Some(json) = path.find(&value.text).filter(|_| value.is_json) else { return Cell::none() };
    json.parse().map_or_else(|_| Cell::long(plain(json)), |number| Cell::long(plain(json)).by_number(number))
}

fn row(found: &Arc<Found>, fields: &[Path]) -> Arc<Row> {
    let Found { record, value, .. } = &**found;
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
    cells.push(brief(found, Side::Key));
    cells.extend(fields.iter().map(|path| field_cell(value, path)));
    cells.extend([brief(found, Side::Value), note]);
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

pub fn view(place: Place, reading: Reading, copying: Copying, resend: Signal<Option<Callback<Arc<Found>>>>) -> AnyView {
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
    // Finding the keys takes making every row, which a tail cannot afford for each round.
    let filtered = (!untrack(|| router::param("q")).is_empty()).then(RwSignal::default);
    let shown = Signal::derive(move || {
        let is_shown = |found: &&Arc<Found>| {
            filtered.is_none_or(|keys: RwSignal<BTreeSet<_>>| keys.read().contains(&key_of(found)))
        };
        Vec::from_iter(reading.found.read().iter().flatten().filter(is_shown).cloned())
    });
    let (ticked, wanted) = (RwSignal::new(BTreeSet::<String>::new()), Memo::new(|_| Wanted::from_url()));
    Effect::watch(move || wanted.track(), move |(), _, _| ticked.write().clear(), false);
    let copy = move |_| {
        let ticked = ticked.read_untracked().iter().filter_map(|key| place_of(key)).collect();
        let shown = shown.get_untracked().iter().map(|it| (it.record.partition, it.record.offset)).collect();
        copying.of_records(wanted.get_untracked(), reading.topic.get_value(), ticked, shown);
    };
    let export = Export::new(place);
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
        {export.view()}
        {detail::pin_notice(pinned)}
        <div class="records">
            <Table
                noun="record"
                columns=Signal::derive(move || columns(&fields.read()))
                rows
                empty
                nostrip:filtered=filtered
                ticked
                detail
                hides_filter=true
                exports=exports(place, export, wanted, shown)
            >
                {move || fields.get().into_iter().map(token).collect_view()}
                {move || {
                    Some(ticked.read().len())
                        .filter(|&count| count != 0)
                        .map(|count| view! { <b>{format!("{count} ticked")}</b> })
                }}
                <button class="small" hidden=!copying.is_possible() on:click=copy>
                    "Copy or replay"
                </button>
            </Table>
        </div>
    }
    .into_any()
}

fn exports(place: Place, export: Export, wanted: Memo<Wanted>, shown: Signal<Vec<Arc<Found>>>) -> AnyView {
    // In each partition's own order, so that producing them again keeps it.
    let in_order = move || {
        let mut all = shown.get_untracked();
        all.sort_by_key(|found| (found.record.partition, found.record.offset));
        all
    };
    let save =
        move |ending: &str, text: String| browser::download(&format!("{}.{ending}", place.topic.get_value()), &text);
    let as_lines =
        move |_| save("jsonl", files::json_lines(&place.topic.read_value(), in_order().iter().map(|it| &**it)));
    let state = Memo::new(move |_| shown.with(|all| (all.len(), all.iter().any(|found| found.is_cut()))));
    let is_blocked = move || matches!(state.get(), (0, _) | (_, true));
    let reach = move || match state.get() {
        (_, true) => "A record on this page is too large for the page to hold. An export of all has it.".into(),
        (count, _) => format!("Only the {} on this page:", units::plural(count, "record")),
    };
    let of_all = move |label: &'static str, form: Form| {
        view! {
            <button disabled=move || export.is_running() on:click=move |_| export.start(wanted.get_untracked(), form)>
                {label}
            </button>
        }
    };
    view! {
        <small>{move || format!("All records {}:", wanted.read().reach())}</small>
        {of_all("Export all as JSON Lines", Form::JsonLines)}
        {of_all("Export all as CSV", Form::Csv)}
        <small>{reach}</small>
        <button disabled=is_blocked on:click=as_lines>
            "These as JSON Lines"
        </button>
        <button disabled=is_blocked on:click=move |_| save("csv", files::csv(in_order().iter().map(|it| &**it)))>
            "These as CSV"
        </button>
    }
    .into_any()
}
