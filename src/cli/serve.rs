//! `daymark serve`

use std::{net::SocketAddr, os::unix::process::CommandExt, path::PathBuf, sync::LazyLock};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use uuid::Uuid;

use super::{
    Context, pair,
    server::{Bound, listen, prepare_process},
};
use crate::{
    actors::{Host, Setup, Stop},
    config,
    drivers::{folders::resolve_folder, keeper},
    events::{InvitationId, access::Grant},
    http,
    store::{Cause, Store, folder::Rendezvous},
};

/// Each tunnel and each agent takes a few, and the usual limit is 256 or 1,024. macOS allows no more than this.
const DESCRIPTORS: u64 = 10_240;

#[derive(clap::Args)]
pub struct Serve {
    /// The address and port to listen on [default: 127.0.0.1:7433]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Folders to register as workspaces
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
}

impl Serve {
    pub async fn run(self, context: &Context) -> Result<()> {
        ensure!(context.remote.is_none(), "`serve` runs a host on this machine, and takes no --host.");
        let config = context.config()?;
        self.folders.iter().try_for_each(|folder| resolve_folder(folder).map(drop))?;
        let signalled = prepare_process(DESCRIPTORS)?;
        LazyLock::force(&keeper::OWN_BINARY);

        let store = Store::open(&context.data.0, u64::from(config.disk_reserve_mib) << 20)?;
        store.is_whole()?;
        let Bound { listeners, address, local, shared } =
            listen(&self.listen.clone().unwrap_or(config.listen.to_string()), config.tls.as_ref())?;
        // A restart keeps a port that was left to chance, and otherwise reads the config afresh.
        let pinned = (self.listen.is_some() || config.listen.port() == 0).then_some(address);
        let (url, (keys, owner)) = (config.public_url.clone().unwrap_or(shared), context.data.keys()?);
        let rendezvous = Rendezvous {
            pid: std::process::id(),
            url: local.clone(),
            host: keys.public,
            token: Uuid::new_v4(),
        };

        let config_files = context
            .config
            .iter()
            .cloned()
            .chain(config::usual_file())
            .chain(config.tls.iter().map(|tls| tls.key.clone()))
            .map(std::path::absolute)
            .collect::<Result<_, _>>()?;
        let (data_dir, public_url) = (context.data.0.canonicalize()?, config.public_url.clone());
        let host = Host::start(Setup {
            store,
            config,
            keys,
            owner: owner.public,
            url: url.clone(),
            local,
            port: address.port(),
            data_dir,
            config_files,
        })
        .await?;
        let mut workspaces = String::new();
        for folder in &self.folders {
            workspaces +=
                &format!("Workspace: {}\n", host.register(folder, None, Cause::default()).await?.path);
        }
        let invitation = host
            .invite(
                InvitationId(Uuid::new_v4()),
                Grant::everything(),
                owner.public,
                url.clone(),
                Cause::default(),
            )
            .await?;
        let server = http::serve(listeners, host.clone(), public_url)?;
        let (control, mut server) = (server.handle(), actix_web::rt::spawn(server));

        context.data.announce(&rendezvous)?;
        let url = url.as_str().trim_end_matches('/');
        let ready = json!({"pid": rendezvous.pid, "url": url, "invitation": invitation.url});
        let welcome = format!(
            "Daymark is running at {url}. Ctrl-C stops it.\n{workspaces}\n{}",
            pair::describe(&invitation, &Grant::everything())?
        );
        // A host whose output is closed is still a host.
        let _ = context.out.item(&ready, welcome);

        let ended = tokio::select! {
            () = signalled => Ok(Stop::ForGood),
            stop = host.told_to_stop.wait() => Ok(*stop),
            failed = &mut server => Err(anyhow!("The HTTP server stopped: {failed:?}")),
        };
        tracing::info!("stopping");
        host.stop(*ended.as_ref().unwrap_or(&Stop::ToRestart)).await;
        control.stop(false).await;
        context.data.withdraw(&rendezvous)?;
        if ended? == Stop::ToRestart { Err(become_next_host(context, pinned)) } else { Ok(()) }
    }
}

/// Replaces this process, so that whatever watches over it sees no end. Returns only if it cannot.
fn become_next_host(context: &Context, listen: Option<SocketAddr>) -> anyhow::Error {
    let mut next = std::process::Command::new(&*keeper::OWN_BINARY);
    next.arg("serve").arg("--data-dir").arg(&context.data.0).args(context.out.json.then_some("--json"));
    next.args(listen.map(|address| format!("--listen={address}")));
    next.args(context.config.iter().flat_map(|file| ["--config".as_ref(), file.as_os_str()]));
    anyhow::Error::new(next.exec()).context("Cannot restart")
}
