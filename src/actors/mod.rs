//! The actors, the host that assembles them, and the handlers of the method table.

mod access;
mod archive;
mod catalogue;
mod conversation;
mod equipment;
mod gate;
mod hold;
mod host;
#[cfg(test)]
mod limits;
mod methods;
mod notifier;
mod push_order;
mod recap;
mod requests;
mod retention;
pub mod runtime;
mod saves;
mod surroundings;
mod terminal;
mod tools;
mod transfer;
mod tunnel;
mod turns;
mod uplink;

pub use archive::Archive;
pub use gate::Via;
pub use host::{Host, Setup, Stop};
#[cfg(test)]
pub use {conversation::ConversationActor, hold::HoldActor, methods::Receipts};
