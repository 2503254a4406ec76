//! The shared client over TCP, for the command line. It runs on a tokio `LocalSet`.

use std::{rc::Rc, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{FutureExt, StreamExt, future::LocalBoxFuture, sink, stream};
use kwire_shared::{
    bridge::Auth,
    client::{Client, Error, Event, Link, Target, Transport},
};
use tokio::time::Instant;

use crate::{
    config::ClusterConfig,
    upstream::{Cluster, Upstream, read_frame, write_frame},
};

/// A client that dials brokers over TCP. It has to run in a `tokio::task::LocalSet`.
pub fn client(config: ClusterConfig) -> Client {
    Client::new(Rc::new(Tcp { cluster: Arc::new(Cluster::new(config)), started: Instant::now() }))
}

/// The time, in milliseconds since 1970.
pub fn unix_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

struct Tcp {
    cluster: Arc<Cluster>,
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
                needs_sign_in: cluster.config.auth() == Auth::Personal,
                lifetime: expires.map(|at| at.saturating_duration_since(Instant::now())),
                frames: Box::pin(frames),
                events: events.boxed_local(),
            })
        })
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
