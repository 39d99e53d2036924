//! A wire between two nodes. NATS may lose a message and has no back-pressure, so messages are numbered, a
//! gap closes the wire, and frames are sent only against credit. Nothing is retransmitted: controllers
//! reconnect.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use async_nats::{Message, Subject, Subscriber};
use bytes::Bytes;
use futures_channel::mpsc;
use futures_util::{SinkExt, StreamExt};
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout},
};
use uuid::Uuid;

use super::bus::{Bus, TIMEOUT, nodes_unreachable};
use crate::{
    hub::Result,
    protocol::{
        Code, Failure,
        noise::{Packet, Wire, disconnected},
    },
};

/// How many frames may be in flight or unread, in each direction.
const WINDOW: u64 = 16;
/// An idle end repeats its credit at this interval, which reveals a lost last message or a dead node.
const BEAT: Duration = Duration::from_secs(5);
const MAX_SILENCE: Duration = Duration::from_secs(30);

// A message is one of these bytes, a sequence number, the count of frames that its sender has read, and a
// body.
const FRAME: u8 = b'f';
const CREDIT: u8 = b'c';
const CLOSE: u8 = b'x';

/// One end of a pipe, subscribed to its own subject but not yet joined to the other end.
pub struct End {
    bus: Arc<Bus>,
    pub subject: Subject,
    inbox: Subscriber,
    disconnects: watch::Receiver<u64>,
}

struct Pipe {
    end: End,
    other: Subject,
    sent: Count,
    received: Count,
    /// How many frames this end's reader has consumed.
    read: watch::Receiver<u64>,
}

/// The counters for one direction of a pipe.
struct Count {
    messages: u64,
    frames: u64,
    /// The count of read frames that the latest message reported.
    read: u64,
    last: Instant,
}

impl End {
    pub async fn open(bus: Arc<Bus>) -> Result<Self> {
        let subject = Subject::from(format!("daymark.pipe.{}", Uuid::new_v4().simple()));
        let mut disconnects = bus.disconnects.clone();
        disconnects.mark_unchanged();
        let inbox = timeout(TIMEOUT, bus.client.subscribe(subject.clone())).await;
        Ok(Self {
            inbox: inbox.ok().and_then(Result::ok).ok_or_else(nodes_unreachable)?,
            bus,
            subject,
            disconnects,
        })
    }

    pub fn join(self, other: String) -> Wire {
        let (deliver, source) = mpsc::unbounded();
        let (drain, outbox) = mpsc::channel(0);
        let (reading, read) = watch::channel(0);
        let count = || Count { messages: 0, frames: 0, read: 0, last: Instant::now() };
        let mut pipe = Pipe { end: self, other: other.into(), sent: count(), received: count(), read };
        tokio::spawn(async move {
            let Err(reason) = pipe.run(&deliver, outbox).await;
            let code = reason.code.to_string();
            let _ = deliver.unbounded_send(Err(reason));
            if pipe.end.bus.is_connected() {
                let _ = pipe.send(CLOSE, code.as_bytes()).await;
            }
        });
        Wire {
            source: source.inspect(move |_| reading.send_modify(|count| *count += 1)).boxed(),
            drain: Box::pin(drain.with(|packet| std::future::ready(Ok(packet)))),
        }
    }
}

impl Pipe {
    async fn run(
        &mut self,
        deliver: &mpsc::UnboundedSender<Result<Bytes>>,
        mut outbox: mpsc::Receiver<Packet>,
    ) -> Result<Infallible> {
        loop {
            let beat = self.sent.last + BEAT;
            let silence = self.received.last + MAX_SILENCE;
            tokio::select! {
                biased;
                message = self.end.inbox.next() => {
                    if let Some(frame) = self.receive(message.ok_or_else(nodes_unreachable)?)? {
                        let _ = deliver.unbounded_send(Ok(frame));
                    }
                }
                _ = self.end.disconnects.changed() => return Err(nodes_unreachable()),
                packet = outbox.next(), if self.sent.frames < self.received.read + WINDOW => match packet {
                    Some(Packet::Message(frame)) => self.send(FRAME, &frame).await?,
                    Some(Packet::Close(code)) => return Err(closed(code)),
                    None => return Err(disconnected()),
                },
                read = self.read.changed() => {
                    read.map_err(|_| disconnected())?;
                    if *self.read.borrow() >= self.sent.read + WINDOW / 2 {
                        self.send(CREDIT, &[]).await?;
                    }
                }
                () = sleep_until(beat.min(silence)) => {
                    if silence < beat {
                        return Err(nodes_unreachable());
                    }
                    self.send(CREDIT, &[]).await?;
                }
            }
        }
    }

    async fn send(&mut self, kind: u8, body: &[u8]) -> Result {
        let read = *self.read.borrow();
        let message = [&[kind][..], &self.sent.messages.to_be_bytes(), &read.to_be_bytes(), body].concat();
        self.sent.record(kind, read);
        // With a reply subject, the server tells this end if the other has unsubscribed.
        let publish = self.end.bus.client.publish_with_reply(
            self.other.clone(),
            self.end.subject.clone(),
            message.into(),
        );
        Box::pin(timeout(TIMEOUT, publish)).await.ok().and_then(Result::ok).ok_or_else(nodes_unreachable)
    }

    fn receive(&mut self, Message { payload, .. }: Message) -> Result<Option<Bytes>> {
        // The server's "no responders" message has no payload, so it fails to parse.
        let (kind, number, read, body) = parse(&payload).ok_or_else(nodes_unreachable)?;
        if number != self.received.messages {
            self.end.bus.gaps.fetch_add(1, Relaxed);
            return Err(Code::Disconnected.because("A message between two nodes of the hub was lost."));
        }
        self.received.record(kind, read.min(self.sent.frames));
        match kind {
            FRAME if self.received.frames <= self.sent.read + WINDOW => Ok(Some(payload.slice_ref(body))),
            CREDIT => Ok(None),
            CLOSE => Err(closed(String::from_utf8_lossy(body).parse().unwrap_or(Code::Disconnected))),
            _ => {
                Err(Code::Disconnected.because("Another node of the hub sent what this one did not expect."))
            }
        }
    }
}

impl Count {
    fn record(&mut self, kind: u8, read: u64) {
        let frames = self.frames + u64::from(kind == FRAME);
        *self = Self { messages: self.messages + 1, frames, read, last: Instant::now() };
    }
}

fn parse(message: &[u8]) -> Option<(u8, u64, u64, &[u8])> {
    let (kind, rest) = message.split_first()?;
    let (number, rest) = rest.split_first_chunk()?;
    let (read, body) = rest.split_first_chunk()?;
    Some((*kind, u64::from_be_bytes(*number), u64::from_be_bytes(*read), body))
}

fn closed(code: Code) -> Failure {
    code.because("Its socket, on another node, was closed.")
}
