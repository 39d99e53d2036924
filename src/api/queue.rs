//! Handlers for messages and their attachments.

use std::collections::HashMap;

use super::{Answer, Call, Result, failures::internal};
use crate::{
    events::{AttachmentId, ConversationId, MessageId, Revision, conversation::*},
    protocol::{Code, Failure, chat::*, methods::*},
    store::Store,
};

/// How many bytes of a queued message the feed includes. It resends them with every update.
const PREVIEW_BYTES: usize = 1000;

/// Converts the queue to its wire form. `previews` caches the texts between calls, by revision.
pub(super) async fn queued(
    call: &Call,
    id: ConversationId,
    state: &Conversation,
    previews: &mut HashMap<Revision, String>,
) -> Result<Vec<QueuedMessage>> {
    let mut known = std::mem::take(previews);
    let mut queue = Vec::new();
    for message in &state.queue {
        let Quote { revision, length } = message.text;
        let text = match known.remove(&revision) {
            Some(text) => text,
            None => call
                .read(id, move |view, _| view.text(id, revision))
                .await
                .map(|text| text[..text.floor_char_boundary(PREVIEW_BYTES)].into())?,
        };
        previews.insert(revision, text.clone());
        queue.push(QueuedMessage {
            id: message.id,
            state: delivery(message),
            reason: message.blocked,
            urgent: message.urgent,
            cut: (text.len() as u64) < length,
            text,
            attachments: message.extras.attachments.clone(),
        });
    }
    Ok(queue)
}

fn delivery(message: &Queued) -> Delivery {
    if message.blocked.is_some() { Delivery::Blocked } else { Delivery::Queued }
}

fn no_attachment() -> Failure {
    Code::NotFound.because("This conversation has no such attachment. Attach the file again.")
}

/// An attachment counts as deleted once the last record that has it is deleted.
async fn refuse_deleted(store: &Store, conversation: ConversationId, attachment: AttachmentId) -> Result {
    let deleted = store.deleted(conversation.into()).await?;
    if deleted.has_attachment(attachment) { Err(no_attachment()) } else { Ok(()) }
}

impl Answer<Store> for ChatSend {
    async fn answer(self, call: &Call, store: &Store) -> Result<Sent> {
        let Self { conversation, text, attachments, mentions, now } = self;
        let mut extras = Extras { attachments: Vec::new(), mentions: mentions.unwrap_or_default() };
        for id in attachments.into_iter().flatten().take(MAX_ATTACHMENTS + 1) {
            let found = call.read(conversation, move |view, _| view.attachment(conversation, id)).await?;
            extras.attachments.push(found.ok_or_else(no_attachment)?.0);
            refuse_deleted(store, conversation, id).await?;
        }
        let id = MessageId(call.id());
        let by = call.device;
        let events = call
            .command(conversation, Command::Send { id, by, text, extras, now: now.unwrap_or(false) })
            .await?;

        let started =
            events.iter().any(|event| matches!(event, Event::TurnStarted { message, .. } if *message == id));
        Ok(Sent { id, state: if started { Delivery::Started } else { Delivery::Queued } })
    }
}

impl Answer for ChatMessage {
    /// The queue is read first. The projection keeps every message that has left the queue, so a message that
    /// leaves between the two reads is still found.
    async fn answer(self, call: &Call, (): &()) -> Result<Message> {
        let Self { conversation, message: id } = self;
        let waiting =
            call.conversation(conversation).await?.state.queue.into_iter().find(|message| message.id == id);
        let read = call.read(conversation, move |view, _| {
            let (state, text) = match (view.was_started(conversation, id)?, waiting) {
                (_, Some(message)) => {
                    (delivery(&message), Some(view.text(conversation, message.text.revision)?))
                }
                (Some(true), None) => (Delivery::Started, None),
                (Some(false), None) => (Delivery::Removed, None),
                (None, None) => (Delivery::Unknown, None),
            };
            Ok(Message { id, state, text })
        });
        read.await
    }
}

impl Answer for AttachmentPut {
    async fn answer(self, call: &Call, (): &()) -> Result<Attachment> {
        let Self { conversation, name, mime, data } = self;
        let attach = Command::Attach { id: AttachmentId(call.id()), name, mime, data };
        match call.command(conversation, attach).await?.into_iter().next() {
            Some(Event::AttachmentAdded { attachment, .. }) => Ok(attachment),
            _ => Err(internal("Nothing was attached.")),
        }
    }
}

impl Answer<Store> for AttachmentGet {
    async fn answer(self, call: &Call, store: &Store) -> Result<AttachedFile> {
        let Self { conversation, attachment } = self;
        let file = call.read(conversation, move |view, _| view.file(conversation, attachment)).await?;
        refuse_deleted(store, conversation, attachment).await?;
        file.ok_or_else(no_attachment)
    }
}

impl Answer for ChatEdit {
    async fn answer(self, call: &Call, (): &()) -> Result {
        let Self { conversation, message: id, text, mentions } = self;
        let mentions = mentions.unwrap_or_default();
        call.command(conversation, Command::Edit { id, by: call.device, text, mentions }).await.map(drop)
    }
}
