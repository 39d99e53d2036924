//! Handlers that stage, unstage or revert one hunk.

use bytes::Bytes;

use super::{Answer, Call, Result, TurnService, bad, failures::internal, saves::Saves};
use crate::{
    drivers::{
        git::{Git, find_edit, utf8_name},
        workspace::{Part, Replacing, Workspace, relative},
    },
    events::{Digest, WorkspaceId},
    protocol::{Code, git::HunkAction, methods::*},
};

/// The largest file in which a hunk is reverted. The file is held in memory.
const MAX_FILE: u64 = 16 << 20;
/// The most bytes in one read or write.
const CHUNK: usize = 4 << 20;

impl Answer<Saves> for GitHunk {
    async fn answer(self, call: &Call, saves: &Saves) -> Result {
        let workspace = call.open(self.workspace).await?;
        let git = Git::new(workspace.clone()).lock().await?;
        let path = relative(&self.path)?;
        let found = git.find_hunk(self.action == HunkAction::Unstage, &path, &self.hunk).await?;
        match (self.action, utf8_name(&path)) {
            (HunkAction::Stage, _) => git.stage_hunk(found).await,
            (HunkAction::Unstage, _) => git.unstage_hunk(found).await,
            // Only git can reach a file whose name is not UTF-8.
            (HunkAction::Revert, None) => git.revert_hunk(found).await,
            (HunkAction::Revert, Some(path)) => {
                let reverse = found.hunk.reversed();
                let file = File { saves, id: self.workspace, workspace: &*workspace, path: &path };
                let cause = "It has just changed, or a git filter or encoding converts it.";
                file.edit(move |bytes| reverse.apply(bytes), cause).await
            }
        }
    }
}

impl Answer<TurnService> for TurnRevertHunk {
    async fn answer(self, call: &Call, service: &TurnService) -> Result {
        let Self { conversation, turns, path, from, hunk } = self;
        let id = call.listing(conversation).await?.workspace;
        let diff = TurnDiff { conversation, turns, path: path.clone(), from };
        let (saved, changes) = service.file_changes(call, &diff).await?;
        let reverse = find_edit(&saved.patch(&changes).await?, &path, &hunk)?.reversed();

        let shown = match changes.get(&path).and_then(|change| change.new.as_ref()) {
            Some(entry) => Some(saved.content(entry).await?),
            None => None,
        };
        // The hunk's position counts only in the version that the diff shows.
        let revert = move |bytes: &[u8]| match shown.as_deref() == Some(bytes) {
            true => reverse.apply(bytes),
            false => reverse.apply_moved(bytes),
        };

        let not_utf8 =
            || bad(format!("The name {path:?} is not UTF-8. Revert the hunk among the unstaged changes."));
        let path = utf8_name(&path).ok_or_else(not_utf8)?;
        let workspace = call.open(id).await?;
        let file = File { saves: &service.saves, id, workspace: &*workspace, path: &path };
        let cause = "It has been reverted already, or its lines have changed or been copied since.";
        file.edit(revert, cause).await
    }
}

struct File<'a> {
    saves: &'a Saves,
    id: WorkspaceId,
    workspace: &'a dyn Workspace,
    path: &'a str,
}

impl File<'_> {
    /// Saves the file as the editor does: atomically, with its mode and hard links, and only if nothing else
    /// has written to it meanwhile. `cause` explains why `change` may return `None`.
    async fn edit(
        &self,
        change: impl FnOnce(&[u8]) -> Option<Vec<u8>> + Send + 'static,
        cause: &str,
    ) -> Result {
        let Self { workspace, path, .. } = *self;
        let old = self.read().await?;
        let work = move || (Digest::of(&[&old]), change(&old));
        let (digest, new) = tokio::task::spawn_blocking(work).await.map_err(internal)?;
        let new = Bytes::from(new.ok_or_else(|| {
            Code::Changed
                .because(format!("Nothing was reverted, because the hunk does not fit {path:?}. {cause}"))
        })?);
        let save = |part: Part| async move {
            // An empty file needs a write too, which creates the part.
            for offset in (0..new.len().max(1)).step_by(CHUNK) {
                let chunk = new.slice(offset..new.len().min(offset + CHUNK));
                workspace.write_part(&part, offset as u64, chunk).await?;
            }
            workspace.sync_part(&part).await?;
            workspace.place_part(&part, Replacing::Only(digest)).await
        };
        self.saves.run(self.id, path, save).await
    }

    async fn read(&self) -> Result<Vec<u8>> {
        let source = self.workspace.open(self.path).await?;
        if source.size() > MAX_FILE {
            return Err(Code::TooLarge.because(format!(
                "{:?} is over the limit of 16 MiB for reverting one hunk. Use git in a terminal.",
                self.path
            )));
        }
        let mut bytes = Vec::new();
        for offset in (0..source.size()).step_by(CHUNK) {
            bytes.extend(source.clone().read(offset, CHUNK).await?);
        }
        Ok(bytes)
    }
}
