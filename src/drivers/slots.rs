//! Limits the number of agent processes. At the limit, the agent that has been idle longest is evicted.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::{Instant, sleep},
};

/// How long to wait when no agent can be evicted, in case one is already exiting.
const BRIEF_WAIT: Duration = Duration::from_secs(2);
/// How long to wait for an evicted agent's slot. Its keeper gives its processes 10 seconds to exit.
const EVICTION_WAIT: Duration = Duration::from_secs(15);

pub struct Slots {
    permits: Arc<Semaphore>,
    total: u16,
    /// The idle agents, and since when each has been idle.
    idle: Mutex<Vec<(Instant, oneshot::Sender<Eviction>)>>,
}

/// A request for an agent to give up its slot. The reply is sent on drop, because the task of an agent
/// that accepts is aborted before it could reply.
pub struct Eviction {
    accepted: bool,
    answer: Option<oneshot::Sender<bool>>,
}

impl Eviction {
    /// Runs `leaving`, which asks for the agent to be stopped. The eviction is accepted if the task is
    /// aborted during that wait, and declined if `leaving` returns.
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

    /// Acquires a slot, evicting an idle agent if necessary. Returns `None` if every agent is in use.
    pub async fn take(&self) -> Option<OwnedSemaphorePermit> {
        let make_room = async { sleep(if self.evict().await { EVICTION_WAIT } else { BRIEF_WAIT }).await };
        tokio::select! {
            biased;
            permit = self.permits.clone().acquire_owned() => permit.ok(),
            () = make_room => None,
        }
    }

    /// Acquires a slot only if one is free now.
    pub fn try_take(&self) -> Option<OwnedSemaphorePermit> {
        self.permits.clone().try_acquire_owned().ok()
    }

    /// Asks every idle agent to give up its slot, and waits for their answers.
    pub async fn evict_all(&self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        join_all(idle.into_iter().map(|(_, request)| ask_to_leave(request))).await;
    }

    /// Registers an agent as idle, and so evictable, until the returned receiver is dropped.
    pub fn offer(&self, since: Instant) -> oneshot::Receiver<Eviction> {
        let (request, requests) = oneshot::channel();
        let mut idle = self.idle.lock();
        idle.retain(|(_, request)| !request.is_closed());
        idle.push((since, request));
        requests
    }

    /// Waits until every slot is free.
    pub async fn drained(&self) {
        drop(self.permits.acquire_many(self.total.into()).await);
    }

    /// Asks each idle agent in turn, the longest idle first, until one accepts.
    async fn evict(&self) -> bool {
        let mut asked = None;
        while let Some((since, request)) = self.longest_idle_after(asked) {
            if ask_to_leave(request).await {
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

/// Returns whether the agent accepts.
async fn ask_to_leave(request: oneshot::Sender<Eviction>) -> bool {
    let (answer, answered) = oneshot::channel();
    drop(request.send(Eviction { accepted: false, answer: Some(answer) }));
    answered.await == Ok(true)
}
