//! How the inspector describes a state and a command.

use std::fmt::Display;

use super::{
    Machine, StreamId,
    access::Access,
    account::Account,
    catalogue::Catalogue,
    conversation::{self, Conversation, Deleted, Report, Status},
    hold::Hold,
    relay::Relay,
    retention::Retention,
    terminal::{self, Terminal},
    transfer::{self, Transfer},
    tunnel::Tunnel,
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

fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    let plural = if count == N::from(1) { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

impl Inspect for Access {}
impl Inspect for Catalogue {}
impl Inspect for Relay {}
impl Inspect for Retention {}

impl Inspect for Account {
    fn caption(&self) -> String {
        self.name.clone()
    }
}

impl Inspect for Conversation {
    fn caption(&self) -> String {
        self.title.clone()
    }

    fn parent(&self) -> Option<StreamId> {
        self.parent.map(Into::into)
    }

    fn derived_status(&self) -> Option<Status> {
        Some(self.status())
    }

    fn hide(&mut self, deleted: &Deleted) {
        deleted.hide_in_state(self);
    }

    fn summary(command: &conversation::Command) -> String {
        use conversation::Command::*;
        match command {
            Send { id, text, .. } | Edit { id, text, .. } => {
                format!("message {id}, {}", counted(text.len(), "byte"))
            }
            Unqueue { id } | SendNow { id, .. } => format!("message {id}"),
            Rename { title: text } | Import { text, .. } => counted(text.len(), "byte"),
            Attach { id, data, .. } => format!("attachment {id}, {}", counted(data.0.len(), "byte")),
            DeleteRecord { order, .. } => format!("record {order}"),
            Answer { ask, .. } => format!("ask {ask}"),
            Raise { ask, .. } => format!("ask {}", ask.id),
            Disown { device } => format!("device {device:.12}"),
            StartChild { child, .. } => format!("child {child}"),
            conversation::Command::Report { launch, report } => match report {
                self::Report::Output(outputs) => {
                    format!("{}, launch {launch}", counted(outputs.len(), "output"))
                }
                other => format!("{}, launch {launch}", <&str>::from(other)),
            },
            _ => String::new(),
        }
    }
}

impl Inspect for Hold {
    fn caption(&self) -> String {
        self.holder.as_ref().map(|holder| holder.name.clone()).unwrap_or_default()
    }

    fn parent(&self) -> Option<StreamId> {
        self.holder.as_ref()?.conversation.map(Into::into)
    }
}

impl Inspect for Terminal {
    fn caption(&self) -> String {
        self.title.clone()
    }

    fn summary(command: &terminal::Command) -> String {
        match command {
            terminal::Command::Checkpoint { cursor } | terminal::Command::Exit { cursor, .. } => {
                format!("cursor {cursor}")
            }
            _ => String::new(),
        }
    }
}

impl Inspect for Transfer {
    fn caption(&self) -> String {
        self.file.path.clone()
    }

    fn summary(command: &transfer::Command) -> String {
        use transfer::Command::*;
        match command {
            Upload { file, .. } | Download { file, .. } => counted(file.size, "byte"),
            Store { offset } => format!("offset {offset}"),
            End(ending) => format!("{ending:?}"),
            _ => String::new(),
        }
    }
}

impl Inspect for Tunnel {
    fn caption(&self) -> String {
        match self {
            Self::New => String::new(),
            Self::Open { device } => format!("{device:.12}"),
            Self::Closed { reason } => reason.clone(),
        }
    }
}
