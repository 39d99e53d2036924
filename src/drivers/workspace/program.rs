//! A program to run on this host, and running one to its end.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::Result;
use crate::{
    drivers::{environment::Environment, keeper},
    protocol::Code,
};

/// Long enough for a slow push or an install.
const PATIENCE: Duration = Duration::from_secs(20 * 60);
/// Bytes from the end of its standard error.
const LAST_WORDS: usize = 8 << 10;

pub struct Program {
    pub argv: Vec<OsString>,
    pub env: Environment,
    pub dir: PathBuf,
}

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    /// It printed more than the limit, and was ended.
    pub cut: bool,
    pub stderr: String,
}

impl Program {
    pub fn with(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<OsString>)>,
    ) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Under a keeper, with pipes.
    pub fn command(&self) -> tokio::process::Command {
        let mut command = keeper::command(&self.argv);
        command.envs(&self.env).current_dir(&self.dir);
        command
    }

    /// Giving up the wait ends the program.
    pub async fn finish(self, limit: usize) -> Result<Finished> {
        let name = self.argv.first().map(|name| name.display().to_string()).unwrap_or_default();
        let work = async {
            let mut child = self.with([(keeper::NO_INPUT, "1")]).command().spawn()?;
            let (input, output, errors) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
            let read = async {
                let mut stdout = Vec::new();
                output
                    .ok_or(std::io::ErrorKind::BrokenPipe)?
                    .take(limit as u64 + 1)
                    .read_to_end(&mut stdout)
                    .await?;
                drop(input);
                Ok(stdout)
            };
            let (mut stdout, stderr) = tokio::try_join!(read, tail(errors))?;
            let cut = stdout.len() > limit;
            stdout.truncate(limit);
            std::io::Result::Ok(Finished {
                code: keeper::wait(child).await.and_then(|status| status.code()),
                stdout,
                cut,
                stderr,
            })
        };
        let late = |_| {
            Code::TimedOut
                .because(format!("{name} took over 20 minutes, and was ended. Run it in a terminal."))
        };
        tokio::time::timeout(PATIENCE, work)
            .await
            .map_err(late)?
            .map_err(|error| Code::Internal.because(format!("Cannot run {name}: {error}.")))
    }
}

impl Finished {
    /// The end of all that it printed.
    pub fn said(&self) -> String {
        let stdout = String::from_utf8_lossy(&self.stdout[self.stdout.len().saturating_sub(LAST_WORDS)..]);
        format!("{}\n{}", stdout.trim(), self.stderr.trim()).trim().into()
    }
}

async fn tail(source: Option<impl AsyncRead + Unpin>) -> std::io::Result<String> {
    let (mut source, mut kept) = (source.ok_or(std::io::ErrorKind::BrokenPipe)?, Vec::new());
    while source.read_buf(&mut kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(LAST_WORDS));
    }
    Ok(String::from_utf8_lossy(&kept).into())
}
