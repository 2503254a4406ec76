//! Tries each mask on the latest records of its topics. One with a slip in it would mask nothing, and nobody would notice.

use std::{
    collections::BTreeSet,
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use kwire_shared::{
    admin::{
        fetch::{Ranges, Sweep},
        offsets,
    },
    bridge::Auth,
    client::{Client, Error, Topic},
    records::{
        self, Isolation, Status,
        mask::{Marked, Mask},
    },
    watch::api::MaskCheck,
};
use tokio::task::{LocalSet, spawn_blocking};

use super::Masking;
use crate::native::Reach;

const CHECK_LASTS: Duration = Duration::from_secs(60);
const MAX_TOPICS: usize = 20;
const MAX_PARTITIONS: usize = 4;
const RECORDS: i64 = 100;
const PARTITION_BYTES: i32 = 256 << 10;

impl Masking {
    /// One answer serves for a minute.
    pub async fn check(self: &Arc<Self>, reach: Reach, masks: Vec<Mask>) -> Vec<MaskCheck> {
        let mut checked = self.checked.lock().await;
        if let Some((_, checks)) = checked.clone().filter(|(at, _)| at.elapsed() < CHECK_LASTS) {
            return checks;
        }
        let own = self.clone();
        let checking = async move || {
            let (is_personal, client) = (reach.cluster.auth() == Auth::Personal, reach.client());
            let mut checks = Vec::new();
            for mask in masks {
                let mut check = MaskCheck::default();
                check.mask = mask;
                check.problem = match is_personal {
                    true => Some("the bridge has no credentials of its own to read records with".into()),
                    false => {
                        own.check_one(&client.begin("Check a mask"), &mut check).await.err().map(|it| it.to_string())
                    }
                };
                checks.push(check);
            }
            checks
        };
        let runtime = tokio::runtime::Handle::current();
        let checks =
            spawn_blocking(move || runtime.block_on(LocalSet::new().run_until(checking()))).await.unwrap_or_default();
        checked.insert((Instant::now(), checks)).1.clone()
    }

    async fn check_one(&self, client: &Client, check: &mut MaskCheck) -> Result<(), Error> {
        let (metadata, mask, mut found) = (client.metadata(None).await?, check.mask.clone(), BTreeSet::new());
        let topics = Vec::from_iter(metadata.found().filter(|topic| mask.covers(&topic.name)));
        (check.topics, check.sampled_topics) = (topics.len(), topics.len().min(MAX_TOPICS));
        let mut trouble = None;
        for topic in topics.into_iter().take(MAX_TOPICS) {
            let mut masker = self.masker(&topic.name, std::slice::from_ref(&mask));
            let mut sweep =
                Sweep::new(client, &topic.name, latest(client, topic).await, Isolation::Uncommitted, PARTITION_BYTES);
            for (chunk, bytes) in sweep.next().await.unwrap_or_default() {
                records::read(
                    &masker.mask(&bytes, usize::MAX, &async |url| self.schema(url).await).await,
                    &chunk,
                    |raw| {
                        check.records += usize::from(raw.status == Status::Data);
                        check.withheld += usize::from(Marked::of(&raw.headers).and_then(Marked::reason).is_some());
                        ControlFlow::Continue(())
                    },
                );
            }
            trouble = trouble.or(sweep.trouble()).or(sweep.notes.pop());
            found.extend(masker.found().map(|(part, path)| (part, path.to_owned())));
        }
        for (part, noun, paths) in [
            ("value", "field", &mask.fields),
            ("key", "key field", &mask.key_fields),
            ("header", "header", &mask.headers),
        ] {
            let unmatched = paths.iter().filter(|&path| check.records > 0 && !found.contains(&(part, path.clone())));
            check.unmatched.extend(Vec::from_iter(unmatched.map(|path| format!("the {noun} {path}"))));
        }
        trouble.map_or(Ok(()), |why| Err(Error::Invalid(why)))
    }
}

async fn latest(client: &Client, topic: &Topic) -> Ranges {
    let extents =
        offsets::extents(client, topic.keys()).await.into_iter().filter_map(|(key, it)| Some((key, it.ok()?)));
    let ranges = extents.map(|(key, it)| (key.index, it.start.max(it.end - RECORDS)..it.end));
    ranges.filter(|(_, range)| !range.is_empty()).take(MAX_PARTITIONS).collect()
}
