//! The Rust controller. The command line, the tests and the benchmarks all drive a host through it.

mod feed;
mod hub;
mod resuming;

use std::{marker::PhantomData, path::Path, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::{
    drivers::net::Net,
    events::{CommandId, PublicKey, Secret},
    protocol::{
        Code, Failure, Hello, InvitationLink, Request, Waiting, Welcome,
        channel::Channel,
        hub::calls::TicketCreate,
        link::{Link, MAX_SILENCE},
        methods::{Method, Sort},
        noise::{Keypair, Secure, Wire},
    },
    store::folder::{DataDir, Pairing, Rendezvous},
};

pub use feed::{Feed, Piece, Sender};
pub use hub::{HubClient, add_advice};
pub use resuming::Resuming;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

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
    _work: (AbortOnDropHandle<Failure>, AbortOnDropHandle<()>),
}

/// The basis on which a device asks a host to admit it.
pub enum AccessMode<'a> {
    Paired,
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
        Self::connect(&Net::default(), &pairing, "", AccessMode::Paired)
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
        Self::connect_named(&Net::default(), &DataDir(data_dir.into()), name).await
    }

    pub(crate) async fn connect_named(net: &Net, data: &DataDir, name: &str) -> Result<Self> {
        let unknown = || {
            Code::NotFound.because(format!(
                "No host is paired under the name {name}. Pair with `daymark connect URL --name {name}`."
            ))
        };
        let pairing = data.pairing(name).map_err(internal)?.ok_or_else(unknown)?;
        match Self::connect(net, &pairing, "", AccessMode::Paired).await {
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
        let &Pairing { ref url, host, ref own, hub: token } = pairing;
        let name = name.into();
        let replace_grant =
            matches!(access_mode, AccessMode::Invited { replace_grant: true, .. }).then_some(true);
        let (invitation, mut requesting) = match access_mode {
            AccessMode::Paired => (None, None),
            AccessMode::Invited { secret, .. } => (Some(secret), None),
            AccessMode::Requesting(waiting) => (None, Some(waiting)),
        };
        let greet = async {
            let route = match token {
                Some(_) => format!(
                    "tunnel?ticket={}",
                    HubClient { net, url, token }.call(TicketCreate { host }).await?.ticket
                ),
                None => "tunnel".into(),
            };
            let mut secure = net.dial(url, &route, None).await?.initiate(own, host).await?;
            secure
                .greet(&Hello { name, invitation, request: requesting.map(|_| true), replace_grant })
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
        Ok(Self::run(secure, welcome))
    }

    /// Redeems an invitation over an existing wire.
    pub(crate) async fn over(wire: Wire, host: PublicKey, secret: Secret) -> Result<Self> {
        let mut secure = wire.initiate(&Keypair::generate().map_err(internal)?, host).await?;
        secure
            .greet(&Hello {
                name: String::new(),
                invitation: Some(secret),
                request: None,
                replace_grant: None,
            })
            .await?;
        let welcome = secure.greeting().await?;
        Ok(Self::run(secure, welcome))
    }

    fn run(secure: Secure, welcome: Welcome) -> Self {
        let (link, work) = Link::new(secure, drop);
        let pinger = link.clone();
        let pings = AbortOnDropHandle::new(tokio::spawn(async move { pinger.keep_alive().await }));
        Self(Arc::new(Tunnel { link, welcome, _work: (AbortOnDropHandle::new(tokio::spawn(work)), pings) }))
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
        self.open(method, Some(CommandId(id)), params).await?.1.expect().await
    }

    /// Opens a feed.
    pub async fn watch<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<Feed<T>> {
        Ok(self.duplex(method, params).await?.1)
    }

    /// Opens a duplex. Dropping both halves closes it.
    pub async fn duplex<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<(Sender, Feed<T>)> {
        self.open(method, None, params).await
    }

    /// Calls a method and returns its reply. For a feed, returns the first reply.
    pub(crate) async fn ask<M: Method>(&self, params: M) -> Result<M::Output> {
        let id = (M::SORT == Sort::Change).then(|| CommandId(Uuid::new_v4()));
        let (_, mut replies) = self.open(M::NAME, id, params).await?;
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
    ) -> Result<(Sender, Feed<T>)> {
        self.send(&Request::new(method, id, params)).await
    }

    async fn send<T>(&self, request: &Request<impl Serialize>) -> Result<(Sender, Feed<T>)> {
        let Channel { mut outbound, inbound } = self.0.link.open()?;
        // Ignore a closed channel: a host that refuses a request halfway sends its reason first, and the
        // caller reads that reason from the feed.
        match outbound.send(request).await {
            Err(failure) if failure.code == Code::Internal => Err(failure.into()),
            _ => Ok((Sender(outbound), Feed { inbound, _tunnel: self.clone(), replies: PhantomData })),
        }
    }
}

fn internal(error: anyhow::Error) -> Failure {
    Code::Internal.because(format!("{error:#}"))
}
