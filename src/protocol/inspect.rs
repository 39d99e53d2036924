//! Wire types for the live actors and their mailboxes.

use super::wire;
use crate::events::{CommandId, DeviceId, Revision, Time};

wire! {
    pub struct ActorInfo {
        pub actor: String,
        pub kind: String,
        /// Such as a conversation's title or a tunnel's device. It may be empty.
        pub caption: String,
        /// The actor that it was started by, which may have left memory.
        pub parent: Option<String>,
        pub revision: Revision,
        /// Messages waiting, not counting the one in hand.
        pub depth: usize,
        pub capacity: usize,
        pub high_water: usize,
        pub handled: u64,
        /// Commands that its rules refused.
        pub rejected: u64,
        /// Messages that it never dealt with: there was no room, or it failed on them.
        pub dead_letters: u64,
        pub restarts: u64,
        /// Totals over all that it has handled. Two readings give the mean between them.
        pub waited_us: u64,
        pub ran_us: u64,
        pub paused: bool,
        /// False for the actors that the inspector itself needs.
        pub pausable: bool,
        /// One message has been in hand for 5 seconds.
        pub stuck: bool,
        /// Its mailbox is three quarters full.
        pub saturated: bool,
        pub in_hand: Option<Letter>,
        /// The next first. This and `recent` are given only for an actor that was asked for by name.
        pub queued: Vec<Letter>,
        /// The last 32, the oldest first.
        pub recent: Vec<Handling>,
        /// As the actor has it in memory. Also given only by name.
        pub state: Option<serde_json::Value>,
    }

    /// A message in a mailbox.
    pub struct Letter {
        pub r#type: String,
        /// Null for the host itself.
        pub sender: Option<DeviceId>,
        /// How long it has been queued, or in hand.
        pub age_ms: u64,
        /// Ids and sizes, never anyone's text. Empty once it is in hand.
        pub summary: String,
    }

    /// What became of a message.
    pub struct Handling {
        pub r#type: String,
        pub sender: Option<DeviceId>,
        pub command: Option<CommandId>,
        pub ended: Time,
        pub waited_us: u64,
        pub ran_us: u64,
        pub result: HandlingResult,
        /// Why it was rejected or is dead.
        pub detail: String,
        /// The actor's revision afterwards.
        pub revision: Revision,
        /// The types of the last 16 events that it wrote, which end at `revision`.
        pub events: Vec<String>,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum HandlingResult {
        Done,
        /// Its id had been seen before, so it got the first result again.
        Repeated,
        Rejected,
        Dead,
    }
}
