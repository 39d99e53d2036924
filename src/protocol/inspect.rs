//! Wire types for the live actors and their mailboxes.

use super::wire;
use crate::events::{CommandId, DeviceId, Revision, Time};

wire! {
    pub struct ActorInfo {
        pub actor: String,
        pub kind: String,
        /// A label such as a conversation's title or a tunnel's device. It may be empty.
        pub caption: String,
        /// The actor that started this one. The parent may no longer be in memory.
        pub parent: Option<String>,
        pub revision: Revision,
        /// The number of waiting messages, not counting the one being handled.
        pub depth: usize,
        pub capacity: usize,
        pub high_water: usize,
        pub handled: u64,
        /// The number of commands that the actor's state machine rejected.
        pub rejected: u64,
        /// The number of messages that were lost because the mailbox was full or the actor failed on them.
        pub dead_letters: u64,
        pub restarts: u64,
        /// This and `ran_us` are totals over all handled messages. Subtract two readings to get a recent
        /// mean.
        pub waited_us: u64,
        pub ran_us: u64,
        pub paused: bool,
        /// False for the actors that the inspector itself needs.
        pub pausable: bool,
        /// Whether the actor has been handling one message for 5 seconds.
        pub stuck: bool,
        /// Whether the mailbox is three quarters full.
        pub saturated: bool,
        /// The message being handled.
        pub in_hand: Option<MailboxMessage>,
        /// The waiting messages, next first. This and `recent` are filled only for an actor requested by
        /// name.
        pub queued: Vec<MailboxMessage>,
        /// The last 32 handled messages, oldest first.
        pub recent: Vec<Handling>,
        /// The actor's state in memory. Set only for an actor requested by name.
        pub state: Option<serde_json::Value>,
    }

    /// A message in a mailbox.
    pub struct MailboxMessage {
        pub r#type: String,
        /// Null for the host itself.
        pub sender: Option<DeviceId>,
        /// How long the message has been queued, or how long the actor has been handling it.
        pub age_ms: u64,
        /// Ids and sizes, never a user's or an agent's text. Empty once the message is being handled.
        pub summary: String,
    }

    /// The outcome of one message.
    pub struct Handling {
        pub r#type: String,
        pub sender: Option<DeviceId>,
        pub command: Option<CommandId>,
        pub ended: Time,
        pub waited_us: u64,
        pub ran_us: u64,
        pub result: HandlingResult,
        /// Why the message was rejected or became a dead letter.
        pub detail: String,
        /// The actor's revision afterwards.
        pub revision: Revision,
        /// The types of the last 16 events that the message produced. The last one is at `revision`.
        pub events: Vec<String>,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum HandlingResult {
        Done,
        /// The command's id was a repeat, so the first result was returned again.
        Repeated,
        Rejected,
        Dead,
    }
}
