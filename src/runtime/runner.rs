//! The actix actor behind every handle. It takes one message at a time from its mailbox.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, SpawnHandle, WrapFuture};
use futures_util::FutureExt;
use tracing::Instrument;

use super::{
    Behaviour, Command, Committed, Error, Handle, Outcome, Priority, Registry, Rejection, deadlines,
    mailbox::Disposition,
    resident::{Message, Resident},
};
use crate::{
    events::{Machine, Named, Stamp, StreamId, decide, decide_while_stopping},
    store::{self, Cause, Fold, Log, Receipt},
};

/// Delay between attempts to rebuild an actor while the log is unavailable.
const REBUILD_DELAY: Duration = Duration::from_secs(1);
/// The most event names that the history keeps for one message.
const MAX_EVENT_NAMES: usize = 16;

pub struct Runner<B: Behaviour> {
    me: Handle<B>,
    /// `None` until loaded, after a fault, and while the current message's future owns it.
    instance: Option<Instance<B>>,
    busy: bool,
    /// The timer for eviction, or for the rebuild after a fault.
    timer: Option<SpawnHandle>,
}

/// A loaded actor. A fault drops it, and a new one is built from the stream.
struct Instance<B: Behaviour> {
    fold: Arc<Fold<B::Machine>>,
    behaviour: B,
}

/// The condition of an actor after a message.
enum Health<B: Behaviour> {
    Healthy(Instance<B>),
    /// The actor is rebuilt from its stream after this delay.
    Faulted(Duration),
    /// Rebuilding would fail again, so the next attempt waits for the next message.
    Failed,
}

/// Tells the runner that a message may be ready.
pub struct Wake;

impl actix::Message for Wake {
    type Result = ();
}

impl<B: Behaviour> Actor for Runner<B> {
    type Context = Context<Self>;
}

impl<B: Behaviour> Handler<Wake> for Runner<B> {
    type Result = ();

    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        if !self.busy {
            self.next(context);
        }
    }
}

impl<B: Behaviour> Runner<B> {
    pub fn new(me: Handle<B>) -> Self {
        Self { me, instance: None, busy: false, timer: None }
    }

    fn next(&mut self, context: &mut Context<Self>) {
        let Some(message) = self.me.with_resident(Resident::take).flatten() else {
            return self.schedule_eviction(context);
        };
        self.timer.take().map(|timer| context.cancel_future(timer));
        self.busy = true;

        let after_panic =
            if let Message::Load(_) = message { Health::Failed } else { Health::Faulted(Duration::ZERO) };
        let cause = if let Message::Command(_, cause, _) = &message { cause.then().origin } else { None };
        let revision = self.instance.as_ref().map(|instance| instance.fold.revision);
        let cause = cause.map(tracing::field::display);
        let span = tracing::info_span!("actor", actor = %self.me.stream, revision, cause);
        let work = AssertUnwindSafe(receive(self.me.clone(), self.instance.take(), message).instrument(span));
        context.spawn(work.catch_unwind().into_actor(self).map(|health, runner, context| {
            runner.busy = false;
            let health = health.unwrap_or_else(|_| {
                runner.me.with_resident(|it| it.finish(Disposition::Dead("The actor panicked.".into())));
                after_panic
            });
            runner.apply_health(health, context);
            runner.next(context);
        }));
    }

    fn apply_health(&mut self, health: Health<B>, context: &mut Context<Self>) {
        match health {
            Health::Healthy(instance) => self.instance = Some(instance),
            Health::Faulted(delay) => {
                tracing::warn!(actor = %self.me.stream, "rebuilding after a fault");
                self.me.with_resident(|it| it.restarts += 1);
                self.timer = Some(context.run_later(delay, |runner, _| drop(runner.me.load())));
            }
            Health::Failed => tracing::error!(actor = %self.me.stream, "cannot be rebuilt"),
        }
    }

    fn schedule_eviction(&mut self, context: &mut Context<Self>) {
        if self.timer.is_none()
            && !self.instance.as_ref().is_some_and(|instance| instance.behaviour.is_live())
        {
            self.timer = Some(context.run_later(B::IDLE_TIMEOUT, |runner, context| {
                runner.timer = None;
                if runner.me.evict_if_idle() {
                    context.stop();
                }
            }));
        }
    }
}

async fn receive<B: Behaviour>(
    me: Handle<B>,
    instance: Option<Instance<B>>,
    message: Message<B>,
) -> Health<B> {
    let log = &*me.registry.log;
    let instance = match instance {
        Some(instance) if log.is_shared() => instance.catch_up(log).await,
        Some(instance) => Ok(instance),
        None => Instance::load(&me).await,
    };
    let for_deadline = matches!(message, Message::Deadline);
    let (instance, reply, outcome) = match (instance, message) {
        (Ok(mut instance), Message::Command(command, cause, reply)) => {
            let outcome = instance.execute(&me.registry, command, cause).await;
            (Some(instance), Some(reply), outcome)
        }
        (Ok(mut instance), Message::Signal(signal)) => {
            instance.behaviour.signal(signal);
            (Some(instance), None, Ok(Committed::NOTHING))
        }
        (Ok(mut instance), Message::Deadline) => {
            let outcome = instance.run_deadline(&me.registry).await;
            (Some(instance), None, outcome)
        }
        (Ok(instance), Message::Load(reply)) => (Some(instance), Some(reply), Ok(Committed::NOTHING)),
        (Err(error), Message::Command(_, _, reply) | Message::Load(reply)) => (None, Some(reply), Err(error)),
        (Err(error), Message::Signal(_) | Message::Deadline) => (None, None, Err(error)),
    };
    if let Some(instance) = &instance {
        let stored_events = outcome.as_ref().is_ok_and(|committed| !committed.events.is_empty());
        instance.schedule_deadline(&me.registry, for_deadline && !stored_events);
    }
    // This is recorded before the reply, so that a caller who has the reply also finds it in the inspector.
    me.with_resident(|resident| {
        resident.fold = instance.as_ref().map(|instance| instance.fold.clone()).or(resident.fold.take());
        resident.finish(disposition(&outcome));
    });
    let health = match (instance, &outcome) {
        // Another process appended first. Nothing was stored, and the next message catches up.
        (Some(instance), Err(Error::Store(store::Error::Conflict { .. }))) if log.is_shared() => {
            Health::Healthy(instance)
        }
        // Whether the commit happened is unknown, so the state in memory cannot be trusted.
        (_, Err(Error::Store(error @ (store::Error::Io(_) | store::Error::Conflict { .. })))) => {
            tracing::error!("{error}");
            Health::Faulted(REBUILD_DELAY)
        }
        (Some(instance), _) => Health::Healthy(instance),
        (None, _) => Health::Failed,
    };
    reply.map(|reply| reply.send(outcome));
    health
}

fn disposition<B: Behaviour>(outcome: &Outcome<B>) -> Disposition {
    match outcome {
        Ok(Committed { repeated: true, .. }) => Disposition::Repeated,
        Ok(Committed { events, .. }) => Disposition::Done(
            events[events.len().saturating_sub(MAX_EVENT_NAMES)..].iter().map(Named::name).collect(),
        ),
        Err(error @ (Error::Rejected(_) | Error::Reused | Error::AccessLost | Error::Stopping)) => {
            Disposition::Rejected(error.to_string())
        }
        Err(error) => Disposition::Dead(error.to_string()),
    }
}

impl<B: Behaviour> Instance<B> {
    /// Builds the actor from its stream. It has none of the previous instance's processes or sockets, so it
    /// begins with recovery.
    async fn load(me: &Handle<B>) -> Result<Self, Error<Rejection<B>>> {
        let log = &*me.registry.log;
        let fold = Arc::new(Fold::<B::Machine>::load(log, me.stream).await?);
        let mut instance = Self { fold, behaviour: B::new(&me.registry.env, me.clone()) };
        instance.behaviour.publish(&instance.fold.state);
        if let Some(recovery) = instance.fold.state.recovery()
            && !log.is_held(me.stream).await?
        {
            instance.execute(&me.registry, recovery, Cause::default()).await?;
        }
        Ok(instance)
    }

    /// Applies the events that other processes have appended. Those processes run the effects.
    async fn catch_up(mut self, log: &dyn Log) -> Result<Self, Error<Rejection<B>>> {
        if !log.events(self.fold.stream, self.fold.revision).await?.is_empty() {
            Arc::make_mut(&mut self.fold).catch_up(log).await?;
            self.behaviour.publish(&self.fold.state);
        }
        Ok(self)
    }

    /// The deadline is read again here, because the messages before this one may have moved it.
    async fn run_deadline(&mut self, registry: &Registry<B>) -> Outcome<B> {
        let deadline = self.fold.state.deadline(registry.lifetimes);
        match deadline.filter(|deadline| deadline.at <= registry.log.now()) {
            Some(deadline) => self.execute(registry, deadline.command, Cause::default()).await,
            None => Ok(Committed::NOTHING),
        }
    }

    /// With `back_off`, a deadline that has passed is postponed, so that a failing command does not spin.
    fn schedule_deadline(&self, registry: &Registry<B>, back_off: bool) {
        let at = self.fold.state.deadline(registry.lifetimes).map(|deadline| {
            let now = registry.log.now();
            if back_off && deadline.at <= now { now + deadlines::RETRY_DELAY } else { deadline.at }
        });
        registry.deadlines.set(self.fold.stream, at);
    }

    async fn execute(&mut self, registry: &Registry<B>, command: Command<B>, cause: Cause) -> Outcome<B> {
        let log = &*registry.log;
        let Fold { stream, revision, .. } = *self.fold;
        if let Some((id, digest)) = cause.command
            && let Some(receipt) = log.receipt(stream, id).await?
        {
            return if receipt.digest == digest {
                Committed::recall(log, stream, receipt).await
            } else {
                Err(Error::Reused)
            };
        }

        if !self.behaviour.is_authorized(&command, cause, &self.fold.state) {
            return Err(Error::AccessLost);
        }

        let _deciding = registry.deciding.read().await;
        let stopping = registry.is_stopping();
        let priority = B::priority(&command);
        if stopping && priority == Priority::Work {
            return Err(Error::Stopping);
        }

        let time = log.now();
        tracing::debug!(command = command.name(), "deciding");
        let stamp = Stamp { revision, time, relayed: cause.relayed };
        let decide = if stopping { decide_while_stopping } else { decide };
        let events = decide(&self.fold.state, command, stamp).map_err(Error::Rejected)?;
        if events.is_empty() {
            return Ok(Committed::NOTHING);
        }

        let (mut commit, next) = self.fold.commit(&events, time, cause)?;
        commit.essential = priority == Priority::Essential;
        log.append(commit).await?;
        self.fold = Arc::new(next);

        self.behaviour.publish(&self.fold.state);
        for (event, revision) in events.iter().zip(revision + 1..) {
            self.behaviour.react(event, revision, &self.fold.state);
        }
        Ok(Committed { events, repeated: false })
    }
}

impl<B: Behaviour> Committed<B> {
    const NOTHING: Self = Self { events: Vec::new(), repeated: false };

    async fn recall(
        log: &dyn Log,
        stream: StreamId,
        Receipt { mut after, through, .. }: Receipt,
    ) -> Outcome<B> {
        let mut events = Vec::new();
        while after < through {
            let batch = log.events(stream, after).await?;
            after = batch.last().map_or(through, |last| last.revision);
            for recorded in batch.iter().take_while(|recorded| recorded.revision <= through) {
                events.push(recorded.event()?);
            }
        }
        Ok(Self { events, repeated: true })
    }
}
