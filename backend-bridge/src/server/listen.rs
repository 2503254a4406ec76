//! Accepts connections, with or without TLS, until a signal says to stop.

use std::{io, net::IpAddr, sync::Arc, time::Duration};

use axum::Router;
use hyper::{
    Request, Uri,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    select,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use super::Bridge;
use crate::{relay::DRAIN, upstream::Socket};

/// For a TLS handshake, and for a request's headers.
const PATIENCE: Duration = Duration::from_secs(30);

/// The other end of the TCP connection, which may be a proxy.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub async fn until_stopped(listener: TcpListener, routes: Router, bridge: Arc<Bridge>) -> io::Result<()> {
    let accepting = async {
        loop {
            match listener.accept().await {
                Ok((tcp, peer)) => {
                    drop(tokio::spawn(converse(tcp, Peer(peer.ip().to_canonical()), routes.clone(), bridge.clone())))
                }
                // Out of file descriptors, most likely. Those in use will come free.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    };
    select! { stopped = signal() => stopped?, () = accepting => {} }
    drop(listener);
    bridge.stopping.cancel();
    bridge.tasks.close();
    select! { _ = timeout(DRAIN + Duration::from_secs(1), bridge.tasks.wait()) => Ok(()), again = signal() => again }
}

async fn signal() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        select! { _ = terminate.recv() => Ok(()), interrupted = tokio::signal::ctrl_c() => interrupted }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}

async fn converse(tcp: TcpStream, peer: Peer, routes: Router, bridge: Arc<Bridge>) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    let stream: Socket = match bridge.hosting.https.clone() {
        Some(config) => Box::new(timeout(PATIENCE, Box::pin(TlsAcceptor::from(config).accept(tcp))).await??),
        None => Box::new(tcp),
    };
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        if let Some(inner) = without_base(request.uri(), bridge.hosting.base()) {
            *request.uri_mut() = inner;
        }
        routes.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    select! {
        served = builder.serve_connection(TokioIo::new(stream), service).with_upgrades() => served.map_err(io::Error::other),
        () = bridge.stopping.cancelled() => Ok(()),
    }
}

/// A proxy may pass the base path on or take it off, and both work.
fn without_base(uri: &Uri, base: &str) -> Option<Uri> {
    let rest =
        uri.path().strip_prefix(base.trim_end_matches('/')).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    let query = uri.query().map_or(String::new(), |query| format!("?{query}"));
    format!("/{}{query}", rest.trim_start_matches('/')).parse().ok()
}
