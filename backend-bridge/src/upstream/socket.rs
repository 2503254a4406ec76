//! A connection to a broker, and whole frames on it.

use std::io;

use bytes::Bytes;
use kwire_shared::{
    client::{Error, handshake::Line},
    schema::Direction,
    wire::{Kind, frame},
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// A TCP connection, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// TCP, or TLS over it.
pub type Socket = Box<dyn Stream>;

/// Reads one frame with its prefix. Memory grows with the bytes that come, and not with the size that is claimed.
pub async fn read_frame(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Bytes> {
    const AT_ONCE: usize = 1 << 20;
    let mut prefix = [0; 4];
    from.read_exact(&mut prefix).await?;
    let length = 4 + frame::announced_size(prefix).map_err(io::Error::other)?;
    let mut frame = Vec::with_capacity(length.min(AT_ONCE));
    frame.extend(prefix);
    while frame.len() < length {
        let missing = length - frame.len();
        if frame.len() == frame.capacity() {
            frame.reserve_exact(missing.min(frame.len()));
        }
        if from.take(missing as u64).read_buf(&mut frame).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(frame.into())
}

/// Writes a whole frame, which has its length prefix already.
pub async fn write_frame(to: &mut (impl AsyncWrite + Unpin), frame: &[u8]) -> io::Result<()> {
    to.write_all(frame).await?;
    to.flush().await
}

/// The bridge's own requests on a socket.
pub struct Conversation {
    pub socket: Socket,
    /// What broke the socket, which says more than the client's error for it.
    pub broken: Option<io::Error>,
    sent: i32,
}

impl Conversation {
    /// Takes over a socket on which nothing is pending.
    pub fn new(socket: Socket) -> Self {
        Self { socket, broken: None, sent: 0 }
    }
}

impl Line for Conversation {
    fn next_correlation_id(&mut self) -> i32 {
        self.sent += 1;
        self.sent
    }

    async fn exchange(&mut self, request: Bytes, _: Kind) -> Result<Bytes, Error> {
        // After a failed write there may still be a TLS alert to read, which names the cause.
        let written = write_frame(&mut self.socket, &request).await;
        match read_frame(&mut self.socket).await.and_then(|reply| written.map(|()| reply)) {
            Ok(reply) if frame::correlation_id(&reply, Direction::Response) == Some(self.sent) => Ok(reply),
            Ok(_) => Err(Error::Lost("the reply has the wrong correlation id".into())),
            Err(error) => Err(Error::Lost(self.broken.insert(error).to_string())),
        }
    }
}

/// Why an established connection ended.
pub fn hang_up(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "the broker closed the connection".into(),
        _ => format!("the connection to the broker broke: {error}"),
    }
}
