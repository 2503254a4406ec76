//! A local proxy for somebody else's client: plaintext towards it, and the cluster's own security onward.

mod journal;
mod rewrite;

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, UNIX_EPOCH},
};

use bytes::Bytes;
use kwire_shared::{
    client::Target,
    effect::{Access, Role},
    lab::Entry,
    schema::ApiKey,
    wire::{Kind, frame},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::{TcpListener, TcpStream},
    select,
    sync::mpsc,
    time::{Instant, sleep, sleep_until},
};

use crate::{
    policy::Policy,
    relay::Browser,
    upstream::{Cluster, Upstream, hang_up, read_frame, write_frame},
};

pub struct Tap {
    pub address: SocketAddr,
    cluster: Arc<Cluster>,
    ports: Mutex<BTreeMap<i32, u16>>,
    journal: journal::Journal,
}

impl Tap {
    pub fn start(listener: TcpListener, cluster: Arc<Cluster>, file: Option<File>) -> io::Result<Arc<Self>> {
        let journal = journal::Journal::new(file);
        let tap = Arc::new(Self { address: listener.local_addr()?, cluster, ports: Mutex::default(), journal });
        tap.accept(listener, Target::Any);
        Ok(tap)
    }

    pub async fn show(&self, browser: Browser) {
        self.journal.show(browser).await;
    }

    fn accept(self: &Arc<Self>, listener: TcpListener, target: Target) {
        let tap = self.clone();
        tokio::spawn(async move {
            loop {
                let Ok((client, from)) = listener.accept().await else {
                    sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let tap = tap.clone();
                tokio::spawn(async move {
                    if let Err(problem) = tap.carry(client, from, target).await {
                        tracing::warn!(client = %from, broker = %target, problem = problem.to_string(), "a connection ended");
                    }
                });
            }
        });
    }

    /// The local port that stands for a broker, which is opened when the broker is first named.
    fn port_of(self: &Arc<Self>, node: i32) -> io::Result<u16> {
        let mut ports = self.ports.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&port) = ports.get(&node) {
            return Ok(port);
        }
        let bind = |port: u16| std::net::TcpListener::bind((self.address.ip(), port));
        let following = (1..=200).filter_map(|step| self.address.port().checked_add(step));
        let listener = following.map(bind).find(Result::is_ok).unwrap_or_else(|| bind(0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        self.accept(TcpListener::from_std(listener)?, Target::Node(node));
        ports.insert(node, port);
        Ok(port)
    }

    async fn carry(self: &Arc<Self>, mut client: TcpStream, from: SocketAddr, target: Target) -> Result<(), TapError> {
        let _ = client.set_nodelay(true);
        let Upstream { socket, node, expires, .. } =
            self.cluster.connect(target).await.map_err(|failure| TapError::Broker(failure.message))?;
        let name = format!("{from} → broker {}", node.map_or(target, Target::Node));
        let (from_client, mut to_client) = client.split();
        let (from_broker, mut to_broker) = tokio::io::split(socket);
        let (mut from_client, mut from_broker) = (BufReader::new(from_client), BufReader::new(from_broker));
        let (owe, mut owed) = mpsc::channel::<(Entry, Instant)>(256);
        // Before the session ends, the client gets its replies and a closed socket, and dials again.
        let last_call = expires.map(|at| at - at.saturating_duration_since(Instant::now()) / 6);

        let lost = |error: io::Error| TapError::Broker(hang_up(&error));
        let requests = async move {
            loop {
                select! {
                    () = sleep_until(last_call.unwrap_or_else(Instant::now)), if last_call.is_some() => return Ok(()),
                    more = from_client.fill_buf() => if !more.is_ok_and(|bytes| !bytes.is_empty()) { return Ok(()) },
                }
                let request = read_frame(&mut from_client).await.map_err(TapError::Client)?;
                let kind = self.admit(&request).await?;
                let entry = Entry::new(
                    name.clone(),
                    UNIX_EPOCH.elapsed().map_or(0, |it| it.as_micros() as i64),
                    kind,
                    &request,
                );
                match frame::expects_reply(&request, kind) {
                    true => drop(owe.send((entry, Instant::now())).await),
                    false => self.journal.add(entry),
                }
                write_frame(&mut to_broker, &rewrite::request(request, kind)).await.map_err(lost)?;
            }
        };
        let replies = async {
            loop {
                let (mut entry, sent) = select! {
                    biased;
                    next = owed.recv() => match next { Some(next) => next, None => return Ok(()) },
                    _ = from_broker.fill_buf() => return Err(TapError::Closed),
                };
                let (kind, reply) = (entry.kind, read_frame(&mut from_broker).await);
                // The journal has what the broker said, with its own addresses.
                reply.iter().for_each(|reply| entry.answer(reply, Some(sent.elapsed().as_micros() as i64)));
                self.journal.add(entry);
                let reply = rewrite::reply(reply.map_err(lost)?, kind, |node| self.port_of(node))?;
                // A client that has left may have sent more than it waited for, and the broker should still get it.
                let _ = write_frame(&mut to_client, &reply).await;
            }
        };
        tokio::try_join!(requests, replies).map(drop)
    }

    async fn admit(&self, request: &Bytes) -> Result<Kind, TapError> {
        let config = &self.cluster.config;
        let kind = Kind::of_request(request).map_err(TapError::Unreadable)?;
        if kind.api.is(ApiKey::SaslHandshake) {
            return Err(TapError::WantsSasl);
        }
        if config.read_only {
            let access = Access::whole(Role::Admin).into();
            Policy { read_only: true, auth: self.cluster.auth(), access }.admit(request, &self.cluster).await?;
        }
        Ok(kind)
    }
}

/// Why a tapped connection ended.
#[derive(Debug, thiserror::Error)]
enum TapError {
    #[error("from the client: {0}")]
    Client(io::Error),
    #[error("the client's request cannot be read {0}")]
    Unreadable(Box<kwire_shared::wire::Fault>),
    #[error("the client wants SASL: set it to PLAINTEXT, since tap signs in")]
    WantsSasl,
    #[error(transparent)]
    Denied(#[from] crate::policy::Denial),
    #[error("{0}")]
    Broker(String),
    #[error("the broker closed the connection")]
    Closed,
    #[error(transparent)]
    Rewrite(#[from] rewrite::RewriteError),
}
