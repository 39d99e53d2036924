//! Streams a terminal's output to one controller. A viewer that keeps up gets every byte, and applies
//! back-pressure to the program. A slow one skips to the current screen.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{sync::watch, task::spawn_blocking};

use super::{
    Session,
    escapes::{blank_queries, complete_len},
    output::{Snapshot, State},
    pace::Pace,
};
use crate::events::terminal::Size;

const SKIP_EVERY: Duration = Duration::from_millis(100);
const PIECE: u64 = 63 << 10;
const CTRL_C: u8 = 3;
/// A viewer that is still behind this long after its Ctrl-C skips to the screen. The delay lets the program
/// stop, and lets a fast viewer finish reading.
const INTERRUPT_DELAY: Duration = Duration::from_millis(200);
/// Output that comes this long after a Ctrl-C is no longer what the user interrupted.
const INTERRUPT_EXPIRY: Duration = Duration::from_secs(5);
/// A shorter backlog is quicker to send than a screen.
const INTERRUPT_SLACK: u64 = 16 << 10;

/// Numbers viewers and their claims to the size. 0 is the placeholder for a new terminal's first viewer.
static SEQUENCE: AtomicU64 = AtomicU64::new(1);

fn next_number() -> u64 {
    SEQUENCE.fetch_add(1, Ordering::Relaxed)
}

pub enum ViewerEvent {
    Bytes(Bytes),
    Screen(Snapshot),
    Resized(Size),
    Ended(Option<u8>),
}

pub struct Viewer {
    session: Arc<Session>,
    id: u64,
    /// Output before this cursor is a replay, so queries in it are stale and are removed.
    live_from: u64,
    interrupts: Interrupts,
}

/// Tracks a viewer's Ctrl-C.
#[derive(Clone)]
pub struct Interrupts {
    session: Arc<Session>,
    viewer: u64,
    /// When it was typed, until the viewer has caught up or skipped.
    typed: Arc<Mutex<Option<Instant>>>,
}

impl Interrupts {
    /// Takes note of the keys that the viewer types. Only a Ctrl-C typed behind a backlog counts, so that the
    /// report that a quiet program prints as it stops is shown whole.
    pub fn note(&self, keys: &[u8]) {
        if keys.contains(&CTRL_C) && self.backlog() > INTERRUPT_SLACK {
            let mut typed = self.typed.lock();
            // Pressing it again and again must not put the skip off.
            *typed = typed.filter(|at| at.elapsed() < INTERRUPT_EXPIRY).or(Some(Instant::now()));
        }
    }

    fn backlog(&self) -> u64 {
        let state = self.session.output.state.lock();
        state.viewers.get(&self.viewer).map_or(0, |pace| state.kept.end.saturating_sub(pace.cursor))
    }

    fn is_due(&self) -> bool {
        self.typed.lock().is_some_and(|at| (INTERRUPT_DELAY..INTERRUPT_EXPIRY).contains(&at.elapsed()))
    }

    fn clear(&self) {
        *self.typed.lock() = None;
    }
}

/// The reading half of a viewer.
pub struct ViewerReader<'a> {
    viewer: &'a Viewer,
    changed: watch::Receiver<()>,
    /// What the viewer's link carries in about half a second, if that is known. Nothing can overtake a piece
    /// or a screen, so both are sized by it.
    pub link_window: Option<usize>,
}

enum Step {
    Emit(ViewerEvent),
    Read {
        from: u64,
        to: u64,
        held: Option<Vec<u8>>,
        answers_queries: bool,
    },
    /// `lagging` is false if the viewer has no place in the output at all.
    Skip {
        after: Option<Instant>,
        lagging: bool,
    },
    Wait,
}

impl Viewer {
    /// Attaches a viewer at the cursor `after`. With no cursor, it starts from the current screen.
    pub fn attach(session: Arc<Session>, after: Option<u64>) -> Self {
        session.tunnels.get_or_init(actix::Arbiter::current);
        let id = next_number();
        let mut state = session.output.state.lock();
        let awaited = state.viewers.remove(&0).is_some_and(|pace| !pace.is_overdue());
        let after = after
            .filter(|after| !session.output.unreliable_cursors.as_ref().is_some_and(|it| it.contains(after)));
        let mut pace = Pace {
            cursor: after.filter(|after| *after <= state.kept.end).unwrap_or(u64::MAX),
            claim: id,
            ..Pace::default()
        };
        pace.update_goal(state.kept.end);
        state.viewers.insert(id, pace);
        let live_from = if awaited { 0 } else { state.kept.end };
        drop(state);
        session.output.room.notify_all();
        let interrupts = Interrupts { session: session.clone(), viewer: id, typed: Arc::default() };
        Self { session, id, live_from, interrupts }
    }

    pub fn interrupts(&self) -> Interrupts {
        self.interrupts.clone()
    }

    pub fn resize(&self, size: Size) {
        let mut state = self.session.output.state.lock();
        if let Some(pace) = state.viewers.get_mut(&self.id) {
            pace.size = Some(size);
            pace.sent_size = None;
            pace.claim = next_number();
        }
        self.session.output.changed.send_replace(());
        self.apply_latest_size(&mut state);
    }

    pub fn read(&self) -> ViewerReader<'_> {
        ViewerReader { viewer: self, changed: self.session.output.changed.subscribe(), link_window: None }
    }

    fn apply_latest_size(&self, state: &mut State) {
        let latest = state.viewers.values().filter(|pace| pace.size.is_some()).max_by_key(|pace| pace.claim);
        if let Some(size) = latest.and_then(|pace| pace.size).filter(|size| *size != state.size) {
            self.session.output.resize(state, size);
            self.session.resize(size);
        }
    }

    /// Advances the viewer to `cursor`. `screen` is the screen's size if this is a skip.
    fn move_to(&self, cursor: u64, screen: Option<Size>) {
        let output = &self.session.output;
        let now = Instant::now();
        let mut state = output.state.lock();
        let head = state.kept.end;
        if let Some(pace) = state.viewers.get_mut(&self.id) {
            if screen.is_some() {
                pace.sent_size = screen;
                pace.skipped = pace.goal.take().map(|_| now).or(pace.skipped);
            }
            pace.cursor = cursor;
            pace.update_goal(head);
        }
        state.trim_tail();
        output.room.notify_all();
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        let mut state = self.session.output.state.lock();
        state.viewers.remove(&self.id);
        state.trim_tail();
        self.apply_latest_size(&mut state);
        self.session.output.room.notify_all();
    }
}

impl ViewerReader<'_> {
    /// Waits for the next event. This method is cancel-safe.
    pub async fn next(&mut self) -> std::io::Result<ViewerEvent> {
        loop {
            self.changed.mark_unchanged();
            let output = self.viewer.session.output.clone();
            match self.step() {
                Step::Emit(event) => return Ok(event),
                Step::Wait => drop(self.changed.changed().await),
                Step::Read { from, to, held, answers_queries } => {
                    let bytes = match held {
                        Some(bytes) => Ok(bytes),
                        None => spawn_blocking(move || output.read(from..to)).await?,
                    };
                    let Ok(mut bytes) = bytes else { return self.skip(None, false).await };
                    if !answers_queries {
                        // End on a complete sequence, because a query split between two pieces would
                        // not be removed.
                        if to - from == self.piece() {
                            bytes.truncate(
                                Some(complete_len(&bytes))
                                    .filter(|length| *length > 0)
                                    .unwrap_or(bytes.len()),
                            );
                        }
                        blank_queries(&mut bytes);
                    }
                    self.viewer.move_to(from + bytes.len() as u64, None);
                    return Ok(ViewerEvent::Bytes(bytes.into()));
                }
                Step::Skip { after, lagging } => return self.skip(after, lagging).await,
            }
        }
    }

    fn piece(&self) -> u64 {
        self.link_window.map_or(PIECE, |window| PIECE.min(window as u64 / 2))
    }

    async fn skip(&mut self, after: Option<Instant>, lagging: bool) -> std::io::Result<ViewerEvent> {
        if let Some(after) = after {
            tokio::time::sleep_until(after.into()).await;
        }
        let output = self.viewer.session.output.clone();
        let was_interrupted = self.viewer.interrupts.is_due();
        let mut snapshot = spawn_blocking(move || output.snapshot()).await?;
        if let Some(window) = self.link_window.filter(|_| lagging) {
            snapshot.shorten_history(window / 2);
        }
        if was_interrupted {
            self.viewer.interrupts.clear();
        }
        self.viewer.move_to(snapshot.cursor, Some(snapshot.size));
        Ok(ViewerEvent::Screen(snapshot))
    }

    fn step(&mut self) -> Step {
        let Viewer { session, id, live_from, interrupts } = self.viewer;
        // Read this before the head, which stops moving once the program has ended.
        let ended = session.output.progress.borrow().ended;
        let mut state = session.output.state.lock();
        let Some(pace) = state.viewers.get(id) else { return Step::Wait };
        let from = pace.cursor;
        let head = state.kept.end;

        let placed = (state.kept.start..=head).contains(&from);
        let interrupted = placed && head - from > INTERRUPT_SLACK && interrupts.is_due();
        if !placed || interrupted || pace.is_slow(Instant::now()) {
            Step::Skip { after: pace.skipped.map(|skipped| skipped + SKIP_EVERY), lagging: from <= head }
        } else if pace.sent_size != Some(state.size) {
            let size = state.size;
            state.viewers.entry(*id).and_modify(|pace| pace.sent_size = Some(size));
            Step::Emit(ViewerEvent::Resized(size))
        } else if from < head {
            let to = (from + self.piece()).min(if from < *live_from { *live_from } else { head });
            let held = state
                .tail
                .len()
                .checked_sub((head - from) as usize)
                .map(|start| state.tail[start..][..(to - from) as usize].into());
            let answers_queries =
                from >= *live_from && state.viewers.values().all(|other| other.claim <= pace.claim);
            Step::Read { from, to, held, answers_queries }
        } else {
            interrupts.clear();
            ended.map_or(Step::Wait, |code| Step::Emit(ViewerEvent::Ended(code)))
        }
    }
}
