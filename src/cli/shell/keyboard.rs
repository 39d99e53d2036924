//! Keeps the input of `daymark shell` from when it is read until the host confirms it. A thread reads the
//! input. When nothing is queued it also sends it, which saves each key a pass through the event loop.

use std::{
    collections::VecDeque,
    io::{self, Read},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::console::Blocking;
use crate::protocol::link::channel::Outbound;

/// Ctrl-], as it is sent plainly and by the two extended keyboard protocols.
const DETACH: [&[u8]; 3] = [b"\x1d", b"\x1b[93;5u", b"\x1b[27;5;93~"];
const READ: usize = 4 << 10;
/// How many reads may be queued while the remote program accepts no input.
const UNSENT_READS: usize = 2048;

pub struct Keyboard {
    /// The input that the thread could not send at once. The detach key closes this queue.
    pub waiting: mpsc::Receiver<Vec<u8>>,
    /// Signals the detach key separately from the queue, so that it works even behind a stuck paste.
    pub detach: CancellationToken,
    pub sent: Arc<Mutex<Unconfirmed>>,
}

/// The input that has been sent and that the host has not yet confirmed.
#[derive(Default)]
pub struct Unconfirmed {
    /// How many bytes the host has confirmed.
    from: u64,
    pub bytes: VecDeque<u8>,
    /// Set while the thread may send directly.
    pub channel: Option<Outbound>,
    /// Reads that have been put in `waiting`, and are not yet sent or dropped. No key may overtake them.
    pub ahead: usize,
}

impl Unconfirmed {
    pub fn confirm(&mut self, typed: u64) {
        self.bytes.drain(..(typed.saturating_sub(self.from) as usize).min(self.bytes.len()));
        self.from = typed;
    }

    /// Resets the count to 0 and drops the unconfirmed input. Returns its last byte.
    pub fn forget(&mut self) -> Option<u8> {
        self.from = 0;
        std::mem::take(&mut self.bytes).pop_back()
    }

    /// Tries to send at once. If this returns false, the caller must put the keys in `waiting`.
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
    /// Starts the reading thread. The detach key works only if `interactive`. The end of input is not
    /// forwarded, because it would make the remote shell exit.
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
