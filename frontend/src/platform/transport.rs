//! The shared client over the bridge's WebSockets.

use std::{rc::Rc, time::Duration};

use bytes::Bytes;
use futures::{
    FutureExt, StreamExt, TryFutureExt,
    future::{LocalBoxFuture, ready},
    sink,
};
use gloo_net::{
    http::RequestBuilder,
    websocket::{Message, WebSocketError, futures::WebSocket},
};
use kwire_shared::{
    bridge::{Auth, Control, Sieving},
    client::{
        Cause, ERROR_CODE_HEADER, Error, Event, HttpReply, HttpRequest, Link, SieveLine, SievedLink, Target, Transport,
    },
};

use crate::platform::{browser, router};

pub struct Bridge {
    pub cluster: String,
    pub connect_names: Vec<String>,
}

impl Transport for Bridge {
    fn connect(&self, target: Target) -> LocalBoxFuture<'static, Result<Link, Error>> {
        Box::pin(self.connect_with_sieve(target).map_ok(|(link, _)| link))
    }

    fn connect_with_sieve(&self, target: Target) -> LocalBoxFuture<'static, Result<SievedLink, Error>> {
        let url = router::bridge_socket(&format!("ws/{}/{target}", self.cluster));
        Box::pin(async move {
            let no_bridge = || Error::unreachable(Cause::Bridge, "the kwire bridge cannot be reached");
            // Frames are sent on the raw socket, since gloo would make each a Blob, which is read back asynchronously.
            let raw = web_sys::WebSocket::new(&url).map_err(|_| no_bridge())?;
            let mut socket = WebSocket::try_from(raw.clone()).map_err(|_| no_bridge())?;
            let Some(Ok(Message::Text(first))) = socket.next().await else {
                let has_ended = has_sign_in_ended().await;
                return Err(if has_ended {
                    Error::unreachable(Cause::Bridge, "your sign-in has ended")
                } else {
                    no_bridge()
                });
            };
            let (node, auth, expires_in_ms) = match serde_json::from_str(&first) {
                Ok(Control::Hello { node, auth, expires_in_ms, .. }) => (node, auth, expires_in_ms),
                Ok(Control::Error { cause, message }) => return Err(Error::unreachable(cause, message)),
                _ => {
                    return Err(Error::unreachable(Cause::Bridge, "the bridge is of another version: reload the page"));
                }
            };
            let own = raw.clone();
            // If the socket is closed, the Fetch that follows says so.
            let sieving = Rc::new(Sieving::new(move |order| drop(own.send_with_str(&order))));
            let line = Sieving::is_offered(&first).then(|| sieving.clone() as Rc<dyn SieveLine>);
            let link = Link {
                node,
                needs_sign_in: auth == Auth::Personal,
                lifetime: expires_in_ms.map(Duration::from_millis),
                frames: Box::pin(sink::unfold(raw, |raw, frame: Bytes| {
                    ready(raw.send_with_u8_array(&frame).map(|()| raw).map_err(drop))
                })),
                events: socket.filter_map(move |message| ready(event(message, &sieving))).boxed_local(),
            };
            Ok((link, line))
        })
    }

    fn call(&self, request: HttpRequest) -> LocalBoxFuture<'static, Result<HttpReply, Error>> {
        let service = request.connect.as_ref().map_or("registry".into(), |name| format!("connect/{name}"));
        let url = router::bridge(&format!("api/clusters/{}/{service}/{}", self.cluster, request.path));
        let builder = RequestBuilder::new(&url).method(request.method.name().parse().unwrap_or_default());
        Box::pin(async move {
            let lost = |_| Error::Lost("the connection to the bridge was lost".into());
            let sent = if let Some(json) = &request.body { builder.json(json) } else { builder.build() };
            let reply = sent.map_err(lost)?.send().await.map_err(lost)?;
            let code = reply.headers().get(ERROR_CODE_HEADER).and_then(|code| code.parse().ok());
            Ok(HttpReply::new(reply.status(), code, reply.text().await.map_err(lost)?))
        })
    }

    fn connect_names(&self) -> Vec<String> {
        self.connect_names.clone()
    }

    fn now(&self) -> Duration {
        Duration::from_secs_f64(leptos::prelude::window().performance().map_or(0.0, |clock| clock.now()) / 1000.0)
    }

    fn unix_ms(&self) -> i64 {
        browser::unix_ms()
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        gloo_timers::future::sleep(duration.min(Duration::from_secs(86_400))).boxed_local()
    }

    fn spawn(&self, task: LocalBoxFuture<'static, ()>) {
        wasm_bindgen_futures::spawn_local(task);
    }
}

fn event(message: Result<Message, WebSocketError>, sieving: &Sieving) -> Option<Event> {
    match message {
        Ok(Message::Bytes(frame)) => Some(Event::Frame(frame.into())),
        Ok(Message::Text(text)) => sieving.hear(&text),
        Err(_) => Some(Event::Closed(Error::Lost("the connection to the bridge was lost".into()))),
    }
}

/// A browser does not say why a WebSocket was refused, so this asks.
pub async fn has_sign_in_ended() -> bool {
    let reply = gloo_net::http::Request::get(&router::bridge("api/clusters")).send().await;
    reply.is_ok_and(|reply| reply.status() == 401)
}
