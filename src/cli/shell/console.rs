//! The terminal that `daymark shell` runs in.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    os::fd::AsFd,
};

use anyhow::Result;
use rustix::termios::{self, OptionalActions, Termios};
use serde_json::json;
use tokio::sync::mpsc;

use crate::{
    drivers::terminal::RESTORE,
    events::{TerminalId, terminal::Size},
};

pub const USUAL_SIZE: Size = Size { cols: 80, rows: 24 };
/// Ctrl-], as it is sent plainly and by the two extended keyboard protocols.
const DETACH: [&[u8]; 3] = [b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~"];

pub struct Console {
    /// Unbuffered, unlike `stdout()`.
    output: File,
    cooked: Option<Termios>,
    /// Output goes out as JSON lines about this terminal.
    json: Option<TerminalId>,
}

pub enum Typed {
    Keys(Vec<u8>),
    Detach,
}

pub fn size() -> Option<Size> {
    let size = termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stdin())).ok()?;
    Size { cols: size.ws_col, rows: size.ws_row }.checked().ok()
}

impl Console {
    /// Makes the terminal raw until the console is dropped, and starts to read what is typed.
    pub fn take(id: TerminalId, json: bool) -> Result<(Self, mpsc::Receiver<Typed>)> {
        let cooked = termios::tcgetattr(io::stdin()).ok();
        if let Some(mut raw) = cooked.clone() {
            raw.make_raw();
            termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        }
        let console = Self {
            output: io::stdout().as_fd().try_clone_to_owned()?.into(),
            cooked,
            json: json.then_some(id),
        };

        // The end of input is not passed on: to a shell it would mean the end of everything.
        let (typed, keys) = mpsc::channel(16);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 16 << 10];
            while let Ok(read @ 1..) = io::stdin().read(&mut buffer) {
                let detach = DETACH.iter().filter_map(|key| memchr::memmem::find(&buffer[..read], key)).min();
                let _ = typed.blocking_send(Typed::Keys(buffer[..detach.unwrap_or(read)].into()));
                if detach.is_some() {
                    return drop(typed.blocking_send(Typed::Detach));
                }
            }
        })?;
        Ok((console, keys))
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

    /// What was above it in this terminal is the user's, and stays.
    pub fn show_screen(&mut self, screen: &str) -> io::Result<()> {
        self.show(screen.replacen("\x1b[3J", "", 1).as_bytes())
    }
}

impl Drop for Console {
    /// Whatever ran there may have left the mouse on, or the cursor hidden.
    fn drop(&mut self) {
        if self.output.is_terminal() {
            let _ = self.output.write_all(RESTORE.as_bytes());
        }
        self.cooked.as_ref().map(|cooked| termios::tcsetattr(io::stdin(), OptionalActions::Flush, cooked));
    }
}
