//! Turns a new connection into a tunnel. After the handshake, a device is admitted by its known key, by an
//! invitation, or by a request that the owner approves.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::{
    sync::{Semaphore, oneshot, watch},
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;

use super::notifier::Notifier;
use crate::{
    actors::{
        Registries,
        tunnel::{Admitted, Signal},
    },
    api::{self, AccessRequests, CallContext, Caller, Notifications, REQUEST_LIFETIME, Services},
    events::{
        DeviceId, Digest, Kind, SessionId, StreamId, Time,
        access::{Command, Grant},
        tunnel,
    },
    protocol::{
        Code, Failure, Hello, UnusedInvitation, Waiting, Welcome,
        link::PING_EVERY,
        methods::NAMES,
        noise::{CLOSE_TIMEOUT, Keypair, Options, Secure, Wire},
    },
    store::Cause,
};

/// Timeout for the handshake and the hello together. It allows for a bad network.
pub const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// The most connections that may be in their handshake at once.
pub const MAX_HANDSHAKES: usize = 256;
const MAX_TUNNELS: usize = 2048;

/// How a connection reached the host.
#[derive(Clone, Copy)]
pub struct Via {
    /// The connection came through a hub.
    pub relayed: bool,
    /// The connection came through a proxy, so it may be from any machine although its peer is loopback.
    pub proxied: bool,
    /// The hub sign-in under which the connection was opened.
    pub sign_in: Option<SessionId>,
}

impl Via {
    pub const DIRECT: Self = Self { relayed: false, proxied: false, sign_in: None };
}

/// The access of an admitted device, as reported in its welcome.
#[derive(Default)]
pub struct GrantedAccess {
    pub grant: Grant,
    pub paired: Time,
    pub unused_invitation: Option<UnusedInvitation>,
}

/// What a device has connected for.
enum Purpose {
    Tunnel,
    Status,
}

/// Authenticates connections, and serves each that it admits as a tunnel.
pub struct Admission {
    pub(super) keys: Keypair,
    pub(super) host_name: watch::Receiver<String>,
    pub(super) actors: Registries,
    pub(super) context: Arc<CallContext>,
    pub(super) services: Arc<Services>,
    pub(super) notifier: Arc<Notifier>,
    pub(super) requests: Arc<AccessRequests>,
    /// How many tunnels each device has open.
    pub(super) online: watch::Sender<HashMap<DeviceId, usize>>,
    /// Direct, relayed and proxied connections have a limit each, so that the others cannot lock direct ones out.
    pub(super) handshakes: [Semaphore; 3],
    /// Shutdown waits for these.
    pub(super) connections: TaskTracker,
}

impl Admission {
    /// Serves one connection until it closes.
    pub async fn serve(self: Arc<Self>, wire: Wire, via: Via) {
        let _counted = self.connections.token();
        match self.context.stopping.run_until_cancelled(Box::pin(self.admit(wire, via))).await {
            Some(Ok((secure, granted, Purpose::Status))) => self.report_status(secure, granted).await,
            Some(Ok((secure, granted, Purpose::Tunnel))) => self.open(secure, granted, via).await,
            Some(Err(refusal)) => tracing::debug!(code = %refusal.code, "refused a connection"),
            None => {}
        }
    }

    async fn admit(&self, wire: Wire, via: Via) -> Result<(Secure, GrantedAccess, Purpose), Failure> {
        let Via { relayed, proxied, .. } = via;
        let limit = &self.handshakes[if proxied { 2 } else { usize::from(relayed) }];
        let overloaded = |_| Code::Overloaded.because("Too many handshakes are under way.");
        let permit = limit.try_acquire().map_err(overloaded)?;
        let greet = async {
            let mut secure = wire.respond(&self.keys).await?;
            Ok::<_, Failure>((secure.greeting::<Hello>().await, secure))
        };
        let (hello, mut secure) =
            timeout(HANDSHAKE_TIMEOUT, greet).await.map_err(|late| Code::TimedOut.because(late))??;
        drop(permit);
        let status_only = hello.as_ref().is_ok_and(|hello| hello.status_only == Some(true));
        let purpose = if status_only { Purpose::Status } else { Purpose::Tunnel };
        match async { self.identify(&mut secure, hello?, relayed).await }.await {
            Ok(granted) => Ok((secure, granted, purpose)),
            Err(refusal) => {
                let _ = timeout(CLOSE_TIMEOUT, secure.refuse(refusal.clone())).await;
                Err(refusal)
            }
        }
    }

    async fn identify(
        &self,
        secure: &mut Secure,
        hello: Hello,
        relayed: bool,
    ) -> Result<GrantedAccess, Failure> {
        let Hello { name, invitation, request, replace_grant, compress, pace, .. } = hello;
        secure.options = Options { compress: compress == Some(true), pace: pace == Some(true) };
        let device = secure.peer;
        let digest = invitation.map(|secret| secret.digest());
        self.check_room()?;
        if let Some(digest) = digest {
            let redeem = Command::Redeem { digest, device, name, replace_grant: replace_grant == Some(true) };
            self.actors
                .access
                .get(StreamId::ACCESS)
                .call(redeem, Cause { device: Some(device), relayed, ..Cause::default() })
                .await?;
        } else if request == Some(true) && self.granted_access(device, None).is_none() {
            self.await_approval(secure, &name).await?;
        }
        // Other devices may have filled the limit while this one waited.
        self.check_room()?;
        self.granted_access(device, digest).ok_or_else(|| {
            Code::NotPaired.because("This device is not paired with the host, or was revoked. Pair it with a link from `daymark pair`.")
        })
    }

    /// Records a request for access, and returns once the device is paired. The request outlives the
    /// connection, so that the owner can still approve a phone that has gone to sleep.
    pub(super) async fn await_approval(&self, secure: &mut Secure, name: &str) -> Result<(), Failure> {
        let device = secure.peer;
        let mut access = self.context.access.clone();
        let mut requests = self.requests.watch();
        let Some(_permit) = self.requests.submit(device, name) else {
            let why = "Too many devices are asking this host for access. Use a link from `daymark pair`.";
            return Err(Code::Overloaded.because(why));
        };
        let answer = async {
            while !access.borrow_and_update().devices.contains_key(&device) {
                if requests.borrow_and_update().get(&device).is_some_and(|request| request.denied) {
                    return Err(Code::RequestDenied.because("The host's owner refused this device."));
                }
                let waiting = self.host_name.borrow().clone();
                secure.greet(&Waiting { waiting }).await?;
                tokio::select! {
                    gone = secure.wait_for_disconnect() => return Err(gone),
                    () = sleep(PING_EVERY) => {}
                    _ = access.changed() => {}
                    _ = requests.changed() => {}
                }
            }
            Ok(())
        };
        let late = |_| Code::Expired.because("No one answered the request for access within 10 minutes.");
        timeout(REQUEST_LIFETIME, answer).await.map_err(late)?
    }

    /// Returns `None` unless the device is paired. `invitation` is the digest of the secret that it
    /// presented.
    fn granted_access(&self, device: DeviceId, invitation: Option<Digest>) -> Option<GrantedAccess> {
        let access = self.context.access.borrow();
        let known = access.devices.get(&device)?;
        let presented = access.invitations.iter().find(|it| Some(it.digest) == invitation);
        let unused_invitation = presented.filter(|it| !known.grant.covers(&it.grant)).map(|it| {
            UnusedInvitation { grant: it.grant.clone(), open: it.usable(chrono::Utc::now()).is_ok() }
        });
        Some(GrantedAccess { grant: known.grant.clone(), paired: known.paired, unused_invitation })
    }

    fn check_room(&self) -> Result<(), Failure> {
        if self.online.borrow().values().sum::<usize>() >= MAX_TUNNELS {
            return Err(Code::Overloaded.because(format!("The host already has {MAX_TUNNELS} tunnels open.")));
        }
        Ok(())
    }

    fn welcome(&self, secure: &Secure, granted: GrantedAccess) -> Welcome {
        let GrantedAccess { grant, paired, unused_invitation } = granted;
        Welcome {
            device: secure.peer,
            grant,
            host: self.host_name.borrow().clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            epoch: self.context.store.current_epoch(),
            capabilities: NAMES.iter().map(|&name| name.into()).collect(),
            paired: Some(paired),
            unused_invitation,
            compress: Some(secure.options.compress),
            status: None,
        }
    }

    /// Answers without opening a tunnel, so that a monitor which asks every few seconds adds nothing to the
    /// log.
    async fn report_status(&self, mut secure: Secure, granted: GrantedAccess) {
        let welcome = Welcome { status: Some(self.services.status.info()), ..self.welcome(&secure, granted) };
        let report = async {
            if secure.greet(&welcome).await.is_ok() {
                secure.refuse(Code::Disconnected.because("The host has sent its status.")).await;
            }
        };
        let _ = timeout(CLOSE_TIMEOUT, report).await;
    }

    pub(super) async fn open(&self, secure: Secure, granted: GrantedAccess, via: Via) {
        let Via { relayed, proxied, sign_in } = via;
        let device = secure.peer;
        let (on_close, closed) = oneshot::channel();
        let welcome = self.welcome(&secure, granted);
        let mut caller = Caller::new(self.context.clone(), device, welcome.grant.clone(), relayed);
        caller.proxied = proxied;
        caller.sign_in = sign_in;
        let caller = Arc::new(caller);
        let tunnel = caller.tunnel;
        let cause = Cause { device: Some(device), relayed, ..Cause::default() };
        let until = caller.clone().closing_reason().boxed();
        let thread = actix::Arbiter::current();
        let services = self.services.clone();
        let serve = Box::new(move |channel| {
            drop(actix::spawn(api::serve(services.clone(), caller.clone(), channel)))
        });

        self.count_tunnels(device, 1);
        let _counted = scopeguard::guard((), |()| {
            self.count_tunnels(device, -1);
            self.notifier.set_focus(tunnel, None);
        });
        let actor = self.actors.tunnels.get(StreamId { kind: Kind::Tunnel, id: tunnel });
        actor.signal(Signal::Attach(Admitted { secure, welcome, serve, thread, until }, on_close));
        drop(actor.call(tunnel::Command::Open { device }, cause));
        let _ = closed.await;
    }

    fn count_tunnels(&self, device: DeviceId, change: isize) {
        self.online.send_modify(|online| {
            let tunnels = online.entry(device).or_default();
            *tunnels = tunnels.saturating_add_signed(change);
            online.retain(|_, tunnels| *tunnels > 0);
        });
    }
}
