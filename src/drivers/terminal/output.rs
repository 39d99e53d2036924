//! A terminal's output: a window of bytes on disk, and a checkpoint of the screen somewhere within it.
//! The screen at the head is that checkpoint plus the bytes since.

use std::{
    collections::BTreeMap,
    io::Write,
    ops::{Range, RangeInclusive},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use bytes::{Buf, BytesMut};
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::{
    escapes::{Modes, blank_queries, complete_len},
    pace::Pace,
    screen::Screen,
    storage::{Appender, Storage},
};
use crate::{
    events::{Data, TerminalId, terminal::Size},
    protocol::log::StoredOutput,
    store::output::{SEGMENT, Segments},
};

const CHECKPOINT: &str = "screen.json";
/// The most bytes held in memory for viewers that have not read them. Older bytes are read from disk.
const MAX_TAIL: usize = 2 << 20;
/// The first output after a key counts as its echo if it is at most this many bytes.
const ECHO: u64 = 16;
/// The most resizes that may wait for the next checkpoint.
const MAX_RESIZES: usize = 1024;
const DEFAULT_SIZE: Size = Size { cols: 80, rows: 24 };
/// The most bytes of stored output that are read back at once.
const PLAYBACK_PIECE: u64 = 256 << 10;

pub struct Output {
    pub(super) segments: Storage,
    window: u64,
    /// Cursors that an earlier host may have sent for an echo that it never stored.
    pub(super) unreliable_cursors: Option<RangeInclusive<u64>>,
    /// A key has been typed since the last output.
    pub(super) pressed: AtomicBool,
    pub(super) state: Mutex<State>,
    /// Wakes the writer when a viewer or a checkpoint advances, and a reader when an echo is stored.
    pub(super) room: Condvar,
    /// Tells viewers of any change to the state.
    pub(super) changed: watch::Sender<()>,
    pub progress: watch::Sender<Progress>,
    /// The latest checkpoint. The lock is held while it is updated.
    checkpoint: Mutex<Snapshot>,
}

pub(super) struct State {
    pub kept: Range<u64>,
    /// How many of the last bytes are not on disk yet.
    unstored: u64,
    /// The last bytes of what is kept.
    pub tail: BytesMut,
    pub size: Size,
    pub viewers: BTreeMap<u64, Pace>,
    /// The resizes since the checkpoint, each with the cursor at which it happened.
    resizes: Vec<(u64, Size)>,
    checkpointed: u64,
    checkpointing: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    pub cursor: u64,
    /// Set once the program has ended, with its exit code if that is known.
    pub ended: Option<Option<u8>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub cursor: u64,
    pub size: Size,
    pub screen: String,
    #[serde(skip)]
    pub(super) modes: Modes,
    /// Where the lines of history are in `screen`.
    #[serde(skip)]
    history: Range<usize>,
}

pub(super) struct Writer {
    output: Arc<Output>,
    disk: Appender,
}

impl Snapshot {
    /// Leaves out the oldest lines of history, until at most `bytes` of them remain.
    pub(super) fn shorten_history(&mut self, bytes: usize) {
        let Range { start, end } = self.history;
        if let Some(excess @ 1..) = (end - start).checked_sub(bytes) {
            let from = start + excess - 1;
            let newline = memchr::memchr(b'\n', &self.screen.as_bytes()[from..end]);
            let cut = newline.map_or(end, |at| from + at + 1);
            self.screen.drain(start..cut);
            self.history.end -= cut - start;
        }
    }

    fn saved(dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(dir.join(CHECKPOINT)).ok()?).ok()
    }
}

/// Reads a piece of a terminal's stored output, without touching the terminal. Blocks.
pub fn kept(data_dir: &Path, terminal: TerminalId, from: Option<u64>) -> Option<StoredOutput> {
    let segments = Segments(data_dir.join(super::FOLDER).join(terminal.to_string()));
    let Range { start, end } = Some(segments.kept()).filter(|kept| !kept.is_empty())?;
    let cursor = from.unwrap_or(0).clamp(start, end);
    let mut bytes =
        if cursor < end { segments.read(cursor..end.min(cursor + PLAYBACK_PIECE)).ok()? } else { Vec::new() };
    // End on a complete sequence, because a query split between two pieces would not be removed.
    bytes.truncate(Some(complete_len(&bytes)).filter(|length| *length > 0).unwrap_or(bytes.len()));
    blank_queries(&mut bytes);
    let size = Snapshot::saved(&segments.0).and_then(|it| it.size.checked().ok()).unwrap_or(DEFAULT_SIZE);
    Some(StoredOutput { start, end, size, cursor, data: Data(bytes.into()) })
}

impl Output {
    /// `size` is given for a terminal that has just been started.
    pub(super) fn open(dir: PathBuf, window: u64, size: Option<Size>) -> Arc<Self> {
        Self::with_storage(Storage::Disk(Segments(dir)), window, size)
    }

    pub(super) fn with_storage(segments: Storage, window: u64, size: Option<Size>) -> Arc<Self> {
        let saved = segments.folder().and_then(Snapshot::saved);
        let kept = segments.kept();
        let mut checkpoint = saved.unwrap_or_default();
        checkpoint.size = size.unwrap_or(checkpoint.size).checked().unwrap_or(DEFAULT_SIZE);
        // A power cut may have lost part of the output or the latest checkpoint.
        checkpoint.cursor = checkpoint.cursor.clamp(kept.start, kept.end);
        let unreliable_cursors = size.is_none().then(|| kept.end + 1..=kept.end + ECHO);
        let state = State {
            kept,
            unstored: 0,
            tail: BytesMut::new(),
            size: checkpoint.size,
            viewers: BTreeMap::from_iter(size.map(|_| (0, Pace::placeholder()))),
            resizes: Vec::new(),
            checkpointed: checkpoint.cursor,
            checkpointing: false,
        };
        Arc::new(Self {
            segments,
            window,
            unreliable_cursors,
            pressed: AtomicBool::default(),
            state: Mutex::new(state),
            room: Condvar::new(),
            changed: Default::default(),
            progress: Default::default(),
            checkpoint: Mutex::new(checkpoint),
        })
    }

    pub(super) fn writer(self: &Arc<Self>) -> Writer {
        Writer { output: self.clone(), disk: self.segments.appender() }
    }

    pub(super) fn end(&self, code: Option<u8>) {
        self.progress.send_replace(Progress { cursor: self.state.lock().kept.end, ended: Some(code) });
        self.changed.send_replace(());
    }

    pub(super) fn resize(self: &Arc<Self>, state: &mut State, size: Size) {
        let head = state.kept.end;
        let crowded = state.resizes.len() >= MAX_RESIZES;
        state.resizes.pop_if(|(cursor, _)| *cursor == head || crowded);
        state.resizes.push((head, size));
        state.size = size;
        self.changed.send_replace(());
        self.checkpoint_soon(state);
    }

    /// Reads the start of `range`, up to the end of its first segment. Blocks.
    pub(super) fn read(&self, range: Range<u64>) -> std::io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stored(range.end).read_onto(range, &mut bytes).map(|()| bytes)
    }

    /// Blocks until everything before `cursor` is on disk.
    fn stored(&self, cursor: u64) -> &Storage {
        self.room.wait_while(&mut self.state.lock(), |state| cursor > state.kept.end - state.unstored);
        &self.segments
    }

    /// Computes the current screen, and saves it as the checkpoint. Blocks.
    pub(super) fn snapshot(&self) -> Snapshot {
        let mut checkpoint = self.checkpoint.lock();
        let (head, size, resizes) = {
            let mut state = self.state.lock();
            (state.kept.end, state.size, std::mem::take(&mut state.resizes))
        };
        let mut screen = Screen::new(checkpoint.size, &checkpoint.screen);
        let mut read = checkpoint.cursor;
        let mut unfed = Vec::new();
        for (until, size) in resizes.into_iter().chain([(head, size)]) {
            while read < until {
                // Skip any output that was lost to a full disk.
                let _ = self.stored(until).read_onto(read..until, &mut unfed);
                read = until.min((read / SEGMENT + 1) * SEGMENT);
                // In heavy output, defer the end of a segment, since the next one may scroll it away too.
                if let skippable_len @ 1.. = screen.skippable_len(&unfed) {
                    unfed.drain(..skippable_len);
                    if read < until && unfed.len() < SEGMENT as usize {
                        continue;
                    }
                }
                let ready = complete_len(&unfed);
                screen.feed(&unfed[..ready]);
                unfed.drain(..ready);
            }
            screen.resize(size);
        }
        let (dump, history) = screen.dump_with_history();
        let cursor = head - unfed.len() as u64;
        *checkpoint = Snapshot { cursor, size, screen: dump, modes: screen.modes, history };
        let _ = self.save(&checkpoint);
        self.state.lock().checkpointed = checkpoint.cursor;
        self.room.notify_all();
        checkpoint.clone()
    }

    fn save(&self, checkpoint: &Snapshot) -> std::io::Result<()> {
        let Some(folder) = self.segments.folder() else { return Ok(()) };
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&serde_json::to_vec(checkpoint)?)?;
        Ok(file.persist(folder.join(CHECKPOINT)).map(drop)?)
    }

    fn checkpoint_soon(self: &Arc<Self>, state: &mut State) {
        let output = self.clone();
        let work = move || {
            let cursor = output.snapshot().cursor;
            output.progress.send_modify(|progress| progress.cursor = progress.cursor.max(cursor));
            let mut state = output.state.lock();
            state.checkpointing = false;
            output.room.notify_all();
            if !state.resizes.is_empty() {
                output.checkpoint_soon(&mut state);
            }
        };
        if !state.checkpointing {
            state.checkpointing = std::thread::Builder::new().name("screen".into()).spawn(work).is_ok();
        }
    }
}

impl State {
    /// Frees the bytes that every viewer has read.
    pub fn trim_tail(&mut self) {
        let oldest = self.viewers.values().map(|pace| pace.cursor).min().unwrap_or(u64::MAX);
        match (self.kept.end.saturating_sub(oldest) as usize).min(MAX_TAIL) {
            0 => self.tail = BytesMut::new(),
            wanted => self.tail.advance(self.tail.len().saturating_sub(wanted)),
        }
    }
}

impl Writer {
    /// Stores output before publishing it, so that the next host never reuses a viewer's cursor for
    /// other bytes.
    pub fn write(&mut self, bytes: &[u8]) {
        let head = self.output.state.lock().kept.end;
        // Ignore a full disk, so that the terminal keeps working for current viewers.
        let _ = self.disk.write(head, bytes);
        self.publish(bytes, 0);
    }

    /// Like `write`, but lets the viewers on this thread send a key's echo before it is stored.
    pub async fn echo(&mut self, bytes: &[u8]) {
        let unstored = bytes.len() as u64;
        if unstored > ECHO || !self.output.pressed.load(Ordering::Relaxed) {
            return self.write(bytes);
        }
        let cursor = self.publish(bytes, unstored) - unstored;
        scopeguard::defer! {
            let _ = self.disk.write(cursor, bytes);
            self.output.state.lock().unstored = 0;
            self.output.room.notify_all();
        }
        tokio::task::yield_now().await;
    }

    /// Makes bytes visible to viewers, and returns the new head.
    fn publish(&self, bytes: &[u8], unstored: u64) -> u64 {
        let output = &self.output;
        let mut state = self.output.state.lock();
        state.kept.end += bytes.len() as u64;
        state.unstored = unstored;
        output.pressed.store(false, Ordering::Relaxed);
        let head = state.kept.end;
        state.tail.extend_from_slice(bytes);
        state.viewers.retain(|_, pace| !pace.is_overdue());
        state.trim_tail();
        state.viewers.values_mut().for_each(|pace| pace.update_goal(head));
        output.changed.send_replace(());
        head
    }

    /// Applies back-pressure, by waiting for a lagging viewer or a checkpoint, and then deletes old segments.
    pub fn make_room(&self) {
        let output = &self.output;
        let mut state = self.output.state.lock();
        let head = state.kept.end;
        loop {
            if head - state.checkpointed > output.window / 2 {
                output.checkpoint_soon(&mut state);
            }
            if state.checkpointing && head - state.checkpointed > output.window - 2 * SEGMENT {
                output.room.wait(&mut state);
            } else if let Some(until) =
                state.viewers.values().filter_map(|pace| pace.blocks_until(head, Instant::now())).min()
            {
                output.room.wait_until(&mut state, until);
            } else {
                break;
            }
        }
        while head - state.kept.start > output.window - SEGMENT / 2
            && state.kept.start + SEGMENT <= state.checkpointed
        {
            output.segments.remove(state.kept.start);
            state.kept.start += SEGMENT;
        }
    }
}
