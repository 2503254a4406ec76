//! Who changed what, in JSON Lines. No record and no secret is ever taken from a frame.

mod change;
mod copy;

use std::{
    collections::{BTreeSet, HashMap},
    fs::OpenOptions,
    io::{self, Write},
    net::Ipv4Addr,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use kwire_shared::{
    client::Error,
    effect::{self, MAX_RESOURCES, Resource, Touched},
    schema::ErrorCode,
    units,
    wire::{self, Kind},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use self::copy::AuditCopy;
use crate::{
    auth::{self, Caller},
    native::unix_ms,
    policy::Denial,
    store::Store,
    upstream::Cluster,
};

const VERSION: u32 = 1;
/// What a page does again and again is noted once in this long.
const WHILE_MS: i64 = 15 * 60_000;

/// Where entries go: to a file, to the store, to both or nowhere.
#[derive(Clone)]
pub struct AuditLog {
    path: Option<Arc<PathBuf>>,
    copy: Option<AuditCopy>,
    /// A stop of the bridge waits for these.
    writes: TaskTracker,
    /// When each such thing was last noted.
    noted: Arc<Mutex<HashMap<String, i64>>>,
}

/// Writes as one caller.
#[derive(Clone)]
pub struct AuditWriter {
    log: AuditLog,
    who: Value,
}

/// A change that is on record, and whose outcome is not yet. Dropping it records that as unknown.
pub struct Intent {
    audit: AuditWriter,
    /// `None` once the outcome is on its way to the file.
    id: Option<String>,
}

impl AuditLog {
    pub fn new(path: Option<PathBuf>, store: Option<Store>, writes: TaskTracker) -> Self {
        Self { path: path.map(Arc::new), copy: store.map(AuditCopy::start), writes, noted: Arc::default() }
    }

    pub fn of(&self, caller: &Caller, cluster: Option<&str>) -> AuditWriter {
        let mut who = json!({"user": caller.name(), "address": caller.address, "cluster": cluster});
        if let Some(token) = &caller.token {
            who["token"] = token.name.as_str().into();
        }
        AuditWriter { log: self.clone(), who }
    }

    pub fn of_watcher(&self, name: &str, cluster: &str) -> AuditWriter {
        AuditWriter {
            log: self.clone(),
            who: json!({"user": name, "address": Ipv4Addr::LOCALHOST, "cluster": cluster}),
        }
    }

    /// For a stop, once nothing more is written.
    pub async fn flush(&self) {
        if let Some(copy) = &self.copy {
            copy.flush().await;
        }
    }

    fn is_off(&self) -> bool {
        self.path.is_none() && self.copy.is_none()
    }
}

impl AuditWriter {
    /// For what has happened either way, so that a failure to write can only be logged. Nobody has to wait for it.
    pub fn note(&self, event: &'static str, details: Value) -> JoinHandle<()> {
        let writer = self.clone();
        self.log.writes.spawn_blocking(move || {
            if let Err(error) = writer.append(event, details, false) {
                tracing::error!(%error, "the audit log cannot be written");
            }
        })
    }

    /// With few grants, a page is refused the same reads at each sample.
    pub async fn refusal(&self, request: &[u8], denial: &Denial) {
        if self.log.is_off() {
            return;
        }
        let kind = Kind::of_request(request).ok();
        let mut details = kind.map_or(json!({}), |kind| details(&effect::touched(request, kind), kind));
        details["reason"] = denial.to_string().into();
        let is_a_read =
            matches!(denial, Denial::Ungranted { .. }) && kind.is_some_and(|it| !effect::writes(request, it));
        if !is_a_read || self.is_news(&details.to_string()) {
            let _ = self.note("refused", details).await;
        }
    }

    /// For a Fetch that is about to be forwarded.
    pub async fn read(&self, request: &[u8], kind: Kind, cluster: &Cluster) {
        if self.log.is_off() {
            return;
        }
        let Touched { resources, mut topic_ids, .. } = effect::touched(request, kind);
        topic_ids.retain(|id| self.is_news(&wire::uuid_text(id)));
        let named =
            |(id, name): (_, Option<Arc<str>>)| name.map_or(by_id(&id), |name| Resource::topic(&*name).to_string());
        let by_name = resources.iter().filter(|it| it.kind == "topic").map(ToString::to_string);
        let mut topics = Vec::from_iter(by_name.chain(cluster.topic_names(topic_ids).await.into_iter().map(named)));
        topics.retain(|topic| self.is_news(topic));
        if !topics.is_empty() {
            let _ = self.note("read", json!({"resources": topics})).await;
        }
    }

    /// Whether this has not been noted of this caller for a while. From now on it has.
    fn is_news(&self, what: &str) -> bool {
        let (mut noted, now_ms) = (self.log.noted.lock().unwrap_or_else(PoisonError::into_inner), unix_ms());
        if noted.len() == noted.capacity() {
            noted.retain(|_, ms| now_ms - *ms < WHILE_MS);
        }
        let last_ms = noted.entry(hex::encode(Sha256::digest(format!("{} {what}", self.who)))).or_default();
        let is_news = now_ms - *last_ms >= WHILE_MS;
        if is_news {
            *last_ms = now_ms;
        }
        is_news
    }

    /// In the file before it returns.
    pub async fn intent(&self, request: &Bytes, kind: Kind, cluster: &Cluster) -> Result<Option<Intent>, Denial> {
        if self.log.is_off() {
            return Ok(None);
        }
        let mut touched = effect::touched(request, kind);
        if touched.resources.len() > MAX_RESOURCES {
            return Err(Denial::TooManyResources);
        }
        for (id, name) in cluster.topic_names(std::mem::take(&mut touched.topic_ids)).await {
            match name {
                Some(name) => drop(touched.resources.insert(Resource::topic(&*name))),
                None => touched.topic_ids.push(id),
            }
        }
        let request = request.clone();
        let entry = move || {
            let mut details = details(&touched, kind);
            details["change"] = change::describe(request, kind);
            details
        };
        self.intent_of(entry).await
    }

    /// For any change. `details` may take a while, and so is called beside the write.
    pub async fn intent_of(&self, details: impl FnOnce() -> Value + Send + 'static) -> Result<Option<Intent>, Denial> {
        if self.log.is_off() {
            return Ok(None);
        }
        let id = auth::random().map_err(io::Error::other)?[..22].to_owned();
        let (audit, own_id) = (self.clone(), id.clone());
        let write = move || {
            let mut details = details();
            details["id"] = own_id.into();
            audit.append("intent", details, true)
        };
        tokio::task::spawn_blocking(write).await.map_err(io::Error::from)??;
        Ok(Some(Intent { audit: self.clone(), id: Some(id) }))
    }

    fn append(&self, event: &str, details: Value, is_durable: bool) -> io::Result<()> {
        if self.log.is_off() {
            return Ok(());
        }
        let mut entry = json!({"version": VERSION, "time": units::instant(unix_ms()), "event": event});
        for (name, value) in [&self.who, &details].into_iter().filter_map(Value::as_object).flatten() {
            entry[name] = value.clone();
        }
        let written = self.log.path.as_ref().map_or(Ok(()), |path| write_line(path, &entry, is_durable));
        // An intent that the file did not take is not carried out.
        if let Some(copy) = self.log.copy.as_ref().filter(|_| written.is_ok() || !is_durable) {
            copy.send(entry);
        }
        written
    }
}

/// One write to a file that is opened anew: lines never mix, and the file can be rotated at any time.
fn write_line(path: &std::path::Path, entry: &Value, is_durable: bool) -> io::Result<()> {
    let mut file = open(path)?;
    file.write_all(format!("{entry}\n").as_bytes())?;
    if is_durable && file.metadata()?.is_file() { file.sync_data() } else { Ok(()) }
}

pub fn open(path: &std::path::Path) -> io::Result<std::fs::File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}

impl Intent {
    /// In the file before it returns, so that whoever has the reply finds its outcome.
    pub async fn settle(self, reply: &[u8], request: Kind) {
        let mut codes = BTreeSet::new();
        let walked = wire::visit(reply, request.answered_by(reply), |item| {
            if item.name() == "errorCode" && item.number != 0 {
                codes.insert(item.number as i16);
            }
        });
        let is_doubtful = walked.is_err() || codes.iter().any(|&code| Error::kafka(ErrorCode(code)).leaves_doubt());
        let outcome = if is_doubtful {
            "unknown"
        } else if codes.is_empty() {
            "done"
        } else {
            "failed"
        };
        self.end(outcome, codes.into_iter().map(|code| ErrorCode(code).to_string()).collect()).await;
    }

    /// `outcome` is `done`, `failed` or `unknown`.
    pub async fn end(mut self, outcome: &str, errors: Vec<String>) {
        let _ = self.audit.note("outcome", json!({"outcome": outcome, "errors": errors, "id": self.id.take()})).await;
    }
}

impl Drop for Intent {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            self.audit.note("outcome", json!({"outcome": "unknown", "id": id}));
        }
    }
}

fn by_id(id: &[u8; 16]) -> String {
    format!("topicId:{}", wire::uuid_text(id))
}

fn details(touched: &Touched, kind: Kind) -> Value {
    let unnamed = touched.topic_ids.iter().map(by_id);
    let resources = BTreeSet::from_iter(touched.resources.iter().map(ToString::to_string).chain(unnamed));
    json!({"api": kind.api.name, "apiVersion": kind.version, "resources": resources, "validateOnly": touched.is_dry_run})
}
