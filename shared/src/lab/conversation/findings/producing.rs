//! How a producer is set up: its acks, and its batches.

use std::collections::BTreeMap;

use super::{Client, Finding, Rule, Seen, Turn};
use crate::{records::Codec, schema::ApiKey, units};

/// Requests in one burst. A producer that seldom writes has nothing to batch.
const MIN_TINY_REQUESTS: usize = 50;
/// A smaller batch gains little from compression, and is tiny if it has one record.
const SMALL_BATCH_BYTES: usize = 1024;
const MIN_UNCOMPRESSED_BYTES: u64 = 100 << 10;

/// By client.
#[derive(Default)]
pub struct Producers(BTreeMap<usize, Producer>);

#[derive(Default)]
struct Producer {
    requests: usize,
    bytes: u64,
    /// With acks of 0, and of 1.
    weak: [Seen; 2],
    tiny: Seen,
    uncompressed: Seen,
    uncompressed_bytes: u64,
}

impl Producers {
    pub fn see(&mut self, turn: &Turn) {
        if !turn.is(ApiKey::Produce) {
            return;
        }
        let (producer, batches) = (self.0.entry(turn.speaker).or_default(), turn.request.batches());
        producer.requests += 1;
        if let Some(acks @ (0 | 1)) = turn.request.number("acks") {
            producer.weak[acks as usize].add(turn);
        }
        if !batches.is_empty() && batches.iter().all(|it| it.records == Some(1) && it.bytes < SMALL_BATCH_BYTES) {
            producer.tiny.add(turn);
        }
        for batch in batches {
            producer.bytes += batch.bytes as u64;
            if batch.codec() == Some(Codec::None) && batch.bytes >= SMALL_BATCH_BYTES {
                producer.uncompressed.add(turn);
                producer.uncompressed_bytes += batch.bytes as u64;
            }
        }
    }

    pub fn finish(self, clients: &[Client]) -> Vec<Finding> {
        self.0.into_iter().flat_map(|(client, producer)| producer.findings(clients[client].name())).collect()
    }
}

impl Producer {
    fn findings(self, name: &str) -> Vec<Finding> {
        let Self { requests, bytes, weak, tiny, uncompressed, uncompressed_bytes } = self;
        let mut findings = Vec::new();
        let share = |seen: &Seen| format!("{} of {}", seen.count(), units::plural(requests, "Produce request"));
        for (acks, (seen, waited)) in weak.iter().zip(["no reply at all", "the leader alone"]).enumerate() {
            if seen.count() > 0 {
                let detail = format!("{} waited for {waited}.", share(seen));
                findings.push(Rule::WeakAcks.found(name, &format!("writes with acks={acks}"), detail, &seen.places));
            }
        }
        if tiny.burst().len() >= MIN_TINY_REQUESTS && 2 * tiny.count() > requests {
            let detail = format!("{} had only batches of one small record.", share(&tiny));
            findings.push(Rule::TinyBatches.found(name, "sends tiny batches", detail, tiny.burst()));
        }
        if uncompressed_bytes >= MIN_UNCOMPRESSED_BYTES && 2 * uncompressed_bytes > bytes {
            let [part, whole] = [uncompressed_bytes, bytes].map(|it| units::size(it as i64));
            let detail = format!("{part} of {whole} went in batches with no compression.");
            findings.push(Rule::Uncompressed.found(name, "does not compress", detail, &uncompressed.places));
        }
        findings
    }
}
