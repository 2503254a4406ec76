//! From the broker to the browser.

use std::{io, pin::pin, time::Duration};

use bytes::Bytes;
use futures::{Sink, SinkExt};
use kwire_shared::{bridge::Auth, client::handshake, schema::ApiKey, wire::frame};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    select,
    sync::mpsc,
    time::timeout,
};
use tokio_tungstenite::tungstenite::{
    Message,
    protocol::frame::{
        Frame,
        coding::{Data, OpCode},
    },
};

use super::{Ending, PendingReply, Relay, meter::PIECE, said};
use crate::upstream::{hang_up, read_frame};

/// Well under the 60 s after which proxies usually drop a quiet connection.
const PING: Duration = Duration::from_secs(10);

/// `None` when the browser has gone.
pub(super) async fn carry(
    relay: &Relay,
    broker: impl AsyncRead + Unpin,
    mut browser: impl Sink<Message> + Unpin,
    mut owed: mpsc::Receiver<PendingReply>,
    is_bootstrap: bool,
) -> Option<Ending> {
    let mut broker = BufReader::with_capacity(4 << 10, broker);
    loop {
        // A request is owed its reply before it is written, so bytes that come while nothing is owed are unasked for.
        let next = async {
            select! {
                biased;
                next = owed.recv() => next,
                unasked = broker.fill_buf() => Some(PendingReply::End(Ending::broker(match unasked {
                    Ok([]) => hang_up(&io::ErrorKind::UnexpectedEof.into()),
                    Ok(_) => "the broker sent bytes that no request asked for".into(),
                    Err(error) => hang_up(&error),
                }))),
            }
        };
        let (kind, intent, sifting) = match pinging(&mut browser, next).await?? {
            PendingReply::End(ending) => return Some(ending),
            PendingReply::Refusal(refusal) => {
                browser.send(said(&refusal)).await.ok()?;
                continue;
            }
            PendingReply::Reply(kind, intent, sifting) => (kind, intent, sifting),
        };
        let is_overheard = relay.policy.auth == Auth::Personal && kind.api.is(ApiKey::Metadata);
        let mut loan = None;
        let first = async {
            let mut prefix = [0; 4];
            broker.read_exact(&mut prefix).await?;
            let length = 4 + frame::announced_size(prefix).map_err(io::Error::other)?;
            // The reply, what is left of its batches, and the frame that is made of those.
            loan = sifting.as_ref().and_then(|_| relay.meter.borrow(3 * length));
            if loan.is_some() {
                return Ok((piece(&mut prefix.chain(&mut broker), length).await?, 0));
            }
            if length <= PIECE || is_overheard || intent.is_some() || relay.narrows(kind) {
                relay.meter.hold(length)?;
                return Ok((read_frame(&mut prefix.chain(&mut broker)).await?, 0));
            }
            Ok((piece(&mut prefix.chain(&mut broker), PIECE).await?, length - PIECE))
        };
        let (mut bytes, mut left) = match pinging(&mut browser, first).await? {
            Ok(first) => first,
            Err(error) => return Some(Ending::broker(hang_up(&error))),
        };
        if let Some(intent) = intent {
            Box::pin(intent.settle(&bytes, kind)).await;
        }
        if is_overheard && let Ok(metadata) = handshake::overheard_metadata(bytes.clone(), kind) {
            // From another cluster it is not taken in, and the client, which sees the same id, drops the connection.
            let _ = relay.cluster.learn(&metadata, is_bootstrap);
        }
        // The sieve comes after this, so that a search cannot probe a hidden value.
        if relay.narrows(kind) {
            bytes = match pinging(&mut browser, Box::pin(relay.narrow(bytes, kind))).await? {
                Ok(narrowed) => narrowed,
                Err(why) => return Some(Ending::broker(format!("the bridge has held back a reply, since {why}"))),
            };
        }
        if let Some(sifting) = sifting.filter(|_| loan.is_some())
            && let Some((cut, report)) = Box::pin(sifting.cut(&bytes, kind)).await
        {
            browser.send(said(&report)).await.ok()?;
            bytes = cut;
        }
        // A long reply goes on as fragments of one message, so a browser that does not read holds only one of them.
        for part in std::iter::once(Data::Binary).chain(std::iter::repeat(Data::Continue)) {
            let fragment = bytes.split_to(bytes.len().min(PIECE));
            let is_last = bytes.is_empty() && left == 0;
            relay.traffic.count_down(fragment.len());
            browser.send(Message::Frame(Frame::message(fragment, OpCode::Data(part), is_last))).await.ok()?;
            if is_last {
                break;
            } else if !bytes.is_empty() {
                continue;
            }
            bytes = match pinging(&mut browser, piece(&mut broker, left.min(PIECE))).await? {
                Ok(bytes) => bytes,
                Err(error) => return Some(Ending { is_mid_message: true, ..Ending::broker(hang_up(&error)) }),
            };
            left -= bytes.len();
        }
    }
}

async fn piece(from: &mut (impl AsyncRead + Unpin), length: usize) -> io::Result<Bytes> {
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        if from.take((length - bytes.len()) as u64).read_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(bytes.into())
}

async fn pinging<T>(browser: &mut (impl Sink<Message> + Unpin), work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    loop {
        match timeout(PING, &mut work).await {
            Ok(done) => return Some(done),
            Err(_) => browser.send(Message::Ping(Bytes::new())).await.ok()?,
        }
    }
}
