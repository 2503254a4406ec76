//! Far more Metadata requests or connections than a client needs.

use std::collections::{BTreeMap, HashSet};

use super::{BURST_SECONDS, Client, Finding, Rule, Seen, Turn};
use crate::schema::ApiKey;

/// In one burst.
const STORM: usize = 30;

#[derive(Default)]
pub struct Storms {
    /// By client. The first on each connection is a part of connecting.
    metadata: BTreeMap<usize, Seen>,
    has_asked: HashSet<String>,
    /// By host, the client's id with no number at its end, and broker.
    opened: BTreeMap<(String, String, String), Seen>,
    known: HashSet<String>,
}

impl Storms {
    pub fn see(&mut self, turn: &Turn) {
        let connection = &turn.entry.connection;
        if turn.is(ApiKey::Metadata) && !self.has_asked.insert(connection.clone()) {
            self.metadata.entry(turn.speaker).or_default().add(turn);
        }
        if turn.is(ApiKey::ApiVersions) && self.known.insert(connection.clone()) {
            // Java numbers its clients, so a program that keeps making them has ever new ids.
            let name = turn.client.id.trim_end_matches(|it: char| it.is_ascii_digit()).trim_end_matches('-');
            let name = if name.is_empty() { turn.client.name() } else { name };
            self.opened.entry((turn.client.host.clone(), name.into(), turn.broker.into())).or_default().add(turn);
        }
    }

    pub fn finish(self, clients: &[Client]) -> Vec<Finding> {
        let asking = self.metadata.iter().filter_map(|(&client, seen)| {
            let burst = Some(seen.burst()).filter(|it| it.len() >= STORM)?;
            let detail = format!("It asked {} times within {BURST_SECONDS} seconds.", burst.len());
            Some(Rule::MetadataStorm.found(clients[client].name(), "keeps asking for Metadata", detail, burst))
        });
        let connecting = self.opened.iter().filter_map(|((_, name, broker), seen)| {
            let burst = Some(seen.burst()).filter(|it| it.len() >= STORM)?;
            let detail = format!("It opened {} connections to {broker} within {BURST_SECONDS} seconds.", burst.len());
            Some(Rule::ConnectionStorm.found(name, "keeps connecting", detail, burst))
        });
        asking.chain(connecting).collect()
    }
}
