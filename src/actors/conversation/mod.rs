//! The conversation actor: it owns the agent process, and turns events into instructions for it.

mod agent_resources;
pub mod checkpoints;
pub mod continuations;
mod driver;
pub mod observer;
mod recap;
pub mod tokens;
pub mod turns;

use std::sync::Arc;

use futures_util::{StreamExt, future::BoxFuture, stream};
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Services,
    hold::HoldActor,
    lifecycle::{Commands, ExpiryPolicy, Lifecycle, Revocation, Shutdown},
};
use crate::{
    drivers::{
        acp::{Instruction, Prompt},
        agent_keeper::Keepers,
        agents::Agents,
        checkpoints::Checkpoints,
        workspaces::Workspaces,
    },
    events::{
        AskId, ConversationId, MessageId, Revision, StreamId,
        access::{Access, Grant, Scope},
        conversation::*,
    },
    runtime::{Behaviour, Handle, NoSignal, Priority, Registry},
    store::{self, Cause, Store, projections::Listing},
};
use agent_resources::{AgentResources, ResourceSources};
use checkpoints::Recorder;
use continuations::Continuations;
use observer::Observer;
use turns::Turns;

#[derive(Clone)]
pub struct Env {
    store: Store,
    access: watch::Receiver<Access>,
    agents: Arc<Agents>,
    keepers: Arc<Keepers>,
    workspaces: Workspaces,
    sources: ResourceSources,
    observer: Arc<dyn Observer>,
    turns: Turns,
    continuations: Arc<Continuations>,
    checkpoints: Arc<Checkpoints>,
}

impl Env {
    pub(super) fn new(services: &Services, holds: Arc<Registry<HoldActor>>) -> Self {
        Self {
            store: services.store.clone(),
            access: services.access.subscribe(),
            agents: services.agents.clone(),
            keepers: services.keepers.clone(),
            workspaces: services.workspaces.clone(),
            sources: ResourceSources {
                tokens: services.tokens.clone(),
                browsers: services.browsers.clone(),
                holds,
            },
            observer: services.observer.clone(),
            turns: services.turns.clone(),
            continuations: services.continuations.clone(),
            checkpoints: services.checkpoints.clone(),
        }
    }
}

/// Each instruction has the revision of the event that it came from.
type Instructions = mpsc::UnboundedSender<(Revision, Instruction)>;

pub struct ConversationActor {
    env: Env,
    me: Handle<Self>,
    /// The driver's instruction queue and its task. Dropping the task ends an agent that has no keeper. The
    /// queue needs no bound: each instruction comes from a durable event, and they wait only while the agent
    /// starts or changes a setting, both of which time out, or while a full disk refuses new work.
    agent: Option<(Instructions, AbortOnDropHandle<()>)>,
    /// Whether the running turn has been told to stop.
    stopping: watch::Sender<bool>,
    resources: Option<AgentResources>,
    oldest_ask: Option<AskId>,
    recorder: Recorder,
}

impl Behaviour for ConversationActor {
    type Machine = Conversation;
    type Env = Env;
    type Signal = NoSignal;

    fn new(env: &Env, me: Handle<Self>) -> Self {
        let stopping = watch::Sender::default();
        Self {
            recorder: Recorder::new(
                me.clone(),
                env.store.clone(),
                env.checkpoints.clone(),
                stopping.subscribe(),
            ),
            env: env.clone(),
            me,
            agent: None,
            stopping,
            resources: None,
            oldest_ask: None,
        }
    }

    fn priority(command: &Command) -> Priority {
        match command {
            Command::Report { report, .. } if report.has_output() => Priority::Output,
            Command::Report { .. }
            | Command::Recover
            | Command::RecordStart { .. }
            | Command::RecordEnd { .. }
            | Command::RecordOverlap { .. }
            | Command::MentionUndos { .. }
            | Command::EndUndo { .. }
            | Command::Interrupt
            | Command::Cancel
            | Command::Dismiss
            | Command::Unqueue { .. }
            | Command::Disown { .. }
            | Command::Sever
            | Command::DecideContinuation { .. }
            | Command::Delegate { by: None }
            | Command::Delete => Priority::Essential,
            _ => Priority::Work,
        }
    }

    /// Only the commands that give an agent work are checked again.
    fn is_authorized(
        &self,
        command: &Command,
        Cause { device, relayed, .. }: Cause,
        state: &Conversation,
    ) -> bool {
        use Command::*;
        let works = matches!(
            command,
            Send { .. }
                | SendLater { .. }
                | SendWithFiles { .. }
                | Postpone { .. }
                | ContinueLater { .. }
                | DecideContinuation { .. }
                | Edit { .. }
                | SendNow { .. }
                | Resume
                | StartAfresh
                | Answer { .. }
                | Choose { .. }
                | Delegate { by: Some(_) }
                | Fork(ForkStep::Finish { .. })
        );
        let Some(device) = device.filter(|_| works && matches!(state.life, Life::Live | Life::Copying))
        else {
            return true;
        };
        let access = self.env.access.borrow();
        let allows = |grant: &Grant| {
            grant.scopes.contains(&Scope::Agent) && self.env.workspaces.reached(grant, state.workspace)
        };
        access.devices.get(&device).is_some_and(|it| allows(&it.grant))
            && !(relayed && access.hub.as_ref().is_some_and(|hub| hub.revoked))
    }

    fn react(&mut self, event: &Event, revision: Revision, state: &Conversation) {
        self.resources.iter_mut().for_each(|resources| resources.react(event));
        self.env.observer.clone().observe(
            ConversationId(self.me.stream.id),
            event,
            state,
            &mut self.oldest_ask,
        );
        match event {
            Event::AgentLaunched => self.launch(revision, state),
            Event::AgentSought => self.adopt(revision, state),
            Event::AgentEnded => {
                self.agent = None;
                self.resources = None;
            }
            Event::ConversationDeleted { .. } => {
                self.agent = None;
                self.resources = None;
                self.env.sources.browsers.forget(self.id());
            }
            _ => {
                // A failed send is ignored. The agent's exit is about to be reported, which ends this work.
                if let Some((instructions, _)) = &self.agent
                    && let Some(instruction) = self.env.instruction(self.id(), event, state)
                {
                    let _ = instructions.send((revision, self.recorder.prepare(instruction, state)));
                }
            }
        }
    }

    fn publish(&mut self, state: &Conversation) {
        self.env.turns.update(self.id(), Some(state));
        self.env.keepers.retain(self.id(), state.launch());
        self.stopping.send_replace(state.turn.as_ref().is_some_and(|turn| turn.stopping.is_some()));
        self.continue_after_limit(state);
        self.recorder.publish(state);
    }

    fn abandon(env: &Env, stream: StreamId) {
        env.keepers.retain(ConversationId(stream.id), None);
    }

    fn is_live(&self) -> bool {
        self.agent.is_some() || self.recorder.is_busy()
    }
}

impl Lifecycle for ConversationActor {
    const EXPIRY: ExpiryPolicy<Conversation> = ExpiryPolicy::Never;
    const SHUTDOWN: Shutdown<Command> = Shutdown::InterruptUnlessRestarting(|| Command::Interrupt);

    /// Blocks the messages and ends the delegation of a device, or all the work that came through the hub.
    async fn on_revocation(store: &Store, revocation: &Revocation<'_>) -> store::Result<Commands<Self>> {
        Ok(match *revocation {
            Revocation::Hub => {
                let has_work = |it: &Listing| {
                    it.status.is_busy()
                        || it.queued + it.blocked + it.asks.len() > 0
                        || it.delegator.is_some()
                };
                let found = store.listings(has_work).await?;
                found.into_iter().map(|(id, _)| (id.into(), Command::Sever)).collect()
            }
            Revocation::Device { device, allows } => {
                let is_affected = |it: &Listing| {
                    let is_involved = it.queued + it.blocked > 0 || it.delegator == Some(device);
                    is_involved && !allows(Scope::Agent, it.workspace)
                };
                let found = store.listings(is_affected).await?;
                found.into_iter().map(|(id, _)| (id.into(), Command::Disown { device })).collect()
            }
        })
    }
}

impl Drop for ConversationActor {
    fn drop(&mut self) {
        self.env.turns.update(self.id(), None);
        self.env.checkpoints.no_turn_runs(self.id());
        self.resources.iter().for_each(AgentResources::cut_calls);
        self.env.keepers.note_fault(self.id(), std::thread::panicking());
    }
}

impl ConversationActor {
    fn id(&self) -> ConversationId {
        ConversationId(self.me.stream.id)
    }
}

impl Env {
    /// What the agent's driver must do about an event. After a restart, only the events of
    /// [`Event::is_instruction`] are given again.
    fn instruction(&self, id: ConversationId, event: &Event, state: &Conversation) -> Option<Instruction> {
        Some(match event {
            Event::TurnStarted { message, order, text, extras } => {
                let recap = self.recap_due(*order, *message, state);
                let refused = state.limits.refused.clone();
                Instruction::Prompt(self.prompt(id, *text, extras.clone(), recap, refused))
            }
            Event::SteeringBegan { message } => {
                let Queued { text, extras, .. } = state.queue.iter().find(|it| it.id == *message)?;
                Instruction::Steer(self.prompt(id, *text, extras.clone(), None, None))
            }
            Event::TurnStopping { .. } => Instruction::Cancel,
            Event::RecordDeleted { .. } => Instruction::Forget,
            Event::SettingChosen { setting, value } => {
                Instruction::Choose { setting: setting.clone(), value: value.clone() }
            }
            Event::AskClosed { id, verdict, option, values } => Instruction::Answer {
                ask: *id,
                verdict: *verdict,
                option: option.clone(),
                values: values.clone(),
            },
            _ => return None,
        })
    }

    fn recap_due(&self, before: Order, message: MessageId, state: &Conversation) -> Option<recap::Due> {
        let folder = || Some(self.workspaces.catalogue.borrow().get(state.workspace).ok()?.path.clone());
        let fork_folder = state.fork.filter(|fork| fork.note_due).and_then(|_| folder());
        let needs_history = state.recap_due;
        (needs_history || fork_folder.is_some()).then_some(recap::Due {
            before,
            message,
            needs_history,
            fork_folder,
        })
    }

    /// Reads a prompt from the log. With `recap`, it adds a recap of the records before it.
    /// A `refused` message is repeated in it, with its attachments and mentions.
    fn prompt(
        &self,
        id: ConversationId,
        text: Quote,
        mut extras: Extras,
        recap: Option<recap::Due>,
        refused: Option<Queued>,
    ) -> BoxFuture<'static, anyhow::Result<Prompt>> {
        let store = self.store.clone();
        Box::pin(async move {
            let mut repeated = None;
            if let Some(Queued { text, extras: earlier, .. }) = refused {
                extras.attachments.extend(earlier.attachments);
                extras.mentions.extend(earlier.mentions);
                repeated = Some(store.read(move |view| view.text(id, text.revision)).await?);
            }
            let files = stream::iter(extras.attachments).zip(stream::repeat(store.clone()));
            let files = files.filter_map(move |(file, store)| async move {
                store.read(move |view| view.file(id, file.id)).await.map_err(anyhow::Error::from).transpose()
            });
            let text = store.read(move |view| view.text(id, text.revision)).await?;
            let mut prompt = Prompt {
                text,
                files: files.boxed(),
                mentions: extras.mentions,
                recap: None,
                repeated,
                undos: Vec::new(),
            };
            // A slash command would take the recap for its arguments, so the next prompt gets it.
            if let Some(due) = recap.filter(|_| !prompt.is_command()) {
                prompt.recap = Some(recap::write(&store, id, due).await?);
            }
            Ok(prompt)
        })
    }
}
