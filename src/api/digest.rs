//! What happened while the user was away. It is computed from the log.

use std::cmp::Reverse;

use super::{Answer, Call, Result};
use crate::{
    events::{ConversationId, Time, conversation::*},
    protocol::{chat::*, methods::*},
    store::{self, Store, View, projections::Listing},
};

const MAX_CONVERSATIONS: usize = 100;
/// A conversation's earlier turns are only counted.
const MAX_TURNS: usize = 20;

impl Answer<Store> for ChatDigest {
    async fn answer(self, call: &Call, store: &Store) -> Result<Vec<ConversationDigest>> {
        let since = self.since;
        let has_news = |it: &Listing| it.active > since && (it.unread || it.status == Status::Asking);
        let mut listings = store.listings(|it| has_news(it) && call.reaches(it.workspace)).await?;
        listings.sort_by_key(|(_, listing)| Reverse(listing.active));
        let read = store.read(move |view| {
            let digests = listings.iter().filter_map(|(id, it)| digest(view, *id, it, since).transpose());
            digests.take(MAX_CONVERSATIONS).collect::<store::Result<Vec<_>>>()
        });
        Ok(read.await?)
    }
}

/// `None` if the conversation only got a message, and its unread work is older.
fn digest(
    view: &View,
    conversation: ConversationId,
    listing: &Listing,
    since: Time,
) -> store::Result<Option<ConversationDigest>> {
    let mut turns = Vec::new();
    let mut count = 0;
    let mut first_turn = None;
    for ending in view.latest_endings(conversation) {
        let ending = ending?;
        // The latest turn is news even if all its records were read before it ended.
        let was_read = count > 0 && listing.first_unread.is_some_and(|first| ending.after < first);
        if !listing.unread || ending.time <= since || was_read {
            break;
        }
        if first_turn.replace(ending.turn) != Some(ending.turn) {
            count += 1;
            if turns.len() < MAX_TURNS {
                let prompt = view.transcript(conversation).first_line(ending.turn)?;
                turns.push(EndedTurn { ending, prompt });
            }
        }
    }
    turns.reverse();
    // An agent that could not start has failed without a turn.
    let waits = matches!(listing.status, Status::Asking | Status::Failed);
    Ok((count > 0 || waits).then_some(ConversationDigest { conversation, turns, count, first_turn }))
}

impl Answer for ChatFirstUnread {
    async fn answer(self, call: &Call, (): &()) -> Result<Option<Order>> {
        Ok(call.listing(self.conversation).await?.first_unread)
    }
}

impl Answer for TranscriptEdits {
    async fn answer(self, call: &Call, (): &()) -> Result<Vec<EditedFile>> {
        let Self { conversation, after, through } = self;
        call.read(conversation, move |view, _| view.transcript(conversation).edits(after, through)).await
    }
}
