//! A session read as a whole: who spoke to whom, what went wrong, and how long it took.

mod arrows;
mod fields;
mod findings;
mod latency;
mod words;

use std::collections::HashMap;

pub use self::{
    arrows::{Arrow, Line},
    findings::{Finding, Rule},
    latency::Latency,
};
use self::{fields::Fields, findings::Rules};
use super::Entry;
use crate::schema::ApiKey;

/// Exchanges, and what was learnt by reading each once. An exchange is known by its place among them.
#[derive(Debug)]
pub struct Conversation {
    entries: Vec<Entry>,
    marks: Vec<Mark>,
    clients: Vec<Client>,
    brokers: Vec<String>,
    findings: Vec<Finding>,
}

/// Whoever gives one client id from one host.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Client {
    pub id: String,
    /// Empty in the console's own sessions.
    pub host: String,
}

#[derive(Clone, Copy, Debug)]
struct Mark {
    client: usize,
    broker: usize,
    is_idle: bool,
    has_error: bool,
}

/// One exchange, as the rules see it.
struct Turn<'a> {
    place: usize,
    entry: &'a Entry,
    /// Its client's place among the conversation's, and that client.
    speaker: usize,
    client: &'a Client,
    broker: &'a str,
    request: &'a Fields,
    /// It has no fields if there was no reply.
    reply: &'a Fields,
}

/// Numbers things in the order in which they first appear.
struct Cast<T> {
    members: Vec<T>,
    places: HashMap<T, usize>,
}

impl<T: Clone + Eq + std::hash::Hash> Cast<T> {
    fn new() -> Self {
        Self { members: Vec::new(), places: HashMap::new() }
    }

    fn place(&mut self, member: T) -> usize {
        *self.places.entry(member).or_insert_with_key(|member| {
            self.members.push(member.clone());
            self.members.len() - 1
        })
    }
}

impl Client {
    /// Its id, or else its host.
    pub fn name(&self) -> &str {
        [&self.id, &self.host].into_iter().find(|it| !it.is_empty()).map_or("a client", String::as_str)
    }
}

impl Turn<'_> {
    fn is(&self, key: ApiKey) -> bool {
        self.entry.kind.api.is(key)
    }
}

impl Conversation {
    /// Reads exchanges, which may be in any order.
    pub fn new(entries: Vec<Entry>) -> Self {
        let mut in_time = Vec::from_iter(0..entries.len());
        in_time.sort_by_key(|&place| entries[place].time_us);
        let mut marks = vec![Mark { client: 0, broker: 0, is_idle: false, has_error: false }; entries.len()];
        let (mut clients, mut brokers, mut rules) = (Cast::new(), Cast::new(), Rules::default());
        let (mut request, mut reply) = (Fields::default(), Fields::default());
        for place in in_time {
            let entry = &entries[place];
            request.read(Some(entry.request()));
            reply.read(entry.reply());
            let (host, broker) = ends(&entry.connection);
            let speaker = clients.place(Client { id: request.text("clientId").into(), host: host.into() });
            let client = &clients.members[speaker];
            rules.see(&Turn { place, entry, speaker, client, broker, request: &request, reply: &reply });
            marks[place] = Mark {
                client: speaker,
                broker: brokers.place(broker),
                is_idle: words::is_idle(entry.kind.api, &request, &reply),
                has_error: reply.errors().next().is_some(),
            };
        }
        let brokers = Vec::from_iter(brokers.members.into_iter().map(String::from));
        let findings = rules.finish(&clients.members, &brokers);
        Self { entries, marks, clients: clients.members, brokers, findings }
    }

    /// The exchanges, as they were given.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// In the order in which they first spoke.
    pub fn clients(&self) -> &[Client] {
        &self.clients
    }

    /// Their addresses, or `broker 1`, in the order in which they were first asked.
    pub fn brokers(&self) -> &[String] {
        &self.brokers
    }

    /// What is worth mending, the gravest kinds first.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// For each API, the one with the most requests first.
    pub fn latencies(&self) -> Vec<Latency> {
        latency::by_api(&self.entries)
    }
}

/// The client's host and the broker, from a connection's name.
fn ends(connection: &str) -> (&str, &str) {
    let (client, broker) = connection.split_once(" → ").unwrap_or(("", connection));
    (client.rsplit_once(':').map_or(client, |(host, _)| host), broker)
}
