//! A bounded queue that says what is in it, even while its actor is stuck. actix's own mailbox
//! does neither, and skips a message whose sender has left.

use std::{collections::VecDeque, time::Instant};

use tokio::sync::oneshot;

use super::{Behaviour, Command, Outcome, Priority};
use crate::{
    events::{DeviceId, Revision, StreamId},
    protocol::admin::{ActorInfo, Letter},
    store::Cause,
};

pub const CAPACITY: usize = 1024;
/// Room past the capacity, for all but new work.
pub const RESERVE: usize = 256;

pub enum Message<B: Behaviour> {
    Command(Command<B>, Cause, oneshot::Sender<Outcome<B>>),
    Signal(B::Signal),
    /// Only brings the actor into memory, which recovers it.
    Rouse(oneshot::Sender<Outcome<B>>),
}

pub struct Mailbox<B: Behaviour> {
    queue: VecDeque<(Message<B>, Instant)>,
    in_hand: Option<(String, Option<DeviceId>, Instant)>,
    high_water: usize,
    handled: u64,
    pub restarts: u64,
    pub revision: Revision,
}

impl<B: Behaviour> Message<B> {
    fn name(&self) -> &str {
        match self {
            Self::Command(command, ..) => command.as_ref(),
            Self::Signal(signal) => signal.as_ref(),
            Self::Rouse(_) => "Rouse",
        }
    }

    fn sender(&self) -> Option<DeviceId> {
        if let Self::Command(_, cause, _) = self { cause.device } else { None }
    }

    fn room(&self) -> usize {
        match self {
            Self::Command(command, ..) if B::priority(command) == Priority::Work => CAPACITY,
            Self::Signal(_) => CAPACITY,
            Self::Command(..) | Self::Rouse(_) => CAPACITY + RESERVE,
        }
    }
}

impl<B: Behaviour> Mailbox<B> {
    pub fn new() -> Self {
        Self { queue: VecDeque::new(), in_hand: None, high_water: 0, handled: 0, restarts: 0, revision: 0 }
    }

    /// False if there is no room.
    pub fn put(&mut self, message: Message<B>) -> bool {
        let fits = self.queue.len() < message.room();
        if fits {
            self.queue.push_back((message, Instant::now()));
            self.high_water = self.high_water.max(self.queue.len());
        }
        fits
    }

    /// Finishes with the message in hand, and takes the next.
    pub fn take(&mut self) -> Option<Message<B>> {
        self.handled += u64::from(self.in_hand.take().is_some());
        let (message, _) = self.queue.pop_front()?;
        self.in_hand = Some((message.name().into(), message.sender(), Instant::now()));
        Some(message)
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.in_hand.is_none()
    }

    pub fn describe(&self, stream: StreamId) -> ActorInfo {
        let letter = |name: &str, sender, since: &Instant| Letter {
            r#type: name.into(),
            sender,
            age_ms: since.elapsed().as_millis() as u64,
        };
        ActorInfo {
            actor: stream.to_string(),
            kind: stream.kind.to_string(),
            revision: self.revision,
            depth: self.queue.len(),
            capacity: CAPACITY,
            high_water: self.high_water,
            handled: self.handled,
            restarts: self.restarts,
            in_hand: self.in_hand.as_ref().map(|(name, sender, since)| letter(name, *sender, since)),
            queued: self
                .queue
                .iter()
                .map(|(message, since)| letter(message.name(), message.sender(), since))
                .collect(),
        }
    }
}
