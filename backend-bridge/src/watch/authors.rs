//! Finds who made a change, where the audit log has a request that explains it.

use std::collections::{BTreeMap, BTreeSet};

use kwire_shared::watch::{Author, Event, EventKind};
use serde_json::Value;

use crate::store::{Store, Stored, audit};

/// A request can be this much older than the last sample that did not show its effect yet.
const SLACK_MS: i64 = 10_000;
/// Longer than any two readings of the settings are apart.
const MEMORY_MS: i64 = 10 * 60_000;

/// The rows of the audit log that have explained an event, with when. None explains a later change of the same kind.
#[derive(Default)]
pub struct Authors(BTreeMap<(i64, EventKind), i64>);

struct Request {
    row: i64,
    at_ms: i64,
    person: Option<String>,
    resources: BTreeSet<String>,
}

impl Authors {
    pub async fn find(&mut self, store: &Store, cluster: &str, events: &mut [Event]) -> Stored {
        let apis = BTreeSet::from_iter(events.iter().flat_map(|event| event.cause.0).copied());
        let Some(since_ms) = events.iter().map(|event| event.since_ms).min().filter(|_| !apis.is_empty()) else {
            return Ok(());
        };
        let cluster = cluster.to_owned();
        let reading = store.read(move |db| {
            let of_api = |api: &'static str| {
                let entries = audit::requests(db, &cluster, api, since_ms - SLACK_MS)?;
                Ok((api, Vec::from_iter(entries.iter().filter_map(Request::of))))
            };
            apis.into_iter().map(of_api).collect::<Stored<BTreeMap<_, _>>>()
        });
        let (requests, mut used) = (reading.await?, Vec::new());
        for event in events {
            let (apis, names) = &event.cause;
            let is_fresh =
                |it: &&Request| it.at_ms >= event.since_ms - SLACK_MS && !self.0.contains_key(&(it.row, event.kind));
            let is_related = |it: &&Request| names.last().is_some_and(|name| it.resources.contains(name));
            let related =
                Vec::from_iter(apis.iter().flat_map(|api| &requests[api]).filter(is_fresh).filter(is_related));
            let Some(person) = sole_author(&related, names) else { continue };
            let own = related.iter().filter(|it| it.person == person);
            used.extend(own.map(|it| ((it.row, event.kind), event.unix_ms)));
            event.author = Some(Author::new(person));
        }
        self.0.retain(|_, used_ms| since_ms - *used_ms < MEMORY_MS);
        self.0.extend(used);
        Ok(())
    }
}

/// The one person whose requests name all of it. Where two people's do, the audit log has both, and this names neither.
fn sole_author(requests: &[&Request], names: &[String]) -> Option<Option<String>> {
    let has_named = |person: &Option<String>, name: &String| {
        requests.iter().any(|it| it.person == *person && it.resources.contains(name))
    };
    let people = BTreeSet::from_iter(requests.iter().map(|it| &it.person));
    let mut authors = people.into_iter().filter(|person| names.iter().all(|name| has_named(person, name)));
    authors.next().filter(|_| authors.next().is_none()).cloned()
}

impl Request {
    /// `None` for one that changed nothing.
    fn of(entry: &Value) -> Option<Self> {
        if entry["event"] != "intent" || entry["validateOnly"] == true || entry["outcome"] == "failed" {
            return None;
        }
        Some(Self {
            row: entry["row"].as_i64()?,
            at_ms: kwire_shared::units::parse_instant(entry["time"].as_str()?).ok()?,
            person: entry["user"].as_str().map(String::from),
            resources: entry["resources"].as_array()?.iter().filter_map(|it| it.as_str().map(String::from)).collect(),
        })
    }
}
