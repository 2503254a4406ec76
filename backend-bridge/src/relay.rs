//! Carries frames between one WebSocket and one broker connection.
//!
//! Each direction holds one frame at a time, so a slow side slows the other and nothing piles up here.

use std::time::Duration;

use futures::{Sink, SinkExt, Stream, StreamExt};
use kwire_shared::{
    bridge::{Auth, Control},
    client::{Cause, Target, handshake},
    schema::{ApiKey, Direction},
    wire::{Kind, MAX_FRAME_BYTES, frame},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader},
    select,
    sync::mpsc,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error as SocketError, Message,
        protocol::{CloseFrame, WebSocketConfig, frame::coding::CloseCode},
    },
};

use crate::{
    policy::Policy,
    upstream::{Cluster, Upstream, hang_up, read_frame, write_frame},
};

/// Past this many unanswered requests, the browser's next one waits in its socket.
const MAX_IN_FLIGHT: usize = 256;
/// How long replies that are still due may hold up a socket that is ending.
const DRAIN: Duration = Duration::from_secs(30);

pub fn socket_config() -> WebSocketConfig {
    let config = WebSocketConfig::default().read_buffer_size(8 << 10).write_buffer_size(0);
    config.max_message_size(Some(MAX_FRAME_BYTES)).max_frame_size(Some(MAX_FRAME_BYTES))
}

/// What the browser is owed, in the order in which it asked.
enum Owed {
    Reply(Kind),
    Refusal(Control),
    End(Ending),
}

struct Ending {
    cause: Cause,
    code: CloseCode,
    message: String,
}

impl Ending {
    fn broker(message: String) -> Self {
        Self { cause: Cause::Network, code: CloseCode::Error, message }
    }

    fn bad_message(code: CloseCode, message: impl Into<String>) -> Self {
        Self { cause: Cause::BadMessage, code, message: message.into() }
    }
}

pub async fn run<S: AsyncRead + AsyncWrite + Unpin>(
    mut browser: WebSocketStream<S>,
    cluster: &Cluster,
    target: Target,
) {
    let ending = match cluster.connect(target).await {
        Ok(upstream) => carry(&mut browser, cluster, upstream).await,
        Err(failure) => Some(Ending { cause: failure.cause, code: CloseCode::Error, message: failure.message }),
    };
    let _ = timeout(Duration::from_secs(5), async {
        let Some(Ending { cause, code, message }) = ending else { return browser.flush().await };
        let reason = message[..message.floor_char_boundary(123)].into();
        browser.send(said(&Control::Error { cause, message })).await?;
        browser.close(Some(CloseFrame { code, reason })).await?;
        // Hanging up on unread bytes resets the connection, which could cost the browser the reason.
        tokio::io::AsyncWriteExt::shutdown(browser.get_mut()).await?;
        tokio::io::copy(browser.get_mut(), &mut tokio::io::sink()).await?;
        Ok(())
    })
    .await;
}

/// `None` when the browser has gone.
async fn carry<S>(browser: &mut WebSocketStream<S>, cluster: &Cluster, upstream: Upstream) -> Option<Ending>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let Upstream { socket, node, expires, is_bootstrap } = upstream;
    let policy = Policy { read_only: cluster.config.read_only, auth: cluster.config.auth() };
    let lifetime = expires.map(|at| at.saturating_duration_since(Instant::now()));
    let expires_in_ms = lifetime.map(|lifetime| lifetime.as_millis() as u64);
    browser
        .send(said(&Control::Hello { node, read_only: policy.read_only, auth: policy.auth, expires_in_ms }))
        .await
        .ok()?;

    let (to_browser, from_browser) = browser.split();
    let (from_broker, to_broker) = tokio::io::split(socket);
    let (owe, owed) = mpsc::channel(MAX_IN_FLIGHT);
    let last_call = lifetime.map(|lifetime| Instant::now() + lifetime / 6 * 5);
    let upward = async {
        let ending = requests(from_browser, to_broker, policy, last_call, &owe).await?;
        let _ = timeout(DRAIN, owe.send(Owed::End(ending))).await;
        sleep(DRAIN).await;
        Some(Ending::broker("the broker did not answer before the socket had to close".into()))
    };
    let overhear = |kind: Kind, reply: &bytes::Bytes| {
        if policy.auth == Auth::Personal
            && kind.api.is(ApiKey::Metadata)
            && let Ok(metadata) = handshake::overheard_metadata(reply.clone(), kind)
        {
            // From another cluster it is not taken in, and the client, which sees the same id, drops the connection.
            let _ = cluster.learn(&metadata, is_bootstrap);
        }
    };
    select! {
        ending = upward => ending,
        ending = replies(from_broker, to_browser, owed, overhear) => ending,
    }
}

async fn requests(
    mut browser: impl Stream<Item = Result<Message, SocketError>> + Unpin,
    mut broker: impl AsyncWrite + Unpin,
    policy: Policy,
    last_call: Option<Instant>,
    owe: &mpsc::Sender<Owed>,
) -> Option<Ending> {
    loop {
        let message = select! {
            biased;
            () = sleep_until(last_call.unwrap_or_else(Instant::now)), if last_call.is_some() => {
                return Some(Ending { cause: Cause::Expiring, code: CloseCode::Normal, message: "the session is ending".into() });
            }
            message = browser.next() => message?,
        };
        let request = match message {
            Ok(Message::Binary(request)) => request,
            Ok(Message::Text(_)) => {
                return Some(Ending::bad_message(CloseCode::Unsupported, "a frame is a binary message"));
            }
            Err(SocketError::Capacity(_)) => {
                return Some(Ending::bad_message(
                    CloseCode::Size,
                    format!("a message is over {MAX_FRAME_BYTES} bytes"),
                ));
            }
            Ok(Message::Close(_)) | Err(_) => return None,
            Ok(_) => continue,
        };
        let Some(correlation_id) =
            frame::correlation_id(&request, Direction::Request).filter(|_| frame::is_whole(&request))
        else {
            let message =
                format!("a message of {} bytes is not exactly one frame with its length prefix", request.len());
            return Some(Ending::bad_message(CloseCode::Invalid, message));
        };
        match policy.admit(&request) {
            Err(reason) => owe.send(Owed::Refusal(Control::Refused { correlation_id, reason })).await.ok()?,
            Ok(kind) => {
                if frame::expects_reply(&request, kind) {
                    owe.send(Owed::Reply(kind)).await.ok()?;
                }
                if let Err(error) = write_frame(&mut broker, &request).await {
                    return Some(Ending::broker(hang_up(&error)));
                }
            }
        }
    }
}

async fn replies(
    broker: impl AsyncRead + Unpin,
    mut browser: impl Sink<Message> + Unpin,
    mut owed: mpsc::Receiver<Owed>,
    overhear: impl Fn(Kind, &bytes::Bytes),
) -> Option<Ending> {
    let mut broker = BufReader::with_capacity(4 << 10, broker);
    loop {
        // A request is owed its reply before it is written, so bytes that come while nothing is owed are unasked for.
        let next = select! {
            biased;
            next = owed.recv() => next?,
            unasked = broker.fill_buf() => return Some(Ending::broker(match unasked {
                Ok([]) => hang_up(&std::io::ErrorKind::UnexpectedEof.into()),
                Ok(_) => "the broker sent bytes that no request asked for".into(),
                Err(error) => hang_up(&error),
            })),
        };
        let message = match next {
            Owed::End(ending) => return Some(ending),
            Owed::Refusal(refusal) => said(&refusal),
            Owed::Reply(kind) => match read_frame(&mut broker).await {
                Ok(reply) => {
                    overhear(kind, &reply);
                    Message::Binary(reply)
                }
                Err(error) => return Some(Ending::broker(hang_up(&error))),
            },
        };
        browser.send(message).await.ok()?;
    }
}

fn said(control: &Control) -> Message {
    Message::text(serde_json::to_string(control).unwrap_or_default())
}
