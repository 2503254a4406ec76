//! When partitions were last written, and how fast.

use std::collections::BTreeMap;

use crate::{
    admin::offsets::{self, Extent},
    client::{Answers, Client, Error, Partition, Topic},
    in_order::InOrder,
    units::ago,
};

/// An end that has moved within this long dates the write well enough.
const RECENT_MS: i64 = 30_000;

/// What is known of the writes to some partitions, after one or more looks at their ends.
#[derive(Clone, Debug, Default)]
pub struct Writes {
    unix_ms: i64,
    partitions: BTreeMap<Partition, Seen>,
}

#[derive(Clone, Debug)]
struct Seen {
    end: Option<i64>,
    last: LastWrite,
    rate: Option<f64>,
}

/// When a topic was last written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum LastWrite {
    Never,
    /// It holds no record that has a time.
    Undated,
    /// Its newest timestamp, or when its end was seen to move.
    At(i64),
    Unknown(Error),
}

impl Writes {
    /// Asking for the newest timestamp makes a broker read its log, so what `earlier` knows is not asked again.
    pub async fn read(client: &Client, extents: &Answers<Partition, Extent>, earlier: &Self) -> Self {
        let unix_ms = client.transport().unix_ms();
        let (since_ms, mut known) = (unix_ms - earlier.unix_ms, InOrder::new(&earlier.partitions));
        let (mut seen, mut unasked) = (Vec::with_capacity(extents.len()), Vec::new());
        for (key, extent) in extents {
            let (before, end) = (known.get(key), extent.as_ref().ok().map(|it| it.end));
            let gained = before.and_then(|before| Some(end? - before.end?)).filter(|&gained| gained >= 0);
            let last = match (extent, gained, before.map(|it| &it.last)) {
                (Err(error), ..) => LastWrite::Unknown(error.clone()),
                (_, Some(1..), _) if since_ms <= RECENT_MS => LastWrite::At(unix_ms),
                (Ok(Extent { end: 0, .. }), ..) => LastWrite::Never,
                (_, Some(0), Some(last)) if last.is_settled() => last.clone(),
                (Ok(extent), ..) => {
                    unasked.extend((extent.records() > 0).then(|| key.clone()));
                    LastWrite::Undated
                }
            };
            let rate = gained.map(|gained| gained as f64 * 1000.0 / since_ms.max(1) as f64);
            seen.push((key.clone(), Seen { end, last, rate }));
        }
        let mut partitions = BTreeMap::from_iter(seen);
        for (key, newest) in offsets::newest(client, unasked).await {
            let Some(seen) = partitions.get_mut(&key) else { continue };
            seen.last = match newest {
                // Records can carry old timestamps, and these came after the earlier look.
                Ok(Some(it)) if seen.rate > Some(0.0) => LastWrite::At(it.unix_ms.max(earlier.unix_ms)),
                Ok(Some(it)) if it.unix_ms >= 0 => LastWrite::At(it.unix_ms),
                Ok(_) => LastWrite::Undated,
                Err(error) => LastWrite::Unknown(error),
            };
        }
        Self { unix_ms, partitions }
    }

    /// A partition that did not answer may have been written later, unless another was written just now.
    pub fn last(&self, topic: &Topic) -> LastWrite {
        let unseen = LastWrite::Unknown(Error::Missing);
        let all = topic.keys().map(|key| self.partitions.get(&key).map_or(&unseen, |it| &it.last));
        let weight = |last: &&LastWrite| match **last {
            LastWrite::Never => (0, 0),
            LastWrite::Undated => (1, 0),
            LastWrite::At(ms) if self.unix_ms - ms > RECENT_MS => (2, ms),
            LastWrite::Unknown(_) => (3, 0),
            LastWrite::At(ms) => (4, ms),
        };
        all.max_by_key(weight).cloned().unwrap_or(LastWrite::Never)
    }

    /// Records each second between the last two looks.
    pub fn rate(&self, partition: &Partition) -> Option<f64> {
        self.partitions.get(partition)?.rate
    }

    /// `None` unless it is known of every partition.
    pub fn topic_rate(&self, topic: &Topic) -> Option<f64> {
        topic.keys().map(|key| self.rate(&key)).sum()
    }
}

impl LastWrite {
    fn is_settled(&self) -> bool {
        !matches!(self, Self::Unknown(error) if !matches!(error, Error::Unsupported { .. }))
    }
}

/// For a preview.
pub(super) async fn sentence(client: &Client, topic: &Topic, extents: &Answers<Partition, Extent>) -> String {
    let writes = Writes::read(client, extents, &Writes::default()).await;
    match writes.last(topic) {
        LastWrite::Never => "It has never been written.".into(),
        LastWrite::Undated => "It holds no record that says when it was last written.".into(),
        LastWrite::At(ms) => format!("It was written {}, by its newest timestamp.", ago(writes.unix_ms - ms)),
        LastWrite::Unknown(error) => format!("When it was last written is not known: {error}."),
    }
}
