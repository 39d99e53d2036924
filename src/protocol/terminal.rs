//! Wire types for terminals.

use super::wire;
use crate::events::{TerminalId, Time, WorkspaceId, terminal::Size};

wire! {
    pub struct Terminal {
        pub id: TerminalId,
        pub workspace: WorkspaceId,
        /// The command line. Empty for the login shell.
        pub title: String,
        pub state: TerminalState,
        /// The exit code, if the program has ended and the host saw it end.
        pub code: Option<u8>,
        pub opened: Time,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum TerminalState { Running, Ended }

    /// Raw bytes between these events are output. Each byte advances the cursor by one.
    #[serde(tag = "type")]
    pub enum TerminalEvent {
        /// The first event. `typed` is how many of this writer's bytes the host has received: resend the
        /// rest. If it is null, the host does not know: resend nothing, and count from 0.
        Attached { typed: Option<u64> },
        /// A periodic acknowledgement of input, so that a controller can free what it has sent.
        Typed { typed: u64 },
        /// Resize to `size` and write `screen`, which starts by clearing everything. Output continues from
        /// `cursor`.
        Screen { size: Size, screen: String, cursor: u64 },
        /// The size that the program sees: the latest size requested by a controller that is still attached.
        Resized { size: Size },
        /// The last event, after all output.
        Ended { code: Option<u8> },
    }

    /// Raw bytes that the controller sends between these messages are keystrokes.
    #[serde(tag = "type")]
    pub enum TerminalInput {
        Resize { size: Size },
    }
}
