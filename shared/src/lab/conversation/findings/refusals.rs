//! What brokers turn away or hold back: requests that are tried again, throttling, and versions that are gone.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use kafka_protocol::ResponseError;

use super::{Client, Finding, Rule, Seen, Turn, tally, times};
use crate::{
    schema::{ApiKey, ErrorCode},
    units,
};

/// Of one API other than Produce, for one cause. A coordinator that is still loading refuses a request or two.
const MIN_RETRIES: usize = 5;

/// By client.
#[derive(Default)]
pub struct Refusals(BTreeMap<usize, Refused>);

#[derive(Default)]
struct Refused {
    /// What was not taken, why, and in which exchange.
    failed: HashMap<Attempt, (String, usize)>,
    /// By API and cause: each failure that was followed by another try, and that try.
    retries: BTreeMap<(&'static str, String), Vec<[usize; 2]>>,
    throttled: Seen,
    longest_wait_ms: i64,
    removed: BTreeMap<(&'static str, i16), usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Attempt {
    /// By its checksum, which is the same when it is sent again.
    Batch(i64),
    Request(&'static str),
}

impl Refusals {
    pub fn see(&mut self, turn: &Turn) {
        let (client, kind) = (self.0.entry(turn.speaker).or_default(), turn.entry.kind);
        client.follow_tries(turn);
        if let Some(wait_ms @ 1..) = turn.reply.number("throttleTimeMs") {
            client.throttled.add(turn);
            client.longest_wait_ms = client.longest_wait_ms.max(wait_ms);
        }
        let is_removed = kind.version < kind.api.current.min || kind.api.current.is_empty();
        if is_removed && kind.api.versions.contains(kind.version) {
            client.removed.entry((kind.api.name, kind.version)).or_insert(turn.place);
        }
    }

    pub fn finish(self, clients: &[Client]) -> Vec<Finding> {
        let findings = |(client, refused): (usize, Refused)| {
            let name = clients[client].name();
            [refused.retried(name), refused.held_back(name), refused.outdated(name)]
        };
        self.0.into_iter().flat_map(findings).flatten().collect()
    }
}

impl Refused {
    fn follow_tries(&mut self, turn: &Turn) {
        let (api, is_write) = (turn.entry.kind.api.name, turn.is(ApiKey::Produce));
        let is_lost = is_write && turn.reply.is_empty() && turn.request.number("acks") != Some(0);
        let cause = turn.reply.errors().find(|&it| is_retriable(it)).map(|it| it.to_string());
        let cause = cause.or_else(|| is_lost.then(|| "no reply".into()));
        if cause.is_none() && self.failed.is_empty() {
            return;
        }
        let attempts = match is_write {
            true => Vec::from_iter(turn.request.batches().iter().map(|batch| Attempt::Batch(batch.crc))),
            false => vec![Attempt::Request(api)],
        };
        for (cause, place) in BTreeSet::from_iter(attempts.iter().filter_map(|it| self.failed.remove(it))) {
            self.retries.entry((api, cause)).or_default().push([place, turn.place]);
        }
        if let Some(cause) = cause {
            self.failed.extend(attempts.into_iter().map(|attempt| (attempt, (cause.clone(), turn.place))));
        }
    }

    fn retried(&self, name: &str) -> Option<Finding> {
        let notable = self.retries.iter().filter(|((api, _), tries)| *api == "Produce" || tries.len() >= MIN_RETRIES);
        let causes = BTreeMap::from_iter(
            notable.clone().map(|((api, cause), tries)| (format!("{api} after {cause}"), tries.len())),
        );
        let mut evidence = Vec::from_iter(notable.flat_map(|(_, tries)| tries.as_flattened()).copied());
        evidence.dedup();
        (!causes.is_empty()).then(|| {
            Rule::Retries.found(name, "had to try again", format!("It repeated {}.", tally(&causes)), &evidence)
        })
    }

    fn held_back(&self, name: &str) -> Option<Finding> {
        (self.throttled.count() > 0).then(|| {
            let (times, longest) = (times(self.throttled.count()), units::duration(self.longest_wait_ms));
            let detail = format!("It was told to wait {times}, for up to {longest}.");
            Rule::Throttled.found(name, "was throttled", detail, &self.throttled.places)
        })
    }

    fn outdated(&self, name: &str) -> Option<Finding> {
        (!self.removed.is_empty()).then(|| {
            let versions = Vec::from_iter(self.removed.keys().map(|(api, version)| format!("{api} v{version}")));
            let (detail, evidence) =
                (format!("It sent {}.", versions.join(", ")), Vec::from_iter(self.removed.values().copied()));
            Rule::RemovedVersion.found(name, "uses versions that Kafka 4 has removed", detail, &evidence)
        })
    }
}

fn is_retriable(code: ErrorCode) -> bool {
    // A transaction that follows another closely is always asked to wait.
    code != ErrorCode::CONCURRENT_TRANSACTIONS
        && ResponseError::try_from_code(code.0).is_some_and(|it| it.is_retriable())
}
