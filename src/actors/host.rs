//! The host: the log, the actors on it, and their start and end.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::{StreamExt, future::join_all, stream};
use tokio::{
    sync::{Mutex, Semaphore, watch},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use super::{
    access::{self, AccessActor},
    catalogue::CatalogueActor,
    conversation::{self, ConversationActor},
    runtime::Registry,
    tunnel::TunnelActor,
};
use crate::{
    config::Config,
    drivers::agents::Agents,
    events::{self, DeviceId, Kind, StreamId, access::Access, catalogue::Catalogue},
    protocol::{admin::ActorInfo, noise::Keypair},
    store::{Log, Store},
};

/// Connections that have yet to show a key that the host knows.
const MAX_HANDSHAKES: usize = 256;
/// For each step of shutting down. Whatever is left is recovered by the next start.
const SHUTDOWN_STEP: Duration = Duration::from_secs(3);

pub struct Host {
    pub(super) name: String,
    /// The address that invitations point at.
    pub(super) url: Url,
    pub(super) keys: Keypair,
    pub(super) store: Store,
    pub(super) agents: Arc<Agents>,

    pub(super) access_actors: Arc<Registry<AccessActor>>,
    pub(super) catalogue_actors: Arc<Registry<CatalogueActor>>,
    pub(super) conversations: Arc<Registry<ConversationActor>>,
    pub(super) tunnels: Arc<Registry<TunnelActor>>,

    pub(super) access: watch::Receiver<Access>,
    pub(super) catalogue: watch::Receiver<Catalogue>,
    /// How many tunnels each device has open.
    pub(super) online: watch::Sender<HashMap<DeviceId, usize>>,
    pub(super) handshakes: Semaphore,
    pub(super) connections: TaskTracker,
    /// One import at a time, so that two cannot adopt one session twice.
    pub(super) importing: Mutex<()>,
    pub(super) stopping: CancellationToken,
}

impl Host {
    /// Returns once all that the last run left unfinished is settled. Must run in an actix system.
    pub async fn start(
        store: Store,
        config: &Config,
        keys: Keypair,
        owner: DeviceId,
        url: Url,
    ) -> Result<Arc<Self>> {
        let (log, agents): (Arc<dyn Log>, _) = (Arc::new(store.clone()), Agents::new(config)?);
        let ((published, access), (catalogued, catalogue)) =
            (watch::channel(Access::default()), watch::channel(Catalogue::default()));
        let env =
            conversation::Env { store: store.clone(), agents: agents.clone(), catalogue: catalogue.clone() };
        let conversations = Registry::new(log.clone(), env);
        let env = access::Env { published, store: store.clone(), conversations: conversations.clone() };
        let host = Self {
            name: gethostname::gethostname().to_string_lossy().into(),
            url,
            keys,
            store,
            agents,
            access_actors: Registry::new(log.clone(), env),
            catalogue_actors: Registry::new(log.clone(), catalogued),
            conversations,
            tunnels: Registry::new(log, ()),
            access,
            catalogue,
            online: watch::Sender::default(),
            handshakes: Semaphore::new(MAX_HANDSHAKES),
            connections: TaskTracker::new(),
            importing: Mutex::new(()),
            stopping: CancellationToken::new(),
        };

        let admit = events::access::Command::AdmitOwner {
            device: owner,
            name: format!("{} (command line)", host.name),
        };
        host.access_actors.get(StreamId::ACCESS).tell(admit).await?;
        host.catalogue_actors.get(StreamId::CATALOGUE).rouse().await?;
        let unfinished = host.store.read(|view| view.unfinished()).await?;
        stream::iter(unfinished).for_each_concurrent(64, |stream| host.recover(stream)).await;
        Ok(Arc::new(host))
    }

    /// Closes the tunnels, records each running turn as interrupted, and ends the agents.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.connections.close();
        let _ = timeout(SHUTDOWN_STEP, self.connections.wait()).await;
        let interrupts =
            self.conversations.live().into_iter().map(|it| it.tell(events::conversation::Command::Recover));
        let _ = timeout(SHUTDOWN_STEP, join_all(interrupts)).await;
        let _ = timeout(SHUTDOWN_STEP, self.agents.drained()).await;
    }

    pub(super) fn inspect(&self) -> Vec<ActorInfo> {
        let kinds = [
            self.access_actors.inspect(),
            self.catalogue_actors.inspect(),
            self.conversations.inspect(),
            self.tunnels.inspect(),
        ];
        let mut actors = kinds.concat();
        actors.sort_by(|a, b| a.actor.cmp(&b.actor));
        actors
    }

    /// A stream that cannot be read is left as it is, and the others go on.
    async fn recover(&self, stream: StreamId) {
        let failure = match stream.kind {
            Kind::Conversation => {
                self.conversations.get(stream).rouse().await.err().map(|error| error.to_string())
            }
            Kind::Tunnel => self.tunnels.get(stream).rouse().await.err().map(|error| error.to_string()),
            Kind::Access | Kind::Catalogue => None,
        };
        failure.inspect(|error| tracing::error!("cannot recover {stream}: {error}"));
    }
}
