//! A bounded queue with a history of its messages, which can be read while its actor is stuck. actix's own
//! mailbox has neither, and skips a message whose sender has gone.
//!
//! This file imports nothing from the crate, so that a benchmark can include it.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

const HISTORY_LENGTH: usize = 32;

/// A queue of messages `M`. Each has a label `L`, which is kept after the message has been handled.
pub struct Mailbox<M, L> {
    pub queue: VecDeque<(M, L, Instant)>,
    /// The message being handled: its label, how long it waited, and when it was taken.
    pub current: Option<(L, Duration, Instant)>,
    pub recent: VecDeque<Handled<L>>,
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

pub struct Handled<L> {
    pub label: L,
    pub waited: Duration,
    pub ran: Duration,
    pub ended: Instant,
    pub disposition: Disposition,
    pub revision: u64,
}

pub enum Disposition {
    /// Holds the names of the last events that the message wrote.
    Done(Vec<&'static str>),
    Repeated,
    Rejected(String),
    Dead(String),
}

impl<M, L> Mailbox<M, L> {
    pub fn new() -> Self {
        Self { queue: VecDeque::new(), current: None, recent: VecDeque::new(), totals: Totals::default() }
    }

    /// Queues a message. Returns false if `capacity` messages are already waiting.
    pub fn put(&mut self, message: M, label: L, capacity: usize, revision: u64) -> bool {
        let now = Instant::now();
        let fits = self.queue.len() < capacity;
        if fits {
            self.queue.push_back((message, label, now));
            self.totals.high_water = self.totals.high_water.max(self.queue.len());
        } else {
            let disposition = Disposition::Dead("The mailbox was full.".into());

            self.record(Handled {
                label,
                waited: Duration::ZERO,
                ran: Duration::ZERO,
                ended: now,
                disposition,
                revision,
            });
        }
        fits
    }

    pub fn take(&mut self) -> Option<M> {
        let (message, label, posted) = self.queue.pop_front()?;
        let now = Instant::now();
        self.current = Some((label, now - posted, now));
        Some(message)
    }

    /// Moves the current message to the history.
    pub fn finish(&mut self, disposition: Disposition, revision: u64) {
        let Some((label, waited, taken)) = self.current.take() else { return };
        let ended = Instant::now();
        self.totals.handled += 1;
        self.record(Handled { label, waited, ran: ended - taken, ended, disposition, revision });
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.current.is_none()
    }

    fn record(&mut self, handled: Handled<L>) {
        self.totals.rejected += u64::from(matches!(handled.disposition, Disposition::Rejected(_)));
        self.totals.dead += u64::from(matches!(handled.disposition, Disposition::Dead(_)));
        self.totals.waited += handled.waited;
        self.totals.ran += handled.ran;
        if self.recent.len() == HISTORY_LENGTH {
            self.recent.pop_front();
        }
        self.recent.push_back(handled);
    }
}
