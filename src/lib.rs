//! Daymark keeps coding agents running on your own machine, driven from any browser or shell.
//!
//! The library is the `daymark` program ([`main`]) and a [`Controller`], which drives a host from
//! Rust. `docs/architecture.md` is the map of the rest.

mod actors;
mod api;
mod cli;
mod client;
mod config;
mod drivers;
mod events;
#[cfg(test)]
mod fuzz;
mod host;
mod http;
mod hub;
mod mcp;
mod protocol;
mod runtime;
#[cfg(test)]
mod simulation;
mod store;

pub use cli::main;
pub use client::{Controller, Error, Feed, Piece, Resuming, Sender, SilenceWatch};
