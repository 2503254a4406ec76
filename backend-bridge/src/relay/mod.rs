//! Carries frames between one WebSocket and one broker connection.
//!
//! It holds one request and one piece of a reply at a time, so a slow side slows the other and nothing piles up here.

pub mod meter;
mod replies;
mod sieve;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use futures::{
    FutureExt, SinkExt, Stream, StreamExt,
    future::{BoxFuture, Shared},
};
use kwire_shared::{
    bridge::Control,
    client::{Cause, Target},
    effect::scope,
    schema::{ApiKey, Direction},
    wire::{Kind, frame},
};
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    select,
    sync::mpsc,
    time::{Instant, sleep, timeout},
};
use tokio_tungstenite::tungstenite::{
    Error as SocketError, Message,
    error::CapacityError,
    protocol::{CloseFrame, frame::coding::CloseCode},
};

use self::{
    meter::{Meter, Metered},
    sieve::{Orders, Sifting},
};
use crate::{
    audit_log::{AuditWriter, Intent},
    masks::Masking,
    policy::{Denial, Policy},
    upstream::{Cluster, Upstream, hang_up, write_frame},
};

/// Past this many unanswered requests, the browser's next one waits in its socket.
const MAX_IN_FLIGHT: usize = 256;
/// How long replies that are still due may hold up a socket that is ending.
pub const DRAIN: Duration = Duration::from_secs(30);
/// With a sign-in, a socket is replaced this often. That checks the cookie again, on whichever bridge it reaches.
const RECHECK: Duration = Duration::from_secs(300);

/// A socket to a browser.
pub type Browser = tokio_tungstenite::WebSocketStream<Metered<hyper_util::rt::TokioIo<hyper::upgrade::Upgraded>>>;

pub struct Relay {
    pub cluster: Arc<Cluster>,
    pub policy: Policy,
    pub masking: Arc<Masking>,
    pub is_signed_in: bool,
    pub audit: AuditWriter,
    pub meter: Arc<Meter>,
    pub traffic: Arc<Traffic>,
    /// Gives the reason when no more requests are to be taken.
    pub last_call: Shared<BoxFuture<'static, &'static str>>,
}

/// Totals since the start, for `/metrics`.
#[derive(Default)]
pub struct Traffic {
    pub forwarded: AtomicU64,
    pub refused: AtomicU64,
    pub bytes_up: AtomicU64,
    pub bytes_down: AtomicU64,
}

impl Traffic {
    fn count_down(&self, bytes: usize) {
        self.bytes_down.fetch_add(bytes as u64, Relaxed);
    }
}

/// What the browser is owed, in the order in which it asked.
enum PendingReply {
    Reply(Kind, Option<Box<Intent>>, Option<Box<Sifting>>),
    Refusal(Control),
    End(Ending),
}

pub struct Ending {
    cause: Cause,
    code: CloseCode,
    message: String,
    /// No text can be sent between the fragments of a reply.
    is_mid_message: bool,
}

impl Ending {
    pub fn new(cause: Cause, code: CloseCode, message: impl Into<String>) -> Self {
        Self { cause, code, message: message.into(), is_mid_message: false }
    }

    fn broker(message: String) -> Self {
        Self::new(Cause::Network, CloseCode::Error, message)
    }

    /// Tells the browser why, and closes.
    pub async fn tell(self, browser: &mut Browser) {
        let Self { cause, code, message, is_mid_message } = self;
        let _ = timeout(Duration::from_secs(5), async {
            let reason = message[..message.floor_char_boundary(123)].into();
            if !is_mid_message {
                browser.send(said(&Control::Error { cause, message })).await?;
            }
            browser.close(Some(CloseFrame { code, reason })).await?;
            // Hanging up on unread bytes resets the connection, which could cost the browser the reason.
            let stream = &mut browser.get_mut().stream;
            stream.shutdown().await?;
            tokio::io::copy(stream, &mut tokio::io::sink()).await?;
            Ok::<_, SocketError>(())
        })
        .await;
    }
}

impl Relay {
    pub async fn run(self, mut browser: Browser, target: Target) {
        // Boxed, since dialling takes far more room than an idle socket should keep.
        let ending = match Box::pin(self.cluster.connect(target)).await {
            Ok(upstream) => self.carry(&mut browser, upstream).await,
            Err(failure) => Some(Ending::new(failure.cause, CloseCode::Error, failure.message)),
        };
        match ending {
            Some(ending) => Box::pin(ending.tell(&mut browser)).await,
            None => drop(timeout(Duration::from_secs(5), browser.flush()).await),
        }
    }

    /// `None` when the browser has gone.
    async fn carry(&self, browser: &mut Browser, upstream: Upstream) -> Option<Ending> {
        let Upstream { socket, node, expires, is_bootstrap } = upstream;
        let Policy { read_only, auth, ref access } = self.policy;
        let lifetime = expires
            .map(|at| at.saturating_duration_since(Instant::now()))
            .into_iter()
            .chain(self.is_signed_in.then_some(RECHECK))
            .min();
        let mut hello = serde_json::json!(Control::Hello {
            node,
            read_only,
            auth,
            expires_in_ms: lifetime.map(|it| it.as_millis() as u64)
        });
        hello["sieve"] = true.into();
        if let Some(role) = access.role.filter(|_| self.is_signed_in) {
            hello["role"] = role.name().into();
        }
        browser.send(Message::text(hello.to_string())).await.ok()?;

        let (to_browser, from_browser) = browser.split();
        let (from_broker, to_broker) = tokio::io::split(socket);
        let (owe, owed) = mpsc::channel(MAX_IN_FLIGHT);
        let last_call = async {
            select! {
                reason = self.last_call.clone() => reason,
                () = sleep(lifetime.unwrap_or_default() / 6 * 5), if lifetime.is_some() => "the session is ending",
            }
        }
        .shared();
        let upward = async {
            let ending = self.requests(from_browser, to_broker, last_call.clone(), &owe).await?;
            let _ = timeout(DRAIN, owe.send(PendingReply::End(ending))).await;
            sleep(DRAIN).await;
            Some(())
        };
        let late = || Ending {
            is_mid_message: true,
            ..Ending::broker("the broker did not answer before the socket had to close".into())
        };
        select! {
            drained = upward => drained.map(|()| late()),
            ending = replies::carry(self, from_broker, to_browser, owed, is_bootstrap) => ending,
            // A browser that reads nothing cannot keep its socket past the end of its session.
            () = last_call.clone().then(|_| sleep(DRAIN)) => Some(late()),
        }
    }

    async fn requests(
        &self,
        mut browser: impl Stream<Item = Result<Message, SocketError>> + Unpin,
        mut broker: impl AsyncWrite + Unpin,
        mut last_call: impl Future<Output = &'static str> + Unpin,
        owe: &mpsc::Sender<PendingReply>,
    ) -> Option<Ending> {
        let bad = |code, message: String| Some(Ending::new(Cause::BadMessage, code, message));
        let mut orders = Orders::default();
        loop {
            let message = select! {
                biased;
                reason = &mut last_call => return Some(Ending::new(Cause::Expiring, CloseCode::Normal, reason)),
                message = browser.next() => message?,
            };
            let request = match message {
                Ok(Message::Binary(request)) => request,
                Ok(Message::Text(text)) if orders.take_in(&text) => {
                    self.meter.message_ended();
                    continue;
                }
                Ok(Message::Text(_)) => return bad(CloseCode::Unsupported, "a frame is a binary message".into()),
                Err(SocketError::Capacity(CapacityError::MessageTooLong { max_size, .. })) => {
                    return bad(CloseCode::Size, format!("a message is over {max_size} bytes"));
                }
                Err(SocketError::Io(error)) if error.kind() == std::io::ErrorKind::OutOfMemory => {
                    return bad(CloseCode::Again, error.to_string());
                }
                Ok(Message::Close(_)) | Err(_) => return None,
                // A ping can come between a message's fragments, so only its own bytes are let off.
                Ok(control) => {
                    self.meter.let_off(control.len() + 6);
                    continue;
                }
            };
            self.meter.message_ended();
            let Some(correlation_id) =
                frame::correlation_id(&request, Direction::Request).filter(|_| frame::is_whole(&request))
            else {
                return bad(
                    CloseCode::Invalid,
                    format!("a message of {} bytes is not exactly one frame with its length prefix", request.len()),
                );
            };
            let sifting = orders.take_for(correlation_id);
            let slot = owe.reserve().await.ok()?;
            match self.admit(&request).await {
                Err(denial) => {
                    let reason = denial.to_string();
                    self.traffic.refused.fetch_add(1, Relaxed);
                    self.audit.refusal(&request, &denial).await;
                    slot.send(PendingReply::Refusal(Control::Refused { correlation_id, reason }));
                }
                Ok((kind, intent)) => {
                    self.traffic.forwarded.fetch_add(1, Relaxed);
                    self.traffic.bytes_up.fetch_add(request.len() as u64, Relaxed);
                    if frame::expects_reply(&request, kind) {
                        let sifting = sifting.filter(|_| kind.api.is(ApiKey::Fetch)).map(Box::new);
                        slot.send(PendingReply::Reply(kind, intent.map(Box::new), sifting));
                    }
                    if let Err(error) = write_frame(&mut broker, &request).await {
                        return Some(Ending::broker(hang_up(&error)));
                    }
                }
            }
        }
    }

    async fn admit(&self, request: &Bytes) -> Result<(Kind, Option<Intent>), Denial> {
        let (kind, is_change) = self.policy.admit(request, &self.cluster).await?;
        if kind.api.is(ApiKey::Fetch) {
            Box::pin(self.audit.read(request, kind, &self.cluster)).await;
        }
        Ok((kind, if is_change { Box::pin(self.audit.intent(request, kind, &self.cluster)).await? } else { None }))
    }

    /// Whether the reply to such a request has to be held whole, for [`Self::narrow`].
    fn narrows(&self, request: Kind) -> bool {
        scope::is_cut(request, &self.policy.access) || scope::is_masked(request, &self.policy.access)
    }

    /// Leaves what is granted, and masks that. An error says why nothing of the reply can be passed on.
    async fn narrow(&self, mut reply: Bytes, request: Kind) -> Result<Bytes, String> {
        let (access, names) =
            (&self.policy.access, self.cluster.known_names(scope::ids_in_reply(&reply, request)).await);
        if scope::is_cut(request, access) {
            let cut =
                scope::cut(&reply, request, access, &names).map_err(|fault| format!("it cannot be read {fault}"))?;
            reply = cut.map_or(reply, Bytes::from);
        }
        if scope::is_masked(request, access) {
            reply = self.masking.reply(reply, request, access, &names).await?;
            self.meter.hold(reply.len()).map_err(|error| error.to_string())?;
        }
        Ok(reply)
    }
}

fn said(control: &impl serde::Serialize) -> Message {
    Message::text(serde_json::to_string(control).unwrap_or_default())
}
