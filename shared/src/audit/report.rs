//! What a version audit found, as JSON, Markdown and text.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Verdict;
use crate::{
    client::Target,
    lab::Entry,
    units::{plural, printable},
    wire::{self, Kind},
};

const FORMAT_VERSION: u32 = 1;

/// What the audit of one broker found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Of this format.
    pub version: u32,
    pub broker: Option<i32>,
    /// The release of Apache Kafka that has exactly the broker's versions.
    pub release: Option<String>,
    /// Why the audit did not get to its end, such as the broker going away.
    pub stopped: Option<String>,
    pub notes: Vec<String>,
    pub probes: Vec<Probe>,
}

/// One version of one API, and its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub api: String,
    pub version: i16,
    pub verdict: Verdict,
    pub detail: String,
    /// False for the version just above the broker's range.
    pub advertised: bool,
    pub round_trip: bool,
    /// The verdict in the baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Verdict>,
    /// A finding's frames, in hex.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
}

impl Probe {
    pub(super) fn skipped(api: impl Into<String>, version: i16, why: &str) -> Self {
        let (api, verdict, detail) = (api.into(), Verdict::NotProbed, why.into());
        Self {
            api,
            version,
            verdict,
            detail,
            advertised: true,
            round_trip: false,
            was: None,
            request: None,
            response: None,
        }
    }

    pub(super) fn with_frames(self, kind: Kind, request: &Bytes, reply: Option<&Bytes>) -> Self {
        let response = reply.map(|reply| hex::encode(wire::mask(reply, kind.answered_by(reply))));
        Self { request: Some(hex::encode(request)), response, ..self }
    }

    /// Only a finding keeps its frames.
    pub(super) fn settled(self) -> Self {
        if self.verdict.is_finding() { self } else { Self { request: None, response: None, ..self } }
    }

    /// The request and its reply, where those were kept.
    pub fn frames(&self) -> Option<Entry> {
        let request = Bytes::from(hex::decode(self.request.as_ref()?).ok()?);
        let mut entry = Entry::new(String::new(), 0, Kind::of_request(&request).ok()?, &request);
        self.response
            .iter()
            .filter_map(|reply| hex::decode(reply).ok())
            .for_each(|reply| entry.answer(&reply.into(), None));
        Some(entry)
    }

    /// `v3`, `v14 (above)` or `v3 (round trip)`.
    pub fn version_text(&self) -> String {
        format!("v{}{}", self.version, self.remark())
    }

    fn remark(&self) -> &'static str {
        match (self.round_trip, self.advertised) {
            (true, _) => " (round trip)",
            (_, false) => " (above)",
            _ => "",
        }
    }
}

impl Report {
    pub(super) fn new(broker: Target, release: Option<String>) -> Self {
        let broker = if let Target::Node(id) = broker { Some(id) } else { None };
        Self { version: FORMAT_VERSION, broker, release, stopped: None, notes: Vec::new(), probes: Vec::new() }
    }

    /// Reads a report that was saved as JSON.
    pub fn read(json: &str) -> Result<Self, String> {
        let value: serde_json::Value =
            serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))?;
        match value["version"].as_u64() {
            Some(other) if other != u64::from(FORMAT_VERSION) => {
                Err(format!("it has version {other} of the format, and this kwire reads {FORMAT_VERSION}"))
            }
            _ => serde_json::from_value(value)
                .map_err(|error| format!("it is not the output of kwire audit --json: {error}")),
        }
    }

    /// The probes that did not conform.
    pub fn findings(&self) -> impl Iterator<Item = &Probe> {
        self.probes.iter().filter(|probe| probe.verdict.is_finding())
    }

    /// Whether it ran to its end with no finding.
    pub fn is_clean(&self) -> bool {
        self.stopped.is_none() && self.findings().next().is_none()
    }

    /// Only the probes that are new, have gone or have another verdict.
    pub fn since(mut self, baseline: &Self) -> Self {
        let key = |probe: &Probe| (probe.api.clone(), probe.version, probe.round_trip, probe.advertised);
        let mut before: BTreeMap<_, _> = baseline.probes.iter().map(|probe| (key(probe), probe)).collect();
        self.probes.retain_mut(|probe| {
            probe.was = before.remove(&key(probe)).map(|old| old.verdict);
            probe.was != Some(probe.verdict)
        });
        self.probes.extend(before.into_values().filter(|old| old.advertised && !old.round_trip).map(|old| Probe {
            was: Some(old.verdict),
            ..Probe::skipped(&old.api, old.version, "It is no longer advertised")
        }));
        self.notes.push("Only what differs from the baseline is listed".into());
        self
    }

    /// In one line.
    pub fn summary(&self) -> String {
        let count = |verdict| self.probes.iter().filter(|probe| probe.verdict == verdict).count();
        let broker = self.broker.map_or("The broker".into(), |id| format!("Broker {id}"));
        let release =
            self.release.as_ref().map_or(String::new(), |release| format!(", with the versions of Kafka {release}"));
        let (findings, conform, skipped) =
            (plural(self.findings().count(), "finding"), count(Verdict::Conforms), count(Verdict::NotProbed));
        format!("{broker}{release}: {findings}, {conform} conform, {skipped} not probed.")
    }

    /// As text for a terminal.
    pub fn table(&self) -> String {
        let rows = self
            .rows()
            .into_iter()
            .map(|[api, versions, verdict, detail]| format!("{api:<30} {versions:<20} {verdict:<30} {detail}"));
        let frames = self.frames(|title, frames| format!("\n{title}\n{frames}"));
        Vec::from_iter(rows.map(|row| row.trim_end().to_owned()).chain(frames).chain([self.ending()])).join("\n")
    }

    /// As Markdown.
    pub fn markdown(&self) -> String {
        let escaped =
            |text: &String| text.replace('\\', "\\\\").replace('|', "\\|").replace('<', "&lt;").replace('[', "\\[");
        let rows =
            self.rows().into_iter().map(|row| format!("| {} |", Vec::from_iter(row.iter().map(escaped)).join(" | ")));
        let head = [
            "# kwire audit",
            &escaped(&self.ending()),
            "",
            "| API | Version | Verdict | Detail |",
            "|---|---|---|---|",
        ]
        .map(String::from);
        let frames = self.frames(|title, frames| format!("\n## {title}\n\n```\n{frames}\n```"));
        Vec::from_iter(head.into_iter().chain(rows).chain(frames)).join("\n")
    }

    /// Neighbouring versions that fared alike share a row.
    fn rows(&self) -> Vec<[String; 4]> {
        let alike = |a: &Probe, b: &Probe| {
            (&a.api, a.version.wrapping_add(1), a.verdict, &a.detail, a.remark(), a.was)
                == (&b.api, b.version, b.verdict, &b.detail, b.remark(), b.was)
        };
        let row = |run: &[Probe]| {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            let versions = crate::schema::Versions::new(first.version, last.version);
            let was = first.was.map_or(String::new(), |was| format!(" (was: {})", was.words()));
            [
                printable(&first.api),
                format!("{versions}{}", first.remark()),
                format!("{}{was}", first.verdict.words()),
                printable(&first.detail),
            ]
        };
        self.probes.chunk_by(alike).map(row).collect()
    }

    fn frames(&self, section: fn(String, String) -> String) -> impl Iterator<Item = String> {
        self.findings().map(move |probe| {
            let [request, response] = [&probe.request, &probe.response].map(|frame| frame.as_deref().unwrap_or("none"));
            section(
                format!("{} {}: {}", probe.api, probe.version_text(), probe.verdict.words()),
                format!("request  {request}\nresponse {response}"),
            )
        })
    }

    fn ending(&self) -> String {
        let remarks = self.notes.iter().chain(&self.stopped).map(|remark| format!("\n{}.", printable(remark)));
        format!("\n{}{}", self.summary(), remarks.collect::<String>())
    }
}
