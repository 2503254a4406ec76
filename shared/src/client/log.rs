//! The exchanges that a client has had, by action.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;

use super::{Error, HttpExchange, Target};
use crate::wire::Kind;

/// A request and its reply, with secrets masked.
#[derive(Debug)]
pub struct Exchange {
    pub id: u64,
    /// The label of the action that caused it.
    pub action: Arc<str>,
    pub broker: Target,
    pub kind: Kind,
    pub request: Bytes,
    /// Empty for a request that has no reply.
    pub reply: Result<Bytes, Error>,
    pub sent_unix_ms: i64,
    pub took: Duration,
}

impl Exchange {
    /// The bytes of the request and the reply.
    pub fn size(&self) -> usize {
        self.request.len() + self.reply.as_ref().map_or(0, Bytes::len)
    }
}

pub(super) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The latest exchanges. The newest is kept whatever its size.
#[derive(Debug, Default)]
pub struct Log {
    exchanges: VecDeque<Arc<Exchange>>,
    bytes: usize,
}

impl Log {
    /// Past this many, the oldest go.
    pub const MAX_EXCHANGES: usize = 2000;
    /// Past this many bytes, the oldest exchanges go.
    pub const MAX_BYTES: usize = 32 << 20;

    pub(super) fn push(&mut self, exchange: Arc<Exchange>) {
        self.bytes += exchange.size();
        self.exchanges.push_back(exchange);
        while self.exchanges.len() > Self::MAX_EXCHANGES || (self.bytes > Self::MAX_BYTES && self.exchanges.len() > 1) {
            self.bytes -= self.exchanges.pop_front().map_or(0, |oldest| oldest.size());
        }
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Exchange>> {
        self.exchanges.iter()
    }
}

/// One thing that somebody asked for. Holding it keeps its exchanges after the client's log has let them go.
#[derive(Debug)]
pub struct Action {
    pub label: Arc<str>,
    log: Mutex<Log>,
    calls: Mutex<Vec<Arc<HttpExchange>>>,
}

impl Action {
    const MAX_CALLS: usize = 200;

    pub(super) fn new(label: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { label: label.into().into(), log: Mutex::default(), calls: Mutex::default() })
    }

    /// Oldest first.
    pub fn exchanges(&self) -> Vec<Arc<Exchange>> {
        self.log().iter().cloned().collect()
    }

    /// Its first requests to a service beside Kafka, oldest first.
    pub fn calls(&self) -> Vec<Arc<HttpExchange>> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn push_call(&self, exchange: Arc<HttpExchange>) {
        let mut calls = self.calls.lock().unwrap_or_else(PoisonError::into_inner);
        if calls.len() < Self::MAX_CALLS {
            calls.push(exchange);
        }
    }

    pub(super) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
