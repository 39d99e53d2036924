//! The credentials with which agents reach the host's tools. Each is good for one launch of one conversation.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use url::Url;
use uuid::Uuid;

use crate::{
    drivers::acp::ToolServer,
    events::{ConversationId, Key, MessageId, WorkspaceId, conversation::Delegation},
};

pub const MAX_CALLS: usize = 16;

/// Which tools a token is for.
#[derive(Clone, Copy)]
pub enum Kit {
    Browser,
    /// In the name of the device that enabled it.
    Delegation(Delegation),
}

pub struct McpToken {
    pub conversation: ConversationId,
    pub workspace: WorkspaceId,
    pub kit: Kit,
    pub calls: Semaphore,
    /// One child is started at a time, so that one that is not yet there is not taken for gone.
    pub starting: tokio::sync::Mutex<()>,
    /// The message whose turn it is, or last was.
    pub turn: Mutex<Option<MessageId>>,
    pub turn_ended: Notify,
    pub revoked: CancellationToken,
}

pub struct McpTokens {
    endpoint: Url,
    /// By the digest of the secret.
    valid: Mutex<HashMap<Key, Arc<McpToken>>>,
}

/// A token is good until this is dropped.
pub struct Issued {
    tokens: Arc<McpTokens>,
    digest: Key,
    token: Arc<McpToken>,
    pub server: ToolServer,
}

impl McpTokens {
    pub fn new(endpoint: Url) -> Arc<Self> {
        Arc::new(Self { endpoint, valid: Mutex::default() })
    }

    pub fn issue(self: &Arc<Self>, conversation: ConversationId, workspace: WorkspaceId, kit: Kit) -> Issued {
        let secret = Uuid::new_v4().simple().to_string();
        let (starting, turn, turn_ended, revoked) = Default::default();
        let token = Arc::new(McpToken {
            conversation,
            workspace,
            kit,
            calls: Semaphore::new(MAX_CALLS),
            starting,
            turn,
            turn_ended,
            revoked,
        });
        let digest = Key::digest(&[secret.as_bytes()]);
        self.valid.lock().insert(digest, token.clone());
        let name = if let Kit::Browser = kit { "daymark" } else { "daymark_team" };
        Issued {
            tokens: self.clone(),
            digest,
            token,
            server: ToolServer { name, url: self.endpoint.clone(), secret },
        }
    }

    pub fn find(&self, secret: &str) -> Option<Arc<McpToken>> {
        self.valid.lock().get(&Key::digest(&[secret.as_bytes()])).cloned()
    }
}

impl Issued {
    pub fn begin_turn(&self, message: MessageId) {
        *self.token.turn.lock() = Some(message);
    }

    /// Not every agent hangs up on its calls when it is stopped, and none may act later.
    pub fn end_calls(&self) {
        self.token.turn_ended.notify_waiters();
    }
}

impl Drop for Issued {
    fn drop(&mut self) {
        self.tokens.valid.lock().remove(&self.digest);
        self.token.revoked.cancel();
    }
}
