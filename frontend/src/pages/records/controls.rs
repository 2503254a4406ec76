//! Where to read, and what to find.

use kwire_shared::records::work::SEARCHES;
use leptos::{ev::SubmitEvent, prelude::*};

use super::{
    reading::Reading,
    wanted::{STARTS, Wanted},
};
use crate::{
    components::{input::control, select},
    features::pickers,
    state::field::Field,
};

pub fn view(wanted: Wanted, reading: Reading, topic: String) -> AnyView {
    let [from, by, find] = [&wanted.from, &wanted.by, &wanted.find].map(|it| RwSignal::new(it.clone()));
    let [uncommitted, hidden, direct] = [wanted.uncommitted, wanted.hidden, wanted.direct].map(RwSignal::new);
    let start = |field: Field, name: &'static str| {
        field.initial(if wanted.from == name { &wanted.at } else { "" }).when(move || *from.read() == name)
    };
    let starts = [start(Field::whole_number("Offset", 0..=i64::MAX), "Offset"), start(Field::time("Time"), "Time")];
    let partitions =
        pickers::partitions_of(Field::names("Partitions").initial(&wanted.partitions), move || topic.clone());
    let (own_starts, own_partitions) = (starts.clone(), partitions.clone());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let start = own_starts.iter().find(|it| it.is_shown());
        // Its field says what is wrong with it.
        if start.is_some_and(|it| it.problem().is_some()) {
            return;
        }
        let [from, by, find] = [from, by, find].map(|it| it.get_untracked());
        let [uncommitted, hidden, direct] = [uncommitted, hidden, direct].map(|it| it.get_untracked());
        let (at, partitions) = (start.map(Field::text).unwrap_or_default(), own_partitions.text());
        let next = Wanted { from, at, partitions, by, find, uncommitted, hidden, direct };
        if next == wanted { reading.start(next) } else { next.to_url() }
    };
    let options = |names: &[&str]| Vec::from_iter(names.iter().map(|&name| name.to_owned()));
    let hint = move || match by.read().as_str() {
        "jq" => ".value.cents > 5000",
        "Header" => "name, or name=value",
        "Key" => "The whole key",
        _ => "Find in keys, values and headers",
    };
    let start = move || {
        starts.iter().find(|it| it.is_shown()).map(|it| view! { <div class="start">{untrack(|| control(it))}</div> })
    };
    view! {
        <form class="panel bar finding" on:submit=submit>
            {select("Search by", options(&SEARCHES), by.into(), move |it| by.set(it))}
            <input aria-label="Find" class="mono grow" spellcheck="false" placeholder=hint bind:value=find />
            <button>"Read"</button>
            <div class="actions whole">
                <label class="tick">
                    "From" {select("From", options(&STARTS), from.into(), move |it| from.set(it))}
                </label>
                {start}
                <div class="few">
                    <span aria-hidden="true">"Only partitions"</span>
                    {control(&partitions)}
                </div>
                {tick("read_uncommitted", uncommitted, Signal::stored(true))}
                {tick("Aborted records and markers", hidden, Signal::stored(true))}
                {tick("Only the key's murmur2 partition", direct, Signal::derive(move || *by.read() == "Key"))}
            </div>
        </form>
    }
    .into_any()
}

fn tick(label: &'static str, value: RwSignal<bool>, is_shown: Signal<bool>) -> impl IntoView {
    view! {
        <label class="tick" hidden=move || !is_shown.get()>
            <input type="checkbox" bind:checked=value />
            {label}
        </label>
    }
}
