//! The shared client over a bridge's WebSockets.

use std::{rc::Rc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures::{
    FutureExt, SinkExt, StreamExt, TryFutureExt,
    channel::mpsc,
    future::{LocalBoxFuture, ready},
    stream,
};
use kwire_shared::{
    bridge::{Auth, Control, Sieving},
    client::{Error, Event, HttpReply, HttpRequest, Link, SieveLine, SievedLink, Target, Transport},
    text::path_segment,
    wire::frame::MAX_FRAME_BYTES,
};
use reqwest::{Method, StatusCode, Upgraded};
use tokio::time::Instant;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Message,
        protocol::{Role, WebSocketConfig},
    },
};

use super::{Remote, unreachable, with_json};

pub struct Sockets {
    remote: Remote,
    connect_names: Vec<String>,
    started: Instant,
}

impl Sockets {
    pub fn new(remote: Remote, connect_names: Vec<String>) -> Self {
        Self { remote, connect_names, started: Instant::now() }
    }
}

/// By the HTTP client, so that the socket has the same proxy and the same trust as every other request.
async fn open(Remote { bridge, cluster }: &Remote, target: Target) -> Result<WebSocketStream<Upgraded>, Error> {
    let mut key = [0; 16];
    getrandom::fill(&mut key).map_err(unreachable)?;
    let request = bridge
        .request(Method::GET, &format!("ws/{}/{target}", path_segment(cluster)))
        .header("connection", "upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", BASE64_STANDARD.encode(key));
    let failed = |error: reqwest::Error| unreachable(crate::http::Unreachable::from(error));
    let reply = request.send().await.map_err(failed)?;
    if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(bridge.refusal(reply.status(), &reply.bytes().await.unwrap_or_default()));
    }
    let limits = WebSocketConfig::default()
        .max_message_size(Some(MAX_FRAME_BYTES + 4))
        .max_frame_size(Some(MAX_FRAME_BYTES + 4));
    Ok(WebSocketStream::from_raw_socket(reply.upgrade().await.map_err(failed)?, Role::Client, Some(limits)).await)
}

async fn link(remote: Remote, target: Target) -> Result<SievedLink, Error> {
    let (writer, mut reader) = open(&remote, target).await?.split();
    let Some(Ok(Message::Text(first))) = reader.next().await else { return Err(unreachable("it hung up")) };
    let (node, auth, expires_in_ms) = match serde_json::from_str(&first) {
        Ok(Control::Hello { node, auth, expires_in_ms, .. }) => (node, auth, expires_in_ms),
        Ok(Control::Error { cause, message }) => return Err(Error::unreachable(cause, message)),
        _ => return Err(unreachable("it is of another version")),
    };
    // One queue, so that an order for the sieve goes out before its Fetch.
    let (frames, queued) = mpsc::unbounded();
    tokio::task::spawn_local(queued.map(Ok).forward(writer));
    let orders = frames.clone();
    let sieving = Rc::new(Sieving::new(move |order| drop(orders.unbounded_send(Message::text(order)))));
    let line = Sieving::is_offered(&first).then(|| sieving.clone() as Rc<dyn SieveLine>);
    let lost = || Event::Closed(Error::Lost("the connection to the bridge was lost".into()));
    let event = move |message| match message {
        Ok(Message::Binary(frame)) => Some(Event::Frame(frame)),
        Ok(Message::Text(text)) => sieving.hear(&text),
        Ok(_) => None,
        Err(_) => Some(lost()),
    };
    let link = Link {
        node,
        needs_sign_in: auth == Auth::Personal,
        lifetime: expires_in_ms.map(Duration::from_millis),
        frames: Box::pin(frames.sink_map_err(drop).with(|frame: Bytes| ready(Ok(Message::Binary(frame))))),
        events: reader.filter_map(move |message| ready(event(message))).chain(stream::iter([lost()])).boxed_local(),
    };
    Ok((link, line))
}

impl Transport for Sockets {
    fn connect(&self, target: Target) -> LocalBoxFuture<'static, Result<Link, Error>> {
        Box::pin(self.connect_with_sieve(target).map_ok(|(link, _)| link))
    }

    fn connect_with_sieve(&self, target: Target) -> LocalBoxFuture<'static, Result<SievedLink, Error>> {
        Box::pin(link(self.remote.clone(), target))
    }

    fn call(&self, call: HttpRequest) -> LocalBoxFuture<'static, Result<HttpReply, Error>> {
        let (remote, method) = (self.remote.clone(), call.method.name().parse().unwrap_or_default());
        let service = call.connect.as_ref().map_or("registry".into(), |name| format!("connect/{name}"));
        let request = call.body.iter().fold(remote.request(method, &format!("{service}/{}", call.path)), with_json);
        Box::pin(async move { remote.pass_on(request).await })
    }

    fn connect_names(&self) -> Vec<String> {
        self.connect_names.clone()
    }

    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn unix_ms(&self) -> i64 {
        crate::native::unix_ms()
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        tokio::time::sleep(duration).boxed_local()
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        tokio::task::spawn_local(task);
    }
}
