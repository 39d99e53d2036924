//! How the inspector describes a state and a command.

use std::fmt::Display;

use super::{
    Machine, StreamId,
    conversation::{Deleted, Status},
};

pub trait Inspect: Machine {
    /// A short caption that distinguishes this stream from others of its kind.
    fn caption(&self) -> String {
        String::new()
    }

    fn parent(&self) -> Option<StreamId> {
        None
    }

    /// A status that is derived from the state, and is shown as if it were one of its fields.
    fn derived_status(&self) -> Option<Status> {
        None
    }

    /// Removes from a past state the content of records that have since been deleted.
    fn hide(&mut self, _deleted: &Deleted) {}

    /// Summarizes a queued command. It must give only ids and sizes, never anyone's text.
    fn summary(_command: &Self::Command) -> String {
        String::new()
    }
}

pub(super) fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let plural = if count == N::from(1) { "" } else { "s" };
    format!("{count} {noun}{plural}")
}
