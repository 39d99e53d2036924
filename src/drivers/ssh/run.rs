//! Programs on the far machine. `keeper.sh` sees that one ends, with all that it started, when its session does.

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::process::Child;
use uuid::Uuid;

use super::{Link, Lost, Refusal, Result, Script, failed, shell::quote};
use crate::{drivers::environment::Environment, events::TerminalId, protocol::Code};

pub(super) const KEEPER: &str = include_str!("keeper.sh");
/// The exit code of an ssh that has itself failed.
const SSH_FAILED: i32 = 255;
/// The longest argument that Linux gives to a program.
const MAX_LINE: usize = (128 << 10) - 1;
/// All that a terminal is given of its environment, since that goes in ssh's arguments.
const SHOWN: [&str; 6] = ["PATH", "TERM", "COLORTERM", "LANG", "LC_CTYPE", "LC_ALL"];

/// A program that was started there. It keeps the link open.
pub struct Run {
    pub link: Arc<Link>,
    /// Its own, there, for as long as it runs.
    folder: String,
    fed: bool,
}

pub(super) fn text(word: &OsStr) -> Result<&str> {
    word.to_str()
        .ok_or_else(|| Code::BadRequest.because("Over SSH, a command and its environment must be UTF-8."))
}

pub(super) fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// Adds the function `variables`, which exports `env`.
pub(super) fn with_variables(script: Script, env: &Environment) -> Result<Script> {
    let mut script = script.then("variables() { :");
    for (name, value) in env {
        if !is_variable(name) {
            return Err(Code::BadRequest.because(format!(
                "Over SSH, a variable's name has only letters, digits and underscores, which {name:?} does not."
            )));
        }
        script = script.call(["command", "export", &format!("{name}={}", text(value)?)])?;
    }
    Ok(script.then("}"))
}

/// A line that has `sh` run a script. Login shells such as csh and fish each quote in their own way,
/// so the line holds nothing that any of them would act on.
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
    /// The child is the session's keeper. Closing its input ends the program, which reads that input only if `fed`.
    pub async fn start(
        self: &Arc<Self>,
        argv: &[OsString],
        env: &Environment,
        dir: &Path,
        fed: bool,
    ) -> Result<(Child, Run)> {
        let script = with_variables(Script::from(KEEPER), env)?;
        let folder = format!("{}/{}", self.scratch, Uuid::new_v4().simple());
        let keep = ["keep", &folder, text(dir.as_os_str())?, if fed { "true" } else { "false" }];
        let words: Vec<_> =
            keep.into_iter().map(OsStr::new).chain(argv.iter().map(OsString::as_os_str)).collect();
        let keeper = self.session(script.call_os(words)?).await?;
        Ok((keeper, Run { link: self.clone(), folder, fed }))
    }

    /// The command, environment and folder of an ssh that shows `argv`, or else the login shell, in its terminal.
    /// It makes a connection of its own, because a terminal outlives the host and the shared one does not.
    pub fn terminal(
        &self,
        argv: &[OsString],
        env: &Environment,
        dir: &Path,
        id: TerminalId,
    ) -> Result<(Vec<OsString>, Environment, PathBuf)> {
        let mut exported = vec!["export".to_owned(), format!("DAYMARK_RUN={id}")];
        for (name, value) in env.iter().filter(|(name, _)| SHOWN.contains(&name.as_str())) {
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

    /// Ends all that a terminal has started. Its own connection's end only hangs up, so that tmux
    /// and `nohup` come through a dropped link.
    pub async fn end_terminal(&self, id: TerminalId) -> Result {
        self.ask(Script::default().call(["end_terminal", &id.to_string()])?).await.map(drop)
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
        let kept = self.link.feed(Script::default().call(["hand", &folder, text(name)?])?, bytes).await?;
        kept.map_err(|refusal: Refusal| {
            failed(format!("{} did not take it: {}.", self.link.name(), refusal.cause()))
        })?;
        Ok(Path::new(&folder).join(name))
    }

    /// Whether the program has left a command running.
    pub async fn has_background_command(&self) -> bool {
        let Ok(job) = Script::default().call(["left_running", &self.folder]) else { return false };
        matches!(self.link.ask(job).await, Ok(Ok(found)) if !found.is_empty())
    }
}

impl Drop for Run {
    /// The end of its input does not reach a program that has left much of it unread.
    fn drop(&mut self) {
        if self.fed
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
            && let Ok(job) = Script::default().call(["release", &self.folder])
        {
            let link = self.link.clone();
            runtime.spawn(async move { link.ask(job).await.is_ok() });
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
