//! A leader's address that a client is given, and never uses.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    net::{IpAddr, SocketAddr},
};

use super::{Client, Finding, Rule, Seen, Turn, times};
use crate::schema::ApiKey;

/// Replies in one burst. A tool that lists topics asks once or twice, and dials no leader either.
const MIN_TOLD: usize = 3;
/// The same, for a client that gets on with other brokers.
const MIN_TOLD_AT_WORK: usize = 10;
/// What a client sends only to a broker whose address it was told.
const WORK: [&str; 8] = [
    "Produce",
    "Fetch",
    "ShareFetch",
    "ListOffsets",
    "JoinGroup",
    "Heartbeat",
    "ConsumerGroupHeartbeat",
    "ShareGroupHeartbeat",
];

#[derive(Default)]
pub struct Reach {
    /// By client, the host and port of each leader of the topics that it asked about.
    told: BTreeMap<(usize, String, i64), Seen>,
    working: BTreeSet<usize>,
    java: BTreeSet<usize>,
    /// Java's producers and consumers, which unlike its admin client let topics be created. They drop their first
    /// address once they have Metadata, and so cannot ask again.
    asking_once: BTreeSet<usize>,
}

impl Reach {
    pub fn see(&mut self, turn: &Turn) {
        if WORK.contains(&turn.entry.kind.api.name) {
            self.working.insert(turn.speaker);
        }
        if turn.is(ApiKey::ApiVersions) && turn.request.text("clientSoftwareName") == "apache-kafka-java" {
            self.java.insert(turn.speaker);
        }
        let may_create = turn.is(ApiKey::Metadata) && turn.request.number("allowAutoTopicCreation") == Some(1);
        if may_create && self.java.contains(&turn.speaker) {
            self.asking_once.insert(turn.speaker);
        }
        // Only a capture has the addresses that were dialled.
        if !turn.is(ApiKey::Metadata) || turn.request.count("topics") == 0 || turn.broker.parse::<SocketAddr>().is_err()
        {
            return;
        }
        let (mut addresses, mut id, mut host) = (HashMap::new(), -1, "");
        for item in turn.reply.items() {
            match item.name() {
                "nodeId" => id = item.number,
                "host" => host = turn.reply.string(item),
                "port" => drop(addresses.insert(id, (host, item.number))),
                "leaderId" if let Some((host, port)) = addresses.remove(&item.number) => {
                    self.told.entry((turn.speaker, host.into(), port)).or_default().add(turn);
                }
                _ => {}
            }
        }
    }

    pub fn finish(self, clients: &[Client], brokers: &[String]) -> Vec<Finding> {
        let dialled = BTreeSet::from_iter(brokers.iter().filter_map(|it| it.parse::<SocketAddr>().ok()));
        let ports = BTreeSet::from_iter(dialled.iter().map(|it| i64::from(it.port())));
        let found = |((client, host, port), seen): ((usize, String, i64), Seen)| {
            let is_working = self.working.contains(&client);
            let is_reached = match (host.parse::<IpAddr>(), u16::try_from(port)) {
                (Ok(ip), Ok(port)) => dialled.contains(&(ip, port).into()),
                // A capture does not say what a name stood for.
                _ => is_working && ports.contains(&port),
            };
            let least = match (is_working, self.asking_once.contains(&client)) {
                (true, _) => MIN_TOLD_AT_WORK,
                (_, true) => 1,
                _ => MIN_TOLD,
            };
            (!is_reached && seen.burst().len() >= least).then(|| {
                let told = times(seen.count());
                let detail = format!(
                    "It was told {told} that a leader of its topics is there, and no read or write went there."
                );
                Rule::UnreachedAddress.found(
                    clients[client].name(),
                    &format!("never reached {host}:{port}"),
                    detail,
                    &seen.places,
                )
            })
        };
        self.told.into_iter().filter_map(found).collect()
    }
}
