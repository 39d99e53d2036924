//! The actix actor behind every handle. It takes one message at a time from its mailbox.

use std::{panic::AssertUnwindSafe, time::Duration};

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, SpawnHandle, WrapFuture};
use futures_util::FutureExt;
use tracing::Instrument;

use super::instance::Instance;
use crate::{
    events::Named,
    runtime::{
        Behaviour, Committed, Error, Handle, Outcome,
        mailbox::Disposition,
        resident::{Message, Resident, Wake},
    },
    store,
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

/// The condition of an actor after a message.
enum Health<B: Behaviour> {
    Healthy(Instance<B>),
    /// The actor is rebuilt from its stream after this delay.
    Faulted(Duration),
    /// Rebuilding would fail again, so the next attempt waits for the next message.
    Failed,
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
        let cause =
            if let Message::Command(_, cause, _) = &message { cause.follow_up().origin } else { None };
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
            Health::Failed => {
                tracing::error!(actor = %self.me.stream, "cannot be rebuilt");
                B::abandon(&self.me.registry.env, self.me.stream);
            }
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
