//! The other nodes of a hub. Uplinks and pending flows live in one node's memory: that node claims their
//! place, and the others ask there. A hub that is [`Alone`] asks too, and finds no one.

use std::{fmt, net::IpAddr, sync::Arc};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::{Hub, Result, metrics::Report};
use crate::{
    events::{AccountId, Key, SessionId},
    protocol::{hub::Token, noise::Wire},
};

/// The address of something that one node has. It is a digest, since addresses are shown and logged.
#[derive(Clone, Copy)]
pub struct Place(Key);

/// Requests for its place come to this node until it is dropped.
pub type Claim = Option<AbortOnDropHandle<()>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// The second half of a flow.
    Call(Call),
    /// Only asks whether anyone is there.
    Probe,
    Ring {
        account: AccountId,
        host: Key,
        ticket: Key,
        sign_in: Option<SessionId>,
    },
    /// The host has a later uplink.
    HangUp {
        account: AccountId,
        host: Key,
    },
    /// The host that was rung has answered at the asking node, which listens at `pipe`.
    Answer {
        ticket: Key,
        pipe: String,
    },
}

/// A call, as it came over HTTP.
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
    /// Begins to answer the others, and to follow what they write. Must run in an actix system.
    fn serve(self: Arc<Self>, hub: Arc<Hub>);

    async fn claim(&self, place: Place) -> Claim;

    /// None if no node has claimed the place.
    async fn ask(&self, place: Place, request: Request) -> Result<Option<String>>;

    /// A wire to the tunnel that waits for this ticket on another node.
    async fn pipe(&self, ticket: Key) -> Option<Wire>;

    fn report(&self, to: &mut Report);
}

pub struct Alone;

#[async_trait]
impl Peers for Alone {
    fn serve(self: Arc<Self>, _: Arc<Hub>) {}

    async fn claim(&self, _: Place) -> Claim {
        None
    }

    async fn ask(&self, _: Place, _: Request) -> Result<Option<String>> {
        Ok(None)
    }

    async fn pipe(&self, _: Key) -> Option<Wire> {
        None
    }

    fn report(&self, _: &mut Report) {}
}

impl Place {
    pub fn host(account: AccountId, host: Key) -> Self {
        Self(Key::digest(&[b"host", account.0.as_bytes(), &host.0]))
    }

    pub fn secret(secret: Key) -> Self {
        Self(Key::digest(&[b"secret", &secret.0]))
    }

    pub fn code(code: &str) -> Self {
        Self(Key::digest(&[b"code", code.as_bytes()]))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
