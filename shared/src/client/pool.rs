//! The connections that handles share, each negotiated and signed in.

use std::{cell::Cell, collections::BTreeMap, rc::Rc, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{FutureExt, channel::oneshot, future::Shared};

use super::{
    Cause, Ceiling, Client, Connection, Error, Exchange, Supported, Target,
    handshake::{self, Line},
    sasl::Credentials,
};
use crate::wire::Kind;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// What a connection's handshake settled, and the exchanges that settled it.
#[derive(Clone, Debug)]
pub struct Negotiated {
    pub broker: Target,
    pub supported: Arc<Supported>,
    pub exchanges: Vec<Arc<Exchange>>,
}

pub(super) struct Ready {
    pub connection: Connection,
    pub negotiated: Negotiated,
    pub throttled_until: Cell<Duration>,
    /// Well before the SASL session ends, so that requests in flight are still answered.
    retires_at: Option<Duration>,
}

type Opening = Shared<oneshot::Receiver<Result<Rc<Ready>, Error>>>;

#[derive(Default)]
pub(super) struct Pool {
    /// By broker, and by whether it is for requests that wait.
    connections: BTreeMap<(Target, bool), Opening>,
    credentials: Option<Credentials>,
    ceiling: Ceiling,
    cluster_id: Option<String>,
}

impl Pool {
    pub(super) fn is_capped(&self) -> bool {
        self.ceiling.0.is_some()
    }

    pub(super) fn uncapped(&self) -> Self {
        Self { credentials: self.credentials.clone(), ..Self::default() }
    }
}

impl Client {
    /// Who to sign in as where the transport does not. `None` signs out.
    pub fn set_credentials(&self, credentials: Option<Credentials>) {
        self.shared.pool.borrow_mut().credentials = credentials;
        self.disconnect();
    }

    /// Caps the versions that are spoken from now on.
    pub fn set_ceiling(&self, ceiling: Ceiling) {
        self.shared.pool.borrow_mut().ceiling = ceiling;
        self.disconnect();
    }

    /// Lets go of every connection and route. Requests in flight still finish.
    pub fn disconnect(&self) {
        self.shared.pool.borrow_mut().connections.clear();
        self.shared.routes.take();
    }

    /// Lets go of a connection that is open. One that is still opening is left to finish.
    pub(super) fn hang_up(&self, target: Target) {
        self.shared
            .pool
            .borrow_mut()
            .connections
            .retain(|key, opening| *key != (target, false) || opening.peek().is_none());
    }

    /// The handshake with a broker, for which it connects if need be.
    pub async fn negotiated(&self, target: Target) -> Result<Negotiated, Error> {
        Ok(self.ready(target, false).await?.negotiated.clone())
    }

    /// Opens a connection of the caller's own that takes any request. It is only spoken on if it needs a sign-in.
    pub async fn dial_signed_in(&self, target: Target) -> Result<Connection, Error> {
        let connection = self.dial(target).await?;
        if connection.needs_sign_in { Ok(self.greet(connection).await?.connection) } else { Ok(connection) }
    }

    pub(super) async fn ready(&self, target: Target, waits: bool) -> Result<Rc<Ready>, Error> {
        let opening = {
            let mut pool = self.shared.pool.borrow_mut();
            let serves = |opening: &&Opening| match (*opening).clone().now_or_never() {
                None => true,
                Some(Ok(Ok(ready))) => {
                    ready.connection.is_usable() && ready.retires_at.is_none_or(|at| self.now() < at)
                }
                Some(_) => false,
            };
            let opening =
                pool.connections.get(&(target, waits)).filter(serves).cloned().unwrap_or_else(|| self.open(target));
            pool.connections.insert((target, waits), opening.clone());
            opening
        };
        let opened = self.in_time(opening).await.and_then(Result::ok);
        let broker = if let Target::Node(id) = target { format!("broker {id}") } else { "the cluster".into() };
        opened.ok_or_else(|| Error::unreachable(Cause::Network, format!("{broker} is slow to connect")))?
    }

    /// In a task of its own, since others may wait for the connection after this caller has given up.
    fn open(&self, target: Target) -> Opening {
        let (sender, receiver) = oneshot::channel();
        let client = self.begin("Connect").within(HANDSHAKE_TIMEOUT);
        self.shared.transport.spawn(Box::pin(async move {
            let ready = async { client.greet(client.dial(target).await?).await.map(Rc::new) };
            let _ = sender.send(ready.await);
        }));
        receiver.shared()
    }

    async fn greet(&self, connection: Connection) -> Result<Ready, Error> {
        let (ceiling, credentials) = {
            let pool = self.shared.pool.borrow();
            (pool.ceiling.clone(), pool.credentials.clone())
        };
        let started = self.now();
        let greeting = async {
            let line = &mut Logged(self, &connection);
            let supported = handshake::negotiate(line, ceiling).await?;
            if !connection.needs_sign_in {
                return Ok((supported, connection.lifetime));
            }
            let who = credentials.ok_or_else(|| Error::unreachable(Cause::SignInNeeded, "sign in to this cluster"))?;
            let lifetime = handshake::sign_in(line, &supported, &who).await?;
            self.check_cluster(connection.broker, handshake::identify(line, &supported).await?.cluster_id)?;
            Ok((supported, lifetime))
        };
        // Whatever went wrong, the caller's own request has not been sent.
        let (supported, lifetime) = greeting.await.map_err(|error| match error {
            Error::Unreachable { .. } => error,
            Error::Lost(_) => Error::unreachable(Cause::Network, format!("during the handshake, {error}")),
            _ => Error::unreachable(Cause::Protocol, format!("the handshake failed: {error}")),
        })?;
        let negotiated = Negotiated {
            broker: connection.broker,
            supported: Arc::new(supported),
            exchanges: self.action.exchanges(),
        };
        let retires_at = lifetime.map(|lifetime| started.saturating_add(lifetime / 3 * 2));
        Ok(Ready { connection, negotiated, throttled_until: Cell::default(), retires_at })
    }

    /// A transport that cannot sign in cannot ask a broker which cluster it is in, so the client does.
    fn check_cluster(&self, target: Target, found: Option<String>) -> Result<(), Error> {
        let mut pool = self.shared.pool.borrow_mut();
        match (target, &pool.cluster_id, found) {
            (Target::Any, _, found) => pool.cluster_id = found,
            (_, Some(ours), Some(found)) if *ours != found => {
                let message = format!("the address of broker {target} leads to cluster {found}, and not to {ours}");
                return Err(Error::unreachable(Cause::WrongCluster, message));
            }
            _ => {}
        }
        Ok(())
    }
}

struct Logged<'a>(&'a Client, &'a Connection);

impl Line for Logged<'_> {
    fn next_correlation_id(&mut self) -> i32 {
        self.1.next_correlation_id()
    }

    async fn exchange(&mut self, request: Bytes, kind: Kind) -> Result<Bytes, Error> {
        self.0.exchange(self.1, request, kind).await
    }
}
