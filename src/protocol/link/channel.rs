//! A channel carries one call over a link, with its own flow control. Both directions can be used at once.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use serde::Serialize;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use super::Link;
use crate::protocol::{
    Code, Failure,
    compression::{self, MIN_COMPRESSED},
    frame::{ChannelId, Content, Frame, OVERHEAD},
    outbox::SMALL,
    pacer::Pacer,
    window::{WINDOW, Window},
};

const MAX_PAYLOAD: usize = 63 << 10;
/// Compressing a longer message would delay the keystrokes that share this thread.
const MAX_INLINE: usize = 16 << 10;

/// Dropping both halves closes the channel.
pub struct Channel {
    pub outbound: Outbound,
    pub inbound: Inbound,
}

#[derive(Clone)]
pub struct Outbound {
    end: Arc<End>,
    credit: Arc<Semaphore>,
    compress: bool,
}

pub struct Inbound {
    end: Arc<End>,
    pieces: mpsc::UnboundedReceiver<Piece>,
    partial: Vec<u8>,
    window: Window,
    /// Credit was just returned to the peer, and its frame may still be in the outbox.
    returned: bool,
    tap: Option<Tap>,
}

/// A callback that consumes a prefix of some raw bytes and returns its length. It must not block or use
/// the link.
pub type Tap = Arc<dyn Fn(&[u8]) -> usize + Send + Sync>;

struct Piece {
    bytes: Bytes,
    content: Content,
    /// How many leading bytes a tap has already consumed.
    tapped: usize,
}

pub enum Received<T> {
    Message(T),
    Bytes(Bytes),
}

impl Received<Vec<u8>> {
    pub fn parse<T>(self, parse: impl FnOnce(&[u8]) -> Result<T, Failure>) -> Result<Received<T>, Failure> {
        match self {
            Self::Message(json) => parse(&json).map(Received::Message),
            Self::Bytes(bytes) => Ok(Received::Bytes(bytes)),
        }
    }
}

/// The state that both halves share. Dropping it closes the channel.
struct End {
    id: ChannelId,
    link: Link,
    closed: CancellationToken,
}

/// The link's side of a channel. Dropping it wakes every task that waits on the channel.
pub(super) struct Entry {
    inbox: mpsc::UnboundedSender<Piece>,
    /// Applies to the next piece only. It is set only when the reader has finished all earlier pieces.
    tap: Option<Tap>,
    /// How many bytes the peer may still send. This limit bounds `inbox`.
    pub allowance: usize,
    pub credit: Arc<Semaphore>,
    closed: CancellationToken,
}

impl Channel {
    pub(super) fn new(id: ChannelId, link: Link) -> (Self, Entry) {
        let (inbox, pieces) = mpsc::unbounded_channel();
        let credit = Arc::new(Semaphore::new(WINDOW));
        let closed = CancellationToken::new();
        let end = Arc::new(End { id, link, closed: closed.clone() });
        let outbound = Outbound { end: end.clone(), credit: credit.clone(), compress: false };
        let inbound =
            Inbound { end, pieces, partial: Vec::new(), window: Window::new(), returned: false, tap: None };
        (Self { outbound, inbound }, Entry { inbox, tap: None, allowance: WINDOW, credit, closed })
    }

    /// Completes when the peer closes the channel or the link closes.
    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        self.outbound.end.closed.clone().cancelled_owned()
    }
}

impl Outbound {
    /// Compresses large messages from now on, if the peer has agreed to that and the method allows it.
    pub fn compress_for(&mut self, method: &str) {
        self.compress = self.end.link.compresses() && compression::may_compress(method);
    }

    /// About how many bytes the link carries in half a second, if it is paced.
    pub fn link_window(&self) -> Option<usize> {
        self.end.link.window()
    }

    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), Failure> {
        let json = serde_json::to_vec(message).map_err(|error| Code::Internal.because(error))?;
        self.send_json(json.into()).await
    }

    async fn send_json(&mut self, json: Bytes) -> Result<(), Failure> {
        let compressed = if !self.compress || json.len() < MIN_COMPRESSED {
            None
        } else if json.len() <= MAX_INLINE {
            compression::compress(&json)
        } else {
            let json = json.clone();
            tokio::task::spawn_blocking(move || compression::compress(&json)).await.ok().flatten()
        };
        match compressed {
            Some(compressed) => self.send_pieces(compressed.into(), Content::More, Content::Compressed).await,
            None => self.send_pieces(json, Content::More, Content::Last).await,
        }
    }

    pub async fn send_bytes(&mut self, bytes: Bytes) -> Result<(), Failure> {
        self.send_pieces(bytes, Content::Raw, Content::Raw).await
    }

    /// Sends a few bytes from any thread, or returns false if that would mean waiting. The bytes may
    /// overtake a send that is in progress.
    pub fn offer(&self, bytes: &[u8]) -> bool {
        let End { id, link, .. } = &*self.end;
        let has_credit = bytes.len() <= SMALL
            && self.credit.try_acquire_many((bytes.len() + OVERHEAD) as u32).map(|it| it.forget()).is_ok();
        if has_credit {
            link.post(Frame::Data(*id, Bytes::copy_from_slice(bytes), Content::Raw));
            link.expect_answer();
        }
        has_credit
    }

    /// Each frame waits until the previous one is sent. That keeps a channel in order and shares the link
    /// fairly between channels.
    async fn send_pieces(&mut self, mut rest: Bytes, more: Content, last: Content) -> Result<(), Failure> {
        let End { id, link, .. } = &*self.end;
        while !rest.is_empty() {
            let piece = link.window().map_or(MAX_PAYLOAD, Pacer::piece).min(MAX_PAYLOAD);
            let payload = rest.split_to(rest.len().min(piece));
            self.credit
                .acquire_many((payload.len() + OVERHEAD) as u32)
                .await
                .map_err(|_| link.why_closed())?
                .forget();
            link.send(*id, payload, if rest.is_empty() { last } else { more }).await?;
        }
        Ok(())
    }
}

impl Inbound {
    /// Lets the window grow while the link is fast. Use it for bulk transfers.
    pub fn widen(&mut self) {
        self.window.widen();
    }

    /// Passes the raw bytes that `receive` is waiting for to `tap` first, on the link's own task. This saves
    /// a keystroke one task switch. `receive` then returns the remaining bytes, which may be empty.
    pub fn tap(&mut self, tap: Tap) {
        self.tap = Some(tap);
    }

    /// Returns `None` once the peer has closed the channel. After each piece, `admit` gets the size of the
    /// message so far and may refuse it. This method is cancel-safe.
    pub async fn receive(
        &mut self,
        mut admit: impl FnMut(usize) -> Result<(), Failure>,
    ) -> Result<Option<Received<Vec<u8>>>, Failure> {
        // Yield so that the returned credit is sent. Reading the whole backlog first would leave the writer
        // idle, and then the reader.
        if std::mem::take(&mut self.returned) {
            tokio::task::yield_now().await;
        }
        if let Some(tap) = &self.tap {
            self.end
                .link
                .modify(self.end.id, |entry| entry.tap = self.pieces.is_empty().then(|| tap.clone()));
        }
        while let Some(Piece { mut bytes, content, tapped }) = self.pieces.recv().await {
            if let Some(credit) = self.window.release(bytes.len() + OVERHEAD) {
                self.end.link.return_credit(self.end.id, credit);
                self.returned = true;
            }
            if content == Content::Raw {
                bytes.advance(tapped);
                return Ok(Some(Received::Bytes(bytes)));
            }
            admit(self.partial.len() + bytes.len())?;
            self.partial.extend_from_slice(&bytes);
            if content == Content::Last {
                return Ok(Some(Received::Message(std::mem::take(&mut self.partial))));
            } else if content == Content::Compressed {
                let json = compression::inflate(&std::mem::take(&mut self.partial), admit)?;
                return Ok(Some(Received::Message(json)));
            }
        }
        self.end.link.reason().map_or(Ok(None), Err)
    }
}

impl Entry {
    pub fn deliver(&mut self, bytes: Bytes, content: Content) {
        let tapped = self.tap.take().filter(|_| content == Content::Raw).map_or(0, |tap| tap(&bytes));
        let _ = self.inbox.send(Piece { bytes, content, tapped });
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.credit.close();
        self.closed.cancel();
    }
}

impl Drop for End {
    fn drop(&mut self) {
        if !self.closed.is_cancelled() {
            self.link.forget(self.id);
            self.link.post(Frame::Close(self.id));
        }
    }
}
