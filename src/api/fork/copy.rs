//! Copies the start of a transcript into a fork, a page to a commit, so that memory does not grow with its length.

use uuid::Uuid;

use crate::{
    actors::conversation::ConversationActor,
    api::{Answer, Call, Result},
    events::{AttachmentId, ConversationId, MessageId, conversation::*},
    protocol::{chat::AttachedFile, methods::*, transcript::*},
    runtime::Handle,
};

pub(super) struct Copier<'a> {
    pub call: &'a Call,
    pub source: ConversationId,
    pub fork: &'a Handle<ConversationActor>,
}

impl Copier<'_> {
    /// Copies the records from `first` to `last`. `prompts` are the orders at which turns begin.
    pub async fn records(&self, first: Order, last: Order, prompts: &[Order]) -> Result {
        let mut after = first.saturating_sub(1);
        while after < last {
            let conversation = self.source;
            let page = TranscriptPage {
                conversation,
                before: Some(last + 1),
                after: Some(after),
                limit: None,
                revision: None,
            };
            let records = page.answer(self.call, &()).await?.records;
            after = records.last().ok_or(Rejection::NoSuchRecord)?.order;
            let mut pieces = Vec::new();
            for record in records {
                let order = record.order;
                for file in files_of(&record.body) {
                    self.file(file.id).await?;
                }
                // A deleted prompt still begins a turn, so that later turns keep their numbers.
                let is_prompt = prompts.binary_search(&order).is_ok();
                let head = head_of(&record, is_prompt);
                pieces.push(Copied::Record {
                    order,
                    steers: !is_prompt && matches!(head, Head::User { .. }),
                    head,
                    agent_message: record.agent_message,
                    parent: record.parent,
                });
                match record.body {
                    Body::Deleted => pieces.push(Copied::Deletion { order }),
                    Body::Tool { input, input_length, .. } => {
                        let rest = TranscriptText {
                            conversation,
                            order,
                            revision: record.revision,
                            part: Part::Input,
                            offset: 0,
                        };
                        self.text(&mut pieces, rest, input, input_length).await?;
                    }
                    _ => {}
                }
                let rest = TranscriptText {
                    conversation,
                    order,
                    revision: record.revision,
                    part: Part::Text,
                    offset: 0,
                };
                self.text(&mut pieces, rest, record.text, record.length).await?;
            }
            self.commit(pieces).await?;
        }
        Ok(())
    }

    /// Adds a text that begins with `text`. A page cuts a long one, whose `rest` is copied a slice to a commit.
    async fn text(
        &self,
        pieces: &mut Vec<Copied>,
        mut rest: TranscriptText,
        mut text: String,
        length: u64,
    ) -> Result {
        loop {
            let TranscriptText { order, part, offset, .. } = rest;
            rest.offset += text.len() as u64;
            pieces.push(Copied::Text { order, part, offset, text });
            if rest.offset >= length {
                return Ok(());
            }
            self.commit(std::mem::take(pieces)).await?;
            text = rest.clone().answer(self.call, &()).await?.text;
            if text.is_empty() {
                return Ok(());
            }
        }
    }

    /// Copies an attachment's content. It does nothing if the source no longer has it.
    pub async fn file(&self, id: AttachmentId) -> Result {
        let source = self.source;
        let found = self.call.read(source, move |view, _| view.file(source, id)).await?;
        let Some(AttachedFile { attachment, data }) = found else { return Ok(()) };
        self.commit(vec![Copied::File(attachment, data)]).await
    }

    async fn commit(&self, pieces: Vec<Copied>) -> Result {
        self.fork.call(Command::Fork(ForkStep::Copy(pieces)), self.call.cause.follow_up()).await?;
        Ok(())
    }
}

fn files_of(body: &Body) -> &[Attachment] {
    match body {
        Body::User { attachments, .. } => attachments,
        Body::File { attachment } => std::slice::from_ref(attachment),
        _ => &[],
    }
}

fn head_of(record: &TranscriptRecord, is_prompt: bool) -> Head {
    match record.body.clone() {
        Body::User { message, attachments, mentions, .. } => {
            Head::User { message, extras: Extras { attachments, mentions } }
        }
        Body::Deleted if is_prompt => {
            Head::User { message: MessageId(Uuid::new_v4()), extras: Extras::default() }
        }
        Body::Agent | Body::Deleted => Head::Agent,
        Body::Thought => Head::Thought,
        Body::Tool { title, tool, status, diff, .. } => {
            let status = if status.is_open() { ToolStatus::Cancelled } else { status };
            Head::Tool(Tool { call: format!("copied:{}", record.order), title, kind: tool, status, diff })
        }
        Body::Plan { steps } => Head::Plan { steps },
        Body::Answer { title, verdict } => Head::Answer { title, verdict },
        Body::Notice { reason } => Head::Notice(reason),
        Body::File { attachment } => Head::File(attachment),
    }
}
