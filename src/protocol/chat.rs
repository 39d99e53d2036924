//! Wire types for conversations, their queues and their asks.

use super::{transcript::TurnEnding, wire};
use crate::events::{AskId, ConversationId, Data, MessageId, Revision, Time, WorkspaceId, conversation::*};

wire! {
    /// One row of the list of conversations.
    pub struct Summary {
        pub id: ConversationId,
        pub workspace: WorkspaceId,
        pub agent: String,
        /// Empty until the first prompt.
        pub title: String,
        pub state: Status,
        pub queued: usize,
        pub blocked: usize,
        pub unread: bool,
        pub archived: bool,
        /// When a message last arrived, or a turn last ended or stopped to ask something.
        pub active: Time,
        /// The conversation whose agent started this one.
        pub parent: Option<ConversationId>,
        /// The first record that no device has shown.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub first_unread: Option<Order>,
        /// What the agent is doing, or how its answer begins.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub preview: Option<RowPreview>,
    }

    /// The list first arrives in parts, from an update with `reset` to one with `synced`, with the most
    /// recently active rows first. Later updates are changes.
    pub struct ListUpdate {
        pub reset: bool,
        pub put: Vec<Summary>,
        pub removed: Vec<ConversationId>,
        pub synced: bool,
        /// Pass this as `after` to continue from this update, even in the middle of the list.
        #[serde(default)]
        pub cursor: String,
    }

    /// The state of a conversation, without its transcript and its asks.
    pub struct ChatState {
        #[serde(flatten)]
        pub summary: Summary,
        pub revision: Revision,
        pub process: AgentProcess,
        /// The message whose turn is running.
        pub running: Option<MessageId>,
        /// Whether the running turn has been told to stop.
        pub stopping: bool,
        /// How the last turn ended. Null while a turn runs.
        pub outcome: Option<Outcome>,
        /// The reason for the last failure, in the agent's words.
        pub detail: Option<String>,
        /// Whether the last failure happened because the agent is not signed in.
        pub needs_sign_in: bool,
        /// The agent could not resume its session. `chat.resume` retries, and `chat.start_afresh` abandons
        /// it.
        pub resume_failed: bool,
        /// When the usage limit resets, if the state is `rate_limited` and the agent reported a time.
        pub limit_resets: Option<Time>,
        /// Whether the host will continue by itself after a usage limit.
        #[serde(default)]
        pub continuing: bool,
        /// How much of each limit of its plan the agent last said was used.
        #[serde(default)]
        pub allowances: Vec<Allowance>,
        /// When the running turn last showed progress. Set only after `agent_silence_seconds` without any.
        pub silent_since: Option<Time>,
        /// The queued messages in the order in which they will run. Timed, then blocked messages come last.
        pub queue: Vec<QueuedMessage>,
        pub choices: Choices,
        /// Changes whenever the result of `chat.offers` changes. It is 0 while the agent offers nothing.
        pub offers: Revision,
        pub usage: Option<Usage>,
        /// The plan of the running turn.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[cfg_attr(test, ts(as = "Option<Vec<Step>>", optional))]
        pub plan: Vec<Step>,
        pub delegation: bool,
        /// The conversations that this one's agent has started. Some may have been deleted since.
        pub children: Vec<ConversationId>,
        /// The conversation that this one is a fork of. It may have been deleted since.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub forked_from: Option<ConversationId>,
    }

    /// What is new in one conversation. It has no turn if the agent only asked something, or could not start.
    pub struct ConversationDigest {
        pub conversation: ConversationId,
        /// The latest of the turns that ended, oldest first.
        pub turns: Vec<EndedTurn>,
        /// How many ended in all, and the order of the prompt of the first.
        pub count: u64,
        pub first_turn: Option<Order>,
    }

    pub struct EndedTurn {
        #[serde(flatten)]
        pub ending: TurnEnding,
        /// The start of its prompt, on one line. Empty if the prompt was deleted.
        pub prompt: String,
    }

    pub struct EditedFile {
        /// As the agent named it, which is usually an absolute path.
        pub path: String,
        /// The last tool call that edited it.
        pub order: Order,
    }

    pub enum AgentProcess { Off, Starting, Ready }

    pub struct QueuedMessage {
        pub id: MessageId,
        pub state: Delivery,
        pub reason: Option<Block>,
        /// The message was sent with Send now, and is waiting for the running turn to yield.
        pub urgent: bool,
        /// The time that the message waits for.
        #[cfg_attr(test, ts(optional = nullable))]
        pub at: Option<Time>,
        /// True for the message that continues the work after a usage limit.
        #[cfg_attr(test, ts(optional = nullable))]
        pub continuation: Option<bool>,
        /// Truncated if `cut` is true. `chat.message` returns the whole text.
        pub text: String,
        pub cut: bool,
        pub attachments: Vec<Attachment>,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum Delivery {
        /// The host never accepted the message.
        Unknown,
        Queued,
        Blocked,
        Started,
        Removed,
    }

    pub struct Sent {
        pub id: MessageId,
        /// The message's state when the host accepted it.
        pub state: Delivery,
        /// The time that the message waits for, if it was given one.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[cfg_attr(test, ts(optional))]
        pub at: Option<Time>,
    }

    pub struct Message {
        pub id: MessageId,
        pub state: Delivery,
        /// The whole text, while the message is in the queue.
        pub text: Option<String>,
    }

    pub struct Offers {
        pub settings: Vec<Setting>,
        pub commands: Vec<SlashCommand>,
    }

    pub struct LastOffers {
        /// Empty if the agent has not run yet.
        pub offers: Offers,
        /// The values that a new conversation starts with. The agent decides the other settings.
        pub choices: Choices,
    }

    pub struct Created {
        pub id: ConversationId,
    }

    pub struct Forked {
        pub id: ConversationId,
        /// The new worktree, if one was asked for.
        pub workspace: WorkspaceId,
        pub context: ForkContext,
        /// What went wrong without stopping the fork, such as a worktree's set-up.
        pub warnings: Vec<String>,
    }

    pub struct AttachedFile {
        pub attachment: Attachment,
        pub data: Data,
    }

    /// A conversation that was started in the agent's own command line.
    pub struct Session {
        pub session: String,
        pub title: String,
        pub updated: Option<String>,
        /// The conversation that already continues this session.
        pub conversation: Option<ConversationId>,
    }

    pub struct Imported {
        pub id: ConversationId,
        /// How many records were new.
        pub added: u64,
    }

    pub struct PendingAsk {
        pub id: AskId,
        pub conversation: ConversationId,
        pub kind: AskKind,
        pub title: String,
        /// The command or diff. Truncated if `cut` is true. `ask.get` returns the whole text.
        pub detail: String,
        pub cut: bool,
        /// Whether `detail` is a unified diff.
        pub diff: bool,
        /// Whether `detail` is a plan, in Markdown.
        pub plan: bool,
        /// A question has two options: one submits its form and one declines it.
        pub options: Vec<AskOption>,
        pub fields: Vec<Field>,
        pub opened: Time,
    }
}

impl ChatState {
    /// Whether a turn is running or about to start. A turn that waits for an answer counts.
    pub fn is_working(&self) -> bool {
        self.running.is_some() || self.summary.state.is_busy()
    }
}
