//! Inspects, pauses and steps the actors of one kind. Only `load` waits for an actor or the log.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    Behaviour, Registry,
    mailbox::{Disposition, Handled},
    resident::{CAPACITY, Label, Message, Pause, Resident},
};
use crate::{
    events::{Inspect, StreamId},
    protocol::{Code, Failure, inspect::*},
    store::audit::states,
};

const STUCK_AFTER: Duration = Duration::from_secs(5);

/// The inspector's view of a registry of any kind.
pub trait Actors: Send + Sync {
    fn list(&self) -> Vec<ActorInfo>;
    /// Describes one actor, with its messages and its state.
    fn examine(&self, actor: StreamId) -> Option<ActorInfo>;
    fn load(self: Arc<Self>, actor: StreamId) -> BoxFuture<'static, anyhow::Result<()>>;
    /// Pauses an actor. The returned token is cancelled when the pause ends.
    fn pause(&self, actor: StreamId) -> Result<CancellationToken, Failure>;
    fn step(&self, actor: StreamId) -> Result<oneshot::Receiver<Handling>, Failure>;
    /// Ends the pause that has this token, or any pause if none is given.
    fn resume(&self, actor: StreamId, pause: Option<&CancellationToken>);
}

pub fn no_such_actor(actor: StreamId) -> Failure {
    Code::NotFound.because(format!("No actor {actor} is running. `daymark inspect` lists all."))
}

impl<B: Behaviour> Actors for Registry<B> {
    fn list(&self) -> Vec<ActorInfo> {
        self.actors.lock().iter().map(|(&actor, resident)| resident.summary(actor)).collect()
    }

    fn examine(&self, actor: StreamId) -> Option<ActorInfo> {
        let actors = self.actors.lock();
        let resident = actors.get(&actor)?;
        let mut info = resident.summary(actor);
        let fold = resident.fold.clone();
        info.recent = resident.mailbox.recent.iter().map(Into::into).collect();
        for (message, label, since) in &resident.mailbox.queue {
            let mut letter = label.describe(since);
            if let Message::Command(command, ..) = message {
                letter.summary = B::Machine::summary(command);
            }
            info.queued.push(letter);
        }
        drop(actors);
        Some(ActorInfo { state: fold.and_then(|fold| states::present(&fold.state).ok()), ..info })
    }

    fn load(self: Arc<Self>, actor: StreamId) -> BoxFuture<'static, anyhow::Result<()>> {
        self.get(actor).load().map(|outcome| Ok(outcome.map(drop)?)).boxed()
    }

    fn pause(&self, actor: StreamId) -> Result<CancellationToken, Failure> {
        let mut actors = self.actors.lock();
        let over = CancellationToken::new();
        let resident = actors.get_mut(&actor).ok_or_else(|| no_such_actor(actor))?;
        if resident.pause.is_some() {
            return Err(Code::Busy.because(format!("{actor} is paused already.")));
        }
        resident.pause = Some(Pause { step: None, _ended: over.clone().drop_guard() });
        Ok(over)
    }

    fn step(&self, actor: StreamId) -> Result<oneshot::Receiver<Handling>, Failure> {
        let mut actors = self.actors.lock();
        let (stepper, handled) = oneshot::channel();
        let resident = actors.get_mut(&actor).ok_or_else(|| no_such_actor(actor))?;
        let refusal = match &mut resident.pause {
            None => "is not paused",
            Some(_) if resident.mailbox.queue.is_empty() => "has no message waiting",
            Some(Pause { step: Some(_), .. }) => "has yet to take the last step",
            Some(pause) => {
                pause.step = Some(stepper);
                resident.wake();
                return Ok(handled);
            }
        };
        Err(Code::BadRequest.because(format!("{actor} {refusal}.")))
    }

    fn resume(&self, actor: StreamId, pause: Option<&CancellationToken>) {
        let mut actors = self.actors.lock();
        // A cancelled token belongs to an earlier pause, and must not end the current one.
        if let Some(resident) = actors.get_mut(&actor).filter(|_| pause.is_none_or(|it| !it.is_cancelled())) {
            resident.pause = None;
            resident.wake();
        }
    }
}

impl<B: Behaviour> Resident<B> {
    fn summary(&self, actor: StreamId) -> ActorInfo {
        let mailbox = &self.mailbox;
        let totals = &self.mailbox.totals;
        let state = self.fold.as_ref().map(|fold| &fold.state);
        ActorInfo {
            actor: actor.to_string(),
            kind: actor.kind.to_string(),
            caption: state.map(Inspect::caption).unwrap_or_default(),
            parent: state.and_then(Inspect::parent).map(|parent| parent.to_string()),
            revision: self.revision(),
            depth: mailbox.queue.len(),
            capacity: CAPACITY,
            high_water: totals.high_water,
            handled: totals.handled,
            rejected: totals.rejected,
            dead_letters: totals.dead,
            restarts: self.restarts,
            waited_us: totals.waited.as_micros() as u64,
            ran_us: totals.ran.as_micros() as u64,
            paused: self.pause.is_some(),
            pausable: true,
            stuck: mailbox.current.as_ref().is_some_and(|(.., since)| since.elapsed() >= STUCK_AFTER),
            saturated: mailbox.queue.len() >= CAPACITY / 4 * 3,
            in_hand: mailbox.current.as_ref().map(|(label, _, since)| label.describe(since)),
            queued: Vec::new(),
            recent: Vec::new(),
            state: None,
        }
    }
}

impl Label {
    fn describe(&self, since: &Instant) -> MailboxMessage {
        let age_ms = since.elapsed().as_millis() as u64;
        MailboxMessage { r#type: self.name.into(), sender: self.sender, age_ms, summary: String::new() }
    }
}

impl From<&Handled<Label>> for Handling {
    fn from(Handled { label, waited, ran, ended, disposition, revision }: &Handled<Label>) -> Self {
        let (result, detail, events) = match disposition {
            Disposition::Done(events) => (HandlingResult::Done, "", &events[..]),
            Disposition::Repeated => (HandlingResult::Repeated, "", &[][..]),
            Disposition::Rejected(why) => (HandlingResult::Rejected, &why[..], &[][..]),
            Disposition::Dead(why) => (HandlingResult::Dead, &why[..], &[][..]),
        };
        Self {
            r#type: label.name.into(),
            sender: label.sender,
            command: label.command,
            ended: chrono::Utc::now() - ended.elapsed(),
            waited_us: waited.as_micros() as u64,
            ran_us: ran.as_micros() as u64,
            result,
            detail: detail.into(),
            revision: *revision,
            events: events.iter().map(|&name| name.into()).collect(),
        }
    }
}
