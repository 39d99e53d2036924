//! Handlers for deleting a record, and for telling controllers that their cached transcript has a deleted
//! record.

use std::path::PathBuf;

use tokio::sync::{Mutex, broadcast};

use super::{Answer, Call, Feed, Replies, Result, bad};
use crate::{
    drivers::attachment_copies,
    events::conversation::*,
    protocol::{Code, methods::*, transcript::*},
    store::Store,
};

const MAX_CURSORS: usize = 1000;
/// A feed that falls behind by more deletions than this is ended.
const MAX_LAG: usize = 1024;

pub struct DeletionService {
    store: Store,
    data_dir: PathBuf,
    /// Allows one deletion at a time, so that a new title is never made from a prompt that is being deleted.
    in_progress: Mutex<()>,
    /// Broadcasts each deletion as its conversation and a revision from before it.
    announced: broadcast::Sender<TranscriptCursor>,
}

impl DeletionService {
    pub fn new(store: Store, data_dir: PathBuf) -> Self {
        Self { store, data_dir, in_progress: Mutex::new(()), announced: broadcast::Sender::new(MAX_LAG) }
    }
}

impl Answer<DeletionService> for TranscriptDelete {
    async fn answer(self, call: &Call, service: &DeletionService) -> Result {
        let Self { conversation, order } = self;

        let _guard = service.in_progress.lock().await;
        let read = call.read(conversation, move |view, listing| {
            let page = view.transcript(conversation).page(None, Some(order.saturating_sub(1)), 1, None)?;
            Ok((listing.title, page))
        });
        let (title, Page { records, revision, .. }) = read.await?;
        let retitle = if records.iter().any(|record| record.turn == order) {
            service.store.deleted_with(conversation, order).await?.retitle(title)
        } else {
            None
        };
        call.command(conversation, Command::DeleteRecord { order, retitle }).await?;
        let _ = service.announced.send(TranscriptCursor { conversation, revision });
        let has_files =
            |body: &Body| matches!(body, Body::User { attachments, .. } if !attachments.is_empty());
        if records.iter().any(|record| has_files(&record.body)) {
            let deleted = service.store.deleted(conversation.into()).await?;
            let data_dir = service.data_dir.clone();
            let remove = move || attachment_copies::remove(&data_dir, |id| deleted.has_attachment(id));
            let _ = tokio::task::spawn_blocking(remove).await;
        }
        Ok(())
    }
}

impl Feed<DeletionService> for TranscriptDeletions {
    async fn feed(
        self,
        call: &Call,
        service: &DeletionService,
        mut replies: Replies<'_, TranscriptCursor>,
    ) -> Result {
        if self.after.len() > MAX_CURSORS {
            return Err(bad(format!("Give at most {MAX_CURSORS} cursors.")));
        }
        let mut announced = service.announced.subscribe();
        let mut given = self.after.into_iter();
        loop {
            let lagged = |_| Code::Overloaded.because("This feed fell behind. Open it again.");
            let TranscriptCursor { conversation, revision } = match given.next() {
                Some(cursor) => cursor,
                None => announced.recv().await.map_err(lagged)?,
            };
            // A conversation that is gone or outside the grant is left out.
            if call.listing(conversation).await.is_ok()
                && let Some(revision) = service.store.last_deletion(conversation, revision).await?
            {
                replies.send(&TranscriptCursor { conversation, revision }).await?;
            }
        }
    }
}
