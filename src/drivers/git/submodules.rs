//! Checks out a new worktree's submodules, which `git worktree add` leaves empty.

use std::{ffi::OsString, path::Path};

use super::{Git, Result, names, status::GITLINK};

/// An entry of the index.
pub(super) struct IndexEntry {
    pub path: String,
    pub id: String,
    pub is_submodule: bool,
    /// The entry is marked `assume-unchanged` or `skip-worktree`, so the status omits its changes.
    pub hidden_from_status: bool,
}

impl Git {
    pub(super) async fn tracked(&self) -> Result<Vec<IndexEntry>> {
        let entry = |line: &str| {
            let (metadata, path) = line.split_once('\t')?;
            let [tag, mode, id, _] = metadata.split(' ').collect::<Vec<_>>()[..] else { return None };
            let hidden_from_status = matches!(tag, "h" | "s" | "S");
            Some(IndexEntry {
                path: path.into(),
                id: id.into(),
                is_submodule: mode == GITLINK,
                hidden_from_status,
            })
        };
        Ok(self
            .read_paths(&["ls-files", "-z", "-v", "--stage"])
            .await?
            .split('\0')
            .filter_map(entry)
            .collect())
    }

    pub(super) async fn is_checked_out(&self, submodule: &str) -> Result<bool> {
        self.exists(Path::new(&names::decode(submodule)).join(".git")).await
    }

    /// Checks out, at any depth, the submodules that `parent` has checked out. Both are at absolute paths.
    /// Cloning the parent's copies needs no network or sign-in, and finds commits that were never pushed.
    pub(super) async fn copy_submodules(&self, parent: &Self) -> Result {
        for IndexEntry { path, id, .. } in self.tracked().await?.into_iter().filter(|it| it.is_submodule) {
            // A hook may have checked it out already.
            if !parent.is_checked_out(&path).await? || self.is_checked_out(&path).await? {
                continue;
            }
            let source = parent.at(names::decode(&path));
            let copy = self.at(names::decode(&path));
            let clone = ["clone", "--quiet", "--no-checkout", "--origin=origin", "--"];
            self.run_on(&clone, &[source.folder.clone().into(), copy.folder.clone().into()]).await?;
            copy.run(&["checkout", "--quiet", "--detach", "--no-recurse-submodules", &id, "--"]).await?;
            copy.copy_origin(&source).await?;
            // Move the clone's repository to the usual place. It also works where it is, so failure is
            // harmless.
            let _ = self.run_on(&["submodule", "absorbgitdirs", "--"], &[names::pathspec(&path)]).await;
            Box::pin(copy.copy_submodules(&source)).await?;
        }
        Ok(())
    }

    /// Gives a clone the origin of its source, so that it pushes and pulls where the source does.
    async fn copy_origin(&self, source: &Self) -> Result {
        let url = source.read(&["config", "--default=", "--get", "remote.origin.url"]).await?;
        if url.is_empty() {
            return Ok(());
        }
        self.run(&["remote", "remove", "origin"]).await?;
        self.run(&["remote", "add", "--", "origin", &url]).await?;
        let branches: [OsString; 2] =
            [source.folder.clone().into(), "+refs/remotes/origin/*:refs/remotes/origin/*".into()];
        self.run_on(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--"], &branches)
            .await
            .map(drop)
    }
}
