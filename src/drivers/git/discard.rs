//! Discards unstaged changes. All checks run before the first change, so a refusal loses nothing.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

use super::{
    Git, KEEP_IGNORED, MAX_OUTPUT, Result,
    changes::{nested_failure, select},
    git_failure, names, nul_terminated,
    status::Status,
};
use crate::{
    drivers::workspace::relative,
    protocol::{Code, git::*},
};

impl Git {
    pub async fn discard(&self, paths: &[String], shown: Option<&Versions>) -> Result {
        let status = self.status().await?;
        let files = select(&status.repository.unstaged, paths)?;
        for file in &files {
            self.check_discardable(file).await?;
        }
        let deleted: Vec<_> = files.iter().filter_map(deleted_path).collect();
        self.check_paths_free(&deleted).await?;
        // This check comes last, to minimise the window for a concurrent edit.
        if let Some(shown) = shown {
            self.check_versions(&status, paths, &files, shown).await?;
        }

        let of_kind = |kinds: &[FileChange]| -> Vec<OsString> {
            let chosen = files.iter().filter(|file| file.nested.is_none() && kinds.contains(&file.change));
            chosen.map(|file| names::decode(&file.path)).collect()
        };
        let mut restored = of_kind(&[FileChange::Modified]);
        restored.extend(deleted.iter().map(|path| names::decode(path)));
        self.run_with_input(&["checkout-index", "--force", "--index", "-z", "--stdin"], &restored).await?;
        // Only a file from `git add --intent-to-add` is added or renamed without being staged.
        self.remove_from_index(&of_kind(&[FileChange::Added, FileChange::Renamed])).await?;
        self.delete_files(&of_kind(&[FileChange::Untracked, FileChange::Added, FileChange::Renamed])).await?;
        for file in &files {
            self.restore_submodule(&status, file).await?;
        }
        self.check_discarded(&files).await
    }

    /// `git clean` cannot read paths from its input.
    async fn delete_files(&self, paths: &[OsString]) -> Result {
        if paths.is_empty() {
            return Ok(());
        }
        let program =
            self.workspace.program(["xargs", "-0", "rm", "-f", "--"].map(Into::into).into()).await?;
        let finished = program.finish_with_input(&nul_terminated(paths), MAX_OUTPUT).await?;
        match finished.code {
            Some(0) => Ok(()),
            _ => Err(git_failure(format!("Some new files could not be deleted: {}", finished.output_tail()))),
        }
    }

    async fn check_discardable(&self, file: &ChangedFile) -> Result {
        let path = &file.path;
        match file.nested {
            None if file.change == FileChange::Conflicted => {
                Err(git_failure(format!("{path:?} has a conflict. Resolve it, or abort the operation.")))
            }
            None => Ok(()),
            Some(Nested::Moved) => {
                let submodule = self.at(names::decode(path));
                if submodule.read(&["for-each-ref", "--count=1", "--contains=HEAD"]).await?.is_empty() {
                    return Err(git_failure(format!(
                        "The submodule {path:?} is on a commit that no branch has, and going back would lose it. \
                         Make a branch there first."
                    )));
                }
                Ok(())
            }
            Some(_) => Err(nested_failure(file)),
        }
    }

    /// Fails if something is now at a deleted file's path, or a file has replaced one of its parent folders.
    /// Git would remove it to restore the file.
    async fn check_paths_free(&self, deleted: &[&str]) -> Result {
        let mut places = HashMap::new();
        for &path in deleted {
            let above = Path::new(path).ancestors().filter_map(Path::to_str).filter(|it| !it.is_empty());
            places.extend(above.map(|place| (place, path)));
        }
        let places = Vec::from_iter(places);
        let stamps = self
            .stamps(places.iter().map(|(place, _)| PathBuf::from(names::decode(place))).collect())
            .await?;
        for ((place, path), stamp) in places.into_iter().zip(stamps) {
            if stamp.is_some_and(|there| place == path || !there.is_folder) {
                return Err(git_failure(format!(
                    "Bringing back {path:?} would destroy what is now at {place:?}. Move that first."
                )));
            }
        }
        Ok(())
    }

    async fn check_versions(
        &self,
        status: &Status,
        paths: &[String],
        files: &[ChangedFile],
        shown: &Versions,
    ) -> Result {
        let versions = self.versions(status, files).await?;
        let stale = files.iter().zip(&versions).filter(|(file, now)| shown.get(&file.path) != Some(now));
        let mut stale: Vec<_> = stale.map(|(file, _)| file.path.clone()).collect();
        // A file that was staged or committed since it was shown is no longer listed.
        let requested = paths.iter().map(|path| relative(path)).collect::<Result<HashSet<_>>>()?;
        let listed: HashSet<_> = status.repository.unstaged.iter().map(|file| &file.path).collect();
        for path in shown.keys().filter(|path| !listed.contains(path)) {
            if Path::new(path).ancestors().filter_map(Path::to_str).any(|place| requested.contains(place)) {
                stale.push(path.clone());
            }
        }
        if stale.is_empty() {
            return Ok(());
        }
        let stale = names::format_list(&stale, stale.len());
        Err(Code::Changed
            .because(format!("Nothing was discarded, because {stale} changed after being shown.")))
    }

    /// Resets a moved or deleted submodule to the commit recorded in the index.
    async fn restore_submodule(&self, status: &Status, file: &ChangedFile) -> Result {
        let Some(indexed) = status.index.get(&file.path).filter(|it| it.is_submodule) else { return Ok(()) };
        if file.nested.is_none() {
            let update = ["submodule", "update", "--checkout", "--recursive", "--no-fetch", "--"];
            return self.run_on(&update, &[names::pathspec(&file.path)]).await.map(drop);
        }
        let submodule = self.at(names::decode(&file.path));
        submodule.run(&["switch", "--detach", KEEP_IGNORED, &indexed.id]).await.map(drop)
    }

    /// Verifies the result. Git can succeed yet leave a file changed, because of a filter or line endings.
    async fn check_discarded(&self, files: &[ChangedFile]) -> Result {
        let before: HashMap<_, _> = files.iter().map(|file| (&file.path, file.change)).collect();
        let mut left = self.repository().await?.unstaged;
        left.retain(|file| before.contains_key(&file.path));
        // A file that was deleted after `git add --intent-to-add` has come back empty.
        let came_back = |file: &mut ChangedFile| {
            file.change == FileChange::Added && before.get(&file.path) == Some(&FileChange::Deleted)
        };
        let empty: Vec<_> = left.extract_if(.., came_back).map(|file| names::decode(&file.path)).collect();
        self.remove_from_index(&empty).await?;
        self.delete_files(&empty).await?;
        if left.is_empty() {
            return Ok(());
        }
        let left: Vec<_> = left.into_iter().map(|file| file.path).collect();
        Err(git_failure(format!(
            "The changes were discarded, but git still lists {} as changed. \
             Something wrote there again, or the repository's attributes or submodules make it differ.",
            names::format_list(&left, left.len())
        )))
    }
}

/// Returns the path that discarding this change would restore.
fn deleted_path(file: &ChangedFile) -> Option<&str> {
    if file.change == FileChange::Deleted { Some(&file.path) } else { file.from.as_deref() }
}
