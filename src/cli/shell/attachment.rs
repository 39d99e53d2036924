//! This terminal joined to one on the host, through any number of tunnels.

use std::{collections::VecDeque, future::pending};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::mpsc,
};
use uuid::Uuid;

use super::console::{self, Console, Typed};
use crate::{
    client::{self, Controller, Piece},
    events::TerminalId,
    protocol::{methods::*, noise::disconnected, terminal::*},
};

/// Keys typed while there is no tunnel are kept up to this much, and then no more are read.
const MAX_OFFLINE: usize = 1 << 20;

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
    keys: mpsc::Receiver<Typed>,
    /// Sent, and not yet confirmed.
    sent: Mutex<Unconfirmed>,
    offline: Vec<u8>,
}

#[derive(Default)]
struct Unconfirmed {
    /// How many bytes came before these.
    from: u64,
    bytes: VecDeque<u8>,
}

impl Unconfirmed {
    fn confirm(&mut self, typed: u64) {
        self.bytes.drain(..(typed.saturating_sub(self.from) as usize).min(self.bytes.len()));
        self.from = typed;
    }
}

impl Attachment {
    pub fn new(
        terminal: TerminalId,
        cursor: Option<u64>,
        (console, keys): (Console, mpsc::Receiver<Typed>),
    ) -> Self {
        Self {
            terminal,
            writer: Uuid::new_v4(),
            cursor,
            console,
            keys,
            sent: Mutex::default(),
            offline: Vec::new(),
        }
    }

    pub async fn run(&mut self, host: &Controller) -> Result<Ending> {
        let Self { terminal, writer, cursor, console, keys, sent, offline } = self;
        let attach =
            TerminalAttach { terminal: *terminal, after: *cursor, writer: *writer, size: console::size() };
        let (mut sender, mut feed) = host.duplex(TerminalAttach::NAME, attach).await?;
        match feed.expect().await? {
            TerminalEvent::Attached { typed: Some(typed) } => sent.lock().confirm(typed),
            // A new host cannot say what the last one typed. The rest of a line must not run without its beginning.
            _ if !std::mem::take(&mut *sent.lock()).bytes.is_empty() => offline.clear(),
            _ => {}
        }
        sent.lock().bytes.extend(offline.drain(..));

        let (mut resized, mut terminated) =
            (signal(SignalKind::window_change())?, signal(SignalKind::terminate())?);
        let typing = async {
            // A send that fails has lost the channel, and the feed says why.
            let again = Vec::from(sent.lock().bytes.clone());
            let _ = sender.bytes(again).await;
            loop {
                let _ = tokio::select! {
                    Some(typed) = keys.recv() => {
                        let Typed::Keys(keys) = typed else { return };
                        sent.lock().bytes.extend(&keys);
                        sender.bytes(keys).await
                    }
                    _ = resized.recv() => sender.message(&TerminalInput::Resize { size: console::size().unwrap_or(console::USUAL_SIZE) }).await,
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
                        console.show_screen(&screen)?;
                        *cursor = Some(at);
                    }
                    Piece::Reply(TerminalEvent::Typed { typed }) => sent.lock().confirm(typed),
                    Piece::Reply(TerminalEvent::Ended { code }) => return Ok(Ending::Exited(code)),
                    Piece::Reply(TerminalEvent::Attached { .. } | TerminalEvent::Resized { .. }) => {}
                }
            }
        };
        tokio::select! {
            ending = showing => ending,
            _ = terminated.recv() => Ok(Ending::Detached),
            () = typing => {
                // Calls are taken in order, so this sees the last keys off before the tunnel closes.
                let _ = tokio::time::timeout(std::time::Duration::from_secs(1), host.ask(HostStatus {})).await;
                Ok(Ending::Detached)
            }
        }
    }

    /// Keeps what is typed while there is no tunnel.
    pub async fn wait_for_detach(&mut self) {
        while self.offline.len() < MAX_OFFLINE
            && let Some(typed) = self.keys.recv().await
        {
            let Typed::Keys(keys) = typed else { return };
            self.offline.extend(keys);
        }
        pending().await
    }
}
