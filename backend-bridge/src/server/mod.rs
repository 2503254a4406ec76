//! The bridge's HTTP routes.

mod guard;
mod registry;
mod site;

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, Request, State},
    http::StatusCode,
    middleware,
    response::{IntoResponse, Response},
    routing::get,
    serve::ListenerExt,
};
pub use guard::{Guard, Origin};
use hyper_util::rt::TokioIo;
use kwire_shared::{
    bridge::{Clusters, Diagnosis},
    client::Target,
};
use tokio::net::TcpListener;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{handshake::server::create_response_with_body, protocol::Role},
};

use crate::{doctor, relay, tap::Tap, upstream::Cluster};

type Shared = State<Arc<[Arc<Cluster>]>>;
type Refusal = (StatusCode, String);

/// Serves until the process is asked to stop.
pub async fn serve(
    listener: TcpListener,
    clusters: Vec<Arc<Cluster>>,
    guard: Guard,
    tap: Option<Arc<Tap>>,
) -> std::io::Result<()> {
    let listing = Clusters {
        clusters: clusters.iter().map(|cluster| cluster.config.info()).collect(),
        tap: tap.as_ref().map(|tap| tap.address.to_string()),
    };
    let watch = async |request: Request| {
        let tap = tap.ok_or((StatusCode::NOT_FOUND, "this is not kwire tap\n".to_owned()))?;
        upgrade(request, move |socket| async move { tap.show(socket).await })
    };
    let routes = Router::new()
        .route("/api/clusters", get(Json(listing)))
        .route("/api/tap", get(watch))
        .route("/api/clusters/{cluster}/diagnosis", get(diagnosis))
        .route("/api/clusters/{cluster}/registry/schemas/ids/{id}", get(registry::schema))
        .route("/api/clusters/{cluster}/registry/subjects/{subject}/versions/{version}", get(registry::version))
        .route("/ws/{cluster}/{node}", get(socket))
        .with_state(Arc::from(clusters))
        .route("/static/{build}/{*name}", get(site::file))
        .fallback(get(site::index))
        .layer(middleware::from_fn_with_state(Arc::new(guard), guard::check))
        .route("/healthz", get("ok\n"));
    let listener = listener.tap_io(|tcp| drop(tcp.set_nodelay(true)));
    tokio::select! {
        served = axum::serve(listener, routes) => served,
        stopped = tokio::signal::ctrl_c() => stopped,
    }
}

async fn diagnosis(clusters: Shared, Path(name): Path<String>) -> Result<Json<Diagnosis>, Refusal> {
    Ok(Json(doctor::diagnose(&*find(&clusters, &name)?).await))
}

async fn socket(
    clusters: Shared,
    Path((name, node)): Path<(String, String)>,
    request: Request,
) -> Result<Response, Refusal> {
    let cluster = find(&clusters, &name)?;
    let target = match node.parse() {
        Ok(id @ 0..) => Target::Node(id),
        _ if node == "any" => Target::Any,
        _ => return Err((StatusCode::NOT_FOUND, "a node is a broker id, or \"any\"\n".into())),
    };
    upgrade(request, move |socket| async move { relay::run(socket, &cluster, target).await })
}

pub type Browser = WebSocketStream<TokioIo<hyper::upgrade::Upgraded>>;

fn upgrade<F>(request: Request, talk: impl FnOnce(Browser) -> F + Send + 'static) -> Result<Response, Refusal>
where
    F: Future<Output = ()> + Send,
{
    let response = create_response_with_body(&request, Body::empty)
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("expected a WebSocket upgrade: {error}\n")))?;
    tokio::spawn(async move {
        if let Ok(stream) = hyper::upgrade::on(request).await {
            talk(
                WebSocketStream::from_raw_socket(TokioIo::new(stream), Role::Server, Some(relay::socket_config()))
                    .await,
            )
            .await;
        }
    });
    Ok(response.into_response())
}

fn find(clusters: &[Arc<Cluster>], name: &str) -> Result<Arc<Cluster>, Refusal> {
    let found = clusters.iter().find(|cluster| cluster.config.name == name);
    found.cloned().ok_or((StatusCode::NOT_FOUND, "there is no such cluster\n".into()))
}
