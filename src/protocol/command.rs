//! Wire types for a command that runs with pipes instead of a terminal.

use super::wire;

wire! {
    /// Between these, bytes from the host are the command's output: at first its standard output.
    #[serde(tag = "type")]
    pub enum CommandEvent {
        /// The bytes that follow are its standard output.
        Stdout,
        /// The bytes that follow are its standard error.
        Stderr,
        /// Comes last, after all output. A signal gives 128 plus its number.
        Ended { code: u8 },
    }

    /// Before this, bytes from the controller are the command's standard input.
    #[serde(tag = "type")]
    pub enum CommandInput {
        /// Closes its standard input.
        End,
    }
}
