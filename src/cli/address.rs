//! Paths on a machine that the host reaches over SSH, which are written `NAME:/path` or `NAME:~/path`.

use anyhow::{Context, Result};

use crate::{
    client::Controller,
    config::ssh::is_name,
    protocol::{admin::Workspace, methods::HostBrowse},
};

/// Splits an address into its connection, if it names one, and its path.
pub fn split(address: &str) -> (Option<&str>, &str) {
    match address.split_once(':') {
        Some((name, path)) if is_name(name) && path.starts_with(['/', '~']) => (Some(name), path),
        _ => (None, address),
    }
}

/// Replaces a leading `~` in `path` with the home folder on the connection's machine.
pub async fn expand(host: &Controller, connection: Option<&str>, path: &str) -> Result<String> {
    let Some((name, rest)) = connection.zip(path.strip_prefix('~')) else { return Ok(path.into()) };
    let home = host.ask(HostBrowse { path: None, connection: Some(name.into()) }).await;
    Ok(home.with_context(|| format!("Cannot tell where ~ is on {name}, so give the whole path"))?.path + rest)
}

pub fn of(Workspace { connection, path, .. }: &Workspace) -> String {
    connection.as_ref().map_or(path.clone(), |name| format!("{name}:{path}"))
}
