//! Creates worktrees, in a folder named `REPOSITORY.worktrees` beside the repository.

use std::path::Path;

use uuid::Uuid;

use super::{Git, MAX_OUTPUT, Result, command_failure, git_failure};
use crate::protocol::{Code, git::*};

/// The suffix of the folder that holds a repository's worktrees.
pub(super) const CONTAINER_SUFFIX: &str = ".worktrees";
/// How many names to try for a worktree's folder: `NAME`, `NAME-2` and so on.
const MAX_NAMES: usize = 100;

/// A new branch and an empty folder for it. Both are new, so [`Git::undo_worktree`] may remove them.
pub struct Reserved {
    pub branch: String,
    /// The branch that the new branch starts from.
    pub base: String,
    /// The path of the new workspace, which is `folder` or inside it.
    pub path: String,
    folder: String,
    /// The top folder of the checkout that the worktree is created from.
    parent: String,
}

/// An entry of `git worktree list`.
pub(super) struct WorktreeEntry {
    pub folder: String,
    pub locked: bool,
    branch: Option<String>,
    /// git has not finished checking it out.
    is_partial: bool,
}

impl Git {
    /// Lists the worktrees, with the main one first.
    pub(super) async fn worktrees(&self) -> Result<Vec<WorktreeEntry>> {
        let entry = |record: &str| {
            let folder = record.lines().next()?.strip_prefix("worktree ")?.into();
            Some(WorktreeEntry {
                folder,
                locked: record.lines().any(|line| line.starts_with("locked")),
                branch: record
                    .lines()
                    .find_map(|line| line.strip_prefix("branch refs/heads/"))
                    .map(Into::into),
                is_partial: record.lines().any(|line| line == "locked initializing"),
            })
        };
        Ok(self.read(&["worktree", "list", "--porcelain"]).await?.split("\n\n").filter_map(entry).collect())
    }

    /// The folder of the repository's main worktree.
    pub async fn main_folder(&self) -> Result<String> {
        let main = self.worktrees().await?.into_iter().next();
        main.map(|it| it.folder).ok_or_else(|| git_failure("git lists no worktree."))
    }

    /// Returns the name and the commit of the local branch `base`, or else of the current branch.
    async fn resolve_base(&self, base: Option<&str>) -> Result<(String, String)> {
        let Some(base) = base else {
            let Repository { branch, head, .. } = self.repository().await?;
            return branch.zip(head).ok_or_else(|| {
                git_failure(
                    "A worktree begins from a branch with a commit. Make a commit, or switch to a branch.",
                )
            });
        };
        self.check_name(base).await?;
        match self.read(&["show-ref", "--verify", "--hash", &format!("refs/heads/{base}")]).await {
            Ok(head) => Ok((base.into(), head)),
            Err(failure) if failure.message.contains("not a valid ref") => {
                Err(Code::NotFound.because(format!("There is no local branch {base:?} to begin from.")))
            }
            Err(failure) => Err(failure),
        }
    }

    /// `change` is the id of the change that needs the worktree, which is the same when it is retried.
    pub async fn reserve_worktree(&self, branch: &str, base: Option<&str>, change: Uuid) -> Result<Reserved> {
        self.check_name(branch).await?;
        let (base, head) = self.resolve_base(base).await?;
        let (parent, prefix) = tokio::try_join!(
            self.read(&["rev-parse", "--show-toplevel"]),
            self.read(&["rev-parse", "--show-prefix"])
        )?;
        if !prefix.is_empty() && self.read(&["ls-tree", &head]).await?.is_empty() {
            return Err(git_failure(format!(
                "Nothing in {prefix:?} is committed, so a worktree would not have that folder. Commit it first."
            )));
        }
        let folder = self.make_folder(&parent, branch).await?;
        if let Err(failure) = self.create_marked_branch(branch, &head, change).await {
            let _ = self.run_tool_on(&["rmdir"], &folder).await;
            self.remove_container(&folder).await;
            return Err(failure);
        }
        let path = format!("{folder}/{prefix}").trim_end_matches('/').into();
        Ok(Reserved { branch: branch.into(), base, path, folder, parent })
    }

    /// Puts the change's id in the branch's reflog, in the same step that creates the branch.
    async fn create_marked_branch(&self, branch: &str, head: &str, change: Uuid) -> Result {
        let args = ["branch", "--no-track", "--create-reflog", "--", branch, head];
        let identity =
            [("GIT_COMMITTER_NAME", "Daymark".to_owned()), ("GIT_COMMITTER_EMAIL", change.to_string())];
        let program = self.program(&args, &[]).await?.with(identity);
        let finished = program.finish_leaving_children(MAX_OUTPUT).await?;
        if finished.code == Some(0) { Ok(()) } else { Err(command_failure(&args, &finished)) }
    }

    /// Whether an earlier attempt at this change created the branch, and the branch has not moved since.
    pub async fn is_left_by(&self, branch: &str, change: Uuid) -> bool {
        let name = format!("refs/heads/{branch}");
        let args = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %ge", &name, "--"];
        let Ok(reflog) = self.read(&args).await else { return false };
        let oldest = reflog.lines().last().and_then(|entry| entry.split_once(' '));
        oldest.is_some_and(|(start, maker)| {
            maker == change.to_string() && reflog.lines().all(|entry| entry.starts_with(start))
        })
    }

    /// Removes the branch and the folder that a crash left of a change's worktree, unless that would lose
    /// something. Returns whether it did.
    pub async fn undo_earlier_attempt(&self, branch: &str, change: Uuid) -> Result<bool> {
        if !self.is_left_by(branch, change).await {
            return Ok(false);
        }
        let first_folder = folder_for(&self.read(&["rev-parse", "--show-toplevel"]).await?, branch);
        let Some(entry) = self.worktrees().await?.into_iter().find(|it| it.branch.as_deref() == Some(branch))
        else {
            let _ = self.run_tool_on(&["rmdir"], &first_folder).await;
            return self.run(&["branch", "--delete", "--force", "--", branch]).await.map(|_| true);
        };
        // The user may have checked the branch out in a folder of their own.
        if !entry.folder.starts_with(&first_folder) {
            return Ok(false);
        }
        let status = ["status", "--porcelain", "--ignored", "--untracked-files=normal"];
        if !entry.is_partial && (entry.locked || !self.at(&entry.folder).read(&status).await?.is_empty()) {
            return Ok(false);
        }
        self.remove_unfinished(branch, &entry.folder).await.map(|()| true)
    }

    /// Creates a folder with an unused name. The branches `feat/b` and `feat-b` would otherwise collide.
    async fn make_folder(&self, parent: &str, branch: &str) -> Result<String> {
        let container = format!("{parent}{CONTAINER_SUFFIX}");
        let name = folder_for(parent, branch);
        let known = self.worktrees().await?;
        self.run_tool_on(&["mkdir", "-p"], &container).await?;
        for number in 1..=MAX_NAMES {
            let folder = if number == 1 { name.clone() } else { format!("{name}-{number}") };
            // git keeps the name of a worktree whose folder was deleted.
            if known.iter().any(|it| it.folder == folder) {
                continue;
            }
            match self.run_tool_on(&["mkdir"], &folder).await {
                Ok(_) => return Ok(folder),
                Err(_) if self.exists(&folder).await? => {}
                Err(failure) => return Err(failure),
            }
        }
        Err(git_failure(format!(
            "{name:?} and the next {} names are taken. Choose another branch name.",
            MAX_NAMES - 1
        )))
    }

    /// Checks out the reserved worktree. Returns a warning if a step failed but the worktree is usable.
    pub async fn check_out_worktree(&self, reserved: &Reserved) -> Result<Option<String>> {
        let Reserved { branch, folder, parent, .. } = reserved;
        let worktree = self.at(folder);
        let mut problems = Vec::new();
        if let Err(failure) = self.run(&["worktree", "add", "--quiet", "--", folder, branch]).await {
            // Git removes a failed checkout. If it is still there, it is complete and only the hook failed.
            if failure.code != Code::GitFailed || !worktree.exists(".git").await? {
                return Err(failure);
            }
            problems.push(format!("The post-checkout hook failed.\n{}", failure.message));
        }
        match worktree.copy_submodules(&self.at(parent)).await {
            Ok(()) => {}
            Err(failure) if failure.code == Code::SshFailed => return Err(failure),
            Err(failure) => problems.push(format!("A submodule was not checked out.\n{}", failure.message)),
        }
        Ok((!problems.is_empty()).then(|| problems.join("\n\n")))
    }

    /// Removes whatever exists of a worktree that could not be finished.
    pub async fn undo_worktree(&self, Reserved { branch, folder, .. }: &Reserved) -> Result {
        self.remove_unfinished(branch, folder).await
    }

    async fn remove_unfinished(&self, branch: &str, folder: &str) -> Result {
        self.run_tool_on(&["rm", "-rf"], folder).await?;
        // This fails if git never registered it. The second `--force` overrides an unfinished
        // checkout's lock.
        let _ = self.run(&["worktree", "remove", "--force", "--force", "--", folder]).await;
        self.remove_container(folder).await;
        self.run(&["branch", "--delete", "--force", "--", branch]).await.map(drop)
    }

    /// Removes the folder that held a worktree, unless it holds anything else.
    pub(super) async fn remove_container(&self, folder: &str) {
        let container = Path::new(folder).parent().and_then(Path::to_str);
        if let Some(container) = container.filter(|it| it.ends_with(CONTAINER_SUFFIX)) {
            let _ = self.run_tool_on(&["rmdir"], container).await;
        }
    }
}

/// The first choice of folder for a branch's worktree. `parent` is the top folder of the checkout.
fn folder_for(parent: &str, branch: &str) -> String {
    format!("{parent}{CONTAINER_SUFFIX}/{}", branch.replace('/', "-"))
}
