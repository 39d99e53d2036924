//! Worktrees. Those of a repository are kept in a folder beside it, named `REPOSITORY.worktrees`.

use super::{Git, KEEP_IGNORED, Result, refused};
use crate::protocol::git::*;

impl Git {
    /// Returns the new workspace's path, and the branch that it began from.
    pub async fn add_worktree(&self, branch: &str) -> Result<(String, String)> {
        self.check_name(branch).await?;
        let Repository { branch: Some(base), head: Some(_), .. } = self.repository().await? else {
            return Err(refused(
                "A worktree begins from a branch with a commit. Make a commit, or switch to a branch.",
            ));
        };
        let (top, prefix) = tokio::try_join!(
            self.read(&["rev-parse", "--show-toplevel"]),
            self.read(&["rev-parse", "--show-prefix"])
        )?;
        let folder = format!("{top}.worktrees/{}", branch.replace('/', "-"));
        self.run(&["worktree", "add", "--no-track", "-b", branch, "--", &folder]).await?;
        Ok((format!("{folder}/{prefix}").trim_end_matches('/').into(), base))
    }

    /// Whether anything in the whole worktree has yet to be committed.
    async fn is_dirty(&self) -> Result<bool> {
        Ok(!self.read(&["status", "--porcelain", "--untracked-files=normal"]).await?.is_empty())
    }

    pub async fn merge_worktree(&self, worktree: &Self, base: &str) -> Result<Said> {
        let (own, other) = tokio::try_join!(self.repository(), worktree.repository())?;
        if own.operation.is_some() || own.branch.as_deref() != Some(base) {
            return Err(refused(format!(
                "{} must be on the branch {base}, and not in the middle of anything.",
                self.0.root()
            )));
        }
        let tip =
            other.branch.map(|branch| format!("refs/heads/{branch}")).or(other.head).unwrap_or_default();
        let mut merged = self.tell(&["merge", "--no-edit", KEEP_IGNORED, "--", &tip]).await;
        if let Err(failure) = &mut merged
            && self.abort().await.is_ok()
        {
            failure.message += &format!(
                "\nNothing was merged. Merge {base} into the worktree, resolve it there, and try again."
            );
        }
        if let Ok(said) = &mut merged
            && worktree.is_dirty().await?
        {
            said.output +=
                "\nThe worktree also has changes that are not committed, and these were not merged.";
        }
        merged
    }

    /// What removing this worktree would lose, if anything.
    pub async fn at_stake(&self) -> Result<Option<&'static str>> {
        let (repository, submodules) =
            tokio::try_join!(self.repository(), self.read(&["submodule", "status"]))?;
        Ok(if self.is_dirty().await? {
            Some("This worktree has changes that are not committed.")
        } else if repository.branch.is_none() || repository.operation.is_some() {
            Some("This worktree is on no branch, or in the middle of something, so commits may be lost.")
        } else {
            submodules
                .lines()
                .any(|line| !line.starts_with('-'))
                .then_some("This worktree has submodules, with repositories of their own.")
        })
    }

    /// `path` is that of the worktree's workspace, which may be gone already.
    pub async fn remove_worktree(&self, path: &str, branch: &str, force: bool) -> Result<Said> {
        let prefix = self.read(&["rev-parse", "--show-prefix"]).await?;
        let top = path.strip_suffix(prefix.trim_end_matches('/')).unwrap_or(path);
        let removed =
            self.run(&["worktree", "remove", if force { "--force" } else { "--no-force" }, "--", top]).await;
        // git no longer knows one that was removed outside Daymark.
        removed.map(drop).or_else(|failure| {
            if failure.message.contains("is not a working tree") { Ok(()) } else { Err(failure) }
        })?;
        let output = match self.run(&["branch", "--delete", "--", branch]).await {
            Ok(_) => format!("Removed the worktree and its branch {branch}."),
            Err(_) => format!("Removed the worktree. Its branch {branch} is not merged, and stays."),
        };
        Ok(Said { output })
    }
}
