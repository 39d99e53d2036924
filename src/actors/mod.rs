//! The kinds of actor. Each module is one `Behaviour`.

pub mod access;
pub mod catalogue;
pub mod conversation;
pub mod hold;
pub mod retention;
pub mod terminal;
pub mod transfer;
pub mod tunnel;
pub mod turns;

#[cfg(test)]
pub use {conversation::ConversationActor, hold::HoldActor};
