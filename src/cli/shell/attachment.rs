//! Attaches the local terminal to one on the host. The attachment survives reconnects.

use anyhow::{Result, ensure};
use tokio::signal::unix::{SignalKind, signal};
use uuid::Uuid;

use super::{
    console::{self, Console},
    keyboard::Keyboard,
};
use crate::{
    client::{self, Controller, Piece},
    events::TerminalId,
    protocol::{methods::*, noise::disconnected, terminal::*},
};

const LOST_KEYS: &str = "the host restarted, and cannot say which of the last keys it got";

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Detached,
    Exited(Option<u8>),
}

pub struct Attachment {
    terminal: TerminalId,
    writer: Uuid,
    cursor: Option<u64>,
    console: Console,
    /// Also buffers what is typed while there is no tunnel.
    keyboard: Keyboard,
    /// The beginning of the current line may have been lost, so input is dropped until the line ends.
    mid_line: bool,
}

fn ends_line(key: &u8) -> bool {
    b"\r\n\x03".contains(key)
}

impl Attachment {
    pub fn new(terminal: TerminalId, cursor: Option<u64>, console: Console, keyboard: Keyboard) -> Self {
        Self { terminal, writer: Uuid::new_v4(), cursor, console, keyboard, mid_line: false }
    }

    pub async fn run(&mut self, host: &Controller) -> Result<Ending> {
        let _watch = host.watch_silence();
        let attach = TerminalAttach {
            terminal: self.terminal,
            after: self.cursor,
            writer: self.writer,
            size: console::size(),
        };
        let (mut sender, mut feed) = host.duplex(TerminalAttach::NAME, attach).await?;
        feed.widen();
        match feed.expect().await? {
            TerminalEvent::Attached { typed: Some(typed) } => self.keyboard.sent.lock().confirm(typed),
            _ => self.start_over()?,
        }

        let Self { cursor, console, keyboard: Keyboard { waiting, detach, sent }, mid_line, .. } = self;
        let mut resized = signal(SignalKind::window_change())?;
        scopeguard::defer! { sent.lock().channel = None }
        let typing = async {
            // Failed sends are ignored: the channel has closed, and the feed reports the reason.
            let unconfirmed = Vec::from(sent.lock().bytes.clone());
            let _ = sender.bytes(unconfirmed).await;
            let mut more = true;
            loop {
                sent.lock().channel = (!*mid_line).then(|| sender.share());
                let size = || console::size().unwrap_or(console::DEFAULT_SIZE);
                let _ = tokio::select! {
                    keys = waiting.recv(), if more => match keys {
                        Some(keys) => {
                            scopeguard::defer! { sent.lock().ahead -= 1 }
                            if *mid_line {
                                *mid_line = !keys.iter().any(ends_line);
                                continue;
                            }
                            sent.lock().bytes.extend(&keys);
                            sender.bytes(keys).await
                        }
                        None if detach.is_cancelled() => return,
                        None => {
                            more = false;
                            continue;
                        }
                    },
                    _ = resized.recv() => sender.message(&TerminalInput::Resize { size: size() }).await,
                };
            }
        };
        let showing = async {
            loop {
                match feed.piece().await?.ok_or_else(|| client::Error::from(disconnected()))? {
                    Piece::Bytes(bytes) => {
                        console.show(&bytes)?;
                        *cursor = cursor.map(|cursor| cursor + bytes.len() as u64);
                    }
                    Piece::Reply(TerminalEvent::Screen { screen, cursor: at, .. }) => {
                        console.show_screen(&screen, cursor.replace(at).is_some())?;
                    }
                    Piece::Reply(TerminalEvent::Typed { typed }) => sent.lock().confirm(typed),
                    Piece::Reply(TerminalEvent::Ended { code }) => return Ok(Ending::Exited(code)),
                    Piece::Reply(TerminalEvent::Attached { .. } | TerminalEvent::Resized { .. }) => {}
                }
            }
        };
        tokio::select! {
            ending = showing => ending,
            // The host handles calls in order, so this reply means that it has received the last keys.
            () = typing => {
                let _ = host.ask(HostStatus {}).await;
                Ok(Ending::Detached)
            }
        }
    }

    /// Handles a host that does not know this writer. The unconfirmed keys may or may not have been
    /// delivered.
    fn start_over(&mut self) -> Result<()> {
        let Some(mut last) = self.keyboard.sent.lock().forget() else { return Ok(()) };
        ensure!(
            self.console.is_interactive(),
            "Stopped, because {LOST_KEYS}. The terminal goes on: see `daymark shell --list`."
        );
        while let Ok(keys) = self.keyboard.waiting.try_recv() {
            self.keyboard.sent.lock().ahead -= 1;
            last = keys.last().copied().unwrap_or(last);
        }
        self.mid_line = !ends_line(&last);
        self.console
            .warn(&format!("{LOST_KEYS}{}", if self.mid_line { "; press Enter to go on" } else { "" }));
        Ok(())
    }
}
