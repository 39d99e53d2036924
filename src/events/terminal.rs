//! A terminal: its opening, the progress of its output, and its exit. Input and output are never logged.

use serde::{Deserialize, Serialize};

use super::{
    CommandId, Deadline, Draft, Inspect, Kind, Lifetimes, Machine, Stamp, StreamId, Time, WorkspaceId,
};

const MAX_COLS: u16 = 1000;
const MAX_ROWS: u16 = 500;
/// The most bytes in a command line.
pub const MAX_COMMAND: usize = 128 << 10;

/// A terminal's size in characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    pub fn checked(self) -> Result<Self, Rejection> {
        let fits = (1..=MAX_COLS).contains(&self.cols) && (1..=MAX_ROWS).contains(&self.rows);
        if fits { Ok(self) } else { Err(Rejection::BadSize) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terminal {
    pub phase: Phase,
    pub workspace: WorkspaceId,
    pub title: String,
    pub opened: Time,
    /// Whether the terminal was opened through a hub.
    pub relayed: bool,
    /// Bytes of output, as of the last checkpoint.
    pub cursor: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Unopened,
    Running,
    /// Holds the exit code, or `None` if the exit was not seen, as after a reboot.
    Ended(Option<u8>),
    /// The terminal was closed, and its process and output have yet to be removed.
    Closing,
    Closed,
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    /// An empty command is the login shell.
    Open {
        workspace: WorkspaceId,
        command: Vec<String>,
        size: Size,
    },
    /// Ends the process, and keeps the output.
    Stop,
    /// Ends the process, and removes the output.
    Close,
    Checkpoint {
        cursor: u64,
    },
    Exit {
        code: Option<u8>,
        cursor: u64,
    },
    ConfirmClosed,
    Recover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    TerminalOpened {
        workspace: WorkspaceId,
        command: Vec<String>,
        size: Size,
    },
    /// A newly loaded actor looks for the keeper. It never starts the command again.
    TerminalSought,
    OutputCheckpointed {
        cursor: u64,
    },
    TerminalStopping,
    TerminalEnded {
        code: Option<u8>,
        cursor: u64,
    },
    TerminalClosing,
    TerminalClosed,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("No such terminal exists on this host. See `daymark shell --list`.")]
    NoSuchTerminal,
    #[error("A terminal with that id already exists, or once did.")]
    AlreadyExists,
    #[error("A terminal has 1 to {MAX_COLS} columns and 1 to {MAX_ROWS} rows.")]
    BadSize,
    #[error("A terminal's command is at most 128 KiB, with no NUL in it.")]
    BadCommand,
}

impl Machine for Terminal {
    const KIND: Kind = Kind::Terminal;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(terminal: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        let event = match (terminal.phase, command) {
            (Phase::Unopened, Command::Open { workspace, command, size }) => {
                let line = command.concat();
                if line.len() > MAX_COMMAND || line.contains('\0') {
                    return Err(Rejection::BadCommand);
                }
                Event::TerminalOpened { workspace, command, size: size.checked()? }
            }
            (_, Command::Open { .. }) => return Err(Rejection::AlreadyExists),
            (Phase::Unopened | Phase::Closed, Command::Close) => return Err(Rejection::NoSuchTerminal),
            (Phase::Running, Command::Stop) => Event::TerminalStopping,
            (Phase::Running, Command::Checkpoint { cursor }) if cursor > terminal.cursor => {
                Event::OutputCheckpointed { cursor }
            }
            (Phase::Running, Command::Exit { code, cursor }) => Event::TerminalEnded { code, cursor },
            (Phase::Running, Command::Recover) => Event::TerminalSought,
            (Phase::Running | Phase::Ended(_), Command::Close) | (Phase::Closing, Command::Recover) => {
                Event::TerminalClosing
            }
            (Phase::Closing, Command::ConfirmClosed) => Event::TerminalClosed,
            _ => return Ok(()),
        };
        terminal.emit(event);
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: Stamp) {
        match *event {
            Event::TerminalOpened { workspace, ref command, .. } => {
                let title = super::label(&command.join(" "), 200);
                let Stamp { time: opened, relayed, .. } = stamp;
                *self = Self { phase: Phase::Running, workspace, title, opened, relayed, cursor: 0 };
            }
            Event::TerminalSought | Event::TerminalStopping => {}
            Event::OutputCheckpointed { cursor } => self.cursor = cursor,
            Event::TerminalEnded { code, cursor } => {
                self.phase = Phase::Ended(code);
                self.cursor = cursor;
            }
            Event::TerminalClosing => self.phase = Phase::Closing,
            Event::TerminalClosed => self.phase = Phase::Closed,
        }
    }

    /// The stream's id is the id of the command that opened the terminal.
    fn active_command(&self, stream: StreamId) -> Option<CommandId> {
        Some(CommandId(stream.id))
    }

    fn recovery(&self) -> Option<Command> {
        matches!(self.phase, Phase::Running | Phase::Closing).then_some(Command::Recover)
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Inspect for Terminal {
    fn caption(&self) -> String {
        self.title.clone()
    }

    fn summary(command: &Command) -> String {
        match command {
            Command::Checkpoint { cursor } | Command::Exit { cursor, .. } => {
                format!("cursor {cursor}")
            }
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::events::testing::{Scenario, given};

    fn running() -> Scenario<Terminal> {
        given([Command::Open {
            workspace: WorkspaceId::default(),
            command: Vec::new(),
            size: Size { cols: 80, rows: 24 },
        }])
    }

    #[test]
    fn a_restart_looks_for_the_shell_and_never_starts_another() {
        running().restart().then([Event::TerminalSought]);
        assert!(running().and(Command::Exit { code: None, cursor: 5 }).state.recovery().is_none());
    }

    #[test]
    fn a_close_that_was_cut_short_is_finished() {
        running()
            .and(Command::Close)
            .restart()
            .then([Event::TerminalClosing])
            .when(Command::ConfirmClosed)
            .then([Event::TerminalClosed]);
    }
}
