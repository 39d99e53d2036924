//! Wire types for terminals.

use super::wire;
use crate::events::{TerminalId, Time, WorkspaceId, terminal::Size};

wire! {
    pub struct Terminal {
        pub id: TerminalId,
        pub workspace: WorkspaceId,
        /// The command line, or nothing for the login shell.
        pub title: String,
        pub state: TerminalState,
        /// The exit code, if it has ended and its end was seen.
        pub code: Option<u8>,
        pub opened: Time,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum TerminalState { Running, Ended }

    /// Between these, bytes from the host are output, and each moves the cursor by one.
    #[serde(tag = "type")]
    pub enum TerminalEvent {
        /// Comes first. `typed` is how many of this writer's bytes have been taken, so the rest is to be
        /// sent again. If it is null the host does not know: send nothing again, and count from 0.
        Attached { typed: Option<u64> },
        /// Now and then, so that a controller can let go of what it has sent.
        Typed { typed: u64 },
        /// Take this size and write `screen`, which begins by clearing all. Output goes on from `cursor`.
        Screen { size: Size, screen: String, cursor: u64 },
        /// The size that the program sees, which is the one asked for last by a controller still attached.
        Resized { size: Size },
        /// Comes last, after all output.
        Ended { code: Option<u8> },
    }

    /// Between these, bytes from the controller are keystrokes.
    #[serde(tag = "type")]
    pub enum TerminalInput {
        Resize { size: Size },
    }
}
