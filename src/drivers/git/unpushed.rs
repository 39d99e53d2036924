//! Finds submodules with unpushed commits. Git keeps a submodule's repository under `modules` in the
//! worktree's git folder, even after `git submodule deinit` or `git rm`, and deletes it with the worktree.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use super::{Git, Result, names};

#[derive(Default)]
pub(super) struct Submodules {
    /// The paths of submodules with unpushed commits, or their names if they are not checked out.
    pub unpushed: Vec<String>,
    /// Whether git would refuse to remove the worktree because of submodules.
    pub any: bool,
    /// The git folders that were checked, so that each is named once.
    seen: HashSet<PathBuf>,
}

impl Git {
    /// Adds `name` to `found` if the repository in `git_folder` has commits or a stash that no remote has.
    pub(super) async fn find_unpushed(
        &self,
        git_folder: &Path,
        name: &str,
        found: &mut Submodules,
    ) -> Result {
        if !found.seen.insert(git_folder.into()) {
            return Ok(());
        }
        let own = [
            "--git-dir=.",
            // Its config may name a working tree that is gone, and git would fail to enter that.
            "--work-tree=.",
            "rev-list",
            "-1",
            "--ignore-missing",
            "HEAD",
            "refs/stash",
            "--branches",
            "--not",
            "--remotes",
            "--",
        ];
        if !self.at(git_folder).read(&own).await?.is_empty() {
            found.unpushed.push(name.into());
        }
        Ok(())
    }

    /// Checks every repository that `git_folder` keeps for submodules, at any depth.
    pub(super) async fn find_unpushed_in_modules(
        &self,
        git_folder: &Path,
        prefix: &str,
        found: &mut Submodules,
    ) -> Result {
        let modules = git_folder.join("modules");
        if !self.exists(&modules).await? {
            return Ok(());
        }
        found.any = true;
        // A reflog or a remote's ref can be named HEAD too, but has no objects beside it.
        let folders = self.folders_with(&modules, &["-name", "HEAD", "!", "-type", "d"]).await?;
        let objects = self.stamps(folders.iter().map(|folder| folder.join("objects")).collect()).await?;
        // Each repository's `modules` folder, with the prefix for the names in it. Outer ones come first.
        let mut containers = vec![(modules, prefix.to_owned())];
        for (folder, objects) in folders.iter().zip(objects) {
            if !objects.is_some_and(|it| it.is_folder) {
                continue;
            }
            let name = containers.iter().rev().find_map(|(container, start)| {
                let rest = folder.strip_prefix(container).ok()?;
                Some(format!("{start}{}", names::encode(rest.as_os_str().as_bytes())))
            });
            let name = name.unwrap_or_default();
            self.find_unpushed(folder, &name, found).await?;
            containers.push((folder.join("modules"), format!("{name}/")));
        }
        Ok(())
    }

    /// Finds the git folder of a worktree whose folder was deleted, by the path in its `gitdir` file.
    pub(super) async fn git_folder_of_deleted(&self, worktree: &str) -> Result<Option<PathBuf>> {
        let common = self.read_path(&["rev-parse", "--git-common-dir"]).await?;
        let common = self.at(common).read_path(&["--git-dir=.", "rev-parse", "--absolute-git-dir"]).await?;
        for folder in
            self.folders_with(&common.join("worktrees"), &["-maxdepth", "2", "-name", "gitdir"]).await?
        {
            let link = self.run_tool_on(&["cat"], folder.join("gitdir")).await?.stdout;
            // With `worktree.useRelativePaths`, the path is relative to this folder.
            let mut place = PathBuf::new();
            for part in folder.join(OsStr::from_bytes(link.trim_ascii_end())).components() {
                if part == Component::ParentDir {
                    place.pop();
                } else {
                    place.push(part);
                }
            }
            if place.parent() == Some(Path::new(worktree)) {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// Returns the sorted folders under the absolute path `top` with a file that passes `find`'s `tests`.
    async fn folders_with(&self, top: &Path, tests: &[&str]) -> Result<Vec<PathBuf>> {
        let mut argv: Vec<OsString> = vec!["find".into(), top.into()];
        argv.extend(tests.iter().chain(&["-print0"]).map(OsString::from));
        let printed = self.run_tool(argv).await?.stdout;
        let files = printed.split(|byte| *byte == 0).map(|file| Path::new(OsStr::from_bytes(file)));
        let mut folders: Vec<_> = files.filter_map(Path::parent).map(Path::to_path_buf).collect();
        folders.sort();
        Ok(folders)
    }
}
