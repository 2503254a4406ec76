//! Saying what is wrong, and what to do about it.

use kwire_shared::{
    admin::partitions,
    bridge::{Check, Diagnosis, Status},
    client::{Cause, Error},
    schema::Operation,
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{notice, sentence},
    features::session,
    platform::{browser, router},
    state::{
        cluster::{Cluster, Vitals},
        query::{Query, State},
    },
};

pub fn explained(error: &Error) -> String {
    if let Error::Unsupported { .. } = error {
        return format!("This {error}.");
    }
    error.advice().map_or_else(|| sentence(error), |advice| format!("{} {advice}", sentence(error)))
}

/// Why a query failed. A failure to connect is told once, by [`Connection`].
pub fn problem(query: State) -> AnyView {
    let error = move || query.error.get().filter(|error| error.cause().is_none() || query.cluster.is_connected.get());
    (move || {
        error().map(|error| {
            notice(if matches!(error, Error::Unsupported { .. }) { "info" } else { "bad" }, explained(&error))
        })
    })
    .into_any()
}

/// Why a column is empty or incomplete.
pub fn gap(what: &'static str, error: impl Fn() -> Option<Error> + Send + Sync + 'static) -> AnyView {
    let error = Memo::new(move |_| error());
    (move || error.get().map(|error| notice("warn", format!("{what} {}", explained(&error))))).into_any()
}

/// Watches the cluster, and says so when it or one of its brokers cannot be reached.
#[component]
pub fn Connection(cluster: Cluster) -> impl IntoView {
    let vitals = Query::new(cluster, "Check the connection", Vitals::read);
    Effect::new(move || {
        cluster.vitals.set(vitals.get());
        if let Some(id) = vitals.get().map(|vitals| vitals.id.clone().unwrap_or_else(|| cluster.name())) {
            cluster.id.maybe_update(|old| old.replace(id.clone()) != Some(id));
        }
    });
    let moving = vitals.then("List reassignments", async |client, vitals| {
        let may_list = vitals.rights.allow(Operation::DESCRIBE) != Some(false);
        Ok(if may_list { partitions::moving(&client).await.unwrap_or_default() } else { Default::default() })
    });
    Effect::new(move || {
        let now = moving.get().unwrap_or_default();
        cluster.moving.maybe_update(|old| std::mem::replace(old, (*now).clone()) != *now);
    });
    Effect::new(move || cluster.is_connected.set(vitals.state.error.read().is_none()));
    let trouble = Memo::new(move |_| match vitals.state.error.get() {
        Some(error) => Some((true, error)),
        None => vitals.get()?.handshakes.values().find_map(|it| it.clone().err()).map(|error| (false, error)),
    });
    Effect::new(move |was_down: Option<bool>| {
        let is_down = trouble.read().is_some();
        if was_down == Some(true) && !is_down {
            cluster.refresh.notify();
        }
        is_down
    });
    move || {
        let (is_total, error) = trouble.get()?;
        let title = if is_total {
            format!("{} cannot be reached", cluster.name())
        } else {
            "A broker cannot be reached".into()
        };
        let is_stale = is_total && vitals.data.read_untracked().is_some();
        Some(view! {
            <section class=if is_total { "notice bad" } else { "notice warn" } role="alert">
                <strong>{title}</strong>
                <p>
                    {sentence(&error)} {is_stale.then_some(" What is shown is from before.")} " This page keeps trying."
                </p>
                {if error.cause() == Some(Cause::Bridge) { session::expiry_notice() } else { diagnosis(cluster) }}
            </section>
        })
    }
}

/// What `kwire doctor` finds.
pub fn diagnosis(cluster: Cluster) -> AnyView {
    let found = RwSignal::new(None::<Diagnosis>);
    let url = router::bridge(&format!("api/clusters/{}/diagnosis", cluster.name()));
    spawn_local(async move { drop(found.try_set(browser::fetch_json(&url).await.ok())) });
    let line = |check: Check| {
        let (mark, class) = match check.status {
            Status::Ok => ("ok", "badge good"),
            Status::Failed => ("failed", "badge bad"),
            Status::Skipped => ("skipped", "badge"),
        };
        view! {
            <li>
                <span class=class>{mark}</span>
                " "
                <b>{check.step}</b>
                " "
                {check.target}
                ": "
                {check.detail}
            </li>
        }
    };
    (move || {
        let Diagnosis { checks, .. } = found.get()?;
        let mut fixes = Vec::from_iter(checks.iter().filter_map(|check| check.fix.clone()));
        fixes.dedup();
        Some(view! {
            {fixes.into_iter().map(|fix| view! { <p class="fix">{fix}</p> }).collect_view()}
            <details>
                <summary>"Every step"</summary>
                <ul class="checks">{checks.into_iter().map(line).collect_view()}</ul>
            </details>
        })
    })
    .into_any()
}
