//! The environment for programs on a remote machine: its login shell's, plus the usual install folders on
//! the PATH and a UTF-8 locale.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use uuid::Uuid;

use super::{Link, Result, Script, script::is_variable};
use crate::drivers::environment::{
    Environment,
    cache::Shell,
    locale, path,
    probe::{self, Mode},
};

/// Prints the mark on a line of its own before each variable, and twice after the last.
const REPORT: &str = r#"awk 'BEGIN {
  mark = "\n" ENVIRON["DAYMARK_MARK"]
  for (name in ENVIRON) if (name !~ /^DAYMARK_(MARK|REPORT|RUN)$/) printf "%s\n%s=%s", mark, name, ENVIRON[name]
  print mark "\n" mark "."
}'"#;
/// Prints a session's own `LANG`, and then the locales that are installed.
const LOCALES: &str = r#"printf '%s\n' "$LANG"; locale -a || :"#;

impl Link {
    /// Returns the environment. The login shell's part is cached for the life of the link.
    pub async fn environment(self: &Arc<Self>) -> Result<Environment> {
        let mut found = if self.login_shell { self.login.get(self).await } else { Environment::new() };
        found.retain(|name, _| is_variable(name));

        let folders =
            |path: &str| Vec::from_iter(path.split(':').map(|folder| PathBuf::from(self.expand(folder))));
        let login = found.remove("PATH").and_then(|path| path.into_string().ok()).unwrap_or_default();
        let usual = folders(&path::USUAL_FOLDERS.join(":"));
        let merged = path::merge(&folders(&login), &folders(&self.bare_path), &usual);
        found.extend(env::join_paths(merged).map(|path| ("PATH".into(), path)));

        let list = async || {
            let printed = self.run_job(Script::from(LOCALES)).await?.unwrap_or_default();
            Result::Ok(String::from_utf8_lossy(&printed).into_owned())
        };
        let (lang, installed) =
            self.locales.get_or_try_init(list).await?.split_once('\n').unwrap_or_default();
        let get = |name: &str| found.get(name).cloned().or((name == "LANG").then(|| lang.into()));
        found.extend(locale::correction(get, installed));
        Ok(found)
    }

    /// Finds a command on `path`, or on the login shell's PATH if that is `None`.
    pub async fn locate(self: &Arc<Self>, command: &str, path: Option<&str>) -> Result<Option<PathBuf>> {
        let environment = self.environment().await?;
        let login = environment.get("PATH").and_then(|path| path.to_str());
        let command = self.expand(command);
        let path = path.or(login).unwrap_or_default();
        let folders = if command.contains('/') { vec![""] } else { path.split(':').collect() };
        let places: Vec<_> = folders.iter().map(|it| Path::new(&self.home).join(it).join(&command)).collect();
        let words = ["first_program"].into_iter().chain(places.iter().filter_map(|place| place.to_str()));
        let found = self.run_job(Script::default().call(words)?).await?.unwrap_or_default();
        Ok(String::from_utf8(found).ok().filter(|found| !found.is_empty()).map(PathBuf::from))
    }
}

impl Shell for Link {
    const WAIT: Duration = Duration::from_secs(10);

    fn machine(&self) -> &str {
        self.name()
    }

    async fn run(self: &Arc<Self>, mode: Mode) -> anyhow::Result<Option<Environment>> {
        let mark = Uuid::new_v4().simple().to_string();
        let env = [("DAYMARK_REPORT", REPORT), ("DAYMARK_MARK", &mark)];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let (mut keeper, _run) = self.start(&mode.argv(), &env, self.home.as_ref(), false).await?;
        let output = keeper.stdout.take().context("ssh was started without pipes")?;

        let between = format!("\n{mark}\n");
        let end = format!("\n{mark}.\n");
        let parse = |printed: &[u8]| {
            let report = String::from_utf8_lossy(printed.strip_suffix(end.as_bytes())?);
            let variables = report.split(&between).skip(1).filter_map(|variable| variable.split_once('='));
            Some(variables.map(|(name, value)| (name.into(), value.into())).collect())
        };
        probe::read_report(output, parse).await
    }
}
