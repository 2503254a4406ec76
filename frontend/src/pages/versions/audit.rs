//! The version audit, run from the page.

use std::{ops::ControlFlow, sync::Arc};

use kwire_shared::{
    audit::{self, Options, Probe, Progress, Report, Verdict},
    bridge::Role,
    client::{Error, Target},
};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    components::{
        cell::Cell,
        notice, select, sentence,
        table::{Column, Row, Table},
    },
    features::conversation,
    platform::browser,
    state::cluster::Cluster,
};

pub fn view(cluster: Cluster) -> AnyView {
    let ids = Memo::new(move |_| {
        Vec::from_iter(cluster.vitals.get().iter().flat_map(|it| it.handshakes.keys().map(|id| format!("broker {id}"))))
    });
    let (broker, write) = (RwSignal::new(String::new()), RwSignal::new(false));
    let (progress, is_stopping) = (RwSignal::new(None::<(usize, usize, String)>), RwSignal::new(false));
    let key = StoredValue::new(cluster.viewer.key("kwire.audit.v1", &cluster.info.get_value().name));
    let kept = browser::in_tab(&key.read_value()).and_then(|text| serde_json::from_str::<(i64, Report)>(&text).ok());
    let (earlier, kept) = kept.unzip();
    let (outcome, earlier) = (RwSignal::new(kept.map(|it| Ok::<_, Error>(Arc::new(it)))), RwSignal::new(earlier));
    let start = move |_| {
        let name =
            Some(broker.get_untracked()).filter(|name| !name.is_empty()).or(ids.get_untracked().first().cloned());
        let broker =
            name.and_then(|name| name.trim_start_matches("broker ").parse().ok()).map_or(Target::Any, Target::Node);
        let options = Options { broker, write: write.get_untracked(), ..Options::default() };
        outcome.set(None);
        earlier.set(None);
        let key = key.get_value();
        is_stopping.set(false);
        progress.set(Some((0, 1, "Connecting".into())));
        spawn_local(async move {
            let watch = |Progress { done, total, last }: Progress| {
                progress.try_set(Some((done, total, format!("{} v{}", last.api, last.version))));
                // Leaving the page stops it too.
                if is_stopping.try_get_untracked() == Some(false) {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            };
            let report = audit::run(&cluster.begin("Audit"), options, watch).await;
            let text = report.as_ref().ok().and_then(|it| serde_json::to_string(&(browser::unix_ms(), it)).ok());
            browser::keep_in_tab(&key, text.as_deref());
            outcome.try_set(Some(report.map(Arc::new)));
            progress.try_set(None);
        });
    };
    let is_running = Memo::new(move |_| progress.read().is_some());
    let bar = move || {
        progress.get().map(|(done, total, last)| {
            view! {
                <progress aria-label="Audit" value=done max=total></progress>
                <span class="muted">{last}</span>
            }
        })
    };
    view! {
        <p class="lead">
            "The audit sends a harmless request in each version that a broker advertises, and in the next one above, and checks each reply strictly."
        </p>
        {notice("warn", audit::WARNING)}
        <div class="panel bar">
            {move || select("Broker to audit", ids.get(), broker.into(), move |name| broker.set(name))}
            <label class="tick">
                <input
                    type="checkbox"
                    disabled=cluster.info.get_value().read_only || cluster.missing_role(Role::Admin).is_some()
                    bind:checked=write
                />
                "Also write to a scratch topic and group"
            </label> <button class="primary" disabled=is_running on:click=start>
                "Start the audit"
            </button> <button hidden=move || !is_running.get() on:click=move |_| is_stopping.set(true)>
                "Stop"
            </button> {bar}
        </div>
        {move || earlier.get().map(|ms| notice("info", format!("This is the report of {}.", browser::date_time(ms))))}
        {move || {
            outcome
                .get()
                .map(|outcome| outcome.map_or_else(|error| notice("bad", sentence(error)), |it| untrack(|| report(it))))
        }}
    }
    .into_any()
}

fn report(report: Arc<Report>) -> AnyView {
    let row = |(index, probe): (usize, &Probe)| {
        let tone = match probe.verdict {
            Verdict::Conforms => "good",
            Verdict::NotProbed => "",
            _ => "bad",
        };
        let version = Cell::text(probe.version_text()).order(probe.version.into());
        Row::new(
            index,
            vec![
                Cell::text(&probe.api).class("strong"),
                version,
                Cell::badge(probe.verdict.words(), tone),
                Cell::text(&probe.detail),
            ],
        )
    };
    let (findings, rest): (Vec<_>, Vec<_>) =
        report.probes.iter().enumerate().partition(|(_, probe)| probe.verdict.is_finding());
    let rows = Signal::stored(Some(findings.into_iter().chain(rest).map(row).collect()));
    let columns =
        vec![Column::text("API", 15), Column::text("Version", 9), Column::text("Verdict", 20), Column::wide("Detail")];
    let remarks =
        report.stopped.iter().chain(&report.notes).map(|remark| notice("bad", sentence(remark))).collect_view();
    let summary = notice(if report.is_clean() { "good" } else { "bad" }, report.summary());
    let (picked, report) = (RwSignal::new(None::<String>), StoredValue::new(report));
    let frames = move || {
        let probe = report.read_value().probes.get(picked.get()?.parse::<usize>().ok()?)?.clone();
        Some(conversation::entry(probe.frames()?, Some(sentence(&probe.detail))))
    };
    let json = move || serde_json::to_string_pretty(&**report.read_value()).unwrap_or_default();
    view! {
        {summary}
        {remarks}
        <div class="session">
            <Table
                noun="probe"
                prefix="audit-"
                columns
                rows
                empty="The broker advertises nothing."
                pick=move |key| picked.set(Some(key))
                picked
            >
                <button class="small" on:click=move |_| browser::download("kwire-audit.json", &json())>
                    "Save JSON"
                </button>
                <button
                    class="small"
                    on:click=move |_| browser::download("kwire-audit.md", &report.read_value().markdown())
                >
                    "Save Markdown"
                </button>
            </Table>
        </div>
        {frames}
    }
    .into_any()
}
