//! The plans that were applied from this browser.

use kwire_shared::{admin::history::Entry, units::plural};
use leptos::prelude::*;

use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote, notice, sentence,
        table::{Column, Row, Table},
    },
    features::plan::steps,
    state::{cluster::Cluster, form::Form},
};

pub fn page(cluster: Cluster) -> AnyView {
    let entries = Memo::new(move |_| cluster.plans().entries());
    let trouble = move || match cluster.plans().unreadable() {
        Ok(0) => None,
        Ok(count) => {
            Some(format!("{} cannot be read by this kwire, and is left as it is.", plural(count, "stored plan")))
        }
        Err(problem) => Some(format!("{} It is left as it is.", sentence(problem))),
    };
    let unstored = move || {
        let count = Some(cluster.plans().unstored()).filter(|&count| count > 0)?;
        Some(format!("{} could not be stored, and will be gone once this page is closed.", plural(count, "plan")))
    };
    let row = move |entry: &Entry| {
        let outcome = match entry.problem.as_ref() {
            _ if entry.is_running => {
                Cell::badge("Not known", "warn").title("It is running, or its page was closed before it ended.")
            }
            _ if entry.is_under_way() => Cell::badge("Under way", "warn").title("The brokers are still copying."),
            Some(problem) if entry.done == 0 && problem.starts_with("cancelled") => {
                Cell::badge("Cancelled", "bad").title(sentence(problem))
            }
            Some(problem) => {
                Cell::badge(format!("{} of {} done", entry.done, entry.total), "bad").title(sentence(problem))
            }
            None => Cell::badge("Done", "good"),
        };
        let id = entry.unix_ms;
        let undo = entry
            .undo
            .clone()
            .map(|undo| Cell::form("Undo", entry.done.to_string(), move || Form::of(undo.clone()).settling(id)));
        Row::new(id, vec![Cell::time(id), Cell::text(&entry.title).class("strong"), outcome, undo.unwrap_or_default()])
    };
    let rows = Signal::derive(move || Some(entries.read().iter().map(row).collect()));
    let picked = RwSignal::new(None::<String>);
    let detail = move || {
        let entry = entries.get().into_iter().find(|entry| Some(entry.unix_ms.to_string()) == picked.get())?;
        Some(view! {
            <h2>{entry.title}</h2>
            {entry.problem.map(|it| notice("warn", sentence(it)))}
            {steps(&entry.steps, &[], &Default::default())}
        })
    };
    let columns =
        vec![Column::text("When", 11), Column::wide("Plan"), Column::text("Outcome", 10), Column::aside("Action", 6)];
    view! {
        <Heading title="History" />
        {move || trouble().into_iter().chain(unstored()).map(|text| notice("bad", text)).collect_view()}
        <Table
            noun="plan"
            columns
            rows
            empty="Nothing has been changed from this browser."
            pick=move |key| picked.set(Some(key))
            picked
        />
        {detail}
        {footnote(
            "The last 200 plans are kept in this browser, without secrets or records. Undo first checks that nobody has changed the values since.",
        )}
    }.into_any()
}
