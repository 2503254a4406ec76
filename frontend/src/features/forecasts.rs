//! What the watcher expects to go wrong.

use kwire_shared::watch::{Forecast, Subject};
use leptos::prelude::*;

use crate::{
    features::timeline::place,
    platform::browser,
    state::{
        cluster::Cluster,
        stored::{self, PERIOD, Polled},
    },
};

const SHOWN: usize = 5;
const SOON_MS: i64 = 86_400_000;

/// It is there only while something is foretold.
pub fn panel(cluster: Cluster, subject: Subject) -> AnyView {
    let (is_cluster, subject) = (subject == Subject::Cluster, StoredValue::new(subject.to_string()));
    let ask =
        move || stored::get::<Vec<Forecast>>(stored::url(cluster, "forecasts", &[("subject", subject.get_value())]));
    let found = Polled::new(cluster, || PERIOD * 2, move || cluster.is_watched().then(ask));
    let all = Memo::new(move |_| found.get().unwrap_or_default());
    let item = move |forecast: &Forecast| {
        let tone = if forecast.due_ms - cluster.now_ms() < SOON_MS { "warn" } else { "info" };
        let link = place(cluster, &forecast.subject).filter(|_| is_cluster);
        view! {
            <li>
                <span class=format!("badge {tone}")>"Forecast"</span>
                <div>
                    <b>{forecast.title.clone()}</b>
                    <p class="muted">
                        {format!("Around {:.16}. {}", browser::date_time(forecast.due_ms), forecast.evidence)}
                    </p>
                </div>
                {link
                    .map(|(text, href)| {
                        view! {
                            <a class="button small" href=href>
                                {text}
                            </a>
                        }
                    })}
            </li>
        }
    };
    view! {
        <section class="panel findings forecasts" aria-label="Forecasts" hidden=move || all.read().is_empty()>
            <ul class="found">{move || all.read().iter().take(SHOWN).map(item).collect_view()}</ul>
            <details hidden=move || { all.read().len() <= SHOWN }>
                <summary>{move || format!("{} later", all.read().len().saturating_sub(SHOWN))}</summary>
                <ul class="found">{move || all.read().iter().skip(SHOWN).map(item).collect_view()}</ul>
            </details>
        </section>
    }
    .into_any()
}
