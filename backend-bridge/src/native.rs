//! The shared client over TCP, for the command line. It runs on a tokio `LocalSet`.

use std::{rc::Rc, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{FutureExt, StreamExt, future::LocalBoxFuture, sink, stream};
use kwire_shared::{
    bridge::Auth,
    client::{Client, Error, Event, HttpReply, HttpRequest, Link, Target, Transport},
    effect::{connect::Endpoint, registry},
};
use tokio::time::Instant;

use crate::{
    config::ClusterConfig,
    upstream::{Cluster, ConnectLinks, ServiceLink, Upstream, read_frame, registry_answer, write_frame},
};

/// A client that dials brokers over TCP. It has to run in a `tokio::task::LocalSet`.
pub fn client(config: ClusterConfig) -> Client {
    Reach::of(&Cluster::new(config)).client()
}

/// A cluster, and the services beside it.
#[derive(Clone)]
pub(crate) struct Reach {
    pub cluster: Arc<Cluster>,
    pub connect: ConnectLinks,
    pub registry: Option<Arc<ServiceLink>>,
}

impl Reach {
    /// With no services.
    pub fn of(cluster: &Cluster) -> Self {
        Self { cluster: Arc::new(cluster.twin()), connect: ConnectLinks::default(), registry: None }
    }

    /// As [`client`], which can also call the services.
    pub fn client(self) -> Client {
        let Self { cluster, connect, registry } = self;
        Client::new(Rc::new(Tcp { cluster, connect, registry, started: Instant::now() }))
    }
}

/// The time, in milliseconds since 1970.
pub fn unix_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

struct Tcp {
    cluster: Arc<Cluster>,
    connect: ConnectLinks,
    registry: Option<Arc<ServiceLink>>,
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
        if let (None, Some(registry)) = (&request.connect, &self.registry) {
            return Box::pin(call_registry(registry.clone(), request));
        }
        let links = self.connect.clone();
        Box::pin(async move {
            let link = request.connect.as_ref().and_then(|name| links.get(name));
            let unreachable = || Error::Invalid("that service cannot be reached from here".into());
            let (link, endpoint) = link.zip(Endpoint::of(request.method, &request.path)).ok_or_else(unreachable)?;
            if endpoint.purpose.writes() && link.is_read_only() {
                return Err(Error::Invalid("this Connect cluster is read-only here".into()));
            }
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

async fn call_registry(link: Arc<ServiceLink>, request: HttpRequest) -> Result<HttpReply, Error> {
    let endpoint = registry::Endpoint::of(request.method, &request.path).ok_or(Error::Missing)?;
    if endpoint.writes && link.access.read_only {
        return Err(Error::Invalid("this schema registry is read-only here".into()));
    }
    Ok(match link.send(request.method, &endpoint.path, request.body.as_ref()).await {
        Ok(reply) => registry_answer(request.method, reply),
        Err(why) => HttpReply::new(502, None, format!("the schema registry {why}")),
    })
}
