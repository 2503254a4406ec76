//! The one mechanism that splits a call by broker, retries the parts that failed and merges the answers.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use bytes::Bytes;
use futures::future::{LocalBoxFuture, join_all};

use super::{Cause, Client, Error, Route, Speaks, Target, pool::Ready};
use crate::{
    effect,
    records::sieve::{Order, Report},
    schema::ErrorCode,
    wire::{self, Kind},
};

/// A read may try another broker after this long, so that one which never answers does not use up the deadline.
const READ_ATTEMPT: Duration = Duration::from_secs(12);

/// For each item, whether it has been answered.
pub(super) type Verdicts = Vec<Result<(), Error>>;

/// A call whose items are known only by their numbers.
pub(super) trait Question {
    fn terms(&self) -> Terms;
    fn route(&self, item: usize) -> Route;
    fn batch_size(&self, version: i16) -> usize;
    fn frame(&self, items: &[usize], version: i16, correlation_id: i32, client: &Client) -> Result<Bytes, Error>;
    fn order(&self, items: &[usize], correlation_id: i32) -> Option<Order>;
    fn sieved(&self, report: Report);
    /// Keeps what the reply says of each item. An `Err` holds for all of them.
    fn read(&self, items: &[usize], reply: Bytes, kind: Kind, throttled: &dyn Fn(Duration)) -> Result<Verdicts, Error>;
}

#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub speaks: Speaks,
    pub needs: &'static str,
    pub waits: bool,
}

/// A request that a change would send, with secrets masked.
#[derive(Clone, Debug)]
pub struct Rehearsed {
    pub broker: Target,
    pub kind: Kind,
    pub frame: Bytes,
}

/// All that was held back.
#[derive(Default)]
pub(crate) struct Rehearsal {
    pub frames: Vec<Rehearsed>,
    pub calls: Vec<super::HttpRequest>,
}

impl Client {
    /// Asks about the items `0..count`.
    pub(super) fn pursue<'a>(&'a self, question: &'a dyn Question, count: usize) -> LocalBoxFuture<'a, Verdicts> {
        Box::pin(async move { Pursuit { client: self, question, has_written: Cell::new(false) }.run(count).await })
    }

    /// Runs `work` with a handle whose reads are real and whose changes are only encoded. Those fail as not sent.
    pub async fn rehearse<T>(&self, work: impl AsyncFnOnce(&Client) -> T) -> (T, Vec<Rehearsed>) {
        let (done, rehearsal) = self.rehearse_all(work).await;
        (done, rehearsal.frames)
    }

    pub(crate) async fn rehearse_all<T>(&self, work: impl AsyncFnOnce(&Client) -> T) -> (T, Rehearsal) {
        let rehearsal = Rc::<RefCell<Rehearsal>>::default();
        let done = work(&Self { rehearsal: Some(rehearsal.clone()), ..self.clone() }).await;
        (done, rehearsal.take())
    }

    /// What a rehearsed change fails with when nothing else is wrong with it.
    pub fn not_sent() -> Error {
        Error::Invalid("only rehearsed".into())
    }
}

struct Pursuit<'a> {
    client: &'a Client,
    question: &'a dyn Question,
    /// Whether a frame that writes has gone out. It is never sent again if it may have been applied.
    has_written: Cell<bool>,
}

impl Pursuit<'_> {
    async fn run(&self, count: usize) -> Verdicts {
        let client = self.client;
        let mut verdicts = vec![Err(Error::Missing); count];
        let mut pending = Vec::from_iter(0..count);
        for attempt in 0.. {
            let round = self.round(std::mem::take(&mut pending)).await;
            let pause = Duration::from_millis(50 << attempt.min(4));
            let has_time = client.now() + pause < client.retry_until;
            for (item, verdict) in round {
                let Err(error) = verdict else {
                    verdicts[item] = Ok(());
                    continue;
                };
                let route = self.question.route(item);
                if is_passing(&error, &route, attempt) {
                    client.forget(&route, &error);
                    let may_be_applied = self.has_written.get() && error.leaves_doubt();
                    pending.extend((has_time && !may_be_applied).then_some(item));
                }
                // A try that the deadline cut short says nothing, and the one before it has the true cause.
                let was_cut_short = attempt > 0 && error.cause().is_some() && client.time_left().is_zero();
                if !was_cut_short {
                    verdicts[item] = Err(self.with_acl(error));
                }
            }
            if pending.is_empty() {
                break;
            }
            pending.sort_unstable();
            client.sleep(pause).await;
        }
        verdicts
    }

    fn with_acl(&self, mut error: Error) -> Error {
        if let (true, Error::Kafka { needs: needs @ None, .. }) = (error.is_denied(), &mut error) {
            *needs = Some(self.question.terms().needs);
        }
        error
    }

    /// Asks each broker once about its share of the items.
    async fn round(&self, items: Vec<usize>) -> Vec<(usize, Result<(), Error>)> {
        let routes = Vec::from_iter(items.iter().map(|&item| self.question.route(item)));
        let mut shares = BTreeMap::<Target, Vec<usize>>::new();
        let mut verdicts = Vec::new();
        for (item, target) in items.into_iter().zip(self.client.resolve(&routes).await) {
            match target {
                Ok(target) => shares.entry(target).or_default().push(item),
                Err(error) => verdicts.push((item, Err(error))),
            }
        }
        let asked = join_all(shares.iter().map(|(&target, items)| self.ask(target, items))).await;
        verdicts.extend(shares.values().flatten().copied().zip(asked.into_iter().flatten()));
        verdicts
    }

    async fn ask(&self, target: Target, items: &[usize]) -> Verdicts {
        let Terms { speaks, waits, .. } = self.question.terms();
        let ready = self.client.ready(target, waits).await;
        let (version, ready) = match ready.and_then(|ready| Ok((ready.negotiated.supported.choose(speaks)?, ready))) {
            Ok(chosen) => chosen,
            Err(error) => return vec![Err(error); items.len()],
        };
        let kind = Kind::request(speaks.api, version);
        let pipelined = items.chunks(self.question.batch_size(version)).map(async |items| {
            self.exchange(&ready, items, kind).await.unwrap_or_else(|error| vec![Err(error); items.len()])
        });
        join_all(pipelined).await.into_iter().flatten().collect()
    }

    async fn exchange(&self, ready: &Ready, items: &[usize], kind: Kind) -> Result<Verdicts, Error> {
        let (client, connection) = (self.client, &ready.connection);
        self.wait_out_throttle(ready).await?;
        let limit = if effect::is_for_writing(kind.api) { Duration::MAX } else { READ_ATTEMPT };
        let attempt = client.within(client.time_left().min(limit));
        let correlation_id = connection.next_correlation_id();
        let frame = self.question.frame(items, kind.version, correlation_id, &attempt)?;
        if effect::writes(&frame, kind) {
            if let Some(requests) = &client.rehearsal {
                let frame = wire::mask(&frame, kind);
                requests.borrow_mut().frames.push(Rehearsed { broker: connection.broker, kind, frame });
                return Err(Client::not_sent());
            }
            self.has_written.set(true);
        }
        if let Some(sieve) = &connection.sieve {
            self.question.order(items, correlation_id).iter().for_each(|order| sieve.order(order));
        }
        let (reply, report) = attempt.exchange_reported(connection, frame, kind).await?;
        report.into_iter().for_each(|report| self.question.sieved(report));
        let throttled = |pause| ready.throttled_until.set(ready.throttled_until.get().max(client.now() + pause));
        self.question.read(items, reply, kind, &throttled)
    }

    async fn wait_out_throttle(&self, ready: &Ready) -> Result<(), Error> {
        let throttle = ready.throttled_until.get().saturating_sub(self.client.now());
        if throttle.is_zero() {
            return Ok(());
        }
        if throttle >= self.client.time_left() {
            return Err(Error::kafka(ErrorCode::THROTTLING_QUOTA_EXCEEDED));
        }
        self.client.sleep(throttle).await;
        Ok(())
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
