//! Wire types for a command that runs with pipes instead of a terminal.

use super::wire;

wire! {
    /// Raw bytes between these events are the command's output. They are standard output until an event
    /// says otherwise.
    #[serde(tag = "type")]
    pub enum CommandEvent {
        /// The bytes that follow are standard output.
        Stdout,
        /// The bytes that follow are standard error.
        Stderr,
        /// The last event, after all output. If a signal ended the command, `code` is 128 plus its number.
        Ended { code: u8 },
    }

    /// Raw bytes that the controller sends before this message are the command's standard input.
    #[serde(tag = "type")]
    pub enum CommandInput {
        /// Closes the command's standard input.
        End,
    }
}
