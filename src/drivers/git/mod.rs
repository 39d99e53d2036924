//! Runs the system's git in a workspace. Input from a controller always follows `--` or `=`, and paths
//! are literal, so git never reads it as an option or a pattern.

mod branches;
mod changes;
mod diffs;
mod discard;
mod hunk;
mod lines;
mod lock;
mod merge;
pub mod names;
mod obstacles;
mod partial;
pub mod publishing;
mod pull;
mod removal;
mod stamps;
mod status;
mod submodules;
mod unpushed;
mod worktrees;

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::OwnedMutexGuard;

use super::workspace::{Finished, Program, Result, Workspace};
use crate::protocol::{Code, Failure, git::GitOutput};
pub use {
    hunk::Hunk,
    lines::{describe_line, find_line},
    names::utf8_name,
    partial::find_edit,
    removal::Checkout,
    status::cap,
};

/// The size limit of a command's output, such as a list of files or branches.
const MAX_OUTPUT: usize = 64 << 20;
/// The most paths on one command line.
const PATHS_PER_COMMAND: usize = 200;

/// By default git silently overwrites an ignored file, such as `.env`. This option prevents that in a
/// switch and a fast-forward. Other merges need the check in [`obstacles`].
const KEEP_IGNORED: &str = "--no-overwrite-ignore";

/// Overrides for the user's settings that change git's output format.
const SETTINGS: [&str; 10] = [
    "core.quotePath=false",
    "color.ui=never",
    "color.status=never",
    "status.displayCommentPrefix=false",
    "diff.suppressBlankEmpty=false",
    "diff.autoRefreshIndex=true",
    "grep.fullName=false",
    "log.showRoot=true",
    "log.follow=false",
    "log.diffMerges=separate",
];

const ENVIRONMENT: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_EDITOR", "true"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_LITERAL_PATHSPECS", "0"),
    ("GIT_ICASE_PATHSPECS", "0"),
    ("LANGUAGE", "en"),
];

pub struct Git {
    workspace: Arc<dyn Workspace>,
    /// Where git runs: absolute, or relative to the workspace.
    folder: PathBuf,
    _lock: Option<OwnedMutexGuard<()>>,
}

impl Git {
    pub fn new(workspace: Arc<dyn Workspace>) -> Self {
        Self { workspace, folder: PathBuf::new(), _lock: None }
    }

    /// Returns a `Git` for another folder on the same machine, such as a submodule or a worktree.
    fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self { workspace: self.workspace.clone(), folder: self.folder.join(folder), _lock: None }
    }

    /// `operands` follow `args`, and need not be UTF-8.
    async fn program(&self, args: &[&str], operands: &[OsString]) -> Result<Program> {
        let mut argv: Vec<OsString> = vec!["git".into(), "-C".into(), self.folder.clone().into()];
        argv.extend(SETTINGS.iter().flat_map(|setting| ["-c".into(), setting.into()]));
        argv.extend(args.iter().map(OsString::from).chain(operands.iter().cloned()));
        Ok(self.workspace.program(argv).await?.with(ENVIRONMENT))
    }

    /// Runs git without checking its exit code.
    async fn run_unchecked(&self, args: &[&str], operands: &[OsString], limit: usize) -> Result<Finished> {
        self.program(args, operands).await?.finish_leaving_children(limit).await
    }

    async fn run(&self, args: &[&str]) -> Result<Finished> {
        self.run_on(args, &[]).await
    }

    async fn run_on(&self, args: &[&str], operands: &[OsString]) -> Result<Finished> {
        let finished = self.run_unchecked(args, operands, MAX_OUTPUT).await?;
        match finished.code {
            _ if finished.cut => {
                Err(git_failure("git printed over 64 MiB, and was ended. Run it in a terminal."))
            }
            Some(0) => Ok(finished),
            _ => Err(command_failure(args, &finished)),
        }
    }

    /// Runs one git with `records` on its standard input. Does nothing if there are none.
    ///
    /// Use commands that take plain paths. Those that take pathspecs match each one against every file, so
    /// ten times the repository costs them a hundred times as much.
    async fn run_with_input(&self, args: &[&str], records: &[OsString]) -> Result {
        if records.is_empty() {
            return Ok(());
        }
        let program = self.program(args, &[]).await?;
        let finished = program.finish_with_input(&nul_terminated(records), MAX_OUTPUT).await?;
        if finished.code == Some(0) { Ok(()) } else { Err(command_failure(args, &finished)) }
    }

    /// Removes paths from the index, whatever is on the disk.
    async fn remove_from_index(&self, paths: &[OsString]) -> Result {
        self.run_with_input(&["update-index", "--force-remove", "-z", "--stdin"], paths).await
    }

    /// Runs a command that answers yes or no through its exit code.
    async fn succeeds(&self, args: &[&str]) -> Result<bool> {
        let finished = self.run_unchecked(args, &[], MAX_OUTPUT).await?;
        match finished.code {
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(command_failure(args, &finished)),
        }
    }

    /// Runs a tool other than git, such as `mkdir`, on an absolute path.
    async fn run_tool_on(&self, command: &[&str], path: impl AsRef<OsStr>) -> Result<Finished> {
        let argv = command.iter().map(OsString::from).chain([path.as_ref().into()]).collect();
        self.run_tool(argv).await
    }

    async fn run_tool(&self, argv: Vec<OsString>) -> Result<Finished> {
        let finished = self.workspace.program(argv).await?.finish(MAX_OUTPUT).await?;
        if finished.code == Some(0) { Ok(finished) } else { Err(git_failure(finished.output_tail())) }
    }

    /// Runs a command that prints paths, and encodes them as the protocol requires.
    async fn read_paths(&self, args: &[&str]) -> Result<String> {
        Ok(names::encode(&self.run(args).await?.stdout))
    }

    /// Runs a command that prints one path.
    async fn read_path(&self, args: &[&str]) -> Result<PathBuf> {
        let printed = self.run(args).await?.stdout;
        Ok(OsStr::from_bytes(printed.strip_suffix(b"\n").unwrap_or(&printed)).into())
    }

    /// The absolute path of `.git`, or of the folder that it points to.
    async fn git_folder(&self) -> Result<PathBuf> {
        self.read_path(&["rev-parse", "--absolute-git-dir"]).await
    }

    /// Reads a git config value, if it is set. Booleans are normalised to `true` or `false`.
    async fn setting(&self, key: &str) -> Result<Option<String>> {
        if !self.succeeds(&["config", "--get", key]).await? {
            return Ok(None);
        }
        match self.read(&["config", "--bool", "--get", key]).await {
            Err(failure) if failure.code == Code::GitFailed => {
                self.read(&["config", "--get", key]).await.map(Some)
            }
            boolean => boolean.map(Some),
        }
    }

    async fn flag(&self, key: &str) -> Result<Option<bool>> {
        Ok(self.setting(key).await?.map(|value| value == "true"))
    }

    async fn read(&self, args: &[&str]) -> Result<String> {
        let mut text = String::from_utf8_lossy(&self.run(args).await?.stdout).into_owned();
        text.truncate(text.strip_suffix('\n').map_or(text.len(), str::len));
        Ok(text)
    }

    /// Runs a command, and returns its output for the user to read.
    async fn run_for_user(&self, args: &[&str]) -> Result<GitOutput> {
        Ok(GitOutput { output: self.run(args).await?.output_tail() })
    }
}

fn nul_terminated(records: &[OsString]) -> Vec<u8> {
    records.iter().flat_map(|record| record.as_bytes().iter().chain(&[0])).copied().collect()
}

fn command_failure(args: &[&str], finished: &Finished) -> Failure {
    let command = args.iter().find(|arg| !arg.starts_with('-')).unwrap_or(&"");
    git_failure(format!("git {command} failed: {}", finished.output_tail()))
}

fn git_failure(why: impl ToString) -> Failure {
    Code::GitFailed.because(why)
}
