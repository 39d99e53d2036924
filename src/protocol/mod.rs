//! The wire protocol: Noise, frames and channels, and the methods that run over them.
//! `docs/protocol.md` describes it for authors of controllers.

pub mod admin;
pub mod browser;
pub mod bulk;
pub mod chat;
pub mod command;
pub mod compression;
pub mod delta;
mod failure;
pub mod files;
mod frame;
pub mod git;
pub mod hub;
pub mod inspect;
mod invitation;
pub mod link;
pub mod log;
pub mod methods;
pub mod noise;
mod outbox;
mod pacer;
pub mod phone;
pub mod ports;
pub mod pull_request;
pub mod push;
pub mod schedule;
pub mod sign_in;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod transcript;
pub mod turns;
#[cfg(test)]
mod typescript;
mod window;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::events::{CommandId, DeviceId, Secret, Time, access::Grant};
pub use {
    failure::{Code, Failure},
    frame::malformed,
    invitation::{InvitationLink, fingerprint, fresh_secret},
};

/// Declares wire types, which serialize as JSON and are exported to TypeScript with their doc comments.
macro_rules! wire {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "snake_case")]
        $item
    )*};
}
use wire;

wire! {
    /// A controller's first transport message.
    #[derive(Default)]
    pub struct Hello {
        /// The name that this device gets if it pairs now.
        pub name: String,
        /// The secret from an invitation link.
        pub invitation: Option<Secret>,
        /// If the host does not know this device, ask the host's owner for access and wait for the answer.
        #[cfg_attr(test, ts(optional = nullable))]
        pub request: Option<bool>,
        /// If this device is paired and its grant cannot be combined with the invitation's, use the
        /// invitation's.
        #[cfg_attr(test, ts(optional = nullable))]
        pub replace_grant: Option<bool>,
        /// The controller can read compressed messages.
        #[cfg_attr(test, ts(optional = nullable))]
        pub compress: Option<bool>,
        /// The controller answers pings at once, so the host can use them to keep the network's buffers short.
        #[cfg_attr(test, ts(optional = nullable))]
        pub pace: Option<bool>,
        /// Ask only for the host's status. The host puts it in the welcome and closes, and logs no tunnel.
        #[cfg_attr(test, ts(optional = nullable))]
        pub status_only: Option<bool>,
    }

    /// The host sends this every 25 seconds, before the welcome, while a request for access is unanswered.
    pub struct Waiting {
        /// The machine's name.
        pub waiting: String,
    }

    /// The host's answer to a hello.
    pub struct Welcome {
        pub device: DeviceId,
        pub grant: Grant,
        /// The name that the host was enrolled under, or else the name of its machine.
        pub host: String,
        pub version: String,
        /// Changes when the log is replaced, which invalidates every cursor and cached record.
        pub epoch: Uuid,
        /// The methods that this host has.
        pub capabilities: Vec<String>,
        /// When this device was paired. It changes only if the device is revoked and paired again.
        #[cfg_attr(test, ts(optional = nullable))]
        pub paired: Option<Time>,
        #[cfg_attr(test, ts(optional = nullable))]
        pub unused_invitation: Option<UnusedInvitation>,
        /// Whether the host agreed to the hello's `compress`. If so, the controller may compress too.
        #[cfg_attr(test, ts(optional = nullable))]
        pub compress: Option<bool>,
        /// The answer to `status_only`.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub status: Option<admin::HostInfo>,
    }

    /// Describes the invitation in a paired device's hello, if it offers access that the device did not gain.
    pub struct UnusedInvitation {
        pub grant: Grant,
        /// If true, `replace_grant` accepts the invitation. If false, it is used, expired or withdrawn.
        pub open: bool,
    }
}

/// The first message on a channel.
#[derive(Serialize, Deserialize)]
pub struct Request<P = Box<RawValue>> {
    pub method: String,
    /// Required for a change.
    pub id: Option<CommandId>,
    pub params: P,
    /// For a change: its real parameters, as JSON in the spool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spooled: Option<bulk::Spooled>,
    /// For a query or a feed: asks for results in parts. It is empty at first, and later a part's cursor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resume: Option<String>,
    /// For a query or a feed: asks for replies as deltas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follow: Option<delta::Follow>,
}

impl<P> Request<P> {
    pub fn new(method: &str, id: Option<CommandId>, params: P) -> Self {
        Self { method: method.into(), id, params, spooled: None, resume: None, follow: None }
    }
}

/// Each message that the host sends on a channel.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply<T> {
    Ok(T),
    Error(Failure),
    /// Stands for a reply to a request that has `follow`. Null repeats the previous reply.
    Delta(Option<delta::Delta>),
}
