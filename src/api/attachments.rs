//! Handlers for attachments. An attachment waits in the spool, and moves to the log with its message.

use chrono::Utc;

use super::{Answer, Call, Result, TurnService, bad};
use crate::{
    drivers::spool::{Content, Pending},
    events::{AttachmentId, ConversationId, Data, Stamp, conversation::*, decide, label},
    protocol::{Code, Failure, chat::AttachedFile, methods::*},
    runtime::Error,
    store::{Cause, Store},
};

/// The most bytes of attachments that share a commit with their message. A commit is held in memory.
const MAX_IN_ONE_COMMIT: u64 = MAX_ATTACHMENT as u64;

fn no_attachment() -> Failure {
    Code::NotFound.because("This conversation has no such attachment. Attach the file again.")
}

/// An attachment counts as deleted once the last record that has it is deleted.
async fn refuse_deleted(store: &Store, conversation: ConversationId, attachment: AttachmentId) -> Result {
    let deleted = store.deleted(conversation.into()).await?;
    if deleted.has_attachment(attachment) { Err(no_attachment()) } else { Ok(()) }
}

async fn logged(call: &Call, conversation: ConversationId, id: AttachmentId) -> Result<Option<Attachment>> {
    let found = call.read(conversation, move |view, _| view.attachment(conversation, id)).await?;
    Ok(found.map(|(attachment, _)| attachment))
}

/// Describes the attachments that a message names.
pub(super) async fn describe(
    call: &Call,
    store: &Store,
    conversation: ConversationId,
    ids: Vec<AttachmentId>,
) -> Result<Vec<Attachment>> {
    if ids.len() > MAX_ATTACHMENTS {
        return Err(Rejection::TooManyExtras.into());
    }
    let mut attachments = Vec::new();
    for id in ids {
        // The spool is read first, so that an attachment is still found if it moves between the two reads.
        let pending = call.spool().pending(conversation, id).await?.map(|pending| pending.attachment);
        attachments.push(logged(call, conversation, id).await?.or(pending).ok_or_else(no_attachment)?);
        refuse_deleted(store, conversation, id).await?;
    }
    Ok(attachments)
}

/// Runs the command that sends a message, and moves its attachments from the spool to the log.
pub(super) async fn send_with(
    call: &Call,
    conversation: ConversationId,
    attachments: &[Attachment],
    send: impl Fn() -> Command + Send + Sync,
) -> Result<Vec<Event>> {
    let total: u64 = attachments.iter().map(|attachment| attachment.size).sum();
    if attachments.is_empty() {
        call.command(conversation, send()).await
    } else if total <= MAX_IN_ONE_COMMIT {
        send_in_one_commit(call, conversation, attachments, send()).await
    } else {
        send_in_steps(call, conversation, attachments, total, send).await
    }
}

/// Neither a crash nor a refusal can leave an attachment in the log without its message.
async fn send_in_one_commit(
    call: &Call,
    conversation: ConversationId,
    attachments: &[Attachment],
    send: Command,
) -> Result<Vec<Event>> {
    let spool = call.spool();
    let _guard = spool.lock_attachments(conversation).await;
    let mut files: Vec<(Attachment, Data)> = Vec::new();
    for attachment in attachments {
        let id = attachment.id;
        if files.iter().all(|(known, _)| known.id != id) && logged(call, conversation, id).await?.is_none() {
            let bytes = spool.content(conversation, id).await?.ok_or_else(no_attachment)?;
            files.push((attachment.clone(), Data(bytes)));
        }
    }
    if !files.is_empty() {
        spool.check_disk(files.iter().map(|(file, _)| file.size).sum()).await?;
    }
    let events = call.command(conversation, Command::SendWithFiles { files, send: Box::new(send) }).await?;
    for attachment in attachments {
        // The message is sent either way, and what stays in the spool expires.
        let _ = spool.remove_attachment(conversation, attachment.id).await;
    }
    Ok(events)
}

/// Moves the attachments one at a time, unless the conversation would refuse the message.
async fn send_in_steps(
    call: &Call,
    conversation: ConversationId,
    attachments: &[Attachment],
    total: u64,
    send: impl Fn() -> Command + Send + Sync,
) -> Result<Vec<Event>> {
    let spool = call.spool();
    let cause = Cause { command: None, origin: call.cause.id(), ..call.cause };
    let attaching = Call { caller: call.caller.clone(), cause };
    let mut is_checked = false;
    for Attachment { id, name, mime, .. } in attachments.iter().cloned() {
        let _guard = spool.lock_attachments(conversation).await;
        if logged(call, conversation, id).await?.is_some() {
            continue;
        }
        if !std::mem::replace(&mut is_checked, true) {
            let fold = call.conversation(conversation).await?;
            let stamp = Stamp { revision: fold.revision, time: Utc::now(), relayed: call.relayed };
            decide(&fold.state, send(), stamp)?;
            spool.check_disk(total).await?;
        }
        let data = Data(spool.content(conversation, id).await?.ok_or_else(no_attachment)?);
        attaching.command(conversation, Command::Attach { id, name, mime, data }).await?;
        spool.remove_attachment(conversation, id).await?;
    }
    call.command(conversation, send()).await
}

impl Answer for AttachmentPut {
    // A repeat must store the attachment again if it has expired.
    const RESULT_IS_CACHED: bool = false;

    async fn answer(self, call: &Call, (): &()) -> Result<Attachment> {
        let Self { conversation, name, mime, data, spooled } = self;
        let (size, content) = match (data, spooled) {
            (Some(Data(bytes)), None) => (bytes.len() as u64, Content::Inline(bytes)),
            (None, Some(spooled)) => (spooled.size, Content::Spooled(call.device, spooled)),
            _ => return Err(bad("An attachment needs either `data` or `spooled`.")),
        };
        if size > MAX_ATTACHMENT as u64 {
            return Err(Rejection::AttachmentTooLarge(size as usize).into());
        }
        let id = AttachmentId(call.id());
        let attachment = Attachment { id, name: label(&name, MAX_TITLE), mime: label(&mime, 100), size };
        let (_, request) = call.cause.command.unwrap_or_default();

        let spool = call.spool();
        let _guard = spool.lock_attachments(conversation).await;
        let is_repeat = match call.read(conversation, move |view, _| view.file(conversation, id)).await? {
            Some(known) => Some(known.attachment == attachment && content.is(&known.data.0)),
            None => spool.pending(conversation, id).await?.map(|known| known.request == request),
        };
        match is_repeat {
            Some(true) => {}
            Some(false) => return Err(Error::<Failure>::Reused.into()),
            None => {
                spool.add(conversation, Pending { attachment: attachment.clone(), request }, content).await?
            }
        }
        Ok(attachment)
    }
}

impl Answer for AttachmentDiscard {
    async fn answer(self, call: &Call, (): &()) -> Result {
        if let Some(spooled) = self.spooled {
            call.spool().remove_bytes(call.device, spooled).await?;
        }
        call.listing(self.conversation).await?;
        call.spool().remove_attachment(self.conversation, self.attachment).await
    }
}

impl Answer<Store> for AttachmentGet {
    async fn answer(self, call: &Call, store: &Store) -> Result<AttachedFile> {
        let Self { conversation, attachment: id } = self;
        let spool = call.spool();
        let pending = spool.pending(conversation, id).await?.zip(spool.content(conversation, id).await?);
        let pending =
            pending.map(|(it, bytes)| AttachedFile { attachment: it.attachment, data: Data(bytes) });
        let file = call.read(conversation, move |view, _| view.file(conversation, id)).await?;
        refuse_deleted(store, conversation, id).await?;
        file.or(pending).ok_or_else(no_attachment)
    }
}

impl Answer<TurnService> for ChatDelete {
    async fn answer(self, call: &Call, service: &TurnService) -> Result {
        // A repeat of this change finds no listing.
        let listing = call.listing(self.conversation).await;
        call.command(self.conversation, Command::Delete).await?;
        if let Ok(listing) = listing {
            service.checkpoints.forget(listing.workspace, self.conversation).await;
        }
        call.spool().remove_conversation(self.conversation).await
    }
}
