//! Runs short jobs on a link's pool of remote shells.

use std::{io, time::Duration};

use uuid::Uuid;

use super::{
    Link, Result, Script, failed,
    script::KEEPER,
    shell::{Reply, Shell},
};
use crate::protocol::Code;

/// The timeout for a job, long enough for the digest of a very large file.
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

impl Link {
    /// Runs a job, and returns its output. The outer error is the connection's, and the inner one the job's.
    pub async fn run_job(&self, job: Script) -> Result<Reply> {
        self.run_job_with_input(job, &[]).await
    }

    /// Like `run_job`, for a job that reads `input`.
    pub async fn run_job_with_input(&self, job: Script, input: &[u8]) -> Result<Reply> {
        let _permit = self.shells.acquire().await.map_err(failed)?;
        // A shell returns to the pool only after a complete reply, so a cancelled job's shell is not reused.
        let mut shell = match self.idle_shell() {
            Some(shell) => shell,
            None => self.new_shell().await?,
        };
        match tokio::time::timeout(TIMEOUT, shell.run(job, input)).await {
            Ok(Ok(reply)) => {
                self.idle_shells.lock().push(shell);
                Ok(reply)
            }
            Ok(Err(error)) if error.kind() == io::ErrorKind::FileTooLarge => {
                Err(Code::TooLarge
                    .because(format!("The answer of {} is over the limit of 64 MiB.", self.name())))
            }
            Ok(Err(_)) => Err(self.lost().await.into()),
            Err(_) => Err(failed(format!("{} did not answer within 20 minutes.", self.name()))),
        }
    }

    fn idle_shell(&self) -> Option<Shell> {
        let mut idle = self.idle_shells.lock();
        idle.retain_mut(|shell| matches!(shell.keeper.try_wait(), Ok(None)));
        idle.pop()
    }

    async fn new_shell(&self) -> Result<Shell> {
        let mark = Uuid::new_v4().simple().to_string();
        let script = Script::from(KEEPER)
            .then(include_str!("files.sh"))
            .then(include_str!("staging.sh"))
            .then(include_str!("shell.sh"));
        Ok(Shell { keeper: self.session(script.call(["serve", &mark])?).await?, mark })
    }
}
