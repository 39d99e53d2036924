//! Works on remote machines through the system's OpenSSH. They need a POSIX `sh` and the usual tools.
//! Nothing is installed there, because each session is sent its script.

mod aliases;
mod client;
mod command;
mod jobs;
mod link;
mod login;
mod ports;
mod run;
mod script;
mod shell;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use uuid::Uuid;

use super::environment::Login;
use crate::{
    config::{Config, ssh::SshConfig},
    protocol::{Code, Failure},
};
use client::Client;
pub use {
    command::RemoteCommand,
    link::{Link, Lost},
    run::Run,
    script::Script,
    shell::JobError,
};

type Result<T = ()> = std::result::Result<T, Failure>;

/// A connection attempt, which concurrent callers share.
type Connecting = Shared<BoxFuture<'static, Result<Weak<Link>>>>;

/// The connections that the host knows, and those that are open.
pub struct Ssh {
    configured: BTreeMap<String, SshConfig>,
    /// OpenSSH's config, if it is not the usual one.
    file: Option<PathBuf>,
    login_shell: bool,
    idle: Duration,
    login: Arc<Login>,
    sockets: PathBuf,
    owner: Uuid,
    links: Mutex<HashMap<String, Connecting>>,
}

impl Ssh {
    /// `sockets` is a private folder. `owner` distinguishes this host from others that use the same machines.
    pub fn new(config: &Config, login: Arc<Login>, sockets: PathBuf, owner: Uuid) -> Arc<Self> {
        Arc::new(Self {
            configured: config.ssh.clone(),
            file: config.ssh_config.clone().map(|file| std::path::absolute(&file).unwrap_or(file)),
            login_shell: config.login_shell,
            idle: config.ssh_idle_seconds,
            login,
            sockets,
            owner,
            links: Mutex::default(),
        })
    }

    /// Lists the connections in the host's config and in OpenSSH's, which is read again each time.
    pub async fn connections(&self) -> Result<Vec<String>> {
        let file = self.file.clone();
        let read = move || aliases::read(file.as_deref(), &dirs::home_dir().unwrap_or_else(|| "/".into()));
        let mut names = tokio::task::spawn_blocking(read).await.map_err(failed)??;
        names.extend(self.configured.keys().cloned());
        Ok(names.into_iter().collect())
    }

    /// Connects, and checks that the machine has the tools that a workspace needs.
    pub async fn check(&self, name: &str) -> Result {
        let link = self.link(name).await?;
        let lacking = |JobError(stderr)| failed(format!("{name} cannot hold a workspace: {stderr}."));
        link.run_job(Script::default().call(["check_tools"])?).await?.map(drop).map_err(lacking)
    }

    /// Returns the open link to a machine, or opens one.
    pub async fn link(&self, name: &str) -> Result<Arc<Link>> {
        // OpenSSH would treat an unknown name as an address, and connect to it.
        if !self.connections().await?.iter().any(|known| known == name) {
            return Err(failed(format!(
                "The host has no SSH connection named {name:.255}. Add it to the host's config or its \
                 ~/.ssh/config, or choose one from `daymark workspace connections`."
            )));
        }
        let own = self.configured.get(name);
        let env = self.login.get().await;
        let connecting = {
            let mut links = self.links.lock();
            if let Some(Ok(open)) = links.get(name).and_then(|known| known.clone().now_or_never())
                && let Some(link) = open.upgrade().filter(|link| link.touch())
            {
                return Ok(link);
            }
            links.retain(|known, connecting| known != name || connecting.peek().is_none());
            let connect = || {
                let client = Client::new(name, own, self.file.as_deref(), env.clone(), self.sockets.clone());
                let opening = tokio::spawn(Link::open(client, self.owner, self.login_shell, self.idle));
                opening.map(|opened| opened.map_err(failed)?).boxed().shared()
            };
            links.entry(name.into()).or_insert_with(connect).clone()
        };
        let link = connecting.await?.upgrade().filter(|link| link.touch());
        link.ok_or_else(|| Lost::new(name, "").into())
    }
}

fn failed(why: impl ToString) -> Failure {
    Code::SshFailed.because(why)
}
