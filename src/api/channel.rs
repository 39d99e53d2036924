//! The two directions of a call's channel, typed by the method.

use std::{marker::PhantomData, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;

use super::{Call, Result, failures::internal, follow::Follower, parts::Parts};
use crate::protocol::{
    Code, Reply,
    link::channel::{Inbound, Outbound, Received},
};

/// The largest JSON message in a duplex. Bulk data is sent as raw bytes instead.
const MAX_INPUT: usize = 128 << 10;

/// How the controller asked for its replies.
pub enum Encoding {
    Whole,
    Parts(Parts),
    Deltas(Follower),
}

impl Encoding {
    /// Checks the end of a call's replies.
    pub fn finish(self) -> Result {
        if let Self::Parts(parts) = self { parts.finish() } else { Ok(()) }
    }
}

pub struct Replies<'a, T>(&'a mut Outbound, Option<&'a mut Encoding>, PhantomData<T>);

/// The messages that the controller of a duplex sends after its first request.
pub struct Requests<'a, T>(&'a mut Inbound, PhantomData<T>);

impl<'a, T: Serialize + Sync> Replies<'a, T> {
    pub fn on(channel: &'a mut Outbound) -> Self {
        Self(channel, None, PhantomData)
    }

    pub fn encoded(channel: &'a mut Outbound, encoding: &'a mut Encoding) -> Self {
        Self(channel, Some(encoding), PhantomData)
    }

    /// See [`Outbound::link_window`].
    pub fn link_window(&self) -> Option<usize> {
        self.0.link_window()
    }

    /// Waits until the controller has room. This back-pressure keeps a feed from running ahead of its reader.
    pub async fn send(&mut self, reply: &T) -> Result {
        match &mut self.1 {
            Some(Encoding::Parts(parts)) => parts.send(self.0, reply).await,
            Some(Encoding::Deltas(follower)) => follower.send(self.0, Reply::Ok(reply)).await,
            Some(Encoding::Whole) | None => self.0.send(&Reply::Ok(reply)).await,
        }
    }

    /// Sends a view of a watched value, now and after each change.
    pub async fn follow<V>(mut self, mut value: watch::Receiver<V>, view: impl Fn(&V) -> T) -> Result {
        loop {
            let now = view(&value.borrow_and_update());
            self.send(&now).await?;
            value.changed().await.map_err(internal)?;
        }
    }

    pub async fn bytes(&mut self, bytes: bytes::Bytes) -> Result {
        self.0.send_bytes(bytes).await
    }

    /// Sends `reply` unless it equals the last one.
    pub async fn update(&mut self, last: &mut Option<T>, reply: T) -> Result
    where
        T: PartialEq,
    {
        if last.as_ref() == Some(&reply) { Ok(()) } else { self.send(last.insert(reply)).await }
    }
}

impl<'a, T: DeserializeOwned> Requests<'a, T> {
    pub fn on(channel: &'a mut Inbound) -> Self {
        Self(channel, PhantomData)
    }

    pub fn widen(&mut self) {
        self.0.widen();
    }

    /// Like [`Inbound::tap`], but the tap takes nothing once the grant is no longer valid.
    pub fn tap(&mut self, call: &Call, tap: impl Fn(&[u8]) -> usize + Send + Sync + 'static) {
        let caller = call.caller.clone();
        self.0.tap(Arc::new(move |bytes| if caller.invalid_reason().is_none() { tap(bytes) } else { 0 }));
    }

    pub async fn next(&mut self) -> Result<Option<Received<T>>> {
        let admit = |size| {
            if size > MAX_INPUT {
                Err(Code::TooLarge.because("A message in a duplex is at most 128 KiB."))
            } else {
                Ok(())
            }
        };
        let parse = |json: &[u8]| {
            serde_json::from_slice(json)
                .map_err(|error| Code::BadRequest.because(format!("A message is malformed: {error}.")))
        };
        self.0.receive(admit).await?.map(|received| received.parse(parse)).transpose()
    }
}
