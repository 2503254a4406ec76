//! The tool that reads records.

use std::time::Duration;

use kwire_shared::{
    admin::browse::{Start, Stretch},
    records::{
        job::Output,
        search::{By, Condition},
    },
};
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tools::{Reply, arguments};
use crate::{
    cli::{Stop, values},
    session::Session,
};

const USUAL_RECORDS: usize = 10;
const MAX_RECORDS: usize = 100;
const LONGEST_SEARCH: Duration = Duration::from_secs(20);

arguments! {
    /// Records of a topic, decoded. With no start and no condition, these are the latest. A search ends after 20 seconds.
    pub struct ReadRecords {
        topic: String,
        /// Such as 0,2-4.
        partitions: Option<String>,
        /// oldest, an offset, a time with its zone, or a duration ago such as 2h.
        from: Option<String>,
        /// A time with its zone, or a duration ago.
        until: Option<String>,
        /// The key, the value or a header has this text.
        text: Option<String>,
        /// The key, the value or a header matches this.
        regex: Option<String>,
        /// The key is this.
        key: Option<String>,
        /// NAME, or NAME=VALUE.
        header: Option<String>,
        /// A jq expression that is true of the record, such as .value.total > 100.
        jq: Option<String>,
        /// 10 by default, and at most 100.
        limit: Option<usize>,
    }
}

impl ReadRecords {
    pub async fn run(self, session: &Session) -> Reply {
        let limit = Some(self.limit.unwrap_or(USUAL_RECORDS)).filter(|limit| (1..=MAX_RECORDS).contains(limit));
        let limit = limit.ok_or_else(|| Stop::Usage(format!("limit is from 1 to {MAX_RECORDS}")))?;
        let (stretch, client) = (self.stretch(limit)?, session.reader());
        let (bounds, engines) =
            (stretch.bounds(&client).await?, session.engines(&stretch.topic, &<_>::default()).await?);
        let mut pass = stretch.pass(&client, &engines, bounds.ranges, Output::Decoded, false).await?;
        let (started, mut records, mut is_at_end) = (client.now(), Vec::new(), false);
        while (records.len() <= limit || stretch.last.is_some())
            && client.now() < started + LONGEST_SEARCH
            && !is_at_end
        {
            let pieces = pass.next(&engines).await?;
            is_at_end = pieces.is_none();
            for piece in pieces.unwrap_or_default() {
                let lines = serde_json::Deserializer::from_slice(&piece.bytes).into_iter::<Value>();
                records.extend(lines.flatten().take(limit + 1).map(shown));
            }
            if stretch.last.is_some() {
                records.sort_by_key(|it| std::cmp::Reverse((it["timestamp"].as_i64(), it["offset"].as_i64())));
                records.truncate(limit);
            }
        }
        let tally = pass.tally();
        let cut = match records.len() > limit {
            true => Some("More records match than these.".to_owned()),
            false => {
                (!is_at_end).then(|| format!("Time ran out after {:.0}% of the offsets.", tally.fraction() * 100.0))
            }
        };
        records.truncate(limit);
        let gaps = Vec::from_iter(bounds.left_out.iter().chain(tally.problems()));
        let notes = Vec::from_iter(bounds.held_back.iter().chain(&tally.remarks));
        Ok(json!({ "records": records, "looked": tally.seen, "cut": cut, "gaps": gaps, "notes": notes }))
    }

    fn stretch(self, limit: usize) -> Result<Stretch, Stop> {
        let mut stretch = Stretch::of(self.topic);
        let texts = [
            (By::Text, self.text),
            (By::Regex, self.regex),
            (By::Key, self.key),
            (By::Header, self.header),
            (By::Jq, self.jq),
        ];
        stretch.conditions = texts.into_iter().filter_map(|(by, text)| Some(Condition::new(by, text?))).collect();
        stretch.partitions = self.partitions.unwrap_or_default();
        stretch.until = self.until.as_deref().map(values::time).transpose().map_err(Stop::Usage)?;
        stretch.start = self.from.as_deref().map_or(Ok(Start::Oldest), values::start).map_err(Stop::Usage)?;
        stretch.last = (self.from.is_none() && stretch.conditions.is_empty()).then_some(limit as i64);
        Ok(stretch)
    }
}

/// Without its bytes, which an assistant cannot read.
fn shown(mut line: Value) -> Value {
    let mut record = line["decoded"].take();
    for key in ["partition", "offset", "timestamp", "headers"] {
        record[key] = line[key].take();
    }
    record
}
