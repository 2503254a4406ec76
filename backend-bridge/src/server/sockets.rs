//! Upgrades to WebSockets, and the limits on them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Extension,
    body::Body,
    extract::{Path, Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures::FutureExt;
use hyper_util::rt::TokioIo;
use kwire_shared::client::{Cause, Target};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::server::create_response_with_body,
        protocol::{self, WebSocketConfig, frame::coding::CloseCode},
    },
};

use super::{Bridge, Refusal, Shared, access::Guest};
use crate::{
    auth::Caller,
    config::Limits,
    policy::Policy,
    relay::{
        Browser, Ending, Relay, Traffic,
        meter::{Budget, Meter, Metered},
    },
};

pub struct Sockets {
    /// By user, or by address where there is no sign-in.
    open: Mutex<HashMap<String, usize>>,
    pub budget: Arc<Budget>,
    pub traffic: Arc<Traffic>,
}

impl Sockets {
    pub fn new(limits: Limits) -> Self {
        Self {
            open: Mutex::default(),
            budget: Arc::new(Budget { limit: limits.buffered_bytes, used: 0.into() }),
            traffic: Arc::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.open().values().sum()
    }

    fn open(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One of a user's sockets.
struct Seat(Arc<Bridge>, String);

impl Seat {
    fn take(bridge: &Arc<Bridge>, user: String) -> Option<Self> {
        let mut open = bridge.sockets.open();
        let count = open.entry(user.clone()).or_default();
        (*count < bridge.hosting.limits.sockets_per_user).then(|| {
            *count += 1;
            Self(bridge.clone(), user)
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut open = self.0.sockets.open();
        if let Some(count @ 2..) = open.remove(&self.1) {
            open.insert(std::mem::take(&mut self.1), count - 1);
        }
    }
}

pub async fn broker(
    State(bridge): Shared,
    Extension(caller): Extension<Caller>,
    Path((name, node)): Path<(String, String)>,
    request: Request,
) -> Result<Response, Refusal> {
    let Guest { cluster, access, audit } = bridge.enter(&name, &caller)?;
    let target = match node.parse() {
        Ok(id @ 0..) => Target::Node(id),
        _ if node == "any" => Target::Any,
        _ => return Err((StatusCode::NOT_FOUND, "a node is a broker id, or \"any\"\n".into())),
    };
    let (response, accepted) = upgrade(&bridge, request)?;
    bridge.tasks.clone().spawn(async move {
        let Some(mut browser) = accepted.await else { return };
        let Some(_seat) = Seat::take(&bridge, caller.name().map_or_else(|| caller.address.to_string(), String::from))
        else {
            let reason = format!(
                "you have {} sockets open, which is the limit. Close some tabs",
                bridge.hosting.limits.sockets_per_user
            );
            audit.note("refused", serde_json::json!({"reason": reason}));
            return Box::pin(Ending::new(Cause::Bridge, CloseCode::Policy, reason).tell(&mut browser)).await;
        };
        let relay = Relay {
            policy: Policy { read_only: cluster.config.read_only, auth: cluster.auth(), access },
            masking: bridge.maskings[&name].clone(),
            is_signed_in: caller.session.is_some(),
            meter: browser.get_ref().meter.clone(),
            traffic: bridge.sockets.traffic.clone(),
            last_call: last_call(bridge, caller).boxed().shared(),
            cluster,
            audit,
        };
        relay.run(browser, target).await;
    });
    Ok(response)
}

async fn last_call(bridge: Arc<Bridge>, caller: Caller) -> &'static str {
    let ended = async {
        match &caller.session {
            Some(session) => bridge.door.sessions.ended(session).await,
            None => std::future::pending().await,
        }
    };
    tokio::select! { () = bridge.stopping.cancelled() => "the bridge is stopping", () = ended => "your sign-in has ended" }
}

pub async fn tap(State(bridge): Shared, request: Request) -> Result<Response, Refusal> {
    let tap = bridge.tap.clone().ok_or((StatusCode::NOT_FOUND, "this is not kwire tap\n".to_owned()))?;
    let (response, accepted) = upgrade(&bridge, request)?;
    tokio::spawn(async move {
        if let Some(browser) = accepted.await {
            tap.show(browser).await;
        }
    });
    Ok(response)
}

fn upgrade(
    bridge: &Bridge,
    mut request: Request,
) -> Result<(Response, impl Future<Output = Option<Browser>> + use<>), Refusal> {
    let response = create_response_with_body(&request, Body::empty)
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("expected a WebSocket upgrade: {error}\n")))?;
    let (upgraded, meter, limit) = (
        hyper::upgrade::on(&mut request),
        Meter::new(bridge.sockets.budget.clone()),
        Some(bridge.hosting.limits.request_bytes),
    );
    let config = WebSocketConfig::default()
        .read_buffer_size(4 << 10)
        .write_buffer_size(0)
        .max_message_size(limit)
        .max_frame_size(limit);
    Ok((response.into_response(), async move {
        let stream = Metered { stream: TokioIo::new(upgraded.await.ok()?), meter };
        Some(WebSocketStream::from_raw_socket(stream, protocol::Role::Server, Some(config)).await)
    }))
}
