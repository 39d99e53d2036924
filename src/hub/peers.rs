//! The interface to a hub's other nodes. An uplink or a pending flow lives in one node's memory. That node
//! claims its address, and the others send requests there. A single hub uses [`SingleNode`], whose requests find
//! no node.

use std::{fmt, net::IpAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::{Hub, Result, metrics::Report};
use crate::{
    events::{AccountId, Digest, PublicKey, Secret, SessionId},
    protocol::{hub::Token, noise::Wire},
};

/// The address of an uplink or a pending flow within a cluster. It is a digest, because NATS logs subjects.
#[derive(Clone, Copy)]
pub struct ClusterAddress(Digest);

/// Requests for the claimed address come to this node until the claim is dropped.
pub type Claim = Option<AbortOnDropHandle<()>>;

/// A flow's claim, which lasts a little longer than the flow. NATS drops a request that is on its way as a
/// subscription ends, so a second tap that reached another node would get no answer until its timeout.
pub struct FlowClaim(pub Claim);

impl Drop for FlowClaim {
    fn drop(&mut self) {
        const LINGER: Duration = Duration::from_secs(5);
        if let (Some(claim), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move {
                tokio::time::sleep(LINGER).await;
                drop(claim);
            });
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// A forwarded call that continues a flow which began on the receiving node.
    Call(Call),
    /// Checks whether any node has claimed the address.
    Probe,
    /// A device is waiting for this host.
    Ring { account: AccountId, host: PublicKey, ticket: Secret, sign_in: Option<SessionId> },
    /// The host has opened a newer uplink, so the receiving node should close its own.
    HangUp { account: AccountId, host: PublicKey },
    /// The host has connected to the asking node, which listens on the subject `pipe`.
    Answer { ticket: Secret, pipe: String },
}

/// An HTTP call, in a form that can be forwarded to another node.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub from: IpAddr,
    pub token: Option<Token>,
    pub origin: Option<String>,
    pub body: String,
}

#[async_trait]
pub trait Peers: Send + Sync {
    /// Starts answering the other nodes and following their writes. Must run in an actix system.
    fn serve(self: Arc<Self>, hub: Arc<Hub>);

    async fn claim(&self, address: ClusterAddress) -> Claim;

    /// Sends a request to the node that has claimed the address. Returns `None` if no node has.
    async fn ask(&self, address: ClusterAddress, request: Request) -> Result<Option<String>>;

    /// Opens a wire to the tunnel that waits for this ticket on another node.
    async fn pipe(&self, ticket: Secret) -> Option<Wire>;

    fn report(&self, to: &mut Report);
}

pub struct SingleNode;

#[async_trait]
impl Peers for SingleNode {
    fn serve(self: Arc<Self>, _: Arc<Hub>) {}

    async fn claim(&self, _: ClusterAddress) -> Claim {
        None
    }

    async fn ask(&self, _: ClusterAddress, _: Request) -> Result<Option<String>> {
        Ok(None)
    }

    async fn pipe(&self, _: Secret) -> Option<Wire> {
        None
    }

    fn report(&self, _: &mut Report) {}
}

impl ClusterAddress {
    pub fn host(account: AccountId, host: PublicKey) -> Self {
        Self(Digest::of(&[b"host", account.0.as_bytes(), &host.0]))
    }

    pub fn secret(secret: Secret) -> Self {
        Self(Digest::of(&[b"secret", &secret.0]))
    }

    pub fn code(code: &str) -> Self {
        Self(Digest::of(&[b"code", code.as_bytes()]))
    }
}

impl fmt::Display for ClusterAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
