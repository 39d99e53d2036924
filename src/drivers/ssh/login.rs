//! The environment that programs get on the far machine: its login shell's, with the usual install folders on its PATH.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use indexmap::IndexSet;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use uuid::Uuid;

use super::{Link, Result, Script, failed, run::is_variable};
use crate::drivers::environment::{Environment, MAX_OUTPUT, USUAL_FOLDERS};

const SHELL_PATIENCE: Duration = Duration::from_secs(15);
/// The shell is interactive too, because version managers such as nvm set themselves up only then.
/// csh is a login shell only if it is given no other option.
const ASK: &str = r#"exec 2>/dev/null
case $SHELL in
  *csh) echo 'sh -c $DAYMARK_REPORT:q' | "$SHELL" -l ;;
  *) "${SHELL:-sh}" -l -i -c 'sh -c "$DAYMARK_REPORT"' ;;
esac"#;
/// Prints the mark on a line of its own before each variable, and twice after the last.
const REPORT: &str = r#"awk 'BEGIN {
  mark = "\n" ENVIRON["DAYMARK_MARK"]
  for (name in ENVIRON) if (name !~ /^DAYMARK_(MARK|REPORT|RUN)$/) printf "%s\n%s=%s", mark, name, ENVIRON[name]
  print mark "\n" mark "."
}'"#;
/// These describe the session that was asked, not the user.
const PASSING: [&str; 9] =
    ["PWD", "OLDPWD", "SHLVL", "_", "SHELLOPTS", "BASHOPTS", "AWKPATH", "AWKLIBPATH", "SSH_CONNECTION"];

impl Link {
    /// Asked for once on each link.
    pub async fn environment(self: &Arc<Self>) -> Result<&Environment> {
        let discover = async || {
            let mut found = if self.login_shell { self.ask_login_shell().await? } else { Environment::new() };
            found.retain(|name, _| is_variable(name) && !PASSING.contains(&name.as_str()));
            let login = found.remove("PATH").and_then(|path| path.into_string().ok()).unwrap_or_default();
            let usual = USUAL_FOLDERS.map(|folder| self.expand(folder));
            let folders =
                login.split(':').chain(self.bare_path.split(':')).chain(usual.iter().map(String::as_str));
            let folders: IndexSet<_> = folders.filter(|folder| folder.starts_with('/')).collect();
            found.insert("PATH".into(), Vec::from_iter(folders).join(":").into());
            Ok(found)
        };
        self.login.get_or_try_init(discover).await
    }

    /// Where a command is, on `path` or else on the login shell's.
    pub async fn locate(self: &Arc<Self>, command: &str, path: Option<&str>) -> Result<Option<PathBuf>> {
        let login = self.environment().await?.get("PATH").and_then(|path| path.to_str());
        let (command, path) = (self.expand(command), path.or(login).unwrap_or_default());
        let folders = if command.contains('/') { vec![""] } else { path.split(':').collect() };
        let places: Vec<_> = folders.iter().map(|it| Path::new(&self.home).join(it).join(&command)).collect();
        let words = ["first_program"].into_iter().chain(places.iter().filter_map(|place| place.to_str()));
        let found = self.ask(Script::default().call(words)?).await?.unwrap_or_default();
        Ok(String::from_utf8(found).ok().filter(|found| !found.is_empty()).map(PathBuf::from))
    }

    async fn ask_login_shell(self: &Arc<Self>) -> Result<Environment> {
        let mark = Uuid::new_v4().simple().to_string();
        let env = [("DAYMARK_REPORT", REPORT), ("DAYMARK_MARK", &mark)];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let argv = ["sh", "-c", ASK].map(Into::into);
        let (mut keeper, _run) = self.start(&argv, &env, self.home.as_ref(), false).await?;
        let output = keeper.stdout.take().ok_or_else(|| failed("ssh was started without pipes."))?;

        let (mut output, mut printed) = (BufReader::new(output.take(MAX_OUTPUT)), Vec::new());
        let end = format!("\n{mark}.\n");
        let read = async {
            while !printed.ends_with(end.as_bytes()) && output.read_until(b'\n', &mut printed).await? > 0 {}
            std::io::Result::Ok(())
        };
        let _ = tokio::time::timeout(SHELL_PATIENCE, read).await;
        let printed = String::from_utf8_lossy(printed.strip_suffix(end.as_bytes()).unwrap_or_else(|| {
            tracing::warn!("programs on {} will not get its login shell's environment", self.name());
            &[]
        }));
        let between = format!("\n{mark}\n");
        let variables = printed.split(&between).skip(1).filter_map(|variable| variable.split_once('='));
        Ok(variables.map(|(name, value)| (name.into(), value.into())).collect())
    }
}
