//! Reimplements `git pull` step by step. That command cannot pause between fetching and merging to check
//! what would be overwritten, and running it after a fetch would authenticate to the remote twice.

use super::{Git, KEEP_IGNORED, Result, git_failure};
use crate::protocol::git::*;

impl Git {
    pub async fn pull(&self) -> Result<GitOutput> {
        let Some(branch) = self.repository().await?.branch else {
            return Err(git_failure("There is no branch to pull into. Switch to one first."));
        };
        let fetched = self.run_for_user(&["fetch"]).await?.output;
        let tips = self.fetched_tips().await?;
        let Some(tip) = tips.first() else {
            return Err(git_failure(format!(
                "Nothing was pulled, because {branch} has no upstream branch on a remote. Push it first."
            )));
        };

        let fast_forward = self.setting("pull.ff").await?.map(|value| match &*value {
            "only" => "--ff-only",
            "false" => "--no-ff",
            _ => "--ff",
        });
        let rebase = match self.setting(&format!("branch.{branch}.rebase")).await? {
            None => self.setting("pull.rebase").await?,
            own => own,
        };
        let rebase = rebase.filter(|how| how != "false" && fast_forward != Some("--ff-only"));
        let stash =
            self.flag("pull.autoStash").await?.map(|on| if on { "--autostash" } else { "--no-autostash" });

        let mut args = Vec::new();
        if rebase.is_some() && self.has_commits().await? && !self.has_merged(tip).await? {
            if tips.len() > 1 {
                return Err(git_failure(format!(
                    "{branch} has several upstream branches, and cannot rebase on all."
                )));
            }
            self.check_rebase(tip).await?;
            args.push("rebase");
            args.extend(matches!(rebase.as_deref(), Some("merges" | "m")).then_some("--rebase-merges"));
            args.extend(stash);
            // The fork point leaves out commits that the upstream has rewritten. It needs a tracking branch.
            let upstream = self.read(&["rev-parse", "--verify", "@{upstream}"]).await;
            args.push(if upstream.is_ok_and(|id| id == *tip) { "--fork-point" } else { tip.as_str() });
        } else {
            for tip in &tips {
                self.check_merge(tip).await?;
            }
            args.extend(["merge", "--no-edit", KEEP_IGNORED]);
            args.extend(fast_forward.into_iter().chain(stash));
            args.push("FETCH_HEAD");
        }
        let mut outputs = vec![fetched, self.run_for_user(&args).await?.output];
        if self.flag("submodule.recurse").await? == Some(true) {
            let how = if rebase.is_some() { "--rebase" } else { "--checkout" };
            outputs.push(self.run_for_user(&["submodule", "update", "--recursive", how]).await?.output);
        }
        Ok(GitOutput { output: outputs.join("\n").trim().into() })
    }

    /// Returns the commits that the last fetch marked for merging. Others have `not-for-merge` between
    /// the tabs.
    async fn fetched_tips(&self) -> Result<Vec<String>> {
        let file = self.git_folder().await?.join("FETCH_HEAD");
        if !self.exists(&file).await? {
            return Ok(Vec::new());
        }
        let lines = self.run_tool_on(&["cat"], &file).await?.stdout;
        Ok(String::from_utf8_lossy(&lines)
            .lines()
            .filter_map(|it| Some(it.split_once("\t\t")?.0.into()))
            .collect())
    }
}
