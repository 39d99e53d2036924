//! An enrolled host's connection to its hub. It carries only heartbeats and calls: each tunnel gets a
//! connection of its own, so that none waits behind another.

use std::{
    convert::Infallible,
    sync::{Arc, OnceLock},
    time::Duration,
};

use actix::Arbiter;
use futures_util::StreamExt;

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, interval, sleep, sleep_until, timeout},
};
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::TaskTracker,
};
use url::Url;

use super::{
    Host,
    admission::{MAX_HANDSHAKES, Via},
};
use crate::{
    drivers::net::Net,
    events::{Key, SessionId, StreamId, access, label},
    protocol::{
        Code, Failure,
        admin::{HubState, HubStatus},
        hub::{self, Downlink, MISSED_BEATS},
        malformed,
        noise::Wire,
    },
    runtime::retry_until_done,
    store::folder::{DataDir, Enrollment},
};

const CONNECT_TIME: Duration = Duration::from_secs(20);
/// Between attempts to connect. It doubles from the first to the last.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(15)];
/// For the changes that came through the hub just before it revoked this host.
const LAST_CHANGES: Duration = Duration::from_secs(5);
const MAX_URL: usize = 2048;

pub struct Uplink {
    net: Net,
    data: DataDir,
    pub standing: watch::Sender<Option<HubStatus>>,
    /// The changes in hand that came through the hub.
    pub changes: TaskTracker,
    /// Dropping this ends the present enrollment's connections.
    current: Mutex<Option<DropGuard>>,
    /// Relayed tunnels run here, as direct ones do on the HTTP server's thread.
    thread: OnceLock<Arbiter>,
    dialling: Semaphore,
}

/// The uplink under one enrollment.
#[derive(Clone)]
struct Line {
    host: Arc<Host>,
    enrollment: Enrollment,
    ended: CancellationToken,
}

impl Uplink {
    pub fn new(net: Net, data: DataDir) -> Self {
        let (standing, changes, current, thread) = Default::default();
        Self { net, data, standing, changes, current, thread, dialling: Semaphore::new(MAX_HANDSHAKES) }
    }

    /// Where invitations point, if not at the host itself.
    pub fn url(&self) -> Option<Url> {
        self.standing.borrow().as_ref()?.url.as_ref()?.parse().ok()
    }
}

impl Host {
    /// Takes up the enrollment in the data folder, in place of any before it.
    pub fn enlist(self: &Arc<Self>) -> anyhow::Result<()> {
        let uplink = &self.uplink;
        let ended = self.stopping.child_token();
        let enrollment = uplink.data.load::<Enrollment>()?;
        *uplink.current.lock() = Some(ended.clone().drop_guard());
        self.rename(enrollment.as_ref().and_then(|it| it.name.as_deref()));
        self.notifier.push.pause_relayed(enrollment.is_none());
        let Some(enrollment) = enrollment else {
            uplink.standing.send_replace(None);
            return Ok(());
        };
        let line = Line { host: self.clone(), enrollment, ended };
        line.report(HubState::Connecting, "");
        let work = async move { _ = line.ended.run_until_cancelled(line.run()).await };
        uplink.thread.get_or_init(Arbiter::new).spawn(work);
        Ok(())
    }

    /// A host goes by the name that it was enrolled under, or else by its machine's.
    fn rename(&self, enrolled: Option<&str>) {
        let enrolled = enrolled.map(|name| label(name, access::MAX_NAME)).filter(|name| !name.is_empty());
        self.name
            .send_replace(enrolled.unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into()));
    }

    /// Ends all that was started through a hub. It spans streams, so each start of a revoked host does it again.
    async fn sever(&self) -> Result<(), Failure> {
        self.uplink.changes.close();
        let _ = timeout(LAST_CHANGES, self.uplink.changes.wait()).await;
        self.actors.end_relayed_work(&self.store).await?;
        self.notifier.push.forget(|_, subscription| subscription.relayed).await
    }
}

impl Line {
    async fn run(&self) {
        let mut pause = PAUSES[0];
        while !self.is_revoked() {
            let began = Instant::now();
            let Err(failure) = self.attend().await;
            // The hub tells such a host nothing, so any of its sign-ins may have ended.
            if matches!(failure.code, Code::MachineDisabled | Code::MachineUnknown) {
                self.host.notifier.push.pause_relayed(true);
            }
            match failure.code {
                Code::MachineRevoked => {
                    drop(self.record(access::Command::LoseHub { enrollment: self.id() }).await)
                }
                Code::MachineDisabled => self.report(HubState::Disabled, &failure.message),
                _ => self.report(HubState::Offline, &failure.message),
            }
            pause = if began.elapsed() > PAUSES[1] { PAUSES[0] } else { PAUSES[1].min(2 * pause) };
            // Hosts that lost their hub together do not come back together.
            if !self.is_revoked() {
                sleep(pause.mul_f64(0.5 + f64::from(self.host.keys.public.0[0]) / 512.0)).await;
            }
        }
        retry_until_done("work that came through the hub has yet to be ended", || self.host.sever()).await;
        let why = "The hub revoked this host, so the work that was started through it was ended. To use it again, run `daymark enroll`.";
        self.report(HubState::Revoked, why);
    }

    /// One connection, to its end.
    async fn attend(&self) -> Result<Infallible, Failure> {
        let Enrollment { url, token, .. } = &self.enrollment;
        let key = self.host.keys.public;
        let silent = || Code::TimedOut.because(format!("The hub at {url} has stopped answering."));
        let connect = async {
            let mut wire =
                self.host.uplink.net.dial(url, &format!("uplink?host={key}"), Some(*token)).await?;
            Ok::<_, Failure>((wire.receive().await?, wire))
        };
        let (first, mut wire): (_, Wire) = timeout(CONNECT_TIME, connect).await.map_err(|_| silent())??;
        let Downlink::Ready { url, heartbeat_seconds, revoked, name, sign_ins } = first else {
            return Err(malformed("the hub did not greet"));
        };
        if !matches!(url.scheme(), "http" | "https") || url.as_str().len() > MAX_URL {
            return Err(Code::Malformed
                .because("The hub's public_url must be an http or https address of at most 2,048 bytes."));
        }
        // A host that was revoked while it was away may have been enrolled again before it heard.
        let earlier = self.host.access.borrow().hub.clone();
        if let Some(earlier) = earlier.filter(|it| it.revoked || revoked.contains(&it.enrollment)) {
            self.record(access::Command::LoseHub { enrollment: earlier.enrollment }).await?;
            self.host.sever().await?;
        }
        self.record(access::Command::ObserveHub { enrollment: self.id(), url: url.into() }).await?;
        self.host.rename(name.as_deref().or(self.enrollment.name.as_deref()));
        if let Some(sign_ins) = sign_ins {
            self.host.notifier.push.keep_sign_ins(sign_ins).await;
        }
        self.host.notifier.push.pause_relayed(false);

        let period = Duration::from_secs(heartbeat_seconds.clamp(1, 3600));
        let mut beats = interval(period);
        let mut heard = Instant::now();
        loop {
            tokio::select! {
                _ = beats.tick() => timeout(period, wire.send(&hub::Uplink::Beat)).await.map_err(|_| silent())??,
                () = sleep_until(heard + MISSED_BEATS * period) => return Err(silent()),
                message = wire.receive() => match message? {
                    Downlink::Call { ticket, sign_in } => drop(tokio::spawn(self.clone().answer(ticket, sign_in))),
                    Downlink::SignIns { sign_ins } => self.host.notifier.push.keep_sign_ins(sign_ins).await,
                    Downlink::Beat => {
                        heard = Instant::now();
                        self.report(HubState::Online, "");
                    }
                    Downlink::Ready { .. } | Downlink::Other => {}
                },
            }
        }
    }

    async fn answer(self, ticket: Key, sign_in: Option<SessionId>) {
        let uplink = &self.host.uplink;
        let route = format!("answer?ticket={ticket}");
        let Ok(place) = uplink.dialling.try_acquire() else { return };
        let Ok(Ok(Wire { source, drain })) =
            timeout(CONNECT_TIME, uplink.net.dial(&self.enrollment.url, &route, None)).await
        else {
            return tracing::debug!("a call from the hub could not be answered");
        };
        drop(place);
        // A host that is stopping tells its tunnels so itself.
        let ended = self.ended.clone();
        let stopping = self.host.stopping.clone();
        let left = async move {
            ended.cancelled().await;
            if stopping.is_cancelled() {
                std::future::pending().await
            }
        };
        self.host
            .clone()
            .serve(Wire { source: source.take_until(left).boxed(), drain }, Via { relayed: true, sign_in })
            .await;
    }

    fn id(&self) -> Key {
        self.enrollment.token.digest()
    }

    fn told(&self) -> Option<access::Hub> {
        self.host.access.borrow().hub_of(self.id()).cloned()
    }

    fn is_revoked(&self) -> bool {
        self.told().is_some_and(|hub| hub.revoked)
    }

    async fn record(&self, command: access::Command) -> Result<(), Failure> {
        Ok(self.host.access_actors.get(StreamId::ACCESS).call_as_host(command).await.map(drop)?)
    }

    fn report(&self, state: HubState, detail: &str) {
        let standing =
            Some(HubStatus { state, url: self.told().and_then(|hub| hub.url), detail: detail.into() });
        let changed = self.host.uplink.standing.send_if_modified(|last| {
            !self.ended.is_cancelled() && std::mem::replace(last, standing.clone()) != standing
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
        let line = Line { host: host.clone(), enrollment, ended: CancellationToken::new() };
        // These stand for calls that would each take a descriptor.
        let _others = host.uplink.dialling.try_acquire_many(255).unwrap();
        let mut calls = [(); 2].map(|()| line.clone().answer(Key::default(), None).boxed_local());
        assert_eq!(calls.each_mut().map(|call| call.now_or_never().is_none()), [true, false]);
    });
}
