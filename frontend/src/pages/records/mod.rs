//! A topic's records: pages, searches and a live tail.

mod copy;
mod detail;
mod formats;
mod produce;
mod reading;
mod status;
mod wanted;

use std::{collections::BTreeSet, sync::Arc};

use kwire_shared::{
    admin::produce::Produce,
    client::Topic,
    records::{
        Decoded, Found, Status, files,
        work::{Format, SEARCHES, Setup},
    },
    units,
};
use leptos::{ev::SubmitEvent, prelude::*};

use self::{
    reading::Reading,
    wanted::{STARTS, Wanted},
};
use crate::{
    components::{
        Heading,
        cell::Cell,
        notice, select, sentence,
        table::{Column, Row, Table},
    },
    features::{
        record,
        trouble::{explained, problem},
    },
    platform::browser::{self, Failure},
    state::{cluster::Cluster, query::Query, route::Page},
};

/// What the parts of the page share.
#[derive(Clone, Copy)]
struct Place {
    cluster: Cluster,
    topic: StoredValue<String>,
    /// Of the key, and of the value.
    formats: RwSignal<[Format; 2]>,
}

impl Place {
    fn setup(self) -> Setup {
        record::setup(self.cluster, self.topic.get_value(), self.formats.get_untracked())
    }
}

/// It waits for the topic's formats, so that no record is shown in the wrong one first.
pub fn page(cluster: Cluster, name: &str) -> AnyView {
    let (topic, found) = (StoredValue::new(name.to_owned()), RwSignal::new(None));
    let own = name.to_owned();
    leptos::task::spawn_local(async move { _ = found.try_set(Some(record::stored_formats(cluster, &own).await)) });
    let shown = move |found: Result<[Format; 2], Failure>| {
        let unread = |why| notice("warn", format!("The team's formats cannot be read, so they are detected: {why}."));
        let problem = found.as_ref().err().cloned().map(unread);
        (problem, with_formats(Place { cluster, topic, formats: RwSignal::new(found.unwrap_or_default()) }))
    };
    (move || found.get().map(|found| untrack(|| shown(found)))).into_any()
}

fn with_formats(place: Place) -> AnyView {
    let (cluster, name) = (place.cluster, &*place.topic.get_value());
    let own = name.to_owned();
    let topic: Query<Topic> = Query::new(cluster, "Describe the topic", async move |client| {
        client.topic(&own).await.map(Arc::unwrap_or_clone)
    });
    let reading = Reading::new(place);
    let wanted = Memo::new(|_| Wanted::from_url());
    Effect::new(move || {
        place.formats.track();
        let wanted = wanted.get();
        untrack(|| reading.start(wanted));
    });
    // A page of the newest records follows what is produced from here. A search or a tail is left as it is.
    Effect::watch(
        move || cluster.changes.track(),
        move |(), _, _| {
            let wanted = wanted.get_untracked();
            if wanted.from == "Newest" && wanted.find.is_empty() {
                reading.start(wanted);
            }
        },
        false,
    );
    let obstacle =
        Memo::new(move |_| cluster.obstacle_on(Produce::needs(), topic.get().map(|it| it.rights).unwrap_or_default()));
    let (shows_formats, draft) = (RwSignal::new(false), RwSignal::new(None::<Option<Arc<Found>>>));
    let picked = RwSignal::new(None::<Arc<Found>>);
    // An open record was decoded under the old formats.
    Effect::watch(move || place.formats.track(), move |(), _, _| picked.set(None), false);
    let resend = move |found| {
        obstacle.read_untracked().is_none().then(|| Callback::new(move |()| draft.set(Some(Some(Arc::clone(&found))))))
    };
    view! {
        <Heading title="Records" under=(name.to_owned(), cluster.href(Page::topic(name)))>
            <button
                aria-expanded=move || shows_formats.get().to_string()
                on:click=move |_| shows_formats.update(|it| *it = !*it)
            >
                "Formats"
            </button>
            <span class="change">
                <button
                    class="primary"
                    disabled=move || obstacle.read().is_some()
                    on:click=move |_| draft.set(Some(None))
                >
                    "Produce"
                </button>
                <small>{obstacle}</small>
            </span>
        </Heading>
        {problem(topic.state)}
        {move || shows_formats.get().then(|| untrack(|| formats::view(place)))}
        {move || {
            draft.get().map(|found| untrack(|| produce::view(place, found, Callback::new(move |()| draft.set(None)))))
        }}
        {move || {
            let shown = wanted.get();
            untrack(|| controls(shown, reading))
        }}
        {status(reading)}
        <div class="records" class:session=move || picked.read().is_some()>
            {table(place, reading, picked)}
        </div>
        {move || picked.get().map(|found| untrack(|| detail::view(place, found.clone(), resend(found))))}
    }
    .into_any()
}

fn controls(wanted: Wanted, reading: Reading) -> AnyView {
    let [from, at, partitions, by, find] =
        [&wanted.from, &wanted.at, &wanted.partitions, &wanted.by, &wanted.find].map(|it| RwSignal::new(it.clone()));
    let [uncommitted, hidden, direct] = [wanted.uncommitted, wanted.hidden, wanted.direct].map(RwSignal::new);
    let problem = RwSignal::new(None);
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let [from, at, partitions, by, find] = [from, at, partitions, by, find].map(|it| it.get_untracked());
        let [uncommitted, hidden, direct] = [uncommitted, hidden, direct].map(|it| it.get_untracked());
        // A link's time is UTC unless it says otherwise, but somebody who types one may mean their own.
        problem.set(browser::parse_time(&at).err().filter(|_| from == "Time"));
        if problem.read_untracked().is_some() {
            return;
        }
        let next = Wanted { from, at, partitions, by, find, uncommitted, hidden, direct };
        if next == wanted { reading.start(next) } else { next.to_url() }
    };
    let options = |names: &[&str]| Vec::from_iter(names.iter().map(|&name| name.to_owned()));
    let is_from = move |name: &str| *from.read() == name;
    let hint = move || match by.read().as_str() {
        "jq" => ".value.cents > 5000",
        "Header" => "name, or name=value",
        "Key" => "The whole key",
        _ => "Find in keys, values and headers",
    };
    view! {
        <form class="panel bar" on:submit=submit>
            {select("From", options(&STARTS), from.into(), move |it| from.set(it))}
            <input
                aria-label="Offset or time"
                required=move || is_from("Offset") || is_from("Time")
                hidden=move || !is_from("Offset") && !is_from("Time")
                placeholder=move || if is_from("Time") { "2026-01-31 12:00 UTC" } else { "Offset" }
                bind:value=at
            />
            <input aria-label="Partitions" size="12" placeholder="All partitions" bind:value=partitions />
            {select("Search by", options(&SEARCHES), by.into(), move |it| by.set(it))}
            <input aria-label="Find" class="mono grow" spellcheck="false" placeholder=hint bind:value=find />
            <button>"Read"</button>
            <span class="actions whole">
                <label class="tick">
                    <input type="checkbox" bind:checked=uncommitted />
                    "read_uncommitted"
                </label>
                <label class="tick">
                    <input type="checkbox" bind:checked=hidden />
                    "Aborted records and markers"
                </label>
                <label class="tick" hidden=move || *by.read() != "Key">
                    <input type="checkbox" bind:checked=direct />
                    "Only the key's murmur2 partition"
                </label>
            </span>
        </form>
        {move || problem.get().map(|problem| notice("bad", sentence(problem)))}
    }
    .into_any()
}

fn status(reading: Reading) -> AnyView {
    let state = reading.state;
    let notes = Memo::new(move |_| state.read().notes());
    let failure = Memo::new(move |_| state.read().failure.clone());
    view! {
        {move || failure.get().map(|error| notice("bad", explained(&error)))}
        {move || notes.get().into_iter().map(|note| notice("warn", sentence(note))).collect_view()}
        <p class="actions reading" role="status">
            <button class="small" hidden=move || !state.read().has_older on:click=move |_| reading.turn(false)>
                "Older"
            </button>
            <button class="small" hidden=move || !state.read().has_newer on:click=move |_| reading.turn(true)>
                "Newer"
            </button>
            <button
                class="small"
                hidden=move || !state.with(|it| it.is_tail && it.is_running)
                on:click=move |_| reading.is_paused.update(|it| *it = !*it)
            >
                {move || if reading.is_paused.get() { "Resume" } else { "Pause" }}
            </button>
            <button class="small" hidden=move || !state.read().is_running on:click=move |_| reading.cancel()>
                "Cancel"
            </button>
            <progress
                aria-label="Search"
                hidden=move || state.read().fraction().is_none()
                value=move || state.read().fraction()
            ></progress>
            <span class="muted">{move || state.read().summary(reading.is_paused.get())}</span>
        </p>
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

fn table(place: Place, reading: Reading, picked: RwSignal<Option<Arc<Found>>>) -> AnyView {
    let row = move |found: &Arc<Found>| {
        let Found { record, value, .. } = &**found;
        let brief = |part: fn(&Found) -> &Decoded, is_null: bool| match &part(found).problem {
            _ if is_null && !found.is_cut() => Cell::text("null").class("muted"),
            Some(problem) => Cell::text(sentence(problem)).class("missing"),
            None => Cell::long(Text(found.clone(), part)),
        };
        let note = match record.status {
            Status::Data if record.value.is_none() => Cell::badge("tombstone", ""),
            Status::Data => {
                Cell::text(if value.schema_id.is_some() { "Registry" } else { &value.format }).class("muted")
            }
            Status::Aborted => Cell::badge("aborted", "bad"),
            _ => Cell::badge("marker", "warn"),
        };
        let time = record
            .timestamp
            .and_then(|time| Some(Cell::mono(units::instant(time)?).order(time)))
            .unwrap_or_else(Cell::none);
        let (key, value) = (brief(|it| &it.key, record.key.is_none()), brief(|it| &it.value, record.value.is_none()));
        Row::new(key_of(found), vec![time, Cell::id(record.partition), Cell::id(record.offset), key, value, note])
    };
    let rows = Signal::derive(move || Some(reading.found.read().as_ref()?.iter().map(row).collect()));
    let columns = vec![
        Column::text("Time", 13),
        Column::number("Partition", 6),
        Column::number("Offset", 7),
        Column::text("Key", 12),
        Column::wide("Value"),
        Column::text("Kind", 8),
    ];
    let pick = move |key: String| {
        picked.set(reading.found.read_untracked().iter().flatten().find(|it| key_of(it) == key).cloned())
    };
    let filtered = RwSignal::new(BTreeSet::new());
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
    let has_cut = Memo::new(move |_| chosen().iter().any(|found| found.is_cut()));
    let is_blocked = move || has_cut.get() || filtered.read().is_empty();
    let empty = Signal::derive(move || reading.state.read().why_empty().to_owned());
    view! {
        <Table
            noun="record"
            columns
            rows
            empty
            filtered
            pick=pick
            picked=Signal::derive(move || picked.read().as_deref().map(key_of))
        >
            <button
                class="small"
                disabled=is_blocked
                on:click=move |_| save(
                    "jsonl",
                    files::json_lines(&place.topic.read_value(), in_order().iter().map(|it| &**it)),
                )
            >
                "Export JSON Lines"
            </button>
            <button
                class="small"
                disabled=is_blocked
                on:click=move |_| save("csv", files::csv(in_order().iter().map(|it| &**it)))
            >
                "Export CSV"
            </button>
            <button
                class="small"
                disabled=move || is_blocked() || place.cluster.obstacle(Produce::needs()).is_some()
                on:click=move |_| place.cluster.dialog.set(Some(copy::shown(in_order())))
            >
                "Copy to a topic"
            </button>
            {move || {
                has_cut
                    .get()
                    .then(|| {
                        view! {
                            <small>
                                "Records that are too large cannot be exported or copied here. Filter them out."
                            </small>
                        }
                    })
            }}
        </Table>
    }
    .into_any()
}
