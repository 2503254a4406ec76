//! The one mechanism that splits a call by broker, retries the parts that failed and merges the answers.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use bytes::Bytes;
use futures::future::join_all;
use kafka_protocol::protocol::{Request, StrBytes};

use super::{Cause, Client, Error, Partition, Target, handshake, pool::Ready};
use crate::{
    schema::{APIS, Api, ErrorCode, OPEN, Versions},
    wire::{self, Kind},
};

/// What was learnt of each item that was asked about: one failure never hides the rest.
pub type Answers<K, V> = BTreeMap<K, Result<V, Error>>;

/// A request about any number of items, its route, and how to read its reply.
pub trait Call {
    type Key: Clone + Ord;
    type Output;
    type Request: Request;

    /// The ACL that a broker checks, to be named when it refuses.
    const NEEDS: &'static str;
    /// The oldest version that can say it.
    const SINCE: i16 = 0;
    const UNTIL: i16 = OPEN;
    /// A broker answers in order, so a request that it may sit on gets a connection apart from the others.
    const WAITS: bool = false;

    /// A change is never sent again once it may have been applied.
    fn is_change(&self) -> bool {
        false
    }

    fn speaks(&self) -> Speaks {
        Speaks::call::<Self>()
    }

    fn route(&self, key: &Self::Key) -> Route;

    /// How many items one request can hold.
    fn batch_size(&self, _version: i16) -> usize {
        usize::MAX
    }

    /// `keys` are in order, and never empty.
    fn request(&self, keys: &[Self::Key], version: i16, client: &Client) -> Self::Request;

    /// An `Err` holds for every key. A key that is left out fails with [`Error::Missing`].
    fn read(
        &self,
        keys: &[Self::Key],
        reply: <Self::Request as Request>::Response,
        version: i16,
    ) -> Result<Answers<Self::Key, Self::Output>, Error>;
}

/// What [`Client::run`] needs of a call, whether it is typed or follows the schema's tables.
pub(super) trait Asking {
    type Key: Clone + Ord;
    type Output;

    fn terms(&self) -> Terms;
    fn route_of(&self, key: &Self::Key) -> Route;
    fn keys_per_request(&self, version: i16) -> usize;
    fn frame(&self, keys: &[Self::Key], version: i16, correlation_id: i32, client: &Client) -> Result<Bytes, Error>;
    fn answers(
        &self,
        keys: &[Self::Key],
        reply: Bytes,
        kind: Kind,
        throttled: impl FnOnce(Duration),
    ) -> Result<Answers<Self::Key, Self::Output>, Error>;
}

pub(super) struct Terms {
    pub speaks: Speaks,
    pub needs: &'static str,
    pub waits: bool,
    pub is_change: bool,
}

impl<C: Call> Asking for C {
    type Key = C::Key;
    type Output = C::Output;

    fn terms(&self) -> Terms {
        Terms { speaks: self.speaks(), needs: C::NEEDS, waits: C::WAITS, is_change: self.is_change() }
    }

    fn route_of(&self, key: &C::Key) -> Route {
        self.route(key)
    }

    fn keys_per_request(&self, version: i16) -> usize {
        self.batch_size(version)
    }

    fn frame(&self, keys: &[C::Key], version: i16, correlation_id: i32, client: &Client) -> Result<Bytes, Error> {
        handshake::encode(&self.request(keys, version, client), version, correlation_id)
    }

    fn answers(
        &self,
        keys: &[C::Key],
        reply: Bytes,
        kind: Kind,
        throttled: impl FnOnce(Duration),
    ) -> Result<Answers<C::Key, C::Output>, Error> {
        let (reply, throttle) = handshake::decode::<C::Request>(reply, kind)?;
        throttled(throttle);
        self.read(keys, reply, kind.version)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    Any,
    Node(i32),
    Controller,
    Leader(Partition),
    Coordinator(String),
}

/// An API, and the versions of it that we can speak.
#[derive(Clone, Copy, Debug)]
pub struct Speaks {
    pub api: &'static Api,
    pub versions: Versions,
}

impl Speaks {
    pub fn of<R: Request>() -> Self {
        Self { api: &APIS[R::KEY as usize], versions: Versions::new(R::VERSIONS.min, R::VERSIONS.max) }
    }

    pub fn call<C: Call + ?Sized>() -> Self {
        let all = Self::of::<C::Request>();
        Self { versions: all.versions.within(Versions::new(C::SINCE, C::UNTIL)), ..all }
    }

    pub fn since(self, version: i16) -> Self {
        Self { versions: self.versions.within(Versions::since(version)), ..self }
    }
}

/// A request that a change would send, with secrets masked.
#[derive(Clone, Debug)]
pub struct Rehearsed {
    pub broker: Target,
    pub kind: Kind,
    pub frame: Bytes,
}

pub fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}

/// A read may try another broker after this long, so that one which never answers does not use up the deadline.
const READ_ATTEMPT: Duration = Duration::from_secs(12);

impl Client {
    pub async fn run<C: Call>(&self, call: &C, keys: impl IntoIterator<Item = C::Key>) -> Answers<C::Key, C::Output> {
        self.pursue(call, BTreeSet::from_iter(keys).into_iter().collect()).await
    }

    pub(super) async fn pursue<C: Asking>(&self, call: &C, mut pending: Vec<C::Key>) -> Answers<C::Key, C::Output> {
        let Terms { needs: acl, is_change, .. } = call.terms();
        let mut answers = Answers::new();
        for attempt in 0.. {
            let routes: Vec<_> = pending.iter().map(|key| call.route_of(key)).collect();
            let mut shares = BTreeMap::<Target, Vec<C::Key>>::new();
            let mut round = Vec::new();
            for (key, target) in pending.drain(..).zip(self.resolve(&routes).await) {
                match target {
                    Ok(target) => shares.entry(target).or_default().push(key),
                    Err(error) => round.push((key, Err(error))),
                }
            }
            let asked = join_all(shares.iter().map(|(&target, keys)| self.ask(call, target, keys))).await;
            let pause = Duration::from_millis(50 << attempt.min(4));
            let may_retry = self.now() + pause < self.retry_until;
            for (key, mut answer) in round.into_iter().chain(asked.into_iter().flatten()) {
                if let Err(error) = &mut answer {
                    let route = call.route_of(&key);
                    if is_passing(error, &route, attempt) {
                        self.forget(&route, error);
                        if may_retry && !(is_change && error.leaves_doubt()) {
                            answers.insert(key.clone(), answer);
                            pending.push(key);
                            continue;
                        }
                    }
                    // A try that the deadline cut short says nothing, and the one before it has the true cause.
                    if error.cause().is_some() && self.time_left().is_zero() && answers.contains_key(&key) {
                        continue;
                    }
                    if let (true, Error::Kafka { needs: needs @ None, .. }) = (error.is_denied(), error) {
                        *needs = Some(acl);
                    }
                }
                answers.insert(key, answer);
            }
            if pending.is_empty() {
                break;
            }
            pending.sort();
            self.sleep(pause).await;
        }
        answers
    }

    pub async fn run_one<C: Call>(&self, call: &C, key: C::Key) -> Result<C::Output, Error> {
        self.run(call, [key]).await.pop_first().map_or(Err(Error::Missing), |(_, answer)| answer)
    }

    /// Runs `work` with a handle whose reads are real and whose changes are only encoded. Those fail as not sent.
    pub async fn rehearse<T>(&self, work: impl AsyncFnOnce(&Client) -> T) -> (T, Vec<Rehearsed>) {
        let requests = Rc::new(RefCell::new(Vec::new()));
        let done = work(&Self { rehearsal: Some(requests.clone()), ..self.clone() }).await;
        (done, requests.take())
    }

    /// What a rehearsed change fails with when nothing else is wrong with it.
    pub fn not_sent() -> Error {
        Error::Invalid("only rehearsed".into())
    }

    async fn ask<C: Asking>(
        &self,
        call: &C,
        target: Target,
        keys: &[C::Key],
    ) -> Vec<(C::Key, Result<C::Output, Error>)> {
        let spread = |keys: &[C::Key], mut read: Result<Answers<C::Key, C::Output>, Error>| -> Vec<_> {
            let mut answer = |key| read.as_mut().map_err(|error| error.clone())?.remove(key).ok_or(Error::Missing)?;
            keys.iter().map(|key| (key.clone(), answer(key))).collect()
        };
        let Terms { speaks, waits, .. } = call.terms();
        let chosen = self.ready(target, waits).await.and_then(|it| Ok((it.negotiated.supported.choose(speaks)?, it)));
        let (version, ready) = match chosen {
            Ok(chosen) => chosen,
            Err(error) => return spread(keys, Err(error)),
        };
        let batches = keys.chunks(call.keys_per_request(version));
        let pipelined = batches.map(async |keys| spread(keys, self.ask_once(call, &ready, keys, version).await));
        join_all(pipelined).await.into_iter().flatten().collect()
    }

    async fn ask_once<C: Asking>(
        &self,
        call: &C,
        ready: &Ready,
        keys: &[C::Key],
        version: i16,
    ) -> Result<Answers<C::Key, C::Output>, Error> {
        let throttle = ready.throttled_until.get().saturating_sub(self.now());
        if !throttle.is_zero() {
            if throttle >= self.time_left() {
                return Err(Error::kafka(ErrorCode::THROTTLING_QUOTA_EXCEEDED));
            }
            self.sleep(throttle).await;
        }
        let Terms { speaks, is_change, .. } = call.terms();
        let client = if is_change { self.clone() } else { self.within(self.time_left().min(READ_ATTEMPT)) };
        let Ready { connection, .. } = ready;
        let kind = Kind::request(speaks.api, version);
        let frame = call.frame(keys, version, connection.next_correlation_id(), &client)?;
        if let (true, Some(requests)) = (is_change, &self.rehearsal) {
            requests.borrow_mut().push(Rehearsed { broker: connection.broker, kind, frame: wire::mask(&frame, kind) });
            return Err(Self::not_sent());
        }
        let reply = client.exchange(connection, frame, kind).await?;
        let throttled = |pause| ready.throttled_until.set(ready.throttled_until.get().max(self.now() + pause));
        call.answers(keys, reply, kind, throttled)
    }
}

/// Whether asking again could help.
fn is_passing(error: &Error, route: &Route, attempt: u32) -> bool {
    match error {
        // Nobody can answer in that broker's place, so one more try, on a new connection, is all that is worth it.
        Error::Unreachable { .. } | Error::Lost(_) if matches!(route, Route::Node(_)) && attempt > 0 => false,
        // No election brings a bridge back, or a sign-in, and somebody is waiting to be told.
        Error::Unreachable { cause: Cause::Bridge, .. } => attempt < 5,
        Error::Unreachable { cause, .. } => {
            matches!(cause, Cause::Network | Cause::UnknownNode | Cause::Expiring)
        }
        Error::Lost(_) => true,
        // Final after one refresh, or a mistyped name would wait for the whole deadline.
        Error::Kafka { code: ErrorCode::UNKNOWN_TOPIC_OR_PARTITION | ErrorCode::UNKNOWN_TOPIC_ID, .. } => attempt == 0,
        Error::Kafka { code, .. } => [
            ErrorCode::LEADER_NOT_AVAILABLE,
            ErrorCode::NOT_LEADER_OR_FOLLOWER,
            ErrorCode::REQUEST_TIMED_OUT,
            ErrorCode::REPLICA_NOT_AVAILABLE,
            ErrorCode::NETWORK_EXCEPTION,
            ErrorCode::COORDINATOR_LOAD_IN_PROGRESS,
            ErrorCode::COORDINATOR_NOT_AVAILABLE,
            ErrorCode::NOT_COORDINATOR,
            ErrorCode::NOT_ENOUGH_REPLICAS,
            ErrorCode::NOT_CONTROLLER,
            ErrorCode::CONCURRENT_TRANSACTIONS,
            ErrorCode::KAFKA_STORAGE_ERROR,
            ErrorCode::LISTENER_NOT_FOUND,
            ErrorCode::FENCED_LEADER_EPOCH,
            ErrorCode::UNKNOWN_LEADER_EPOCH,
            ErrorCode::OFFSET_NOT_AVAILABLE,
            ErrorCode::UNSTABLE_OFFSET_COMMIT,
            ErrorCode::THROTTLING_QUOTA_EXCEEDED,
            ErrorCode::INCONSISTENT_TOPIC_ID,
            ErrorCode::REBOOTSTRAP_REQUIRED,
        ]
        .contains(code),
        _ => false,
    }
}
