//! The client's side of the Agent Client Protocol, version 1.

mod asks;
pub mod auth;
mod connection;
#[cfg(test)]
mod fuzz;
pub mod history;
#[cfg(test)]
mod limits;
mod prompt;
mod schema;
mod session;
mod settings;
mod tools;
mod updates;

pub use {
    prompt::Prompt,
    session::{Instruction, Reporter, Start, ToolServer, run},
};
