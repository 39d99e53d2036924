//! A program to run in a workspace, and running one to its end.

use std::{ffi::OsString, path::PathBuf, sync::Arc, time::Duration};

use tokio::{io::AsyncReadExt, process::Child};

use super::Result;
use crate::{
    drivers::{
        environment::Environment,
        keeper::{self, LAST_WORDS},
        ssh::{Link, Run},
    },
    events::TerminalId,
    protocol::{Code, Failure},
};

/// Long enough for a slow push or an install.
const PATIENCE: Duration = Duration::from_secs(20 * 60);

pub struct Program {
    pub argv: Vec<OsString>,
    pub env: Environment,
    pub dir: PathBuf,
    /// To the machine that it runs on, unless that is the host.
    pub link: Option<Arc<Link>>,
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

    /// Under a keeper, with pipes. Closing its input ends it, and it reads that input only if `fed`.
    pub async fn start(self, fed: bool) -> Result<(Child, Option<Run>)> {
        if let Some(link) = &self.link {
            let (keeper, run) = link.start(&self.argv, &self.env, &self.dir, fed).await?;
            return Ok((keeper, Some(run)));
        }
        let mut command = keeper::command(&self.argv);
        command.envs(&self.env).envs((!fed).then_some((keeper::NO_INPUT, "1"))).current_dir(&self.dir);
        Ok((command.spawn().map_err(|error| cannot_run(&self.name(), error))?, None))
    }

    /// What to run in a terminal on the host, to have this there.
    pub fn for_terminal(self, id: TerminalId) -> Result<Self> {
        let Some(link) = &self.link else { return Ok(self) };
        let (argv, env, dir) = link.terminal(&self.argv, &self.env, &self.dir, id)?;
        Ok(Self { argv, env, dir, link: None })
    }

    fn name(&self) -> String {
        self.argv.first().map(|name| name.display().to_string()).unwrap_or_default()
    }

    /// Giving up the wait ends the program.
    pub async fn finish(self, limit: usize) -> Result<Finished> {
        let name = self.name();
        let (mut child, far) = self.start(false).await?;
        let work = async {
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
            let (mut stdout, stderr) = tokio::try_join!(read, keeper::last_words(errors))?;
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
        let finished = tokio::time::timeout(PATIENCE, work).await.map_err(late)?;
        let finished = finished.map_err(|error| cannot_run(&name, error))?;
        if let Some(run) = far.filter(|_| !finished.cut)
            && let Some(lost) = run.lost(finished.code).await
        {
            return Err(lost.into());
        }
        Ok(finished)
    }
}

fn cannot_run(name: &str, error: std::io::Error) -> Failure {
    Code::Internal.because(format!("Cannot run {name}: {error}."))
}

impl Finished {
    /// The end of all that it printed.
    pub fn said(&self) -> String {
        let stdout = String::from_utf8_lossy(&self.stdout[self.stdout.len().saturating_sub(LAST_WORDS)..]);
        format!("{}\n{}", stdout.trim(), self.stderr.trim()).trim().into()
    }
}
