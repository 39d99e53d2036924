//! The terminal that `daymark shell` runs in.

use std::{
    io::{self, IsTerminal, Read, Stdout, Write},
    os::fd::AsFd,
};

use anyhow::Result;
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
    termios::{self, OptionalActions, Termios},
};
use serde_json::json;

use crate::{
    drivers::terminal::RESTORE,
    events::{TerminalId, terminal::Size},
};

pub const DEFAULT_SIZE: Size = Size { cols: 80, rows: 24 };

pub struct Console {
    output: Blocking<Stdout>,
    /// The terminal's settings from before raw mode. `None` if standard input is not a terminal.
    cooked: Option<Termios>,
    /// With `--json`, the terminal's id for the JSON lines.
    json: Option<TerminalId>,
}

pub fn size() -> Option<Size> {
    let size = termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stdin())).ok()?;
    Size { cols: size.ws_col, rows: size.ws_row }.checked().ok()
}

impl Console {
    /// Makes the terminal raw until the console is dropped.
    pub fn take(id: TerminalId, json: bool) -> Result<Self> {
        let cooked = termios::tcgetattr(io::stdin()).ok();
        if let Some(mut raw) = cooked.clone() {
            raw.make_raw();
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        }
        Ok(Self { output: Blocking(io::stdout()), cooked, json: json.then_some(id) })
    }

    pub fn is_interactive(&self) -> bool {
        self.cooked.is_some()
    }

    pub fn warn(&self, warning: &str) {
        eprint!("\r\n[daymark: {warning}]\r\n");
    }

    pub fn show(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self.json {
            Some(id) => writeln!(
                self.output,
                "{}",
                json!({"id": id, "state": "running", "output": String::from_utf8_lossy(bytes)})
            ),
            None => self.output.write_all(bytes),
        }
    }

    /// Draws a screen, without its code for clearing the scrollback, which holds the user's earlier output.
    pub fn show_screen(&mut self, screen: &str, skipped: bool) -> io::Result<()> {
        if skipped && !self.output.0.is_terminal() {
            self.warn("output came faster than it was read, and some was skipped");
        }
        self.show(screen.replacen("\x1b[3J", "", 1).as_bytes())
    }
}

impl Drop for Console {
    /// Restores the terminal. The remote program may have left mouse reporting on or the cursor hidden.
    fn drop(&mut self) {
        if self.output.0.is_terminal() {
            let _ = self.output.write_all(RESTORE.as_bytes());
        }
        self.cooked.as_ref().map(|cooked| termios::tcsetattr(io::stdin(), OptionalActions::Flush, cooked));
    }
}

/// Blocking, unbuffered I/O on a standard stream, which another program may have left non-blocking.
pub struct Blocking<T>(pub T);

impl<T: AsFd> Blocking<T> {
    fn retry_when_ready(
        &self,
        ready: PollFlags,
        mut attempt: impl FnMut(&T) -> rustix::io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match attempt(&self.0) {
                Err(Errno::AGAIN | Errno::INTR) => {
                    let _ = poll(&mut [PollFd::new(&self.0, ready)], None);
                }
                outcome => return Ok(outcome?),
            }
        }
    }
}

impl<T: AsFd> Read for Blocking<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry_when_ready(PollFlags::IN, |stream| rustix::io::read(stream, &mut *buffer))
    }
}

impl<T: AsFd> Write for Blocking<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry_when_ready(PollFlags::OUT, |stream| rustix::io::write(stream, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
