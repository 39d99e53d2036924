//! The audit log: a hub's events, without their digests and credentials.

use super::{Hub, HubLog, routes::ForShell};
use crate::{
    events::{AccountId, HubKind, Owner, account, relay},
    protocol::{
        Failure,
        hub::{calls::*, *},
    },
    store::{Recorded, Result},
};

/// Returns a page of the entries after a position. The last page has no `next`.
pub async fn page(hub_log: &dyn HubLog, after: u64) -> Result<AuditPage> {
    let (events, next) = hub_log.page(after).await?;
    let entries = events.iter().filter_map(|recorded| entry(recorded).transpose()).collect::<Result<_>>()?;
    Ok(AuditPage { entries, next })
}

fn entry(recorded: &Recorded) -> Result<Option<AuditEntry>> {
    use account::Event::*;
    let mut account = AccountId(recorded.stream.id);
    let Owner::Hub(kind) = recorded.stream.kind.owner() else { return Ok(None) };
    let what = match kind {
        HubKind::Account => match recorded.event()? {
            AccountCreated { method, name } => Audited::AccountCreated { method, name },
            AccountRenamed { name } => Audited::AccountRenamed { name },
            SignedIn { id, device, method, .. } => Audited::SignedIn { session: id, device, method },
            SignedOut { id } => Audited::SignedOut { session: id },
            LinkMade { by, .. } => Audited::PasskeyLinkMade { session: by },
            PasskeyAdded { device, .. } => Audited::PasskeyAdded { device },
            PasskeyUpdated { .. } => return Ok(None),
            PasskeyRemoved { .. } => Audited::PasskeyRemoved,
            MachineEnrolled { host, name, .. } => Audited::Enrolled { host, name },
            MachineEnabled { host } => Audited::Enabled { host },
            MachineDisabled { host } => Audited::Disabled { host },
            MachineRevoked { host } => Audited::Revoked { host },
        },
        HubKind::Relay => match (recorded.event()?, recorded.stream.id) {
            (relay::Event::TicketIssued { .. }, _) => return Ok(None),
            (relay::Event::RelayOpened { route }, tunnel) => {
                account = route.account;
                Audited::TunnelOpened { tunnel, host: route.host, session: route.session }
            }
            (relay::Event::RelayClosed { route, by, code, reason }, tunnel) => {
                account = route.account;
                Audited::TunnelClosed { tunnel, host: route.host, by, code, reason }
            }
        },
    };
    Ok(Some(AuditEntry { position: recorded.position, time: recorded.time, account, what }))
}

impl ForShell for ShellAudit {
    async fn answer(self, hub: &Hub) -> Result<AuditPage, Failure> {
        Ok(page(&*hub.hub_log, self.after).await?)
    }
}
