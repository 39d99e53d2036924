//! What is typed at `daymark shell`, from when it is read until the host confirms it. A thread reads it,
//! and sends it too while nothing waits, which spares each key the event loop.

use std::{
    collections::VecDeque,
    io::{self, Read},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::console::Blocking;
use crate::protocol::channel::Outbound;

/// Ctrl-], as it is sent plainly and by the two extended keyboard protocols.
const DETACH: [&[u8]; 3] = [b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~"];
const READ: usize = 4 << 10;
/// Reads that may wait for a program that takes no input.
const UNSENT_READS: usize = 2048;

pub struct Keyboard {
    /// What the thread could not send. The detach key ends it.
    pub waiting: mpsc::Receiver<Vec<u8>>,
    /// Told apart from the keys, so that it works behind a stuck paste.
    pub detach: CancellationToken,
    pub sent: Arc<Mutex<Sent>>,
}

/// What the host has yet to confirm.
#[derive(Default)]
pub struct Sent {
    /// How many bytes came before these.
    from: u64,
    pub bytes: VecDeque<u8>,
    /// While the thread may send.
    pub channel: Option<Outbound>,
    /// Reads that have been put in `waiting`, and are not yet sent or dropped. No key may overtake them.
    pub ahead: usize,
}

impl Sent {
    pub fn confirm(&mut self, typed: u64) {
        self.bytes.drain(..(typed.saturating_sub(self.from) as usize).min(self.bytes.len()));
        self.from = typed;
    }

    /// Counts from 0 again. Returns the last key that was unconfirmed.
    pub fn forget(&mut self) -> Option<u8> {
        self.from = 0;
        std::mem::take(&mut self.bytes).pop_back()
    }

    /// If it fails, the keys must be put in `waiting`.
    fn send(&mut self, keys: &[u8]) -> bool {
        let sent = self.ahead == 0 && self.channel.as_ref().is_some_and(|channel| channel.offer(keys));
        if sent {
            self.bytes.extend(keys)
        } else {
            self.ahead += 1
        }
        sent
    }
}

impl Keyboard {
    /// Only a person can detach. The end of input is not passed on: to a shell it would mean the end of everything.
    pub fn start(interactive: bool) -> io::Result<Self> {
        let (queue, waiting) = mpsc::channel(UNSENT_READS);
        let detach = CancellationToken::new();
        let sent = Arc::default();
        let keyboard = Self { waiting, detach: detach.clone(), sent: Arc::clone(&sent) };
        let work = move || {
            let mut buffer = [0; READ];
            while let Ok(read @ 1..) = Blocking(io::stdin()).read(&mut buffer) {
                let find = |key: &&[u8]| buffer[..read].windows(key.len()).position(|it| it == *key);
                let end = DETACH.iter().filter(|_| interactive).filter_map(find).min();
                let keys = &buffer[..end.unwrap_or(read)];
                if !keys.is_empty() && !sent.lock().send(keys) {
                    let _ = queue.blocking_send(keys.into());
                }
                if end.is_some() {
                    return detach.cancel();
                }
            }
        };
        std::thread::Builder::new().name("keyboard".into()).spawn(work)?;
        Ok(keyboard)
    }
}
