//! Sending a version audit's probes to one broker.

use std::{ops::ControlFlow, time::Duration};

use bytes::Bytes;
use serde_json::Value;

use super::{
    Probe, Report, Verdict,
    probes::{self, Subjects},
    releases, round_trip, verdict,
};
use crate::{
    admin::groups,
    client::{Cause, Client, Connection, Error, Supported, Target},
    schema::Api,
    wire::Kind,
};

/// What to tell somebody before an audit starts.
pub const WARNING: &str = "Every request is valid and changes nothing on Apache Kafka, but a broker with a bug can \
    crash on a valid request. Do not audit one that you cannot afford to restart.";

/// Which broker to audit, and how.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub broker: Target,
    /// Adds round trips on a scratch topic and group, which are removed afterwards.
    pub write: bool,
    /// How long to wait for each reply.
    pub patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { broker: Target::Any, write: false, patience: Duration::from_secs(5) }
    }
}

/// How far an audit has come.
pub struct Progress<'a> {
    pub done: usize,
    pub total: usize,
    pub last: &'a Probe,
}

/// Audits one broker. `watch` can stop it early, and then the rest is not probed.
pub async fn run(
    client: &Client,
    options: Options,
    mut watch: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<Report, Error> {
    // The probes go up to the broker's newest versions, which need topic ids and features that a cap would hide.
    let client = client.uncapped().begin("Audit").retrying_for(Duration::from_secs(3));
    let negotiated = client.negotiated(options.broker).await?;
    let supported = &*negotiated.supported;
    // By its id where it has one, since `any` would quietly lead to another broker if this one went down.
    let options = Options { broker: negotiated.broker, ..options };
    let subjects = subjects(&client, negotiated.broker).await;
    let mut prober = Prober { client: &client, options, line: None, last: None, stopped: None };
    let matched = releases::identify(supported);
    let mut report = Report::new(negotiated.broker, matched.is_exact.then(|| matched.releases.join(" or ")));

    // A range that claims thousands of versions is told by its first few.
    let versions = supported.apis.iter().flat_map(|(&key, range)| {
        (range.min.max(0)..=range.max.saturating_add(1)).take(64).map(move |version| (key, version))
    });
    let versions = Vec::from_iter(versions);
    for &(key, version) in &versions {
        let probe = prober.advertised(key, version, supported, &subjects).await;
        if watch(Progress { done: report.probes.len() + 1, total: versions.len(), last: &probe }).is_break() {
            prober.stopped.get_or_insert_with(|| "The audit was stopped".into());
        }
        report.probes.push(probe);
    }
    if options.write && prober.stopped.is_none() {
        round_trip::run(&mut prober, supported, &mut report).await;
    }
    // The very last probe may be the one that brings the broker down.
    if prober.stopped.is_none() {
        prober.line = None;
        let _ = prober.connect(options.broker).await;
    }
    report.stopped = prober.stopped;
    Ok(report)
}

/// Whatever cannot be found out is done without.
async fn subjects(client: &Client, broker: Target) -> Subjects {
    let metadata = client.metadata(None).await.unwrap_or_default();
    let partitions = metadata.found().flat_map(|topic| topic.partitions.iter().map(move |state| (topic, state)));
    let best =
        partitions.min_by_key(|(topic, state)| (topic.is_internal, state.leader.map(Target::Node) != Some(broker)));
    let listed = groups::list(client).await.unwrap_or_default().groups;
    let group = listed
        .into_iter()
        .min_by_key(|(_, group)| (Target::Node(group.coordinator) != broker, group.protocol_type.is_empty()));
    Subjects {
        partition: best.map(|(topic, state)| (topic.name.to_string(), topic.id.unwrap_or_default(), state.index)),
        group: group.map(|(id, _)| id),
        has_offsets_topic: metadata.topics.contains_key("__consumer_offsets"),
        has_transactions_topic: metadata.topics.contains_key("__transaction_state"),
    }
}

pub(super) struct Prober<'a> {
    pub client: &'a Client,
    options: Options,
    line: Option<(Target, Connection)>,
    last: Option<Kind>,
    /// Why nothing more is sent.
    stopped: Option<String>,
}

impl Prober<'_> {
    async fn advertised(&mut self, key: i16, version: i16, broker: &Supported, subjects: &Subjects) -> Probe {
        let is_advertised = broker.range(key).contains(version);
        let Some(api) = Api::by_key(key) else {
            return Probe::skipped(format!("API {key}"), version, "kwire does not know this API");
        };
        let body = match probes::body(api, version, subjects) {
            Ok(_) if is_advertised && !api.versions.contains(version) => Err("kwire does not know this version"),
            body => body,
        };
        let mut probe = match body {
            Ok(body) => self.send(self.options.broker, Kind::request(api, version), &body, is_advertised).await,
            Err(why) => Probe::skipped(api.name, version, why),
        };
        if let Some(note) = probes::quirk(api, version, probe.verdict, broker) {
            (probe.verdict, probe.detail) = (Verdict::Conforms, note.into());
        }
        Probe { advertised: is_advertised, ..probe }.settled()
    }

    /// The probe keeps its frames, whatever its verdict.
    pub async fn send(&mut self, target: Target, kind: Kind, body: &Value, is_advertised: bool) -> Probe {
        let skipped = |why: &str| Probe::skipped(kind.api.name, kind.version, why);
        let connection = match self.connect(target).await {
            Ok(connection) => connection,
            Err(why) => return skipped(&why),
        };
        let request = match probes::frame(kind.api, kind.version, connection.next_correlation_id(), body) {
            Ok(request) => Bytes::from(request),
            Err(why) => return skipped(&why),
        };
        let client = self.client.begin("Audit").within(self.options.patience);
        let reply = client.exchange(&connection, request.clone(), kind).await;
        // A bridge that stops drops the connection just as a broker does.
        if matches!(reply, Err(Error::Lost(_)))
            && let Err(error) = self.client.begin("Audit").dial(target).await
            && error.cause() == Some(Cause::Bridge)
        {
            return skipped(self.stopped.insert(format!("The audit could not go on: {error}")));
        }
        let (verdict, detail) = match (&reply, connection.stray_reply()) {
            (Ok(reply), _) if is_advertised => verdict::of_advertised(reply, kind),
            (Ok(reply), _) => verdict::of_unadvertised(reply, kind),
            (Err(error @ (Error::Refused(_) | Error::Unreachable { .. })), _) => {
                (Verdict::NotProbed, format!("Not sent: {error}"))
            }
            (Err(error), Some(_)) => (Verdict::Malformed, format!("It fails in header.correlationId: {error}")),
            (Err(error), _) if connection.is_stalled() => (Verdict::NoAnswer, format!("It waited, and {error}")),
            (Err(_), _) if !is_advertised => {
                (Verdict::Conforms, "Not advertised, and the broker hangs up on it".into())
            }
            (Err(error), _) => (Verdict::ClosesConnection, format!("With no reply, {error}")),
        };
        let response = reply.ok().or(connection.stray_reply());
        let probe = Probe { verdict, ..skipped(&detail) }.with_frames(kind, &request, response.as_ref());
        if verdict != Verdict::NotProbed {
            self.last = Some(kind);
        }
        // After anything odd, the next probe gets a connection that this one cannot have spoilt.
        if connection.is_usable() && !verdict.is_finding() && is_advertised {
            self.line = Some((target, connection));
        }
        probe
    }

    async fn connect(&mut self, target: Target) -> Result<Connection, String> {
        if let Some(why) = &self.stopped {
            return Err(why.clone());
        }
        if let Some((_, connection)) =
            self.line.take().filter(|(to, connection)| *to == target && connection.is_usable())
        {
            return Ok(connection);
        }
        let mut tries = 0;
        loop {
            match self.client.begin("Audit").dial_signed_in(target).await {
                Ok(connection) => return Ok(connection),
                Err(error) if tries == 3 && error.cause() == Some(Cause::Bridge) => {
                    return Err(self.stopped.insert(format!("The audit could not go on: {error}")).clone());
                }
                Err(error) if tries == 3 => {
                    let last =
                        self.last.map_or("the handshake".into(), |kind| format!("{} v{}", kind.api.name, kind.version));
                    return Err(self.stopped.insert(format!("The broker went away after {last}: {error}")).clone());
                }
                Err(_) => self.client.sleep(Duration::from_millis(500)).await,
            }
            tries += 1;
        }
    }
}
