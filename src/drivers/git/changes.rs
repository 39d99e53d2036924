//! Diffs, and moving changes between the files, the index and a commit.

use std::path::Path;

use super::{Git, MAX_OUTPUT, Result, failed, refused, status::change};
use crate::{
    drivers::workspace::relative,
    protocol::{Code, files::FileKind, git::*},
};

const MAX_PATCH: usize = 2 << 20;
const MAX_MESSAGE: usize = 64 << 10;
/// Paths on one command line.
const BATCH: usize = 200;
/// So that neither the user's settings nor the repository's change the form, or run a program.
const PLAIN: [&str; 7] = [
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--relative",
    "--find-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

fn literal(path: &str) -> String {
    format!(":(literal){path}")
}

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
        let listed =
            self.compare(compare, base, &["--name-status", "-z"], &[".".into()], MAX_OUTPUT).await?.text;
        let mut fields = listed.split('\0');
        while let Some(letter) = fields.next().and_then(|status| status.chars().next()) {
            let from = matches!(letter, 'R' | 'C').then(|| fields.next()).flatten().map(String::from);
            files.extend(fields.next().zip(change(letter)).map(|(path, change)| ChangedFile {
                path: path.into(),
                change,
                from,
            }));
        }
        files.retain(|file| !self.0.hides(&file.path));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }

    /// Only of a file that the comparison lists, which is also what keeps it inside the workspace.
    pub async fn diff(
        &self,
        compare: &Comparison,
        base: Option<&str>,
        path: &str,
        from: Option<String>,
    ) -> Result<Patch> {
        let (path, files) = (relative(path)?, self.files(compare, base).await?);
        let Some(file) = files.into_iter().find(|file| file.path == path) else {
            return Ok(Patch { text: String::new(), cut: false });
        };
        let paths: Vec<_> = [Some(file.path), file.from.filter(|_| from.is_some())]
            .iter()
            .flatten()
            .map(|path| literal(path))
            .collect();
        match (file.change, compare) {
            (FileChange::Untracked, _) => {
                self.patch(
                    &[&["diff", "--no-index"], &PLAIN[..], &["--", "/dev/null", &format!("./{path}")]]
                        .concat(),
                    MAX_PATCH,
                )
                .await
            }
            (FileChange::Conflicted, Comparison::Unstaged) => {
                self.compare(compare, base, &["HEAD"], &paths, MAX_PATCH).await
            }
            _ => self.compare(compare, base, &[], &paths, MAX_PATCH).await,
        }
    }

    async fn compare(
        &self,
        compare: &Comparison,
        base: Option<&str>,
        options: &[&str],
        paths: &[String],
        limit: usize,
    ) -> Result<Patch> {
        let fork;
        let command = match compare {
            Comparison::Unstaged => vec!["diff"],
            Comparison::Staged => vec!["diff", "--cached"],
            Comparison::Base => {
                let base = base.ok_or_else(|| refused("Only a worktree has a base branch."))?;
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
        let paths = paths.iter().map(String::as_str).collect::<Vec<_>>();
        self.patch(&[&command, &PLAIN[..], options, &["--"], &paths].concat(), limit).await
    }

    async fn patch(&self, args: &[&str], limit: usize) -> Result<Patch> {
        let finished = self.attempt(args, limit).await?;
        match finished.code {
            // With `--no-index`, 1 means that there is a difference.
            code if finished.cut || matches!(code, Some(0 | 1)) => {
                Ok(Patch { text: String::from_utf8_lossy(&finished.stdout).into(), cut: finished.cut })
            }
            _ => Err(failed(args, &finished)),
        }
    }

    pub async fn stage(&self, paths: &[String]) -> Result {
        self.each(&["add", "--all"], under(self.repository().await?.unstaged, paths)?).await
    }

    /// Unlike `restore`, `reset` works before the first commit.
    pub async fn unstage(&self, paths: &[String]) -> Result {
        self.each(&["reset", "--quiet"], under(self.repository().await?.staged, paths)?).await
    }

    pub async fn discard(&self, paths: &[String]) -> Result {
        let files = under(self.repository().await?.unstaged, paths)?;
        if let Some(file) = files.iter().find(|file| file.change == FileChange::Conflicted) {
            return Err(refused(format!(
                "{:?} has a conflict. Resolve it, or abort the operation.",
                file.path
            )));
        }
        for file in files.iter().filter(|file| file.change == FileChange::Deleted) {
            self.check_vacant(&file.path).await?;
        }
        let (untracked, tracked) = files.into_iter().partition(|file| file.change == FileChange::Untracked);
        self.each(&["restore", "--worktree"], tracked).await?;
        self.each(&["clean", "--force"], untracked).await
    }

    /// To bring a deleted file back, git would remove whatever has taken its place, or a folder's above it.
    async fn check_vacant(&self, path: &str) -> Result {
        for above in Path::new(path).ancestors().filter_map(Path::to_str) {
            match self.0.stat(above).await {
                Ok(there) if above != path && there.kind == FileKind::Folder && !there.link => break,
                Ok(_) => {
                    return Err(refused(format!(
                        "Bringing back {path:?} would destroy what is now at {above:?}. Move that first."
                    )));
                }
                Err(failure) if failure.code == Code::SshFailed => return Err(failure),
                Err(_) => {}
            }
        }
        Ok(())
    }

    pub async fn commit(&self, message: &str) -> Result<Said> {
        if message.trim().is_empty() || message.len() > MAX_MESSAGE || message.contains('\0') {
            return Err(Code::BadRequest.because("A commit needs a message, of at most 64 KiB."));
        }
        let staged = ["diff", "--cached", "--name-only", "--no-renames", "-z"];
        let (all, own) =
            ([&staged[..], &["--no-relative"]].concat(), [&staged[..], &["--relative"]].concat());
        let (all, own) = tokio::try_join!(self.read(&all), self.read(&own))?;
        if all.matches('\0').count() > own.matches('\0').count() {
            return Err(refused(
                "Files outside this workspace are staged too, and would be committed unseen. Commit or unstage those first.",
            ));
        }
        self.tell(&["commit", "--cleanup=whitespace", &format!("--message={message}")]).await
    }

    async fn each(&self, command: &[&str], files: Vec<ChangedFile>) -> Result {
        let paths: Vec<_> = files
            .iter()
            .flat_map(|file| file.from.iter().chain([&file.path]))
            .map(|path| literal(path))
            .collect();
        for batch in paths.chunks(BATCH) {
            self.run(&[command, &["--"], &batch.iter().map(String::as_str).collect::<Vec<_>>()].concat())
                .await?;
        }
        Ok(())
    }
}

/// The files that are at or under one of `paths`. Naming each keeps git away from what is hidden.
fn under(mut files: Vec<ChangedFile>, paths: &[String]) -> Result<Vec<ChangedFile>> {
    let paths = paths.iter().map(|path| relative(path)).collect::<Result<std::collections::HashSet<_>>>()?;
    // A name that is not UTF-8 cannot be given back to git, and would fail all the others with it.
    files.retain(|file| !file.path.contains(char::REPLACEMENT_CHARACTER));
    files.retain(|file| {
        Path::new(&file.path)
            .ancestors()
            .any(|above| above.to_str().is_some_and(|above| paths.contains(above)))
    });
    Ok(files)
}
