//! The lines of a sequence diagram.

use super::{Conversation, fields::Fields, words};
use crate::{schema::ApiKey, units::plural};

/// A request on its way to a broker, or a reply on its way back.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arrow {
    /// The exchange's place in the conversation, as `client` and `broker` are those of its ends.
    pub exchange: usize,
    pub client: usize,
    pub broker: usize,
    pub time_us: i64,
    pub is_reply: bool,
    pub has_error: bool,
}

/// One line of the diagram.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Line {
    Arrow(Arrow),
    /// Exchanges in a row in which nothing happened.
    Folded {
        time_us: i64,
        heartbeats: usize,
        fetches: usize,
    },
}

impl Line {
    /// Microseconds since 1970.
    pub fn time_us(self) -> i64 {
        match self {
            Self::Arrow(Arrow { time_us, .. }) | Self::Folded { time_us, .. } => time_us,
        }
    }
}

impl Conversation {
    /// In the order of time, of one client or of all.
    pub fn lines(&self, only: Option<usize>, folds: bool) -> Vec<Line> {
        let mut timed = Vec::with_capacity(2 * self.entries.len());
        for (exchange, (entry, mark)) in self.entries.iter().zip(&self.marks).enumerate() {
            let (client, broker, time_us) = (mark.client, mark.broker, entry.time_us);
            if only.is_some_and(|only| only != client) {
                continue;
            }
            if folds && mark.is_idle {
                let fetches = usize::from([ApiKey::Fetch, ApiKey::ShareFetch].iter().any(|&it| entry.kind.api.is(it)));
                timed.push(Line::Folded { time_us, heartbeats: 1 - fetches, fetches });
                continue;
            }
            let request = Arrow { exchange, client, broker, time_us, is_reply: false, has_error: false };
            timed.push(Line::Arrow(request));
            if entry.reply().is_some() {
                let time_us = time_us.saturating_add(entry.latency_us.unwrap_or(0).max(0));
                timed.push(Line::Arrow(Arrow { time_us, is_reply: true, has_error: mark.has_error, ..request }));
            }
        }
        timed.sort_by_key(|line| line.time_us());
        timed.dedup_by(|next, kept| match (kept, next) {
            (Line::Folded { heartbeats, fetches, .. }, Line::Folded { heartbeats: more, fetches: others, .. }) => {
                *heartbeats += *more;
                *fetches += *others;
                true
            }
            _ => false,
        });
        timed
    }

    /// A request and its reply, in plain words.
    pub fn told(&self, exchange: usize) -> String {
        let entry = &self.entries[exchange];
        let (request, reply) = (Fields::of(Some(entry.request())), Fields::of(entry.reply()));
        let asked = words::asked(entry, &request);
        if reply.is_empty() {
            asked
        } else {
            format!("{asked} → {}", words::answered(entry.kind.api, &request, &reply))
        }
    }

    /// What a line says, in plain words.
    pub fn words(&self, line: Line) -> String {
        match line {
            Line::Arrow(Arrow { exchange, is_reply, .. }) => {
                let entry = &self.entries[exchange];
                let request = Fields::of(Some(entry.request()));
                match is_reply {
                    true => words::answered(entry.kind.api, &request, &Fields::of(entry.reply())),
                    false => words::asked(entry, &request),
                }
            }
            Line::Folded { heartbeats, fetches, .. } => {
                let beats = (heartbeats > 0).then(|| plural(heartbeats, "heartbeat"));
                let empty =
                    (fetches > 0).then(|| format!("{fetches} empty fetch{}", if fetches == 1 { "" } else { "es" }));
                Vec::from_iter(beats.into_iter().chain(empty)).join(" and ")
            }
        }
    }
}
