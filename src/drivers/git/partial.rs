//! Stages, unstages or reverts one hunk of a file.

use std::os::unix::ffi::OsStrExt;

use super::{Git, Hunk, MAX_OUTPUT, Result, command_failure, diffs::MAX_PATCH, git_failure, names};
use crate::{
    drivers::workspace::relative,
    protocol::{Code, Failure, git::*},
};

/// A hunk of a file's current diff.
pub struct FileHunk {
    pub hunk: Hunk,
    /// The file's path from the top of the repository.
    top_path: String,
}

impl Git {
    /// Finds the hunk that was shown as `shown` in the file's staged or unstaged diff, as it is now.
    pub async fn find_hunk(&self, staged: bool, path: &str, shown: &str) -> Result<FileHunk> {
        let path = relative(path)?;
        let status = self.status().await?;
        let (compare, files) = match staged {
            true => (Comparison::Staged, &status.repository.staged),
            false => (Comparison::Unstaged, &status.repository.unstaged),
        };
        let file = files.iter().find(|file| file.path == path).ok_or_else(|| hunk_changed(&path))?;
        let paths: Vec<_> = file.from.iter().chain([&path]).map(|path| names::pathspec(path)).collect();
        let is_edit = file.change == FileChange::Modified || (staged && file.change == FileChange::Renamed);
        if !is_edit {
            return Err(not_an_edit(&path));
        }
        let patch = self.compare(&compare, None, &[], &paths, MAX_PATCH).await?.stdout;
        let hunk = find_edit(&patch, &path, shown)?;
        Ok(FileHunk { hunk, top_path: format!("{}{path}", status.prefix) })
    }

    pub async fn stage_hunk(&self, found: FileHunk) -> Result {
        self.apply_hunk(&["--cached"], found).await
    }

    pub async fn unstage_hunk(&self, found: FileHunk) -> Result {
        self.apply_hunk(&["--cached"], FileHunk { hunk: found.hunk.reversed(), ..found }).await
    }

    /// Reverts a hunk with `git apply`, which makes a new file with git's line endings and default mode.
    pub async fn revert_hunk(&self, found: FileHunk) -> Result {
        self.apply_hunk(&[], FileHunk { hunk: found.hunk.reversed(), ..found }).await
    }

    async fn apply_hunk(&self, options: &[&str], FileHunk { hunk, top_path }: FileHunk) -> Result {
        // The user's settings could make git correct whitespace, or leave the hunk without context.
        let exactly = ["apply", "--whitespace=nowarn", "--no-ignore-whitespace", "--unidiff-zero"];
        let args = [&exactly, options].concat();
        let patch = hunk.to_patch(names::decode(&top_path).as_bytes());
        let finished = self.program(&args, &[]).await?.finish_with_input(&patch, MAX_OUTPUT).await?;
        if finished.code == Some(0) { Ok(()) } else { Err(command_failure(&args, &finished)) }
    }
}

/// Finds a hunk in the patch of one file, which must be a regular file on both sides.
pub fn find_edit(patch: &[u8], path: &str, shown: &str) -> Result<Hunk> {
    let mut headers = patch.split(|&byte| byte == b'\n').take_while(|row| !row.starts_with(b"@@ "));
    let is_whole = |row: &[u8]| {
        let is_link = row.starts_with(b"index ") && (row.ends_with(b" 120000") || row.ends_with(b" 160000"));
        is_link || row.starts_with(b"new file ") || row.starts_with(b"deleted file ")
    };
    if headers.any(is_whole) {
        return Err(not_an_edit(path));
    }
    Hunk::find(patch, shown).ok_or_else(|| hunk_changed(path))
}

fn hunk_changed(path: &str) -> Failure {
    Code::Changed.because(format!(
        "Nothing was changed, because the diff of {path:?} no longer has that hunk. Look at it again."
    ))
}

fn not_an_edit(path: &str) -> Failure {
    git_failure(format!(
        "{path:?} is new, deleted, conflicted, a link or a submodule, so it can only be changed as a whole."
    ))
}
