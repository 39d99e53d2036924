//! The audit log: a hub's events, without their digests and credentials.

use super::{Hub, routes::ForShell};
use crate::{
    events::{AccountId, Kind, account, relay},
    protocol::{
        Failure,
        hub::{calls::*, *},
    },
    store::{Recorded, Result, Store, scan::Scan},
};

/// Positions that one page covers.
const PAGE: u64 = 1024;

/// Some of the entries after a position. The last page has no `next`.
pub async fn page(store: &Store, after: u64) -> Result<AuditPage> {
    let end = store.read(|view| view.position()).await?.min(after.saturating_add(PAGE));
    let (mut scan, mut entries) = (Scan::new(store, None, after, end), Vec::new());
    while let Some(recorded) = scan.next().await? {
        entries.extend(entry(&recorded)?);
    }
    scan.faults.report(0, 0).check()?;
    Ok(AuditPage { entries, next: (end > after).then_some(end) })
}

fn entry(recorded: &Recorded) -> Result<Option<AuditEntry>> {
    use account::Event::*;
    let mut account = AccountId(recorded.stream.id);
    let what = match recorded.stream.kind {
        Kind::Account => match recorded.event()? {
            AccountCreated { method, name } => Audited::AccountCreated { method, name },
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
        Kind::Relay => match (recorded.event()?, recorded.stream.id) {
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
        _ => return Ok(None),
    };
    Ok(Some(AuditEntry { position: recorded.position, time: recorded.time, account, what }))
}

impl ForShell for ShellAudit {
    async fn answer(self, hub: &Hub) -> Result<AuditPage, Failure> {
        Ok(page(&hub.store, self.after).await?)
    }
}
