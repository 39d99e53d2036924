//! The environment that agents, git and terminals get: the login shell's, with the usual install folders on its PATH.
//! A host started by a service manager or a launcher has little of either.

use std::{collections::BTreeMap, env, ffi::OsString, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use indexmap::IndexSet;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    sync::OnceCell,
};

use super::keeper;

const SHELL_PATIENCE: Duration = Duration::from_secs(5);
/// Of what the shell prints, greetings included.
pub(super) const MAX_OUTPUT: u64 = 4 << 20;
const MARK: &str = "daymark-environment:";

pub(super) const USUAL_FOLDERS: [&str; 9] = [
    "~/.local/bin",
    "~/.npm-global/bin",
    "~/.bun/bin",
    "~/.volta/bin",
    "~/.opencode/bin",
    "$NPM_CONFIG_PREFIX/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/local/bin",
];

/// What to set on top of the host's own variables.
pub type Environment = BTreeMap<String, OsString>;

/// The environment, asked for once.
pub struct Login {
    login_shell: bool,
    found: OnceCell<Environment>,
}

impl Login {
    /// Starts to ask the login shell, without waiting for it.
    pub fn new(login_shell: bool) -> Arc<Self> {
        let login = Arc::new(Self { login_shell, found: OnceCell::new() });
        let early = login.clone();
        tokio::spawn(async move { early.get().await.len() });
        login
    }

    pub async fn get(&self) -> &Environment {
        self.found.get_or_init(|| discover(self.login_shell)).await
    }
}

async fn discover(login_shell: bool) -> Environment {
    let mut found = Environment::new();
    if login_shell && let Some(shell) = env::var_os("SHELL") {
        match tokio::time::timeout(SHELL_PATIENCE, ask(shell)).await.context("it took too long").flatten() {
            Ok(variables) => found = variables,
            Err(error) => tracing::warn!("agents will not get the login shell's environment: {error:#}"),
        }
    }
    // These describe the shell that was asked, not the user.
    found.retain(|name, _| !matches!(name.as_str(), "PWD" | "OLDPWD" | "SHLVL" | "_" | "DAYMARK_BINARY"));

    let paths = [env::var_os("PATH"), found.remove("PATH")].map(Option::unwrap_or_default);
    let usual =
        USUAL_FOLDERS.iter().filter_map(|folder| Some(PathBuf::from(&*shellexpand::full(folder).ok()?)));
    let folders: IndexSet<_> =
        paths.iter().flat_map(env::split_paths).chain(usual).filter(|it| it.is_absolute()).collect();
    found.extend(env::join_paths(folders).map(|path| ("PATH".into(), path)));
    found
}

/// The shell is interactive too, because version managers such as nvm set themselves up only then.
async fn ask(shell: OsString) -> Result<Environment> {
    let mut command = keeper::command(&[shell]);
    command
        .args(["-l", "-i", "-c", "\"$DAYMARK_BINARY\" environment"])
        .env("DAYMARK_BINARY", super::binary::running());
    let mut child = command.stderr(std::process::Stdio::null()).spawn()?;
    let mut output = BufReader::new(child.stdout.take().context("it has no output")?).take(MAX_OUTPUT + 1);
    while let Some(line) = (&mut output).split(b'\n').next_segment().await? {
        anyhow::ensure!(output.limit() > 0, "it printed over 4 MiB");
        if let Some(json) = line.strip_prefix(MARK.as_bytes()) {
            return Ok(serde_json::from_slice(json)?);
        }
    }
    anyhow::bail!("it ended without running the command")
}

/// The line by which the shell's command gives its environment back.
pub fn report() -> Result<String> {
    let named = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    Ok(format!("\n{MARK}{}", serde_json::to_string(&named.collect::<Environment>())?))
}
