//! Starts the task that drives a conversation's agent, for a new agent or for one that is already running.

use std::{panic::AssertUnwindSafe, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{ConversationActor, Env, agent_resources::AgentResources};
use crate::{
    drivers::{
        acp::{self, Adoption, Instruction, Instructions, Pause, Reporter, Start},
        attachment_copies,
    },
    events::{ConversationId, Revision, conversation::*},
    runtime::{Error, Handle},
    store::{self, Log},
};

/// How long to wait before sending a report again, when the actor's mailbox is full.
const MAILBOX_DELAY: Duration = Duration::from_millis(100);

impl ConversationActor {
    pub(super) fn launch(&mut self, revision: Revision, state: &Conversation) {
        let id = self.id();
        let Env { agents, keepers, workspaces, .. } = self.env.clone();
        let workspace = state.workspace;
        self.env.checkpoints.warm_up(workspace, id);
        let name = state.agent.clone();
        let session = state.resumable().cloned();
        let choices = state.choices.clone();
        let (resources, tools) = AgentResources::issue(self.env.sources.clone(), id, state);
        let credentials = self.resources.insert(resources).credentials();
        self.spawn(revision, move |instructions, reporter| async move {
            let mut launch = agents.launch(&name, &*workspaces.open(workspace).await?).await?;
            acp::inherit_trust(&name, &mut launch, &workspaces.origin(workspace)).await;
            // An agent over SSH ends with the host's connection, so a keeper could not save it.
            let folder = launch.program.link.is_none().then(|| keepers.create(id, revision)).transpose();
            let folder = folder.context("The host cannot make a folder for the agent")?;
            let start = Start { launch, session, choices, tools, folder, credentials };
            acp::run(start, instructions, &reporter).await
        });
    }

    pub(super) fn adopt(&mut self, revision: Revision, state: &Conversation) {
        let (Some(launch), Some(Kept { credentials, checkpoint, .. })) = (state.launch(), state.kept) else {
            return;
        };
        let id = self.id();
        let env = self.env.clone();
        self.resources = Some(AgentResources::restore(env.sources.clone(), id, state, credentials));
        let state = state.clone();
        let recorder = self.recorder.clone();
        self.spawn(revision, move |instructions, reporter| async move {
            // The host may have gone down between removing a workspace and ending its agents.
            let is_wanted = env.workspaces.catalogue.borrow().get(state.workspace).is_ok();
            let Some(folder) = env.keepers.find(id, launch).filter(|_| is_wanted) else {
                return (reporter.commit)(Report::NotFound { detail: String::new() }).await;
            };
            let backlog = loop {
                match env.backlog(id, &state).await {
                    Err(error)
                        if matches!(error.downcast_ref::<store::Error>(), Some(store::Error::Io(_))) =>
                    {
                        reporter.pause.wait(error).await?
                    }
                    backlog => break backlog?,
                }
            };
            if backlog.iter().any(|(_, it)| matches!(it, Instruction::Forget))
                && let Err(error) = env.remove_deleted_copies(id, &folder.path).await
            {
                tracing::warn!("cannot remove the copies of deleted attachments: {error:#}");
            }
            let prepare = |(revision, instruction)| (revision, recorder.prepare(instruction, &state));
            let backlog = backlog.into_iter().map(prepare).collect();
            let profile = env.agents.profile(&state.agent);
            acp::adopt(Adoption { profile, folder, checkpoint, backlog }, instructions, &reporter).await
        });
    }

    /// Runs a driver whose reports are marked with `driver`, the revision that started it.
    fn spawn<F>(&mut self, driver: Revision, drive: impl FnOnce(Instructions, Reporter) -> F)
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let me = self.me.clone();
        let pause = Pause(self.stopping.subscribe());
        let commit = {
            let me = me.clone();
            let pause = pause.clone();
            let recorder = self.recorder.clone();
            move |report| {
                let me = me.clone();
                let pause = pause.clone();
                let recorder = recorder.clone();
                async move { commit(me, driver, recorder.complete(report).await, pause).await }.boxed()
            }
        };
        let (instructions, inbox) = mpsc::unbounded_channel();
        let life = drive(inbox, Reporter { commit: Box::new(commit.clone()), pause });
        let watched = async move {
            let ending = AssertUnwindSafe(life).catch_unwind().await;
            let ending =
                ending.unwrap_or_else(|_| Err(anyhow!("The host hit a bug while driving the agent.")));
            if let Err(error) = ending {
                let _ = commit(acp::exit_report(&error)).await;
            }
        };
        self.agent = Some((instructions, AbortOnDropHandle::new(tokio::spawn(watched.in_current_span()))));
    }
}

impl Env {
    /// Reads the instructions that the last driver may not have carried out.
    async fn backlog(
        &self,
        id: ConversationId,
        state: &Conversation,
    ) -> Result<Vec<(Revision, Instruction)>> {
        let mut backlog = Vec::new();
        for &revision in &state.instructions {
            let events = self.store.events(id.into(), revision - 1).await?;
            let event = events.first().context("An instruction is missing from the log")?.event()?;
            backlog.extend(self.instruction(id, &event, state).map(|it| (revision, it)));
        }
        Ok(backlog)
    }

    /// The last host may have gone down between deleting a prompt and removing its files from a keeper's folder.
    async fn remove_deleted_copies(&self, id: ConversationId, folder: &Path) -> Result<()> {
        let deleted = self.store.deleted(id.into()).await?;
        let folder = folder.to_owned();
        let remove = move || attachment_copies::remove_in(&folder, |file| deleted.has_attachment(file));
        Ok(tokio::task::spawn_blocking(remove).await?)
    }
}

/// Stores a report, waiting for as long as the mailbox or the disk is full. After any other failure to write,
/// the runtime rebuilds the actor, and a new driver takes the agent over.
async fn commit(
    actor: Handle<ConversationActor>,
    driver: Revision,
    report: Report,
    pause: Pause,
) -> Result<()> {
    let mut warned = false;
    loop {
        match actor.call_as_host(Command::Report { launch: driver, report: report.clone() }).await {
            Err(Error::Full(_)) => tokio::time::sleep(MAILBOX_DELAY).await,
            Err(Error::Store(error @ store::Error::DiskFull)) => {
                if !std::mem::replace(&mut warned, true) {
                    tracing::warn!("the agent is paused until the disk has room");
                }
                pause.wait(error.into()).await?;
            }
            outcome => return Ok(outcome.map(drop)?),
        }
    }
}
