//! Everything that is derived from the events, and can be thrown away and rebuilt. This file has the rows
//! that each kind of stream derives. They point at events rather than copy their text.
//!
//! `keys` lists the tables, `index` stores their rows, and `rebuild` derives them again.

pub(super) mod chunks;
pub(super) mod database;
pub(super) mod deleted;
pub(super) mod derive;
mod edits;
mod endings;
pub(super) mod heads;
pub(super) mod index;
pub(super) mod keys;
pub(super) mod layer;
mod outline;
pub(super) mod rebuild;
pub mod schedules;
pub mod transcript;
pub mod turns;

use serde::{Deserialize, Serialize};

use super::{
    Projected, Result, Store, View, codec,
    commit::row,
    projections::keys::{Row, Table},
};
use crate::{
    events::{
        AskId, AttachmentId, ConversationId, DeviceId, Kind, MessageId, Revision, StreamId, Time,
        WorkspaceId,
        access::Access,
        account::Account,
        catalogue::Catalogue,
        conversation::*,
        hold::Hold,
        relay::Relay,
        terminal::{self, Terminal},
        transfer::{self, Transfer},
        tunnel::Tunnel,
    },
    protocol::chat::AttachedFile,
};

/// A conversation's row in the list. A deleted one has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub workspace: WorkspaceId,
    pub agent: String,
    pub session: Option<String>,
    pub title: String,
    pub status: Status,
    pub queued: usize,
    pub blocked: usize,
    pub unread: bool,
    pub archived: bool,
    pub active: Time,
    /// Each open ask, and the revision that holds it.
    pub asks: Vec<(AskId, Revision)>,
    /// The device that has enabled delegation.
    pub delegator: Option<DeviceId>,
    pub parent: Option<ConversationId>,
    pub first_unread: Option<Order>,
    pub preview: Option<RowPreview>,
}

/// What one event did to one record. Text that is appended has its rows in `Table::Appends` instead.
#[derive(Serialize, Deserialize)]
pub(in crate::store) enum Piece {
    Opened { turn: Order, text: Option<Quote> },
    Revised,
    Written { part: Part, offset: u64, length: u64 },
    Deleted,
    Identified { id: String },
    Nested { parent: Order },
}

impl Projected for Access {}
impl Projected for Account {}
impl Projected for Catalogue {}
impl Projected for Hold {}
impl Projected for Relay {}
impl Projected for Tunnel {}

impl Projected for Terminal {
    fn listing(&self) -> Result<Option<Vec<u8>>> {
        let open = matches!(self.phase, terminal::Phase::Running | terminal::Phase::Ended(_));
        Ok(open.then(|| codec::encode(&Self { cursor: 0, ..self.clone() })).transpose()?)
    }
}

/// An upload that can be resumed is listed, by its source.
impl Projected for Transfer {
    fn listing(&self) -> Result<Option<Vec<u8>>> {
        let transfer::Phase::Uploading { source, .. } = self.phase else { return Ok(None) };
        Ok(Some(codec::encode(&source)?))
    }
}

impl Projected for Conversation {
    fn project(&self, event: &Event, stream: StreamId, revision: Revision) -> Result<Vec<Row>> {
        let piece =
            |order, piece: Piece| row(Table::Pieces.at(stream).number(order).number(revision), &piece);
        let started = |id: MessageId, started: bool| row(Table::Messages.at(stream).and(id.0), &started);
        let mut rows = match *event {
            Event::TurnStarted { message, order, text, .. }
            | Event::TurnSteered { message, order, text, .. } => {
                vec![piece(order, Piece::Opened { turn: order, text: Some(text) })?, started(message, true)?]
            }
            Event::MessageUnqueued { id } => vec![started(id, false)?],
            Event::RecordOpened { order, .. } => {
                vec![piece(order, Piece::Opened { turn: self.prompt, text: None })?]
            }
            Event::RecordIdentified { order, ref id } => {
                vec![piece(order, Piece::Identified { id: id.clone() })?]
            }
            Event::RecordNested { order, parent } => vec![piece(order, Piece::Nested { parent })?],
            Event::TurnEnded { .. } | Event::UsageReported { usage: Usage { cost: Some(_), .. } } => {
                endings::project(self, stream, revision)?
            }
            Event::RecordRevised { order, .. } => vec![piece(order, Piece::Revised)?],
            Event::TextWritten { order, part, offset: 0, ref text } => {
                vec![piece(order, Piece::Written { part, offset: 0, length: text.len() as u64 })?]
            }
            Event::TextWritten { order, part, offset, ref text } => {
                let key = outline::appends_key(ConversationId(stream.id), order, part).number(revision);
                vec![row(key, &(offset, text.len() as u64))?]
            }
            Event::RecordDeleted { order } => vec![piece(order, Piece::Deleted)?],
            Event::AttachmentAdded { ref attachment, .. } => {
                vec![row(Table::Attachments.at(stream).and(attachment.id.0), &(attachment, revision))?]
            }
            _ => Vec::new(),
        };
        rows.extend(turns::project(self, event, stream, revision)?);
        Ok(rows)
    }

    fn listing(&self) -> Result<Option<Vec<u8>>> {
        Ok(Listing::of(self).map(|listing| codec::encode(&listing)).transpose()?)
    }
}

impl Listing {
    pub fn of(it: &Conversation) -> Option<Self> {
        let blocked = it.queue.iter().filter(|message| message.blocked.is_some()).count();
        (it.life == Life::Live).then(|| Self {
            workspace: it.workspace,
            agent: it.agent.clone(),
            session: it.session.clone(),
            title: it.title.clone(),
            status: it.status(),
            queued: it.queue.len() - blocked,
            blocked,
            unread: it.unread,
            archived: it.archived,
            active: it.active,
            asks: it.asks.iter().map(|open| (open.ask.id, open.opened)).collect(),
            delegator: it.delegation.map(|delegation| delegation.by),
            parent: it.parent,
            first_unread: it.first_unread(),
            preview: it.preview(),
        })
    }
}

impl Store {
    /// The conversations that are `wanted`, read in batches.
    pub async fn listings(
        &self,
        wanted: impl Fn(&Listing) -> bool,
    ) -> Result<Vec<(ConversationId, Listing)>> {
        let mut found = Vec::new();
        let mut after = None;
        loop {
            let batch = self.read(move |view| view.listings(after, 1000)).await?;
            let Some(&(last, _)) = batch.last() else { return Ok(found) };
            after = Some(last);
            found.extend(batch.into_iter().filter(|(_, listing)| wanted(listing)));
        }
    }
}

impl View<'_> {
    /// Every listing of a kind. Use it only for kinds whose number of listings has a limit.
    pub fn listed<T: serde::de::DeserializeOwned>(&self, kind: Kind) -> Result<Vec<(uuid::Uuid, T)>> {
        let all = Table::Listings.key().and([kind as u8]);
        self.scan(all.clone()..all.end())
            .map(|entry| entry.and_then(|(key, row)| Ok((keys::stream_of(&key)?.id, row))))
            .collect()
    }

    pub fn listing(&self, id: ConversationId) -> Result<Option<Listing>> {
        self.get(Table::Listings.at(id.into()))
    }

    /// Up to `limit` conversations, in the order of their ids.
    fn listings(
        &self,
        after: Option<ConversationId>,
        limit: usize,
    ) -> Result<Vec<(ConversationId, Listing)>> {
        let all = Table::Listings.key().and([Kind::Conversation as u8]);
        let start = after.map_or(all.clone(), |id| Table::Listings.at(id.into()).end());
        let named =
            |(key, listing): (sled::IVec, _)| Ok((ConversationId(keys::stream_of(&key)?.id), listing));
        self.scan(start..all.end()).take(limit).map(|entry| entry.and_then(named)).collect()
    }

    /// Whether a message that has left the queue was started, rather than removed.
    pub fn was_started(&self, id: ConversationId, message: MessageId) -> Result<Option<bool>> {
        self.get(Table::Messages.at(id.into()).and(message.0))
    }

    pub fn attachment(
        &self,
        id: ConversationId,
        attachment: AttachmentId,
    ) -> Result<Option<(Attachment, Revision)>> {
        self.get(Table::Attachments.at(id.into()).and(attachment.0))
    }

    /// An attachment with its content.
    pub fn file(&self, id: ConversationId, attachment: AttachmentId) -> Result<Option<AttachedFile>> {
        let event = self.attachment(id, attachment)?.map(|(_, revision)| self.event(id.into(), revision));
        Ok(match event.transpose()? {
            Some(Event::AttachmentAdded { attachment, data }) => Some(AttachedFile { attachment, data }),
            _ => None,
        })
    }

    /// The long text of the event at `revision`.
    pub fn text(&self, id: ConversationId, revision: Revision) -> Result<String> {
        Ok(self.event::<Event>(id.into(), revision)?.into_text().unwrap_or_default())
    }
}
