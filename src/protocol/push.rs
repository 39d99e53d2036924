//! Wire types for notifications.

use super::wire;
use crate::events::{ConversationId, PublicKey, conversation::Outcome};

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
        /// The conversation's title.
        pub title: String,
        pub news: PushEvent,
    }

    #[serde(tag = "type")]
    pub enum PushEvent {
        Asked { title: String },
        Ended { outcome: Outcome },
        Test,
    }
}
