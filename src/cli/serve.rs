//! `daymark serve`: runs the host in this process, until it stops or restarts.

use std::{ffi::OsString, fs::File, net::Ipv4Addr, os::unix::process::CommandExt, path::PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::json;
use uuid::Uuid;

use super::{
    Context, pair,
    server::{Bound, listen, prepare_process},
    source::open_log,
};
use crate::{
    config,
    drivers::{binary, folders::resolve_folder, inherited},
    events::access::Grant,
    host::{Host, Setup, Stop},
    http,
    store::{Store, folder::Rendezvous},
};

/// The limit on open files. Each tunnel and each agent needs a few, and the default is only 256 or 1,024.
/// macOS allows no more than this.
const DESCRIPTORS: u64 = 10_240;

/// Where a host listens, and the folders that it works in.
#[derive(clap::Args)]
pub struct HostArgs {
    /// The address and port to listen on [default: 127.0.0.1:7433]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// Listen on the local network too, and link to this machine's address there
    #[arg(long)]
    pub lan: bool,
    /// Folders to register as workspaces
    #[arg(value_name = "FOLDER")]
    pub folders: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    host_args: HostArgs,
    /// Detach from the terminal, print no invitation, and write traces to the data folder
    #[arg(long)]
    unattended: bool,
}

impl HostArgs {
    /// The arguments that run the same host again, from any working folder.
    fn arguments(&self, context: &Context) -> Vec<OsString> {
        let mut arguments = vec!["serve".into(), "--data-dir".into(), context.data.0.clone().into()];
        arguments.extend(context.config.iter().flat_map(|file| ["--config".into(), file.into()]));
        arguments.extend(self.listen.iter().map(|address| format!("--listen={address}").into()));
        arguments.extend(self.lan.then(|| "--lan".into()));
        arguments
    }

    pub fn unattended(&self, context: &Context) -> Vec<OsString> {
        [self.arguments(context), vec!["--unattended".into()]].concat()
    }
}

impl Serve {
    pub async fn run(self, context: &Context) -> Result<()> {
        ensure!(context.remote.is_none(), "`serve` runs a host on this machine, and takes no --host.");
        if self.unattended {
            // This fails under a service manager, which has already started a new session.
            let _ = rustix::process::setsid();
        }
        let signalled = prepare_process(DESCRIPTORS, self.unattended.then(|| context.data.trace_file()))?;
        if let Err(error) = inherited::reap_children() {
            tracing::warn!("cannot watch the last host's children: {error}");
        }
        let served = self.serve(context, signalled).await;
        served.inspect_err(|error| {
            if self.unattended {
                tracing::error!("{error:#}")
            }
        })
    }

    async fn serve(&self, context: &Context, signalled: impl Future<Output = ()>) -> Result<()> {
        let config = context.config()?;
        let HostArgs { listen: chosen, lan, folders } = &self.host_args;
        folders.iter().try_for_each(|folder| resolve_folder(folder).map(drop))?;
        binary::locate();

        let store = Store::start(open_log(&context.data.0)?, u64::from(config.disk_reserve_mib) << 20)?;
        let usual = if *lan { (Ipv4Addr::UNSPECIFIED, config.listen.port()).into() } else { config.listen };
        let Bound { listeners, address, local, shared } = listen(
            &chosen.clone().unwrap_or(usual.to_string()),
            config.tls.as_ref().map(http::tls::from_files).transpose()?,
        )?;
        // A service may start before the network is up. It must still start, for use on this machine.
        ensure!(
            !(*lan && config::is_loopback(&shared)) || (self.unattended && address.ip().is_unspecified()),
            "With --lan, a phone could not reach {address}: it is loopback, or this machine is on no network."
        );
        // A restart keeps an address from --listen or a randomly assigned port. Otherwise it uses the
        // config's.
        let pinned = (chosen.is_some() || config.listen.port() == 0).then(|| address.to_string());
        let url = config.public_url.clone().filter(|_| !lan).unwrap_or(shared);
        let (keys, owner) = context.data.keys()?;
        let rendezvous = Rendezvous {
            pid: std::process::id(),
            machine: gethostname::gethostname().to_string_lossy().into_owned(),
            url: local.clone(),
            host: keys.public,
            token: Uuid::new_v4(),
        };

        let config_files = context
            .config
            .iter()
            .cloned()
            .chain(config::default_file())
            .chain(config.tls.iter().map(|tls| tls.key.clone()))
            .map(std::path::absolute)
            .collect::<Result<_, _>>()?;
        let data_dir = context.data.0.canonicalize()?;
        let public_url = config.public_url.clone();
        let host = Host::start(Setup {
            store: store.clone(),
            config,
            keys,
            owner: owner.public,
            url: url.clone(),
            local,
            listen: address,
            data_dir,
            config_files,
            chosen_config: context.config.clone(),
        })
        .await?;
        let mut workspaces = String::new();
        for folder in folders {
            workspaces += &format!("Workspace: {}\n", host.add_workspace(folder).await?.path);
        }
        let server = http::serve(listeners, host.clone(), public_url)?;
        let control = server.handle();
        let mut server = actix_web::rt::spawn(server);

        let shown = url.as_str().trim_end_matches('/');
        // Errors in printing are ignored: the host keeps running even if its output is closed.
        if self.unattended {
            context.data.announce(&rendezvous)?;
            tracing::info!("running at {shown}");
            let _ = context.out.item(
                &json!({"pid": rendezvous.pid, "url": shown}),
                format!("Daymark is running at {shown}."),
            );
            let nowhere = File::options().write(true).open("/dev/null")?;
            rustix::stdio::dup2_stdout(&nowhere).and_then(|()| rustix::stdio::dup2_stderr(&nowhere))?;
        } else {
            let grant = Grant::everything();
            let invitation = host.invite(grant.clone(), owner.public, url.clone()).await?;
            let how = pair::describe(&invitation, &grant)?;
            context.data.announce(&rendezvous)?;
            let ready = json!({"pid": rendezvous.pid, "url": shown, "invitation": invitation.url});
            let _ = context.out.item(
                &ready,
                format!("Daymark is running at {shown}. Ctrl-C stops it.\n{workspaces}\n{how}"),
            );
        }

        let ended = tokio::select! {
            () = signalled => Ok(Stop::ForGood),
            stop = host.stop_requested() => Ok(stop),
            failed = &mut server => Err(anyhow!("The HTTP server stopped: {failed:?}")),
        };
        tracing::info!("stopping");
        host.stop(*ended.as_ref().unwrap_or(&Stop::ToRestart)).await;
        control.stop(false).await;
        store.close().await;
        context.data.withdraw(&rendezvous)?;
        if ended? == Stop::ForGood {
            return Ok(());
        }
        // The next host replaces this process with `exec`, so that a service manager sees no exit.
        let host_args = HostArgs { listen: pinned, lan: *lan, folders: Vec::new() };
        let mut next = std::process::Command::new(binary::installed());
        next.args(if self.unattended { host_args.unattended(context) } else { host_args.arguments(context) });
        Err(next.args(context.out.json.then_some("--json")).exec()).context("Cannot restart")
    }
}
