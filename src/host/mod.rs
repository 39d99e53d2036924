//! The host: it assembles the drivers, the actors and the handlers, and starts and stops them.

mod admission;
mod archive;
mod expiry;
#[cfg(test)]
mod limit_tests;
mod notifier;
mod push_order;
mod recovery;
mod services;
mod shutdown;
mod start;
mod uplink;

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use url::Url;
use uuid::Uuid;

pub use crate::api::Stop;
use crate::{
    actors::Registries,
    config::Config,
    drivers::{agent_keeper::Keepers, agents::Agents, browser::Browsers},
    events::{DeviceId, InvitationId, access::Grant},
    mcp::Tools,
    protocol::{
        Failure,
        admin::{Invitation, Workspace},
        noise::Keypair,
    },
    store::{Cause, Store},
};
use admission::Admission;
use uplink::Uplink;
pub use {admission::Via, archive::Archive};

/// Everything that [`Host::start`] needs.
pub struct Setup {
    pub store: Store,
    pub config: Config,
    pub keys: Keypair,
    /// The public key of the host's own command line.
    pub owner: DeviceId,
    /// The address that invitations point at.
    pub url: Url,
    /// The address at which programs on this machine reach the host.
    pub local: Url,
    /// Where the host listens for other devices. With TLS its port differs from the port in `local`.
    pub listen: SocketAddr,
    pub data_dir: PathBuf,
    /// The config files. Like the data folder, they are hidden from every workspace.
    pub config_files: Vec<PathBuf>,
    /// The config file given on the command line, if any. The next host reads it too.
    pub chosen_config: Option<PathBuf>,
}

/// A running host. The HTTP server passes tunnels to `admission`, and agents' requests to `tools`.
pub struct Host {
    pub admission: Arc<Admission>,
    pub tools: Arc<Tools>,
    uplink: Arc<Uplink>,
    store: Store,
    actors: Registries,
    agents: Arc<Agents>,
    keepers: Arc<Keepers>,
    browsers: Arc<Browsers>,
}

impl Host {
    pub async fn add_workspace(&self, folder: &Path) -> Result<Workspace, Failure> {
        self.admission.services.catalogue.register(folder, None, Cause::default()).await
    }

    /// Creates an invitation in the name of the device `by`, with a link that starts with `base`.
    pub async fn invite(&self, grant: Grant, by: DeviceId, base: Url) -> Result<Invitation, Failure> {
        let id = InvitationId(Uuid::new_v4());
        self.admission.services.devices.invite(id, grant, by, base, Cause::default()).await
    }

    /// The address at which Tailscale serves the host, if `daymark phone` has set that up.
    pub fn tailscale_url(&self) -> Option<Url> {
        self.admission.services.phone.routes.borrow().tailscale_url()
    }

    /// Whether a connection from `peer` is one that the host relays from the local network.
    pub fn relays_from(&self, peer: SocketAddr) -> bool {
        self.admission.services.phone.lan_sources.contains(peer)
    }

    /// Waits until a controller calls `host.stop`. The caller then runs [`Host::stop`].
    pub async fn stop_requested(&self) -> Stop {
        *self.admission.services.stop.requested.wait().await
    }
}
