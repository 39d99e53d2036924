//! A conversation's events.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Checkpoint, Credentials, EndSnapshot, TurnSnapshot, Undo, values::*};
use crate::events::{AskId, ConversationId, Data, DeviceId, MessageId, Revision, Time, WorkspaceId};

/// A record's fixed position in its transcript. The first is 1.
pub type Order = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    ConversationCreated {
        workspace: WorkspaceId,
        agent: String,
        choices: Choices,
    },
    ConversationRenamed {
        title: String,
    },
    ConversationArchived {
        archived: bool,
    },
    ConversationSeen,
    /// The tombstone: revisions 1 to `through` are erased.
    ConversationDeleted {
        through: Revision,
    },
    /// The conversation continues one that began in the agent's own command line.
    SessionAdopted {
        session: String,
    },

    AttachmentAdded {
        attachment: Attachment,
        data: Data,
    },
    MessageAccepted {
        id: MessageId,
        by: DeviceId,
        text: String,
        extras: Extras,
    },
    MessageEdited {
        id: MessageId,
        by: DeviceId,
        text: String,
    },
    MessageUnqueued {
        id: MessageId,
    },
    /// Send now: the message moves to the front of the queue, and steers or stops a running turn.
    MessagePromoted {
        id: MessageId,
    },
    MessagesBlocked {
        ids: Vec<MessageId>,
        reason: Block,
    },
    QueueResumed,

    AgentLaunched,
    AgentReady {
        session: String,
    },
    AgentEnded,
    /// The agent refused, exited or hung when asked to resume its session.
    ResumeFailed,
    /// Work could not begin. The messages that waited for it are blocked, and stay in the queue.
    LaunchAbandoned {
        outcome: Outcome,
        detail: String,
    },
    SettingsOffered {
        settings: Vec<Setting>,
    },
    SettingChosen {
        setting: String,
        value: String,
    },
    /// The agent has accepted or refused the choice.
    SettingAnswered {
        setting: String,
    },
    /// The agent said which values are in force.
    SettingsReported {
        choices: Choices,
    },
    CommandsOffered {
        commands: Vec<SlashCommand>,
    },
    UsageReported {
        usage: Usage,
    },

    /// The message becomes record `order`, and only after this does the agent get it.
    TurnStarted {
        message: MessageId,
        order: Order,
        text: Quote,
        extras: Extras,
    },
    TurnStopping {
        outcome: Outcome,
    },
    TurnEnded {
        outcome: Outcome,
        detail: String,
    },

    RecordOpened {
        order: Order,
        head: Head,
    },
    RecordRevised {
        order: Order,
        head: Head,
    },
    /// An offset of 0 replaces the text. Any other offset is the text's length so far, in bytes.
    TextWritten {
        order: Order,
        part: Part,
        offset: u64,
        text: String,
    },
    RecordDeleted {
        order: Order,
    },

    AskOpened {
        ask: Ask,
        detail: String,
    },
    AskClosed {
        id: AskId,
        verdict: Verdict,
        option: Option<String>,
        values: Values,
    },

    DelegationEnabled {
        by: DeviceId,
    },
    DelegationEnded,
    /// Comes before the child is created.
    ChildStarted {
        child: ConversationId,
    },
    /// The child was archived or deleted, which frees its slot.
    ChildDropped {
        child: ConversationId,
    },
    /// This conversation is a child, started by the agent of another.
    ParentNamed {
        parent: ConversationId,
    },
    /// After an edit, these are all of a queued message's mentions.
    MentionsEdited {
        id: MessageId,
        paths: Vec<String>,
    },

    /// If the running turn has called no tool, its message goes back to the front of the queue.
    AgentSignedOut,
    AgentSignedIn,

    /// The session will not be resumed. The next one is given a recap.
    SessionAbandoned,
    RecapGiven,
    /// The agent cleared its context, and went on in another session.
    SessionMoved {
        session: String,
    },
    /// The agent's id for the message that a record belongs to.
    RecordIdentified {
        order: Order,
        id: String,
    },
    /// The agent went back to work without a prompt. A `TurnEnded` follows, as for any turn.
    TurnReopened,
    /// Directly follows the `AskOpened` that it is about.
    AskMarked {
        id: AskId,
        mark: AskMark,
    },
    /// The agent is at a usage limit, and reported when that limit resets.
    LimitReported {
        resets: Option<Time>,
    },
    /// The agent's title for the conversation.
    TitleSuggested {
        title: String,
    },
    /// The running agent takes messages in the middle of a turn.
    SteeringOffered,
    /// The message is offered to the running turn. It stays in the queue until the agent answers.
    SteeringBegan {
        message: MessageId,
    },
    SteeringRefused,
    /// The running turn took the message, which becomes record `order`.
    TurnSteered {
        message: MessageId,
        order: Order,
        text: Quote,
        extras: Extras,
    },

    /// The agent runs under a keeper, so from now on it outlives the host.
    AgentKept {
        credentials: Credentials,
    },
    /// Ends each commit of a kept agent's reports.
    AgentCheckpointed {
        checkpoint: Checkpoint,
    },
    /// A new driver is looking for the kept agent. No turn starts until it is found or has ended.
    AgentSought,
    AgentFound,

    /// The queued message waits for this time.
    MessagePostponed {
        id: MessageId,
        until: Time,
    },
    /// The message's time has come.
    MessageReleased {
        id: MessageId,
    },
    /// The timed message continues the work after a usage limit, and follows `tries` that did not get past it.
    ContinuationPlanned {
        message: MessageId,
        tries: usize,
    },
    /// The continuation runs next, followed by the messages that the limit blocked.
    ContinuationBegan,
    /// The host will not try again by itself.
    ContinuationAbandoned,
    AllowanceReported {
        allowance: Allowance,
    },

    /// The user has read the records up to `through`, and not the later ones.
    RecordsSeen {
        through: Order,
    },
    /// The record is the work of the subagent that the tool call `parent` started.
    RecordNested {
        order: Order,
        parent: Order,
    },

    /// The workspace was snapshotted, and only after this does the agent get the turn's prompt.
    StartSnapshotTaken {
        snapshot: TurnSnapshot,
    },
    /// Follows a `TurnEnded`. The record `prompt` shows the turn's changes, if there is anything to show.
    EndSnapshotTaken {
        prompt: Option<Order>,
        end: EndSnapshot,
        shared: bool,
    },
    /// Another conversation's turn is running in the same folder.
    TurnOverlapped,
    /// Comes before the undo changes any file.
    UndoBegan {
        undo: Undo,
    },
    UndoEnded {
        applied: bool,
    },
    /// The turn whose changes the record `prompt` shows was taken back by this undo, or brought back.
    TurnMarked {
        prompt: Order,
        undone: Option<u64>,
    },
    /// The running turn's prompt tells the agent of the undos since its last.
    UndosMentioned,

    /// The conversation is a fork. The records that follow are copies of the source's.
    ForkBegan {
        source: ConversationId,
    },
    /// The copy is whole. `session` is the agent's own fork of the source's session, if it made one.
    ForkFinished {
        session: Option<String>,
    },
    /// The next record is the copy of a message that steered its turn.
    SteeringCopied,
}

/// A message's attachments and mentions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extras {
    pub attachments: Vec<Attachment>,
    /// Paths within the workspace.
    pub mentions: Vec<String>,
}

/// A reference to the text of an earlier event, so that the text is stored only once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub revision: Revision,
    pub length: u64,
}

/// A record without its texts. A head is always small.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Head {
    User {
        message: MessageId,
        extras: Extras,
    },
    Agent,
    Thought,
    Tool(Tool),
    Plan {
        steps: Vec<Step>,
    },
    Answer {
        title: String,
        verdict: Verdict,
    },
    Notice(Notice),
    /// An image or another file in the agent's output.
    File(Attachment),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    /// The agent's id for the call.
    pub call: String,
    pub title: String,
    pub kind: ToolKind,
    pub status: ToolStatus,
    /// Whether the input is a unified diff.
    pub diff: bool,
}

/// An ask without the command or diff that it is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub id: AskId,
    pub kind: AskKind,
    pub title: String,
    /// Whether the detail is a unified diff.
    pub diff: bool,
    pub options: Vec<AskOption>,
    pub fields: Vec<Field>,
}

/// A filled-in form, by field key.
pub type Values = BTreeMap<String, Value>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Text(String),
    Number(f64),
    Integer(i64),
    Boolean(bool),
    List(Vec<String>),
}

impl Event {
    /// The long text that this event carries, if any.
    pub fn into_text(self) -> Option<String> {
        match self {
            Self::MessageAccepted { text, .. }
            | Self::MessageEdited { text, .. }
            | Self::TextWritten { text, .. }
            | Self::AskOpened { detail: text, .. } => Some(text),
            _ => None,
        }
    }

    /// The one record that this event changes, if any.
    pub fn record(&self) -> Option<Order> {
        match *self {
            Self::TurnStarted { order, .. }
            | Self::TurnSteered { order, .. }
            | Self::RecordIdentified { order, .. }
            | Self::RecordNested { order, .. }
            | Self::RecordOpened { order, .. }
            | Self::RecordRevised { order, .. }
            | Self::TextWritten { order, .. }
            | Self::RecordDeleted { order } => Some(order),
            _ => None,
        }
    }

    /// The head that this event gives its record, if any.
    pub fn head(self) -> Option<Head> {
        match self {
            Self::TurnStarted { message, extras, .. } | Self::TurnSteered { message, extras, .. } => {
                Some(Head::User { message, extras })
            }
            Self::RecordOpened { head, .. } | Self::RecordRevised { head, .. } => Some(head),
            _ => None,
        }
    }
}
