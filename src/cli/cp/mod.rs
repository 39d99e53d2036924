//! `daymark cp`: copies one file to or from the host, and resumes after a lost connection.

mod download;
mod upload;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use serde_json::json;

use super::{Context, address, progress::CopyProgress};
use crate::{
    client::Controller,
    events::WorkspaceId,
    protocol::{Code, files::FileKind, methods::*},
};

#[derive(clap::Args)]
#[command(
    after_help = "A lost connection is retried, and running the command again resumes the copy. Ctrl-C cancels."
)]
pub struct Cp {
    /// The source: a local file, :/absolute/path on the host, or NAME:/absolute/path in a workspace over SSH
    from: String,
    /// The target, in the same form. It may be a folder to copy into
    to: String,
    /// Overwrite the target if it exists
    #[arg(short, long, visible_alias = "overwrite")]
    force: bool,
}

/// An upload or a download, which can be retried on a new tunnel.
trait Transfer {
    async fn attempt(&mut self, host: &Controller, progress: &mut CopyProgress) -> Result<()>;
    async fn cancel(&mut self, host: &Controller) -> Result<()>;
}

/// A file on the host.
struct Remote {
    workspace: WorkspaceId,
    path: String,
}

impl Cp {
    pub async fn run(self, context: &Context) -> Result<()> {
        let host = context.connect().await?;
        let name = |path: &str| {
            Path::new(path)
                .file_name()
                .and_then(|name| name.to_str())
                .map(String::from)
                .with_context(|| format!("{path} names no file."))
        };
        let bytes = match (parse_remote(&self.from), parse_remote(&self.to)) {
            (None, Some((connection, to))) => {
                let mut remote = locate(context, &host, connection, to).await?;
                let there =
                    host.ask(FileStat { workspace: remote.workspace, path: remote.path.clone() }).await;
                if to.ends_with('/') || there.is_ok_and(|it| it.kind == FileKind::Folder) {
                    remote.path = Path::new(&remote.path).join(name(&self.from)?).display().to_string();
                }
                copy(upload::Upload::new(self.from.as_ref(), remote, self.force)?, context, host).await?
            }
            (Some((connection, from)), None) => {
                let remote = locate(context, &host, connection, from).await?;
                let mut target = PathBuf::from(&self.to);
                if self.to.ends_with('/') || target.is_dir() {
                    target.push(name(from)?);
                }
                copy(download::Download::new(remote, target, self.force)?, context, host).await?
            }
            _ => bail!(
                "Exactly one of the two paths must be on the host, written as :/absolute/path or, over SSH, NAME:/absolute/path."
            ),
        };
        if context.out.json {
            context.out.item(&json!({"from": self.from, "to": self.to, "size": bytes}), "")
        } else {
            Ok(())
        }
    }
}

/// Splits a path on the host into its connection and path. Returns `None` for a local file.
fn parse_remote(path: &str) -> Option<(Option<&str>, &str)> {
    match address::split(path) {
        (None, path) => Some((None, path.strip_prefix(':')?)),
        remote => Some(remote),
    }
}

/// Runs the copy, reconnecting as needed, and returns the file's size.
async fn copy(mut transfer: impl Transfer, context: &Context, mut host: Controller) -> Result<u64> {
    let mut progress = CopyProgress::default();
    let persist = async {
        loop {
            let _watch = host.watch_silence();
            let Err(error) = transfer.attempt(&host, &mut progress).await else { break };
            host = context.reconnect(error).await.map_err(|error| {
                match error.downcast_ref::<crate::client::Error>() {
                    Some(refusal) if refusal.0.code == Code::Exists => {
                        anyhow::anyhow!("{refusal} Pass --force to overwrite it.")
                    }
                    _ => error,
                }
            })?;
        }
        anyhow::Ok(())
    };
    tokio::select! {
        done = persist => done.map(|()| progress.total()),
        _ = tokio::signal::ctrl_c() => {
            transfer.cancel(&host).await.context("Stopped, but the copy could not be cancelled")?;
            bail!("Cancelled. The target is untouched.")
        }
    }
}

/// Finds the innermost workspace that contains an absolute path on the host or on one of its connections.
async fn locate(
    context: &Context,
    host: &Controller,
    connection: Option<&str>,
    path: &str,
) -> Result<Remote> {
    let path = &address::expand(host, connection, path).await?;
    let is_here = context.remote.is_none() && connection.is_none();
    // Workspaces are registered by their real paths. On this machine, symbolic links to them can be resolved.
    let real = |above: &Path| is_here.then(|| above.canonicalize().ok()).flatten();
    let mut workspaces = host.ask(WorkspaceWatch {}).await?;
    workspaces.retain(|it| it.connection.as_deref() == connection);
    let within = |above: &Path| {
        let workspace = workspaces.iter().find(|it| {
            Path::new(&it.path) == above || real(above).is_some_and(|real| real == Path::new(&it.path))
        })?;
        Some(Remote {
            workspace: workspace.id,
            path: Path::new(path).strip_prefix(above).ok()?.to_str()?.into(),
        })
    };
    let found = Path::new(path).ancestors().filter(|above| above.is_absolute()).find_map(within);
    found.with_context(|| format!("{path} is not an absolute path in a workspace that this device can use. See `daymark workspace list`."))
}
