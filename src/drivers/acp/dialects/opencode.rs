//! opencode's quirks: it returns the same error for every failure of its session store.

use crate::drivers::acp::schema::RpcError;

/// opencode lists at most this many sessions, so a session that is missing from a full list may exist.
pub const MAX_LISTED: usize = 100;

/// Whether the error may mean that the session does not exist. Only the session list can confirm it.
pub fn may_lack_session(rpc_error: &RpcError) -> bool {
    rpc_error.message.ends_with("OpenCode service failure") && rpc_error.details()["service"] == "session"
}

/// Whether this is the name that opencode reports. It cannot cut a fork at a message, or delete one afterwards.
pub fn is_named(agent: &str) -> bool {
    agent.eq_ignore_ascii_case("opencode")
}
