//! How long each finding lasts. One ends only when it is seen to be over, and never because the rules went blind.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Event, EventKind, Subject};
use crate::{
    health::{Diagnosis, Finding, Severity, Status},
    units::duration,
};

/// A finding has to be missing from this many samples in a row, so that one blink is no end.
const SAMPLES_TO_END: u8 = 2;
/// After a gap, the rules about groups take this long to see again what they saw before it.
const RELEARN_MS: i64 = 150_000;
const RULES_THAT_RELEARN: [&str; 2] = ["falling-behind", "rebalancing-group"];
pub(super) const GROUP_RULES: [&str; 6] =
    ["offset-past-end", "stuck-partition", "stalled-group", "falling-behind", "rebalancing-group", "retention-loss"];
const BROKER_RULES: [&str; 4] = ["broker-down", "log-dir-failed", "disk-full", "quorum-lag"];

/// A [`Finding`] that can be read back. Its JSON is the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptFinding {
    pub rule: String,
    pub severity: Severity,
    pub subject: String,
    pub title: String,
    pub evidence: String,
    pub fix: KeptFix,
}

/// A [`Fix`](crate::health::Fix) that can be read back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptFix {
    pub label: String,
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
}

/// A finding, from when it was first seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Episode {
    /// As it was last seen.
    pub finding: KeptFinding,
    pub began_ms: i64,
    pub seen_ms: i64,
    /// The alerts that have been told of it, and at what severity.
    pub told: BTreeMap<String, Severity>,
    subjects: Vec<Subject>,
    /// What its check could not see when it last saw this. The same gap later is no reason to doubt its end.
    gap: Option<String>,
    missed: u8,
}

/// The findings that have begun, and have not ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episodes {
    open: Vec<Episode>,
    /// Since when every sample has come on time.
    joined_ms: i64,
}

/// What one sample began and ended.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Turn {
    pub events: Vec<Event>,
    pub ended: Vec<Episode>,
}

impl From<&Finding> for KeptFinding {
    fn from(finding: &Finding) -> Self {
        let Finding { rule, severity, subject, title, evidence, fix } = finding.clone();
        let query = fix.query.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let fix = KeptFix { label: fix.label.into(), path: fix.path, query };
        Self { rule: rule.into(), severity, subject, title, evidence, fix }
    }
}

impl KeptFinding {
    /// One that no rule raises, to try out an alert.
    pub fn test(severity: Severity, evidence: String) -> Self {
        let fix = KeptFix { label: "See the alerts".into(), path: vec!["alerts".into()], query: Vec::new() };
        Self { rule: "test".into(), severity, subject: String::new(), title: "This is a test".into(), evidence, fix }
    }

    /// Whether this is the finding that the cluster cannot be read at all.
    pub fn is_unreachable(&self) -> bool {
        self.rule == "broker-down" && self.subject.is_empty()
    }

    /// The group, broker or connector that it is about, or else the cluster.
    pub fn about(&self) -> Subject {
        let broker = self.subject.split(' ').next().and_then(|id| id.parse().ok());
        match broker {
            _ if GROUP_RULES.contains(&&*self.rule) => Subject::Group(self.subject.clone()),
            _ if let [page, _, name] = &self.fix.path[..]
                && page == "connect" =>
            {
                Subject::Connector(name.clone())
            }
            Some(id) if BROKER_RULES.contains(&&*self.rule) => Subject::Broker(id),
            _ => Subject::Cluster,
        }
    }
}

impl Episodes {
    /// Oldest first.
    pub fn open(&mut self) -> &mut [Episode] {
        &mut self.open
    }

    /// Says that samples begin again at this time, after a gap.
    pub fn resume(&mut self, unix_ms: i64) {
        self.joined_ms = unix_ms;
    }

    /// Takes in what the rules made of the sample at `now_ms`. The one before was at `since_ms`.
    pub fn update(&mut self, diagnosis: &Diagnosis, since_ms: i64, now_ms: i64) -> Turn {
        let gap = |rule: &str| diagnosis.report.checks.iter().find(|it| it.rule == rule).and_then(|it| it.gap.clone());
        let mut found = BTreeMap::new();
        for finding in &diagnosis.report.findings {
            // The worst comes first, and stands for any other of its rule and subject.
            found.entry((finding.rule.to_owned(), finding.subject.clone())).or_insert(KeptFinding::from(finding));
        }
        let is_blind = found.values().any(KeptFinding::is_unreachable);
        let (is_relearning, mut turn) = (now_ms - self.joined_ms < RELEARN_MS, Turn::default());
        for episode in &mut self.open {
            let (rule, subject) = (episode.finding.rule.clone(), episode.finding.subject.clone());
            let (gap, needs_time) = (gap(&rule), RULES_THAT_RELEARN.contains(&&*rule));
            let Some(finding) = found.remove(&(rule, subject)) else {
                let is_in_doubt = is_blind || (needs_time && is_relearning) || episode.is_in_doubt(gap, diagnosis);
                episode.missed = if is_in_doubt { 0 } else { episode.missed + 1 };
                continue;
            };
            let has_worsened = finding.severity < episode.finding.severity;
            episode.subjects =
                BTreeSet::from_iter(subjects(&finding, diagnosis).into_iter().chain(episode.subjects.drain(..)))
                    .into_iter()
                    .collect();
            (episode.finding, episode.gap, episode.seen_ms, episode.missed) = (finding, gap, now_ms, 0);
            turn.events.extend(has_worsened.then(|| episode.beginning(since_ms, now_ms)));
        }
        turn.ended = self.open.extract_if(.., |episode| episode.missed >= SAMPLES_TO_END).collect();
        turn.events.extend(turn.ended.iter().map(|episode| episode.ending(now_ms)));
        for finding in found.into_values() {
            let (subjects, gap) = (subjects(&finding, diagnosis), gap(&finding.rule));
            let told = BTreeMap::new();
            let episode = Episode { finding, began_ms: now_ms, seen_ms: now_ms, told, subjects, gap, missed: 0 };
            turn.events.push(episode.beginning(since_ms, now_ms));
            self.open.push(episode);
        }
        turn
    }
}

impl Episode {
    /// Whether its finding may be missing only because the rule cannot see.
    fn is_in_doubt(&self, gap: Option<String>, diagnosis: &Diagnosis) -> bool {
        if self.finding.is_unreachable() {
            return false;
        }
        let verdict = if let Subject::Group(id) = self.finding.about() { diagnosis.verdicts.get(&id) } else { None };
        let cannot_tell = |status: Status| matches!(status, Status::Unknown | Status::Offline);
        let is_unjudged = verdict.is_some_and(|it| it.partitions.iter().any(|it| cannot_tell(it.status)));
        // A consumer that dies on its record has not got past it.
        let has_not_moved = self.finding.rule == "stuck-partition"
            && verdict.is_some_and(|it| it.partitions.iter().any(|it| it.was_stuck));
        is_unjudged || has_not_moved || (gap.is_some() && gap != self.gap)
    }

    fn beginning(&self, since_ms: i64, now_ms: i64) -> Event {
        let KeptFinding { severity, title, evidence, fix, .. } = self.finding.clone();
        let event = Event::new(EventKind::FindingBegan, since_ms, now_ms, title).about(self.subjects.clone());
        Event { detail: evidence, severity: Some(severity), fix: Some(fix), ..event }
    }

    fn ending(&self, now_ms: i64) -> Event {
        let title = format!("No longer: {}", self.finding.title);
        let event = Event::new(EventKind::FindingEnded, self.seen_ms, now_ms, title).about(self.subjects.clone());
        Event { detail: format!("It lasted about {}.", duration(now_ms - self.began_ms)), ..event }
    }
}

/// A group's trouble is on the timelines of the topics that it has it in, too. So is it on those of all that its words
/// name, since grants go by the subjects.
fn subjects(finding: &KeptFinding, diagnosis: &Diagnosis) -> Vec<Subject> {
    let about = finding.about();
    let verdict = if let Subject::Group(id) = &about { diagnosis.verdicts.get(id) } else { None };
    let words = format!("{} {} {:?}", finding.title, finding.evidence, finding.fix);
    let partitions = verdict.iter().flat_map(|it| &it.partitions);
    let troubled = partitions.filter(|it| it.status.is_alarm() || words.contains(&*it.partition.topic));
    let topics = BTreeSet::from_iter(troubled.map(|it| Subject::Topic(it.partition.topic.to_string())));
    topics.into_iter().chain([about]).collect()
}
