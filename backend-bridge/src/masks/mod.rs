//! Masks the records of Fetch replies. Whatever goes wrong, no record of a masked topic goes on as it is.

mod check;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use bytes::Bytes;
use kwire_formats::Masker;
use kwire_shared::{
    client::NOT_IN_REGISTRY,
    effect::{
        Access,
        registry::{Endpoint, Method},
        scope::TopicNames,
    },
    records::mask::Mask,
    watch::api::MaskCheck,
    wire::{self, Encoding, Item, Kind, MAX_FRAME_BYTES, Splices},
};
use reqwest::StatusCode;
use tokio::{runtime::Handle, sync::Semaphore, task::spawn_blocking};

use crate::{config::FileFormats, http::Reply, upstream::ServiceLink};

/// A reply may grow by this much. Later batches are left for the next Fetch, as a broker leaves what does not fit.
const MAX_GROWTH_BYTES: usize = 16 << 20;
const MAX_SCHEMAS: usize = 2000;
const SCHEMA_LASTS: Duration = Duration::from_secs(600);
const FAILURE_LASTS: Duration = Duration::from_secs(5);

/// Twice the cores, since a turn may be spent waiting for the registry.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from)));

/// By their paths in the registry, each with the time until which it holds.
type Schemas = HashMap<String, (Instant, Result<String, String>)>;

/// What one cluster's records are decoded with.
pub struct Masking {
    cluster: String,
    formats: Arc<FileFormats>,
    registry: Option<Arc<ServiceLink>>,
    schemas: Mutex<Schemas>,
    checked: tokio::sync::Mutex<Option<(Instant, Vec<MaskCheck>)>>,
}

impl Masking {
    pub fn new(cluster: String, formats: Arc<FileFormats>, registry: Option<Arc<ServiceLink>>) -> Self {
        Self { cluster, formats, registry, schemas: Mutex::default(), checked: <_>::default() }
    }

    /// An error says why the reply cannot be passed on.
    pub async fn reply(
        self: &Arc<Self>,
        reply: Bytes,
        request: Kind,
        access: &Arc<Access>,
        names: &TopicNames,
    ) -> Result<Bytes, String> {
        let mut masked = Vec::new();
        for (topic, partitions) in records_by_topic(&reply, request, names)? {
            if access.masks.iter().any(|mask| mask.covers(&topic)) {
                masked.push((topic, partitions));
            }
        }
        if masked.is_empty() {
            return Ok(reply);
        }
        let (own, access, turn) = (self.clone(), access.clone(), TURNS.acquire().await);
        let working = spawn_blocking(move || {
            let _turn = turn;
            Handle::current().block_on(own.rewrite(&reply, &access.masks, masked))
        });
        let rewritten = working.await.ok().flatten().filter(|frame| frame.len() <= MAX_FRAME_BYTES);
        rewritten.map(Bytes::from).ok_or_else(|| "its records could not be masked".into())
    }

    async fn rewrite(&self, reply: &[u8], masks: &[Mask], topics: Vec<(String, Vec<Item>)>) -> Option<Vec<u8>> {
        let (mut splices, mut room) = (Splices::default(), reply.len() + MAX_GROWTH_BYTES);
        for (topic, partitions) in topics {
            let mut masker = self.masker(&topic, masks);
            for item in partitions {
                let records = masker.mask(&reply[item.contents()], room, &async |url| self.schema(url).await).await;
                room = room.saturating_sub(records.len());
                splices.set_contents(&item, &records);
            }
        }
        splices.apply_to_frame(reply)
    }

    fn masker(&self, topic: &str, masks: &[Mask]) -> Masker {
        let own = Vec::from_iter(masks.iter().filter(|mask| mask.covers(topic)));
        Masker::new(topic, &own, &self.formats.of(&self.cluster, topic), self.registry.as_ref().map(|_| String::new()))
    }

    fn schemas(&self) -> MutexGuard<'_, Schemas> {
        self.schemas.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn schema(&self, url: String) -> Result<String, String> {
        let known = self.schemas().get(&url).cloned();
        if let Some((_, answer)) = known.filter(|(until, _)| Instant::now() < *until) {
            return answer;
        }
        let endpoint = Endpoint::of(Method::Get, url.trim_start_matches('/'));
        let (link, endpoint) = self.registry.as_ref().zip(endpoint).ok_or(NOT_IN_REGISTRY)?;
        let answer = link.send(Method::Get, &endpoint.path, None).await.and_then(|reply| match reply {
            Reply { status: StatusCode::OK, json: Some(json) } => Ok(json.to_string()),
            Reply { status: StatusCode::NOT_FOUND, .. } => Err(NOT_IN_REGISTRY.into()),
            Reply { status, .. } => Err(status.to_string()),
        });
        let mut schemas = self.schemas();
        if schemas.len() >= MAX_SCHEMAS {
            schemas.clear();
        }
        schemas
            .insert(url, (Instant::now() + if answer.is_ok() { SCHEMA_LASTS } else { FAILURE_LASTS }, answer.clone()));
        answer
    }
}

/// The partitions that have any.
fn records_by_topic(reply: &[u8], request: Kind, names: &TopicNames) -> Result<Vec<(String, Vec<Item>)>, String> {
    let mut topics = Vec::<(Option<String>, Vec<Item>)>::new();
    let walked = wire::visit(reply, request.answered_by(reply), |item| match (item.encoding, item.name()) {
        (_, "topic") => topics.push((Some(item.text(reply)), Vec::new())),
        (_, "topicId") => topics.push((names.get(&reply[item.contents()]).map(ToString::to_string), Vec::new())),
        (Encoding::Records, _) if item.number > 0 => topics.last_mut().into_iter().for_each(|it| it.1.push(item)),
        _ => {}
    });
    walked.map_err(|fault| format!("it cannot be read {fault}"))?;
    topics.retain(|(_, partitions)| !partitions.is_empty());
    let named = topics.into_iter().map(|(name, partitions)| Some((name?, partitions)));
    named
        .collect::<Option<_>>()
        .ok_or_else(|| "the name of its topic is not known, nor so whether that is masked".into())
}
