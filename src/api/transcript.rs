//! Handlers that read transcripts. A feed keeps only a cursor and buffers nothing: it reads from the log as
//! it sends.

use super::{Answer, Call, Feed, Replies, Result, failures::internal, markdown::markdown};
use crate::{
    events::{ConversationId, conversation::*},
    protocol::{methods::*, transcript::*},
    store::Store,
    store::projections::transcript::Follower,
};

impl Answer for TranscriptPage {
    async fn answer(self, call: &Call, (): &()) -> Result<Page> {
        let Self { conversation, before, after, limit, revision } = self;
        call.read(conversation, move |view, _| {
            view.transcript(conversation).page(before, after, limit.unwrap_or(PAGE_RECORDS), revision)
        })
        .await
    }
}

impl Answer for TranscriptText {
    async fn answer(self, call: &Call, (): &()) -> Result<Slice> {
        let Self { conversation, order, revision, part, offset } = self;
        let slice = call.read(conversation, move |view, _| {
            view.transcript(conversation).slice(order, revision, part, offset)
        });
        Ok(slice.await?.ok_or(Rejection::NoSuchRecord)?)
    }
}

impl Feed<Store> for TranscriptWatch {
    async fn feed(self, call: &Call, store: &Store, mut replies: Replies<'_, TranscriptEvent>) -> Result {
        let Self { conversation: id, after } = self;
        let mut changed = store.watch(id.into());
        let mut follower = Follower::new(id, after);
        loop {
            changed.mark_unchanged();
            let event;
            (event, follower) = call.read(id, move |view, _| Ok((follower.advance(view)?, follower))).await?;
            match event {
                Some(reset @ TranscriptEvent::Reset) => return replies.send(&reset).await,
                Some(updates) => replies.send(&updates).await?,
                None => {}
            }
            if follower.is_live() {
                changed.changed().await.map_err(internal)?;
            }
        }
    }
}

/// Fills in the text that a page left out of a long record.
pub async fn complete_record(
    call: &Call,
    conversation: ConversationId,
    record: &mut TranscriptRecord,
) -> Result {
    while let Some(missing) = record.missing(conversation) {
        record.fill(missing.part, missing.clone().answer(call, &()).await?)?;
    }
    Ok(())
}

impl Feed for TranscriptExport {
    async fn feed(self, call: &Call, (): &(), mut replies: Replies<'_, String>) -> Result {
        let conversation = self.conversation;
        let listing = call.listing(conversation).await?;
        replies
            .send(&format!("# {}\n", if listing.title.is_empty() { "Conversation" } else { &listing.title }))
            .await?;
        let mut page =
            TranscriptPage { conversation, before: None, after: Some(0), limit: None, revision: None };
        let mut speaker = None;
        loop {
            let Page { records, revision, .. } = page.clone().answer(call, &()).await?;
            let Some(last) = records.last() else { return Ok(()) };
            page.after = Some(last.order);
            page.revision = Some(revision);
            for mut record in records.into_iter().filter(|record| record.body != Body::Deleted) {
                complete_record(call, conversation, &mut record).await?;
                let now = if let Body::User { .. } = record.body { "You" } else { &listing.agent };
                let heading =
                    if speaker.replace(now) == Some(now) { String::new() } else { format!("\n## {now}\n") };
                replies.send(&format!("{heading}\n{}\n", markdown(&record))).await?;
            }
        }
    }
}
