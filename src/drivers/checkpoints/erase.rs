//! Erases snapshots: those of a deleted conversation, those that have expired, and the oldest of a full store.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::timeout;

use super::{
    Checkpoints,
    manifest::Manifest,
    scan::State,
    shelf::{KeptSnapshot, Shelf, entries},
    store::unexpected_output,
};
use crate::{
    drivers::workspace::Result,
    events::{ConversationId, WorkspaceId},
};

/// The size limit of one workspace's store.
const MAX_STORE: u64 = 4 << 30;
/// A store that has grown by this much is measured at once, and otherwise at the next sweep.
pub const CHECK_AFTER: u64 = 256 << 20;
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);
/// How long the deletion of a conversation waits for the erasure, which then goes on by itself.
const ERASE_WAIT: Duration = Duration::from_secs(20);
/// How long an erasure waits for the diffs that are being read. Any that take longer may fail.
const READER_WAIT: Duration = Duration::from_secs(10);

impl Checkpoints {
    /// Erases a deleted conversation's snapshots. If that fails, the next sweep tries again.
    pub async fn forget(self: &Arc<Self>, workspace: WorkspaceId, conversation: ConversationId) {
        self.deleted.lock().insert(conversation);
        let checkpoints = self.clone();
        let erase = async move {
            let mut state = checkpoints.lock_state(workspace).await;
            let is_its = move |kept: &KeptSnapshot| kept.conversation == conversation;
            if let Err(failure) = checkpoints.erase(workspace, &mut state, is_its).await {
                tracing::warn!("cannot erase a deleted conversation's checkpoints for now: {failure}");
            }
        };
        let _ = timeout(ERASE_WAIT, self.finishing.spawn(erase)).await;
    }

    /// Sweeps for as long as the host runs. `is_deleted` finds what a crash or an unreachable machine left.
    pub async fn keep_sweeping<F: Future<Output = bool>>(
        self: Arc<Self>,
        is_deleted: impl Fn(ConversationId) -> F,
    ) {
        loop {
            let found = Shelf(self.root.clone()).with(|root| entries::<WorkspaceId>(&root.0)).await;
            for (workspace, _) in found.unwrap_or_default() {
                if let Err(failure) = self.sweep(workspace, &is_deleted).await {
                    tracing::warn!("cannot erase old checkpoints for now: {failure}");
                }
            }
            let _ = timeout(self.lifetime.min(SWEEP_INTERVAL), self.grown.notified()).await;
        }
    }

    async fn sweep<F: Future<Output = bool>>(
        &self,
        workspace: WorkspaceId,
        is_deleted: impl Fn(ConversationId) -> F,
    ) -> Result {
        let shelf = self.shelf(workspace);
        let (kept, is_due) = shelf.with(|shelf| Ok((shelf.kept()?, shelf.needs_collecting()))).await?;
        let mut deleted = BTreeSet::new();
        for conversation in BTreeSet::from_iter(kept.iter().map(|kept| kept.conversation)) {
            deleted.extend(is_deleted(conversation).await.then_some(conversation));
        }
        let oldest = SystemTime::now().checked_sub(self.lifetime).unwrap_or(SystemTime::UNIX_EPOCH);
        // Erasing locks the folder for a whole repack, so snapshots expire in batches, and preferably between turns.
        let grace = self.lifetime / if self.has_running_turn(workspace) { 10 } else { 30 };
        let is_overdue =
            |kept: &KeptSnapshot| oldest.duration_since(kept.used).is_ok_and(|past| past > grace);
        let is_due = is_due || kept.is_empty() || !deleted.is_empty() || kept.iter().any(is_overdue);
        let is_unwanted =
            move |kept: &KeptSnapshot| kept.used < oldest || deleted.contains(&kept.conversation);
        if !is_due && !self.folders.lock().contains_key(&workspace) {
            return Ok(());
        }

        let mut state = self.lock_state(workspace).await;
        if is_due {
            self.erase(workspace, &mut state, is_unwanted).await?;
        }
        if std::mem::take(&mut state.grown) == 0 {
            return Ok(());
        }
        loop {
            let kept = shelf.with(Shelf::kept).await?;
            let Some(middle) = kept.get(kept.len().saturating_sub(1) / 2).map(|kept| kept.used) else {
                return Ok(());
            };
            let printed = self.open_store(&shelf).await?.run(&["kibibytes"], None).await?;
            let size = printed.split_whitespace().next().and_then(|size| size.parse::<u64>().ok());
            if size.ok_or_else(unexpected_output)? <= MAX_STORE >> 10 {
                return Ok(());
            }
            self.erase(workspace, &mut state, move |kept| kept.used <= middle).await?;
        }
    }

    /// Removes the unwanted snapshots, and then all the content that no other snapshot has.
    async fn erase(
        &self,
        workspace: WorkspaceId,
        state: &mut State,
        is_unwanted: impl Fn(&KeptSnapshot) -> bool + Send + 'static,
    ) -> Result {
        let shelf = self.shelf(workspace);
        let release = move |shelf: &Shelf| {
            let (unwanted, kept): (Vec<_>, Vec<_>) = shelf.kept()?.into_iter().partition(is_unwanted);
            shelf.release(&unwanted)?;
            let mut trees = Vec::new();
            for KeptSnapshot { conversation, id, .. } in kept {
                trees.extend(shelf.manifest(conversation, id)?.map(|manifest| manifest.tree));
            }
            Ok((trees, shelf.latest()?, shelf.remote_store()?.is_some()))
        };
        let (trees, latest, is_remote) = shelf.with(release).await?;
        let _readers_wait = timeout(READER_WAIT, self.readers(workspace).write_owned()).await;
        let Some(newest) = trees.last() else {
            *state = State::default();
            if is_remote {
                self.open_store(&shelf).await?.run(&["destroy"], None).await?;
            }
            return shelf.with(Shelf::remove).await;
        };

        let store = self.open_store(&shelf).await?;
        // The index refers to content too. It goes back to a kept snapshot, which spares reading every file again.
        let latest = latest.map(|latest| match trees.contains(&latest.tree) {
            true => latest,
            false => Manifest { tree: newest.clone(), ..latest },
        });
        state.latest = None;
        state.listed = None;
        shelf.with(|shelf| shelf.set_latest(None)).await?;
        let input: String = trees.iter().map(|tree| format!("{tree}\n")).collect();
        let words = ["collect", latest.as_ref().map_or("", |latest| &latest.tree)];
        store.run(&words, Some(input.as_bytes())).await?;
        shelf.with(move |shelf| shelf.set_latest(latest.as_ref()).and_then(|()| shelf.mark_collected())).await
    }
}
