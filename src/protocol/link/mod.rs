//! A link multiplexes channels over one encrypted wire, and works the same at both ends. Each call or feed
//! has its own channel and each channel its own credit, so a slow reader delays no other channel.

pub mod channel;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    sync::SetOnce,
    time::{Instant, sleep, timeout},
};

use super::{
    Code, Failure,
    frame::{ChannelId, Content, Frame, MAX_CHANNELS, OVERHEAD, malformed},
    link::channel::{Channel, Entry},
    noise::{CLOSE_TIMEOUT, Reader, Secure, disconnected},
    outbox::{Outbox, Refusal},
    pacer::Pacer,
    window::MAX_WINDOW,
};

pub const PING_EVERY: Duration = Duration::from_secs(25);
pub const MAX_SILENCE: Duration = Duration::from_secs(75);

#[derive(Clone)]
pub struct Link(Arc<Shared>);

struct Shared {
    channels: Mutex<BTreeMap<ChannelId, Entry>>,
    last_opened: Mutex<ChannelId>,
    outbox: Outbox,
    reason: SetOnce<Failure>,
    compress: bool,
    heard: AtomicU64,
    data: AtomicU64,
}

/// Counts of a link's frames so far.
#[derive(Clone, Copy)]
pub struct Traffic {
    /// Frames of any type from the peer.
    pub heard: u64,
    /// Data frames in either direction.
    pub data: u64,
}

impl Link {
    /// Returns the link and the future that runs it until it closes. `accept` gets each channel that the
    /// peer opens.
    pub fn new(secure: Secure, accept: impl FnMut(Channel)) -> (Self, impl Future<Output = Failure>) {
        let Secure { reader, writer, options, .. } = secure;
        let link = Self(Arc::new(Shared {
            channels: Mutex::default(),
            last_opened: Mutex::default(),
            outbox: Outbox::new(writer, options.pace),
            reason: SetOnce::new(),
            compress: options.compress,
            heard: AtomicU64::new(0),
            data: AtomicU64::new(0),
        }));
        // If the future is dropped early, this guard still closes the channels and drops the wire.
        let own = scopeguard::guard(link.clone(), |link| {
            link.close(disconnected());
            link.0.outbox.take_writer();
        });
        (link, async move {
            let write = async {
                own.0.outbox.run().await;
                // After a failed write, the peer's `Bye` may still be unread, and it gives a better reason.
                timeout(CLOSE_TIMEOUT, own.closed()).await.unwrap_or_else(|_| disconnected())
            };
            own.close(
                tokio::select! { reason = write => reason, Err(reason) = own.read(reader, accept) => reason },
            );
            let reason = own.closed().await;
            if let Some(writer) = own.0.outbox.take_writer() {
                let _ = timeout(CLOSE_TIMEOUT, writer.close(reason.clone())).await;
            }
            reason
        })
    }

    pub fn open(&self) -> Result<Channel, Failure> {
        let mut last = self.0.last_opened.lock();
        *last = last.wrapping_add(1).max(1);
        let channel = self.register(*last)?;
        self.post(Frame::Open(*last));
        Ok(channel)
    }

    /// Closes the link. If it is already closed, the first reason is kept.
    pub fn close(&self, reason: Failure) {
        let _ = self.0.reason.set(reason);
        self.0.channels.lock().clear();
        self.0.outbox.stop();
    }

    pub async fn closed(&self) -> Failure {
        self.0.reason.wait().await.clone()
    }

    /// Sends pings until the link closes. A controller runs this so that the host does not time it out.
    pub async fn keep_alive(&self) {
        while timeout(PING_EVERY, self.closed()).await.is_err() {
            self.ping();
        }
    }

    pub fn ping(&self) {
        self.post(Frame::Ping);
    }

    pub fn traffic(&self) -> Traffic {
        Traffic { heard: self.0.heard.load(Ordering::Relaxed), data: self.0.data.load(Ordering::Relaxed) }
    }

    /// How long the last ping took. It is measured only on a paced link.
    pub fn round_trip(&self) -> Duration {
        self.0.outbox.with_pacer(|pacer| pacer.round_trip).unwrap_or_default()
    }

    pub(super) fn window(&self) -> Option<usize> {
        self.0.outbox.with_pacer(Pacer::window)
    }

    pub(super) fn compresses(&self) -> bool {
        self.0.compress
    }

    fn register(&self, id: ChannelId) -> Result<Channel, Failure> {
        let mut channels = self.0.channels.lock();
        if let Some(reason) = self.0.reason.get() {
            return Err(reason.clone());
        } else if channels.len() >= MAX_CHANNELS {
            return Err(
                Code::Overloaded.because(format!("A tunnel carries at most {MAX_CHANNELS} calls at once."))
            );
        } else if id == 0 || channels.contains_key(&id) {
            return Err(malformed("it opens a channel that is in use"));
        }
        let (channel, entry) = Channel::new(id, self.clone());
        channels.insert(id, entry);
        Ok(channel)
    }

    /// Wakes the link's task while an answer is in flight, so that its code is in the CPU cache when the
    /// answer arrives.
    pub(super) fn expect_answer(&self) {
        self.0.data.fetch_add(1, Ordering::Relaxed);
        self.0.outbox.wake_runner();
    }

    /// Changes a channel's entry under the lock, so no frame is delivered to the channel meanwhile.
    fn modify(&self, id: ChannelId, change: impl FnOnce(&mut Entry)) {
        self.0.channels.lock().entry(id).and_modify(change);
    }

    pub(super) fn forget(&self, id: ChannelId) {
        self.0.channels.lock().remove(&id);
    }

    pub(super) fn reason(&self) -> Option<Failure> {
        self.0.reason.get().cloned()
    }

    pub(super) fn why_closed(&self) -> Failure {
        self.reason().unwrap_or_else(disconnected)
    }

    pub(super) fn return_credit(&self, id: ChannelId, amount: usize) {
        self.modify(id, |entry| entry.allowance += amount);
        self.post(Frame::Credit(id, amount as u32));
    }

    /// Sends a data frame, and returns once the wire has accepted it.
    pub(super) async fn send(&self, id: ChannelId, payload: Bytes, content: Content) -> Result<(), Failure> {
        self.0.data.fetch_add(1, Ordering::Relaxed);
        self.0.outbox.send(Frame::Data(id, payload, content)).await.map_err(|refusal| self.refused(refusal))
    }

    pub(super) fn post(&self, frame: Frame) {
        let _ = self.0.outbox.post(frame).map_err(|refusal| self.refused(refusal));
    }

    fn refused(&self, refusal: Refusal) -> Failure {
        if let Refusal::Full = refusal {
            self.close(Code::Overloaded.because("The other end keeps sending but has stopped reading."));
        }
        self.why_closed()
    }

    async fn read(&self, mut reader: Reader, mut accept: impl FnMut(Channel)) -> Result<(), Failure> {
        // Resetting one timer is cheaper than creating a timer for each frame.
        let mut silence = std::pin::pin!(sleep(MAX_SILENCE));
        loop {
            let frame = tokio::select! {
                biased;
                frame = reader.receive() => frame?,
                () = &mut silence => return Err(Code::TimedOut.because("The other end was silent for 75 seconds.")),
            };
            silence.as_mut().reset(Instant::now() + MAX_SILENCE);
            self.0.heard.fetch_add(1, Ordering::Relaxed);
            // A frame for a channel that this end has closed is ignored: the peer sent it before it knew.
            match frame {
                Frame::Open(id) => accept(self.register(id)?),
                Frame::Data(channel, payload, content) => {
                    self.0.data.fetch_add(1, Ordering::Relaxed);
                    if let Some(entry) = self.0.channels.lock().get_mut(&channel) {
                        let left = entry.allowance.checked_sub(payload.len() + OVERHEAD);
                        entry.allowance = left.ok_or_else(|| malformed("it was sent without credit"))?;
                        entry.deliver(payload, content);
                    }
                }
                Frame::Credit(channel, amount) => {
                    if let Some(Entry { credit, .. }) = self.0.channels.lock().get(&channel) {
                        if credit.available_permits() + amount as usize > MAX_WINDOW {
                            return Err(malformed("it gives more than 1 MiB of credit"));
                        }
                        credit.add_permits(amount as usize);
                    }
                }
                Frame::Close(channel) => self.forget(channel),
                Frame::Ping => self.post(Frame::Pong),
                Frame::Pong => self.0.outbox.pong_received(),
                Frame::Bye(reason) => return Err(reason),
            }
        }
    }
}
