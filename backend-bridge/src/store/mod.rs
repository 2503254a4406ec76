//! What outlasts a tab and a restart, in SQLite or PostgreSQL. One set of queries serves both.
//!
//! Any call can fail, and none waits for long: a store that is down costs history, and never the console.

pub mod audit;
mod db;
pub mod deliveries;
pub mod events;
pub mod kept;
pub mod lease;
pub mod lines;
pub mod plans;
pub mod proposals;
mod schema;
pub mod team;
#[cfg(test)]
mod tests;
pub mod tokens;

use std::{
    fs::{DirBuilder, File, TryLockError},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

pub use db::Db;
use kwire_shared::units::printable;
use sha2::{Digest, Sha256};
use tokio::{runtime::Handle, sync::Semaphore, time::timeout};

use crate::config::StorePlace;

const CONNECTIONS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(5);
/// PostgreSQL indexes no more than about 2,700 bytes.
const MAX_KEY_CHARS: usize = 300;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Database(String),
    #[error("it did not answer in time")]
    Slow,
    #[error(
        "it is in version {0}, from a later kwire, and this one reads up to version {latest}. Upgrade kwire, or give it \
         another store",
        latest = schema::VERSION
    )]
    Newer(i64),
    #[error("another kwire is using {}. Bridges share a store through PostgreSQL", .0.display())]
    InUse(PathBuf),
    #[error("cannot use {}: {}", .0.display(), .1)]
    Folder(PathBuf, std::io::Error),
    #[error("something in it cannot be read: {0}")]
    Unreadable(String),
    #[error("another bridge has taken over")]
    LeaseLost,
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

pub type Stored<T = ()> = Result<T, StoreError>;

#[derive(Clone)]
pub struct Store(Arc<Pool>);

struct Pool {
    place: StorePlace,
    idle: Mutex<Vec<Db>>,
    turns: Arc<Semaphore>,
    /// It drives the connections to PostgreSQL, whichever thread asks.
    runtime: Handle,
    can_write: AtomicBool,
    is_hanging: AtomicBool,
    /// The system lets go of it when the process ends, however that happens.
    _lock: Option<File>,
}

impl Store {
    /// Fails only for what waiting cannot mend. A database that is down is tried again at each use.
    pub async fn open(place: StorePlace) -> Stored<Self> {
        let lock = if let StorePlace::Folder(folder) = &place { Some(lock(folder)?) } else { None };
        let store = Self(Arc::new(Pool {
            place,
            idle: Mutex::default(),
            turns: Arc::new(Semaphore::new(CONNECTIONS)),
            runtime: Handle::current(),
            can_write: AtomicBool::new(true),
            is_hanging: AtomicBool::new(false),
            _lock: lock,
        }));
        match store.write(|_| Ok(())).await {
            Err(error @ StoreError::Newer(_)) => Err(error),
            _ => Ok(store),
        }
    }

    /// Whether no other bridge can be using it.
    pub fn is_private(&self) -> bool {
        matches!(self.0.place, StorePlace::Folder(_))
    }

    /// Whether the last write that changed something went through.
    pub fn can_write(&self) -> bool {
        self.0.can_write.load(Relaxed)
    }

    /// Fails at once if the last call timed out. A browser has only six connections, and needs them for the console.
    pub fn check_answers(&self) -> Stored {
        if self.0.is_hanging.load(Relaxed) { Err(StoreError::Slow) } else { Ok(()) }
    }

    pub async fn read<T: Send + 'static>(&self, work: impl FnOnce(&mut Db) -> Stored<T> + Send + 'static) -> Stored<T> {
        let done = self.on_a_connection(work).await;
        self.0.is_hanging.store(matches!(done, Err(StoreError::Slow)), Relaxed);
        done
    }

    async fn on_a_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Db) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        let turn = timeout(PATIENCE, self.0.turns.clone().acquire_owned()).await.map_err(|_| StoreError::Slow)?;
        let pool = self.0.clone();
        let working = self.0.runtime.spawn_blocking(move || {
            let (_turn, mut db) = (turn, pool.connection()?);
            // After a failure the connection is dropped, which also ends its transaction.
            let done = work(&mut db)?;
            pool.idle.lock().unwrap_or_else(PoisonError::into_inner).push(db);
            Ok(done)
        });
        working.await.map_err(|error| StoreError::Database(error.to_string()))?
    }

    /// All of it is stored, or none.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Db) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        // Another bridge may have been upgraded meanwhile.
        let written = self.read(|db| db.transaction(|db| schema::check(db).and_then(|_| work(db)))).await;
        match &written {
            Ok(_) | Err(StoreError::LeaseLost) => {}
            Err(error) if self.0.can_write.swap(false, Relaxed) => {
                tracing::error!(
                    error = printable(&error.to_string()),
                    "the store cannot be written, so nothing is kept"
                );
            }
            Err(_) => {}
        }
        written
    }

    /// A full disk still takes small writes, so only whoever has made a large one can tell that it is back.
    pub fn note_written(&self) {
        if !self.0.can_write.swap(true, Relaxed) {
            tracing::info!("the store can be written again");
        }
    }
}

impl Pool {
    fn connection(&self) -> Stored<Db> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle.retain(Db::is_open);
        if let Some(db) = idle.pop() {
            return Ok(db);
        }
        drop(idle);
        let mut db = Db::connect(&self.place, &self.runtime)?;
        schema::migrate(&mut db)?;
        Ok(db)
    }
}

fn lock(folder: &Path) -> Stored<File> {
    let unusable = |error| StoreError::Folder(folder.into(), error);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(unusable)?;
    let file = File::create(folder.join("kwire.lock")).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(StoreError::InUse(folder.into())),
        Err(TryLockError::Error(error)) => Err(unusable(error)),
    }
}

/// Deletes what is older than this time. It does so a slice at a time, so call it again and again.
pub fn prune(db: &mut Db, oldest_ms: i64, now_ms: i64) -> Stored {
    lines::prune(db, oldest_ms)?;
    events::prune(db, oldest_ms)?;
    audit::prune(db, oldest_ms)?;
    plans::prune(db, oldest_ms)?;
    proposals::prune(db, oldest_ms)?;
    tokens::prune(db, now_ms)?;
    deliveries::prune(db, oldest_ms, now_ms)?;
    team::prune(db, now_ms)
}

/// A name as it is looked up. A group's id is any text of up to 32 kB, which an index cannot take.
fn key(name: &str) -> String {
    let plain = printable(name);
    if plain == name && name.chars().count() <= MAX_KEY_CHARS {
        return plain;
    }
    format!("{plain:.MAX_KEY_CHARS$} #{}", hex::encode(&Sha256::digest(name)[..4]))
}
