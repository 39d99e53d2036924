//! Lists the files that differ between two states, and produces their diffs.

use std::ffi::OsString;

use super::{Git, MAX_OUTPUT, Result, command_failure, git_failure, names, status::change};
use crate::{
    drivers::workspace::{Finished, relative},
    protocol::{Code, git::*},
};

pub(super) const MAX_PATCH: usize = 2 << 20;
/// Diff options that stop the user's or the repository's settings from changing the format or running a
/// program.
pub(super) const DIFF_OPTIONS: [&str; 9] = [
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--relative",
    "--find-renames",
    "--submodule=short",
    "--ignore-submodules=none",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

impl Git {
    /// `base` is the base branch, if the workspace is a worktree.
    pub async fn files(&self, compare: &Comparison, base: Option<&str>) -> Result<Vec<ChangedFile>> {
        let mut files = match compare {
            Comparison::Unstaged => return Ok(self.repository().await?.unstaged),
            Comparison::Staged => return Ok(self.repository().await?.staged),
            Comparison::Base => self.repository().await?.unstaged,
            Comparison::Commit { .. } => Vec::new(),
        };
        files.retain(|file| file.change == FileChange::Untracked);
        let listed = self.compare(compare, base, &["--name-status", "-z"], &[".".into()], MAX_OUTPUT).await?;
        let listed = names::encode(&listed.stdout);
        let mut fields = listed.split('\0');
        while let Some(letter) = fields.next().and_then(|status| status.chars().next()) {
            let from = matches!(letter, 'R' | 'C').then(|| fields.next()).flatten().map(String::from);
            files.extend(fields.next().zip(change(letter)).map(|(path, change)| ChangedFile {
                path: path.into(),
                change,
                from,
                version: None,
                nested: None,
            }));
        }
        files.retain(|file| !self.workspace.hides(&file.path));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Returns the diff of one file. The comparison must list the file, which confines it to the workspace.
    pub async fn diff(
        &self,
        compare: &Comparison,
        base: Option<&str>,
        path: &str,
        from: Option<String>,
    ) -> Result<Patch> {
        let path = relative(path)?;
        let status = if *compare == Comparison::Unstaged { Some(self.status().await?) } else { None };
        let listed = |file: &ChangedFile| file.path == path;
        let file = match &status {
            Some(status) => status.repository.unstaged.iter().find(|file| listed(file)).cloned(),
            None => self.files(compare, base).await?.into_iter().find(listed),
        };
        let Some(file) = file else {
            return Ok(Patch { text: String::new(), cut: false, version: None });
        };
        // Read the version before the text, so that an edit in between makes the version stale.
        let version = match &status {
            Some(status) => self.versions(status, std::slice::from_ref(&file)).await?.pop(),
            None => None,
        };
        let mut paths = vec![names::pathspec(&path)];
        paths.extend(from.and(file.from).as_deref().map(names::pathspec));
        let printed = match (file.change, compare) {
            (FileChange::Untracked, _) => {
                let args = [&["diff", "--no-index"], &DIFF_OPTIONS[..], &["--", "/dev/null"]].concat();
                self.patch(&args, &[names::decode(&format!("./{path}"))], MAX_PATCH).await?
            }
            (FileChange::Conflicted, Comparison::Unstaged) => {
                self.compare(compare, base, &["HEAD"], &paths, MAX_PATCH).await?
            }
            _ => self.compare(compare, base, &[], &paths, MAX_PATCH).await?,
        };
        Ok(Patch { text: String::from_utf8_lossy(&printed.stdout).into(), cut: printed.cut, version })
    }

    pub(super) async fn compare(
        &self,
        compare: &Comparison,
        base: Option<&str>,
        options: &[&str],
        paths: &[OsString],
        limit: usize,
    ) -> Result<Finished> {
        let fork;
        let command = match compare {
            Comparison::Unstaged => vec!["diff"],
            Comparison::Staged => vec!["diff", "--cached"],
            Comparison::Base => {
                let base = base.ok_or_else(|| git_failure("Only a worktree has a base branch."))?;
                fork = self.read(&["merge-base", &format!("refs/heads/{base}"), "HEAD"]).await?;
                vec!["diff", &fork]
            }
            Comparison::Commit { commit }
                if (4..=64).contains(&commit.len())
                    && commit.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
            {
                fork = format!("{commit}^{{commit}}");
                vec!["show", "--format=", "--no-show-signature", "--first-parent", "-m", &fork]
            }
            Comparison::Commit { .. } => {
                return Err(Code::BadRequest.because("A commit is named by its hexadecimal id."));
            }
        };
        self.patch(&[&command, &DIFF_OPTIONS[..], options, &["--"]].concat(), paths, limit).await
    }

    async fn patch(&self, args: &[&str], paths: &[OsString], limit: usize) -> Result<Finished> {
        let finished = self.run_unchecked(args, paths, limit).await?;
        // With `--no-index`, 1 means that there is a difference.
        if finished.cut || matches!(finished.code, Some(0 | 1)) {
            Ok(finished)
        } else {
            Err(command_failure(args, &finished))
        }
    }
}
