//! Runs programs on a remote machine. `keeper.sh` ends a program and its descendants with its session.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::process::Child;
use uuid::Uuid;

use super::{
    JobError, Link, Lost, Result, Script, failed,
    script::{KEEPER, quote, text, with_variables},
};
use crate::{
    drivers::{environment::Environment, ports::listening::MARK_VARIABLE},
    events::TerminalId,
    protocol::Code,
};

/// The exit code of an ssh that has itself failed.
const SSH_FAILED: i32 = 255;
/// The longest argument that Linux gives to a program.
const MAX_LINE: usize = (128 << 10) - 1;
/// The only variables passed to a terminal, since they are visible in ssh's arguments.
const TERMINAL_VARIABLES: [&str; 7] =
    ["PATH", "TERM", "COLORTERM", "LANG", "LC_CTYPE", "LC_ALL", MARK_VARIABLE];

/// A program that was started on a remote machine. It keeps the link open.
pub struct Run {
    pub link: Arc<Link>,
    /// The program's remote folder, which exists while it runs.
    folder: String,
    pass_input: bool,
}

/// Builds a line that makes `sh` run a script. Login shells such as csh and fish quote differently, so
/// every character that any of them might interpret is escaped.
fn for_any_shell(script: &str) -> Result<String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b" -_./:=".contains(&byte);
    let escape = |byte| if is_plain(byte) { char::from(byte).into() } else { format!("\\0{byte:03o}") };
    let line = format!(
        r#"exec sh -c 'eval "$(printf %b "$1")"' sh '{}'"#,
        script.bytes().map(escape).collect::<String>()
    );
    if line.len() > MAX_LINE {
        return Err(Code::TooLarge.because(
            "Over SSH, a terminal's command must be under 128 KiB once it is escaped. Put it in a script there, and run that.",
        ));
    }
    Ok(line)
}

impl Link {
    /// Starts a program, and returns the session's keeper. Closing the keeper's input terminates the program,
    /// which reads that input only if `pass_input` is set.
    pub async fn start(
        self: &Arc<Self>,
        argv: &[OsString],
        env: &Environment,
        dir: &Path,
        pass_input: bool,
    ) -> Result<(Child, Run)> {
        let script = with_variables(Script::from(KEEPER), env)?;
        let folder = format!("{}/{}", self.scratch, Uuid::new_v4().simple());
        let keep = ["keep", &folder, text(dir.as_os_str())?, if pass_input { "true" } else { "false" }];
        let words: Vec<_> =
            keep.into_iter().map(OsStr::new).chain(argv.iter().map(OsString::as_os_str)).collect();
        let keeper = self.session(script.call_os(words)?).await?;
        Ok((keeper, Run { link: self.clone(), folder, pass_input }))
    }

    /// Returns the command, environment and folder of an ssh that runs `argv`, or the login shell, in a
    /// terminal. It opens its own connection, because a terminal outlives the host and the link does not.
    pub fn terminal(
        &self,
        argv: &[OsString],
        env: &Environment,
        dir: &Path,
        id: TerminalId,
    ) -> Result<(Vec<OsString>, Environment, PathBuf)> {
        let mut exported = vec!["export".to_owned(), format!("DAYMARK_RUN={id}")];
        for (name, value) in env.iter().filter(|(name, _)| TERMINAL_VARIABLES.contains(&name.as_str())) {
            exported.push(format!("{name}={}", text(value)?));
        }
        let program = match argv {
            [] => r#""${SHELL:-sh}" -l"#.into(),
            _ => quote(argv.iter().map(|word| text(word)).collect::<Result<Vec<_>>>()?)?,
        };
        let cd = quote(["cd", text(dir.as_os_str())?])?;
        let export = quote(exported.iter().map(String::as_str))?;
        let line = for_any_shell(&format!("{cd} && {export} && exec {program}"))?;
        let mut own = self.client.env.clone();
        own.extend(env.get_key_value("TERM").map(|(name, value)| (name.clone(), value.clone())));
        Ok((self.client.argv(&["-tt", "-S", "none"], &line), own, self.client.dir.clone()))
    }

    /// Terminates everything that a terminal started. Closing its connection only sends a hang-up, so that
    /// tmux and `nohup` survive a dropped link.
    pub async fn end_terminal(&self, id: TerminalId) -> Result {
        self.run_job(Script::default().call(["end_terminal", &id.to_string()])?).await.map(drop)
    }
}

impl Run {
    /// Whether a session that ended with `code` did so because the connection broke.
    pub async fn lost(&self, code: Option<i32>) -> Option<Lost> {
        let broke = code == Some(SSH_FAILED) || (code != Some(0) && self.link.is_closed());
        if broke { Some(self.link.lost().await) } else { None }
    }

    /// Puts a file where the program can read it, and returns its path.
    pub async fn upload_attachment(&self, name: &OsStr, bytes: &[u8]) -> Result<PathBuf> {
        let folder = format!("{}/{}", self.folder, Uuid::new_v4().simple());
        let kept = self
            .link
            .run_job_with_input(Script::default().call(["save_attachment", &folder, text(name)?])?, bytes)
            .await?;
        kept.map_err(|job_error: JobError| {
            failed(format!("{} did not take it: {}.", self.link.name(), job_error.cause()))
        })?;
        Ok(Path::new(&folder).join(name))
    }

    /// Whether the program has left a command running.
    pub async fn has_background_command(&self) -> bool {
        let Ok(job) = Script::default().call(["left_running", &self.folder]) else { return false };
        matches!(self.link.run_job(job).await, Ok(Ok(found)) if !found.is_empty())
    }
}

impl Drop for Run {
    /// Releases the run explicitly, because the end of input cannot reach a program that has stopped reading.
    fn drop(&mut self) {
        if self.pass_input
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
            && let Ok(job) = Script::default().call(["release", &self.folder])
        {
            let link = self.link.clone();
            runtime.spawn(async move { link.run_job(job).await.is_ok() });
        }
    }
}

#[test]
fn a_terminals_line_is_under_128_kib_once_escaped() {
    let room = (128 << 10) - 1 - for_any_shell("").unwrap().len();
    for (letter, bytes) in [("x", 1), ("$", 5), ("é", 10)] {
        let fits = |count| for_any_shell(&letter.repeat(count)).is_ok();
        assert_eq!([room / bytes, room / bytes + 1].map(fits), [true, false]);
    }
}
