//! A time: how long ago, or a date from the calendar in a zone.

use kwire_shared::units;
use leptos::prelude::*;

use super::combo::{self, About};
use crate::{components::select, platform::browser, state::field::Suggestion};

const USUAL: [&str; 6] = ["5 minutes ago", "15 minutes ago", "1 hour ago", "2 hours ago", "1 day ago", "7 days ago"];
const ZONES: [&str; 2] = ["Your time", "UTC"];

fn suggestions(typed: &str) -> Vec<Suggestion> {
    match typed.split_whitespace().next().and_then(|word| word.parse::<u16>().ok()) {
        Some(count) => ["minute", "hour", "day"]
            .map(|unit| Suggestion::new(units::plural(count, unit).replace(',', "") + " ago", ""))
            .into(),
        None => USUAL.map(|text| Suggestion::new(text, "")).into(),
    }
}

/// The calendar and the zone write into the box, which is what counts, so a time can be pasted too.
pub fn time(about: About, value: RwSignal<String>) -> AnyView {
    let (date, zone) = (RwSignal::new(String::new()), RwSignal::new(ZONES[0].to_owned()));
    let written = move || {
        let date = Some(date.get()).filter(|date| !date.is_empty())?;
        let minutes = if *zone.read() == "UTC" { 0 } else { browser::zone_minutes_at(&date) };
        Some(format!("{} {}", date.replace('T', " "), units::zone(minutes)))
    };
    Effect::watch(written, move |text, _, _| text.iter().for_each(|text| value.set(text.clone())), false);
    let options = Signal::derive(move || Some(suggestions(&value.read())));
    view! {
        {combo::combo(about, value, options, Callback::new(move |text| value.set(text)))}
        <span class="calendar">
            <input type="datetime-local" aria-label="Calendar" max="9999-12-31T23:59" bind:value=date />
            {select("Zone", ZONES.map(String::from).into(), zone.into(), move |it| zone.set(it))}
        </span>
    }
    .into_any()
}

/// The time that was understood.
pub fn reading(text: &str) -> Option<String> {
    let unix_ms = browser::parse_time(text).ok()?;
    let (own, zone) = (browser::date_time(unix_ms), units::zone(browser::zone_minutes(unix_ms)));
    Some(format!("That is {own} {zone}, {}.", units::ago(browser::unix_ms() - unix_ms)))
}
