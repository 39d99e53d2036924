//! Wire types that let a large call resume after a lost connection.
//!
//! A large request is first written to the host's spool, and then named by its digest. A large reply comes
//! in parts, each with a cursor from which to continue.

use serde::{Deserialize, Serialize};

use super::{Failure, wire};
use crate::events::Digest;

/// The most JSON in one part of a reply. Controllers spool a request that is larger than this.
pub const PART_BYTES: usize = 32 << 10;

wire! {
    /// Identifies bytes in the spool.
    #[derive(Copy)]
    pub struct Spooled {
        pub sha256: Digest,
        pub size: u64,
    }

    /// A piece of the JSON of one result.
    pub struct ReplyPart {
        pub text: String,
        /// How many bytes of this result follow. At 0, the texts so far are its whole JSON.
        pub left: u64,
        /// Pass this as the request's `resume` to continue after this part.
        pub cursor: String,
    }
}

/// Each message that the host sends in answer to a request with `resume`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResumableReply<T> {
    Ok(T),
    Part(ReplyPart),
    Error(Failure),
}

impl Spooled {
    pub fn of(bytes: &[u8]) -> Self {
        Self { sha256: Digest::of(&[bytes]), size: bytes.len() as u64 }
    }
}
