//! `daymark start` and `daymark open`: start the host in the background and make an invitation.

use std::{
    io::{BufRead, BufReader, Read},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::json;
use url::Url;

use super::{Context, launcher, pair, serve::HostArgs, source::open_log};
use crate::{
    client::Controller,
    config::parse_base_url,
    drivers::{binary, folders::resolve_folder},
    events::access::Grant,
    protocol::{InvitationLink, admin::HostInfo, methods::*},
    store::log,
};

#[derive(clap::Args)]
pub struct Open {
    #[command(flatten)]
    host_args: HostArgs,
    /// Only print the link, and start no browser
    #[arg(long)]
    print: bool,
}

pub async fn start(context: &Context, host_args: &HostArgs) -> Result<()> {
    let (host, info, started) = ensure_host(context, host_args).await?;
    let direct = Some(host_args.lan);
    let invitation = host.ask(InvitationCreate { grant: Grant::everything(), direct }).await?;
    let status_line = match started {
        true if host_args.lan && !invitation.reachable => {
            format!("Daymark is running at {}, but this machine is on no network.", info.url)
        }
        true => format!("Daymark is running in the background at {}. `daymark stop` stops it.", info.url),
        false if host_args.lan || host_args.listen.is_some() => {
            format!("Daymark was running already, at {}. To listen elsewhere, stop it first.", info.url)
        }
        false => format!("Daymark was running already, at {}.", info.url),
    };
    let ready = json!({"pid": info.pid, "url": info.url, "invitation": invitation.url, "started": started});
    context
        .out
        .item(&ready, format!("{status_line}\n\n{}", pair::describe(&invitation, &Grant::everything())?))
}

impl Open {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (host, info) = match context.remote {
            Some(_) => {
                ensure!(
                    self.host_args.folders.is_empty(),
                    "Add a folder to another host with `daymark workspace add`."
                );
                let host = context.connect().await?;
                (host.clone(), host.ask(HostStatus {}).await?)
            }
            None => ensure_host(context, &self.host_args).await.map(|(host, info, _)| (host, info))?,
        };
        let direct = Some(context.remote.is_none());
        let mut link: InvitationLink =
            host.ask(InvitationCreate { grant: Grant::everything(), direct }).await?.url.parse()?;
        // Use the loopback address: browsers treat it as secure, so the page can be installed as an app
        // over HTTP.
        if context.remote.is_none() {
            let own = parse_base_url(&info.url).unwrap_or(link.base);
            let same = |local: &Url| (local.scheme(), local.port()) == (own.scheme(), own.port());
            link.base = context.data.local_host()?.map(|it| it.url).filter(same).unwrap_or(own);
        }

        let mut link = link.to_string();
        if context.remote.is_none()
            && self.host_args.folders.is_empty()
            && let Some(folder) = current_project(&host).await?
        {
            link += "&folder=";
            link.extend(url::form_urlencoded::byte_serialize(folder.as_bytes()));
        }
        let opened = !self.print && launcher::open(&context.data, &link).is_ok();
        let said = if opened {
            "Daymark is opening in your browser. If it does not, use this link"
        } else {
            "Open this link"
        };
        let ready = json!({"pid": info.pid, "url": info.url, "invitation": link, "opened": opened});
        context.out.item(&ready, format!("{said}. It works once, for 10 minutes.\n\n  {link}\n"))
    }
}

/// The folder to offer if the current one is in a git repository: the nearest workspace in that repository, or
/// else its top folder.
async fn current_project(host: &Controller) -> Result<Option<String>> {
    let Ok(here) = std::env::current_dir() else { return Ok(None) };
    let Some(top) = here.ancestors().find(|folder| folder.join(".git").exists()) else { return Ok(None) };
    // A home folder that is a repository holds settings, and is not a project.
    if std::env::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|home| home == top) {
        return Ok(None);
    }
    let workspaces = host.ask(WorkspaceWatch {}).await?;
    let is_workspace = |folder: &&Path| {
        workspaces.iter().any(|it| it.connection.is_none() && Path::new(&it.path) == *folder)
    };
    let nearest = here.ancestors().take_while(|folder| folder.starts_with(top)).find(is_workspace);
    Ok(nearest.unwrap_or(top).to_str().map(Into::into))
}

/// Starts the host unless it is running, and registers the folders. The flag is true if it was started.
pub async fn ensure_host(context: &Context, host_args: &HostArgs) -> Result<(Controller, HostInfo, bool)> {
    ensure!(context.remote.is_none(), "`start` runs a host on this machine, and takes no --host.");
    let folders: Vec<_> =
        host_args.folders.iter().map(|folder| resolve_folder(folder)).collect::<Result<_>>()?;
    // If two commands start at once, the second waits for this lock and then finds the first one's host.
    let start_lock = context.data.take_turn()?;

    let (host, started) = match context.connect().await {
        Ok(host) => (host, false),
        Err(_) => match launch(context, host_args) {
            Ok(()) => (context.connect().await?, true),
            // A host that was started some other way may have won the race.
            Err(error) => (context.connect().await.or(Err(error))?, false),
        },
    };
    drop(start_lock);
    for path in folders {
        host.ask(WorkspaceAdd { path, connection: None }).await?;
    }
    Ok((host.clone(), host.ask(HostStatus {}).await?, started))
}

/// Starts a host in the background, and blocks until it reports that it is ready or why it failed.
fn launch(context: &Context, host_args: &HostArgs) -> Result<()> {
    // A host in the background could not show the progress of a migration.
    if log::is_format_1(&log::folder(&context.data.0)) {
        open_log(&context.data.0)?;
    }
    let mut command = Command::new(binary::installed());
    command
        .args(host_args.unattended(context))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().context("Cannot start the host")?;
    let (said, mut stderr) =
        child.stdout.take().zip(child.stderr.take()).context("The host has no output")?;
    if BufReader::new(said).lines().next().is_some() {
        return Ok(());
    }
    let mut why = String::new();
    stderr.read_to_string(&mut why)?;
    let ended = child.wait()?;
    Err(match why.trim() {
        "" => anyhow!("The host ended as it started ({ended}). See {}.", context.data.trace_file().display()),
        why => anyhow!("{}", why.trim_start_matches("daymark: ")),
    })
}
