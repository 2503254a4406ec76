//! What a host gives the client: connections and a clock.

use std::{fmt, pin::Pin, rc::Rc, time::Duration};

use bytes::Bytes;
use futures::{Sink, TryFutureExt, future::LocalBoxFuture, stream::LocalBoxStream};

use super::{Error, HttpReply, HttpRequest};
use crate::records::sieve::{Order, Report};

/// Everything that the client needs from the world: sockets, a clock and tasks.
pub trait Transport {
    fn connect(&self, target: Target) -> LocalBoxFuture<'static, Result<Link, Error>>;
    /// As [`Self::connect`], with the way to its sieve where the connection leads through a bridge that has one.
    fn connect_with_sieve(&self, target: Target) -> LocalBoxFuture<'static, Result<SievedLink, Error>> {
        Box::pin(self.connect(target).map_ok(|link| (link, None)))
    }
    /// Time since any fixed moment. It never goes back.
    fn now(&self) -> Duration;
    fn unix_ms(&self) -> i64;
    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()>;
    fn spawn(&self, task: LocalBoxFuture<'static, ()>);
    /// Passes a request on to a service beside the cluster. [`Error::Lost`] says that it may have got there.
    fn call(&self, _request: HttpRequest) -> LocalBoxFuture<'static, Result<HttpReply, Error>> {
        Box::pin(async { Err(Error::Invalid("no schema registry can be reached from here".into())) })
    }
    /// The names of the Kafka Connect clusters that [`Self::call`] reaches.
    fn connect_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A connection, and its sieve if it has one.
pub type SievedLink = (Link, Option<Rc<dyn SieveLine>>);

/// What is said to a bridge's sieve, beside the frames of one connection.
pub trait SieveLine {
    /// Sends it at once, and so before the Fetch that it names.
    fn order(&self, order: &Order);
    /// For a reply that has come. `None` if it is the broker's own.
    fn take_report(&self, correlation_id: i32) -> Option<Report>;
}

/// Brokers are named by id: only the transport knows addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Any,
    Node(i32),
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any"),
            Self::Node(id) => write!(f, "{id}"),
        }
    }
}

/// One open connection to a broker. Dropping it closes it.
pub struct Link {
    /// The broker that answered, where that is known.
    pub node: Option<i32>,
    /// Whether the client has to go through SASL itself.
    pub needs_sign_in: bool,
    /// How long the session that the transport signed in to will last.
    pub lifetime: Option<Duration>,
    pub frames: Pin<Box<dyn Sink<Bytes, Error = ()>>>,
    pub events: LocalBoxStream<'static, Event>,
}

/// What a connection brings.
pub enum Event {
    Frame(Bytes),
    /// The bridge kept a request from the broker.
    Refused {
        correlation_id: i32,
        reason: String,
    },
    /// What to tell the requests that are still waiting.
    Closed(Error),
}
