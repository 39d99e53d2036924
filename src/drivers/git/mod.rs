//! The system's git, run in a workspace. Whatever a controller gives goes after `--` or `=`, and paths
//! are literal, so none is ever read as an option or a pattern.

mod branches;
mod changes;
mod status;
mod worktrees;

use std::sync::Arc;

use super::workspace::{Finished, Result, Workspace};
use crate::protocol::{Code, Failure, git::Said};

/// Of a list of files or branches.
const MAX_OUTPUT: usize = 64 << 20;

/// Left to itself, git overwrites an ignored file, such as `.env`, without a word.
const KEEP_IGNORED: &str = "--no-overwrite-ignore";

pub struct Git(pub Arc<dyn Workspace>);

impl Git {
    async fn attempt(&self, args: &[&str], limit: usize) -> Result<Finished> {
        // The keeper would end a clean-up that git left running behind it.
        let settings = [
            "git",
            "-c",
            "gc.autoDetach=false",
            "-c",
            "maintenance.autoDetach=false",
            "-c",
            "core.quotePath=false",
            "-c",
            "color.ui=never",
        ];
        let program = self.0.program(settings.iter().chain(args).map(Into::into).collect()).await?;
        let unattended = [
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_EDITOR", "true"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("LANGUAGE", "en"),
        ];
        program.with(unattended).finish(limit).await
    }

    async fn run(&self, args: &[&str]) -> Result<Finished> {
        let finished = self.attempt(args, MAX_OUTPUT).await?;
        match finished.code {
            _ if finished.cut => {
                Err(refused("git printed over 64 MiB, and was ended. Run it in a terminal."))
            }
            Some(0) => Ok(finished),
            _ => Err(failed(args, &finished)),
        }
    }

    async fn read(&self, args: &[&str]) -> Result<String> {
        let mut text = String::from_utf8_lossy(&self.run(args).await?.stdout).into_owned();
        text.truncate(text.strip_suffix('\n').map_or(text.len(), str::len));
        Ok(text)
    }

    async fn tell(&self, args: &[&str]) -> Result<Said> {
        Ok(Said { output: self.run(args).await?.said() })
    }
}

fn failed(args: &[&str], finished: &Finished) -> Failure {
    refused(format!("git {} failed: {}", args.first().unwrap_or(&""), finished.said()))
}

fn refused(why: impl ToString) -> Failure {
    Code::GitFailed.because(why)
}
