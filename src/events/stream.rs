//! The names of streams, which are also the names of their actors.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{AccountId, ConversationId, TerminalId, TransferId, WorkspaceId};

/// A kind of stream. Its number is part of the stored keys.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::FromRepr,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Kind {
    Access = 0,
    Catalogue = 1,
    Tunnel = 2,
    Conversation = 3,
    Terminal = 4,
    Transfer = 5,
    /// Its id is the workspace's.
    Hold = 6,
    // These are in a hub's log.
    Account = 7,
    Relay = 8,
}

/// `conversation/ID`, or just `access` for a kind that has a single stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StreamId {
    pub kind: Kind,
    pub id: Uuid,
}

impl StreamId {
    pub const ACCESS: Self = Self { kind: Kind::Access, id: Uuid::nil() };
    pub const CATALOGUE: Self = Self { kind: Kind::Catalogue, id: Uuid::nil() };

    pub fn hold(workspace: WorkspaceId) -> Self {
        Self { kind: Kind::Hold, id: workspace.0 }
    }

    /// The first and the last stream that a name could stand for, if its id may be cut short.
    pub fn beginning_with(name: &str) -> Result<(Self, Self), NotAStream> {
        let complete = |rest: &str| match name.split_once('/') {
            Some((_, id)) if !id.is_empty() => {
                format!("{name}{}", rest.get(id.len()..).unwrap_or_default()).parse()
            }
            _ => name.parse(),
        };
        let [first, last] = [Uuid::nil(), Uuid::max()].map(|rest| complete(&rest.to_string()).ok());
        first.zip(last).ok_or_else(|| NotAStream(name.into()))
    }
}

impl From<AccountId> for StreamId {
    fn from(id: AccountId) -> Self {
        Self { kind: Kind::Account, id: id.0 }
    }
}

impl From<ConversationId> for StreamId {
    fn from(id: ConversationId) -> Self {
        Self { kind: Kind::Conversation, id: id.0 }
    }
}

impl From<TerminalId> for StreamId {
    fn from(id: TerminalId) -> Self {
        Self { kind: Kind::Terminal, id: id.0 }
    }
}

impl From<TransferId> for StreamId {
    fn from(id: TransferId) -> Self {
        Self { kind: Kind::Transfer, id: id.0 }
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Self::ACCESS | Self::CATALOGUE = *self {
            self.kind.fmt(f)
        } else {
            write!(f, "{}/{}", self.kind, self.id)
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0:.100}` is not the name of a stream; use access, catalogue, or a kind and an id such as conversation/ID"
)]
pub struct NotAStream(String);

impl FromStr for StreamId {
    type Err = NotAStream;

    fn from_str(name: &str) -> Result<Self, NotAStream> {
        let many = |(kind, id): (&str, &str)| Some(Self { kind: kind.parse().ok()?, id: id.parse().ok()? });
        let single = || [Self::ACCESS, Self::CATALOGUE].into_iter().find(|one| one.to_string() == name);
        name.split_once('/').map_or_else(single, many).ok_or_else(|| NotAStream(name.into()))
    }
}
