//! Wire types for notifications.

use super::wire;
use crate::events::{ConversationId, Key, conversation::Outcome};

wire! {
    pub struct PushState {
        /// The host's VAPID key in base64url, to subscribe with.
        pub key: String,
        /// Of this device's subscription, if the host has one.
        pub endpoint: Option<String>,
    }

    /// What a push message decrypts to.
    pub struct PushMessage {
        pub host: Key,
        pub host_name: String,
        pub conversation: Option<ConversationId>,
        /// The conversation's.
        pub title: String,
        pub news: News,
    }

    #[serde(tag = "type")]
    pub enum News {
        Asked { title: String },
        Ended { outcome: Outcome },
        Test,
    }
}
