//! Wire types for conversations, their queues and their asks.

use super::wire;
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
        /// When a message last came, or work last ended or stopped to ask.
        pub active: Time,
        /// The conversation whose agent started this one.
        pub parent: Option<ConversationId>,
    }

    /// The list arrives in parts, from a `reset` until `synced`, and then as changes.
    pub struct ListUpdate {
        pub reset: bool,
        pub put: Vec<Summary>,
        pub removed: Vec<ConversationId>,
        pub synced: bool,
    }

    /// All of a conversation but its transcript and its asks.
    pub struct ChatState {
        #[serde(flatten)]
        pub summary: Summary,
        pub revision: Revision,
        pub process: AgentProcess,
        /// The message whose turn is running.
        pub running: Option<MessageId>,
        /// The running turn has been told to stop.
        pub stopping: bool,
        /// The reason for the last failure, in the agent's words.
        pub detail: Option<String>,
        /// That failure was because the agent is not signed in.
        pub needs_sign_in: bool,
        /// The agent could not resume its session. `chat.resume` tries again, and `chat.start_afresh` gives it up.
        pub resume_failed: bool,
        /// When the usage limit resets, if the state is `rate_limited` and the agent has said.
        pub limit_resets: Option<Time>,
        /// Since when the running turn has shown no progress, once that is longer than `agent_silence_seconds`.
        pub silent_since: Option<Time>,
        /// In the order of running, with blocked messages last.
        pub queue: Vec<QueuedMessage>,
        pub choices: Choices,
        /// Changes whenever `chat.offers` would answer differently. 0 while there is nothing.
        pub offers: Revision,
        pub usage: Option<Usage>,
        pub delegation: bool,
        /// Those that its agent has started. Some may have been deleted since.
        pub children: Vec<ConversationId>,
    }

    pub enum AgentProcess { Off, Starting, Ready }

    pub struct QueuedMessage {
        pub id: MessageId,
        pub state: Delivery,
        pub reason: Option<Block>,
        /// Sent with Send now, and waiting for the running turn to give way.
        pub urgent: bool,
        /// When `cut`, only the beginning: `chat.message` has the whole.
        pub text: String,
        pub cut: bool,
        pub attachments: Vec<Attachment>,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum Delivery {
        /// The host never accepted it.
        Unknown,
        Queued,
        Blocked,
        Started,
        Removed,
    }

    pub struct Sent {
        pub id: MessageId,
        /// As it stood on acceptance.
        pub state: Delivery,
    }

    pub struct Message {
        pub id: MessageId,
        pub state: Delivery,
        /// The whole text, while it is in the queue.
        pub text: Option<String>,
    }

    pub struct Offers {
        pub settings: Vec<Setting>,
        pub commands: Vec<SlashCommand>,
    }

    pub struct Created {
        pub id: ConversationId,
    }

    pub struct AttachedFile {
        pub attachment: Attachment,
        pub data: Data,
    }

    /// A conversation begun in the agent's own command line.
    pub struct Session {
        pub session: String,
        pub title: String,
        pub updated: Option<String>,
        /// The conversation that already continues it.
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
        /// The command or diff. When `cut`, only the beginning: `ask.get` has the whole.
        pub detail: String,
        pub cut: bool,
        /// Whether `detail` is a unified diff.
        pub diff: bool,
        /// Whether `detail` is a plan, in Markdown.
        pub plan: bool,
        /// A question has two: one that submits its form and one that declines it.
        pub options: Vec<AskOption>,
        pub fields: Vec<Field>,
        pub opened: Time,
    }
}
