//! The tokens with which agents call the host's MCP tools. Each is valid for one launch of one conversation.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use url::Url;
use uuid::Uuid;

use crate::{
    drivers::acp::ToolServer,
    events::{ConversationId, Digest, MessageId, WorkspaceId, conversation::Delegation},
};

pub const MAX_CALLS: usize = 16;

/// The set of tools that a token gives access to.
#[derive(Clone, Copy)]
pub enum Toolset {
    Browser,
    /// These tools act in the name of the device that enabled delegation.
    Delegation(Delegation),
}

pub struct McpToken {
    pub conversation: ConversationId,
    pub workspace: WorkspaceId,
    pub toolset: Toolset,
    pub calls: Semaphore,
    /// Held while a child is started, so that a child which is still being created is not mistaken for a
    /// deleted one.
    pub starting: tokio::sync::Mutex<()>,
    /// The message of the running turn, or of the last turn.
    pub turn: Mutex<Option<MessageId>>,
    pub turn_ended: Notify,
    pub revoked: CancellationToken,
    /// The conversation's actor is being rebuilt. Its calls end, but the token will be valid again.
    pub cut: CancellationToken,
}

pub struct McpTokens {
    endpoint: Url,
    /// The valid tokens, by the digest of their secret.
    valid: Mutex<HashMap<Digest, Arc<McpToken>>>,
}

/// Keeps a token valid until it is dropped.
pub struct IssuedToken {
    tokens: Arc<McpTokens>,
    pub digest: Digest,
    token: Arc<McpToken>,
}

impl McpTokens {
    pub fn new(endpoint: Url) -> Arc<Self> {
        Arc::new(Self { endpoint, valid: Mutex::default() })
    }

    pub fn issue(
        self: &Arc<Self>,
        conversation: ConversationId,
        workspace: WorkspaceId,
        toolset: Toolset,
    ) -> (IssuedToken, ToolServer) {
        let secret = Uuid::new_v4().simple().to_string();
        let token = self.admit(conversation, workspace, toolset, Digest::of(&[secret.as_bytes()]));
        let name = if let Toolset::Browser = toolset { "daymark" } else { "daymark_team" };
        (token, ToolServer { name, url: self.endpoint.clone(), secret })
    }

    /// Makes the token with this digest valid, for an agent that already has its secret.
    pub fn admit(
        self: &Arc<Self>,
        conversation: ConversationId,
        workspace: WorkspaceId,
        toolset: Toolset,
        digest: Digest,
    ) -> IssuedToken {
        let token = Arc::new(McpToken {
            conversation,
            workspace,
            toolset,
            calls: Semaphore::new(MAX_CALLS),
            starting: Default::default(),
            turn: Mutex::default(),
            turn_ended: Notify::new(),
            revoked: CancellationToken::new(),
            cut: CancellationToken::new(),
        });
        self.valid.lock().insert(digest, token.clone());
        IssuedToken { tokens: self.clone(), digest, token }
    }

    pub fn find(&self, secret: &str) -> Option<Arc<McpToken>> {
        self.valid.lock().get(&Digest::of(&[secret.as_bytes()])).cloned()
    }
}

impl IssuedToken {
    pub fn begin_turn(&self, message: MessageId) {
        *self.token.turn.lock() = Some(message);
    }

    pub fn cut_calls(&self) {
        self.token.cut.cancel();
    }

    /// Cancels the calls in progress. Some agents leave theirs open when stopped, and those must not act
    /// later.
    pub fn end_calls(&self) {
        self.token.turn_ended.notify_waiters();
    }
}

impl Drop for IssuedToken {
    fn drop(&mut self) {
        self.tokens.valid.lock().remove(&self.digest);
        self.token.revoked.cancel();
    }
}
