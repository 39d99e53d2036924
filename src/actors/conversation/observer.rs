//! The hook through which the host follows conversations, without the actor depending on the host.

use std::sync::Arc;

use crate::events::{
    AskId, ConversationId,
    conversation::{Conversation, Event},
};

/// Receives every durable event of every conversation. The host's notifier implements it.
pub trait Observer: Send + Sync {
    /// Must not block. The actor keeps `oldest_ask` for the observer between calls.
    fn observe(
        self: Arc<Self>,
        conversation: ConversationId,
        event: &Event,
        state: &Conversation,
        oldest_ask: &mut Option<AskId>,
    );
}
