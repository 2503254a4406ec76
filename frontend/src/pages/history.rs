use kwire_shared::admin::history::Entry;
use leptos::prelude::*;

use crate::{
    cluster::Cluster,
    components::{
        Heading,
        cell::Cell,
        footnote,
        form::Form,
        notice,
        plan::steps,
        sentence,
        table::{Column, Row, Table},
    },
    history,
};

pub fn page(cluster: Cluster) -> AnyView {
    let stored = Memo::new(move |_| history::read(cluster));
    let row = move |entry: &Entry| {
        let outcome = match entry.problem.as_ref() {
            _ if entry.is_running => {
                Cell::badge("Not known", "warn").title("It is running, or its page was closed before it ended.")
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
    let rows = Signal::derive(move || Some(stored.read().iter().flat_map(|it| &it.entries).map(row).collect()));
    let picked = RwSignal::new(None::<String>);
    let detail = move || {
        let entry =
            stored.get().ok()?.entries.into_iter().find(|entry| Some(entry.unix_ms.to_string()) == picked.get())?;
        Some(
            view! { <h2>{entry.title}</h2> {entry.problem.map(|it| notice("warn", sentence(it)))} {steps(&entry.steps, &[])} },
        )
    };
    let columns =
        vec![Column::text("When", 11), Column::wide("Plan"), Column::text("Outcome", 10), Column::aside("Action", 6)];
    view! {
        <Heading title="History" />
        {move || stored.get().err().map(|problem| notice("bad", format!("The stored history cannot be read, and is left as it is: {problem}.")))}
        <Table noun="plan" columns rows empty="Nothing has been changed from this browser." pick=move |key| picked.set(Some(key)) picked />
        {detail}
        {footnote("The last 200 plans are kept in this browser, without secrets or records. Undo first checks that nobody has changed the values since.")}
    }.into_any()
}
