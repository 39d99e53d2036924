//! The live list of conversations.

use std::collections::BTreeSet;

use tokio::sync::{
    Mutex,
    broadcast::{Receiver, error::TryRecvError},
};

use super::{
    Call, Feed, Replies, Result,
    list_index::{Changes, Cursor, ListIndex, Missing},
};
use crate::{
    events::{ConversationId, Kind, StreamId},
    protocol::{chat::*, methods::ChatList},
    store::{Store, projections::Listing},
};

/// The rows in the first part of the list. They fill a screen.
const FIRST_ROWS: usize = 50;
/// The most rows in any later part, or in one read of the store.
const MAX_ROWS: usize = 200;

pub(super) fn summary(id: ConversationId, listing: Listing) -> Summary {
    Summary {
        id,
        workspace: listing.workspace,
        agent: listing.agent,
        title: listing.title,
        state: listing.status,
        queued: listing.queued,
        blocked: listing.blocked,
        unread: listing.unread,
        archived: listing.archived,
        active: listing.active,
        parent: listing.parent,
        first_unread: listing.first_unread,
        preview: listing.preview,
    }
}

pub struct ListService {
    store: Store,
    tracker: Mutex<Tracker>,
}

/// Brings the index up to date when a feed asks. What remains to be read is recorded here rather than in a
/// future, because the feed may be dropped at any await.
struct Tracker {
    announced: Receiver<StreamId>,
    /// `None` until the first feed.
    index: Option<ListIndex>,
    stale: BTreeSet<ConversationId>,
    all_stale: bool,
}

impl ListService {
    pub fn new(store: Store) -> Self {
        let announced = store.watch_listings();
        let tracker = Tracker { announced, index: None, stale: BTreeSet::new(), all_stale: true };
        Self { store, tracker: Mutex::new(tracker) }
    }

    async fn missing(&self, call: &Call, cursor: Option<Cursor>) -> Result<Missing> {
        let mut tracker = self.tracker.lock().await;
        Ok(tracker.refresh(&self.store).await?.missing(cursor, |workspace| call.reaches(workspace)))
    }
}

impl Tracker {
    async fn refresh(&mut self, store: &Store) -> Result<&ListIndex> {
        loop {
            match self.announced.try_recv() {
                Ok(StreamId { kind: Kind::Conversation, id }) => self.stale.extend([ConversationId(id)]),
                Ok(_) => {}
                Err(TryRecvError::Lagged(_)) => self.all_stale = true,
                Err(TryRecvError::Empty | TryRecvError::Closed) => break,
            }
        }
        if self.all_stale || self.stale.len() > MAX_ROWS {
            let rows = store.listings(|_| true).await?.into_iter().map(|(id, listing)| summary(id, listing));
            match &mut self.index {
                Some(index) => index.replace(rows),
                None => self.index = Some(ListIndex::new(rows)),
            }
            self.all_stale = false;
            self.stale.clear();
        }
        let index = self.index.get_or_insert_default();
        if !self.stale.is_empty() {
            let ids = self.stale.clone();
            let read = store.read(|view| {
                ids.into_iter().map(|id| Ok((id, view.listing(id)?))).collect::<Result<Vec<_>, _>>()
            });
            for (id, listing) in read.await? {
                index.set(id, listing.map(|listing| summary(id, listing)));
            }
            self.stale.clear();
        }
        Ok(index)
    }
}

impl Feed<ListService> for ChatList {
    async fn feed(self, call: &Call, list: &ListService, mut replies: Replies<'_, ListUpdate>) -> Result {
        let mut announced = list.store.watch_listings();
        let mut held = self.after.as_deref().and_then(Cursor::parse);
        let mut first = true;
        loop {
            let Missing { changes, rest, cursor } = list.missing(call, held).await?;
            let mut reset = changes.is_none();
            if let Some(Changes { put, removed }) = changes
                && (first || !put.is_empty() || !removed.is_empty())
            {
                let cursor = cursor.to_string();
                replies.send(&ListUpdate { reset, put, removed, synced: rest.is_empty(), cursor }).await?;
            }
            let mut rows = rest.into_iter();
            while reset || rows.len() > 0 {
                let count = if reset { FIRST_ROWS } else { MAX_ROWS };
                let put: Vec<_> = rows.by_ref().take(count).map(|row| Summary::clone(&row)).collect();
                let synced = rows.len() == 0;
                let cursor = cursor.through(put.last().filter(|_| !synced)).to_string();
                replies.send(&ListUpdate { reset, put, removed: Vec::new(), synced, cursor }).await?;
                reset = false;
            }
            drop(rows);
            held = Some(cursor.through(None));
            first = false;
            changed(&mut announced).await;
        }
    }
}

/// Waits for rows to change, and returns their conversations. Returns `None` if the receiver has lagged.
pub(super) async fn changed(changes: &mut Receiver<StreamId>) -> Option<BTreeSet<ConversationId>> {
    let mut ids = BTreeSet::from([ConversationId(changes.recv().await.ok()?.id)]);
    while ids.len() < MAX_ROWS && !changes.is_empty() {
        ids.insert(ConversationId(changes.try_recv().ok()?.id));
    }
    Some(ids)
}
