//! A consumer that commits after each record.

use std::collections::{BTreeMap, HashMap};

use super::{BURST_SECONDS, Client, Finding, Rule, Seen, Turn};
use crate::schema::ApiKey;

/// In one burst. A timer on a quiet topic also moves by single records, but not this often.
const MIN_COMMITS: usize = 20;

/// By client.
#[derive(Default)]
pub struct Commits(BTreeMap<usize, Committer>);

#[derive(Default)]
struct Committer {
    /// By the group, the topic's name or id, and the partition.
    offsets: HashMap<(String, Vec<u8>, i64), i64>,
    commits: usize,
    /// The commits that moved by one record in all.
    single: Seen,
}

impl Commits {
    pub fn see(&mut self, turn: &Turn) {
        if !turn.is(ApiKey::OffsetCommit) {
            return;
        }
        let (committer, request) = (self.0.entry(turn.speaker).or_default(), turn.request);
        let (mut key, mut moved) = ((request.text("groupId").to_owned(), Vec::new(), 0), 0i64);
        for item in request.items() {
            match item.name() {
                "name" | "topicId" => key.1 = request.bytes(item).into(),
                "partitionIndex" => key.2 = item.number,
                "committedOffset" => {
                    let before = committer.offsets.insert(key.clone(), item.number).unwrap_or(item.number);
                    moved = moved.saturating_add(item.number.saturating_sub(before));
                }
                _ => {}
            }
        }
        committer.commits += 1;
        if moved == 1 {
            committer.single.add(turn);
        }
    }

    pub fn finish(self, clients: &[Client]) -> Vec<Finding> {
        let found = |(client, Committer { commits, single, .. }): (usize, Committer)| {
            let (count, burst) = (single.count(), single.burst());
            let detail = format!(
                "{count} of {commits} commits moved on by one record, {} of them within {BURST_SECONDS} seconds.",
                burst.len()
            );
            (burst.len() >= MIN_COMMITS && 2 * count > commits).then(|| {
                Rule::CommitPerRecord.found(clients[client].name(), "commits after each record", detail, burst)
            })
        };
        self.0.into_iter().filter_map(found).collect()
    }
}
