//! The shared client over the bridge's WebSockets.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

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
    bridge::{Auth, Control},
    client::{
        Cause, ERROR_CODE_HEADER, Error, Event, HttpReply, HttpRequest, Link, SieveLine, SievedLink, Target, Transport,
    },
    records::sieve::{Order, Report},
};

use crate::platform::{browser, router};

pub struct Bridge {
    pub cluster: String,
    pub connect_names: Vec<String>,
}

/// The text messages about the sieve on one socket.
struct Sieving {
    socket: web_sys::WebSocket,
    /// Each comes just before its reply.
    reports: RefCell<BTreeMap<i32, Report>>,
}

impl SieveLine for Sieving {
    fn order(&self, order: &Order) {
        // If the socket is closed, the Fetch that follows says so.
        let _ = self.socket.send_with_str(&serde_json::to_string(order).unwrap_or_default());
    }

    fn take_report(&self, correlation_id: i32) -> Option<Report> {
        self.reports.borrow_mut().remove(&correlation_id)
    }
}

impl Sieving {
    /// The reports of searches that were cancelled are never taken.
    const MAX_REPORTS: usize = 16;

    /// Gives whether the message was a report.
    fn take_in(&self, message: &Result<Message, WebSocketError>) -> bool {
        let Ok(Message::Text(text)) = message else { return false };
        let Ok(report) = serde_json::from_str::<Report>(text) else { return false };
        let mut reports = self.reports.borrow_mut();
        if reports.len() == Self::MAX_REPORTS {
            reports.pop_first();
        }
        reports.insert(report.correlation_id, report);
        true
    }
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
            let has_sieve = serde_json::from_str::<serde_json::Value>(&first).is_ok_and(|hello| hello["sieve"] == true);
            let sieving = Rc::new(Sieving { socket: raw.clone(), reports: RefCell::default() });
            let line = has_sieve.then(|| sieving.clone() as Rc<dyn SieveLine>);
            let others = socket.filter(move |message| ready(!sieving.take_in(message)));
            let link = Link {
                node,
                needs_sign_in: auth == Auth::Personal,
                lifetime: expires_in_ms.map(Duration::from_millis),
                frames: Box::pin(sink::unfold(raw, |raw, frame: Bytes| {
                    ready(raw.send_with_u8_array(&frame).map(|()| raw).map_err(drop))
                })),
                events: others.filter_map(|message| ready(event(message))).boxed_local(),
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

fn event(message: Result<Message, WebSocketError>) -> Option<Event> {
    Some(match message {
        Ok(Message::Bytes(frame)) => Event::Frame(frame.into()),
        Ok(Message::Text(text)) => match serde_json::from_str(&text).ok()? {
            Control::Refused { correlation_id, reason } => Event::Refused { correlation_id, reason },
            Control::Error { cause: cause @ Cause::Expiring, message } => {
                Event::Closed(Error::unreachable(cause, message))
            }
            Control::Error { message, .. } => Event::Closed(Error::Lost(message)),
            Control::Hello { .. } => return None,
        },
        Err(_) => Event::Closed(Error::Lost("the connection to the bridge was lost".into())),
    })
}

/// A browser does not say why a WebSocket was refused, so this asks.
pub async fn has_sign_in_ended() -> bool {
    let reply = gloo_net::http::Request::get(&router::bridge("api/clusters")).send().await;
    reply.is_ok_and(|reply| reply.status() == 401)
}
