//! `daymark hub audit`: prints the audit log of a running hub, a stopped hub or a cluster.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;

use super::{check_used, shell};
use crate::{
    cli::Context,
    hub::{HubLog, audit, cluster},
    protocol::hub::{AuditEntry, Audited, calls::ShellAudit},
    store::{self, Store, folder::DataDir},
};

pub async fn print(context: &Context, data: &DataDir) -> Result<()> {
    let hub_log: Option<Arc<dyn HubLog>> = match context.config()?.hub.cluster {
        Some(services) => Some(cluster::hub_log(&services, &context.net()?).await?),
        None => match check_used(context, data).map(|()| Store::open(&data.0, 0))? {
            // Only one process can open the log, so ask the running hub for the entries.
            Err(store::Error::Locked(_)) => None,
            opened => Some(Arc::new(opened?)),
        },
    };
    let mut next = Some(0);
    let mut names = HashMap::new();
    while let Some(after) = next {
        let page = match &hub_log {
            Some(hub_log) => audit::page(&**hub_log, after).await?,
            None => shell(data, ShellAudit { after }).await?,
        };
        page.entries.iter().try_for_each(|entry| context.out.item(entry, line(entry, &mut names)))?;
        next = page.next;
    }
    Ok(())
}

/// Formats one entry. `names` maps the ids of the accounts, sign-ins and hosts seen so far to their names.
fn line(AuditEntry { time, account, what, .. }: &AuditEntry, names: &mut HashMap<String, String>) -> String {
    use Audited::*;
    names.extend(match what {
        AccountCreated { name, .. } | AccountRenamed { name } => Some((account.to_string(), name.clone())),
        SignedIn { session, device, .. } => Some((session.to_string(), device.clone())),
        Enrolled { host, name } => Some((host.to_string(), name.clone())),
        _ => None,
    });
    let name = |id: &dyn ToString| names.get(&id.to_string()).cloned().unwrap_or_else(|| id.to_string());
    let text = match what {
        AccountCreated { method, .. } => format!("account created ({method})"),
        AccountRenamed { .. } => "account renamed".into(),
        SignedIn { device, method, .. } => format!("signed in on {device} ({method})"),
        SignedOut { session } => format!("signed out on {}", name(session)),
        PasskeyLinkMade { session } => {
            format!("passkey link made on {}", session.map_or("the hub's shell".into(), |it| name(&it)))
        }
        PasskeyAdded { device } => format!("passkey added on {device}"),
        PasskeyRemoved => "passkey removed".into(),
        Enrolled { host, .. } => format!("enrolled {}", name(host)),
        Enabled { host } => format!("enabled {}", name(host)),
        Disabled { host } => format!("disabled {}", name(host)),
        Revoked { host } => format!("revoked {}", name(host)),
        TunnelOpened { host, session, .. } => {
            format!("tunnel opened from {} to {}", name(session), name(host))
        }
        TunnelClosed { host, by, code, reason, .. } => {
            format!("tunnel to {} closed by the {by} ({code}). {reason}", name(host))
        }
    };
    format!("{}  {}  {text}", time.with_timezone(&chrono::Local).format("%F %T"), name(account))
}
