//! The limit on agent processes. At the limit, the longest idle agent is asked to give up its place.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::{Instant, sleep},
};

/// An agent that has just been let go takes a moment to free its place.
const BRIEF_WAIT: Duration = Duration::from_secs(2);
/// A keeper gives its processes 10 seconds to end.
const EVICTION_WAIT: Duration = Duration::from_secs(15);

pub struct Slots {
    permits: Arc<Semaphore>,
    total: u16,
    /// The idle agents, and since when each has been idle.
    idle: Mutex<Vec<(Instant, oneshot::Sender<Eviction>)>>,
}

/// A request to give up a place. It is answered when it is dropped, because an agent that gives way is
/// ended before it could say so.
pub struct Eviction {
    accepted: bool,
    answer: Option<oneshot::Sender<bool>>,
}

impl Eviction {
    /// Accepts, unless `leaving` returns: the task of an agent that is let go is aborted while it waits.
    pub async fn attempt<T>(mut self, leaving: impl Future<Output = T>) -> T {
        self.set_accepted(true);
        let stayed = leaving.await;
        self.set_accepted(false);
        stayed
    }

    fn set_accepted(&mut self, accepted: bool) {
        self.accepted = accepted;
    }
}

impl Drop for Eviction {
    fn drop(&mut self) {
        self.answer.take().map(|answer| answer.send(self.accepted));
    }
}

impl Slots {
    pub fn new(total: u16) -> Arc<Self> {
        Arc::new(Self { permits: Arc::new(Semaphore::new(total.into())), total, idle: Mutex::default() })
    }

    /// A place, unless every agent is in use.
    pub async fn take(&self) -> Option<OwnedSemaphorePermit> {
        let make_room = async { sleep(if self.evict().await { EVICTION_WAIT } else { BRIEF_WAIT }).await };
        tokio::select! {
            biased;
            permit = self.permits.clone().acquire_owned() => permit.ok(),
            () = make_room => None,
        }
    }

    /// Lists an agent as idle for as long as it keeps the receiver.
    pub fn offer(&self, since: Instant) -> oneshot::Receiver<Eviction> {
        let (request, requests) = oneshot::channel();
        let mut idle = self.idle.lock();
        idle.retain(|(_, request)| !request.is_closed());
        idle.push((since, request));
        requests
    }

    /// Waits until every place is free.
    pub async fn drained(&self) {
        drop(self.permits.acquire_many(self.total.into()).await);
    }

    /// Asks each idle agent in turn, the longest idle first, until one accepts.
    async fn evict(&self) -> bool {
        let mut asked = None;
        while let Some((since, request)) = self.longest_idle_after(asked) {
            let (answer, answered) = oneshot::channel();
            drop(request.send(Eviction { accepted: false, answer: Some(answer) }));
            if answered.await == Ok(true) {
                return true;
            }
            asked = Some(since);
        }
        false
    }

    fn longest_idle_after(&self, asked: Option<Instant>) -> Option<(Instant, oneshot::Sender<Eviction>)> {
        let mut idle = self.idle.lock();
        let unasked = idle.iter().enumerate().filter(|(_, (since, _))| Some(*since) > asked);
        let (index, _) = unasked.min_by_key(|(_, (since, _))| *since)?;
        Some(idle.swap_remove(index))
    }
}
