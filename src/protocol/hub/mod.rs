//! Wire types for a hub: the results of its calls, a host's uplink, and the reasons for closing a tunnel.

pub mod calls;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use uuid::Uuid;

use super::{Code, Failure, log::LogReport, wire};
use crate::events::{AccountId, Digest, PublicKey, Secret, SessionId, Time, account::Method, relay::Party};

/// A secret, with the id of the stream that stores its digest. Its text form is `ID.SECRET`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(type = "string"))]
#[serde(into = "String", try_from = "String")]
pub struct Token {
    pub id: Uuid,
    pub secret: Secret,
}

wire! {
    /// The ways to sign in that a hub offers.
    pub struct HubInfo {
        /// The hub's address for browsers.
        pub url: String,
        pub version: String,
        /// Whether passkeys work. They do not if `url` has no host name.
        pub passkeys: bool,
        pub passkey_sign_up: bool,
        pub github: bool,
        pub email: bool,
    }

    /// A WebAuthn ceremony. `options` is the `publicKey` argument of `navigator.credentials`, in JSON form.
    pub struct Ceremony {
        pub flow: Secret,
        pub options: Value,
    }

    /// Keep `flow`, and go to `url`. GitHub sends the browser back to the hub's page with `code` and `state`.
    pub struct Redirect {
        pub flow: Secret,
        pub url: String,
    }

    pub struct CodeSent {
        pub flow: Secret,
    }

    pub struct SignIn {
        pub token: Token,
        pub expires: Time,
    }

    pub struct AccountInfo {
        pub id: AccountId,
        pub name: String,
        pub method: Method,
        pub sessions: Vec<SessionInfo>,
        pub passkeys: Vec<PasskeyInfo>,
    }

    pub struct SessionInfo {
        pub id: SessionId,
        pub device: String,
        pub since: Time,
        /// Whether this is the caller's own sign-in.
        pub current: bool,
    }

    pub struct PasskeyInfo {
        pub id: Digest,
        pub device: String,
        pub added: Time,
    }

    /// `url` is the hub's page with `#passkey=LINK`.
    pub struct PasskeyLink {
        pub link: Token,
        pub url: String,
        pub expires: Time,
    }

    /// `url` is the hub's page with `#approve=CODE`.
    pub struct ApprovalCode {
        pub flow: Secret,
        pub code: String,
        pub url: String,
        pub expires: Time,
    }

    pub struct Approval {
        pub name: String,
        /// The key of the host that wants to enroll. Null if a command line wants to sign in.
        pub host: Option<PublicKey>,
    }

    pub struct Approved {
        pub token: Token,
        /// The account's name.
        pub account: String,
    }

    pub struct MachineInfo {
        pub host: PublicKey,
        pub name: String,
        pub enabled: bool,
        /// Whether the host is connected and its heartbeats are arriving.
        pub online: bool,
        pub enrolled: Time,
    }

    /// A ticket opens one tunnel, at `tunnel?ticket=TICKET`.
    pub struct Ticket {
        pub ticket: Token,
        pub expires: Time,
    }

    pub struct ExportPiece {
        /// Pass this to get the next piece.
        pub export: Secret,
        pub lines: String,
        /// Set in the last piece only.
        pub report: Option<LogReport>,
    }

    pub struct AuditPage {
        pub entries: Vec<AuditEntry>,
        /// Pass this as `after` to get the next page.
        pub next: Option<u64>,
    }

    pub struct AuditEntry {
        pub position: u64,
        pub time: Time,
        pub account: AccountId,
        #[serde(flatten)]
        pub what: Audited,
    }

    #[serde(tag = "type")]
    pub enum Audited {
        AccountCreated { method: Method, name: String },
        AccountRenamed { name: String },
        SignedIn { session: SessionId, device: String, method: Method },
        SignedOut { session: SessionId },
        /// `session` is null if the link was made from the hub's shell.
        PasskeyLinkMade { session: Option<SessionId> },
        PasskeyAdded { device: String },
        PasskeyRemoved,
        Enrolled { host: PublicKey, name: String },
        Enabled { host: PublicKey },
        Disabled { host: PublicKey },
        Revoked { host: PublicKey },
        TunnelOpened { tunnel: Uuid, host: PublicKey, session: SessionId },
        TunnelClosed { tunnel: Uuid, host: PublicKey, by: Party, code: String, reason: String },
    }
}

/// A message from a hub to a host.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Downlink {
    /// The first message. `url` is the hub's address for browsers.
    Ready {
        url: Url,
        heartbeat_seconds: u64,
        /// The digests of this host's earlier credentials that were revoked.
        revoked: Vec<Digest>,
        /// The name that this host was enrolled under.
        name: Option<String>,
        /// The account's sign-ins that have not ended.
        sign_ins: Option<Vec<SessionId>>,
    },
    /// A device is waiting at `answer?ticket=TICKET`.
    Call {
        ticket: Secret,
        /// The sign-in that the device is using.
        sign_in: Option<SessionId>,
    },
    /// The account's sign-ins have changed. The host notifies no device whose sign-in is not among them.
    SignIns {
        sign_ins: Vec<SessionId>,
    },
    Beat,
    #[serde(other)]
    Other,
}

/// A message from a host to a hub.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Uplink {
    Beat,
    #[serde(other)]
    Other,
}

/// How many heartbeats may be missed before the peer counts as disconnected.
pub const MISSED_BEATS: u32 = 3;

/// Turns the code with which a hub closed a socket into a failure. A hub cannot speak for a host, so any
/// code that is not listed here becomes a plain disconnection.
pub fn close_reason(code: Code) -> Failure {
    code.because(match code {
        Code::MachineOffline => "That host is not connected to the hub.",
        Code::MachineDisabled => {
            "That host is disabled on the hub, or its account is closed. Enable it on the Machines page."
        }
        Code::MachineRevoked => "That host was revoked on the hub. Enroll it again with `daymark enroll`.",
        Code::MachineUnknown => {
            "The hub does not know this host's credential and key. Enroll it again with `daymark enroll`."
        }
        Code::SignedOut => "The sign-in to the hub has ended. Sign in again.",
        Code::TicketInvalid => "The hub's ticket is unknown, used or expired.",
        Code::RateLimited => "The hub has had too many attempts from here. Wait a minute.",
        Code::Overloaded => "The hub, or this account on it, has as many tunnels open as it may.",
        Code::Conflict => "Another host has connected to the hub with the same credential.",
        Code::HubStopping => "The hub is shutting down.",
        Code::TimedOut => "The other end stopped reading or sending.",
        Code::Malformed => "The other end refused a frame as malformed or too large.",
        _ => return super::noise::disconnected(),
    })
}

impl Token {
    pub fn new(id: Uuid) -> Self {
        Self { id, secret: super::fresh_secret() }
    }

    /// The digest of the secret. The hub stores this, never the secret.
    pub fn digest(&self) -> Digest {
        self.secret.digest()
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.id.simple(), self.secret.to_hex())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the token or link is not whole")]
pub struct NotAToken;

impl FromStr for Token {
    type Err = NotAToken;

    fn from_str(text: &str) -> Result<Self, NotAToken> {
        let (id, secret) = text.split_once('.').ok_or(NotAToken)?;
        Ok(Self { id: id.parse().or(Err(NotAToken))?, secret: secret.parse().or(Err(NotAToken))? })
    }
}

impl From<Token> for String {
    fn from(token: Token) -> Self {
        token.to_string()
    }
}

impl TryFrom<String> for Token {
    type Error = NotAToken;

    fn try_from(text: String) -> Result<Self, NotAToken> {
        text.parse()
    }
}
