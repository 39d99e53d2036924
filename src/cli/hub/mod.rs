//! `daymark hub`: runs a hub, and administers it from its own machine.

mod audit;
mod listening;

use std::{io::Write, sync::Arc};

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::json;
use uuid::Uuid;

use super::{
    Context,
    backup::{self, BackupArgs, RestoreArgs},
    pair::qr_code,
    server::{Bound, listen, prepare_process},
    source::open_log,
};
use crate::{
    client::HubClient,
    config::{hub::HubConfig, is_loopback},
    drivers::net::Net,
    http::{self, acme::Acme},
    hub::{self, HubLog, Peers, SingleNode, cluster},
    protocol::{
        Code,
        hub::{calls::*, *},
        log::LogReport,
    },
    store::{
        self, Store,
        backup::{export::Export, restore::Role},
        folder::{DataDir, HubRendezvous},
    },
};
use listening::ServeArgs;

/// File descriptors needed beyond the hub's connections: for the log, and for the services that it calls.
const SPARE_DESCRIPTORS: u64 = 1024;

#[derive(clap::Subcommand)]
pub enum Hub {
    /// Run a hub in the foreground. The first run prints a link to set up the owner's passkey
    Serve(ServeArgs),
    /// Print a link that adds a passkey to the owner's account
    Recover,
    /// Show sign-ins, enrollments and tunnels, oldest first
    Audit,
    /// Save the accounts, machines and audit log to a file, whether or not the hub is running
    Backup(BackupArgs),
    /// Fill an empty data folder from a hub's backup
    Restore(RestoreArgs),
    /// Copy a stopped hub's accounts, machines and audit log into the empty database of [hub.cluster]
    Migrate,
}

impl Hub {
    pub async fn run(self, context: &Context) -> Result<()> {
        ensure!(context.remote.is_none(), "`hub` is for a hub on this machine, and takes no --host.");
        let data = context.data.hub();
        match self {
            Self::Serve(args) => serve(context, &data, args).await,
            Self::Recover => {
                let link = shell(&data, ShellRecover {}).await?;
                context.out.item(&json!({"url": link.url, "expires": link.expires}), describe(&link)?)
            }
            Self::Audit => audit::print(context, &data).await,
            Self::Backup(backup) => back_up(context, &data, &backup).await,
            Self::Restore(restore) => restore_from(context, &data, &restore),
            Self::Migrate => migrate(context, &data).await,
        }
    }
}

async fn serve(context: &Context, data: &DataDir, args: ServeArgs) -> Result<()> {
    let all = context.config()?;
    let net = context.net()?;
    let token = Token::new(Uuid::nil());
    let mut config = all.hub;
    let address = args.apply(&mut config)?;
    let signalled = prepare_process(config.max_connections() as u64 + SPARE_DESCRIPTORS, None)?;
    let (hub_log, peers) = open(data, &config, &net, u64::from(all.disk_reserve_mib) << 20).await?;
    let acme = (config.domain.clone())
        .map(|domain| Acme::new(domain, config.acme_directory.clone(), net.clone(), data.clone()));
    let tls = match &acme {
        Some(acme) => Some(acme.server_config()?),
        None => config.tls.as_ref().map(http::tls::from_files).transpose()?,
    };
    let Bound { listeners, address, local, mut shared } = listen(&address, tls)?;
    // Passkeys need a host name, and `localhost` works without any set-up.
    if is_loopback(&shared) {
        shared.set_host(Some("localhost"))?;
    }
    let url = config.public_url.clone().unwrap_or(shared);
    let tunnel_lifetime = config.tunnel_expiry_seconds;
    let hub = hub::Hub::start(hub_log.clone(), peers, config, net, url.clone(), token.digest()).await?;
    tokio::spawn(hub::expiry::run(hub_log, tunnel_lifetime));
    let (set_up, advice) = match hub.set_up().await {
        Ok(link) => (link.as_ref().map(|link| link.url.clone()), link.as_ref().map(describe).transpose()?),
        Err(failure) if failure.code == Code::NeedsHostName => (None, Some(failure.message)),
        Err(failure) => return Err(failure.into()),
    };
    let server = http::serve(listeners, hub.clone(), Some(url.clone()))?;
    let control = server.handle();
    let mut server = actix_web::rt::spawn(server);

    let mut pending = "";
    if let Some(acme) = acme {
        if !acme.has_certificate() {
            pending = "\nIt is getting its certificate, and browsers can connect once it reports that below.";
        }
        tokio::spawn(acme.keep_renewed());
    }

    data.keep(&HubRendezvous { url: local, token })?;
    let url = url.as_str().trim_end_matches('/');
    let _ = context.out.item(
        &json!({"pid": std::process::id(), "url": url, "listen": address, "setup": set_up}),
        format!("The hub is running at {url}. Ctrl-C stops it.{pending}\n\n{}", advice.unwrap_or_default())
            .trim_end(),
    );
    let ended = tokio::select! {
        () = signalled => Ok(()),
        failed = &mut server => Err(anyhow!("The HTTP server stopped: {failed:?}")),
    };
    hub.stop().await;
    control.stop(false).await;
    data.discard::<HubRendezvous>().and(ended)
}

/// Opens the hub's log, and joins its cluster if it has one.
async fn open(
    data: &DataDir,
    config: &HubConfig,
    net: &Net,
    reserve: u64,
) -> Result<(Arc<dyn HubLog>, Arc<dyn Peers>)> {
    let Some(services) = &config.cluster else {
        let store = Store::start(open_log(&data.0)?, reserve)?;
        return Ok((Arc::new(store), Arc::new(SingleNode)));
    };
    let (hub_log, peers) = cluster::join(services, net).await?;
    ensure!(
        config.public_url.is_some(),
        "The nodes of a cluster share one address. Set hub.public_url to it."
    );
    ensure!(
        !Store::exists(&data.0) || hub_log.page(0).await?.1.is_some(),
        "The database is empty, and {} holds a hub's accounts. Move them in with `daymark hub migrate`, or start afresh with another --data-dir.",
        data.0.display()
    );
    Ok((hub_log, peers))
}

async fn migrate(context: &Context, data: &DataDir) -> Result<()> {
    let services =
        context.config()?.hub.cluster.context("The config has no [hub.cluster] to move the hub into.")?;
    check_used(context, data)?;
    let events = cluster::migrate(&Store::open(&data.0, 0)?, &services, &context.net()?).await?;
    let done = format!("Copied {events} events into PostgreSQL. Start the nodes with `daymark hub serve`.");
    context.out.item(&json!({"events": events}), done)
}

async fn back_up(context: &Context, data: &DataDir, backup: &BackupArgs) -> Result<()> {
    ensure!(
        context.config()?.hub.cluster.is_none(),
        "A cluster's log is in PostgreSQL. Back it up there, with a tool such as pg_dump."
    );
    check_used(context, data)?;
    let mut draft = backup.begin()?;
    let report = match Store::open(&data.0, 0) {
        // Only one process can open the log, so ask the running hub for the export.
        Err(store::Error::Locked(_)) => export_running(data, draft.writer()).await?,
        opened => export_stopped(&opened?, draft.writer()).await?,
    };
    backup.finish(context, draft, &report, "")
}

async fn export_running(data: &DataDir, to: &mut dyn Write) -> Result<LogReport> {
    let mut export = None;
    loop {
        let piece = shell(data, ShellExport { export }).await?;
        to.write_all(piece.lines.as_bytes())?;
        if let Some(report) = piece.report {
            return Ok(report);
        }
        export = Some(piece.export);
    }
}

async fn export_stopped(store: &Store, to: &mut dyn Write) -> Result<LogReport> {
    let mut export = Export::new(store, false, None).await?;
    while let Some(piece) = export.next().await? {
        to.write_all(&piece)?;
    }
    Ok(export.report())
}

fn restore_from(context: &Context, data: &DataDir, restore: &RestoreArgs) -> Result<()> {
    let restored = restore.run(data, Role::Hub)?;
    let mut lines = backup::describe(&restored);
    lines.push(
        "Every sign-in has ended. Passkeys and machines that were removed since the backup are back: remove them again."
            .into(),
    );
    let summary = json!({"events": restored.events, "made": restored.made, "faults": restored.faults});
    context.out.item(&summary, lines.join("\n"))
}

fn check_used(context: &Context, data: &DataDir) -> Result<()> {
    ensure!(Store::exists(&data.0), "No hub has run on {}. Pass its --data-dir.", context.data.0.display());
    Ok(())
}

fn describe(PasskeyLink { url, .. }: &PasskeyLink) -> Result<String> {
    Ok(format!(
        "Open this link to add the owner's passkey. It works once, for 10 minutes.\n\n  {url}\n\n{}",
        qr_code(url)?
    ))
}

/// Makes a `shell` call to the hub that runs on this data folder.
async fn shell<C: HubCall>(data: &DataDir, call: C) -> Result<C::Output> {
    let absent = || format!("No hub is running on {}. Start it with `daymark hub serve`.", data.0.display());
    let HubRendezvous { url, token } = data.load()?.with_context(absent)?;
    match (HubClient { net: &Net::default(), url: &url, token: Some(token) }).call(call).await {
        Err(failure) if failure.code == Code::Disconnected => Err(anyhow!(absent())),
        answer => Ok(answer?),
    }
}
