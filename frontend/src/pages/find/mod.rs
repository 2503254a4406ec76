//! One id across several topics, as a single timeline.

mod trail;

use std::{collections::BTreeSet, sync::Arc};

use kwire_shared::{
    admin::browse::Start,
    client::Error,
    records::{
        framing::Side,
        search::{By, Condition},
    },
    units::{self, plural, some_of},
};
use leptos::{ev::SubmitEvent, prelude::*};

use self::trail::{Hop, Leg, Trail};
use crate::{
    components::{
        Heading,
        cell::Cell,
        footnote,
        input::input,
        notice,
        table::{Column, Row, Rows, Table},
    },
    features::{
        pickers,
        record::{as_stored, beginning, brief, contents},
        search::{Asked, linked_time},
        trouble::explained,
    },
    platform::router,
    state::{
        cluster::Cluster,
        field::{Choice, Field},
        route::Page,
        task::Task,
    },
};

const MAX_TOPICS: usize = 50;
const PARAMS: [&str; 5] = ["key", "in", "topics", "from", "until"];

pub fn page(cluster: Cluster) -> AnyView {
    let (question, again) = (Memo::new(|_| PARAMS.map(router::param)), Trigger::new());
    let answer = move || {
        again.track();
        let question = Some(question.get()).filter(|[key, ..]| !key.is_empty())?;
        Some(untrack(|| {
            read(&question)
                .map_or_else(|error| notice("bad", explained(&error)), |(topics, asked)| answer(cluster, topics, asked))
        }))
    };
    view! {
        <Heading title="Follow a key" />
        {move || question.with(|question| untrack(|| form(question.clone(), again)))}
        {answer}
    }
    .into_any()
}

fn form([key, within, topics, from, until]: [String; 5], again: Trigger) -> AnyView {
    let places = [("The key, exactly", ""), ("Keys, values and headers", "all")];
    let within = Choice::one_of("Look in", places).initial(if within == "all" { "all" } else { "" });
    let fields = [
        Field::line("Key or id").initial(key).hint("Such as the number of an order."),
        within.field.clone(),
        pickers::topics("Topics").initial(topics.replace(',', " ")),
        Field::time("From").initial(from).hint("Empty is the oldest record."),
        Field::time("Until").initial(until).hint("Empty is now."),
    ];
    let (inputs, failure) = (fields.iter().map(input).collect_view(), RwSignal::new(None));
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let [key, _, topics, from, until] = &fields;
        let values = [key.verbatim(), within.chosen().into(), topics.words().join(","), from.text(), until.text()];
        failure.set(values[0].is_empty().then_some("Give the key or id to follow."));
        // A field says itself what is wrong with it.
        if !values[0].is_empty() && fields.iter().all(|it| it.problem().is_none()) {
            router::set_params(&Vec::from_iter(PARAMS.into_iter().zip(values.iter().map(String::as_str))));
            again.notify();
        }
    };
    view! {
        <form class="panel padded" on:submit=submit>
            <div class="question following">{inputs}</div>
            {move || failure.get().map(|text| notice("bad", text))}
            <button class="primary">"Follow"</button>
        </form>
    }
    .into_any()
}

fn read([key, within, topics, from, until]: &[String; 5]) -> Result<(Vec<String>, Asked), Error> {
    let mut named = BTreeSet::new();
    let topics =
        Vec::from_iter(topics.split([',', ' ']).filter(|it| !it.is_empty() && named.insert(*it)).map(String::from));
    if !(1..=MAX_TOPICS).contains(&topics.len()) {
        return Err(Error::Invalid(format!("choose between 1 and {MAX_TOPICS} topics to look in")));
    }
    let start = linked_time(from)?.map_or(Start::Oldest, Start::Time);
    let conditions = vec![Condition::new(if within == "all" { By::Text } else { By::Key }, key)];
    Ok((topics, Asked { conditions, until: linked_time(until)?, ..Asked::new(start) }))
}

fn answer(cluster: Cluster, topics: Vec<String>, asked: Asked) -> AnyView {
    let (trail, task, is_running) = (Trail::default(), Task::new(), RwSignal::new(true));
    task.run(async move {
        trail.follow(cluster, &topics, &asked).await;
        is_running.set(false);
    });
    let cancel = move |_| {
        task.stop();
        is_running.set(false);
    };
    let fraction =
        move || trail.legs.with(|legs| legs.iter().map(|it| it.fraction).sum::<f64>() / legs.len().max(1) as f64);
    let caveats =
        Memo::new(move |_| Vec::from_iter(trail.legs.read().iter().filter_map(|leg| caveat(leg, is_running.get()))));
    let empty = move || match (is_running.get(), caveats.read().is_empty()) {
        (true, _) => "Nothing has been found yet.".to_owned(),
        (false, true) => "No record of these topics has it.".into(),
        (false, false) => "No record was found in the part that was read.".into(),
    };
    let rows = Signal::derive(move || {
        let hops = trail.hops.get();
        Some(Rows::counted(hops.len(), move |place| row(cluster, &hops[place], hops[..place].last())))
    });
    let detail = move |key: String| {
        let hop = trail.hops.read_untracked().iter().find(|it| key_of(it) == key).cloned();
        let opened =
            |Hop { setup, found }| contents(cluster, &found, as_stored(Arc::unwrap_or_clone(setup), &found), None);
        view! {
            <section class="record" aria-label="Record">
                {hop.map(opened)}
            </section>
        }
        .into_any()
    };
    let columns = vec![
        Column::text("Time", 7),
        Column::number("Delay", 9).vital(),
        Column::text("Topic", 12).vital(),
        Column::number("Partition", 5),
        Column::number("Offset", 6),
        Column::text("Key", 9),
        Column::wide("Value").vital(),
    ];
    view! {
        {move || caveats.get().into_iter().map(|text| notice("warn", text)).collect_view()}
        <p class="actions reading" role="status">
            <button class="small" hidden=move || !is_running.get() on:click=cancel>
                "Cancel"
            </button>
            <progress aria-label="Search" hidden=move || !is_running.get() value=fraction></progress>
            <span class="muted">{move || summary(&trail.legs.read(), &trail.hops.read(), is_running.get())}</span>
        </p>
        <div class="records">
            <Table noun="record" columns rows empty=Signal::derive(empty) detail hides_filter=true />
        </div>
        {footnote(
            "Delays are between the records' timestamps. Producers set those by their own clocks, and some pass on the one that they read.",
        )}
    }
    .into_any()
}

fn caveat(leg: &Leg, is_running: bool) -> Option<String> {
    let cancelled = (!leg.is_done && !is_running).then(|| "the search was cancelled before its end".to_owned());
    let all = Vec::from_iter(leg.trouble.iter().chain(&leg.caveats).chain(&cancelled));
    (!all.is_empty()).then(|| format!("In {}, {}.", beginning(&leg.topic, 300), some_of(all)))
}

fn summary(legs: &[Leg], hops: &[Hop], is_running: bool) -> String {
    let searched = plural(legs.iter().map(|it| it.seen).sum::<u64>(), "record");
    if let Some(leg) = legs.iter().find(|it| !it.is_done && is_running) {
        return format!("Searching {}. {searched} read so far.", leg.topic);
    }
    let mut times = hops.iter().filter_map(|hop| hop.found.record.timestamp);
    let took = times
        .next()
        .zip(times.next_back())
        .map(|(first, last)| format!(", over {}", units::duration(last.saturating_sub(first))));
    let without = Vec::from_iter(
        legs.iter().filter(|it| it.is_done && it.matches == 0 && it.caveats.is_empty()).map(|it| &it.topic),
    );
    let absent = (!without.is_empty()).then(|| format!(" It is not in {}.", some_of(without)));
    let topics = plural(legs.iter().filter(|it| it.matches > 0).count(), "topic");
    format!(
        "{} in {topics}{}.{} {searched} read.",
        plural(hops.len(), "record"),
        took.unwrap_or_default(),
        absent.unwrap_or_default()
    )
}

fn key_of(Hop { setup, found }: &Hop) -> String {
    format!("{}@{}@{}", setup.topic, found.record.partition, found.record.offset)
}

fn row(cluster: Cluster, hop: &Hop, before: Option<&Hop>) -> Arc<Row> {
    let (topic, record) = (&hop.setup.topic, &hop.found.record);
    let delay = record
        .timestamp
        .zip(before.and_then(|it| it.found.record.timestamp))
        .map(|(own, earlier)| own.saturating_sub(earlier));
    let cells = vec![
        record.timestamp.map_or_else(Cell::none, Cell::stamp),
        delay.map_or_else(Cell::none, Cell::duration),
        Cell::link(topic, cluster.href(Page::Record(topic.clone(), record.partition, record.offset))),
        Cell::id(record.partition),
        Cell::id(record.offset),
        brief(&hop.found, Side::Key),
        brief(&hop.found, Side::Value),
    ];
    Row::new(key_of(hop), cells)
}
