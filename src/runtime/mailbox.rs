//! A bounded queue that keeps a record of its messages, which can be read while its actor is stuck.
//! actix's own mailbox does neither, and skips a message whose sender has left.
//!
//! It names nothing else in the crate, so that a benchmark can include it.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

const RECENT: usize = 32;

/// Holds messages `M`. What outlasts a message is its label `L`.
pub struct Mailbox<M, L> {
    pub queue: VecDeque<(M, L, Instant)>,
    /// With how long it had waited, and when it was taken.
    pub in_hand: Option<(L, Duration, Instant)>,
    pub recent: VecDeque<Past<L>>,
    pub totals: Totals,
}

#[derive(Default)]
pub struct Totals {
    pub high_water: usize,
    pub handled: u64,
    pub rejected: u64,
    pub dead: u64,
    pub waited: Duration,
    pub ran: Duration,
}

pub struct Past<L> {
    pub label: L,
    pub waited: Duration,
    pub ran: Duration,
    pub ended: Instant,
    pub fate: Fate,
    pub revision: u64,
}

pub enum Fate {
    /// With the names of the last events that it wrote.
    Done(Vec<&'static str>),
    Repeated,
    Rejected(String),
    Dead(String),
}

impl<M, L> Mailbox<M, L> {
    pub fn new() -> Self {
        Self { queue: VecDeque::new(), in_hand: None, recent: VecDeque::new(), totals: Totals::default() }
    }

    /// False if `room` messages are waiting already.
    pub fn put(&mut self, message: M, label: L, room: usize, revision: u64) -> bool {
        let now = Instant::now();
        let fits = self.queue.len() < room;
        if fits {
            self.queue.push_back((message, label, now));
            self.totals.high_water = self.totals.high_water.max(self.queue.len());
        } else {
            let fate = Fate::Dead("The mailbox was full.".into());
            let (waited, ran) = Default::default();
            self.note(Past { label, waited, ran, ended: now, fate, revision });
        }
        fits
    }

    pub fn take(&mut self) -> Option<M> {
        let (message, label, posted) = self.queue.pop_front()?;
        let now = Instant::now();
        self.in_hand = Some((label, now - posted, now));
        Some(message)
    }

    /// Lets go of the message in hand.
    pub fn finish(&mut self, fate: Fate, revision: u64) {
        let Some((label, waited, taken)) = self.in_hand.take() else { return };
        let ended = Instant::now();
        self.totals.handled += 1;
        self.note(Past { label, waited, ran: ended - taken, ended, fate, revision });
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.in_hand.is_none()
    }

    fn note(&mut self, past: Past<L>) {
        self.totals.rejected += u64::from(matches!(past.fate, Fate::Rejected(_)));
        self.totals.dead += u64::from(matches!(past.fate, Fate::Dead(_)));
        self.totals.waited += past.waited;
        self.totals.ran += past.ran;
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(past);
    }
}
