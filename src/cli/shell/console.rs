//! The terminal that `daymark shell` runs in.

use std::{
    fs::File,
    future::poll_fn,
    io::{self, IsTerminal, Read, Write},
    os::fd::{AsFd, OwnedFd},
};

use anyhow::Result;
use rustix::termios::{self, OptionalActions, Termios};
use serde_json::json;
use tokio::{
    io::{Interest, unix::AsyncFd},
    sync::mpsc,
};
use tokio_util::sync::CancellationToken;

use crate::{
    drivers::{ready, terminal::RESTORE},
    events::{TerminalId, terminal::Size},
};

pub const USUAL_SIZE: Size = Size { cols: 80, rows: 24 };
/// Ctrl-], as it is sent plainly and by the two extended keyboard protocols.
const DETACH: [&[u8]; 3] = [b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~"];
const READ: usize = 4 << 10;
/// Reads that may wait for a program that takes no input.
const UNSENT_READS: usize = 2048;

pub struct Console {
    /// Unbuffered, unlike `stdout()`.
    output: File,
    cooked: Option<Termios>,
    /// Output goes out as JSON lines about this terminal.
    json: Option<TerminalId>,
}

/// What is typed. The detach key ends the keys, and is told apart so that it works behind a stuck paste.
pub struct Keyboard {
    pub keys: mpsc::Receiver<Vec<u8>>,
    pub detach: CancellationToken,
}

pub fn size() -> Option<Size> {
    let size = termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stdin())).ok()?;
    Size { cols: size.ws_col, rows: size.ws_row }.checked().ok()
}

impl Console {
    /// Makes the terminal raw until the console is dropped, and starts to read what is typed.
    pub fn take(id: TerminalId, json: bool) -> Result<(Self, Keyboard)> {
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
        let ((typed, keys), detach) = (mpsc::channel(UNSENT_READS), CancellationToken::new());
        let keyboard = Keyboard { keys, detach: detach.clone() };
        if console.is_interactive() {
            tokio::spawn(read_terminal(ready::watch(io::stdin(), Interest::READABLE)?, typed, detach));
        } else {
            std::thread::Builder::new().spawn(move || read_pipe(typed))?;
        }
        Ok((console, keyboard))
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

    /// What was above it in this terminal is the user's, and stays.
    pub fn show_screen(&mut self, screen: &str, skipped: bool) -> io::Result<()> {
        if skipped && !self.output.is_terminal() {
            self.warn("output came faster than it was read, and some was skipped");
        }
        self.show(screen.replacen("\x1b[3J", "", 1).as_bytes())
    }
}

/// Standard input is shared with the user's shell and must stay blocking, so it is read only when it holds something.
async fn read_terminal(
    input: AsyncFd<OwnedFd>,
    typed: mpsc::Sender<Vec<u8>>,
    detach: CancellationToken,
) -> io::Result<()> {
    let mut buffer = [0; READ];
    loop {
        let mut ready = poll_fn(|context| input.poll_read_ready(context)).await?;
        let held = rustix::io::ioctl_fionread(&input)?;
        let read = if held > 0 { rustix::io::read(&input, &mut buffer)? } else { 0 };
        if read == 0 && ready.ready().is_read_closed() {
            return Ok(());
        } else if read < READ {
            ready.clear_ready();
        }
        let key = DETACH.iter().filter_map(|key| memchr::memmem::find(&buffer[..read], key)).min();
        if let keys @ [_, ..] = &buffer[..key.unwrap_or(read)] {
            let _ = typed.send(keys.into()).await;
        }
        if key.is_some() {
            detach.cancel();
            return Ok(());
        }
    }
}

fn read_pipe(typed: mpsc::Sender<Vec<u8>>) {
    let mut buffer = [0; READ];
    while let Ok(read @ 1..) = io::stdin().read(&mut buffer) {
        let _ = typed.blocking_send(buffer[..read].into());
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
