//! An account's hosts: their uplinks, and the calls of the Machines page.

use std::{convert::Infallible, net::IpAddr, sync::Arc};

use chrono::Utc;
use futures_util::{StreamExt, stream};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};

use super::{
    Hub, Result,
    accounts::{Caller, LiveAccount, Member},
    peers::{Claim, ClusterAddress, Request},
    routes::ForMember,
};
use crate::{
    events::{
        AccountId, Digest, PublicKey, SessionId,
        account::{Account, Command, Enrolled},
    },
    protocol::{
        Code, Failure,
        hub::{calls::*, *},
        noise::Wire,
    },
};

/// How many devices may be queued for one host's uplink.
const MAX_CALLS: usize = 256;
/// How many hosts one listing probes concurrently on other nodes.
const MAX_PROBES: usize = 64;

impl Hub {
    /// Serves one uplink until it closes.
    pub(super) async fn uplink(
        self: Arc<Self>,
        claim: Option<(Token, PublicKey)>,
        from: IpAddr,
        mut wire: Wire,
    ) {
        let _connection = self.connections.token();
        let _uplink = self.metrics.uplinks.token();
        let reason = match self.authenticate_host(claim).await {
            Ok((account, digest, host)) => tokio::select! {
                Err(reason) = self.serve_uplink(&account, digest, host, &mut wire) => reason,
                () = self.stopping.cancelled() => close_reason(Code::HubStopping),
            },
            Err(unknown) => self.limits.refusal(from, unknown),
        };
        wire.close(reason.code).await;
    }

    /// Checks a host's credential. Returns its account, the credential's digest and the host's key.
    async fn authenticate_host(
        &self,
        claim: Option<(Token, PublicKey)>,
    ) -> Result<(Arc<LiveAccount>, Digest, PublicKey)> {
        let unknown = || close_reason(Code::MachineUnknown);
        let (token, host) = claim.ok_or_else(unknown)?;
        let account = self.account(AccountId(token.id)).await?.ok_or_else(unknown)?;
        let checked = account.state.borrow().check_credential(host, token.digest()).map_err(Failure::from);
        if checked.is_err_and(|it| it.code == Code::MachineUnknown) {
            Err(unknown())
        } else {
            Ok((account, token.digest(), host))
        }
    }

    /// Exchanges heartbeats with a host and forwards its callers. The host is online from its first
    /// heartbeat. If two uplinks use one credential, the later one replaces the earlier.
    async fn serve_uplink(
        &self,
        account: &LiveAccount,
        digest: Digest,
        host: PublicKey,
        wire: &mut Wire,
    ) -> Result<Infallible> {
        let period = self.config.heartbeat_seconds;
        let (callers, mut calls) = mpsc::channel(MAX_CALLS);
        let mut state = account.state.subscribe();
        let mut last_beat = Instant::now();
        let own = callers.downgrade();
        let mut callers = Some(callers);
        let _offline = scopeguard::guard((), |()| {
            account
                .uplinks
                .lock()
                .retain(|_, callers| own.upgrade().is_none_or(|own| !own.same_channel(callers)));
        });
        let mut last_sent = live_sign_ins(&state.borrow());
        let revoked = state.borrow().revocations(host);
        let mut next = Some(Downlink::Ready {
            url: self.url.clone(),
            heartbeat_seconds: period.as_secs(),
            revoked,
            name: state.borrow().machines.get(&host).map(|machine| machine.name.clone()),
            sign_ins: Some(last_sent.clone()),
        });
        let mut _claim = None;
        loop {
            state.borrow_and_update().check_credential(host, digest)?;
            // Treat it like a disabled host, which keeps retrying. It reconnects once the config lists its
            // account.
            if !self.is_open(account) {
                return Err(close_reason(Code::MachineDisabled));
            }
            // This runs at every heartbeat, so the host also learns of a sign-in that has expired without
            // an event.
            let live = live_sign_ins(&state.borrow());
            let update = (live != last_sent).then(|| Downlink::SignIns { sign_ins: live.clone() });
            last_sent = live;
            for message in next.take().into_iter().chain(update) {
                timeout(period, wire.send(&message)).await.or(Err(close_reason(Code::TimedOut)))??;
            }
            tokio::select! {
                _ = state.changed() => {}
                () = sleep_until(last_beat + MISSED_BEATS * period) => return Err(close_reason(Code::TimedOut)),
                caller = calls.recv() => {
                    let Caller { ticket, sign_in } = caller.ok_or_else(|| close_reason(Code::Conflict))?;
                    next = Some(Downlink::Call { ticket, sign_in });
                }
                message = wire.receive() => if let Uplink::Beat = message? {
                    if let Some(callers) = callers.take() {
                        _claim = Box::pin(self.register_uplink(account, host, callers)).await;
                    }
                    last_beat = Instant::now();
                    next = Some(Downlink::Beat);
                },
            }
        }
    }

    /// Registers this uplink as the one that receives the host's callers, from every node.
    async fn register_uplink(
        &self,
        account: &LiveAccount,
        host: PublicKey,
        callers: mpsc::Sender<Caller>,
    ) -> Claim {
        let address = ClusterAddress::host(account.id, host);
        // An earlier uplink that misses this request is harmless: both are called, and the first answer wins.
        let _ = self.peers.ask(address, Request::HangUp { account: account.id, host }).await;
        account.uplinks.lock().insert(host, callers);
        self.peers.claim(address).await
    }

    pub(super) async fn is_online(&self, account: &LiveAccount, host: PublicKey) -> bool {
        let here = account.uplinks.lock().contains_key(&host);
        here || matches!(
            self.peers.ask(ClusterAddress::host(account.id, host), Request::Probe).await,
            Ok(Some(_))
        )
    }

    /// Asks a host to connect with the caller's ticket. Other nodes are tried first, because an uplink on
    /// this node may be stale.
    pub(super) async fn request_connection(
        &self,
        account: &LiveAccount,
        host: PublicKey,
        caller: Caller,
    ) -> Result {
        let request =
            Request::Ring { account: account.id, host, ticket: caller.ticket, sign_in: caller.sign_in };
        match self.peers.ask(ClusterAddress::host(account.id, host), request).await {
            Ok(Some(_)) => Ok(()),
            _ => account.request_connection(host, caller),
        }
    }
}

fn live_sign_ins(account: &Account) -> Vec<SessionId> {
    let now = Utc::now();
    account.sessions.iter().filter(|session| session.expires > now).map(|session| session.id).collect()
}

impl LiveAccount {
    pub fn request_connection(&self, host: PublicKey, caller: Caller) -> Result {
        let uplinks = self.uplinks.lock();
        let callers = uplinks.get(&host).ok_or_else(|| close_reason(Code::MachineOffline))?;
        callers.try_send(caller).map_err(|_| close_reason(Code::Overloaded))
    }
}

impl ForMember for MachineList {
    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result<Vec<MachineInfo>> {
        let account = &*account;
        let describe = |(host, Enrolled { name, enabled, since, .. }): (PublicKey, Enrolled)| async move {
            let online = enabled && hub.is_online(account, host).await;
            MachineInfo { host, name, enabled, online, enrolled: since }
        };
        let enrolled = stream::iter(account.state.borrow().machines.clone());
        let mut machines: Vec<_> = enrolled.map(describe).buffered(MAX_PROBES).collect().await;
        machines.sort_by_key(|machine| machine.enrolled);
        Ok(machines)
    }
}

impl ForMember for MachineEnable {
    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result {
        hub.execute(account.id, Command::Enable { host: self.host, enabled: self.enabled }).await.map(drop)
    }
}

impl ForMember for MachineRevoke {
    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result {
        hub.execute(account.id, Command::Revoke { host: self.host }).await.map(drop)
    }
}
