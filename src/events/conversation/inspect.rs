//! How the inspector describes a conversation and its commands.

use super::{Command, Conversation, Deleted, Report, Status};
use crate::events::{Inspect, StreamId, inspect::counted};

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

    fn summary(command: &Command) -> String {
        use Command::*;
        match command {
            Send { id, text, .. }
            | SendLater { id, text, .. }
            | ContinueLater { id, text, .. }
            | Edit { id, text, .. } => {
                format!("message {id}, {}", counted(text.len(), "byte"))
            }
            Unqueue { id } | Postpone { id, .. } | Release { id } | SendNow { id, .. } => {
                format!("message {id}")
            }
            SendWithFiles { files, send } => {
                format!("{}, {}", Self::summary(send), counted(files.len(), "file"))
            }
            Rename { title: text } | Import { text, .. } => counted(text.len(), "byte"),
            Attach { id, data, .. } => format!("attachment {id}, {}", counted(data.0.len(), "byte")),
            DeleteRecord { order, .. } => format!("record {order}"),
            Answer { ask, .. } => format!("ask {ask}"),
            Raise { ask, .. } => format!("ask {}", ask.id),
            Disown { device } => format!("device {device:.12}"),
            StartChild { child, .. } => format!("child {child}"),
            Command::Report { launch, report } => format!("{}, launch {launch}", summarise(report)),
            _ => String::new(),
        }
    }
}

fn summarise(report: &Report) -> String {
    match report {
        Report::Batch { reports, .. } => reports.iter().map(summarise).collect::<Vec<_>>().join(", "),
        Report::Snapshotted { report, .. } => summarise(report),
        Report::Output(outputs) => counted(outputs.len(), "output"),
        other => <&str>::from(other).into(),
    }
}
