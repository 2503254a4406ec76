//! One connection, on which requests are sent without waiting for earlier replies.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    pin::pin,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
    future::{pending, select},
    stream::LocalBoxStream,
};

use super::{Cause, Client, Error, Event, Exchange, Link, Logging, SieveLine, Target, log};
use crate::{
    records::sieve::Report,
    schema::Direction,
    wire::{self, Kind, frame},
};

/// A reply that is longer may be left out of a log.
const LONG_BYTES: usize = 4 << 10;

/// One socket, with any number of requests in flight. It closes when it is dropped.
pub struct Connection {
    pub broker: Target,
    pub needs_sign_in: bool,
    pub(super) lifetime: Option<Duration>,
    pub(super) sieve: Option<Rc<dyn SieveLine>>,
    outbox: mpsc::UnboundedSender<Bytes>,
    state: Rc<RefCell<State>>,
    last_correlation_id: Cell<i32>,
    _alive: oneshot::Sender<()>,
}

#[derive(Default)]
struct State {
    /// In the order sent, which is the order in which a broker answers.
    waiting: VecDeque<(i32, oneshot::Sender<Result<Bytes, Error>>)>,
    broken: Option<Error>,
    /// A reply is overdue, and holds up all later ones.
    stalled: bool,
    stray: Option<Bytes>,
}

impl Client {
    /// Opens a connection of the caller's own. Nothing is sent on it, not even ApiVersions.
    pub async fn dial(&self, target: Target) -> Result<Connection, Error> {
        let late = || Error::unreachable(Cause::Network, format!("connecting to broker {target} took too long"));
        let (link, sieve) = self.in_time(self.shared.transport.connect_with_sieve(target)).await.ok_or_else(late)??;
        let Link { node, needs_sign_in, lifetime, frames, events } = link;
        let (outbox, queued) = mpsc::unbounded();
        let (alive, dropped) = oneshot::channel();
        let state = Rc::new(RefCell::new(State::default()));
        let reading = read(events, state.clone());
        self.shared.transport.spawn(Box::pin(async move {
            let writing = async {
                // When a write fails, the reading side is about to learn why.
                let _ = queued.map(Ok).forward(frames).await;
                pending::<()>().await;
            };
            select(select(pin!(writing), pin!(reading)), dropped).await;
        }));
        let broker = node.map_or(target, Target::Node);
        Ok(Connection {
            broker,
            needs_sign_in,
            lifetime,
            sieve,
            outbox,
            state,
            last_correlation_id: Cell::new(0),
            _alive: alive,
        })
    }

    /// Sends a frame as it is, waits for the reply and logs both. The reply is not checked against the schema.
    pub async fn exchange(&self, connection: &Connection, request: Bytes, kind: Kind) -> Result<Bytes, Error> {
        Ok(self.exchange_reported(connection, request, kind).await?.0)
    }

    /// As [`Self::exchange`], with what the sieve took out of the reply.
    pub(super) async fn exchange_reported(
        &self,
        connection: &Connection,
        request: Bytes,
        kind: Kind,
    ) -> Result<(Bytes, Option<Report>), Error> {
        let (started, sent_unix_ms) = (self.now(), self.shared.transport.unix_ms());
        let patience = self.time_left();
        if patience.is_zero() {
            return Err(Error::unreachable(Cause::Network, "the deadline passed before the request could be sent"));
        }
        let reply = match self.in_time(connection.send(&request, kind)?).await {
            Some(reply) => reply.unwrap_or_else(|_| Err(Error::Lost("the connection was closed".into()))),
            None => {
                connection.state.borrow_mut().stalled = true;
                let seconds = patience.as_secs_f32();
                Err(Error::Lost(format!("broker {} did not answer within {seconds:.0} s", connection.broker)))
            }
        };
        let id = frame::correlation_id(&request, Direction::Request);
        let report = connection.sieve.as_ref().zip(id).and_then(|(sieve, id)| sieve.take_report(id));
        let is_long = reply.as_ref().is_ok_and(|reply| reply.len() > LONG_BYTES);
        if is_long && self.logging == Logging::Nowhere {
            return Ok((reply?, report));
        }
        let label = &self.action.label;
        let exchange = Arc::new(Exchange {
            id: log::next_id(),
            action: if report.is_some() { format!("{label}, narrowed by the sieve").into() } else { label.clone() },
            broker: connection.broker,
            kind,
            request: wire::mask(&request, kind),
            reply: reply.clone().map(|reply| wire::mask(&reply, kind.answered_by(&reply))),
            sent_unix_ms,
            took: self.now().saturating_sub(started),
        });
        self.action.log().push(exchange.clone());
        if !is_long || self.logging == Logging::Everywhere {
            self.shared.log.borrow_mut().push(exchange);
        }
        Ok((reply?, report))
    }
}

impl Connection {
    /// Whether a request may still be sent on it.
    pub fn is_usable(&self) -> bool {
        let state = self.state.borrow();
        state.broken.is_none() && !state.stalled
    }

    /// Whether a reply is overdue on a connection that is still open.
    pub fn is_stalled(&self) -> bool {
        self.state.borrow().stalled
    }

    /// The reply that broke the connection by answering no request.
    pub fn stray_reply(&self) -> Option<Bytes> {
        self.state.borrow().stray.clone()
    }

    /// A new one at each call.
    pub fn next_correlation_id(&self) -> i32 {
        self.last_correlation_id.set(self.last_correlation_id.get() % i32::MAX + 1);
        self.last_correlation_id.get()
    }

    fn send(&self, request: &Bytes, kind: Kind) -> Result<oneshot::Receiver<Result<Bytes, Error>>, Error> {
        let mut state = self.state.borrow_mut();
        if let Some(error) = &state.broken {
            return Err(Error::unreachable(error.cause().unwrap_or(Cause::Network), error.to_string()));
        }
        let id = frame::correlation_id(request, Direction::Request).filter(|_| frame::is_whole(request));
        let id = id.ok_or_else(|| Error::Invalid("the bytes are not exactly one frame".into()))?;
        let (sender, receiver) = oneshot::channel();
        if frame::expects_reply(request, kind) {
            state.waiting.push_back((id, sender));
        } else {
            let _ = sender.send(Ok(Bytes::new()));
        }
        let _ = self.outbox.unbounded_send(request.clone());
        Ok(receiver)
    }
}

async fn read(mut events: LocalBoxStream<'static, Event>, state: Rc<RefCell<State>>) {
    let error = loop {
        let (id, reply) = match events.next().await {
            Some(Event::Frame(reply)) => (frame::correlation_id(&reply, Direction::Response), Ok(reply)),
            Some(Event::Refused { correlation_id, reason }) => (Some(correlation_id), Err(Error::Refused(reason))),
            Some(Event::Closed(error)) => break error,
            None => break Error::Lost("the connection was closed".into()),
        };
        let State { waiting, stray, .. } = &mut *state.borrow_mut();
        match (waiting.pop_front_if(|oldest| Some(oldest.0) == id), reply) {
            (Some((_, waiter)), reply) => drop(waiter.send(reply)),
            (None, Err(refusal)) => break Error::Lost(refusal.to_string()),
            (None, Ok(reply)) => {
                *stray = Some(reply);
                let name = |id: Option<i32>| id.map_or("none".to_owned(), |id| id.to_string());
                let (got, due) = (name(id), name(waiting.front().map(|oldest| oldest.0)));
                break Error::Lost(format!("a reply came with correlation id {got}, where {due} was due"));
            }
        }
    };
    let mut state = state.borrow_mut();
    for (_, waiter) in state.waiting.drain(..) {
        let _ = waiter.send(Err(error.clone()));
    }
    state.broken = Some(error);
}
