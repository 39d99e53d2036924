//! A loaded actor, and the execution of one command: decide, append, evolve, publish, react.

use std::sync::Arc;

use super::deadlines;
use crate::{
    events::{Machine, Named, Stamp, StreamId, decide, decide_while_stopping},
    runtime::{Behaviour, Command, Committed, Error, Handle, Outcome, Priority, Registry, Rejection},
    store::{Cause, Fold, Log, Receipt},
};

/// A loaded actor. A fault drops it, and a new one is built from the stream.
pub struct Instance<B: Behaviour> {
    pub fold: Arc<Fold<B::Machine>>,
    pub behaviour: B,
}

impl<B: Behaviour> Instance<B> {
    /// Builds the actor from its stream. It has none of the previous instance's processes or sockets, so it
    /// begins with recovery.
    pub async fn load(me: &Handle<B>) -> Result<Self, Error<Rejection<B>>> {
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
    pub async fn catch_up(mut self, log: &dyn Log) -> Result<Self, Error<Rejection<B>>> {
        if !log.events(self.fold.stream, self.fold.revision).await?.is_empty() {
            Arc::make_mut(&mut self.fold).catch_up(log).await?;
            self.behaviour.publish(&self.fold.state);
        }
        Ok(self)
    }

    /// The deadline is read again here, because the messages before this one may have moved it.
    pub async fn run_deadline(&mut self, registry: &Registry<B>) -> Outcome<B> {
        let deadline = self.fold.state.deadline(registry.lifetimes);
        match deadline.filter(|deadline| deadline.at <= registry.log.now()) {
            Some(deadline) => self.execute(registry, deadline.command, Cause::default()).await,
            None => Ok(Committed::NOTHING),
        }
    }

    /// With `back_off`, a deadline that has passed is postponed, so that a failing command does not spin.
    pub fn schedule_deadline(&self, registry: &Registry<B>, back_off: bool) {
        let at = self.fold.state.deadline(registry.lifetimes).map(|deadline| {
            let now = registry.log.now();
            if back_off && deadline.at <= now { now + deadlines::RETRY_DELAY } else { deadline.at }
        });
        registry.deadlines.set(self.fold.stream, at);
    }

    pub async fn execute(&mut self, registry: &Registry<B>, command: Command<B>, cause: Cause) -> Outcome<B> {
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
    pub(super) const NOTHING: Self = Self { events: Vec::new(), repeated: false };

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
