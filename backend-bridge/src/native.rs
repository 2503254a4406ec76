//! The shared client over TCP, for the command line. It runs on a tokio `LocalSet`.

use std::{rc::Rc, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{FutureExt, StreamExt, future::LocalBoxFuture, sink, stream};
use kwire_shared::{
    bridge::Auth,
    client::{Client, Error, Event, HttpReply, HttpRequest, Link, Target, Transport},
    effect::connect::Endpoint,
};
use tokio::time::Instant;

use crate::{
    config::ClusterConfig,
    upstream::{Cluster, ConnectLinks, Upstream, read_frame, write_frame},
};

/// A client that dials brokers over TCP. It has to run in a `tokio::task::LocalSet`.
pub fn client(config: ClusterConfig) -> Client {
    Reach::of(&Cluster::new(config)).client()
}

/// A cluster, and the Connect clusters beside it.
#[derive(Clone)]
pub(crate) struct Reach {
    pub cluster: Arc<Cluster>,
    pub connect: ConnectLinks,
}

impl Reach {
    /// With no Connect.
    pub fn of(cluster: &Cluster) -> Self {
        Self { cluster: Arc::new(cluster.twin()), connect: ConnectLinks::default() }
    }

    /// As [`client`], which can also read the connectors.
    pub fn client(self) -> Client {
        let Self { cluster, connect } = self;
        Client::new(Rc::new(Tcp { cluster, connect, started: Instant::now() }))
    }
}

/// The time, in milliseconds since 1970.
pub fn unix_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

struct Tcp {
    cluster: Arc<Cluster>,
    connect: ConnectLinks,
    started: Instant,
}

impl Transport for Tcp {
    fn connect(&self, target: Target) -> LocalBoxFuture<'static, Result<Link, Error>> {
        let cluster = self.cluster.clone();
        Box::pin(async move {
            let Upstream { socket, node, expires, .. } = cluster.connect(target).await?;
            let (reader, writer) = tokio::io::split(socket);
            let frames = sink::unfold(writer, async |mut writer, frame: Bytes| {
                write_frame(&mut writer, &frame).await.map(|()| writer).map_err(drop)
            });
            let events = stream::unfold(reader, async |mut reader| {
                let lost = |error| Event::Closed(Error::Lost(crate::upstream::hang_up(&error)));
                Some((read_frame(&mut reader).await.map_or_else(lost, Event::Frame), reader))
            });
            Ok(Link {
                node,
                needs_sign_in: cluster.auth() == Auth::Personal,
                lifetime: expires.map(|at| at.saturating_duration_since(Instant::now())),
                frames: Box::pin(frames),
                events: events.boxed_local(),
            })
        })
    }

    fn call(&self, request: HttpRequest) -> LocalBoxFuture<'static, Result<HttpReply, Error>> {
        let links = self.connect.clone();
        Box::pin(async move {
            let link = request.connect.as_ref().and_then(|name| links.get(name));
            let unreachable = || Error::Invalid("that service cannot be reached from here".into());
            let (link, endpoint) = link.zip(Endpoint::of(request.method, &request.path)).ok_or_else(unreachable)?;
            let reply = async { link.send(&link.prepare(request.method, endpoint, request.body).await?).await };
            Ok(match reply.await {
                Ok(json) => HttpReply::new(200, None, json.to_string()),
                Err(failure) => HttpReply::new(failure.status.as_u16(), failure.is_absent.then_some(404), failure.why),
            })
        })
    }

    fn connect_names(&self) -> Vec<String> {
        self.connect.keys().cloned().collect()
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn unix_ms(&self) -> i64 {
        unix_ms()
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        tokio::time::sleep(duration).boxed_local()
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        tokio::task::spawn_local(task);
    }
}
