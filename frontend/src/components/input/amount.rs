//! A number, with its unit beside it.

use leptos::prelude::*;

use super::combo::{self, About};
use crate::state::field::Measure;

/// In the largest unit that keeps it exact.
fn split(measure: Measure, text: &str) -> (String, &'static str) {
    let exact =
        |amount: i64| measure.units().into_iter().rfind(|(_, worth)| amount % worth == 0).map(|it| (amount, it));
    match measure.parse(text).ok().filter(|&amount| amount > 0).and_then(exact) {
        Some((amount, (unit, worth))) => ((amount / worth).to_string(), unit),
        None => (text.into(), measure.usual_unit()),
    }
}

pub fn amount(about: About, value: RwSignal<String>, measure: Measure) -> AnyView {
    let (number, unit) = split(measure, &value.read_untracked());
    let (number, unit) = (RwSignal::new(number), RwSignal::new(unit.to_owned()));
    // What is pasted may have its own unit, and Kafka's -1 has none.
    let takes_unit = move || !number.read().contains(|it: char| it.is_alphabetic() || it == '-');
    let joined = move || match number.read().trim() {
        digits if !digits.is_empty() && takes_unit() => format!("{digits} {}", unit.read()),
        text => text.to_owned(),
    };
    Effect::watch(joined, move |text, _, _| value.set(text.clone()), false);
    let option = move |(name, _): (&'static str, i64)| view! { <option prop:selected=move || *unit.read() == name>{name}</option> };
    view! {
        {combo::plain(about, number)}
        <select
            aria-label=format!("Unit of {}", about.label.to_lowercase())
            hidden=move || !takes_unit()
            on:change=move |event| unit.set(event_target_value(&event))
        >
            {measure.units().map(option)}
        </select>
    }
    .into_any()
}
