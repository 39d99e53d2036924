//! The settings in the TOML config file, where every key has a default, and the default paths.

mod advice;
pub mod hub;
pub mod ssh;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    net::{Ipv4Addr, SocketAddr},
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    #[serde(deserialize_with = "some_base_url")]
    pub public_url: Option<Url>,
    pub tls: Option<TlsConfig>,
    #[serde(deserialize_with = "some_path")]
    pub ca_file: Option<PathBuf>,
    pub tailscale_command: Option<String>,
    pub push_services: Vec<Url>,
    #[serde(deserialize_with = "seconds")]
    pub push_quiet_seconds: Duration,
    pub login_shell: bool,
    pub keep_awake: bool,
    pub resume_after_limit: bool,
    #[serde(deserialize_with = "seconds")]
    pub agent_start_seconds: Duration,
    #[serde(deserialize_with = "seconds")]
    pub agent_idle_seconds: Duration,
    #[serde(deserialize_with = "seconds")]
    pub agent_silence_seconds: Duration,
    #[serde(deserialize_with = "seconds")]
    pub agent_claim_seconds: Duration,
    pub max_agents: u16,
    pub checkpoints: bool,
    #[serde(deserialize_with = "seconds")]
    pub checkpoint_expiry_seconds: Duration,
    pub disk_reserve_mib: u32,
    pub terminal_window_mib: u16,
    #[serde(deserialize_with = "seconds")]
    pub upload_expiry_seconds: Duration,
    #[serde(deserialize_with = "seconds")]
    pub stream_expiry_seconds: Duration,
    #[serde(deserialize_with = "seconds")]
    pub tool_call_seconds: Duration,
    #[serde(deserialize_with = "some_path")]
    pub ssh_config: Option<PathBuf>,
    #[serde(deserialize_with = "seconds")]
    pub ssh_idle_seconds: Duration,
    pub ssh: BTreeMap<String, ssh::SshConfig>,
    pub browser: BrowserConfig,
    worktree_setup: Vec<String>,
    workspaces: BTreeMap<String, WorkspaceConfig>,
    pub agents: BTreeMap<String, AgentConfig>,
    pub hub: hub::HubConfig,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct TlsConfig {
    #[serde(deserialize_with = "path")]
    pub certificate: PathBuf,
    #[serde(deserialize_with = "path")]
    pub key: PathBuf,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct WorkspaceConfig {
    worktree_setup: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct BrowserConfig {
    pub command: Option<String>,
    pub driver: Option<String>,
    pub args: Vec<String>,
    pub headless: bool,
    pub ask_first_visit: bool,
    pub allowed_sites: Vec<String>,
    #[serde(deserialize_with = "seconds")]
    pub idle_seconds: Duration,
    #[serde(deserialize_with = "seconds")]
    pub park_seconds: Duration,
}

/// A custom agent, or overrides for the built-in agent of the same name.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7433).into(),
            public_url: None,
            tls: None,
            ca_file: None,
            tailscale_command: None,
            push_services: Vec::new(),
            push_quiet_seconds: Duration::from_secs(60),
            hub: hub::HubConfig::default(),
            login_shell: true,
            keep_awake: true,
            resume_after_limit: false,
            agent_start_seconds: Duration::from_secs(30),
            agent_idle_seconds: Duration::from_secs(15 * 60),
            agent_silence_seconds: Duration::from_secs(60),
            agent_claim_seconds: Duration::from_secs(10 * 60),
            max_agents: 128,
            checkpoints: true,
            checkpoint_expiry_seconds: Duration::from_secs(30 * 24 * 3600),
            disk_reserve_mib: 64,
            terminal_window_mib: 16,
            upload_expiry_seconds: Duration::from_secs(24 * 3600),
            stream_expiry_seconds: Duration::from_secs(30 * 24 * 3600),
            tool_call_seconds: Duration::from_secs(240),
            ssh_config: None,
            ssh_idle_seconds: Duration::from_secs(300),
            ssh: BTreeMap::new(),
            browser: BrowserConfig::default(),
            worktree_setup: Vec::new(),
            workspaces: BTreeMap::new(),
            agents: BTreeMap::new(),
        }
    }
}

impl Default for BrowserConfig {
    fn default() -> Self {
        Self {
            command: None,
            driver: None,
            args: Vec::new(),
            headless: true,
            ask_first_visit: true,
            allowed_sites: Vec::new(),
            idle_seconds: Duration::from_secs(600),
            park_seconds: Duration::from_secs(600),
        }
    }
}

impl Config {
    /// Loads the `chosen` file, which must exist, or else the default file, which may be missing.
    pub fn load(chosen: Option<&Path>) -> Result<Self> {
        let Some(path) = chosen.map(Path::to_owned).or_else(default_file) else { return Ok(Self::default()) };
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && chosen.is_none() => String::new(),
            text => {
                text.with_context(|| format!("Cannot read the config file {} as UTF-8 text", path.display()))?
            }
        };
        let mut config =
            Self::parse(&text).with_context(|| format!("Fix the config file {}", path.display()))?;
        config.resolve_paths(path.parent().unwrap_or(&path));
        Ok(config)
    }

    /// Resolves relative paths against the config file's folder, so the host's working folder does not
    /// matter.
    fn resolve_paths(&mut self, folder: &Path) {
        let tls = [&mut self.tls, &mut self.hub.tls].into_iter().flatten();
        let tls = tls.flat_map(|tls| [&mut tls.certificate, &mut tls.key]);
        let identities = self.ssh.values_mut().map(|it| &mut it.identity_file);
        let others = [&mut self.ca_file, &mut self.ssh_config].into_iter().chain(identities).flatten();
        tls.chain(others).for_each(|path| *path = folder.join(&*path));
        let agents = self.agents.values_mut().map(|it| &mut it.command);
        let programs = agents
            .chain([&mut self.tailscale_command, &mut self.browser.command, &mut self.browser.driver])
            .flatten();
        for program in programs.filter(|it| it.contains('/') && !it.starts_with('~')) {
            *program = folder.join(&*program).to_string_lossy().into_owned();
        }
    }

    /// The command that prepares a new worktree of the workspace at `path`. Empty if there is none.
    pub fn worktree_setup(&self, connection: Option<&str>, path: &str) -> &[String] {
        let is_workspace = |folder: &String| match connection {
            Some(name) => Path::new(folder) == Path::new(&format!("{name}:{path}")),
            None => Path::new(&*shellexpand::tilde(folder))
                .canonicalize()
                .is_ok_and(|folder| folder == Path::new(path)),
        };
        let own = self
            .workspaces
            .iter()
            .find(|(folder, _)| is_workspace(folder))
            .and_then(|(_, own)| own.worktree_setup.as_ref());
        own.unwrap_or(&self.worktree_setup)
    }

    fn parse(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| anyhow!(advice::explain(text, &error)))?;
        let refuse = |key: &str, why: &str| Err(anyhow!(advice::at_key(text, key, why)));
        if let Some(name) = config.agents.keys().find(|name| name.len() > 64) {
            return refuse(name, "shorten this agent's name to 64 bytes");
        }
        if let Some(name) = config.ssh.keys().find(|name| !ssh::is_name(name)) {
            let fix = "use letters, digits, dots and dashes, and begin with a letter";
            return refuse(name, &format!("`{name}` cannot name an SSH connection: {fix}"));
        }
        if config.terminal_window_mib < 4 {
            return refuse("terminal_window_mib", "terminal_window_mib must be at least 4");
        }
        // At a lower rate, a tunnel's pings would arrive too late to keep it open.
        if (1..16).contains(&config.hub.tunnel_kib_per_second) {
            return refuse(
                "tunnel_kib_per_second",
                "tunnel_kib_per_second must be at least 16, or 0 for no limit",
            );
        }
        Ok(config)
    }
}

pub fn default_file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("daymark/config.toml"))
}

pub fn default_data_dir() -> Result<PathBuf> {
    let data =
        dirs::data_local_dir().context("There is no home folder to keep data in. Pass --data-dir DIR")?;
    Ok(data.join("daymark"))
}

/// Whether an address is a loopback address, which no other machine can use to reach this one.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    NonZeroU32::deserialize(from).map(|seconds| Duration::from_secs(seconds.get().into()))
}

/// Parses an HTTP address and ends it with a slash, so that joining a path keeps a proxy's prefix.
pub fn parse_base_url(text: &str) -> Option<Url> {
    let url = Url::parse(&format!("{}/", text.trim().trim_end_matches('/'))).ok()?;
    (matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none()).then_some(url)
}

fn base_url<'de, D: Deserializer<'de>>(from: D) -> Result<Url, D::Error> {
    parse_base_url(&String::deserialize(from)?)
        .ok_or_else(|| D::Error::custom("expected an address such as \"https://desk.example\""))
}

fn some_base_url<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Url>, D::Error> {
    base_url(from).map(Some)
}

fn path<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
    String::deserialize(from).map(|path| shellexpand::tilde(&path).into_owned().into())
}

fn some_path<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PathBuf>, D::Error> {
    path(from).map(Some)
}
