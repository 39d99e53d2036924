//! Handlers for messages.

use std::collections::HashMap;

use super::{Answer, Call, Receipts, Result, attachments, later};
use crate::{
    events::{CommandId, ConversationId, MessageId, Revision, conversation::*},
    protocol::{Code, chat::*, methods::*},
    store::Store,
};

/// How many bytes of a queued message the feed includes.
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
            at: message.at,
            continuation: state.continuation().filter(|it| it.id == message.id).map(|_| true),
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

impl Answer<Store> for ChatSend {
    async fn answer(self, call: &Call, store: &Store) -> Result<Sent> {
        let Self { conversation, text, attachments, mentions, now, at } = self;
        let attachments =
            attachments::describe(call, store, conversation, attachments.unwrap_or_default()).await?;
        let extras = Extras { attachments, mentions: mentions.unwrap_or_default() };
        let id = MessageId(call.id());
        let by = call.device;
        let now = now.unwrap_or(false);
        let when = later::parse_time(at, now)?;
        let send = || match when {
            Some(when) => Command::SendLater { id, by, text: text.clone(), extras: extras.clone(), when },
            None => Command::Send { id, by, text: text.clone(), extras: extras.clone(), now },
        };
        let events = attachments::send_with(call, conversation, &extras.attachments, send).await?;

        let started =
            events.iter().any(|event| matches!(event, Event::TurnStarted { message, .. } if *message == id));
        Ok(Sent {
            id,
            state: if started { Delivery::Started } else { Delivery::Queued },
            at: later::time_in(&events),
        })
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

impl Answer<Receipts> for ChatWithdraw {
    async fn answer(self, call: &Call, receipts: &Receipts) -> Result<Delivery> {
        let Self { conversation, message } = self;
        if message.0 == call.id() {
            return Err(Code::BadRequest.because("chat.withdraw needs an id of its own."));
        }
        call.listing(conversation).await?;
        // The send may still be on its way, on a tunnel that its controller has given up.
        receipts.retire(CommandId(message.0)).await;
        let look_up = || ChatMessage { conversation, message }.answer(call, &());
        if let Delivery::Queued | Delivery::Blocked = look_up().await?.state {
            match call.command(conversation, Command::Unqueue { id: message }).await {
                Err(failure) if failure.code != Code::NotInQueue => return Err(failure),
                _ => {}
            }
        }
        Ok(look_up().await?.state)
    }
}

impl Answer for ChatEdit {
    async fn answer(self, call: &Call, (): &()) -> Result {
        let Self { conversation, message: id, text, mentions } = self;
        let mentions = mentions.unwrap_or_default();
        call.command(conversation, Command::Edit { id, by: call.device, text, mentions }).await.map(drop)
    }
}
