//! What the watcher expects to go wrong.

use kwire_shared::{
    units::plural,
    watch::{Forecast, Subject},
};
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
    // Any group that is behind will lose records some day. On the overview, that must not push aside what is wrong now.
    let is_urgent = move |it: &&Forecast| !is_cluster || it.due_ms - cluster.now_ms() < SOON_MS;
    let shown = move || all.read().iter().take(SHOWN).take_while(is_urgent).count();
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
            <ul class="found">{move || all.read().iter().take(shown()).map(item).collect_view()}</ul>
            <details hidden=move || { all.read().len() <= shown() }>
                <summary>{move || format!("{} for later", plural(all.read().len() - shown(), "forecast"))}</summary>
                <ul class="found">{move || all.read().iter().skip(shown()).map(item).collect_view()}</ul>
            </details>
        </section>
    }
    .into_any()
}
