//! The environment for agents, git and terminals: the login shell's, plus the usual install folders on the
//! PATH and a UTF-8 locale. A host started by a service manager or a launcher inherits little of that.

pub(super) mod cache;
pub(super) mod locale;
pub(super) mod path;
pub(super) mod probe;

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::{
    process::{Child, Command},
    sync::{Mutex, OnceCell},
    time::{Instant, timeout},
};

use super::{binary, command::keeper};
use cache::{Cache, Shell};
use probe::Mode;

const MARK: &str = "daymark-environment:";
/// The minimum interval between refreshes of the PATH.
const REFRESH_INTERVAL: Duration = Duration::from_secs(5);

/// What to set on top of the host's own variables.
pub type Environment = BTreeMap<String, OsString>;

/// The environment on the host.
pub struct Login {
    /// `None` if the config turns it off, or the host has no `SHELL`.
    shell: Option<Arc<LocalShell>>,
    cache: Cache,
    locales: OnceCell<String>,
    /// When the PATH was last refreshed. The lock is held during a refresh.
    refreshed: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct LocalShell {
    /// Whether an interactive shell has reported its environment.
    answered: AtomicBool,
}

impl Login {
    /// Starts reading the login shell's environment in the background.
    pub fn new(login_shell: bool) -> Arc<Self> {
        let login = Arc::new(Self {
            shell: (login_shell && env::var_os("SHELL").is_some()).then(Arc::default),
            cache: Cache::default(),
            locales: OnceCell::new(),
            refreshed: Mutex::default(),
        });
        let early = login.clone();
        tokio::spawn(async move { early.get().await });
        login
    }

    pub async fn get(&self) -> Environment {
        let found = match &self.shell {
            Some(shell) => self.cache.get(shell).await,
            None => Environment::new(),
        };
        self.complete(found).await
    }

    /// Returns the environment for `argv`. An empty `argv` means the login shell, which gets no profile
    /// variables: it reads the profile itself, and would skip parts that seem to have run already.
    pub async fn for_program(&self, argv: &[OsString]) -> Environment {
        if argv.is_empty() { self.complete(Environment::new()).await } else { self.get().await }
    }

    /// Refreshes the PATH. Call it when a program is missing, since an installer may have changed the
    /// profile.
    pub async fn refresh_path(&self) {
        let mut refreshed = self.refreshed.lock().await;
        if let Some(shell) = &self.shell
            && refreshed.is_none_or(|last| last.elapsed() >= REFRESH_INTERVAL)
        {
            self.cache.refresh_path(shell).await;
            *refreshed = Some(Instant::now());
        }
    }

    async fn complete(&self, mut found: Environment) -> Environment {
        // bash expands a `~` that was quoted into its PATH, and other programs do not.
        let expand = |folder: PathBuf| {
            folder.to_str().map_or(folder.clone(), |text| shellexpand::tilde(text).into_owned().into())
        };
        let folders =
            |path: Option<OsString>| Vec::from_iter(env::split_paths(&path.unwrap_or_default()).map(expand));
        let usual = path::USUAL_FOLDERS
            .iter()
            .filter_map(|folder| Some(PathBuf::from(&*shellexpand::full(folder).ok()?)));
        let merged = path::merge(
            &folders(found.remove("PATH")),
            &folders(env::var_os("PATH")),
            &Vec::from_iter(usual),
        );
        found.extend(env::join_paths(merged).map(|path| ("PATH".into(), path)));

        // Prefer the host's SSH agent, which has the user's keys, to an empty one that the profile started.
        if host_has_ssh_agent() && has_new_ssh_agent(&found) {
            found.retain(|name, _| !matches!(name.as_str(), "SSH_AUTH_SOCK" | "SSH_AGENT_PID"));
        }

        let installed = self.locales.get_or_init(installed_locales).await;
        found.extend(locale::correction(
            |name| found.get(name).cloned().or_else(|| env::var_os(name)),
            installed,
        ));
        found
    }
}

impl Shell for LocalShell {
    const WAIT: Duration = Duration::from_secs(5);

    fn machine(&self) -> &str {
        "the host"
    }

    async fn run(self: &Arc<Self>, mode: Mode) -> Result<Option<Environment>> {
        let mut command = keeper::command(&mode.argv());
        command
            .env("DAYMARK_BINARY", binary::running())
            .env("DAYMARK_REPORT", r#""$DAYMARK_BINARY" environment"#);
        // Start in the home folder as a login does, because tools such as direnv and mise depend on the
        // folder.
        command.current_dir(dirs::home_dir().filter(|home| home.is_dir()).unwrap_or("/".into()));
        let mut keeper = command.stderr(Stdio::null()).spawn()?;
        let output = keeper.stdout.as_mut().context("it has no output")?;
        let found = probe::read_report(output, parse_report).await?;
        let is_used =
            found.is_some() && !matches!(mode, Mode::Batch) && !self.answered.swap(true, Ordering::Relaxed);
        let spare = is_used && !host_has_ssh_agent() && found.as_ref().is_some_and(has_new_ssh_agent);
        tokio::spawn(end_probe(keeper, spare));
        Ok(found)
    }
}

/// Terminates what the profile started, or with `spare` leaves it running as a login does. This is not put
/// off until the host stops, because by then someone may be using a tmux server that the profile started.
async fn end_probe(mut keeper: Child, spare: bool) {
    // The script exits when its input closes. If its output closes first, the keeper ends everything.
    let mut input = keeper.stdin.take();
    if spare {
        input.take();
    } else {
        keeper.stdout.take();
    }
    let _ = timeout(LocalShell::WAIT, keeper.wait()).await;
}

fn host_has_ssh_agent() -> bool {
    env::var_os("SSH_AUTH_SOCK").is_some_and(|socket| Path::new(&socket).exists())
}

fn has_new_ssh_agent(found: &Environment) -> bool {
    found.get("SSH_AGENT_PID").is_some_and(|pid| Some(pid) != env::var_os("SSH_AGENT_PID").as_ref())
}

async fn installed_locales() -> String {
    let mut command = Command::new("locale");
    command.arg("-a").stdin(Stdio::null()).kill_on_drop(true);
    match timeout(LocalShell::WAIT, command.output()).await {
        Ok(Ok(output)) => String::from_utf8_lossy(&output.stdout).into(),
        _ => String::new(),
    }
}

/// Formats this process's environment as the line that the login shell prints for the host.
pub fn report() -> Result<String> {
    let named = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    Ok(format!("\n{MARK}{}", serde_json::to_string(&named.collect::<Environment>())?))
}

fn parse_report(printed: &[u8]) -> Option<Environment> {
    let line = printed.strip_suffix(b"\n")?.rsplit(|&byte| byte == b'\n').next()?;
    // A profile may pass the shell's output through a filter that puts the time before each line.
    let mark = memchr::memmem::find(line, MARK.as_bytes())?;
    serde_json::from_slice(&line[mark + MARK.len()..]).ok()
}
