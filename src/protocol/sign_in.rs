//! Wire types for signing an agent in.

use super::wire;
use crate::events::TerminalId;

wire! {
    pub struct SignInOption {
        pub id: String,
        /// The agent's name for the option. Null for its usual sign-in command, which is then in
        /// `description`.
        pub name: Option<String>,
        pub description: String,
    }

    /// An attempt to sign in one agent on one machine.
    pub struct SignInAttempt {
        pub state: SignInState,
        /// The terminal that shows the agent's own sign-in, for `terminal.attach`.
        pub terminal: Option<TerminalId>,
        pub link: Option<SignInLink>,
        /// Why the attempt failed.
        pub detail: Option<String>,
    }

    #[derive(Copy)]
    pub enum SignInState { Running, Done, Failed }

    pub struct SignInLink {
        pub url: String,
        /// The agent's instructions, with the device code if there is one.
        pub message: String,
    }
}
