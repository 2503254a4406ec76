//! A whole conversation: its findings, and its exchanges as a list, a diagram or their latencies.

use std::sync::Arc;

use kwire_shared::{
    lab::conversation::{Conversation, Finding, Latency},
    units,
};
use leptos::{html, prelude::*};

use crate::{
    components::{
        cell::Cell,
        footnote, notice, sentence,
        table::{Column, Row, Rows, Table},
        tabs,
    },
    features::{conversation, sequence},
    platform::browser,
    state::{lab::Lab, route::Route},
};

const SHOWN_NOTES: usize = 5;
const SHOWN_FINDINGS: usize = 100;

type Talk = Memo<Arc<Conversation>>;

pub fn view(lab: Lab) -> AnyView {
    let entries = move || lab.session.read().as_ref().map(|it| it.entries.clone()).unwrap_or_default();
    let talk: Talk = Memo::new_with_compare(move |_| Arc::new(Conversation::new(entries())), |_, _| true);
    // A key outlasts its place, since a live session loses its oldest entries.
    let place_of = move |key: &str| key.parse::<usize>().ok()?.checked_sub(lab.dropped.get());
    let pick = Callback::new(move |place: usize| {
        let key = (place + lab.dropped.get_untracked()).to_string();
        lab.opened.set(talk.read_untracked().entries().get(place).map(|entry| (key, entry.clone())));
    });
    let bytes = NodeRef::<html::Div>::new();
    let reveal = Callback::new(move |place| {
        pick.run(place);
        request_animation_frame(move || {
            bytes.try_get_untracked().flatten().iter().for_each(|it| browser::bring_into_view(it))
        });
    });
    let key = Signal::derive(move || lab.opened.read().as_ref().map(|(key, _)| key.clone()));
    let content = move || match lab.tab.get() {
        0 => list(
            lab,
            talk,
            key,
            Callback::new(move |key: String| untrack(|| place_of(&key)).into_iter().for_each(|it| pick.run(it))),
        ),
        1 => untrack(|| sequence::diagram(talk.into(), Signal::derive(move || place_of(&key.get()?)), reveal)),
        _ => latencies(talk),
    };
    let notes = Memo::new(move |_| lab.session.read().as_ref().map(|it| it.notes.clone()).unwrap_or_default());
    let labels = ["List", "Diagram", "Latency"].map(String::from).into();
    view! {
        {move || remarks(notes.get())}
        {findings(talk, reveal)}
        {tabs(labels, lab.tab.into(), move |index| lab.tab.set(index))}
        <div class="session">{content}</div>
        <div node_ref=bytes>{move || lab.opened.get().map(|(_, entry)| conversation::entry(entry, None))}</div>
    }
    .into_any()
}

fn remarks(mut notes: Vec<String>) -> impl IntoView {
    let more = notes.split_off(notes.len().min(SHOWN_NOTES)).len();
    notes.extend((more > 0).then(|| format!("and {}, which kwire decode prints", units::plural(more, "more note"))));
    notes.into_iter().map(|note| notice("warn", sentence(note))).collect_view()
}

fn list(lab: Lab, talk: Talk, picked: Signal<Option<String>>, pick: Callback<String>) -> AnyView {
    let rows = Signal::derive(move || {
        let (talk, dropped) = (talk.get(), lab.dropped.get());
        Some(Rows::counted(talk.entries().len(), move |place| {
            conversation::row(dropped + place, &talk.entries()[place], None)
        }))
    });
    let save = move |_| {
        lab.session.read_untracked().iter().for_each(|it| browser::download("kwire-session.jsonl", &it.write()))
    };
    let columns = conversation::columns(Column::wide("Connection"), None);
    view! {
        <Table noun="exchange" columns rows empty="Nothing has been said yet." pick=pick picked>
            <button class="small" on:click=save>
                "Save session"
            </button>
        </Table>
    }
    .into_any()
}

fn latencies(talk: Talk) -> AnyView {
    let row = |it: &Latency| {
        let counts = [it.requests, it.replies].map(|count| Cell::text(units::count(count as i64)).order(count as i64));
        let times = [it.median_us, it.p99_us, it.slowest_us].map(conversation::took);
        Row::new(it.api, [Cell::text(it.api).class("strong")].into_iter().chain(counts).chain(times).collect())
    };
    let rows = Signal::derive(move || Some(talk.read().latencies().iter().map(row).collect()));
    let numbers = ["Requests", "Replies", "Median", "99th percentile", "Slowest"].map(|label| Column::number(label, 9));
    let columns = Vec::from_iter([Column::wide("API")].into_iter().chain(numbers));
    view! {
        <Table noun="API" prefix="latency-" columns rows empty="Nothing has been said yet." />
        {footnote(
            "A Fetch waits for records, and a JoinGroup for the other members, so their times are no measure of the broker.",
        )}
    }
    .into_any()
}

fn findings(talk: Talk, reveal: Callback<usize>) -> AnyView {
    let count = Memo::new(move |_| talk.read().findings().len());
    let heading = move || match count.get() {
        0 => "No findings".into(),
        count @ ..=SHOWN_FINDINGS => units::plural(count, "finding"),
        count => format!("The first {SHOWN_FINDINGS} of {count} findings. kwire decode --explain prints them all"),
    };
    // By place, so that one stays unfolded while a live session grows.
    let one = move |place: usize| {
        let found = Memo::new(move |_| talk.read().findings().get(place).cloned());
        let details = move || found.get().map(|it| details(it, &talk.read_untracked(), reveal));
        view! {
            <details>
                <summary>{move || found.read().as_ref().map(|it| it.title.clone())}</summary>
                {details}
            </details>
        }
    };
    view! {
        <section class="panel faults" aria-label="Findings">
            <h2>{heading}</h2>
            <div>
                <For each=move || 0..count.get().min(SHOWN_FINDINGS) key=|place| *place children=one />
            </div>
        </section>
    }
    .into_any()
}

fn details(finding: Finding, talk: &Conversation, reveal: Callback<usize>) -> AnyView {
    let evidence = |&place: &usize| {
        view! {
            <button on:click=move |_| reveal.run(place)>
                <time>{browser::clock(talk.entries()[place].time_us / 1000)}</time>
                {talk.told(place)}
            </button>
        }
    };
    view! {
        <p>{finding.detail}</p>
        <p>{finding.advice} " " <a href=Route::Lesson(finding.lesson.into()).href()>"Read the lesson"</a></p>
        <div class="evidence">{finding.evidence.iter().map(evidence).collect_view()}</div>
    }
    .into_any()
}
