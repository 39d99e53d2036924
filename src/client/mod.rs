//! The Rust controller. The command line, the tests and the benchmarks all drive a host through it.

mod feed;
mod hub;
mod resuming;
mod watchdog;

use std::{marker::PhantomData, path::Path, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::{
    drivers::net::Net,
    events::{CommandId, PublicKey, Secret},
    protocol::{
        Code, Failure, Hello, InvitationLink, Request, Waiting, Welcome,
        delta::Follow,
        hub::calls::TicketCreate,
        link::{Link, MAX_SILENCE, channel::Channel},
        methods::{Method, Sort},
        noise::{Keypair, Options, Secure, Wire},
    },
    store::folder::{DataDir, Pairing, Rendezvous},
};

pub use feed::{Feed, Piece, Sender};
pub use hub::{HubClient, add_advice};
pub use resuming::Resuming;
pub use watchdog::SilenceWatch;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The feeds that send their whole value at each change. They are asked for as deltas.
const WHOLE_VALUE_FEEDS: [&str; 9] = [
    "actor.watch",
    "ask.watch",
    "browser.status",
    "chat.watch",
    "device.watch",
    "host.turns",
    "schedule.watch",
    "terminal.list",
    "workspace.watch",
];

type Result<T> = std::result::Result<T, Error>;

/// Why a call or a connection failed. It displays as a sentence for people.
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] pub(crate) Failure);

impl Error {
    /// Whether the tunnel was lost, so that connecting again may help.
    pub(crate) fn is_transient(&self) -> bool {
        use Code::*;
        matches!(
            self.0.code,
            Disconnected
                | TimedOut
                | ShuttingDown
                | GrantChanged
                | MachineOffline
                | HubStopping
                | TicketInvalid
                | RateLimited
        )
    }

    /// The stable code, such as `not_found`.
    pub fn code(&self) -> String {
        self.0.code.to_string()
    }
}

/// One tunnel to a host. Clones share the tunnel, which closes when the last clone and the last feed are
/// dropped. It needs a Tokio runtime. See `docs/protocol.md` for the methods.
#[derive(Clone)]
pub struct Controller(Arc<Tunnel>);

struct Tunnel {
    link: Link,
    welcome: Welcome,
    silence: SilenceWatch,
    _work: (AbortOnDropHandle<Failure>, AbortOnDropHandle<()>),
}

/// The basis on which a device asks a host to admit it.
pub enum AccessMode<'a> {
    /// As the command line on the host's own machine, where no network needs sparing or watching.
    Local,
    Paired,
    /// A paired device that wants only the status in the host's welcome.
    StatusOnly,
    Invited {
        secret: Secret,
        replace_grant: bool,
    },
    /// Asks the host's owner for access. The callback gets the host's name once the request is pending.
    Requesting(&'a (dyn Fn(&str) + Sync)),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Greeting {
    Waiting(Waiting),
    Welcome(Box<Welcome>),
}

impl Controller {
    /// Connects to the host that runs on a data folder, as that host's own command line.
    pub async fn local(data_dir: &Path) -> Result<Self> {
        Self::connect_local(data_dir, AccessMode::Local).await
    }

    pub(crate) async fn connect_local(data_dir: &Path, access_mode: AccessMode<'_>) -> Result<Self> {
        let data = DataDir(data_dir.into());
        let absent = || {
            let folder = data_dir.display();
            let here = gethostname::gethostname();
            Code::Disconnected.because(match data.rendezvous() {
                Ok(Some(Rendezvous { machine, .. })) if *machine != here && data.is_open() => {
                    format!("The host of {folder} runs on the machine {machine}. Use it there, or give this machine a --data-dir of its own.")
                }
                _ => format!("No host is running on {folder}. Start one with `daymark start`."),
            })
        };
        let pairing = data.local_host().map_err(internal)?.filter(|_| data.is_open()).ok_or_else(absent)?;
        // A killed host leaves its rendezvous file behind, and another program may now have its port.
        let stale = |error: &Error| matches!(error.0.code, Code::Disconnected | Code::HandshakeFailed);
        Self::connect(&Net::default(), &pairing, "", access_mode)
            .await
            .map_err(|error| if stale(&error) { absent().into() } else { error })
    }

    /// Redeems an invitation link as a new device, whose key lasts as long as this controller.
    pub async fn pair(link: &str, name: &str) -> Result<Self> {
        let InvitationLink { base, host, secret } =
            link.parse().map_err(|error| Code::BadRequest.because(error))?;
        let pairing = Pairing { url: base, host, own: Keypair::generate().map_err(internal)?, hub: None };
        Self::connect(&Net::default(), &pairing, name, AccessMode::Invited { secret, replace_grant: false })
            .await
    }

    /// Connects to the host that `daymark connect` paired with under `name`, through its hub if it has one.
    pub async fn named(data_dir: &Path, name: &str) -> Result<Self> {
        Self::connect_named(&Net::default(), &DataDir(data_dir.into()), name, AccessMode::Paired).await
    }

    pub(crate) async fn connect_named(
        net: &Net,
        data: &DataDir,
        name: &str,
        access_mode: AccessMode<'_>,
    ) -> Result<Self> {
        let unknown = || {
            Code::NotFound.because(format!(
                "No host is paired under the name {name}. Pair with `daymark connect URL --name {name}`."
            ))
        };
        let pairing = data.pairing(name).map_err(internal)?.ok_or_else(unknown)?;
        match Self::connect(net, &pairing, "", access_mode).await {
            Err(Error(failure)) => Err(hub::add_advice(net, &pairing, name, failure).await.into()),
            connected => connected,
        }
    }

    pub(crate) async fn connect(
        net: &Net,
        pairing: &Pairing,
        name: &str,
        access_mode: AccessMode<'_>,
    ) -> Result<Self> {
        let url = &pairing.url;
        let remote = !matches!(access_mode, AccessMode::Local);
        let name = name.into();
        let replace_grant =
            matches!(access_mode, AccessMode::Invited { replace_grant: true, .. }).then_some(true);
        let status_only = matches!(access_mode, AccessMode::StatusOnly).then_some(true);
        let (invitation, mut requesting) = match access_mode {
            AccessMode::Local | AccessMode::Paired | AccessMode::StatusOnly => (None, None),
            AccessMode::Invited { secret, .. } => (Some(secret), None),
            AccessMode::Requesting(waiting) => (None, Some(waiting)),
        };
        let greet = async {
            let mut secure = handshake(net, pairing).await?;
            let request = requesting.map(|_| true);
            let compress = Some(remote);
            secure
                .greet(&Hello {
                    name,
                    invitation,
                    request,
                    replace_grant,
                    compress,
                    pace: Some(remote),
                    status_only,
                })
                .await?;
            Ok::<_, Failure>((secure.greeting().await?, secure))
        };
        let slow = |_| Code::TimedOut.because(format!("The host at {url} did not answer in time."));
        let (mut greeting, mut secure) =
            tokio::time::timeout(CONNECT_TIMEOUT, greet).await.map_err(slow)??;
        let welcome = loop {
            match greeting {
                Greeting::Welcome(welcome) => break *welcome,
                Greeting::Waiting(Waiting { waiting }) => {
                    if let Some(on_pending) = requesting.take() {
                        on_pending(&waiting);
                    }
                }
            }
            greeting = tokio::time::timeout(MAX_SILENCE, secure.greeting()).await.map_err(slow)??;
        };
        // A host that does not know `compress` does not pace either, so its silences say little.
        let watched = (welcome.compress == Some(true)).then(|| (net.clone(), pairing.clone()));
        secure.options = Options { compress: welcome.compress == Some(true), pace: remote };
        Ok(Self::run(secure, welcome, watched))
    }

    /// Redeems an invitation over an existing wire.
    pub(crate) async fn over(wire: Wire, host: PublicKey, secret: Secret) -> Result<Self> {
        let mut secure = wire.initiate(&Keypair::generate().map_err(internal)?, host).await?;
        secure.greet(&Hello { invitation: Some(secret), ..Hello::default() }).await?;
        let welcome = secure.greeting().await?;
        Ok(Self::run(secure, welcome, None))
    }

    /// `watched` is how to reach the host again, to test whether a silent tunnel is dead.
    fn run(secure: Secure, welcome: Welcome, watched: Option<(Net, Pairing)>) -> Self {
        let (link, work) = Link::new(secure, drop);
        let pinger = link.clone();
        let silence = SilenceWatch::default();
        let wanted = silence.clone();
        let pings = AbortOnDropHandle::new(tokio::spawn(async move {
            let watch = async {
                if let Some((net, pairing)) = &watched {
                    watchdog::run(&pinger, &wanted, || async move { handshake(net, pairing).await.is_ok() })
                        .await;
                }
            };
            tokio::join!(pinger.keep_alive(), watch);
        }));
        Self(Arc::new(Tunnel {
            link,
            welcome,
            silence,
            _work: (AbortOnDropHandle::new(tokio::spawn(work)), pings),
        }))
    }

    /// While the result lives, a tunnel to another machine fails with `timed_out` within seconds of going silent,
    /// instead of after 75. Use it around calls that you can continue on a new tunnel.
    pub fn watch_silence(&self) -> SilenceWatch {
        self.0.silence.clone()
    }

    /// This device's id.
    pub fn device(&self) -> String {
        self.0.welcome.device.to_string()
    }

    /// Calls a query, or a change under a new id.
    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T> {
        self.change(Uuid::new_v4(), method, params).await
    }

    /// Calls a change with an id. Changes are idempotent: repeating the id returns the first result.
    pub async fn change<T: DeserializeOwned>(
        &self,
        id: Uuid,
        method: &str,
        params: impl Serialize,
    ) -> Result<T> {
        self.open(method, Some(CommandId(id)), params, None).await?.1.expect().await
    }

    /// Opens a feed.
    pub async fn watch<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<Feed<T>> {
        let follow = WHOLE_VALUE_FEEDS.contains(&method).then(Follow::default);
        Ok(self.open(method, None, params, follow).await?.1)
    }

    /// Has the host run a query every so many seconds. The feed gives the first result and each different one.
    /// It goes on after a result that is an error.
    pub async fn poll<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        seconds: u16,
    ) -> Result<Feed<T>> {
        Ok(self.open(method, None, params, Some(Follow { after: None, every: Some(seconds) })).await?.1)
    }

    /// Opens a feed again, usually on a new tunnel. The host sends only how its first reply differs from the
    /// last that `earlier` gave. For `chat.list` and `transcript.watch`, pass their own cursors to `watch`.
    pub async fn watch_again<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        earlier: Feed<T>,
    ) -> Result<Feed<T>> {
        let follow = Follow { after: earlier.held.cursor.clone(), every: None };
        Ok(Feed { held: earlier.held, ..self.open(method, None, params, Some(follow)).await?.1 })
    }

    /// Opens a duplex. Dropping both halves closes it.
    pub async fn duplex<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<(Sender, Feed<T>)> {
        self.open(method, None, params, None).await
    }

    /// Calls a method and returns its reply. For a feed, returns the first reply.
    pub(crate) async fn ask<M: Method>(&self, params: M) -> Result<M::Output> {
        let id = (M::SORT == Sort::Change).then(|| CommandId(Uuid::new_v4()));
        let (_, mut replies) = self.open(M::NAME, id, params, None).await?;
        replies.expect().await
    }

    pub(crate) async fn follow<M: Method>(&self, params: M) -> Result<Feed<M::Output>> {
        self.watch(M::NAME, params).await
    }

    pub(crate) async fn closed(&self) -> Error {
        self.0.link.closed().await.into()
    }

    pub(crate) fn welcome(&self) -> &Welcome {
        &self.0.welcome
    }

    async fn open<T>(
        &self,
        method: &str,
        id: Option<CommandId>,
        params: impl Serialize,
        follow: Option<Follow>,
    ) -> Result<(Sender, Feed<T>)> {
        self.send(&Request { follow, ..Request::new(method, id, params) }).await
    }

    async fn send<T>(&self, request: &Request<impl Serialize>) -> Result<(Sender, Feed<T>)> {
        let Channel { mut outbound, inbound } = self.0.link.open()?;
        outbound.compress_for(&request.method);
        // Ignore a closed channel: a host that refuses a request halfway sends its reason first, and the
        // caller reads that reason from the feed.
        match outbound.send(request).await {
            Err(failure) if failure.code == Code::Internal => Err(failure.into()),
            _ => Ok((
                Sender(outbound),
                Feed { inbound, _tunnel: self.clone(), replies: PhantomData, held: Default::default() },
            )),
        }
    }
}

/// Dials the host, through its hub if it has one.
async fn handshake(net: &Net, pairing: &Pairing) -> std::result::Result<Secure, Failure> {
    let &Pairing { ref url, host, ref own, hub: token } = pairing;
    let route = match token {
        Some(_) => format!(
            "tunnel?ticket={}",
            HubClient { net, url, token }.call(TicketCreate { host }).await?.ticket
        ),
        None => "tunnel".into(),
    };
    net.dial(url, &route, None).await?.initiate(own, host).await
}

fn internal(error: anyhow::Error) -> Failure {
    Code::Internal.because(format!("{error:#}"))
}
