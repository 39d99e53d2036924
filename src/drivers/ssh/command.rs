//! Runs a command with pipes on a remote machine. `command.sh` is the remote side.

use std::{ffi::OsString, path::Path, sync::Arc};

use tokio::process::Child;
use uuid::Uuid;

use super::{
    Link, Result, Script,
    script::{KEEPER, text, with_variables},
};
use crate::drivers::{command::keeper, environment::Environment};

/// A command that was started on a remote machine. It keeps the link open.
pub struct RemoteCommand {
    link: Arc<Link>,
    /// The command's remote folder, which exists while it runs.
    folder: String,
}

impl Link {
    /// Starts a command. The returned child is the SSH session's keeper, whose streams are the command's.
    pub async fn start_command(
        self: &Arc<Self>,
        argv: &[OsString],
        env: &Environment,
        dir: &Path,
    ) -> Result<(Child, RemoteCommand)> {
        let folder = format!("{}/{}", self.scratch, Uuid::new_v4().simple());
        let mut words = vec!["run_command", &folder, text(dir.as_os_str())?];
        for word in argv {
            words.push(text(word)?);
        }
        let script = with_variables(Script::from(KEEPER).then(include_str!("command.sh")), env)?;
        let keeper = self.session_under(keeper::command, script.call(words)?).await?;
        Ok((keeper, RemoteCommand { link: self.clone(), folder }))
    }
}

impl RemoteCommand {
    /// Returns the session's exit code, or an error if that came from a broken connection.
    pub async fn confirm(self, code: u8) -> Result<u8> {
        if code == u8::MAX {
            let marker = format!("{}.255", self.folder);
            if !matches!(self.link.run_job(Script::default().call(["rm", &marker])?).await, Ok(Ok(_))) {
                // This fails if the link is still broken. The remote side then ends the command when it
                // notices.
                let _ = self.end().await;
                return Err(self.link.lost().await.into());
            }
        }
        Ok(code)
    }

    pub async fn end(&self) -> Result {
        self.link.run_job(Script::default().call(["release", &self.folder])?).await.map(drop)
    }
}
