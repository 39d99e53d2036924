//! opencode, which gives one error for every failure of its store of sessions.

use crate::drivers::acp::schema::RpcError;

/// It lists no more than this, so a session that is not in so long a list may still exist.
pub const MAX_LISTED: usize = 100;

/// Whether the error may mean that the session does not exist. Only its list of sessions can tell.
pub fn may_lack_session(refusal: &RpcError) -> bool {
    refusal.message.ends_with("OpenCode service failure") && refusal.details()["service"] == "session"
}
