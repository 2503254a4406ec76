//! A single-threaded Kafka client over any [`Transport`].

mod call;
mod connection;

mod error;
pub mod handshake;
mod log;
mod message;
mod metadata;
mod metadata_memo;
mod pool;
mod pursue;
mod routing;
pub mod sasl;
mod service;
mod transport;

use std::{cell::RefCell, pin::pin, rc::Rc, sync::Arc, time::Duration};

pub use call::{Answers, Call, text};
pub(crate) use call::{Sending, Use, known};
pub use connection::Connection;
pub use error::{Cause, Error};
use futures::future::{Either, select};
pub use handshake::{Ceiling, Supported};
pub use log::{Action, Exchange, Log};
pub use message::Speaks;
pub(crate) use message::{Newer, NewerRequest};
pub use metadata::{Broker, Metadata, Partition, PartitionState, Topic};
pub use pool::Negotiated;
pub(crate) use pursue::Rehearsal;
pub use pursue::Rehearsed;
pub use routing::Route;
pub use service::{ERROR_CODE_HEADER, HttpExchange, HttpReply, HttpRequest, NOT_IN_REGISTRY};
pub use transport::{Event, Link, SieveLine, SievedLink, Target, Transport};

use crate::records::sieve::Sieve;

/// A KRaft controller refuses a request that would write more than 10,000 records, so changes are split well below.
pub(crate) const METADATA_RECORDS: usize = 5000;

/// A handle on a cluster. Handles share connections, routes and the log. Each belongs to one [`Action`] and has one
/// deadline, which covers all its requests and their retries.
#[derive(Clone)]
pub struct Client {
    shared: Rc<Shared>,
    action: Arc<Action>,
    deadline: Duration,
    retry_until: Duration,
    /// How long it was told to retry for.
    patience: Duration,
    /// When set, changes are collected here and not sent.
    rehearsal: Option<Rc<RefCell<pursue::Rehearsal>>>,
    /// Whether previews go without the broker's own check, which takes the right to make the change.
    is_unchecked: bool,
    sieve: Option<Rc<Sieve>>,
    logging: Logging,
}

/// What becomes of an exchange with a long reply.
#[derive(Clone, Copy, PartialEq)]
enum Logging {
    Everywhere,
    InItsAction,
    Nowhere,
}

struct Shared {
    transport: Rc<dyn Transport>,
    pool: RefCell<pool::Pool>,
    routes: RefCell<routing::Routes>,
    log: RefCell<Log>,
}

impl Client {
    /// How long an action has for all its requests.
    pub const TIMEOUT: Duration = Duration::from_secs(30);

    /// It connects to nothing until it is asked.
    pub fn new(transport: Rc<dyn Transport>) -> Self {
        let deadline = transport.now() + Self::TIMEOUT;
        let shared = Shared { transport, pool: <_>::default(), routes: <_>::default(), log: <_>::default() };
        Self {
            shared: Rc::new(shared),
            action: Action::new("Start"),
            deadline,
            retry_until: deadline,
            patience: Self::TIMEOUT,
            rehearsal: None,
            is_unchecked: false,
            sieve: None,
            logging: Logging::Everywhere,
        }
    }

    /// A handle for a new action, with a fresh deadline.
    pub fn begin(&self, label: impl Into<String>) -> Self {
        let (action, patience, logging) = (Action::new(label), Self::TIMEOUT, Logging::Everywhere);
        Self { action, patience, rehearsal: None, is_unchecked: false, sieve: None, logging, ..self.clone() }
            .within(Self::TIMEOUT)
    }

    /// The same action, whose long replies go with it. For what is read again and again, and would fill the log.
    pub fn in_the_background(&self) -> Self {
        Self { logging: Logging::InItsAction, ..self.clone() }
    }

    /// The same action, whose long replies are not kept at all.
    pub(crate) fn in_bulk(&self) -> Self {
        Self { logging: Logging::Nowhere, ..self.clone() }
    }

    /// The same action, whose previews send nothing with `validateOnly`. It is for somebody who may only propose.
    pub fn unchecked(&self) -> Self {
        Self { is_unchecked: true, ..self.clone() }
    }

    pub(crate) fn is_unchecked(&self) -> bool {
        self.is_unchecked
    }

    /// The same action, whose reads of ranges a bridge may cut down by this sieve.
    pub fn sieved_by(&self, sieve: Option<Sieve>) -> Self {
        Self { sieve: sieve.map(Rc::new), ..self.clone() }
    }

    pub(crate) fn sieve(&self) -> Option<&Sieve> {
        self.sieve.as_deref()
    }

    /// The same action, with a deadline that starts now.
    pub fn within(&self, timeout: Duration) -> Self {
        let deadline = self.now() + timeout;
        Self { deadline, retry_until: deadline, ..self.clone() }
    }

    /// The same action with a fresh deadline, for the next part of a long job. It retries no longer than this one.
    pub(crate) fn renewed(&self) -> Self {
        self.within(Self::TIMEOUT).retrying_for(self.patience)
    }

    /// A client of the same cluster with connections of its own, which speaks every version whatever this one's cap.
    pub(crate) fn uncapped(&self) -> Self {
        let pool = self.shared.pool.borrow();
        if !pool.is_capped() {
            return self.clone();
        }
        let shared = Shared {
            transport: self.shared.transport.clone(),
            pool: pool.uncapped().into(),
            routes: <_>::default(),
            log: <_>::default(),
        };
        Self { shared: Rc::new(shared), ..self.clone() }
    }

    /// Stops retrying early, while still waiting for slow replies. A page that will ask again soon would rather show
    /// what it has than wait for a dead broker.
    pub fn retrying_for(&self, patience: Duration) -> Self {
        Self { retry_until: self.deadline.min(self.now() + patience), patience, ..self.clone() }
    }

    /// What this handle's exchanges are logged under.
    pub fn action(&self) -> &Arc<Action> {
        &self.action
    }

    /// The latest exchanges of all actions, oldest first.
    pub fn log(&self) -> Vec<Arc<Exchange>> {
        self.shared.log.borrow().iter().cloned().collect()
    }

    /// Lets go of the exchanges in the log and in this action, for a host that shows them to nobody.
    pub fn clear_log(&self) {
        self.shared.log.take();
        *self.action.log() = Log::default();
    }

    /// The host's connections and clock.
    pub fn transport(&self) -> &Rc<dyn Transport> {
        &self.shared.transport
    }

    /// On the transport's clock.
    pub fn now(&self) -> Duration {
        self.shared.transport.now()
    }

    /// Until the deadline.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.now())
    }

    /// How long a broker may take over a request, so that its answer still comes before the deadline.
    pub fn timeout_ms(&self) -> i32 {
        self.time_left().mul_f32(0.8).as_millis().try_into().unwrap_or(i32::MAX)
    }

    /// On the transport's clock.
    pub async fn sleep(&self, duration: Duration) {
        self.shared.transport.sleep(duration).await;
    }

    /// `None` if the deadline comes first.
    async fn in_time<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(work), self.shared.transport.sleep(self.time_left())).await {
            Either::Left((done, _)) => Some(done),
            Either::Right(_) => None,
        }
    }
}
