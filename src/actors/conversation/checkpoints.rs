//! Snapshots the workspace at both ends of each turn, finishes undos, and tells the agent about them.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::sync::watch;

use super::ConversationActor;
use crate::{
    drivers::{
        acp::Instruction,
        checkpoints::{Checkpoints, Folder},
        git::names,
    },
    events::{ConversationId, Revision, WorkspaceId, conversation::*},
    protocol::{Code, Failure},
    runtime::{Handle, retry_until_done},
    store::{self, Fold, Store},
};

/// How long a turn that has been told to stop still waits for its first snapshot.
const STOP_GRACE: Duration = Duration::from_secs(1);

/// One conversation's use of checkpoints.
#[derive(Clone)]
pub(super) struct Recorder {
    me: Handle<ConversationActor>,
    store: Store,
    checkpoints: Arc<Checkpoints>,
    stopping: watch::Receiver<bool>,
    /// The running turn, if it has its first snapshot.
    open: watch::Sender<Option<OpenTurn>>,
    /// The pending work that a task has been started for.
    pending: Option<Pending>,
}

#[derive(Clone, Copy, PartialEq)]
struct OpenTurn {
    workspace: WorkspaceId,
    turn: Order,
    before: SnapshotId,
}

#[derive(Clone, Copy, PartialEq)]
enum Pending {
    End(OpenTurn),
    Undo(WorkspaceId, u64),
}

impl Recorder {
    pub fn new(
        me: Handle<ConversationActor>,
        store: Store,
        checkpoints: Arc<Checkpoints>,
        stopping: watch::Receiver<bool>,
    ) -> Self {
        Self { me, store, checkpoints, stopping, open: watch::Sender::default(), pending: None }
    }

    fn id(&self) -> ConversationId {
        ConversationId(self.me.stream.id)
    }

    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    /// Starts what the state calls for. It goes by the state and not by events, so a crash loses nothing.
    pub fn publish(&mut self, state: &Conversation) {
        let Conversation { workspace, ref history, .. } = *state;
        let turn = history.first;
        if state.turn.is_some() && self.checkpoints.enabled {
            let me = self.me.clone();
            let on_overlap = move || drop(me.call_as_host(Command::RecordOverlap { turn }));
            self.checkpoints.turn_runs(self.id(), turn, workspace, on_overlap);
        } else {
            self.checkpoints.no_turn_runs(self.id());
        }
        let open = history.before().map(|before| OpenTurn { workspace, turn, before });
        self.open.send_replace(open.filter(|_| state.turn.is_some()));

        let undo = history.undo.as_ref().map(|undo| Pending::Undo(workspace, undo.number));
        let pending = open.filter(|_| history.end_is_due).map(Pending::End).or(undo);
        if std::mem::replace(&mut self.pending, pending) != pending
            && let Some(pending) = pending
        {
            self.checkpoints.finishing.spawn(self.clone().finish(pending));
        }
    }

    /// Makes a prompt wait for the turn's first snapshot, and adds the undos that the agent does not know of.
    pub fn prepare(&self, instruction: Instruction, state: &Conversation) -> Instruction {
        let Instruction::Prompt(prompt) = instruction else { return instruction };
        let recorder = self.clone();
        let workspace = state.workspace;
        let turn = state.history.first;
        let needs_snapshot = self.checkpoints.enabled && state.history.start.is_none();
        let untold = state.history.untold.clone();
        let prepared = async move {
            let mut prompt = prompt.await?;
            if needs_snapshot {
                let snapshot = recorder.snapshot_start(workspace).await;
                // If this cannot be stored, the turn runs without checkpoints.
                let _ = recorder.me.call_as_host(Command::RecordStart { turn, snapshot }).await;
            }
            // A slash command would take the note for its arguments, so the next prompt gets it.
            if !untold.is_empty() && !prompt.is_command() {
                prompt.undos = recorder.read_notices(untold).await?;
                let _ = recorder.me.call_as_host(Command::MentionUndos { turn }).await;
            }
            Ok(prompt)
        };
        Instruction::Prompt(prepared.boxed())
    }

    /// Adds the last snapshot to a report that ends a turn. The turn is then seen to end only after the snapshot,
    /// so an edit that someone makes in response is never counted as the turn's.
    pub async fn complete(&self, report: Report) -> Report {
        let open = *self.open.borrow();
        match open.filter(|_| report.ends_work()) {
            Some(open) => {
                let end = self.snapshot_end(open, false).await;
                Report::Snapshotted { report: Box::new(report), turn: open.turn, end }
            }
            None => report,
        }
    }

    async fn snapshot_start(&self, workspace: WorkspaceId) -> TurnSnapshot {
        let mut stopping = self.stopping.clone();
        let stopped = async {
            let _ = stopping.wait_for(|stopping| *stopping).await;
            tokio::time::sleep(STOP_GRACE).await;
        };
        tokio::select! {
            snapshot = self.checkpoints.snapshot_start(workspace, self.id()) => snapshot,
            () = stopped => TurnSnapshot::Missing("The turn was stopped before its first snapshot.".into()),
        }
    }

    async fn snapshot_end(&self, OpenTurn { workspace, before, .. }: OpenTurn, late: bool) -> EndSnapshot {
        let (snapshot, figures) = self.checkpoints.snapshot_end(workspace, self.id(), before).await;
        EndSnapshot { snapshot, figures, late }
    }

    /// A deleted notice has no text.
    async fn read_notices(&self, orders: Vec<Order>) -> store::Result<Vec<String>> {
        let id = self.id();
        let read = self.store.read(move |view| {
            let text = |order| Ok(view.transcript(id).record(order, Revision::MAX)?.text);
            orders.into_iter().map(text).collect::<store::Result<Vec<_>>>()
        });
        Ok(read.await?.into_iter().filter(|text| !text.is_empty()).collect())
    }

    async fn finish(self, pending: Pending) {
        match pending {
            Pending::End(open) => {
                let end = self.snapshot_end(open, true).await;
                let record = || send(&self.me, Command::RecordEnd { turn: open.turn, end: end.clone() });
                retry_until_done("cannot record a turn's last snapshot for now", record).await
            }
            Pending::Undo(workspace, number) => {
                retry_until_done("cannot finish an undo for now", || self.resume_undo(workspace, number))
                    .await
            }
        }
    }

    /// The call that began the undo holds the lock, and usually finishes it first.
    async fn resume_undo(&self, workspace: WorkspaceId, number: u64) -> Result<(), Failure> {
        match self.checkpoints.lock(workspace, self.id()).await {
            Ok(mut folder) => {
                let state = Fold::<Conversation>::load(&self.store, self.me.stream).await?.state;
                if state.history.undo.is_some() && self.checkpoints.has_running_turn(workspace) {
                    return Err(Code::Busy.because("A turn is running in its folder."));
                }
                finish_undo(&self.me, &self.store, &mut folder).await
            }
            Err(failure) if is_temporary(&failure) => Err(failure),
            Err(failure) => {
                let text = format!("Undo {number} was cut short, and could not be finished. {failure}");
                send(&self.me, Command::EndUndo { number, applied: false, text }).await
            }
        }
    }
}

/// Carries out the conversation's pending undo, if it has one, and records how that ended. An undo that fails is
/// rolled back. After an error it is still pending.
pub async fn finish_undo(
    conversation: &Handle<ConversationActor>,
    store: &Store,
    folder: &mut Folder,
) -> Result<(), Failure> {
    let state = Fold::<Conversation>::load(store, conversation.stream).await?.state;
    let Some(undo) = state.history.undo else { return Ok(()) };
    let number = undo.number;
    let (applied, text) = match apply(&undo, folder).await {
        Ok(text) => (true, text),
        Err(failure) if is_temporary(&failure) => return Err(failure),
        Err(failure) => match folder.apply(undo.span.reversed()).await {
            Ok(_) => {
                (false, format!("Undo {number} failed, and the files are as they were before it. {failure}"))
            }
            Err(again) if is_temporary(&again) => return Err(again),
            Err(_) => (false, format!("Undo {number} failed, and may have changed some files. {failure}")),
        },
    };
    send(conversation, Command::EndUndo { number, applied, text }).await
}

/// Returns the text for the transcript and the agent.
async fn apply(undo: &Undo, folder: &mut Folder) -> Result<String, Failure> {
    let changes = folder.saved().compare(&[undo.span]).await?;
    let mut paths = Vec::from_iter(changes.iter().flat_map(|it| it.paths()).map(String::from));
    let skipped = folder.apply(undo.span).await?;
    paths.retain(|path| skipped.binary_search(path).is_err());

    let action = if undo.redo { "brought back" } else { "took back" };
    let turns = match undo.turns {
        (first, last) if first == last => format!("turn {first}"),
        (first, last) => format!("turns {first} to {last}"),
    };
    let mut text = format!("Undo {} {action} the changes of {turns}", undo.number);
    if !paths.is_empty() {
        text += &format!(" in {}", names::format_list(&paths, paths.len()));
    }
    if !skipped.is_empty() {
        let skipped = names::format_list(&skipped, skipped.len());
        text += &format!(". It left alone what had changed meanwhile: {skipped}");
    }
    Ok(text + ".")
}

fn is_temporary(failure: &Failure) -> bool {
    matches!(failure.code, Code::SshFailed | Code::TimedOut)
}

/// A rejection means that the conversation has been deleted, which leaves nothing to record.
async fn send(conversation: &Handle<ConversationActor>, command: Command) -> Result<(), Failure> {
    match conversation.call_as_host(command).await {
        Ok(_) | Err(crate::runtime::Error::Rejected(_)) => Ok(()),
        Err(error) => Err(Code::OutcomeUnknown.because(error)),
    }
}
