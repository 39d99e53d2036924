//! `daymark device`

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::{Context, context::by_prefix};
use crate::{
    client::Controller,
    events::access::{Grant, Scope},
    protocol::{admin, methods::*},
};

#[derive(clap::Subcommand)]
pub enum Device {
    /// List the paired devices
    List,
    /// Replace a device's scopes, its workspaces, or both
    #[command(group = clap::ArgGroup::new("change").args(["scope", "workspace", "all_workspaces"]).required(true).multiple(true))]
    Grant {
        /// The device's id, or the beginning of it
        id: String,
        #[command(flatten)]
        grant: GrantArgs,
        /// Lift a limit to some workspaces
        #[arg(long, conflicts_with = "workspace")]
        all_workspaces: bool,
    },
    /// Take away all of a device's access, and block its queued messages
    Revoke {
        /// The device's id, or the beginning of it
        id: String,
    },
}

#[derive(clap::Args)]
pub struct GrantArgs {
    /// What the device may do
    #[arg(long, value_delimiter = ',', value_name = "A,B", value_parser = scope_parser())]
    scope: Vec<Scope>,
    /// Limit it to this workspace (may be repeated)
    #[arg(long, value_name = "FOLDER")]
    pub workspace: Vec<String>,
}

fn scope_parser() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(<Scope as strum::VariantNames>::VARIANTS).try_map(|name| name.parse::<Scope>())
}

impl GrantArgs {
    /// `grant`, with the parts that were given replaced.
    pub async fn apply(self, mut grant: Grant, context: &Context, host: &Controller) -> Result<Grant> {
        if !self.scope.is_empty() {
            grant.scopes = self.scope.into_iter().collect();
        }
        if !self.workspace.is_empty() {
            let ids = grant.workspaces.insert(BTreeSet::new());
            for folder in &self.workspace {
                ids.insert(context.workspace(host, folder).await?.id);
            }
        }
        Ok(grant)
    }
}

impl Device {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (host, out) = (context.connect().await?, &context.out);
        let devices = host.ask(DeviceWatch {}).await?.devices;
        let find = |prefix: &str| {
            let id = by_prefix(devices.iter().map(|device| device.id), prefix, "device", "device list")?;
            devices.iter().find(|device| device.id == id).cloned().context("no such device")
        };
        match self {
            Self::List => out.table(&devices, "", ["ID", "NAME", "STATE", "SCOPES", "WORKSPACES"], |it| {
                let workspaces =
                    it.grant.workspaces.as_ref().map_or("all".into(), |some| some.len().to_string());
                let state = if it.online { "online" } else { "offline" };
                [format!("{:.12}", it.id), it.name.clone(), state.into(), scopes(&it.grant), workspaces]
            }),
            Self::Grant { id, grant, all_workspaces } => {
                let mut device = find(&id)?;
                device.grant.workspaces.take_if(|_| all_workspaces);
                let grant = grant.apply(device.grant, context, &host).await?;
                host.ask(DeviceGrant { device: device.id, grant: grant.clone() }).await?;
                let done = format!("{} now has: {}.\n{}", device.name, scopes(&grant), warning(&grant));
                out.item(&admin::Device { grant, ..device }, done.trim_end())
            }
            Self::Revoke { id } => {
                let device = find(&id)?;
                host.ask(DeviceRevoke { device: device.id }).await?;
                out.item(
                    &json!({"id": device.id, "scopes": [], "online": false}),
                    format!("{} is revoked.", device.name),
                )
            }
        }
    }
}

pub fn scopes(grant: &Grant) -> String {
    grant.scopes.iter().map(Scope::to_string).collect::<Vec<_>>().join(",")
}

/// A line on what a grant really amounts to, where that is more than it seems.
pub fn warning(grant: &Grant) -> &'static str {
    if [Scope::Agent, Scope::Terminal, Scope::Admin].iter().any(|scope| grant.scopes.contains(scope)) {
        "That device can run commands, which amounts to your whole account on the host.\n"
    } else if grant.scopes.contains(&Scope::Write) {
        "That device can write files, which can lead to running commands as you on the host.\n"
    } else {
        ""
    }
}
