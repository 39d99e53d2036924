//! Wakes each actor of a registry at its deadline. The deadlines are kept here rather than in the actors, so
//! that an actor can leave memory while it waits.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::{sync::watch, time::timeout};

use crate::{
    events::{StreamId, Time},
    runtime::{Behaviour, Registry},
};

/// The longest wait between two readings of the wall clock. Timers stop while the machine sleeps and ignore
/// changes to the clock, so one long timer would fire late.
pub const CLOCK_CHECK: Duration = Duration::from_millis(500);
/// Delay before an actor is woken again, if its deadline has passed and its command stored nothing.
pub const RETRY_DELAY: Duration = Duration::from_secs(5);

/// The next deadline of each stream that has one.
#[derive(Default)]
pub struct Deadlines(watch::Sender<Queue>);

#[derive(Default)]
struct Queue {
    by_stream: HashMap<StreamId, Time>,
    by_time: BTreeSet<(Time, StreamId)>,
}

impl Deadlines {
    /// Replaces or removes a stream's deadline.
    pub fn set(&self, stream: StreamId, at: Option<Time>) {
        self.0.send_if_modified(|queue| {
            let before = queue.earliest();
            queue.set(stream, at);
            // The timer needs waking only if it must now fire sooner.
            at.is_some_and(|at| before.is_none_or(|before| at < before))
        });
    }

    /// The task that wakes the registry's actors. It ends when the registry is dropped.
    pub fn timer<B: Behaviour>(&self, registry: Weak<Registry<B>>) -> impl Future<Output = ()> + use<B> {
        let mut queue = self.0.subscribe();
        async move {
            while queue.wait_for(|queue| queue.earliest().is_some()).await.is_ok() {
                let Some(wait) = registry.upgrade().map(|registry| wake_due(&registry)) else { return };
                let _ = timeout(wait.min(CLOCK_CHECK), queue.changed()).await;
            }
        }
    }

    /// The streams whose deadline has passed. Each is scheduled for a retry, in case its actor panics, cannot
    /// be loaded or has a full mailbox. An actor that does handle the message replaces the retry.
    fn take_due(&self, now: Time) -> Vec<StreamId> {
        let mut due = Vec::new();
        self.0.send_if_modified(|queue| {
            while let Some(&(_, stream)) = queue.by_time.first().filter(|(at, _)| *at <= now) {
                queue.set(stream, Some(now + RETRY_DELAY));
                due.push(stream);
            }
            false
        });
        due
    }
}

/// Wakes the actors whose deadline has passed, and returns the time until the next deadline.
fn wake_due<B: Behaviour>(registry: &Arc<Registry<B>>) -> Duration {
    let now = registry.log.now();
    for stream in registry.deadlines.take_due(now) {
        registry.get(stream).wake_for_deadline();
    }
    let next = registry.deadlines.0.borrow().earliest();
    next.and_then(|next| (next - now).to_std().ok()).unwrap_or_default()
}

impl Queue {
    fn earliest(&self) -> Option<Time> {
        self.by_time.first().map(|&(at, _)| at)
    }

    fn set(&mut self, stream: StreamId, at: Option<Time>) {
        if let Some(old) = self.by_stream.remove(&stream) {
            self.by_time.remove(&(old, stream));
        }
        if let Some(at) = at {
            self.by_stream.insert(stream, at);
            self.by_time.insert((at, stream));
        }
    }
}
