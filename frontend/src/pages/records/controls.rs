//! Where to read, and what to find.

use kwire_shared::records::{
    search::{By, Condition, MAX_CONDITIONS},
    work::SEARCHES,
};
use leptos::{ev::SubmitEvent, prelude::*};

use super::{
    reading::Reading,
    wanted::{STARTS, Wanted},
};
use crate::{
    components::{input::control, select, tick},
    features::pickers,
    state::field::Field,
};

/// One condition, as it is being typed.
#[derive(Clone, Copy, PartialEq)]
struct Line {
    by: RwSignal<String>,
    text: RwSignal<String>,
    is_negated: RwSignal<bool>,
}

impl Line {
    fn new(Condition { by, text, is_negated, .. }: Condition) -> Self {
        Self { by: RwSignal::new(by.name().into()), text: RwSignal::new(text), is_negated: RwSignal::new(is_negated) }
    }

    fn condition(self) -> Condition {
        let mut condition = Condition::new(By::named(&self.by.read()).unwrap_or(By::Text), self.text.get());
        condition.is_negated = self.is_negated.get();
        condition
    }

    fn view(self, [by_label, text_label]: [&'static str; 2]) -> impl IntoView {
        let hint = move || match self.by.read().as_str() {
            "jq" => ".value.cents > 5000",
            "Header" => "name, or name=value",
            "Key" => "The whole key",
            _ => "Find in keys, values and headers",
        };
        view! {
            {select(by_label, SEARCHES.map(String::from).into(), self.by.into(), move |it| self.by.set(it))}
            <input aria-label=text_label class="mono grow" spellcheck="false" placeholder=hint bind:value=self.text />
            {tick("Not", self.is_negated, || true)}
        }
    }
}

/// `typed` is what it begins with, and then what was last submitted.
pub fn view(typed: StoredValue<Wanted>, reading: Reading, topic: String) -> AnyView {
    let wanted = typed.get_value();
    let (from, first) = (RwSignal::new(wanted.from.clone()), Line::new(wanted.first.clone()));
    let others = RwSignal::new(Vec::from_iter(wanted.others().into_iter().flatten().map(Line::new)));
    let ticks =
        [wanted.ignores_case, wanted.newest_first, wanted.uncommitted, wanted.hidden, wanted.direct, wanted.unsieved];
    let ticks @ [ignores_case, newest_first, uncommitted, hidden, direct, unsieved] = ticks.map(RwSignal::new);
    let start = |field: Field, name: &'static str| {
        field.initial(if wanted.from == name { &wanted.at } else { "" }).when(move || *from.read() == name)
    };
    let starts = [start(Field::whole_number("Offset", 0..=i64::MAX), "Offset"), start(Field::time("Time"), "Time")];
    let has_end = RwSignal::new(!wanted.until.is_empty());
    let can_end = move || *from.read() != "Live";
    let until = Field::time("Until").initial(&wanted.until).when(move || has_end.get() && can_end());
    let partitions = pickers::partitions_in(Field::names("Partitions").initial(&wanted.partitions), topic);
    let can_turn = move || !["Newest", "Live"].contains(&from.read().as_str());
    let (own_starts, own_until, own_partitions) = (starts.clone(), until.clone(), partitions.clone());
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let start = own_starts.iter().find(|it| it.is_shown());
        // Its field says what is wrong with it.
        if start.into_iter().chain([&own_until]).any(|it| it.problem().is_some()) {
            return;
        }
        let [ignores_case, newest_first, uncommitted, hidden, direct, unsieved] = ticks.map(|it| it.get_untracked());
        let and = Vec::from_iter(others.get().into_iter().map(Line::condition).filter(|it| !it.text.is_empty()));
        let next = Wanted {
            from: from.get(),
            at: start.map(Field::text).unwrap_or_default(),
            until: own_until.text(),
            partitions: own_partitions.text(),
            first: first.condition(),
            and: if and.is_empty() { String::new() } else { serde_json::json!(and).to_string() },
            ignores_case,
            newest_first: newest_first && can_turn(),
            uncommitted,
            hidden,
            direct,
            unsieved,
        };
        let earlier = std::mem::replace(&mut *typed.write_value(), next.clone());
        if next == earlier { reading.start(next) } else { next.to_url() }
    };
    let boxed = |field: &Field| view! { <div class="start">{untrack(|| control(field))}</div> };
    let start = move || starts.iter().find(|it| it.is_shown()).map(boxed);
    let is_search = move || !first.text.read().is_empty() || !others.read().is_empty();
    view! {
        <form class="panel bar finding" on:submit=submit>
            {first.view(["Search by", "Find"])}
            {tick("Ignore case", ignores_case, || true)}
            <button>"Read"</button>
            {further(others)}
            <div class="actions whole">
                <label class="tick">
                    "From" {select("From", STARTS.map(String::from).into(), from.into(), move |it| from.set(it))}
                </label>
                {start}
                {tick("Up to a time", has_end, can_end)}
                {move || until.is_shown().then(|| boxed(&until))}
                {tick("Newest first", newest_first, can_turn)}
                <div class="few">
                    <span aria-hidden="true">"Only partitions"</span>
                    {control(&partitions)}
                </div>
                {tick("read_uncommitted", uncommitted, || true)}
                {tick("Aborted records and markers", hidden, || true)}
                {tick("Only the key's murmur2 partition", direct, move || *first.by.read() == "Key")}
                {tick("No sieve: the broker's own bytes", unsieved, is_search)}
            </div>
        </form>
    }
    .into_any()
}

/// The conditions after the first, and the button that adds one.
fn further(lines: RwSignal<Vec<Line>>) -> impl IntoView {
    // A line has to outlive the click that made it.
    let owner = Owner::current().unwrap_or_default();
    let add = move |_| lines.write().push(owner.with(|| Line::new(Condition::new(By::Text, ""))));
    let is_full = move || lines.read().len() + 1 >= MAX_CONDITIONS;
    let line = move |line: Line| {
        view! {
            <div class="actions whole condition" role="group" aria-label="Further condition">
                <span class="muted">"and"</span>
                {line.view(["And by", "And"])}
                <button type="button" class="small quiet" on:click=move |_| lines.write().retain(|it| *it != line)>
                    "Remove"
                </button>
            </div>
        }
    };
    view! {
        <button type="button" class="quiet" disabled=is_full on:click=add>
            "Add a condition"
        </button>
        {move || lines.get().into_iter().map(line).collect_view()}
    }
}
