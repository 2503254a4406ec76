//! Is the cluster healthy, and if not, why? A [`Sample`] is read from the protocol alone, a [`Series`] keeps what
//! changes between samples, and [`diagnose`] is a pure function of the two.

mod brokers;
pub mod chart;
mod connectors;
mod consumers;
mod fix;
pub mod flow;
mod groups;
pub mod map;
pub mod metrics;
mod observe;
mod replicas;
mod sample;
mod series;
mod snapshot;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;

pub use consumers::{PartitionVerdict, Status, Trouble, Verdict};
pub use fix::Fix;
use fix::Remedy;
use futures::FutureExt;
pub use observe::observe;
pub use sample::{Sample, Suspects};
use serde::{Deserialize, Serialize};
pub use series::{Metric, Outlook, Point, Series};
pub use snapshot::Snapshot;

use crate::client::Error;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    Warning,
    Info,
}

/// Something that is wrong, with its evidence and its fix.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// The broker or group that it is about, or empty where one finding covers the cluster.
    pub subject: String,
    pub title: String,
    pub evidence: String,
    pub fix: Fix,
}

/// One rule, and whether it ran in full.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub rule: &'static str,
    pub about: &'static str,
    /// Whether it can raise a critical finding.
    pub is_critical: bool,
    /// Why it could not run, or could run only in part.
    pub gap: Option<String>,
}

/// What all the rules made of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Worst first.
    pub findings: Vec<Finding>,
    pub checks: Vec<Check>,
    pub watched_ms: i64,
}

/// A report, and the verdict on each group.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Diagnosis {
    pub report: Report,
    pub verdicts: BTreeMap<String, Verdict>,
}

/// How the gap of a check begins where the cluster has no such thing to check.
const NOT_APPLICABLE: &str = "it does not apply";

impl Check {
    /// False where the cluster has no such thing, as a hosted service has no disks. That is no failure.
    pub fn applies(&self) -> bool {
        self.gap.as_ref().is_none_or(|gap| !gap.starts_with(NOT_APPLICABLE))
    }
}

impl Report {
    /// A critical check that could not run never counts as healthy.
    pub fn is_critical(&self) -> bool {
        self.findings.iter().any(|it| it.severity == Severity::Critical)
            || self.checks.iter().any(|it| it.is_critical && it.gap.is_some())
    }

    /// Whether it is critical, or has a finding that is at least this severe.
    pub fn fails_on(&self, severity: Severity) -> bool {
        self.is_critical() || self.findings.iter().any(|it| it.severity <= severity)
    }
}

impl Severity {
    /// As the JSON has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

/// A rule adds what it finds, and fails if there is something that it could not see.
type Rule = fn(&mut Judge) -> Result<(), Gap>;

/// It is left out of the report of a cluster that has no Kafka Connect.
const CONNECT_RULE: &str = "connector-failed";

#[rustfmt::skip]
const RULES: [(&str, &str, bool, Rule); 23] = [
    ("broker-down", "Every broker is serving", true, brokers::down),
    ("offline", "Every partition has a leader", true, replicas::offline),
    ("under-min-isr", "Every partition takes acks=all", true, replicas::under_min_isr),
    ("log-dir-failed", "No log dir has failed", true, brokers::failed_dirs),
    ("under-replicated", "Every replica is in sync", false, replicas::under_replicated),
    ("disk-full", "Disks have room", false, brokers::full_dirs),
    ("quorum-lag", "The quorum's voters keep up", false, brokers::quorum),
    ("hanging-transaction", "No transaction is hanging", false, groups::hanging),
    ("offset-past-end", "Commits are within their logs", false, groups::past_end),
    ("stuck-partition", "No consumer is stuck in a partition", false, groups::stuck),
    ("stalled-group", "Groups with lag are committing", false, groups::stalled),
    ("falling-behind", "Groups read as fast as records arrive", false, groups::falling_behind),
    ("rebalancing-group", "Groups are settled", false, groups::rebalancing),
    ("retention-loss", "Groups are ahead of retention", false, groups::losing),
    (CONNECT_RULE, "No connector has failed", false, connectors::failed),
    ("throttle-left", "No throttle is left behind", false, replicas::throttles),
    ("one-replica", "Topics have a spare replica", false, replicas::single),
    ("no-slack", "Topics can lose a broker", false, replicas::no_slack),
    ("one-rack", "Replicas span racks", false, replicas::one_rack),
    ("leader-skew", "Leaders are even", false, brokers::leader_skew),
    ("disk-skew", "Disks are even", false, brokers::disk_skew),
    ("brokers-differ", "Brokers agree in configs and versions", false, brokers::differences),
    ("empty-group", "No group's offsets are running out", false, groups::empty),
];

/// The names of all rules.
pub fn rules() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|rule| rule.0)
}

/// The report of [`diagnose`].
pub fn assess(snapshot: Result<&Snapshot, &Error>, series: &Series) -> Report {
    diagnose(snapshot, series).report
}

/// Judges each group, and runs every rule. `series` should have this snapshot in it already.
pub fn diagnose(snapshot: Result<&Snapshot, &Error>, series: &Series) -> Diagnosis {
    diagnose_in_steps(snapshot, series, async || {}).now_or_never().unwrap_or_default()
}

/// As [`diagnose`], with a call of `rest` after each group and each rule, for a host that has to answer input meanwhile.
pub async fn diagnose_in_steps(
    snapshot: Result<&Snapshot, &Error>,
    series: &Series,
    mut rest: impl AsyncFnMut(),
) -> Diagnosis {
    let mut verdicts = BTreeMap::new();
    for (group, verdict) in snapshot.into_iter().flat_map(|snapshot| consumers::judge(snapshot, series)) {
        verdicts.insert(group, verdict);
        rest().await;
    }
    let mut report = Report { watched_ms: series.watched_ms(), ..Report::default() };
    for (rule, about, is_critical, judge) in
        RULES.into_iter().filter(|it| it.0 != CONNECT_RULE || !series.connects.is_empty())
    {
        let judged = snapshot.map_err(Gap::from).and_then(|snapshot| {
            judge(&mut Judge { snapshot, series, verdicts: &verdicts, rule, findings: &mut report.findings })
        });
        let check = Check { rule, about, is_critical, gap: judged.err().map(|gap| gap.0) };
        report.checks.push(Check { is_critical: is_critical && check.applies(), ..check });
        rest().await;
    }
    if let Err(error) = snapshot {
        let (title, fix) = ("The cluster cannot be read".into(), Remedy::SeeBrokers.into());
        report.findings.push(Finding {
            rule: RULES[0].0,
            severity: Severity::Critical,
            subject: String::new(),
            title,
            evidence: format!("{error}."),
            fix,
        });
    }
    report.findings.sort_by_key(|finding| finding.severity);
    Diagnosis { report, verdicts }
}

struct Gap(String);

impl From<&Error> for Gap {
    fn from(error: &Error) -> Self {
        Self(error.to_string())
    }
}

/// Fails with the first error among some answers.
fn whole<'a, T: 'a>(answers: impl IntoIterator<Item = &'a Result<T, Error>>) -> Result<(), Gap> {
    answers.into_iter().try_for_each(|answer| Ok(answer.as_ref().map(drop)?))
}

/// Fails if there may be topics that the rules never saw.
fn all_topics(snapshot: &Snapshot) -> Result<(), Gap> {
    snapshot.hidden_topics().map_or(Ok(()), |error| Err(Gap(format!("some topics may be hidden ({error})"))))
}

/// Fails if a partition's offsets are not known. One without a leader is not even asked.
fn all_offsets(snapshot: &Snapshot) -> Result<(), Gap> {
    match crate::admin::partitions::states(&snapshot.metadata).find(|(_, state)| state.leader.is_none()) {
        Some((key, _)) => Err(Gap(format!("{key} has no leader to ask"))),
        None => whole(snapshot.ends.values()),
    }
}

struct Judge<'a> {
    snapshot: &'a Snapshot,
    series: &'a Series,
    verdicts: &'a BTreeMap<String, Verdict>,
    rule: &'static str,
    findings: &'a mut Vec<Finding>,
}

impl Judge<'_> {
    fn raise(&mut self, severity: Severity, subject: impl ToString, title: String, evidence: String, remedy: Remedy) {
        let (subject, fix) = (subject.to_string(), remedy.into());
        self.findings.push(Finding { rule: self.rule, severity, subject, title, evidence, fix });
    }
}
