//! The live list of conversations.

use std::collections::BTreeSet;

use tokio::sync::broadcast::Receiver;

use super::{Call, Feed, Replies, Result};
use crate::{
    events::{ConversationId, StreamId},
    protocol::{chat::*, methods::ChatList},
    store::Store,
    store::projections::Listing,
};

/// The most rows in one reply.
const MAX_ROWS: usize = 200;

pub(super) fn summary(id: ConversationId, listing: Listing) -> Summary {
    let Listing {
        workspace, agent, title, status, queued, blocked, unread, archived, active, parent, ..
    } = listing;
    Summary { id, workspace, agent, title, state: status, queued, blocked, unread, archived, active, parent }
}

impl Feed<Store> for ChatList {
    async fn feed(self, call: &Call, store: &Store, mut replies: Replies<'_, ListUpdate>) -> Result {
        loop {
            let mut changes = store.watch_listings();
            let listings = call.listings().await?;
            // A removal is reported only for a row that this device has been sent.
            let mut shown: BTreeSet<_> = listings.iter().map(|(id, _)| *id).collect();
            let mut rows = listings.into_iter().map(|(id, listing)| summary(id, listing));
            let mut reset = true;
            while reset || rows.len() > 0 {
                let put = rows.by_ref().take(MAX_ROWS).collect();
                let reset = std::mem::take(&mut reset);
                replies
                    .send(&ListUpdate { reset, put, removed: Vec::new(), synced: rows.len() == 0 })
                    .await?;
            }
            drop(rows);

            while let Some(ids) = changed(&mut changes).await {
                let mut update =
                    ListUpdate { reset: false, put: Vec::new(), removed: Vec::new(), synced: true };
                let read = store.read(|view| {
                    ids.into_iter().map(|id| Ok((id, view.listing(id)?))).collect::<Result<Vec<_>, _>>()
                });
                for (id, listing) in read.await? {
                    match listing.filter(|listing| call.reaches(listing.workspace)) {
                        Some(listing) => update.put.push(summary(id, listing)),
                        None => update.removed.extend(shown.take(&id)),
                    }
                }
                shown.extend(update.put.iter().map(|row| row.id));
                if !update.put.is_empty() || !update.removed.is_empty() {
                    replies.send(&update).await?;
                }
            }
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
