//! Handlers for deleting a record, and for telling controllers that their copy of a transcript holds one.

use tokio::sync::{Mutex, broadcast};

use super::{Answer, Call, Feed, Replies, Result, bad};
use crate::{
    events::conversation::*,
    protocol::{Code, methods::*, transcript::*},
};

const MAX_CURSORS: usize = 1000;
/// Deletions that a feed may fall behind by before it ends.
const MAX_LAG: usize = 1024;

pub struct Deletions {
    /// One deletion at a time, so that a new title is never made from a prompt that another is deleting.
    in_progress: Mutex<()>,
    /// Each conversation that has had a deletion, with a revision before it.
    announced: broadcast::Sender<TranscriptCursor>,
}

impl Default for Deletions {
    fn default() -> Self {
        Self { in_progress: Mutex::new(()), announced: broadcast::Sender::new(MAX_LAG) }
    }
}

impl Answer for TranscriptDelete {
    async fn answer(self, call: &Call) -> Result {
        let Self { conversation, order } = self;
        let deletions = &call.host.deletions;
        let _guard = deletions.in_progress.lock().await;
        let read = call.read(conversation, move |view, listing| {
            let page = view.transcript(conversation).page(None, Some(order.saturating_sub(1)), 1, None)?;
            Ok((listing.title, page))
        });
        let (title, Page { records, revision, .. }) = read.await?;
        let retitle = if records.iter().any(|record| record.turn == order) {
            call.host.store.deleted_with(conversation, order).await?.retitle(title)
        } else {
            None
        };
        call.command(conversation, Command::DeleteRecord { order, retitle }).await?;
        let _ = deletions.announced.send(TranscriptCursor { conversation, revision });
        Ok(())
    }
}

impl Feed for TranscriptDeletions {
    async fn feed(self, call: &Call, mut replies: Replies<'_, TranscriptCursor>) -> Result {
        if self.after.len() > MAX_CURSORS {
            return Err(bad(format!("Give at most {MAX_CURSORS} cursors.")));
        }
        let mut announced = call.host.deletions.announced.subscribe();
        let mut given = self.after.into_iter();
        loop {
            let lagged = |_| Code::Overloaded.because("This feed fell behind. Open it again.");
            let TranscriptCursor { conversation, revision } = match given.next() {
                Some(cursor) => cursor,
                None => announced.recv().await.map_err(lagged)?,
            };
            // A conversation that is gone or outside the grant is left out.
            if call.listing(conversation).await.is_ok()
                && let Some(revision) = call.host.store.last_deletion(conversation, revision).await?
            {
                replies.send(&TranscriptCursor { conversation, revision }).await?;
            }
        }
    }
}
