//! `daymark device`: lists devices, answers their requests for access, and changes or revokes their grants.

use std::{
    collections::BTreeSet,
    io::{IsTerminal, stdin},
};

use anyhow::{Context as _, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::{Context, context::by_prefix, output::printable};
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
        /// The device's id, or a prefix of it
        id: String,
        #[command(flatten)]
        grant: GrantArgs,
        /// Give the device access to all workspaces
        #[arg(long, conflicts_with = "workspace")]
        all_workspaces: bool,
    },
    /// Take away all of a device's access, and block its queued messages
    Revoke {
        /// The device's id, or a prefix of it
        id: String,
    },
    /// List the pending requests for access, each with its fingerprint
    Requests,
    /// Approve a request for access, after comparing fingerprints
    Approve {
        /// The device's id, or a prefix of it [default: the only pending request]
        id: Option<String>,
        #[command(flatten)]
        grant: GrantArgs,
        /// The words that the device shows. Without this, you are asked to compare them
        #[arg(long, value_name = "WORDS")]
        fingerprint: Option<String>,
    },
    /// Deny a request for access
    Deny {
        /// The device's id, or a prefix of it [default: the only pending request]
        id: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct GrantArgs {
    /// What the device may do
    #[arg(long, value_delimiter = ',', value_name = "A,B", value_parser = scope_parser())]
    scope: Vec<Scope>,
    /// Limit the device to this workspace (may be repeated)
    #[arg(long, value_name = "FOLDER")]
    workspace: Vec<String>,
}

fn scope_parser() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(<Scope as strum::VariantNames>::VARIANTS).try_map(|name| name.parse::<Scope>())
}

impl GrantArgs {
    /// The grant for a new device. The default is full access.
    pub async fn for_new_device(self, context: &Context, host: &Controller) -> Result<Grant> {
        let mut everything = Grant::everything();
        // An admin could lift its own limit to some workspaces, so that scope must be requested explicitly.
        if !self.workspace.is_empty() {
            everything.scopes.remove(&Scope::Admin);
        }
        self.apply(everything, context, host).await
    }

    /// Returns `grant` with the scopes and workspaces replaced, where the options give them.
    async fn apply(self, mut grant: Grant, context: &Context, host: &Controller) -> Result<Grant> {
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
        let host = context.connect().await?;
        let out = &context.out;
        let admin::Devices { devices, requests, .. } = host.ask(DeviceWatch {}).await?;
        let asking = |prefix: Option<String>| match (prefix, &requests[..]) {
            (None, [only]) => Ok(only),
            (None, []) => bail!("No device is asking for access."),
            (None, _) => {
                bail!("Several devices are asking for access. Give an id from `daymark device requests`.")
            }
            (Some(prefix), _) => {
                let id = by_prefix(requests.iter().map(|it| it.id), &prefix, "request", "device requests")?;
                requests.iter().find(|it| it.id == id).context("no such request")
            }
        };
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
            Self::Requests => {
                out.table(&requests, "No device is asking for access.", ["ID", "NAME", "FINGERPRINT"], |it| {
                    [format!("{:.12}", it.id), it.name.clone(), it.fingerprint.clone()]
                })
            }
            Self::Approve { id, grant, fingerprint } => {
                let request = asking(id)?;
                let grant = grant.for_new_device(context, &host).await?;
                compare(request, &grant, fingerprint)?;
                host.ask(DeviceApprove { device: request.id, grant: grant.clone() }).await?;
                let done = format!("{} now has: {}.", request.name, scopes(&grant));
                out.item(&json!({"id": request.id, "scopes": grant.scopes}), done)
            }
            Self::Deny { id } => {
                let request = asking(id)?;
                host.ask(DeviceDeny { device: request.id }).await?;
                out.item(&json!({"id": request.id, "scopes": []}), format!("{} is refused.", request.name))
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

fn compare(request: &admin::AccessRequest, grant: &Grant, given: Option<String>) -> Result<()> {
    let admin::AccessRequest { name, fingerprint, .. } = request;
    let same = match given {
        Some(words) => words.to_lowercase().split_whitespace().eq(fingerprint.split(' ')),
        None if stdin().is_terminal() => {
            let name = printable(name);
            let warning = warning(grant);
            eprint!(
                "{name} asks for access.\n\n  {fingerprint}\n\n{warning}Does it show exactly these words? [y/N] "
            );
            stdin()
                .lines()
                .next()
                .transpose()?
                .is_some_and(|it| ["y", "yes"].contains(&&*it.trim().to_lowercase()))
        }
        None => bail!("Give the words that the device shows as --fingerprint, or run this in a terminal."),
    };
    ensure!(
        same,
        "The device is not approved. If its words differ, someone may stand between it and this host."
    );
    Ok(())
}

pub fn scopes(grant: &Grant) -> String {
    grant.scopes.iter().map(Scope::to_string).collect::<Vec<_>>().join(",")
}

/// A warning for a grant that gives more access than its scopes suggest. Empty for other grants.
pub fn warning(grant: &Grant) -> &'static str {
    if [Scope::Agent, Scope::Terminal, Scope::Admin].iter().any(|scope| grant.scopes.contains(scope)) {
        "That device can run commands, which amounts to your whole account on the host.\n"
    } else if grant.scopes.contains(&Scope::Write) {
        "That device can write files, which can lead to running commands as you on the host.\n"
    } else {
        ""
    }
}
