//! Wire types for notifications.

use super::wire;
use crate::events::{ConversationId, PublicKey, ScheduleId, conversation::Outcome};

wire! {
    pub struct PushState {
        /// The host's VAPID key in base64url, to subscribe with.
        pub key: String,
        /// The endpoint of this device's subscription, if the host has one.
        pub endpoint: Option<String>,
    }

    /// The decrypted content of a push message.
    pub struct PushMessage {
        pub host: PublicKey,
        pub host_name: String,
        pub conversation: Option<ConversationId>,
        /// The title of the conversation or the schedule.
        pub title: String,
        pub news: PushEvent,
    }

    #[serde(tag = "type")]
    pub enum PushEvent {
        Asked { title: String },
        Ended { outcome: Outcome },
        /// The conversation goes on after a usage limit.
        Continued,
        /// The host has stopped trying to continue after a usage limit.
        GaveUp,
        /// The schedule has paused itself, because its runs keep failing or its device has lost access.
        SchedulePaused { schedule: ScheduleId },
        /// A schedule's run could not start, so it has no conversation.
        RunFailed { schedule: ScheduleId },
        Test,
    }
}
