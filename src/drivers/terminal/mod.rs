//! Terminals. A keeper process owns each shell and hands the host its PTY, so shells outlive the host
//! and keystrokes take no extra hop.

mod escapes;
pub mod keeper;
mod output;
mod pump;
mod screen;
mod viewer;

use std::{
    collections::HashMap,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::io::{Interest, unix::AsyncFd};
use uuid::Uuid;

use super::workspace::Program;
use crate::events::{TerminalId, terminal::Size};
use keeper::Handover;
use output::Output;
pub use {
    escapes::RESTORE,
    viewer::{Seen, Viewer},
};

/// Past this many, the writer that came first is forgotten.
const MAX_WRITERS: usize = 256;

pub struct Terminals {
    dir: PathBuf,
    /// Bytes of output that each keeps on disk.
    window: u64,
    /// A PTY must have one reader, even when its actor is rebuilt.
    sessions: Mutex<HashMap<TerminalId, Weak<Session>>>,
}

/// One terminal's output and, unless it had ended when it was found, its PTY.
pub struct Session {
    pub output: Arc<Output>,
    pty: Option<(AsyncFd<std::fs::File>, std::os::unix::net::UnixStream)>,
    /// For each writer, its latest attachment and how many of its bytes have been typed.
    writers: Mutex<IndexMap<Uuid, (u64, u64)>>,
    /// An earlier host started it, and may have typed what this one has not counted.
    inherited: bool,
}

/// The right to type, until the same writer attaches again.
pub struct Keyboard {
    session: Arc<Session>,
    writer: Uuid,
    attachment: u64,
}

impl Terminals {
    pub fn new(data_dir: &Path, window: u64) -> Self {
        Self { dir: data_dir.join("terminals"), window, sessions: Mutex::default() }
    }

    /// Starts a program, or with none finds what is left of an earlier one. Blocks, and needs a runtime.
    pub fn session(&self, id: TerminalId, start: Option<(io::Result<Program>, Size)>) -> Arc<Session> {
        if let Some(known) = self.sessions.lock().get(&id).and_then(Weak::upgrade) {
            return known;
        }
        let (dir, size) = (self.dir.join(id.to_string()), start.as_ref().map(|(_, size)| *size));
        let launched = start.map(|(program, size)| keeper::launch(&dir, program, size, self.window));
        launched
            .and_then(Result::err)
            .inspect(|error| tracing::error!("cannot start terminal {id}: {error}"));

        let (output, handover) = (Output::open(dir.clone(), self.window, size), keeper::adopt(&dir));
        let pty = handover.as_ref().and_then(|Handover { pty, keeper, .. }| {
            let pty = pty.try_clone().ok()?;
            // SAFETY: the `AsyncFd` owns this file, whose descriptor stays open and the same until it is dropped.
            let pty = unsafe { AsyncFd::register_with_interest(pty, Interest::WRITABLE) };
            pty.ok().zip(keeper.try_clone().ok())
        });
        let session = Arc::new(Session { output, pty, writers: Mutex::default(), inherited: size.is_none() });
        pump::start(session.clone(), dir, handover);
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
    /// Tells the keeper to end the shell and all that it started.
    pub fn end(&self) {
        self.pty.as_ref().map(|(_, keeper)| (&*keeper).write_all(b"x"));
    }

    /// Also returns how much of this writer's input has been typed, if the writer is known.
    pub fn keyboard(self: &Arc<Self>, writer: Uuid) -> (Keyboard, Option<u64>) {
        let mut writers = self.writers.lock();
        let known = writers.shift_remove(&writer);
        let (attachment, typed) = known.map_or((0, 0), |(attachment, typed)| (attachment + 1, typed));
        let excess = writers.len().saturating_sub(MAX_WRITERS - 1);
        writers.drain(..excess);
        writers.insert(writer, (attachment, typed));
        (
            Keyboard { session: self.clone(), writer, attachment },
            known.map(|_| typed).filter(|typed| *typed > 0 || !self.inherited),
        )
    }

    fn resize(&self, Size { cols, rows }: Size) {
        let size = rustix::termios::Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
        self.pty.as_ref().map(|(pty, _)| rustix::termios::tcsetwinsize(pty, size));
    }
}

impl Keyboard {
    /// Waits while the program does not read. Returns the writer's total, or `None` once it has attached elsewhere.
    pub async fn press(&self, mut keys: &[u8]) -> Option<u64> {
        loop {
            let ready = match &self.session.pty {
                Some((pty, _)) => pty.writable().await.ok(),
                None => None,
            };
            let mut writers = self.session.writers.lock();
            let (_, typed) =
                writers.get_mut(&self.writer).filter(|(latest, _)| *latest == self.attachment)?;
            // What is typed at a program that has ended goes nowhere.
            let taken = match ready.filter(|ready| !ready.ready().is_write_closed()) {
                Some(mut ready) => ready
                    .try_io(|pty| pty.get_ref().write(keys))
                    .map_or(0, |written| written.unwrap_or(keys.len())),
                None => keys.len(),
            };
            (*typed, keys) = (*typed + taken as u64, &keys[taken..]);
            if keys.is_empty() {
                return Some(*typed);
            }
        }
    }
}
