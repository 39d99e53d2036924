//! Git commands for branches and the commit history.

use super::{Git, KEEP_IGNORED, Result, git_failure};
use crate::{
    events::label,
    protocol::{Code, git::*},
};

const MAX_BRANCHES: usize = 2000;
const LOG_PAGE: usize = 50;

impl Git {
    pub async fn log(&self, skip: u32) -> Result<Vec<Commit>> {
        let count = format!("--max-count={LOG_PAGE}");
        let skip = format!("--skip={skip}");
        let args = [
            "log",
            "-z",
            "--no-show-signature",
            "--encoding=UTF-8",
            "--format=%H%n%at%n%aN%n%s",
            &count,
            &skip,
            "--ignore-missing",
            "HEAD",
            "--",
        ];
        let commit = |entry: &str| {
            let mut lines = entry.splitn(4, '\n');
            let id = lines.next()?.into();
            let time = chrono::DateTime::from_timestamp(lines.next()?.parse().ok()?, 0)?;
            Some(Commit { id, time, author: label(lines.next()?, 200), subject: label(lines.next()?, 500) })
        };
        Ok(self.read(&args).await?.split('\0').filter_map(commit).collect())
    }

    /// Lists local and remote branches, most recently committed first.
    pub async fn branches(&self) -> Result<Vec<Branch>> {
        self.list_branches(&[&format!("--count={MAX_BRANCHES}"), "--sort=-committerdate"]).await
    }

    async fn list_branches(&self, options: &[&str]) -> Result<Vec<Branch>> {
        let wanted = ["--format=%(HEAD)%(refname) %(symref)", "refs/heads", "refs/remotes"];
        let args = [&["for-each-ref"], options, &wanted].concat();
        let branch = |line: &str| {
            let (mark, name) = line.strip_suffix(' ')?.split_at_checked(1)?;
            let (kind, name) = name.strip_prefix("refs/")?.split_once('/')?;
            Some(Branch { name: name.into(), current: mark == "*", remote: kind == "remotes" })
        };
        Ok(self.read(&args).await?.lines().filter_map(branch).collect())
    }

    pub async fn switch(&self, name: &str, create: bool) -> Result<GitOutput> {
        if create {
            self.check_name(name).await?;
            return self.run_for_user(&["switch", &format!("--create={name}")]).await;
        }
        let branches = self.list_branches(&[]).await?;
        let local = |name: &str| branches.iter().any(|branch| branch.name == name && !branch.remote);
        match name.split_once('/') {
            _ if local(name) => self.run_for_user(&["switch", KEEP_IGNORED, "--", name]).await,
            _ if branches.iter().all(|branch| branch.name != name) => {
                Err(Code::NotFound.because(format!("There is no branch {name:?}.")))
            }
            Some((_, tracking)) if local(tracking) => {
                self.run_for_user(&["switch", KEEP_IGNORED, "--", tracking]).await
            }
            _ => {
                self.run_for_user(&["switch", KEEP_IGNORED, "--track", "--", &format!("refs/remotes/{name}")])
                    .await
            }
        }
    }

    pub async fn abort(&self) -> Result<GitOutput> {
        let operation = self
            .repository()
            .await?
            .operation
            .ok_or_else(|| git_failure("git is not in the middle of anything."))?;
        self.run_for_user(&[&operation.to_string(), "--abort"]).await
    }

    pub async fn check_name(&self, name: &str) -> Result {
        let plausible = name.len() <= 200 && !name.starts_with('-') && !name.contains('\0');
        if plausible && self.run(&["check-ref-format", &format!("refs/heads/{name}")]).await.is_ok() {
            return Ok(());
        }
        Err(Code::BadRequest.because(format!(
            "{:?} cannot name a branch. Use up to 200 letters, digits, dashes and slashes, and begin with a letter.",
            label(name, 200)
        )))
    }
}
