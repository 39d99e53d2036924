//! Merges a worktree's branch into its base branch.

use super::{Git, KEEP_IGNORED, Result, git_failure};
use crate::protocol::{Code, git::*};

impl Git {
    /// Runs in the parent workspace, which must be on `base`. The worktree must be on `branch`.
    pub async fn merge_worktree(&self, worktree: &Self, branch: &str, base: &str) -> Result<Merged> {
        let (own, other) = tokio::try_join!(self.repository(), worktree.repository())?;
        if own.operation.is_some() || own.branch.as_deref() != Some(base) {
            return Err(git_failure(format!(
                "{} must be on the branch {base}, and not in the middle of anything.",
                self.workspace.root()
            )));
        }
        if other.branch.as_deref() != Some(branch) {
            let actual = other.branch.as_deref().unwrap_or("no branch");
            return Err(Code::Changed.because(format!(
                "Nothing was merged, because the worktree is on {actual} and not on {branch}."
            )));
        }
        let tip = format!("refs/heads/{branch}");
        let commits = self.read(&["rev-list", "--count", &format!("HEAD..{tip}"), "--"]).await?;
        let commits = commits.parse().map_err(git_failure)?;
        let mut output = match commits {
            0 => format!("Nothing was merged, because {base} already has every commit of {branch}."),
            _ => self.merge(&tip, base).await?,
        };
        if !worktree.read(&["status", "--porcelain", "--untracked-files=normal"]).await?.is_empty() {
            output += "\nThe worktree has changes that are not committed, and these were not merged.";
        }
        Ok(Merged { output, commits })
    }

    async fn merge(&self, tip: &str, base: &str) -> Result<String> {
        self.check_merge(tip).await?;
        // Override user settings that could let git succeed without committing, or leave a stash in conflict.
        let merge =
            ["merge", "--no-edit", "--commit", "--no-squash", "--no-autostash", KEEP_IGNORED, "--", tip];
        let mut merged = self.run_for_user(&merge).await;
        if let Err(failure) = &mut merged
            && self.abort().await.is_ok()
        {
            failure.message += &format!(
                "\nNothing was merged. Merge {base} into the worktree, resolve it there, and try again."
            );
        }
        Ok(merged?.output)
    }
}
