//! A conversation's commands, the reports of its agent, and its rejections.

use std::collections::BTreeMap;

use super::{Checkpoint, Credentials, EndSnapshot, ForkStep, TurnSnapshot, Undo, event::*, values::*};
use super::{
    MAX_ATTACHMENT, MAX_ATTACHMENTS, MAX_CHILDREN, MAX_MENTION, MAX_MENTIONS, MAX_PROMPT, MAX_QUEUE,
};
use crate::events::{
    AskId, AttachmentId, BadTime, ConversationId, Data, DeviceId, MessageId, Revision, Time, When,
    WorkspaceId,
};

#[derive(strum::IntoStaticStr)]
pub enum Command {
    Create {
        workspace: WorkspaceId,
        agent: String,
        choices: Choices,
        parent: Option<ConversationId>,
    },
    Rename {
        title: String,
    },
    Archive {
        archived: bool,
    },
    /// The user has read the records up to `through`, or all of them.
    See {
        through: Option<Order>,
    },
    Delete,
    DeleteRecord {
        order: Order,
        retitle: Option<Retitle>,
    },
    Fork(ForkStep),
    Adopt {
        session: String,
        title: String,
    },
    /// Adds one record of an adopted session's history.
    Import {
        head: Head,
        input: String,
        text: String,
        /// The agent's id for the message.
        message: Option<String>,
        /// The content of a `Head::File`.
        data: Option<Data>,
    },

    Attach {
        id: AttachmentId,
        name: String,
        mime: String,
        data: Data,
    },
    Send {
        id: MessageId,
        by: DeviceId,
        text: String,
        extras: Extras,
        now: bool,
    },
    SendLater {
        id: MessageId,
        by: DeviceId,
        text: String,
        extras: Extras,
        when: When,
    },
    /// Stores attachments in the same commit as `send`, which sends their message.
    SendWithFiles {
        files: Vec<(Attachment, Data)>,
        send: Box<Command>,
    },
    /// Gives a queued message a time, or another time.
    Postpone {
        id: MessageId,
        when: When,
    },
    /// A message's time has come. The runtime sends this at the deadline.
    Release {
        id: MessageId,
    },
    /// Queues a continuation for after a usage limit. `when` is `None` for a reset time that is not known.
    ContinueLater {
        id: MessageId,
        by: DeviceId,
        text: String,
        when: Option<When>,
    },
    /// The host will try to continue `at` a time after a usage limit, or gives up.
    DecideContinuation {
        id: MessageId,
        at: Option<Time>,
    },
    Edit {
        id: MessageId,
        by: DeviceId,
        text: String,
        /// The mentions to add. Existing mentions stay for as long as the text names them.
        mentions: Vec<String>,
    },
    Unqueue {
        id: MessageId,
    },
    /// With `stop`, the running turn does not get to finish its tool call.
    SendNow {
        id: MessageId,
        stop: bool,
    },
    Resume,
    /// Someone has signed the agent in.
    SignedIn,
    /// Abandons a session that could not be resumed, and lets the queue run in a new one.
    StartAfresh,
    Cancel,
    /// Stops all work and ends the agent at once, because the workspace is being removed.
    Dismiss,
    /// Blocks a device's messages and ends the delegation that it enabled, because it has lost access.
    Disown {
        device: DeviceId,
    },
    /// Ends the work that was started through a hub, which has revoked this host.
    Sever,
    Answer {
        ask: AskId,
        answer: Answer,
    },

    /// An ask from one of the host's own tools, during a turn.
    Raise {
        ask: Ask,
        detail: String,
    },

    /// Enables delegation in a device's name, or ends it if `by` is `None`.
    Delegate {
        by: Option<DeviceId>,
    },
    /// Reserves a slot for a child, after freeing the slots of the children that are `gone`.
    StartChild {
        child: ConversationId,
        gone: Vec<ConversationId>,
    },

    /// In these, `turn` is the order of the prompt that began the turn.
    RecordStart {
        turn: Order,
        snapshot: TurnSnapshot,
    },
    /// For a turn that ended without a report from its agent.
    RecordEnd {
        turn: Order,
        end: EndSnapshot,
    },
    RecordOverlap {
        turn: Order,
    },
    MentionUndos {
        turn: Order,
    },
    /// The conversation gives the undo its number.
    BeginUndo {
        undo: Undo,
    },
    EndUndo {
        number: u64,
        applied: bool,
        text: String,
    },

    /// Starts the agent ahead of a prompt, to learn its settings and commands.
    Wake,
    Choose {
        setting: String,
        value: String,
    },
    /// A report from the driver that launched the agent, or took it over, at revision `launch`.
    Report {
        launch: Revision,
        report: Report,
    },
    /// The driver is gone. A kept agent is sought, and any other has ended with it.
    Recover,
    /// The host is stopping for good, which ends the agent.
    Interrupt,
    /// The log was restored from a backup. Any queued message may have run since, so all are blocked.
    Restore,
}

/// Replaces a title that was made from a deleted prompt, unless it has been changed meanwhile.
pub struct Retitle {
    pub from: String,
    pub to: String,
}

/// A person's answer to an ask.
#[derive(Default)]
pub struct Answer {
    pub by: DeviceId,
    /// The id of the message that carries `note` and `edit` to the agent.
    pub message: MessageId,
    pub option: Option<String>,
    pub note: Option<String>,
    pub edit: Option<String>,
    /// The form's values as they were typed. A multiple-choice field can have several.
    pub fields: BTreeMap<String, Vec<String>>,
}

/// What an agent process did.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Report {
    /// Several reports in one commit. For a kept agent, `checkpoint` says how far they reach.
    Batch {
        reports: Vec<Report>,
        checkpoint: Option<Checkpoint>,
    },
    /// A report that ends a turn, with the snapshot that was taken for it.
    Snapshotted {
        report: Box<Report>,
        turn: Order,
        end: EndSnapshot,
    },
    /// The agent runs under a keeper. This comes in the same batch as `Ready`.
    Kept(Credentials),
    /// A new driver has taken the agent over.
    Found,
    /// The agent that a new driver looked for is gone, or cannot be taken over for the reason in `detail`.
    NotFound {
        detail: String,
    },
    /// `resumed` is true if the session has the context of the earlier turns.
    Ready {
        session: String,
        resumed: bool,
    },
    Output(Vec<Output>),
    Asked {
        ask: Ask,
        detail: String,
        mark: Option<AskMark>,
    },
    AskWithdrawn {
        id: AskId,
    },
    /// The turn ended. `exited` is true if the process ended too, and must not be given the next message.
    Finished {
        outcome: Outcome,
        detail: String,
        exited: bool,
    },
    /// The agent has gone back to work without a prompt.
    Reopened,
    /// The unprompted work is over. Unlike `Finished`, this never ends the turn of a message that has started
    /// since.
    Rested {
        outcome: Outcome,
        detail: String,
    },
    /// The agent accepts messages in the middle of a turn. This comes before `Ready`.
    Steerable,
    Steered {
        taken: bool,
    },
    ResumeFailed,
    /// The agent has answered a prompt that came with a recap.
    Recapped,
    Moved {
        session: String,
    },
    Chose {
        setting: String,
    },
    /// The agent is idle, and either its idle timeout has passed or another agent needs its slot.
    Idle,
    Exited {
        detail: String,
    },
    /// The agent exited because it is not signed in.
    SignedOut {
        detail: String,
    },
    /// The connection to the agent's machine broke, so the outcome of its work is unknown.
    Lost {
        detail: String,
    },
}

impl Report {
    pub fn has_output(&self) -> bool {
        match self {
            Self::Batch { reports, .. } => reports.iter().any(Self::has_output),
            Self::Snapshotted { report, .. } => report.has_output(),
            other => matches!(other, Self::Output(_)),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Said(String),
    Thought(String),
    /// The next text starts a new message.
    Break,
    /// The agent's id for the message that the next `Said` or `Thought` belongs to.
    Message(String),
    /// The last reply was only an error message, so its record becomes a notice.
    Recast(Notice),
    File(Attachment, Data),
    Title(String),
    LimitResets(Option<Time>),
    Allowance(Allowance),
    /// `new` is false if this updates a call that was reported before.
    Tool {
        tool: Tool,
        new: bool,
        input: Option<Write>,
        output: Option<Write>,
    },
    /// The tool call `call` was made by the subagent that the call `parent` started.
    Nested {
        call: String,
        parent: String,
    },
    Plan(Vec<Step>),
    Settings {
        settings: Vec<Setting>,
        choices: Choices,
    },
    Commands(Vec<SlashCommand>),
    Usage(Usage),
    Notice(Notice, String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    Append(String),
    Replace(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("No such conversation exists on this host. See `daymark chat list`.")]
    NoSuchConversation,
    #[error("A conversation with that id already exists, or once did.")]
    AlreadyExists,
    #[error("This conversation has no such record.")]
    NoSuchRecord,
    #[error("The agent is still working on this. Wait for the turn to end, or stop it.")]
    Busy,
    #[error("The agent has not failed to resume this conversation, so its context is kept.")]
    ResumeNotFailed,
    #[error("The text is empty.")]
    Empty,
    #[error(
        "The message is {0} bytes, and the limit is {MAX_PROMPT} (1 MiB). Put the text in a file and mention it."
    )]
    PromptTooLarge(usize),
    #[error(
        "The file is {0} bytes, and the limit is {MAX_ATTACHMENT} (10 MiB). Put it in the workspace and mention it."
    )]
    AttachmentTooLarge(usize),
    #[error("A message takes at most {MAX_ATTACHMENTS} attachments and {MAX_MENTIONS} mentions.")]
    TooManyExtras,
    #[error("A mention must be a path inside the workspace, of at most {MAX_MENTION} bytes.")]
    BadMention,
    #[error("The queue already holds {MAX_QUEUE} messages. Wait for some to run, or remove some.")]
    QueueFull,
    #[error("That message has already started, and its turn goes on. Stop the turn to take it back.")]
    AlreadyStarted,
    #[error("That message is not in the queue: it has already run or been removed.")]
    NotInQueue,
    #[error(transparent)]
    BadTime(#[from] BadTime),
    #[error(
        "This conversation is not stopped at a usage limit. To send a message later, use `chat send --at`."
    )]
    NotLimited,
    #[error(
        "The agent did not say when its limit resets. Choose a time, such as `--at +1h` or `--at 07:30`."
    )]
    NoResetTime,
    #[error("That ask is no longer open: it was answered elsewhere or cancelled.")]
    AskClosed,
    #[error("{0}")]
    BadAnswer(String),
    #[error("The owner is asked only during a turn, and none is running.")]
    NoTurn,
    #[error("A conversation that an agent started cannot delegate.")]
    IsChild,
    #[error("Delegation is off in this conversation.")]
    NotDelegating,
    #[error(
        "This conversation already has {MAX_CHILDREN} children. Give the work to one of them, or ask the owner to archive one."
    )]
    TooManyChildren,
}
