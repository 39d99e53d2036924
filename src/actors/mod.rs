//! The actors, the host that assembles them, and the handlers of the method table.

mod access;
mod catalogue;
mod conversation;
mod gate;
mod host;
mod methods;
mod runtime;
mod terminal;
mod transfer;
mod tunnel;

pub use host::{Host, Setup, Stop};
