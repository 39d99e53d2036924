//! The names of streams, which are also the names of their actors.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{AccountId, ConversationId, Kind, TerminalId, TransferId, WorkspaceId, kinds::Streams};

/// `conversation/ID`, or just `access` for a kind that has a single stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StreamId {
    pub kind: Kind,
    pub id: Uuid,
}

impl StreamId {
    pub const ACCESS: Self = Self { kind: Kind::Access, id: Uuid::nil() };
    pub const CATALOGUE: Self = Self { kind: Kind::Catalogue, id: Uuid::nil() };
    pub const RETENTION: Self = Self { kind: Kind::Retention, id: Uuid::nil() };

    /// A hold's stream has the id of its workspace.
    pub fn hold(workspace: WorkspaceId) -> Self {
        Self { kind: Kind::Hold, id: workspace.0 }
    }

    fn is_singleton(self) -> bool {
        self.kind.streams() == Streams::One && self.id.is_nil()
    }

    /// The first and last stream that match a name whose id may be only a prefix.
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
        if self.is_singleton() { self.kind.fmt(f) } else { write!(f, "{}/{}", self.kind, self.id) }
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0:.100}` is not the name of a stream; use access, catalogue, retention, or a kind and an id such as conversation/ID"
)]
pub struct NotAStream(String);

impl FromStr for StreamId {
    type Err = NotAStream;

    fn from_str(name: &str) -> Result<Self, NotAStream> {
        let many = |(kind, id): (&str, &str)| Some(Self { kind: kind.parse().ok()?, id: id.parse().ok()? });
        let single =
            || Some(Self { kind: name.parse().ok()?, id: Uuid::nil() }).filter(|it| it.is_singleton());
        name.split_once('/').map_or_else(single, many).ok_or_else(|| NotAStream(name.into()))
    }
}
