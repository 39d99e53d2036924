//! An enrolled host's connection to its hub. It carries only heartbeats and notices of incoming tunnels. Each
//! tunnel gets a connection of its own, so that none waits behind another.

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::Duration,
};

use actix::Arbiter;
use futures_util::StreamExt;

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, mpsc, watch},
    time::{Instant, interval, sleep, sleep_until, timeout},
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};

use super::{
    admission::{Admission, MAX_HANDSHAKES, Via},
    notifier::Notifier,
};
use crate::{
    actors::Registries,
    api::{ReloadRequest, UplinkHandle},
    drivers::net::Net,
    events::{Digest, PublicKey, Secret, SessionId, StreamId, access, label},
    protocol::{
        Code, Failure,
        admin::{HubState, HubStatus},
        hub::{self, Downlink, MISSED_BEATS},
        malformed,
        noise::Wire,
    },
    runtime::retry_until_done,
    store::{
        Store,
        folder::{DataDir, Enrollment},
    },
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The shortest and longest back-off between attempts to connect. It doubles after each failure.
const BACKOFF: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(15)];
/// How long to wait for changes that came through the hub just before it revoked this host.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_URL: usize = 2048;

pub struct Uplink {
    net: Net,
    data: DataDir,
    host_key: PublicKey,
    host_name: watch::Sender<String>,
    store: Store,
    actors: Registries,
    access: watch::Receiver<access::Access>,
    notifier: Arc<Notifier>,
    admission: Arc<Admission>,
    stopping: CancellationToken,
    status: watch::Sender<Option<HubStatus>>,
    /// Tracks the running changes that came through the hub.
    changes: TaskTracker,
    /// Dropping this ends the connections of the current enrollment.
    current: Mutex<Option<DropGuard>>,
    /// Relayed tunnels run on this thread, as direct ones do on the HTTP server's.
    thread: OnceLock<Arbiter>,
    /// Each connection that is being opened for a relayed tunnel holds one permit.
    dialling: Semaphore,
}

/// Keeps the uplink connected under one enrollment.
#[derive(Clone)]
struct Connector {
    uplink: Arc<Uplink>,
    enrollment: Enrollment,
    ended: CancellationToken,
}

/// The uplink's ends of the channels in an [`UplinkHandle`]. They are made first, because the handlers
/// need the handle, and the uplink serves its tunnels with those handlers.
pub struct Channels {
    status: watch::Sender<Option<HubStatus>>,
    changes: TaskTracker,
    reloads: mpsc::Receiver<ReloadRequest>,
}

pub fn channels() -> (UplinkHandle, Channels) {
    let status = watch::Sender::default();
    let changes = TaskTracker::new();
    let (sender, reloads) = mpsc::channel(1);
    let handle = UplinkHandle { status: status.subscribe(), changes: changes.clone(), reloads: sender };
    (handle, Channels { status, changes, reloads })
}

impl Uplink {
    /// Creates the uplink, and serves its handle's requests. It connects only once `load_enrollment` is called.
    pub fn start(
        net: Net,
        data: DataDir,
        host_name: watch::Sender<String>,
        admission: Arc<Admission>,
        Channels { status, changes, mut reloads }: Channels,
    ) -> Arc<Self> {
        let uplink = Arc::new(Self {
            net,
            data,
            host_key: admission.keys.public,
            host_name,
            store: admission.context.store.clone(),
            actors: admission.actors.clone(),
            access: admission.context.access.clone(),
            notifier: admission.notifier.clone(),
            stopping: admission.context.stopping.clone(),
            admission,
            status,
            changes,
            current: Mutex::default(),
            thread: OnceLock::new(),
            dialling: Semaphore::new(MAX_HANDSHAKES),
        });
        let serving = uplink.clone();
        actix::spawn(async move {
            while let Some(reply) = reloads.recv().await {
                let _ = reply.send(serving.load_enrollment());
            }
        });
        uplink
    }

    /// Reads the enrollment from the data folder and connects with it, replacing any earlier enrollment.
    pub fn load_enrollment(self: &Arc<Self>) -> anyhow::Result<()> {
        let ended = self.stopping.child_token();
        let enrollment = self.data.load::<Enrollment>()?;
        *self.current.lock() = Some(ended.clone().drop_guard());
        self.set_name(enrollment.as_ref().and_then(|it| it.name.as_deref()));
        self.notifier.push.pause_relayed(enrollment.is_none());
        let Some(enrollment) = enrollment else {
            self.status.send_replace(None);
            return Ok(());
        };
        let connector = Connector { uplink: self.clone(), enrollment, ended };
        connector.report(HubState::Connecting, "");
        let work = async move { _ = connector.ended.run_until_cancelled(connector.run()).await };
        self.thread.get_or_init(Arbiter::new).spawn(work);
        Ok(())
    }

    /// Sets the host's name to the one that it was enrolled under, or else to its machine's.
    fn set_name(&self, enrolled: Option<&str>) {
        let enrolled = enrolled.map(|name| label(name, access::MAX_NAME)).filter(|name| !name.is_empty());
        self.host_name
            .send_replace(enrolled.unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into()));
    }

    /// Ends all work that was started through a hub. This spans several streams and a crash could cut it
    /// short, so a revoked host repeats it at every start.
    async fn end_relayed_work(&self) -> Result<(), Failure> {
        self.changes.close();
        let _ = timeout(DRAIN_TIMEOUT, self.changes.wait()).await;
        self.actors.end_relayed_work(&self.store).await?;
        self.notifier.push.forget(|_, subscription| subscription.relayed).await
    }
}

impl Connector {
    async fn run(&self) {
        let mut backoff = BACKOFF[0];
        while !self.is_revoked() {
            let began = Instant::now();
            let Err(failure) = self.connect_and_serve().await;
            // The hub sends no updates to a disabled or unknown host, so any of its sign-ins may have ended.
            if matches!(failure.code, Code::MachineDisabled | Code::MachineUnknown) {
                self.uplink.notifier.push.pause_relayed(true);
            }
            match failure.code {
                Code::MachineRevoked => {
                    drop(self.record(access::Command::LoseHub { enrollment: self.id() }).await)
                }
                Code::MachineDisabled => self.report(HubState::Disabled, &failure.message),
                _ => self.report(HubState::Offline, &failure.message),
            }
            backoff = if began.elapsed() > BACKOFF[1] { BACKOFF[0] } else { BACKOFF[1].min(2 * backoff) };
            // Jitter from the host's key keeps hosts that lost their hub together from reconnecting together.
            if !self.is_revoked() {
                sleep(backoff.mul_f64(0.5 + f64::from(self.uplink.host_key.0[0]) / 512.0)).await;
            }
        }
        retry_until_done("work that came through the hub has yet to be ended", || {
            self.uplink.end_relayed_work()
        })
        .await;
        let why = "The hub revoked this host, so the work that was started through it was ended. To use it again, run `daymark enroll`.";
        self.report(HubState::Revoked, why);
    }

    /// Connects to the hub, and serves that connection until it fails.
    async fn connect_and_serve(&self) -> Result<Infallible, Failure> {
        let Enrollment { url, token, .. } = &self.enrollment;
        let key = self.uplink.host_key;
        let silent = || Code::TimedOut.because(format!("The hub at {url} has stopped answering."));
        let connect = async {
            let mut wire = self.uplink.net.dial(url, &format!("uplink?host={key}"), Some(*token)).await?;
            Ok::<_, Failure>((wire.receive().await?, wire))
        };
        let (first, mut wire): (_, Wire) =
            timeout(CONNECT_TIMEOUT, connect).await.map_err(|_| silent())??;
        let Downlink::Ready { url, heartbeat_seconds, revoked, name, sign_ins } = first else {
            return Err(malformed("the hub did not greet"));
        };
        if !matches!(url.scheme(), "http" | "https") || url.as_str().len() > MAX_URL {
            return Err(Code::Malformed
                .because("The hub's public_url must be an http or https address of at most 2,048 bytes."));
        }
        // The hub may have revoked an earlier enrollment while this host was offline. That revocation still
        // applies, even though the host has been enrolled again since.
        let earlier = self.uplink.access.borrow().hub.clone();
        if let Some(earlier) = earlier.filter(|it| it.revoked || revoked.contains(&it.enrollment)) {
            self.record(access::Command::LoseHub { enrollment: earlier.enrollment }).await?;
            self.uplink.end_relayed_work().await?;
        }
        self.record(access::Command::ObserveHub { enrollment: self.id(), url: url.into() }).await?;
        self.uplink.set_name(name.as_deref().or(self.enrollment.name.as_deref()));
        if let Some(sign_ins) = sign_ins {
            self.uplink.notifier.push.keep_sign_ins(sign_ins).await;
        }
        self.uplink.notifier.push.pause_relayed(false);

        let period = Duration::from_secs(heartbeat_seconds.clamp(1, 3600));
        let mut beats = interval(period);
        let mut last_beat = Instant::now();
        loop {
            tokio::select! {
                _ = beats.tick() => timeout(period, wire.send(&hub::Uplink::Beat)).await.map_err(|_| silent())??,
                () = sleep_until(last_beat + MISSED_BEATS * period) => return Err(silent()),
                message = wire.receive() => match message? {
                    Downlink::Call { ticket, sign_in } => drop(tokio::spawn(self.clone().accept_tunnel(ticket, sign_in))),
                    Downlink::SignIns { sign_ins } => self.uplink.notifier.push.keep_sign_ins(sign_ins).await,
                    Downlink::Beat => {
                        last_beat = Instant::now();
                        self.report(HubState::Online, "");
                    }
                    Downlink::Ready { .. } | Downlink::Other => {}
                },
            }
        }
    }

    async fn accept_tunnel(self, ticket: Secret, sign_in: Option<SessionId>) {
        let uplink = &self.uplink;
        let route = format!("answer?ticket={}", ticket.to_hex());
        let Ok(permit) = uplink.dialling.try_acquire() else { return };
        let Ok(Ok(Wire { source, drain })) =
            timeout(CONNECT_TIMEOUT, uplink.net.dial(&self.enrollment.url, &route, None)).await
        else {
            return tracing::debug!("a call from the hub could not be answered");
        };
        drop(permit);
        // The tunnel is cut when the enrollment ends. At shutdown it is left open, so that the host can send
        // the reason before closing it.
        let ended = self.ended.clone();
        let stopping = self.uplink.stopping.clone();
        let unenrolled = async move {
            ended.cancelled().await;
            if stopping.is_cancelled() {
                std::future::pending().await
            }
        };
        self.uplink
            .admission
            .clone()
            .serve(
                Wire { source: source.take_until(unenrolled).boxed(), drain },
                Via { relayed: true, proxied: false, sign_in },
            )
            .await;
    }

    fn id(&self) -> Digest {
        self.enrollment.token.digest()
    }

    fn recorded_hub(&self) -> Option<access::Hub> {
        self.uplink.access.borrow().hub_of(self.id()).cloned()
    }

    fn is_revoked(&self) -> bool {
        self.recorded_hub().is_some_and(|hub| hub.revoked)
    }

    async fn record(&self, command: access::Command) -> Result<(), Failure> {
        Ok(self.uplink.actors.access.get(StreamId::ACCESS).call_as_host(command).await.map(drop)?)
    }

    fn report(&self, state: HubState, detail: &str) {
        let status = Some(HubStatus {
            state,
            url: self.recorded_hub().and_then(|hub| hub.url),
            detail: detail.into(),
        });
        let changed = self.uplink.status.send_if_modified(|last| {
            !self.ended.is_cancelled() && std::mem::replace(last, status.clone()) != status
        });
        if changed {
            tracing::info!("hub: {state}. {detail}");
        }
    }
}

#[test]
fn a_host_dials_for_256_calls_at_once() {
    use futures_util::FutureExt;

    super::limit_tests::with_host(async |host, _| {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", silent.local_addr().unwrap()).parse().unwrap();
        let enrollment = Enrollment { url, token: hub::Token::new(uuid::Uuid::nil()), name: None };
        let connector =
            Connector { uplink: host.uplink.clone(), enrollment, ended: CancellationToken::new() };
        // These permits stand in for real calls, which would each use a file descriptor.
        let _others = host.uplink.dialling.try_acquire_many(255).unwrap();
        let mut calls =
            [(); 2].map(|()| connector.clone().accept_tunnel(Secret::default(), None).boxed_local());
        assert_eq!(calls.each_mut().map(|call| call.now_or_never().is_none()), [true, false]);
    });
}
