//! Counts what sockets hold against a limit for the whole bridge. Small frames are free, so they always pass.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// What a socket may hold without being counted, and the size of the pieces in which a long reply is passed on.
pub const PIECE: usize = 256 << 10;

pub struct Budget {
    pub limit: usize,
    pub used: AtomicUsize,
}

/// Room in the budget for one reply, which is given back when this is dropped.
pub struct Loan(Arc<Budget>, usize);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.used.fetch_sub(self.1, Relaxed);
    }
}

/// One socket's part of the budget. A socket's buffer never shrinks, so neither does this until it closes.
pub struct Meter {
    budget: Arc<Budget>,
    charged: AtomicUsize,
    arriving: AtomicUsize,
}

impl Meter {
    pub fn new(budget: Arc<Budget>) -> Arc<Self> {
        Arc::new(Self { budget, charged: 0.into(), arriving: 0.into() })
    }

    pub fn hold(&self, bytes: usize) -> io::Result<()> {
        let more = bytes.saturating_sub(PIECE + self.charged.load(Relaxed));
        if more > 0 {
            let fits = |used: usize| Some(used + more).filter(|&used| used <= self.budget.limit);
            self.budget.used.fetch_update(Relaxed, Relaxed, fits).map_err(|_| {
                io::Error::new(io::ErrorKind::OutOfMemory, "the bridge has no room for a frame this large now")
            })?;
            self.charged.fetch_add(more, Relaxed);
        }
        Ok(())
    }

    /// For what can be done without, and so never takes the upper half of the budget.
    pub fn borrow(&self, bytes: usize) -> Option<Loan> {
        let fits = |used: usize| Some(used + bytes).filter(|&used| used <= self.budget.limit / 2);
        self.budget.used.fetch_update(Relaxed, Relaxed, fits).ok().map(|_| Loan(self.budget.clone(), bytes))
    }

    pub fn let_off(&self, bytes: usize) {
        self.arriving.store(self.arriving.load(Relaxed).saturating_sub(bytes), Relaxed);
    }

    pub fn message_ended(&self) {
        self.arriving.store(0, Relaxed);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(*self.charged.get_mut(), Relaxed);
    }
}

/// A stream whose incoming bytes are counted before the WebSocket library gathers them into a message.
pub struct Metered<S> {
    pub stream: S,
    pub meter: Arc<Meter>,
}

impl<S: AsyncRead + Unpin> AsyncRead for Metered<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.meter.hold(self.meter.arriving.load(Relaxed))?;
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.meter.arriving.fetch_add(buffer.filled().len() - before, Relaxed);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Metered<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
