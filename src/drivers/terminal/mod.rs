//! Terminals. A keeper process owns each shell and hands the host its PTY, so shells outlive the host
//! and keystrokes take no extra hop.

mod escapes;
mod handover;
pub mod keeper;
#[cfg(test)]
mod limit_tests;
mod output;
mod pace;
mod private;
mod pump;
mod screen;
mod storage;
#[cfg(test)]
mod tests;
mod viewer;
mod writers;

use std::{
    collections::HashMap,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, Weak, atomic::Ordering},
};

use parking_lot::Mutex;
use tokio::io::Interest;
use uuid::Uuid;

use super::{ready, workspace::Program};
use crate::events::{TerminalId, terminal::Size};
use handover::Handover;
use output::Output;
use writers::Writers;
pub use {
    escapes::RESTORE,
    output::kept,
    private::PrivateTerminal,
    viewer::{Viewer, ViewerEvent},
};

/// The folder for all terminals, inside the data folder.
const FOLDER: &str = "terminals";

pub struct Terminals {
    dir: PathBuf,
    /// How many bytes of output each terminal keeps on disk.
    window: u64,
    /// The live sessions. They are shared because a PTY must have one reader, even when its actor is rebuilt.
    sessions: Mutex<HashMap<TerminalId, Weak<Session>>>,
}

/// One terminal's output and, unless it had ended when it was found, its PTY.
pub struct Session {
    pub output: Arc<Output>,
    handover: Option<Arc<Handover>>,
    writers: Mutex<Writers>,
    /// The thread that runs the tunnels, once a viewer has attached.
    tunnels: OnceLock<actix::ArbiterHandle>,
}

/// A handle for typing, which is valid until the same writer attaches again.
#[derive(Clone)]
pub struct Keyboard {
    session: Arc<Session>,
    writer: Uuid,
    attachment: u64,
}

impl Terminals {
    pub fn new(data_dir: &Path, window: u64) -> Self {
        Self { dir: data_dir.join(FOLDER), window, sessions: Mutex::default() }
    }

    /// Starts a program, or reconnects to an existing terminal if `start` is `None`. Blocks.
    pub fn session(&self, id: TerminalId, start: Option<(io::Result<Program>, Size)>) -> Arc<Session> {
        if let Some(known) = self.sessions.lock().get(&id).and_then(Weak::upgrade) {
            return known;
        }
        let dir = self.dir.join(id.to_string());
        let size = start.as_ref().map(|(_, size)| *size);
        let launched = start.map(|(program, size)| handover::launch(id, &dir, program, size, self.window));
        launched
            .and_then(Result::err)
            .inspect(|error| tracing::error!("cannot start terminal {id}: {error}"));

        let session = Session::start(Output::open(dir.clone(), self.window, size), dir, size.is_none());
        let mut sessions = self.sessions.lock();
        sessions.retain(|_, session| session.strong_count() > 0);
        sessions.insert(id, Arc::downgrade(&session));
        session
    }

    pub async fn erase(&self, id: TerminalId) {
        let _ = tokio::fs::remove_dir_all(self.dir.join(id.to_string())).await;
    }
}

impl Session {
    /// Takes the PTY from the keeper whose folder is `dir`, and reads it into `output`. Blocks.
    fn start(output: Arc<Output>, dir: PathBuf, inherited: bool) -> Arc<Self> {
        let session = Arc::new(Self {
            output,
            handover: handover::adopt(&dir).map(Arc::new),
            writers: Mutex::new(Writers::open(&dir, !inherited)),
            tunnels: OnceLock::new(),
        });
        pump::start(session.clone(), dir);
        session
    }

    /// Tells the keeper to end the shell and all that it started.
    pub fn end(&self) {
        self.handover.as_ref().map(|it| (&it.keeper).write_all(b"x"));
    }

    /// Attaches a writer. Also returns how many bytes it has typed so far, if that is known.
    pub fn keyboard(self: &Arc<Self>, writer: Uuid) -> (Keyboard, Option<u64>) {
        let (attachment, typed) = self.writers.lock().attach(writer);
        (Keyboard { session: self.clone(), writer, attachment }, typed)
    }

    fn resize(&self, Size { cols, rows }: Size) {
        let size = rustix::termios::Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
        self.handover.as_ref().map(|it| rustix::termios::tcsetwinsize(&it.pty, size));
    }
}

impl Keyboard {
    /// Types `keys`, waiting while the PTY is full. Returns the writer's total, or `None` if it has
    /// reattached.
    pub async fn press(&self, mut keys: &[u8]) -> Option<u64> {
        loop {
            let typed = self.write(&mut keys)?;
            let Some(full) = self.session.handover.as_ref().filter(|_| !keys.is_empty()) else {
                return Some(typed);
            };
            // Register only when the PTY is full, since a permanent watch would wake the thread for
            // every key.
            let watched = ready::watch(&full.pty, Interest::WRITABLE).ok()?;
            if watched.writable().await.ok()?.ready().is_write_closed() {
                return Some(typed);
            }
        }
    }

    /// Types as many bytes as fit without waiting, and returns that number.
    pub fn try_press(&self, keys: &[u8]) -> usize {
        let mut left = keys;
        self.write(&mut left);
        keys.len() - left.len()
    }

    /// Writes what fits in the PTY, and advances `keys` past it. Input for an exited program is discarded.
    fn write(&self, keys: &mut &[u8]) -> Option<u64> {
        let mut writers = self.session.writers.lock();
        let typed = writers.typed(self.writer, self.attachment)?;
        if keys.is_empty() {
            return Some(typed);
        }
        self.session.output.pressed.store(true, Ordering::Relaxed);
        let write = || match self.session.handover.as_ref().map(|it| (&it.pty).write(keys)) {
            Some(Ok(taken)) => taken,
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => 0,
            Some(Err(_)) | None => keys.len(),
        };
        let taken = writers.count(self.writer, write);
        *keys = &keys[taken..];
        Some(typed + taken as u64)
    }
}
