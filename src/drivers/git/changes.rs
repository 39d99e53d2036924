//! Staging, unstaging and committing changes.

use std::{collections::HashSet, ffi::OsString, path::Path};

use super::{
    Git, MAX_OUTPUT, PATHS_PER_COMMAND, Result, command_failure, diffs::DIFF_OPTIONS, git_failure, names,
};
use crate::{
    drivers::workspace::relative,
    protocol::{Code, Failure, git::*},
};

const MAX_MESSAGE: usize = 64 << 10;
/// Matches a conflict marker. A row of `=` is left out, because it also underlines headings.
const MARKER: &str = "^(<{7,}|[|]{7,}|>{7,}) ";

impl Git {
    pub async fn stage(&self, paths: &[String], allow_markers: bool) -> Result {
        let repository = self.repository().await?;
        let selected = select(&repository.unstaged, paths)?;
        check_matched(paths, &[&selected, &repository.staged])?;
        let (left, files): (Vec<_>, Vec<_>) = selected
            .into_iter()
            .partition(|file| matches!(file.nested, Some(Nested::Repository | Nested::Dirty)));
        // As with `git add`, staging a folder skips what cannot be staged in it.
        if let Some(file) = left.iter().find(|file| files.is_empty() || paths.contains(&file.path)) {
            return Err(nested_failure(file));
        }
        if !allow_markers {
            let conflicted = files.iter().filter(|file| file.change == FileChange::Conflicted);
            self.check_markers(&[], pathspecs(conflicted)).await?;
        }
        let (deleted, present): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| file.change == FileChange::Deleted);
        let deleted = deleted.iter().map(|file| &file.path).chain(present.iter().flat_map(|file| &file.from));
        let deleted: Vec<_> = deleted.map(|path| names::decode(path)).collect();
        let present: Vec<_> = present.iter().map(|file| names::decode(&file.path)).collect();
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        match self.run_with_input(&update, &[&deleted[..], &present[..]].concat()).await {
            // Git changes nothing if a link has taken the place of a deleted file's folder.
            Err(failure) if failure.message.contains("beyond a symbolic link") => {
                self.remove_from_index(&deleted).await?;
                self.run_with_input(&update, &present).await
            }
            updated => updated,
        }
    }

    /// Gives the files the index entries that they have in HEAD.
    pub async fn unstage(&self, paths: &[String]) -> Result {
        let (status, sparse) = tokio::try_join!(self.status(), self.flag("core.sparseCheckout"))?;
        let files = select(&status.repository.staged, paths)?;
        let paths: Vec<_> = files.iter().flat_map(|file| file.from.iter().chain([&file.path])).collect();
        let Some(head) = &status.repository.head else {
            let paths: Vec<_> = paths.iter().map(|path| names::decode(path)).collect();
            return self.remove_from_index(&paths).await;
        };
        if sparse == Some(true) {
            // Only `reset` keeps a file outside the sparse checkout from showing as deleted.
            let reset = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"];
            return self.run_with_input(&reset, &pathspecs(&files)).await;
        }
        // Both commands name files from the top of the repository.
        let wanted: HashSet<_> = paths.iter().map(|path| format!("{}{path}", status.prefix)).collect();
        let compare = ["diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none", head, "--", "."];
        let differences = self.read_paths(&compare).await?;
        let mut fields = differences.split('\0');
        let mut entries = Vec::new();
        while let (Some(difference), Some(path)) = (fields.next(), fields.next()) {
            // A file that HEAD lacks has the mode 0, which removes its entry.
            if wanted.contains(path)
                && let [mode, _, id, ..] = Vec::from_iter(difference.trim_start_matches(':').split(' '))[..]
            {
                entries.push(names::decode(&format!("{mode} {id}\t{path}")));
            }
        }
        self.run_with_input(&["update-index", "-z", "--index-info"], &entries).await
    }

    /// Commits the index. If `shown` is given, it fails when a file outside that list is staged.
    pub async fn commit(
        &self,
        message: &str,
        shown: Option<&[String]>,
        allow_markers: bool,
    ) -> Result<GitOutput> {
        if message.trim().is_empty() || message.len() > MAX_MESSAGE || message.contains('\0') {
            return Err(Code::BadRequest.because("A commit needs a message, of at most 64 KiB."));
        }
        let staged = [&["diff", "--cached", "--name-only", "-z"], &DIFF_OPTIONS[..]].concat();
        let marker_changed = format!("-G{MARKER}");
        let all = [&staged[..], &["--no-renames", "--no-relative"]].concat();
        let own = [&staged[..], &["--no-renames"]].concat();
        let suspect = [&staged[..], &["--text", &marker_changed]].concat();
        let (all, own, suspect) =
            tokio::try_join!(self.read_paths(&all), self.read_paths(&own), self.read_paths(&suspect))?;

        let own: Vec<_> = own.split_terminator('\0').filter(|path| !self.workspace.hides(path)).collect();
        if all.matches('\0').count() > own.len() {
            return Err(git_failure(
                "Files outside this workspace, or Daymark's own, are staged too, and would be committed unseen. \
                 Commit or unstage those in a terminal first.",
            ));
        }
        if let Some(shown) = shown {
            let shown: HashSet<_> = shown.iter().map(String::as_str).collect();
            let others: Vec<_> =
                own.into_iter().filter(|path| !shown.contains(path)).map(String::from).collect();
            if !others.is_empty() {
                let others = names::format_list(&others, others.len());
                return Err(Code::Changed.because(format!(
                    "Nothing was committed, because more has been staged meanwhile: {others}."
                )));
            }
        }
        if !allow_markers {
            let suspect = suspect.split_terminator('\0').map(names::pathspec).collect();
            self.check_markers(&["--cached"], suspect).await?;
        }
        self.run_for_user(&["commit", "--cleanup=whitespace", &format!("--message={message}")]).await
    }

    /// Fails if any of the files holds a conflict marker.
    async fn check_markers(&self, options: &[&str], paths: Vec<OsString>) -> Result {
        let grep =
            ["grep", "-l", "-z", "--text", "--no-color", "--no-recurse-submodules", "-E", "-e", MARKER];
        let args = [&grep, options, &["--"]].concat();
        let mut marked = Vec::new();
        for batch in paths.chunks(PATHS_PER_COMMAND) {
            let found = self.run_unchecked(&args, batch, MAX_OUTPUT).await?;
            if !matches!(found.code, Some(0 | 1)) {
                return Err(command_failure(&args, &found));
            }
            marked.extend(names::encode(&found.stdout).split_terminator('\0').map(String::from));
        }
        if marked.is_empty() {
            return Ok(());
        }
        let marked = names::format_list(&marked, marked.len());
        Err(Code::NeedsConfirmation.because(format!("There are still conflict markers in {marked}.")))
    }
}

/// Returns a pathspec for each file, and a second one for the old name of a renamed file.
fn pathspecs<'a>(files: impl IntoIterator<Item = &'a ChangedFile>) -> Vec<OsString> {
    let paths = files.into_iter().flat_map(|file| file.from.iter().chain([&file.path]));
    paths.map(|path| names::pathspec(path)).collect()
}

/// Selects the files that `paths` name, directly or by a folder. Git is then given each file by name,
/// so that it never touches a hidden one.
pub(super) fn select(files: &[ChangedFile], paths: &[String]) -> Result<Vec<ChangedFile>> {
    let paths = paths.iter().map(|path| relative(path)).collect::<Result<HashSet<_>>>()?;
    for file in files.iter().filter(|file| file.nested.is_some()) {
        if paths.iter().any(|path| *path != file.path && Path::new(path).starts_with(&file.path)) {
            return Err(git_failure(format!(
                "{:?} is a repository of its own. Add it as a workspace to work on its files.",
                file.path
            )));
        }
    }
    // The name of a deleted file does not also stand for a folder that has taken its place.
    let listed: HashSet<_> =
        files.iter().flat_map(|file| file.from.iter().chain([&file.path])).map(String::as_str).collect();
    let is_wanted = |file: &&ChangedFile| {
        let mut folders = Path::new(&file.path).ancestors().skip(1).filter_map(Path::to_str);
        paths.contains(&file.path) || folders.any(|folder| paths.contains(folder) && !listed.contains(folder))
    };
    Ok(files.iter().filter(is_wanted).cloned().collect())
}

/// Fails unless each of `paths` is a file in one of the `lists`, or a folder that contains one.
fn check_matched(paths: &[String], lists: &[&[ChangedFile]]) -> Result {
    let changed = lists.iter().copied().flatten().flat_map(|file| file.from.iter().chain([&file.path]));
    let places: HashSet<_> = changed.flat_map(|path| Path::new(path).ancestors()).collect();
    let mut unmatched = Vec::new();
    for path in paths {
        if !places.contains(Path::new(&relative(path)?)) {
            unmatched.push(path.clone());
        }
    }
    if unmatched.is_empty() {
        return Ok(());
    }
    Err(Code::NotFound.because(format!(
        "Nothing was staged, because git lists no change at {}. \
         The path may be ignored, misspelt or committed already.",
        names::format_list(&unmatched, unmatched.len())
    )))
}

/// Explains why a nested repository, or the changes inside a submodule, cannot be staged or discarded.
pub(super) fn nested_failure(file: &ChangedFile) -> Failure {
    let path = &file.path;
    git_failure(match file.nested {
        Some(Nested::Repository) => format!(
            "{path:?} is a repository of its own, so nothing was changed. \
             Add it with `git submodule add`, ignore it, or delete it in Files."
        ),
        _ => format!(
            "The submodule {path:?} has uncommitted changes of its own, so nothing was changed. \
             Add it as a workspace to commit or discard them."
        ),
    })
}
