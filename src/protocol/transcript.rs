//! Wire types for transcripts. Pages and live updates carry the same records.
//!
//! Lengths and offsets count bytes of UTF-8. A text that is shorter than its `length` was truncated, and
//! `transcript.text` returns the rest.

use super::{Code, Failure, turns::TurnChanges, wire};
use crate::events::{ConversationId, MessageId, Revision, Time, conversation::*};

pub const PAGE_RECORDS: usize = 200;
/// The most bytes of JSON in a page or in a batch of updates.
pub const PAGE_BYTES: usize = 96 << 10;

wire! {
    pub struct TranscriptRecord {
        /// Never changes. A user record has the id of its message.
        pub id: String,
        /// The record's fixed position, which identifies it in updates and methods. Orders run from 1
        /// without gaps.
        pub order: Order,
        /// The conversation's revision when the record last changed.
        pub revision: Revision,
        /// The order of the user record that began its turn, or 0 before the first.
        pub turn: Order,
        pub time: Time,
        pub text: String,
        pub length: u64,
        /// The agent's id for the message that the record belongs to, if the agent gave one.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub agent_message: Option<String>,
        /// For a subagent's tool call, the order of the call that started the subagent.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub parent: Option<Order>,
        #[serde(flatten)]
        pub body: Body,
    }

    #[serde(tag = "kind")]
    pub enum Body {
        User {
            message: MessageId,
            attachments: Vec<Attachment>,
            mentions: Vec<String>,
            /// The number of its turn, from 1. A message that steers a turn has that turn's number.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            #[cfg_attr(test, ts(optional))]
            number: Option<u64>,
            /// Set on a finished turn's last user record, if the turn changed files or a snapshot is missing.
            #[serde(default, skip_serializing_if = "Option::is_none")]
            #[cfg_attr(test, ts(optional))]
            changes: Option<Box<TurnChanges>>,
        },
        Agent,
        Thought,
        /// The text is the tool's output. The input is its command, its arguments or a unified diff.
        Tool { title: String, tool: ToolKind, status: ToolStatus, input: String, input_length: u64, diff: bool },
        Plan { steps: Vec<Step> },
        /// How a person answered an ask, other than by allowing it.
        Answer { title: String, verdict: Verdict },
        Notice { reason: Notice },
        /// An image or another file in the agent's output. `attachment.get` has its content.
        File { attachment: Attachment },
        /// The marker that a deleted record leaves. It has no text, and replaces the record at earlier
        /// revisions too.
        Deleted,
    }

    /// How a turn ended. Of two endings with the same `turn`, keep the one with the higher `revision`.
    pub struct TurnEnding {
        /// The order of the prompt that began the turn.
        pub turn: Order,
        /// The order of the last record when the turn ended.
        pub after: Order,
        pub revision: Revision,
        pub outcome: Outcome,
        pub time: Time,
        /// How long the turn ran. Null if it was interrupted, since nothing saw when its work stopped.
        pub milliseconds: Option<u64>,
        /// Null if the agent reported none.
        pub cost: Option<Cost>,
    }

    /// Records with consecutive orders, oldest first, each as it was at `revision`.
    pub struct Page {
        pub records: Vec<TranscriptRecord>,
        /// The turns that ended after one of these records.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(test, ts(as = "Option<Vec<TurnEnding>>", optional))]
        pub endings: Vec<TurnEnding>,
        pub revision: Revision,
        /// The order of the transcript's last record.
        pub last: Order,
    }

    #[serde(tag = "type")]
    pub enum TranscriptEvent {
        /// Takes a transcript from revision `after` to `revision`. A controller whose cursor is not
        /// `after` must not apply it. `live` is true if no newer update was waiting.
        Updates {
            after: Revision,
            revision: Revision,
            updates: Vec<Update>,
            #[serde(default, skip_serializing_if = "Vec::is_empty")]
            #[cfg_attr(test, ts(as = "Option<Vec<TurnEnding>>", optional))]
            endings: Vec<TurnEnding>,
            live: bool,
        },
        /// The cursor is beyond the head, or too far behind it. Drop the records and load a page.
        Reset,
    }

    #[serde(tag = "type")]
    pub enum Update {
        Put { record: TranscriptRecord },
        /// The text grew from `offset` to `length` bytes. `text` is the added text, possibly truncated.
        /// Apply this only to a record that is at revision `follows`.
        Append { order: Order, follows: Revision, revision: Revision, offset: u64, text: String, length: u64 },
        Delete { order: Order, revision: Revision },
    }

    /// A slice of one of a record's texts.
    pub struct Slice {
        pub text: String,
        /// The length of the whole text.
        pub length: u64,
    }

    /// A revision of one conversation's transcript.
    pub struct TranscriptCursor {
        pub conversation: ConversationId,
        pub revision: Revision,
    }

    pub struct Hit {
        pub conversation: ConversationId,
        pub order: Order,
        /// The match with its surrounding text.
        pub excerpt: String,
        pub time: Time,
        /// Pass this as `before` for the hits that follow.
        pub cursor: u64,
        /// How many hits follow this one, on this page and later ones.
        pub remaining: u64,
        /// How many records match, on all pages.
        pub total: u64,
    }
}

impl TranscriptRecord {
    /// Appends a piece that was fetched with [`Self::missing`].
    pub fn fill(&mut self, part: Part, Slice { text, .. }: Slice) -> Result<(), Failure> {
        match (&mut self.body, part) {
            _ if text.is_empty() => {
                return Err(Code::Internal.because("A record is shorter than its length."));
            }
            (Body::Tool { input, .. }, Part::Input) => *input += &text,
            _ => self.text += &text,
        }
        Ok(())
    }

    /// Describes the record, apart from its text, in plain lines.
    pub fn heading(&self) -> String {
        match &self.body {
            Body::User { attachments, .. } => {
                attachments.iter().map(|file| format!("Attached: {}\n", file.name)).collect()
            }
            Body::File { attachment } => format!("Attached: {}", attachment.name),
            Body::Tool { title, input, .. } if input.is_empty() || input == title => title.clone(),
            Body::Tool { title, input, .. } => format!("{title}\n{input}"),
            Body::Plan { steps } => {
                let mark = |step: &Step| if step.status == StepStatus::Completed { 'x' } else { ' ' };
                steps.iter().map(|step| format!("- [{}] {}\n", mark(step), step.text)).collect()
            }
            Body::Answer { title, verdict } => format!("{title}: {verdict}"),
            Body::Agent | Body::Thought | Body::Notice { .. } | Body::Deleted => String::new(),
        }
    }
}

#[cfg(test)]
impl Update {
    /// Applies the update as a controller must. Returns false if it does not follow from `records`.
    pub fn apply(self, records: &mut std::collections::BTreeMap<Order, TranscriptRecord>) -> bool {
        match self {
            Self::Put { record } => drop(records.insert(record.order, record)),
            Self::Append { order, follows, revision, offset, text, length } => {
                let record =
                    records.get_mut(&order).filter(|it| (it.revision, it.length) == (follows, offset));
                let Some(record) = record else { return false };
                if record.text.len() as u64 == offset {
                    record.text += &text;
                }
                record.revision = revision;
                record.length = length;
            }
            Self::Delete { order, revision } => {
                let Some(record) = records.get_mut(&order) else { return false };
                record.revision = revision;
                record.body = Body::Deleted;
                record.length = 0;
                record.text = String::new();
                record.agent_message = None;
                record.parent = None;
            }
        }
        true
    }
}

/// The size of `value` as JSON.
pub fn json_size(value: &(impl serde::Serialize + ?Sized)) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// Truncates `text` so that its JSON form needs at most `budget` bytes.
pub fn truncate_for_json(text: &mut String, budget: usize) {
    let mut spent = 0;
    let over = text.bytes().position(|byte| {
        spent += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..0x20 => 6,
            _ => 1,
        };
        spent > budget
    });
    text.truncate(text.floor_char_boundary(over.unwrap_or(text.len())));
}
