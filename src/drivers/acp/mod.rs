//! The client's side of the Agent Client Protocol, version 1.

mod asks;
pub mod auth;
mod connection;
mod content;
mod dialects;
mod errors;
pub mod fork;
#[cfg(test)]
mod fuzz;
pub mod history;
#[cfg(test)]
mod limit_tests;
mod lines;
mod prompt;
mod resets;
mod schema;
mod session;
mod settings;
mod subagents;
mod tools;
mod transport;
mod updates;

pub use {
    dialects::gemini::inherit_trust,
    prompt::Prompt,
    session::{
        Adoption, Instruction, Instructions, Pause, Reporter, Start, ToolServer, adopt, exit_report, run,
    },
};
