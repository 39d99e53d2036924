//! Runs a command with pipes instead of a terminal, like `ssh HOST COMMAND`.

pub mod keeper;

use std::{os::unix::process::ExitStatusExt, time::Duration};

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};

use super::{
    ssh::RemoteCommand,
    workspace::{Program, Result},
};
use crate::protocol::Code;

/// How long an abandoned command gets to end before its pipes are closed anyway.
const END_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Process {
    /// Drop this to close the command's input.
    pub stdin: Option<ChildStdin>,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
    keeper: Child,
    remote: Option<RemoteCommand>,
}

impl Process {
    pub async fn start(Program { argv, env, dir, link, .. }: Program) -> Result<Self> {
        let (mut keeper, remote) = match link {
            Some(link) => {
                link.start_command(&argv, &env, &dir).await.map(|(keeper, remote)| (keeper, Some(remote)))?
            }
            None => {
                let failed = |error| {
                    Code::Internal.because(format!("Cannot run a command in {}: {error}.", dir.display()))
                };
                (keeper::command(&argv).envs(&env).current_dir(&dir).spawn().map_err(failed)?, None)
            }
        };
        let (stdout, stderr) = keeper
            .stdout
            .take()
            .zip(keeper.stderr.take())
            .ok_or_else(|| Code::Internal.because("The command was started without pipes."))?;
        Ok(Self { stdin: keeper.stdin.take(), stdout, stderr, keeper, remote })
    }

    /// Waits for the exit code. Call this once the output has ended.
    pub async fn wait(&mut self) -> Result<u8> {
        let status = self.keeper.wait().await.map_err(|error| Code::Internal.because(error))?;
        let code =
            status.code().or(status.signal().map(|signal| 128 + signal)).map_or(u8::MAX, |code| code as u8);
        match self.remote.take() {
            Some(remote) => remote.confirm(code).await,
            None => Ok(code),
        }
    }

    /// Terminates the command and its descendants, unless it has exited. The input is closed only afterwards,
    /// so that the command does not mistake partial input for complete input.
    pub async fn end(mut self) {
        if let Some(remote) = &self.remote {
            let _ = tokio::time::timeout(END_TIMEOUT, remote.end()).await;
        } else if let Some(keeper) = self.keeper.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process(keeper, Signal::TERM);
        }
        let _ = tokio::time::timeout(END_TIMEOUT, self.keeper.wait()).await;
    }
}
