//! The options that every command takes, and the connection to the host that they select.

use std::{
    fmt::Display,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

use super::{address, output::Output};
use crate::{
    client::{self, AccessMode, Controller, Resuming},
    config::{self, Config},
    drivers::{folders::resolve_folder, net::Net},
    protocol::{admin::Workspace, methods::WorkspaceWatch},
    store::folder::DataDir,
};

const RECONNECT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The folder that holds the log and the keys
    #[arg(long, global = true, env = "DAYMARK_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The host's settings, in TOML
    #[arg(long, global = true, env = "DAYMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print one JSON object per line
    #[arg(long, global = true)]
    json: bool,
    /// Use a host that `connect` paired with, instead of the local one
    #[arg(long, global = true, value_name = "NAME")]
    host: Option<String>,
}

#[derive(Clone)]
pub struct Context {
    pub data: DataDir,
    pub out: Output,
    pub remote: Option<String>,
    pub config: Option<PathBuf>,
}

impl Context {
    pub fn new(Globals { data_dir, config, json, host }: Globals) -> Result<Self> {
        // A shell does not expand `~` in a variable or after `=`.
        let absolute = |path: PathBuf| {
            std::path::absolute(
                path.to_str().map_or(path.clone(), |text| shellexpand::tilde(text).into_owned().into()),
            )
        };
        let data = DataDir(absolute(data_dir.map_or_else(config::default_data_dir, Ok)?)?);
        let config = config.map(absolute).transpose()?;
        Ok(Self { data, out: Output { json }, remote: host, config })
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(self.config.as_deref())
    }

    pub fn net(&self) -> Result<Net> {
        Ok(Net::new(self.config()?.ca_file))
    }

    pub async fn connect(&self) -> Result<Controller> {
        self.connect_as(if self.remote.is_some() { AccessMode::Paired } else { AccessMode::Local }).await
    }

    pub async fn connect_as(&self, mode: AccessMode<'_>) -> Result<Controller> {
        let Some(name) = &self.remote else {
            return Ok(Controller::connect_local(&self.data.0, mode).await?);
        };
        Ok(Controller::connect_named(&self.net()?, &self.data, name, mode).await?)
    }

    /// Reconnects if `error` means that the tunnel was lost, and otherwise returns it. Retries for a minute.
    pub async fn reconnect(&self, error: anyhow::Error) -> Result<Controller> {
        let is_transient =
            |error: &anyhow::Error| error.downcast_ref().is_some_and(client::Error::is_transient);
        let began = Instant::now();
        let mut outcome = Err(error);
        while outcome.as_ref().is_err_and(is_transient) && began.elapsed() < RECONNECT_TIMEOUT {
            tokio::time::sleep(
                (began.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(2)),
            )
            .await;
            outcome = self.connect().await;
        }
        outcome
    }

    /// Makes calls on `host` that resume. Only another machine's host is waited for: a tunnel to the local
    /// one is lost only when that host ends.
    pub fn resuming(&self, host: &Controller) -> Result<Resuming> {
        let (timeout, net) = match self.remote {
            Some(_) => (RECONNECT_TIMEOUT, self.net()?),
            None => (Duration::ZERO, Net::default()),
        };
        let target = Arc::new((net, self.data.clone(), self.remote.clone().unwrap_or_default()));
        Ok(Resuming::new(host.clone(), timeout, move || {
            let target = target.clone();
            async move {
                let (net, data, name) = &*target;
                Controller::connect_named(net, data, name, AccessMode::Paired).await
            }
        }))
    }

    /// Finds a workspace by its folder, id or name.
    pub async fn workspace(&self, host: &Controller, folder: &str) -> Result<Workspace> {
        let (connection, path) = address::split(folder);
        let is_here = self.remote.is_none() && connection.is_none();
        let here = is_here.then(|| resolve_folder(folder.as_ref()).ok()).flatten();
        let path = here.unwrap_or(address::expand(host, connection, path).await?);
        let named = connection.map_or(path.clone(), |name| format!("{name}:{path}"));
        let matches = |it: &Workspace| {
            address::of(it).trim_end_matches('/') == named.trim_end_matches('/')
                || it.id.to_string() == path
                || it.name == path
        };
        let mut found = host.ask(WorkspaceWatch {}).await?;
        found.retain(matches);
        match found.len() {
            0 => bail!(
                "{named} is not a workspace that this device can use. Add it with `daymark workspace add`."
            ),
            1 => Ok(found.remove(0)),
            _ => bail!("Several workspaces are named {path}. Give the whole path."),
        }
    }
}

/// Finds the only id that begins with `prefix`. `what` and `listed_by` are for the error message.
pub fn by_prefix<T: Display>(
    ids: impl IntoIterator<Item = T>,
    prefix: &str,
    what: &str,
    listed_by: &str,
) -> Result<T> {
    let mut matches = ids.into_iter().filter(|id| !prefix.is_empty() && id.to_string().starts_with(prefix));
    match (matches.next(), matches.next()) {
        (Some(id), None) => Ok(id),
        (Some(_), Some(_)) => {
            bail!("More than one {what} has an id that begins with {prefix}. Give more of it.")
        }
        (None, _) => bail!("There is no {what} with the id {prefix}. See `daymark {listed_by}`."),
    }
}
