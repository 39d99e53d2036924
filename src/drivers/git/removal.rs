//! Removes a worktree, after finding what would be lost. Git runs from another checkout of the repository.

use std::path::Path;

use super::{Git, Result, git_failure, names, unpushed::Submodules, worktrees::CONTAINER_SUFFIX};
use crate::{
    events::Digest,
    protocol::{Code, git::*},
};

/// The most paths that a reply lists for each kind of loss.
const MAX_PATHS: usize = 100;

/// A registered worktree, and the data that exists only there.
#[derive(Default)]
pub struct Checkout {
    folder: String,
    uncommitted: Vec<String>,
    ignored: Vec<String>,
    submodules: Submodules,
    detached: bool,
}

impl Checkout {
    /// Summarises what removal would lose. `agent` and `terminal` say whether one is running in the worktree.
    pub fn losses(&self, agent: bool, terminal: bool) -> Losses {
        let paths = |all: &[String]| {
            let mut first = all.to_vec();
            first.sort_by_key(|path| path.trim_end_matches('/').matches('/').count());
            first.truncate(MAX_PATHS);
            Paths { first, total: all.len() as u64 }
        };
        let unpushed = &self.submodules.unpushed;
        let facts =
            format!("{:?}", (&self.uncommitted, &self.ignored, unpushed, self.detached, agent, terminal));
        Losses {
            uncommitted: paths(&self.uncommitted),
            ignored: paths(&self.ignored),
            unpushed: paths(unpushed),
            detached: self.detached,
            agent,
            terminal,
            version: format!("{:.16}", Digest::of(&[facts.as_bytes()])),
            ..Losses::default()
        }
    }
}

impl Losses {
    /// Describes each kind of loss in a sentence. If there are none, removal needs no confirmation.
    pub fn sentences(&self) -> Vec<String> {
        let lists = [
            ("It has changes that are not committed", &self.uncommitted),
            ("It has ignored files, of which git keeps no copy", &self.ignored),
            ("It has submodules with commits that are not pushed", &self.unpushed),
        ];
        let flags = [
            ("It is on no branch, so commits may be lost.", self.detached),
            ("An agent is still working in it.", self.agent),
            ("A terminal is still running in it.", self.terminal),
        ];
        let lists = lists.into_iter().filter(|(_, paths)| paths.total > 0);
        lists
            .map(|(what, paths)| {
                format!("{what}: {}.", names::format_list(&paths.first, paths.total as usize))
            })
            .chain(flags.into_iter().filter(|(_, holds)| *holds).map(|(what, _)| what.into()))
            .collect()
    }
}

impl Git {
    /// Examines the worktree that contains the workspace at `path`. Returns `None` if git no longer knows it.
    pub async fn examine_worktree(&self, path: &str) -> Result<Option<Checkout>> {
        // Skip an outer worktree if a folder of worktrees lies between it and the path.
        let holds = |folder: &str| {
            let below = Path::new(path).strip_prefix(folder);
            below.is_ok_and(|below| {
                !below.iter().any(|name| name.to_string_lossy().ends_with(CONTAINER_SUFFIX))
            })
        };
        let linked = self.worktrees().await?.into_iter().skip(1);
        let Some(found) = linked.filter(|it| holds(&it.folder)).max_by_key(|it| it.folder.len()) else {
            return Ok(None);
        };
        if found.locked {
            return Err(git_failure(
                "This worktree is locked. Unlock it with `git worktree unlock`, and try again.",
            ));
        }
        let worktree = self.at(&found.folder);
        let mut checkout = Checkout { folder: found.folder, ..Checkout::default() };
        if worktree.exists(".git").await? {
            checkout.detached = !worktree.succeeds(&["symbolic-ref", "--quiet", "HEAD"]).await?;
            worktree.find_losses("", &mut checkout).await?;
        } else if self.exists(&checkout.folder).await? {
            return Ok(None);
        } else if let Some(git_folder) = self.git_folder_of_deleted(&checkout.folder).await? {
            self.find_unpushed_in_modules(&git_folder, "", &mut checkout.submodules).await?;
        }
        Ok(Some(checkout))
    }

    /// Adds the losses of one repository and its submodules. `prefix` is its path from the worktree's top.
    async fn find_losses(&self, prefix: &str, checkout: &mut Checkout) -> Result {
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            // Each submodule is examined separately below.
            "--ignore-submodules=dirty",
        ];
        let (status, tracked) = tokio::try_join!(self.read_paths(&status), self.tracked())?;
        for (letters, path) in status.split('\0').filter_map(|entry| entry.split_at_checked(3)) {
            let list = if letters == "!! " { &mut checkout.ignored } else { &mut checkout.uncommitted };
            list.push(format!("{prefix}{path}"));
        }

        let hidden_from_status: Vec<_> =
            tracked.iter().filter(|it| it.hidden_from_status).map(|it| &it.path).collect();
        let stamps =
            self.stamps(hidden_from_status.iter().map(|path| names::decode(path).into()).collect()).await?;
        let present = hidden_from_status.into_iter().zip(stamps).filter(|(_, stamp)| stamp.is_some());
        checkout.uncommitted.extend(present.map(|(path, _)| format!("{prefix}{path}")));

        for entry in tracked.iter().filter(|it| it.is_submodule) {
            checkout.submodules.any = true;
            let path = format!("{prefix}{}", entry.path);
            let submodule = self.at(names::decode(&entry.path));
            if !self.is_checked_out(&entry.path).await? {
                // The status omits files in the folder of a submodule that is not checked out.
                if self.exists(&submodule.folder).await?
                    && !self.run_tool_on(&["ls", "-A"], &submodule.folder).await?.stdout.is_empty()
                {
                    checkout.uncommitted.push(format!("{path}/"));
                }
                continue;
            }
            self.find_unpushed(&submodule.git_folder().await?, &path, &mut checkout.submodules).await?;
            Box::pin(submodule.find_losses(&format!("{path}/"), checkout)).await?;
        }
        self.find_unpushed_in_modules(&self.git_folder().await?, prefix, &mut checkout.submodules).await
    }

    /// Returns whether the folder is completely gone. Fails only if git refused and still lists the worktree.
    pub async fn remove_worktree(&self, checkout: &Checkout, force: bool) -> Result<bool> {
        // Git needs `--force` for any worktree with submodules, even if nothing in them would be lost.
        let force = if force || checkout.submodules.any { "--force" } else { "--no-force" };
        match self.run(&["worktree", "remove", force, "--", &checkout.folder]).await {
            Ok(_) => Ok(true),
            Err(failure) if failure.code != Code::GitFailed => Err(failure),
            Err(failure) if self.worktrees().await?.iter().any(|it| it.folder == checkout.folder) => {
                Err(failure)
            }
            Err(_) => Ok(false),
        }
    }

    /// Deletes what git could not, such as read-only folders and what a running program wrote meanwhile.
    pub async fn remove_leftovers(&self, checkout: &Checkout) -> Result {
        let _ = self.run_tool_on(&["chmod", "-R", "u+w"], &checkout.folder).await;
        self.run_tool_on(&["rm", "-rf"], &checkout.folder).await.map(drop)
    }

    /// Deletes a removed worktree's branch if it is merged into `base`. Returns a message if the branch
    /// existed.
    pub async fn clean_up_branch(
        &self,
        checkout: &Checkout,
        branch: &str,
        base: &str,
    ) -> Result<Option<String>> {
        self.remove_container(&checkout.folder).await;
        let tip = format!("refs/heads/{branch}");
        if !self.succeeds(&["show-ref", "--quiet", "--verify", &tip]).await? {
            return Ok(None);
        }
        // `git branch --delete` would compare it with its upstream, and so delete one that is only pushed.
        let merged =
            self.succeeds(&["merge-base", "--is-ancestor", &tip, &format!("refs/heads/{base}")]).await;
        if merged != Ok(true) {
            return Ok(Some(format!("Its branch {branch} is not merged into {base}, and stays.")));
        }
        self.run(&["branch", "--delete", "--force", "--", branch]).await?;
        Ok(Some(format!("Its branch {branch} was merged, and is deleted.")))
    }
}
