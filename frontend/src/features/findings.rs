//! What the health rules found.

use kwire_shared::{
    health::{Check, Finding, Severity},
    units,
};
use leptos::prelude::*;

use crate::{
    components::{notice, sentence},
    features::mute,
    platform::router,
    state::{cluster::Cluster, route::Page},
};

const SHOWN: usize = 50;

pub fn tone(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "bad",
        Severity::Warning => "warn",
        Severity::Info => "info",
    }
}

/// A tone and a few words for the whole cluster.
pub fn verdict(cluster: Cluster) -> Option<(&'static str, String)> {
    let report = &cluster.watch.get()?.report;
    let count = |severity| report.findings.iter().filter(|it| it.severity == severity && !cluster.is_muted(it)).count();
    Some(match (count(Severity::Critical), count(Severity::Warning)) {
        (critical @ 1.., _) => ("bad", format!("{critical} critical")),
        (_, warnings @ 1..) => ("warn", units::plural(warnings, "warning")),
        _ if report.checks.iter().any(|check| check.gap.is_some() && check.applies()) => {
            ("info", "Partly checked".into())
        }
        _ => ("good", "Healthy".into()),
    })
}

/// Where a fix leads.
pub fn href(cluster: Cluster, path: &[String], query: &[(impl AsRef<str>, String)]) -> String {
    query
        .iter()
        .fold(cluster.href(Page::at(path)), |href, (name, value)| router::with_param(href, name.as_ref(), value))
}

pub fn panel(cluster: Cluster) -> AnyView {
    let of = move |is_muted: bool| {
        Memo::new(move |_| {
            let watch = cluster.watch.get();
            Vec::from_iter(
                watch.iter().flat_map(|it| &it.report.findings).filter(|it| cluster.is_muted(it) == is_muted).cloned(),
            )
        })
    };
    let (open, muted) = (of(false), of(true));
    let checks = Memo::new(move |_| cluster.watch.get().map(|it| it.report.checks.clone()).unwrap_or_default());
    let summary = move || {
        let due = Vec::from_iter(checks.get().into_iter().filter(Check::applies));
        let (all, gaps) = (due.len(), due.iter().filter(|it| it.gap.is_some()).count());
        let watched = units::duration(cluster.watch.get().map_or(0, |it| it.report.watched_ms));
        format!("{} of {all} checks ran in full. Watched for {watched}.", all - gaps)
    };
    let check = |check: Check| {
        let (class, label) = match (&check.gap, check.applies()) {
            (None, _) => ("badge", "Checked"),
            (_, true) => ("badge warn", "Not checked"),
            (_, false) => ("badge", "Does not apply"),
        };
        let Check { about, gap, .. } = check;
        view! {
            <li>
                <span class=class>{label}</span>
                " "
                {about}
                ". "
                <span class="muted">{gap.map(sentence)}</span>
            </li>
        }
    };
    let unstored = |why| notice("warn", format!("That holds only until this page is closed: {why}."));
    // The benchmark reads this.
    let judged_ms = move || cluster.watch.get().map(|watch| watch.judging.as_secs_f64() * 1000.0);
    let heading = move || match verdict(cluster) {
        None => view! { <b class="muted">"Checking…"</b> }.into_any(),
        Some((tone, text)) => view! {
            <b class=format!("verdict {tone}")>{text}</b>
            <span class="muted">{open.read().is_empty().then_some("Nothing was found.")}</span>
        }
        .into_any(),
    };
    view! {
        <section class="panel findings" aria-label="Findings" data-judged-ms=judged_ms>
            <div class="bar" role="status">
                {heading}
            </div>
            {move || cluster.unstored_mute.get().map(unstored)}
            {list(cluster, open)}
            <details hidden=move || muted.read().is_empty()>
                <summary>{move || format!("{} muted", muted.read().len())}</summary>
                {list(cluster, muted)}
            </details>
            <details hidden=move || checks.read().is_empty()>
                <summary>{summary}</summary>
                <ul class="checks">{move || checks.get().into_iter().map(check).collect_view()}</ul>
            </details>
        </section>
    }
    .into_any()
}

/// Keyed, so that a button keeps the focus while the evidence changes.
fn list(cluster: Cluster, findings: Memo<Vec<Finding>>) -> AnyView {
    let key = |it: &Finding| (it.rule, it.severity.name(), it.subject.clone());
    let item = move |first: Finding| {
        let (severity, own) = (first.severity, key(&first));
        let now = Memo::new(move |_| {
            findings.read().iter().find(|it| key(it) == own).cloned().unwrap_or_else(|| first.clone())
        });
        view! {
            <li>
                <span class=format!("badge {}", tone(severity))>{severity.name()}</span>
                <div>
                    <b>{move || now.get().title}</b>
                    <p class="muted">{move || sentence(now.get().evidence)}</p>
                    <p>{move || cluster.team_mute(&now.read()).as_ref().map(mute::account)}</p>
                </div>
                <a class="button small" href=move || now.with(|it| href(cluster, &it.fix.path, &it.fix.query))>
                    {move || now.read().fix.label}
                </a>
                {mute::control(cluster, now)}
            </li>
        }
    };
    view! {
        <ul class="found">
            <For each=move || Vec::from_iter(findings.read().iter().take(SHOWN).cloned()) key=key children=item />
        </ul>
        {move || {
            findings
                .read()
                .len()
                .checked_sub(SHOWN + 1)
                .map(|more| view! { <p class="empty">{format!("And {} more.", more + 1)}</p> })
        }}
    }
    .into_any()
}
