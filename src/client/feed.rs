//! The two halves of an open call: the replies from the host, and the sender of a duplex.

use std::marker::PhantomData;

use serde::{Serialize, de::DeserializeOwned};

use super::{Controller, Result};
use crate::protocol::{
    Code, Failure, Reply,
    delta::{self, Delta},
    link::channel::{Inbound, Outbound, Received},
    noise::disconnected,
};

/// Larger than the largest reply, which is an ask made from the longest line that an agent may print.
const MAX_REPLY: usize = 256 << 20;

pub(super) fn admit_reply(size: usize) -> std::result::Result<(), Failure> {
    if size > MAX_REPLY { Err(Code::TooLarge.because("The host's reply is over 256 MiB.")) } else { Ok(()) }
}

/// The replies of a feed. Dropping it ends the feed.
pub struct Feed<T> {
    pub(super) inbound: Inbound,
    pub(super) _tunnel: Controller,
    pub(super) replies: PhantomData<fn() -> T>,
    pub(super) held: Held,
}

/// The last reply that came as a delta. The next delta refers to it.
#[derive(Default)]
pub(super) struct Held {
    pub cursor: Option<String>,
    text: String,
}

/// A controller's side of a duplex.
pub struct Sender(pub(super) Outbound);

/// What a host sends on a duplex.
#[derive(Debug)]
pub enum Piece<T> {
    /// A JSON reply.
    Reply(T),
    /// Raw bytes. The boundaries between pieces have no meaning.
    Bytes(Vec<u8>),
}

impl Sender {
    /// Sends a JSON message. If the channel has closed, the feed says why.
    pub async fn message(&mut self, message: &impl Serialize) -> Result<()> {
        Ok(self.0.send(message).await?)
    }

    /// Sends raw bytes, as fast as the host takes them.
    pub async fn bytes(&mut self, bytes: Vec<u8>) -> Result<()> {
        Ok(self.0.send_bytes(bytes.into()).await?)
    }

    pub(crate) fn share(&self) -> Outbound {
        self.0.clone()
    }
}

impl<T: DeserializeOwned> Feed<T> {
    /// The next reply, or `None` at the end of the feed. Raw bytes are skipped.
    pub async fn next(&mut self) -> Result<Option<T>> {
        loop {
            match self.piece().await? {
                Some(Piece::Bytes(_)) => {}
                Some(Piece::Reply(reply)) => return Ok(Some(reply)),
                None => return Ok(None),
            }
        }
    }

    /// The next reply or bytes of a duplex. This method is cancel-safe.
    pub async fn piece(&mut self) -> Result<Option<Piece<T>>> {
        loop {
            match self.inbound.receive(admit_reply).await? {
                None => return Ok(None),
                Some(Received::Bytes(bytes)) => return Ok(Some(Piece::Bytes(bytes.into()))),
                Some(Received::Message(json)) => {
                    if let Some(reply) = self.read(&json)? {
                        return Ok(Some(Piece::Reply(reply)));
                    }
                }
            }
        }
    }

    /// Returns `None` if the message is only the beginning of a reply.
    fn read(&mut self, json: &[u8]) -> Result<Option<T>> {
        let senseless = |why: String| {
            Code::Malformed.because(format!("The host's reply makes no sense to this version: {why}."))
        };
        let parse = |json: &[u8]| {
            serde_json::from_slice::<Reply<T>>(json).map_err(|error| senseless(error.to_string()))
        };
        let reply = match parse(json)? {
            Reply::Delta(changes) => {
                if let Some(Delta { cursor, parts, partial }) = changes {
                    self.held = Held {
                        cursor: Some(cursor),
                        text: delta::apply(&self.held.text, &parts, MAX_REPLY)?,
                    };
                    if partial {
                        return Ok(None);
                    }
                }
                parse(self.held.text.as_bytes())?
            }
            whole => whole,
        };
        match reply {
            Reply::Ok(reply) => Ok(Some(reply)),
            Reply::Error(failure) => Err(failure.into()),
            Reply::Delta(_) => Err(senseless("a delta holds a delta".into()).into()),
        }
    }

    pub(crate) fn widen(&mut self) {
        self.inbound.widen();
    }

    /// The next reply. The end of the feed counts as a disconnection.
    pub(crate) async fn expect(&mut self) -> Result<T> {
        Ok(self.next().await?.ok_or_else(disconnected)?)
    }
}
