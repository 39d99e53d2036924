//! The registry of one kind's actors, and the handle through which an actor is reached.

pub(super) mod deadlines;
mod instance;
mod runner;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use actix::{Actor, ArbiterHandle};
use parking_lot::Mutex;
use tokio::sync::{RwLock, oneshot};

use super::{
    Behaviour, Command, Error, Outcome,
    registry::{deadlines::Deadlines, runner::Runner},
    resident::{Message, Resident},
};
use crate::{
    events::{Lifetimes, StreamId},
    store::{Cause, Log},
};

pub struct Registry<B: Behaviour> {
    pub(super) log: Arc<dyn Log>,
    pub(super) env: B::Env,
    pub(super) lifetimes: Lifetimes,
    pub(super) deadlines: Deadlines,
    arbiter: ArbiterHandle,
    /// The actors in memory. Posting and eviction share this lock, so that no message is lost with an evicted
    /// actor.
    pub(super) actors: Mutex<HashMap<StreamId, Resident<B>>>,
    /// Each actor holds this for reading, from deciding a command until it has published the result.
    pub(super) deciding: RwLock<()>,
    stopping: AtomicBool,
}

/// The address of an actor, whether or not it is in memory.
pub struct Handle<B: Behaviour> {
    pub(super) registry: Arc<Registry<B>>,
    pub stream: StreamId,
}

impl<B: Behaviour> Registry<B> {
    /// A registry for a kind whose deadlines depend on no setting. The actors run on the current arbiter.
    pub fn new(log: Arc<dyn Log>, env: B::Env) -> Arc<Self> {
        Self::with_lifetimes(log, env, Lifetimes::UNLIMITED)
    }

    pub fn with_lifetimes(log: Arc<dyn Log>, env: B::Env, lifetimes: Lifetimes) -> Arc<Self> {
        let registry = Arc::new(Self {
            log,
            env,
            lifetimes,
            deadlines: Deadlines::default(),
            arbiter: actix::Arbiter::current(),
            actors: Mutex::default(),
            deciding: RwLock::default(),
            stopping: AtomicBool::new(false),
        });
        registry.arbiter.spawn(registry.deadlines.timer(Arc::downgrade(&registry)));
        registry
    }

    pub fn get(self: &Arc<Self>, stream: impl Into<StreamId>) -> Handle<B> {
        Handle { registry: self.clone(), stream: stream.into() }
    }

    /// The actors in memory.
    pub fn live(self: &Arc<Self>) -> Vec<Handle<B>> {
        self.actors.lock().keys().map(|&stream| self.get(stream)).collect()
    }

    /// Makes the actors refuse new work from now on, including work that is already in their mailboxes.
    pub fn begin_stopping(&self) {
        self.stopping.store(true, Ordering::SeqCst);
    }

    /// Begins stopping if `is_idle` returns true, and returns that result. `is_idle` runs while no actor is
    /// in the middle of a command, so no work can begin between the check and the stop.
    pub async fn begin_stopping_if(&self, is_idle: impl FnOnce() -> bool) -> bool {
        let _exclusive = self.deciding.write().await;
        let idle = is_idle();
        if idle {
            self.begin_stopping();
        }
        idle
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
    }
}

impl<B: Behaviour> Handle<B> {
    /// Queues a command at once, and returns a future of its outcome. The command runs even if that is
    /// dropped.
    pub fn call(&self, command: Command<B>, cause: Cause) -> impl Future<Output = Outcome<B>> + use<B> {
        let (reply, outcome) = oneshot::channel();
        self.request(Message::Command(command, cause, reply), outcome)
    }

    /// Like [`Self::call`], for a command that no device caused.
    pub fn call_as_host(&self, command: Command<B>) -> impl Future<Output = Outcome<B>> + use<B> {
        self.call(command, Cause::default())
    }

    /// Loads the actor, which runs its recovery and schedules its deadline.
    pub fn load(&self) -> impl Future<Output = Outcome<B>> + use<B> {
        let (reply, outcome) = oneshot::channel();
        self.request(Message::Load(reply), outcome)
    }

    /// Queues a signal. Returns false if the mailbox is full.
    pub fn signal(&self, signal: B::Signal) -> bool {
        self.post(Message::Signal(signal))
    }

    /// Queues a `Deadline` message unless one is waiting, so that retries cannot fill a paused actor's mailbox.
    pub(super) fn wake_for_deadline(&self) {
        if self.with_resident(|resident| resident.has_deadline_message()) != Some(true) {
            self.post(Message::Deadline);
        }
    }

    fn request(
        &self,
        message: Message<B>,
        outcome: oneshot::Receiver<Outcome<B>>,
    ) -> impl Future<Output = Outcome<B>> + use<B> {
        let posted = self.post(message);
        let stream = self.stream;
        async move { if posted { outcome.await.unwrap_or(Err(Error::Crashed)) } else { Err(Error::Full(stream)) } }
    }

    fn post(&self, message: Message<B>) -> bool {
        let mut actors = self.registry.actors.lock();
        let start = || {
            let me = self.clone();
            Resident::new(Runner::start_in_arbiter(&self.registry.arbiter, |_| Runner::new(me)).recipient())
        };
        actors.entry(self.stream).or_insert_with(start).put(message)
    }

    pub(super) fn with_resident<T>(&self, work: impl FnOnce(&mut Resident<B>) -> T) -> Option<T> {
        self.registry.actors.lock().get_mut(&self.stream).map(work)
    }

    /// Removes the actor from the registry and returns true, unless it is paused or has a message.
    pub(super) fn evict_if_idle(&self) -> bool {
        let mut actors = self.registry.actors.lock();
        let idle = actors.get(&self.stream).is_some_and(|it| it.mailbox.is_idle() && it.pause.is_none());
        idle && actors.remove(&self.stream).is_some()
    }
}

impl<B: Behaviour> Clone for Handle<B> {
    fn clone(&self) -> Self {
        Self { registry: self.registry.clone(), stream: self.stream }
    }
}
