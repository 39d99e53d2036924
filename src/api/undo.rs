//! Handlers that preview and carry out an undo.

use std::{sync::Arc, time::Duration};

use super::{
    Answer, Call, Result, TurnService,
    turns::{MAX_LISTED, list_left_out},
};
use crate::{
    actors::conversation::checkpoints::finish_undo,
    drivers::checkpoints::{Folder, Plan},
    events::{CommandId, ConversationId, Revision, WorkspaceId, conversation::*},
    protocol::{Code, git::Patch, methods::*, turns::*},
};

/// How long an undo waits for a snapshot or another undo in its folder.
const LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// What an undo reverses.
struct Subject {
    spans: Vec<SnapshotSpan>,
    turns: (u64, u64),
    prompts: Vec<Order>,
    redo: bool,
    shared: bool,
    late: bool,
}

impl TurnService {
    async fn lock(&self, call: &Call, conversation: ConversationId) -> Result<(WorkspaceId, Folder)> {
        let workspace = call.listing(conversation).await?.workspace;
        let busy =
            |_| Code::Busy.because("A snapshot of this folder is still being taken. Try again in a moment.");
        let lock = tokio::time::timeout(LOCK_TIMEOUT, self.checkpoints.lock(workspace, conversation));
        Ok((workspace, lock.await.map_err(busy)??))
    }

    /// The folder is locked first, so a turn that starts after this check waits for the undo.
    async fn plan(
        &self,
        call: &Call,
        conversation: ConversationId,
        target: UndoTarget,
        (workspace, folder): &mut (WorkspaceId, Folder),
    ) -> Result<(Subject, Arc<Plan>)> {
        if self.checkpoints.has_running_turn(*workspace)
            || call.conversation(conversation).await?.state.is_working()
        {
            return Err(
                Code::Busy.because("A turn is running in this folder. Wait for it to end, or stop it.")
            );
        }
        let subject = match target {
            UndoTarget::Turn { turn } => self.turns_to_undo(call, conversation, turn, Some(turn)).await?,
            UndoTarget::Onward { turn } => self.turns_to_undo(call, conversation, turn, None).await?,
            UndoTarget::Undo { undo } => undo_to_reverse(call, conversation, undo).await?,
        };
        let plan = Arc::new(folder.plan(&subject.spans).await?);
        self.previews.add(conversation, target, plan.clone());
        Ok((subject, plan))
    }

    async fn turns_to_undo(
        &self,
        call: &Call,
        conversation: ConversationId,
        first: u64,
        last: Option<u64>,
    ) -> Result<Subject> {
        call.turns(conversation).await?.1.get(first)?;
        let mut selection = self.select(call, conversation, TurnRange { first: Some(first), last }).await?;
        if let Some((_, failure)) = selection.skipped.pop() {
            return Err(failure);
        }
        // A turn that is already undone keeps its mark, since reversing this undo does not bring it back.
        let standing =
            selection.turns.iter().filter(|turn| turn.changes.as_ref().is_none_or(|it| it.undone.is_none()));
        Ok(Subject {
            turns: (first, selection.turns.last().map_or(first, |turn| turn.number)),
            prompts: standing.filter_map(|turn| turn.shown_on).collect(),
            redo: false,
            shared: selection.any(|changes| changes.shared),
            late: selection.any(|changes| changes.late),
            spans: selection.spans_to_undo(first),
        })
    }
}

async fn undo_to_reverse(call: &Call, conversation: ConversationId, number: u64) -> Result<Subject> {
    let (_, log) = call.turns(conversation).await?;
    let found = log.undos.into_iter().map(|entry| entry.undo).find(|undo| undo.number == number);
    let Undo { span, turns, prompts, redo, .. } =
        found.ok_or_else(|| Code::NotFound.because(format!("This conversation has no undo {number}.")))?;
    Ok(Subject { spans: vec![span], turns, prompts, redo: !redo, shared: false, late: false })
}

impl Answer<TurnService> for TurnUndoPreview {
    async fn answer(self, call: &Call, service: &TurnService) -> Result<UndoPreview> {
        let mut locked = service.lock(call, self.conversation).await?;
        let (Subject { shared, late, .. }, plan) =
            service.plan(call, self.conversation, self.target, &mut locked).await?;
        let mut files = plan.files();
        let more = files.len() > MAX_LISTED;
        files.truncate(MAX_LISTED);
        Ok(UndoPreview {
            version: plan.version(),
            files,
            more,
            left_out: list_left_out(plan.left_out.clone()),
            shared,
            late,
        })
    }
}

impl Answer<TurnService> for TurnUndoDiff {
    async fn answer(self, call: &Call, service: &TurnService) -> Result<Patch> {
        let Self { conversation, target, path } = self;
        let workspace = call.listing(conversation).await?.workspace;
        if let Some(plan) = service.previews.find(conversation, target) {
            let saved = service.checkpoints.open(workspace, conversation).await?;
            // An erasure since the preview may have removed the content that it merged.
            if let Ok(patch) = saved.diff(&plan.change_to(&path)).await {
                return Ok(patch);
            }
        }
        let mut locked = service.lock(call, conversation).await?;
        let (_, plan) = service.plan(call, conversation, target, &mut locked).await?;
        locked.1.saved().diff(&plan.change_to(&path)).await
    }
}

impl Answer<TurnService> for TurnUndo {
    async fn answer(self, call: &Call, service: &TurnService) -> Result<Undone> {
        let Self { conversation, target, version, choices } = self;
        let id = CommandId(call.id());
        let actor = service.conversations.get(conversation);
        let mut locked = service.lock(call, conversation).await?;
        // A repeat of this change finds its undo in the log, even after a restart.
        if call.turns(conversation).await?.1.undos.iter().all(|entry| entry.undo.id != id) {
            let (subject, plan) = service.plan(call, conversation, target, &mut locked).await?;
            if plan.version() != version {
                return Err(Code::Changed.because(
                    "The files have changed since this undo was previewed, so nothing was changed.",
                ));
            }
            let changes = plan.resolve(&choices.unwrap_or_default())?;
            if changes.is_empty() {
                return Ok(Undone { undo: None, files: 0 });
            }
            let Subject { turns, prompts, redo, .. } = subject;
            let span = locked.1.preserve(&changes).await?;
            let undo = Undo { id, number: 0, span, files: changes.len() as u64, turns, prompts, redo };
            call.command(conversation, Command::BeginUndo { undo }).await?;
        }
        finish_undo(&actor, &service.store, &mut locked.1).await.map_err(|failure| {
            Code::OutcomeUnknown.because(format!("{failure} The host finishes the undo as soon as it can."))
        })?;
        outcome(call, conversation, id).await
    }
}

async fn outcome(call: &Call, conversation: ConversationId, id: CommandId) -> Result<Undone> {
    let read = call.read(conversation, move |view, _| {
        let log = view.turns(conversation)?;
        let Some(entry) = log.undos.iter().find(|entry| entry.undo.id == id) else { return Ok(None) };
        if entry.applied == Some(true) {
            return Ok(Some(Ok(Undone { undo: Some(entry.undo.number), files: entry.undo.files })));
        }
        // The notice that follows a failed undo has the reason.
        let mut has_ended = false;
        for recorded in view.stream_events(conversation.into(), entry.revision)? {
            match recorded?.event()? {
                Event::UndoEnded { .. } => has_ended = true,
                Event::RecordOpened { order, .. } if has_ended => {
                    let notice = view.transcript(conversation).record(order, Revision::MAX)?;
                    return Ok(Some(Err(Code::GitFailed.because(notice.text))));
                }
                _ => {}
            }
        }
        Ok(None)
    });
    read.await?
        .unwrap_or_else(|| Err(Code::OutcomeUnknown.because("The log does not say how the undo ended.")))
}
