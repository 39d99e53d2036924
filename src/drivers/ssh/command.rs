//! A command with pipes on the far machine. `command.sh` is its other end.

use std::{ffi::OsString, path::Path, sync::Arc};

use tokio::process::Child;
use uuid::Uuid;

use super::{
    Link, Result, Script,
    run::{KEEPER, text, with_variables},
};
use crate::drivers::{command::keeper, environment::Environment};

/// It keeps the link open.
pub struct RemoteCommand {
    link: Arc<Link>,
    /// Its own, there, for as long as it runs.
    folder: String,
}

impl Link {
    /// The child is the keeper of the session, whose streams are the command's.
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
    /// The session's exit code, unless that came from a broken connection rather than from the command.
    pub async fn confirm(self, code: u8) -> Result<u8> {
        if code == u8::MAX {
            let marker = format!("{}.255", self.folder);
            if !matches!(self.link.ask(Script::default().call(["rm", &marker])?).await, Ok(Ok(_))) {
                // Over a link that is still broken this fails, and that machine ends the command once it notices.
                let _ = self.end().await;
                return Err(self.link.lost().await.into());
            }
        }
        Ok(code)
    }

    pub async fn end(&self) -> Result {
        self.link.ask(Script::default().call(["release", &self.folder])?).await.map(drop)
    }
}
