//! The schedule actor. It launches each run, and follows the run's conversation to its end.

use std::sync::{Arc, OnceLock, Weak};

use anyhow::{Context, Result, bail};
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Services,
    conversation::continuations::Continuations,
    lifecycle::{Commands, ExpiryPolicy, Lifecycle, Revocation, Shutdown},
};
use crate::{
    drivers::workspaces::Workspaces,
    events::{
        ConversationId, Revision, ScheduleId, WorkspaceId,
        access::Access,
        conversation::{Conversation, Outcome},
        schedule::*,
    },
    protocol::{Code, Failure, push::PushEvent},
    runtime::{Behaviour, Handle, NoSignal, Priority, retry_until_done},
    store::{self, Cause, Fold, Store, projections::schedules::ScheduleListing},
};

/// The parts of the host above the actors that a schedule needs.
pub trait ScheduleHost: Send + Sync {
    /// Creates the run's conversation and sends it the prompt. Repeating this does neither twice.
    fn launch(
        self: Arc<Self>,
        id: ScheduleId,
        plan: Plan,
        run: Run,
    ) -> BoxFuture<'static, Result<(), Failure>>;

    /// Tells people some news of a schedule. Must not block.
    fn announce(&self, id: ScheduleId, workspace: WorkspaceId, title: String, news: PushEvent);
}

/// Filled once the host has built its handlers, which themselves need the actors.
pub type ScheduleHostSlot = Arc<OnceLock<Weak<dyn ScheduleHost>>>;

#[derive(Clone)]
pub struct Env {
    store: Store,
    access: watch::Receiver<Access>,
    workspaces: Workspaces,
    continuations: Arc<Continuations>,
    host: ScheduleHostSlot,
}

impl Env {
    pub(super) fn new(services: &Services) -> Self {
        Self {
            store: services.store.clone(),
            access: services.access.subscribe(),
            workspaces: services.workspaces.clone(),
            continuations: services.continuations.clone(),
            host: services.schedule_host.clone(),
        }
    }

    fn host(&self) -> Option<Arc<dyn ScheduleHost>> {
        self.host.get()?.upgrade()
    }

    fn allows(&self, Sponsor { device, relayed }: Sponsor, plan: &Plan) -> bool {
        let access = self.access.borrow();
        let Some(known) = access.devices.get(&device) else { return false };
        plan.scopes().iter().all(|scope| known.grant.scopes.contains(scope))
            && self.workspaces.reached(&known.grant, plan.workspace)
            && !(relayed && access.hub.as_ref().is_some_and(|hub| hub.revoked))
    }
}

pub struct ScheduleActor {
    env: Env,
    me: Handle<Self>,
    /// The run in progress, and the task that carries it out.
    run: Option<(Revision, AbortOnDropHandle<()>)>,
}

impl Behaviour for ScheduleActor {
    type Machine = Schedule;
    type Env = Env;
    type Signal = NoSignal;

    fn new(env: &Env, me: Handle<Self>) -> Self {
        Self { env: env.clone(), me, run: None }
    }

    fn priority(command: &Command) -> Priority {
        match command {
            Command::Create { .. } | Command::Resume { .. } | Command::RunNow { .. } | Command::RunDue => {
                Priority::Work
            }
            _ => Priority::Essential,
        }
    }

    fn is_authorized(&self, command: &Command, Cause { relayed, .. }: Cause, state: &Schedule) -> bool {
        match (command, &state.plan) {
            (Command::Create { by, plan, .. }, _)
            | (Command::Resume { by } | Command::RunNow { by }, Some(plan)) => {
                self.env.allows(Sponsor { device: *by, relayed }, plan)
            }
            _ => true,
        }
    }

    fn react(&mut self, event: &Event, _: Revision, state: &Schedule) {
        let schedule = ScheduleId(self.me.stream.id);
        let news = match event {
            Event::SchedulePaused { reason: PauseReason::Failing | PauseReason::Revoked } => {
                PushEvent::SchedulePaused { schedule }
            }
            // A run that has a conversation is announced by that conversation.
            Event::RunEnded { detail, .. } if !detail.is_empty() => PushEvent::RunFailed { schedule },
            _ => return,
        };
        if let Some((host, plan)) = self.env.host().zip(state.plan.as_ref()) {
            host.announce(schedule, plan.workspace, state.title.clone(), news);
        }
    }

    /// A run spans streams, so it is started from the state, and is taken up again after a crash.
    fn publish(&mut self, state: &Schedule) {
        // A revocation may have listed the schedules just before this one was created or resumed.
        if state.paused.is_none()
            && state.plan.as_ref().is_some_and(|plan| !self.env.allows(state.sponsor, plan))
        {
            drop(self.me.call_as_host(Command::Pause(PauseReason::Revoked)));
        }
        let Some((run, plan)) = state.running().zip(state.plan.as_ref()) else {
            self.run = None;
            return;
        };
        if self.run.as_ref().is_none_or(|(id, _)| *id != run.id) {
            let task = RunTask {
                env: self.env.clone(),
                schedule: self.me.clone(),
                plan: plan.clone(),
                run: run.clone(),
            };
            let work =
                async move { retry_until_done("a scheduled run is held up", || task.carry_out()).await };
            self.run = Some((run.id, AbortOnDropHandle::new(tokio::spawn(work))));
        }
    }

    fn is_live(&self) -> bool {
        self.run.is_some()
    }
}

impl Lifecycle for ScheduleActor {
    const EXPIRY: ExpiryPolicy<Schedule> = ExpiryPolicy::Never;
    const SHUTDOWN: Shutdown<Command> = Shutdown::Leave;

    /// Pauses the schedules that acted under the lost access. A run in progress is its conversation's concern.
    async fn on_revocation(store: &Store, revocation: &Revocation<'_>) -> store::Result<Commands<Self>> {
        let is_affected = |it: &ScheduleListing| match *revocation {
            Revocation::Hub => it.sponsor.relayed,
            Revocation::Device { device, allows } => {
                it.sponsor.device == device
                    && !scopes(it.worktree).iter().all(|&scope| allows(scope, it.workspace))
            }
        };
        let affected = store.schedules().await?.into_iter().filter(|(_, listing)| is_affected(listing));
        Ok(affected.map(|(id, _)| (id.into(), Command::Pause(PauseReason::Revoked))).collect())
    }
}

struct RunTask {
    env: Env,
    schedule: Handle<ScheduleActor>,
    plan: Plan,
    run: Run,
}

impl RunTask {
    /// Takes the run to its end. An error means that the outcome is still open, so the caller tries again.
    async fn carry_out(&self) -> Result<()> {
        let id = ScheduleId(self.schedule.stream.id);
        let run = self.run.id;
        if !self.run.launched {
            let host = self.env.host().context("the host has stopped")?;
            // In a task of its own, so that removing the schedule cannot leave half a worktree.
            match tokio::spawn(host.launch(id, self.plan.clone(), self.run.clone())).await? {
                Ok(()) => drop(self.schedule.call_as_host(Command::ConfirmLaunch { run }).await?),
                Err(failure) if matches!(failure.code, Code::ShuttingDown | Code::OutcomeUnknown) => {
                    bail!(failure)
                }
                Err(failure) => return self.end(Outcome::Failed, failure.message).await,
            }
        }
        self.end(self.outcome_of(self.run.conversation(id)).await?, String::new()).await
    }

    /// Waits until the conversation has nothing left that will run without a person.
    async fn outcome_of(&self, conversation: ConversationId) -> Result<Outcome> {
        let store = &self.env.store;
        let mut commits = store.watch(conversation.into());
        let mut fold = Fold::<Conversation>::load(store, conversation.into()).await?;
        while fold.state.is_working() || self.env.continuations.is_expected(&fold.state) {
            commits.changed().await?;
            fold.catch_up(store).await?;
        }
        // A conversation has no ending if a person deleted it, or removed the prompt from its queue.
        Ok(fold.state.ending.map_or(Outcome::Stopped, |(outcome, _)| outcome))
    }

    async fn end(&self, outcome: Outcome, detail: String) -> Result<()> {
        self.schedule.call_as_host(Command::EndRun { run: self.run.id, outcome, detail }).await?;
        Ok(())
    }
}
