//! Handlers for git.

use super::{Answer, Call, Result, files::in_workspace};
use crate::{
    drivers::git::{Git, cap},
    protocol::{git::*, methods::*},
};

in_workspace! {
    GitStatus {} => |it| Git::new(it).overview().await;
    GitLog { skip } => |it| Git::new(it).log(skip.unwrap_or(0)).await;
    GitBranches {} => |it| Git::new(it).branches().await;
    GitStage { paths, allow_markers } => |it| Git::new(it).lock().await?.stage(&paths, allow_markers.unwrap_or(false)).await;
    GitUnstage { paths } => |it| Git::new(it).lock().await?.unstage(&paths).await;
    GitDiscard { paths, versions } => |it| Git::new(it).lock().await?.discard(&paths, versions.as_ref()).await;
    GitCommit { message, paths, allow_markers } => |it| Git::new(it).lock().await?.commit(&message, paths.as_deref(), allow_markers.unwrap_or(false)).await;
    GitSwitch { branch, create } => |it| Git::new(it).lock().await?.switch(&branch, create.unwrap_or(false)).await;
    // A push changes neither the index nor the files, so a slow one need not hold up other changes.
    GitPush {} => |it| Git::new(it).push().await;
    GitPull {} => |it| Git::new(it).lock().await?.pull().await;
    GitAbort {} => |it| Git::new(it).lock().await?.abort().await;
}

impl Answer for GitFiles {
    async fn answer(self, call: &Call, (): &()) -> Result<ChangedFiles> {
        let base = call.worktree(self.workspace).ok().map(|worktree| worktree.base);
        let git = call.git(self.workspace).await?;
        let mut files = git.files(&self.compare, base.as_deref()).await?;
        let more = cap(&mut files);
        if self.compare == Comparison::Base {
            git.add_disk_versions(&mut files).await?;
        }
        Ok(ChangedFiles { more, files })
    }
}

impl Answer for GitDiff {
    async fn answer(self, call: &Call, (): &()) -> Result<Patch> {
        let base = call.worktree(self.workspace).ok().map(|worktree| worktree.base);
        call.git(self.workspace).await?.diff(&self.compare, base.as_deref(), &self.path, self.from).await
    }
}
