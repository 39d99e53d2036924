//! An account's hosts: their uplinks, and the calls of the Machines page.

use std::{convert::Infallible, net::IpAddr, sync::Arc};

use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};

use super::{
    Hub, Result,
    accounts::Presence,
    routes::{ForMember, Member},
};
use crate::{
    events::{
        AccountId, Key,
        account::{Command, Enrolled},
    },
    protocol::{
        Code, Failure,
        hub::{calls::*, *},
        noise::Wire,
    },
};

/// Calls that may wait to be sent to one host.
const MAX_CALLS: usize = 256;

impl Hub {
    /// Serves one uplink to its end.
    pub(super) async fn uplink(self: Arc<Self>, claim: Option<(Token, Key)>, from: IpAddr, mut wire: Wire) {
        let _counted = self.connections.token();
        let reason = match self.recognise(claim).await {
            Ok((account, digest, host)) => tokio::select! {
                Err(reason) = self.attend(&account, digest, host, &mut wire) => reason,
                () = self.stopping.cancelled() => closure(Code::HubStopping),
            },
            Err(unknown) => self.limits.refusal(from, unknown),
        };
        wire.close(reason.code).await;
    }

    async fn recognise(&self, claim: Option<(Token, Key)>) -> Result<(Arc<Presence>, Key, Key)> {
        let unknown = || closure(Code::MachineUnknown);
        let (token, host) = claim.ok_or_else(unknown)?;
        let account = self.account(AccountId(token.id)).await?.ok_or_else(unknown)?;
        let standing = account.state.borrow().check_credential(host, token.digest()).map_err(Failure::from);
        if standing.is_err_and(|it| it.code == Code::MachineUnknown) {
            Err(unknown())
        } else {
            Ok((account, token.digest(), host))
        }
    }

    /// A host is online from its first heartbeat. Of two uplinks with one credential, the later stays.
    async fn attend(
        &self,
        account: &Presence,
        digest: Key,
        host: Key,
        wire: &mut Wire,
    ) -> Result<Infallible> {
        let (period, (line, mut calls)) = (self.config.heartbeat_seconds, mpsc::channel(MAX_CALLS));
        let (mut state, mut heard, own, mut line) =
            (account.state.subscribe(), Instant::now(), line.downgrade(), Some(line));
        let _offline = scopeguard::guard((), |()| {
            account.uplinks.lock().retain(|_, line| own.upgrade().is_none_or(|own| !own.same_channel(line)));
        });
        let (url, revoked) = (self.url.clone(), state.borrow().revocations(host));
        let mut next = Some(Downlink::Ready { url, heartbeat_seconds: period.as_secs(), revoked });
        loop {
            state.borrow_and_update().check_credential(host, digest)?;
            if let Some(message) = next.take() {
                timeout(period, wire.send(&message)).await.or(Err(closure(Code::TimedOut)))??;
            }
            tokio::select! {
                _ = state.changed() => {}
                () = sleep_until(heard + MISSED_BEATS * period) => return Err(closure(Code::TimedOut)),
                ticket = calls.recv() => next = Some(Downlink::Call { ticket: ticket.ok_or_else(|| closure(Code::Conflict))? }),
                message = wire.receive() => if let Uplink::Beat = message? {
                    account.uplinks.lock().extend(line.take().map(|line| (host, line)));
                    (heard, next) = (Instant::now(), Some(Downlink::Beat));
                },
            }
        }
    }
}

impl ForMember for MachineList {
    async fn answer(self, _: &Hub, Member { account, .. }: Member) -> Result<Vec<MachineInfo>> {
        let (state, uplinks) = (account.state.borrow(), account.uplinks.lock());
        let describe = |(&host, it): (&Key, &Enrolled)| MachineInfo {
            host,
            name: it.name.clone(),
            enabled: it.enabled,
            online: it.enabled && uplinks.contains_key(&host),
            enrolled: it.since,
        };
        let mut machines: Vec<_> = state.machines.iter().map(describe).collect();
        machines.sort_by_key(|machine| machine.enrolled);
        Ok(machines)
    }
}

impl ForMember for MachineEnable {
    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result {
        hub.tell(account.id, Command::Enable { host: self.host, enabled: self.enabled }).await.map(drop)
    }
}

impl ForMember for MachineRevoke {
    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result {
        hub.tell(account.id, Command::Revoke { host: self.host }).await.map(drop)
    }
}
