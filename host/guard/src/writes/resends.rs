//! Keeps the browser from sending a write twice.
//!
//! If a connection that it has used before breaks with no answer, Chromium sends the request again on another, even a
//! POST that the server has acted on, and tells nobody. So once a connection has broken under a write, nothing more goes
//! to that server until the write has been given up.

use super::ledger::Tracked;
use super::{Ledger, SharedLedger};
use bucle_core::lock;
use std::io::{ErrorKind, Result};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// TLS says goodbye in fewer bytes than this.
const SHORTEST_ANSWER: usize = 40;

impl Ledger {
    fn pending_at<'a>(&'a mut self, server: &'a (String, u16)) -> impl Iterator<Item = &'a mut Tracked> {
        self.writes.iter_mut().filter(move |it| it.write.is_pending && it.server == *server)
    }
}

/// A connection to a server.
pub struct WatchedStream<S> {
    stream: S,
    server: (String, u16),
    ledger: SharedLedger,
    /// The bytes received since the last that were sent, if a write was under way then.
    received: Option<usize>,
}

impl<S> WatchedStream<S> {
    pub fn new(stream: S, server: (String, u16), ledger: SharedLedger) -> Self {
        Self { stream, server, ledger, received: None }
    }

    fn on_broken(&self) {
        if self.received.is_some_and(|bytes| bytes < SHORTEST_ANSWER) {
            lock(&self.ledger).pending_at(&self.server).for_each(|it| it.is_cut_off = true);
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for WatchedStream<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<Result<()>> {
        let before = buffer.filled().len();
        let read = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        match buffer.filled().len() - before {
            0 => self.on_broken(),
            bytes => self.received = self.received.map(|earlier| earlier + bytes),
        }
        Poll::Ready(read)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for WatchedStream<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<Result<usize>> {
        let cut_off = lock(&self.ledger).pending_at(&self.server).map(|it| it.is_cut_off).max();
        if cut_off == Some(true) {
            return Poll::Ready(Err(ErrorKind::ConnectionAborted.into()));
        }
        self.received = cut_off.map(|_| 0);
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
