//! Tools that only read the log: verifying it, replaying it, and showing past states.

pub mod replay;
pub mod states;
mod streams;
mod verify;
