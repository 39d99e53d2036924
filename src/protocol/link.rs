//! Channels over one encrypted wire, the same at both ends. Each call or feed has a channel and
//! each channel its own credit, so a slow reader holds up nothing but itself.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    sync::{SetOnce, mpsc, oneshot},
    time::{Instant, sleep, timeout},
};

use super::{
    Code, Failure,
    channel::{Channel, Entry},
    frame::{ChannelId, Content, Frame, malformed},
    noise::{FAREWELL, Reader, Secure, Writer, disconnected},
    window::MAX_WINDOW,
};

pub const MAX_CHANNELS: usize = 256;
/// What a data frame costs on top of its payload, so that tiny ones are bounded too.
pub(super) const OVERHEAD: usize = 64;
/// A frame up to this size is sent ahead of larger ones.
const SMALL: usize = 2 << 10;
/// Frames that may wait to be sent. Data needs one place a channel; the rest is for control.
const OUTBOX: usize = 32 * MAX_CHANNELS;
pub const PING_EVERY: Duration = Duration::from_secs(25);
pub const MAX_SILENCE: Duration = Duration::from_secs(75);

/// A frame, and who waits for it to be sent.
type Outgoing = (Frame, Option<oneshot::Sender<()>>);

#[derive(Clone)]
pub struct Link(Arc<Shared>);

struct Shared {
    channels: Mutex<HashMap<ChannelId, Entry>>,
    last_opened: Mutex<ChannelId>,
    small: mpsc::Sender<Outgoing>,
    large: mpsc::Sender<Outgoing>,
    reason: SetOnce<Failure>,
}

impl Link {
    /// The link, and the work that runs it until it closes. `accept` gets each channel that the peer opens.
    pub fn new(secure: Secure, accept: impl FnMut(Channel)) -> (Self, impl Future<Output = Failure>) {
        let ((small, small_queue), (large, large_queue)) = (mpsc::channel(OUTBOX), mpsc::channel(OUTBOX));
        let (channels, last_opened) = Default::default();
        let link = Self(Arc::new(Shared { channels, last_opened, small, large, reason: SetOnce::new() }));
        let Secure { reader, mut writer, .. } = secure;
        (link.clone(), async move {
            // If this work is dropped halfway, the channels must still learn that they are closed.
            let link = scopeguard::guard(link, |link| link.close(disconnected()));
            tokio::select! {
                Err(reason) = link.read(reader, accept) => link.close(reason),
                // A failed write says less than the farewell that may still wait to be read.
                () = async { write(&mut writer, small_queue, large_queue).await; sleep(FAREWELL).await } => {
                    link.close(disconnected());
                }
                _ = link.closed() => {}
            }
            let reason = link.closed().await;
            let _ = timeout(FAREWELL, writer.close(reason.clone())).await;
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

    /// Only the first reason counts.
    pub fn close(&self, reason: Failure) {
        let _ = self.0.reason.set(reason);
        self.0.channels.lock().clear();
    }

    pub async fn closed(&self) -> Failure {
        self.0.reason.wait().await.clone()
    }

    /// A controller runs this to show that it is still there.
    pub async fn keep_alive(&self) {
        while timeout(PING_EVERY, self.closed()).await.is_err() {
            self.post(Frame::Ping);
        }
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
        self.0.channels.lock().entry(id).and_modify(|entry| entry.allowance += amount);
        self.post(Frame::Credit(id, amount as u32));
    }

    /// Returns once the wire has taken it.
    pub(super) async fn send(&self, id: ChannelId, payload: Bytes, content: Content) -> Result<(), Failure> {
        let (queue, (sent, wait)) =
            (if payload.len() <= SMALL { &self.0.small } else { &self.0.large }, oneshot::channel());
        let _ = queue.send((Frame::Data(id, payload, content), Some(sent))).await;
        wait.await.map_err(|_| self.why_closed())
    }

    pub(super) fn post(&self, frame: Frame) {
        if let Err(mpsc::error::TrySendError::Full(_)) = self.0.small.try_send((frame, None)) {
            self.close(Code::Overloaded.because("The other end keeps sending but has stopped reading."));
        }
    }

    async fn read(&self, mut reader: Reader, mut accept: impl FnMut(Channel)) -> Result<(), Failure> {
        // Putting one timer off costs less than making one for each frame.
        let mut silence = std::pin::pin!(sleep(MAX_SILENCE));
        loop {
            let frame = tokio::select! {
                biased;
                frame = reader.receive() => frame?,
                () = &mut silence => return Err(Code::TimedOut.because("The other end was silent for 75 seconds.")),
            };
            silence.as_mut().reset(Instant::now() + MAX_SILENCE);
            // Frames for a channel that this end has closed were sent before the peer knew: no fault.
            match frame {
                Frame::Open(id) => accept(self.register(id)?),
                Frame::Data(channel, payload, content) => {
                    if let Some(entry) = self.0.channels.lock().get_mut(&channel) {
                        let left = entry.allowance.checked_sub(payload.len() + OVERHEAD);
                        entry.allowance = left.ok_or_else(|| malformed("it was sent without credit"))?;
                        let _ = entry.inbox.send((payload, content));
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
                Frame::Pong => {}
                Frame::Bye(reason) => return Err(reason),
            }
        }
    }
}

/// Sends frames, small ones first, until the wire fails.
async fn write(
    writer: &mut Writer,
    mut small: mpsc::Receiver<Outgoing>,
    mut large: mpsc::Receiver<Outgoing>,
) {
    while let Some((frame, sent)) =
        tokio::select! { biased; next = small.recv() => next, next = large.recv() => next }
    {
        if writer.send(&frame).await.is_err() {
            return;
        }
        sent.map(|sent| sent.send(()));
    }
}
