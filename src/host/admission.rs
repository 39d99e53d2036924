//! From a new connection to a tunnel: the handshake, then the known key, an invitation or a request.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{sync::oneshot, time::timeout};

use super::Host;
use crate::{
    actors::tunnel::{Admitted, Signal},
    api::{self, Caller},
    events::{
        DeviceId, Key, Kind, SessionId, StreamId, Time,
        access::{Command, Grant},
        tunnel,
    },
    protocol::{
        Code, Failure, Hello, UnusedInvitation, Welcome,
        methods::NAMES,
        noise::{CLOSE_TIMEOUT, Secure, Wire},
    },
    store::Cause,
};

/// For the handshake and the hello together, on a bad network too.
pub const HANDSHAKE_TIME: Duration = Duration::from_secs(20);
/// Connections that have yet to show a key.
pub const MAX_HANDSHAKES: usize = 256;
const MAX_TUNNELS: usize = 2048;

/// How a connection reached the host.
#[derive(Clone, Copy)]
pub struct Via {
    /// It came through a hub.
    pub relayed: bool,
    /// The sign-in to that hub that it was opened under.
    pub sign_in: Option<SessionId>,
}

impl Via {
    pub const DIRECT: Self = Self { relayed: false, sign_in: None };
}

/// What a device that is let in is told of its access.
#[derive(Default)]
pub struct Admission {
    pub grant: Grant,
    pub paired: Time,
    pub unused_invitation: Option<UnusedInvitation>,
}

impl Host {
    /// Serves one connection to its end.
    pub async fn serve(self: Arc<Self>, wire: Wire, via: Via) {
        let _counted = self.connections.token();
        match self.stopping.run_until_cancelled(Box::pin(self.admit(wire, via.relayed))).await {
            Some(Ok((secure, admission))) => self.open(secure, admission, via).await,
            Some(Err(refusal)) => tracing::debug!(code = %refusal.code, "refused a connection"),
            None => {}
        }
    }

    async fn admit(&self, wire: Wire, relayed: bool) -> Result<(Secure, Admission), Failure> {
        let crowded = |_| Code::Overloaded.because("Too many handshakes are under way.");
        let place = self.handshakes[usize::from(relayed)].try_acquire().map_err(crowded)?;
        let greet = async {
            let mut secure = wire.respond(&self.keys).await?;
            Ok::<_, Failure>((secure.greeting().await, secure))
        };
        let (hello, mut secure) =
            timeout(HANDSHAKE_TIME, greet).await.map_err(|late| Code::TimedOut.because(late))??;
        drop(place);
        match async { self.identify(&mut secure, hello?, relayed).await }.await {
            Ok(admission) => Ok((secure, admission)),
            Err(refusal) => Err((timeout(CLOSE_TIMEOUT, secure.refuse(refusal.clone())).await, refusal).1),
        }
    }

    async fn identify(&self, secure: &mut Secure, hello: Hello, relayed: bool) -> Result<Admission, Failure> {
        let Hello { name, invitation, request, replace_grant } = hello;
        let device = secure.peer;
        let digest = invitation.map(|secret| Key::digest(&[&secret.0]));
        self.check_room()?;
        if let Some(digest) = digest {
            let redeem = Command::Redeem { digest, device, name, replace_grant: replace_grant == Some(true) };
            self.access_actors
                .get(StreamId::ACCESS)
                .call(redeem, Cause { device: Some(device), relayed, ..Cause::default() })
                .await?;
        } else if request == Some(true) && self.admission(device, None).is_none() {
            self.await_approval(secure, &name).await?;
        }
        // Others may have come in while this one waited.
        self.check_room()?;
        self.admission(device, digest).ok_or_else(|| {
            Code::NotPaired.because("This device is not paired with the host, or was revoked. Pair it with a link from `daymark pair`.")
        })
    }

    /// `invitation` is the digest of the secret that the device has shown.
    fn admission(&self, device: DeviceId, invitation: Option<Key>) -> Option<Admission> {
        let access = self.access.borrow();
        let known = access.devices.get(&device)?;
        let shown = access.invitations.iter().find(|it| Some(it.digest) == invitation);
        let unused_invitation = shown.filter(|it| !known.grant.covers(&it.grant)).map(|it| {
            UnusedInvitation { grant: it.grant.clone(), open: it.usable(chrono::Utc::now()).is_ok() }
        });
        Some(Admission { grant: known.grant.clone(), paired: known.paired, unused_invitation })
    }

    fn check_room(&self) -> Result<(), Failure> {
        if self.online.borrow().values().sum::<usize>() >= MAX_TUNNELS {
            return Err(Code::Overloaded.because(format!("The host already has {MAX_TUNNELS} tunnels open.")));
        }
        Ok(())
    }

    pub async fn open(self: &Arc<Self>, secure: Secure, admission: Admission, via: Via) {
        let Admission { grant, paired, unused_invitation } = admission;
        let Via { relayed, sign_in } = via;
        let device = secure.peer;
        let (over, ended) = oneshot::channel();
        let welcome = Welcome {
            device,
            grant: grant.clone(),
            host: self.name.borrow().clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            epoch: self.store.epoch,
            capabilities: NAMES.iter().map(|&name| name.into()).collect(),
            paired: Some(paired),
            unused_invitation,
        };
        let mut caller = Caller::new(self.clone(), device, grant, relayed);
        caller.sign_in = sign_in;
        let caller = Arc::new(caller);
        let tunnel = caller.tunnel;
        let cause = Cause { device: Some(device), relayed, ..Cause::default() };
        let until = caller.clone().dismissal().boxed();
        let thread = actix::Arbiter::current();
        let serve = Box::new(move |channel| drop(actix::spawn(api::serve(caller.clone(), channel))));

        self.count(device, 1);
        let _counted = scopeguard::guard((), |()| {
            self.count(device, -1);
            self.notifier.attend(tunnel, None);
        });
        let actor = self.tunnels.get(StreamId { kind: Kind::Tunnel, id: tunnel });
        actor.signal(Signal::Attach(Admitted { secure, welcome, serve, thread, until }, over));
        drop(actor.call(tunnel::Command::Open { device }, cause));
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
