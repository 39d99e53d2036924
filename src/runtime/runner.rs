//! The actix actor behind every handle. It takes one message at a time from its mailbox.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, SpawnHandle, WrapFuture};
use futures_util::FutureExt;
use tracing::Instrument;

use super::{
    Behaviour, Command, Committed, Error, Handle, Outcome, Priority, Registry, Rejection, deadlines,
    mailbox::Fate,
    resident::{Message, Resident},
};
use crate::{
    events::{Machine, Named, Stamp, StreamId, decide, decide_while_stopping},
    store::{self, Cause, Fold, Log, Receipt},
};

/// Between attempts to rebuild an actor while the log cannot be used.
const RETRY: Duration = Duration::from_secs(1);
/// Of the events of one message, how many its record names.
const NAMED_EVENTS: usize = 16;

pub struct Runner<B: Behaviour> {
    me: Handle<B>,
    /// `None` until loaded, after a fault, and while lent to the message in hand.
    core: Option<Core<B>>,
    busy: bool,
    /// For leaving memory, or for trying again after a fault.
    timer: Option<SpawnHandle>,
}

/// All that a fault costs.
struct Core<B: Behaviour> {
    fold: Arc<Fold<B::Machine>>,
    behaviour: B,
}

/// What is left of an actor after a message.
enum Aftermath<B: Behaviour> {
    Sound(Core<B>),
    /// To be rebuilt from its stream after this long.
    Broken(Duration),
    /// Rebuilding would fail again, so it waits until it is next needed.
    Hopeless,
}

/// Says that the mailbox is no longer empty.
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
        Self { me, core: None, busy: false, timer: None }
    }

    fn next(&mut self, context: &mut Context<Self>) {
        let Some(message) = self.me.with_resident(Resident::take).flatten() else {
            return self.rest(context);
        };
        self.timer.take().map(|timer| context.cancel_future(timer));
        self.busy = true;

        let after_panic = if let Message::Rouse(_) = message {
            Aftermath::Hopeless
        } else {
            Aftermath::Broken(Duration::ZERO)
        };
        let cause = if let Message::Command(_, cause, _) = &message { cause.then().origin } else { None };
        let revision = self.core.as_ref().map(|core| core.fold.revision);
        let cause = cause.map(tracing::field::display);
        let span = tracing::info_span!("actor", actor = %self.me.stream, revision, cause);
        let work = AssertUnwindSafe(receive(self.me.clone(), self.core.take(), message).instrument(span));
        context.spawn(work.catch_unwind().into_actor(self).map(|aftermath, runner, context| {
            runner.busy = false;
            let aftermath = aftermath.unwrap_or_else(|_| {
                runner.me.with_resident(|it| it.finish(Fate::Dead("The actor panicked.".into())));
                after_panic
            });
            runner.settle(aftermath, context);
            runner.next(context);
        }));
    }

    fn settle(&mut self, aftermath: Aftermath<B>, context: &mut Context<Self>) {
        match aftermath {
            Aftermath::Sound(core) => self.core = Some(core),
            Aftermath::Broken(delay) => {
                tracing::warn!(actor = %self.me.stream, "rebuilding after a fault");
                self.me.with_resident(|it| it.restarts += 1);
                self.timer = Some(context.run_later(delay, |runner, _| drop(runner.me.load())));
            }
            Aftermath::Hopeless => tracing::error!(actor = %self.me.stream, "cannot be rebuilt"),
        }
    }

    fn rest(&mut self, context: &mut Context<Self>) {
        if self.timer.is_none() && !self.core.as_ref().is_some_and(|core| core.behaviour.is_live()) {
            self.timer = Some(context.run_later(B::LINGER, |runner, context| {
                runner.timer = None;
                if runner.me.leave() {
                    context.stop();
                }
            }));
        }
    }
}

async fn receive<B: Behaviour>(me: Handle<B>, core: Option<Core<B>>, message: Message<B>) -> Aftermath<B> {
    let log = &*me.registry.log;
    let core = match core {
        Some(core) if log.is_shared() => core.catch_up(log).await,
        Some(core) => Ok(core),
        None => Core::load(&me).await,
    };
    let for_deadline = matches!(message, Message::Deadline);
    let (core, reply, outcome) = match (core, message) {
        (Ok(mut core), Message::Command(command, cause, reply)) => {
            let outcome = core.execute(&me.registry, command, cause).await;
            (Some(core), Some(reply), outcome)
        }
        (Ok(mut core), Message::Signal(signal)) => {
            core.behaviour.signal(signal);
            (Some(core), None, Ok(Committed::NOTHING))
        }
        (Ok(mut core), Message::Deadline) => {
            let outcome = core.run_deadline(&me.registry).await;
            (Some(core), None, outcome)
        }
        (Ok(core), Message::Rouse(reply)) => (Some(core), Some(reply), Ok(Committed::NOTHING)),
        (Err(error), Message::Command(_, _, reply) | Message::Rouse(reply)) => {
            (None, Some(reply), Err(error))
        }
        (Err(error), Message::Signal(_) | Message::Deadline) => (None, None, Err(error)),
    };
    if let Some(core) = &core {
        let stored_events = outcome.as_ref().is_ok_and(|committed| !committed.events.is_empty());
        core.schedule_deadline(&me.registry, for_deadline && !stored_events);
    }
    // Recorded before the reply, so that whoever has had one finds it there.
    me.with_resident(|resident| {
        resident.fold = core.as_ref().map(|core| core.fold.clone()).or(resident.fold.take());
        resident.finish(fate(&outcome));
    });
    let aftermath = match (core, &outcome) {
        // Another process came first. Nothing was stored, and the next message catches up.
        (Some(core), Err(Error::Store(store::Error::Conflict { .. }))) if log.is_shared() => {
            Aftermath::Sound(core)
        }
        // Whether the commit happened is unknown, so the state in memory cannot be trusted.
        (_, Err(Error::Store(error @ (store::Error::Io(_) | store::Error::Conflict { .. })))) => {
            tracing::error!("{error}");
            Aftermath::Broken(RETRY)
        }
        (Some(core), _) => Aftermath::Sound(core),
        (None, _) => Aftermath::Hopeless,
    };
    reply.map(|reply| reply.send(outcome));
    aftermath
}

fn fate<B: Behaviour>(outcome: &Outcome<B>) -> Fate {
    match outcome {
        Ok(Committed { repeated: true, .. }) => Fate::Repeated,
        Ok(Committed { events, .. }) => {
            Fate::Done(events[events.len().saturating_sub(NAMED_EVENTS)..].iter().map(Named::name).collect())
        }
        Err(error @ (Error::Rejected(_) | Error::Reused | Error::Disowned | Error::Stopping)) => {
            Fate::Rejected(error.to_string())
        }
        Err(error) => Fate::Dead(error.to_string()),
    }
}

impl<B: Behaviour> Core<B> {
    /// A new life has none of the last one's processes or sockets, so it begins with recovery.
    async fn load(me: &Handle<B>) -> Result<Self, Error<Rejection<B>>> {
        let log = &*me.registry.log;
        let fold = Arc::new(Fold::<B::Machine>::load(log, me.stream).await?);
        let mut core = Self { fold, behaviour: B::new(&me.registry.env, me.clone()) };
        core.behaviour.publish(&core.fold.state);
        if let Some(recovery) = core.fold.state.recovery()
            && !log.is_held(me.stream).await?
        {
            core.execute(&me.registry, recovery, Cause::default()).await?;
        }
        Ok(core)
    }

    /// Takes in what other processes have appended. The effects of that are theirs to run.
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

        if !self.behaviour.admits(&command, cause, &self.fold.state) {
            return Err(Error::Disowned);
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
