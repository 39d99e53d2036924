//! Handlers that list a conversation's turns, and show what they changed.

use std::sync::Arc;

use super::{
    Answer, Call, Feed, Replies, Result, Saves, bad,
    named_files::mark_named,
    turn_selection::{Selection, Step},
    undo_previews::Previews,
};
use crate::{
    actors::conversation::ConversationActor,
    drivers::checkpoints::{Changes, Checkpoints, Difference, Saved, combine},
    events::{ConversationId, Data, Revision, WorkspaceId, conversation::*, label},
    protocol::{Code, git::Patch, methods::*, turns::*},
    runtime::Registry,
    store::{
        Store,
        projections::turns::{TurnEntry, TurnLog},
    },
};

const MAX_TURNS: usize = 500;
/// The most files in a list.
pub(super) const MAX_LISTED: usize = 5000;
const MAX_LEFT_OUT: usize = 100;
/// The most bytes of a patch in one reply.
const PATCH_PIECE: usize = 192 << 10;

#[derive(Clone)]
pub struct TurnService {
    pub checkpoints: Arc<Checkpoints>,
    pub saves: Saves,
    pub store: Store,
    pub previews: Arc<Previews>,
    pub conversations: Arc<Registry<ConversationActor>>,
}

impl Call {
    pub(super) async fn turns(&self, conversation: ConversationId) -> Result<(WorkspaceId, TurnLog)> {
        self.read(conversation, move |view, listing| Ok((listing.workspace, view.turns(conversation)?))).await
    }
}

impl TurnService {
    /// A turn's snapshots, or the reason why it has none.
    async fn span(
        &self,
        workspace: WorkspaceId,
        conversation: ConversationId,
        turn: &TurnEntry,
    ) -> Result<SnapshotSpan> {
        let number = turn.number;
        let missing = turn.changes.as_ref().and_then(|changes| changes.missing.as_ref());
        match (turn.span(), missing) {
            _ if turn.is_running => Err(Code::Busy.because(format!("Turn {number} is still running."))),
            (Some(span), _) if self.checkpoints.is_kept(workspace, conversation, span).await => Ok(span),
            (Some(_), _) => {
                Err(Code::Expired.because(format!("The snapshots of turn {number} have expired.")))
            }
            (None, Some(reason)) => {
                Err(Code::NotFound.because(format!("A snapshot of turn {number} is missing. {reason}")))
            }
            (None, None) => Err(Code::NotFound.because(format!("Turn {number} ran without checkpoints."))),
        }
    }

    pub(super) async fn select(
        &self,
        call: &Call,
        conversation: ConversationId,
        range: TurnRange,
    ) -> Result<Selection> {
        let (workspace, log) = call.turns(conversation).await?;
        let first = range.first.unwrap_or(1);
        let last = range.last.map(|last| log.get(last).map(|_| last)).transpose()?;
        if first == 0 || last.is_some_and(|last| last < first) {
            return Err(bad("Turns are numbered from 1, and a range's first cannot come after its last."));
        }
        let mut selection =
            Selection { workspace, turns: Vec::new(), steps: Vec::new(), skipped: Vec::new() };
        let mut began = Revision::MAX;
        for turn in
            log.turns.into_iter().filter(|turn| (first..=last.unwrap_or(u64::MAX)).contains(&turn.number))
        {
            began = began.min(turn.began);
            match self.span(workspace, conversation, &turn).await {
                Ok(span) => {
                    selection.steps.push(Step { revision: turn.began, span, undo: None });
                    selection.turns.push(turn);
                }
                Err(failure) if last == Some(first) => return Err(failure),
                Err(failure) => selection.skipped.push((turn, failure)),
            }
        }
        for entry in log.undos.iter().filter(|entry| last.is_none() && entry.applied == Some(true)) {
            // A turn that the agent reopened after the undo has it among its own changes.
            let is_inside = |turn: &TurnEntry| (turn.began..turn.ended).contains(&entry.revision);
            if entry.revision > began
                && !selection.turns.iter().any(is_inside)
                && self.checkpoints.is_kept(workspace, conversation, entry.undo.span).await
            {
                let undo = Some(entry.undo.clone());
                selection.steps.push(Step { revision: entry.revision, span: entry.undo.span, undo });
            }
        }
        selection.steps.sort_by_key(|step| step.revision);
        Ok(selection)
    }

    async fn compare(
        &self,
        conversation: ConversationId,
        selection: &Selection,
    ) -> Result<(Saved, Difference)> {
        let saved = self.checkpoints.open(selection.workspace, conversation).await?;
        let difference = combine(saved.compare(&selection.spans()).await?);
        Ok((saved, difference))
    }

    /// What some turns did to one file, which had the path `from` if they renamed it.
    pub(super) async fn file_changes(&self, call: &Call, file: &TurnDiff) -> Result<(Saved, Changes)> {
        let selection = self.select(call, file.conversation, file.turns).await?;
        let (saved, Difference { mut changes, .. }) = self.compare(file.conversation, &selection).await?;
        changes.retain(|path, _| *path == file.path || Some(path) == file.from.as_ref());
        Ok((saved, changes))
    }

    /// The snapshot from before a turn, or else from after it. Fails with the reason if there is none.
    pub async fn snapshot(
        &self,
        call: &Call,
        conversation: ConversationId,
        turn: u64,
        is_before: bool,
    ) -> Result<SnapshotId> {
        let (workspace, log) = call.turns(conversation).await?;
        let turn = log.get(turn)?;
        // A turn that is running, or that lacks its second snapshot, still has its first.
        if let Some(before) = turn.before.filter(|_| is_before)
            && self.checkpoints.is_kept(workspace, conversation, SnapshotSpan { before, after: before }).await
        {
            return Ok(before);
        }
        let span = self.span(workspace, conversation, turn).await?;
        Ok(if is_before { span.before } else { span.after })
    }

    /// Makes the files of the new workspace `to` those of one of a conversation's snapshots. Returns what the
    /// snapshot does not have.
    pub async fn copy_files(
        &self,
        call: &Call,
        conversation: ConversationId,
        snapshot: SnapshotId,
        to: WorkspaceId,
    ) -> Result<Vec<LeftOut>> {
        call.require_access(to)?;
        let source = self.checkpoints.open(call.listing(conversation).await?.workspace, conversation).await?;
        let mut folder = self.checkpoints.lock(to, conversation).await?;
        Ok(list_left_out(folder.copy_from(&source, snapshot).await?))
    }
}

pub(super) fn list_left_out(all: impl IntoIterator<Item = (String, Omission)>) -> Vec<LeftOut> {
    all.into_iter().take(MAX_LEFT_OUT).map(|(path, reason)| LeftOut { path, reason }).collect()
}

impl Answer<TurnService> for TurnList {
    async fn answer(self, call: &Call, service: &TurnService) -> Result<TurnPage> {
        let Self { conversation, after, order, limit } = self;
        let read = call.read(conversation, move |view, listing| {
            let log = view.turns(conversation)?;
            let total = log.total();
            let is_wanted = |turn: &TurnEntry| {
                turn.number > after.unwrap_or(0)
                    && order.is_none_or(|order| (turn.first..=turn.last).contains(&order))
            };
            let mut turns = Vec::new();
            for turn in
                log.turns.into_iter().filter(is_wanted).take(limit.unwrap_or(MAX_TURNS).min(MAX_TURNS))
            {
                let record = view.transcript(conversation).record(turn.first, Revision::MAX)?;
                let span = turn.span();
                let TurnEntry { number, first, last, outcome, changes, .. } = turn;
                let prompt = label(&record.text, FIRST_TITLE);
                let started = record.time;
                turns.push((
                    TurnInfo { number, first, last, prompt, started, outcome, changes, expired: false },
                    span,
                ));
            }
            Ok((listing.workspace, turns, total))
        });
        let (workspace, found, total) = read.await?;
        let mut turns = Vec::new();
        for (mut turn, span) in found {
            if let Some(span) = span {
                turn.expired = !service.checkpoints.is_kept(workspace, conversation, span).await;
            }
            turns.push(turn);
        }
        Ok(TurnPage { turns, total })
    }
}

impl Answer<TurnService> for TurnFileList {
    async fn answer(self, call: &Call, service: &TurnService) -> Result<TurnFiles> {
        let selection = service.select(call, self.conversation, self.turns).await?;
        let (saved, difference) = service.compare(self.conversation, &selection).await?;
        let mut files = saved.files(&difference.changes).await?;
        let added = files.iter().map(|file| file.added).sum();
        let removed = files.iter().map(|file| file.removed).sum();
        let more = files.len() > MAX_LISTED;
        files.truncate(MAX_LISTED);
        let shared = selection.any(|changes| changes.shared);
        if shared {
            mark_named(call, self.conversation, &selection, &mut files).await?;
        }
        let finished = selection.skipped.iter().filter(|(turn, _)| !turn.is_running);
        let skipped = Vec::from_iter(finished.map(|(turn, _)| turn.number));
        let through = selection.turns.iter().map(|turn| turn.number).chain(skipped.iter().copied()).max();
        Ok(TurnFiles {
            files,
            more,
            added,
            removed,
            shared,
            late: selection.any(|changes| changes.late),
            through: through.unwrap_or(self.turns.first.unwrap_or(1) - 1),
            skipped,
            left_out: list_left_out(difference.left_out),
        })
    }
}

impl Answer<TurnService> for TurnDiff {
    async fn answer(self, call: &Call, service: &TurnService) -> Result<Patch> {
        let (saved, changes) = service.file_changes(call, &self).await?;
        saved.diff(&changes).await
    }
}

impl Feed<TurnService> for TurnPatch {
    async fn feed(self, call: &Call, service: &TurnService, mut replies: Replies<'_, Data>) -> Result {
        let selection = service.select(call, self.conversation, self.turns).await?;
        let (saved, difference) = service.compare(self.conversation, &selection).await?;
        let patch = saved.patch(&difference.changes).await?;
        drop(saved);
        for piece in patch.chunks(PATCH_PIECE) {
            replies.send(&Data(piece.to_vec().into())).await?;
        }
        Ok(())
    }
}
