//! From a new connection to a tunnel: the handshake, then the invitation or the known key.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{sync::oneshot, time::timeout};
use uuid::Uuid;

use super::{
    Host,
    methods::{self, Caller},
    tunnel::{Admitted, Signal},
};
use crate::{
    events::{
        DeviceId, Key, Kind, StreamId,
        access::{Command, Grant},
        tunnel,
    },
    protocol::{
        Code, Failure, Hello, Welcome,
        methods::NAMES,
        noise::{Secure, Wire},
    },
    store::Cause,
};

/// For the handshake and the hello together, on a bad network too.
const HANDSHAKE_TIME: Duration = Duration::from_secs(20);
const MAX_TUNNELS: usize = 2048;

impl Host {
    /// Serves one connection to its end.
    pub async fn serve(self: Arc<Self>, wire: Wire) {
        let _counted = self.connections.token();
        let Ok(place) = self.handshakes.try_acquire() else {
            return tracing::debug!("too many handshakes at once");
        };
        let admission = self.stopping.run_until_cancelled(timeout(HANDSHAKE_TIME, self.admit(wire))).await;
        drop(place);
        match admission {
            Some(Ok(Ok((secure, grant)))) => self.open(secure, grant).await,
            Some(Ok(Err(refusal))) => tracing::debug!(code = %refusal.code, "refused a connection"),
            Some(Err(_)) | None => {}
        }
    }

    async fn admit(&self, wire: Wire) -> Result<(Secure, Grant), Failure> {
        let mut secure = wire.respond(&self.keys).await?;
        match self.identify(&mut secure).await {
            Ok(grant) => Ok((secure, grant)),
            Err(refusal) => Err((secure.refuse(refusal.clone()).await, refusal).1),
        }
    }

    async fn identify(&self, secure: &mut Secure) -> Result<Grant, Failure> {
        let (Hello { name, invitation }, device) = (secure.greeting().await?, secure.peer);
        if self.online.borrow().values().sum::<usize>() >= MAX_TUNNELS {
            return Err(Code::Overloaded.because(format!("The host already has {MAX_TUNNELS} tunnels open.")));
        }
        if let Some(secret) = invitation {
            let redeem = Command::Redeem { digest: Key::digest(&[&secret.0]), device, name };
            self.access_actors
                .get(StreamId::ACCESS)
                .ask(redeem, Cause { device: Some(device), command: None })
                .await?;
        }
        self.access.borrow().devices.get(&device).map(|known| known.grant.clone()).ok_or_else(|| {
            Code::NotPaired.because("This device is not paired with the host, or was revoked. Pair it with a link from `daymark pair`.")
        })
    }

    async fn open(self: &Arc<Self>, secure: Secure, grant: Grant) {
        let (device, (over, ended)) = (secure.peer, oneshot::channel());
        let welcome = Welcome {
            device,
            grant: grant.clone(),
            host: self.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            epoch: self.store.epoch,
            capabilities: NAMES.iter().map(|&name| name.into()).collect(),
        };
        let caller = Arc::new(Caller::new(self.clone(), device, grant));
        let (until, runtime) = (caller.clone().dismissal().boxed(), tokio::runtime::Handle::current());
        let serve = Box::new(move |channel| drop(tokio::spawn(methods::serve(caller.clone(), channel))));

        self.count(device, 1);
        let _counted = scopeguard::guard((), |()| self.count(device, -1));
        let actor = self.tunnels.get(StreamId { kind: Kind::Tunnel, id: Uuid::now_v7() });
        actor.signal(Signal::Attach(Admitted { secure, welcome, serve, runtime, until }, over));
        drop(actor.ask(tunnel::Command::Open { device }, Cause { device: Some(device), command: None }));
        let _ = ended.await;
    }

    fn count(&self, device: DeviceId, change: isize) {
        self.online.send_modify(|online| {
            let tunnels = online.entry(device).or_default();
            *tunnels = tunnels.saturating_add_signed(change);
            online.retain(|_, tunnels| *tunnels > 0);
        });
    }
}
