//! Handlers for asks: an agent's questions and requests for permission. Asks have their own feed, so a device
//! sees them whichever part of the transcript it has loaded.

use std::collections::HashMap;

use super::{Answer, Call, Feed, Replies, Result, lists::changed};
use crate::{
    events::{
        ConversationId, Kind, MessageId, Revision,
        conversation::{self, AskMark, Command, Event, Rejection},
    },
    protocol::{chat::PendingAsk, methods::*},
    store::{self, Store, View},
};

/// How many bytes of an ask's command or diff the feed includes.
const PREVIEW_BYTES: usize = 16 << 10;

fn pending(
    view: &View,
    conversation: ConversationId,
    revision: Revision,
    limit: usize,
) -> store::Result<Option<PendingAsk>> {
    let recorded = view.recorded(conversation.into(), revision)?;
    let Event::AskOpened { ask, detail } = recorded.event()? else { return Ok(None) };
    let conversation::Ask { id, kind, title, diff, options, fields } = ask;
    let cut = detail.len() > limit;
    let detail = detail[..detail.floor_char_boundary(limit)].into();
    let marked = Event::AskMarked { id, mark: AskMark::Plan };
    let plan = view.head(conversation.into())? > revision
        && view.event::<Event>(conversation.into(), revision + 1)? == marked;
    Ok(Some(PendingAsk {
        id,
        conversation,
        kind,
        title,
        detail,
        cut,
        diff,
        plan,
        options,
        fields,
        opened: recorded.time,
    }))
}

impl Feed<Store> for AskWatch {
    async fn feed(self, call: &Call, store: &Store, mut replies: Replies<'_, Vec<PendingAsk>>) -> Result {
        let mut changes = store.watch_listings();
        let mut last = None::<Vec<PendingAsk>>;
        if let Some(id) = self.conversation {
            call.listing(id).await?;
        }
        loop {
            let caller = call.caller.clone();
            let mut known: HashMap<_, _> = last.iter().flatten().map(|ask| (ask.id, ask.clone())).collect();
            // Only a conversation with a running agent can have an ask, so the others are not scanned.
            let read = store.read(move |view| {
                let live = view.unfinished()?.into_iter().filter(|stream| stream.kind == Kind::Conversation);
                let mut asks = Vec::new();
                let conversations = match self.conversation {
                    Some(id) => vec![id],
                    None => live.map(|stream| ConversationId(stream.id)).collect(),
                };
                for id in conversations {
                    let listing = view.listing(id)?.filter(|listing| caller.reaches(listing.workspace));
                    for (ask, revision) in listing.into_iter().flat_map(|listing| listing.asks) {
                        match known.remove(&ask) {
                            Some(cached) => asks.push(cached),
                            None => asks.extend(pending(view, id, revision, PREVIEW_BYTES)?),
                        }
                    }
                }
                asks.sort_by_key(|ask| ask.opened);
                Ok(asks)
            });
            replies.update(&mut last, read.await?).await?;
            changed(&mut changes).await;
        }
    }
}

impl Answer for AskGet {
    async fn answer(self, call: &Call, (): &()) -> Result<PendingAsk> {
        let read = call.read(self.conversation, move |view, listing| {
            let open = listing.asks.into_iter().find(|(id, _)| *id == self.ask);
            open.map_or(Ok(None), |(_, revision)| pending(view, self.conversation, revision, usize::MAX))
        });
        Ok(read.await?.ok_or(Rejection::AskClosed)?)
    }
}

impl Answer for AskAnswer {
    async fn answer(self, call: &Call, (): &()) -> Result {
        let Self { conversation, ask, option, note, edit, fields } = self;
        let by = call.device;
        let message = MessageId(call.id());
        let fields = fields.unwrap_or_default();
        let answer = conversation::Answer { by, message, option, note, edit, fields };
        call.command(conversation, Command::Answer { ask, answer }).await.map(drop)
    }
}
