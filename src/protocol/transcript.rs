//! Wire types for transcripts. Pages and live updates carry the same records.
//!
//! Lengths and offsets count bytes of UTF-8. A text shorter than its length was cut, and
//! `transcript.text` has the rest.

use super::wire;
use crate::events::{ConversationId, MessageId, Revision, Time, conversation::*};

pub const PAGE_RECORDS: usize = 200;
/// Of JSON, for a page and for a batch of updates alike.
pub const PAGE_BYTES: usize = 96 << 10;

wire! {
    pub struct TranscriptRecord {
        /// Never changes. A user record's id is its message's.
        pub id: String,
        /// Its fixed place, by which updates and methods name it. Orders run from 1 without gaps.
        pub order: Order,
        /// The conversation's revision when the record last changed.
        pub revision: Revision,
        /// The order of the user record that began its turn, or 0 before the first.
        pub turn: Order,
        pub time: Time,
        pub text: String,
        pub length: u64,
        #[serde(flatten)]
        pub body: Body,
    }

    #[serde(tag = "kind")]
    pub enum Body {
        User { message: MessageId, attachments: Vec<Attachment>, mentions: Vec<String> },
        Agent,
        Thought,
        /// The text is the tool's output. The input is its command, its arguments or a unified diff.
        Tool { title: String, tool: ToolKind, status: ToolStatus, input: String, input_length: u64, diff: bool },
        Plan { steps: Vec<Step> },
        /// How a person answered an ask, other than by allowing it.
        Answer { title: String, verdict: Verdict },
        Notice { reason: Notice },
        /// The marker that a deleted record leaves. It has no text.
        Deleted,
    }

    /// Records with consecutive orders, oldest first, each as it stood at `revision`.
    pub struct Page {
        pub records: Vec<TranscriptRecord>,
        pub revision: Revision,
        /// The order of the transcript's last record.
        pub last: Order,
    }

    #[serde(tag = "type")]
    pub enum TranscriptEvent {
        /// Takes a transcript from revision `after` to `revision`. A controller whose cursor is not
        /// `after` must not apply it. `live` says that nothing newer was waiting.
        Updates { after: Revision, revision: Revision, updates: Vec<Update>, live: bool },
        /// The cursor is beyond the head, or too far behind it. Drop the records and load a page.
        Reset,
    }

    #[serde(tag = "type")]
    pub enum Update {
        Put { record: TranscriptRecord },
        /// The text, which was `offset` long, is now `length` long. `text` is what was added, or the
        /// beginning of it. The record must be as of revision `follows`.
        Append { order: Order, follows: Revision, revision: Revision, offset: u64, text: String, length: u64 },
        Delete { order: Order, revision: Revision },
    }

    /// A slice of one of a record's texts.
    pub struct Slice {
        pub text: String,
        /// Of the whole text.
        pub length: u64,
    }

    pub struct Hit {
        pub conversation: ConversationId,
        pub order: Order,
        /// The match and what is around it.
        pub excerpt: String,
    }
}

/// The size of `value` as JSON.
pub fn weight(value: &(impl serde::Serialize + ?Sized)) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// Cuts `text` so that JSON needs at most `budget` bytes for it.
pub fn fit(text: &mut String, budget: usize) {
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
