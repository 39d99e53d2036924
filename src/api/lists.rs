//! The live list of conversations.

use std::{cmp::Reverse, collections::BTreeSet};

use tokio::sync::broadcast::Receiver;

use super::{Call, Feed, Replies, Result};
use crate::{
    events::{ConversationId, StreamId},
    protocol::{chat::*, methods::ChatList},
    store::projections::Listing,
};

/// Rows in one reply.
const PART: usize = 200;

pub(super) fn summary(id: ConversationId, listing: Listing) -> Summary {
    let Listing {
        workspace, agent, title, status, queued, blocked, unread, archived, active, parent, ..
    } = listing;
    Summary { id, workspace, agent, title, state: status, queued, blocked, unread, archived, active, parent }
}

impl Call {
    /// The conversations that the grant reaches, latest first.
    pub(super) async fn listings(&self) -> Result<Vec<(ConversationId, Listing)>> {
        let mut listings = self.host.store.listings(|listing| self.reaches(listing.workspace)).await?;
        listings.sort_by_key(|(_, listing)| Reverse(listing.active));
        Ok(listings)
    }
}

impl Feed for ChatList {
    async fn feed(self, call: &Call, mut replies: Replies<'_, ListUpdate>) -> Result {
        loop {
            let mut changes = call.host.store.watch_listings();
            let listings = call.listings().await?;
            // Only a row that this device has seen is named when it goes.
            let mut shown: BTreeSet<_> = listings.iter().map(|(id, _)| *id).collect();
            let mut rows = listings.into_iter().map(|(id, listing)| summary(id, listing));
            let mut reset = true;
            while reset || rows.len() > 0 {
                let put = rows.by_ref().take(PART).collect();
                let reset = std::mem::take(&mut reset);
                replies
                    .send(&ListUpdate { reset, put, removed: Vec::new(), synced: rows.len() == 0 })
                    .await?;
            }
            drop(rows);

            while let Some(ids) = changed(&mut changes).await {
                let mut update =
                    ListUpdate { reset: false, put: Vec::new(), removed: Vec::new(), synced: true };
                let read = call.host.store.read(|view| {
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

/// The next conversations whose rows have changed, or `None` if too many went by unread.
pub(super) async fn changed(changes: &mut Receiver<StreamId>) -> Option<BTreeSet<ConversationId>> {
    let mut ids = BTreeSet::from([ConversationId(changes.recv().await.ok()?.id)]);
    while ids.len() < PART && !changes.is_empty() {
        ids.insert(ConversationId(changes.try_recv().ok()?.id));
    }
    Some(ids)
}
