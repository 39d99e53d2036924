//! One controller's place in a terminal's output. A viewer that keeps up gets every byte, and the
//! program waits for it. One that does not is moved on to the current screen.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use tokio::{sync::watch, task::spawn_blocking};

use super::{
    Session,
    escapes::{mute, whole},
    output::{Snapshot, State},
};
use crate::events::terminal::Size;

/// A viewer may be this far behind for as long as it likes.
const SLACK: u64 = 256 << 10;
/// Further behind, it must read this much in this long, or it is slow.
const STRIDE: u64 = 2 << 20;
const STRIDE_TIME: Duration = Duration::from_millis(800);
/// The program waits while a viewer that is not slow is this far behind.
const MAX_LAG: u64 = 1 << 20;
/// How long after its last skip a viewer still counts as slow.
const PROBATION: Duration = Duration::from_secs(5);
const SKIP_EVERY: Duration = Duration::from_millis(100);
const PIECE: u64 = 63 << 10;

/// Orders viewers, and their claims to the size. 0 stands for the viewer that a new terminal awaits.
static SEQUENCE: AtomicU64 = AtomicU64::new(1);

fn next_number() -> u64 {
    SEQUENCE.fetch_add(1, Ordering::Relaxed)
}

#[derive(Default)]
pub(super) struct Pace {
    pub cursor: u64,
    /// The cursor that it must reach, and by when.
    goal: Option<(u64, Instant)>,
    skipped: Option<Instant>,
    size: Option<Size>,
    /// The size that it was last told, unless it has asked for one since.
    told: Option<Size>,
    /// When it last attached or resized. The latest answers queries, and decides the size.
    claim: u64,
}

impl Pace {
    /// Keeps a new terminal's first bytes for the controller that is about to attach.
    pub fn awaited() -> Self {
        Self { goal: Some((u64::MAX, Instant::now() + STRIDE_TIME)), ..Self::default() }
    }

    /// Whether this is an awaited viewer that never came.
    pub fn is_overdue(&self) -> bool {
        self.claim == 0 && self.is_slow(Instant::now())
    }

    pub fn review(&mut self, head: u64) {
        let behind = head.saturating_sub(self.cursor) > SLACK;
        self.goal.take_if(|(goal, _)| self.claim > 0 && (!behind || self.cursor >= *goal));
        if behind {
            self.goal.get_or_insert_with(|| (self.cursor + STRIDE, Instant::now() + STRIDE_TIME));
        }
    }

    /// Until when the program must wait for this viewer, if it must.
    pub fn holds(&self, head: u64, now: Instant) -> Option<Instant> {
        self.goal
            .map(|(_, due)| due)
            .filter(|_| head.saturating_sub(self.cursor) > MAX_LAG && !self.is_slow(now))
    }

    fn is_slow(&self, now: Instant) -> bool {
        self.goal.is_some_and(|(_, due)| {
            now >= due || self.skipped.is_some_and(|skipped| now < skipped + PROBATION)
        })
    }
}

pub enum Seen {
    Bytes(Bytes),
    Screen(Snapshot),
    Resized(Size),
    Ended(Option<u8>),
}

pub struct Viewer {
    session: Arc<Session>,
    id: u64,
    /// Output before this cursor is replay, and its queries are stale.
    live_from: u64,
}

/// What only the reading side of a viewer knows.
pub struct Reading<'a> {
    viewer: &'a Viewer,
    changed: watch::Receiver<()>,
}

enum Step {
    Tell(Seen),
    Read { from: u64, to: u64, held: Option<Vec<u8>>, answers: bool },
    Skip { after: Option<Instant> },
    Wait,
}

impl Viewer {
    /// With no cursor, it begins with the screen.
    pub fn attach(session: Arc<Session>, after: Option<u64>) -> Self {
        session.tunnels.get_or_init(actix::Arbiter::current);
        let id = next_number();
        let mut state = session.output.state.lock();
        let awaited = state.viewers.remove(&0).is_some_and(|pace| !pace.is_overdue());
        let after =
            after.filter(|after| !session.output.doubtful.as_ref().is_some_and(|it| it.contains(after)));
        let mut pace = Pace {
            cursor: after.filter(|after| *after <= state.kept.end).unwrap_or(u64::MAX),
            claim: id,
            ..Pace::default()
        };
        pace.review(state.kept.end);
        state.viewers.insert(id, pace);
        let live_from = if awaited { 0 } else { state.kept.end };
        drop(state);
        session.output.room.notify_all();
        Self { session, id, live_from }
    }

    pub fn resize(&self, size: Size) {
        let mut state = self.session.output.state.lock();
        state
            .viewers
            .entry(self.id)
            .and_modify(|pace| (pace.size, pace.told, pace.claim) = (Some(size), None, next_number()));
        self.session.output.changed.send_replace(());
        self.settle_size(&mut state);
    }

    pub fn read(&self) -> Reading<'_> {
        Reading { viewer: self, changed: self.session.output.changed.subscribe() }
    }

    fn settle_size(&self, state: &mut State) {
        let latest = state.viewers.values().filter(|pace| pace.size.is_some()).max_by_key(|pace| pace.claim);
        if let Some(size) = latest.and_then(|pace| pace.size).filter(|size| *size != state.size) {
            self.session.output.resize(state, size);
            self.session.resize(size);
        }
    }

    /// `screen` is the size of the screen that it is skipped to, if it is.
    fn move_to(&self, cursor: u64, screen: Option<Size>) {
        let output = &self.session.output;
        let now = Instant::now();
        let mut state = output.state.lock();
        let head = state.kept.end;
        if let Some(pace) = state.viewers.get_mut(&self.id) {
            if screen.is_some() {
                pace.told = screen;
                pace.skipped = pace.goal.take().map(|_| now).or(pace.skipped);
            }
            pace.cursor = cursor;
            pace.review(head);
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
        self.settle_size(&mut state);
        self.session.output.room.notify_all();
    }
}

impl Reading<'_> {
    /// Giving up the wait loses nothing.
    pub async fn next(&mut self) -> std::io::Result<Seen> {
        loop {
            self.changed.mark_unchanged();
            let output = self.viewer.session.output.clone();
            match self.step() {
                Step::Tell(seen) => return Ok(seen),
                Step::Wait => drop(self.changed.changed().await),
                Step::Read { from, to, held, answers } => {
                    let bytes = match held {
                        Some(bytes) => Ok(bytes),
                        None => spawn_blocking(move || output.read(from..to)).await?,
                    };
                    let Ok(mut bytes) = bytes else { return self.skip(None).await };
                    if !answers {
                        // A query that is split between two pieces would get through.
                        if to - from == PIECE {
                            bytes.truncate(
                                Some(whole(&bytes)).filter(|length| *length > 0).unwrap_or(bytes.len()),
                            );
                        }
                        mute(&mut bytes);
                    }
                    self.viewer.move_to(from + bytes.len() as u64, None);
                    return Ok(Seen::Bytes(bytes.into()));
                }
                Step::Skip { after } => return self.skip(after).await,
            }
        }
    }

    async fn skip(&mut self, after: Option<Instant>) -> std::io::Result<Seen> {
        if let Some(after) = after {
            tokio::time::sleep_until(after.into()).await;
        }
        let output = self.viewer.session.output.clone();
        let snapshot = spawn_blocking(move || output.snapshot()).await?;
        self.viewer.move_to(snapshot.cursor, Some(snapshot.size));
        Ok(Seen::Screen(snapshot))
    }

    fn step(&mut self) -> Step {
        let Viewer { session, id, live_from } = self.viewer;
        // Read first: once it has ended, the head no longer moves.
        let ended = session.output.progress.borrow().ended;
        let mut state = session.output.state.lock();
        let Some(pace) = state.viewers.get(id) else { return Step::Wait };
        let from = pace.cursor;
        let head = state.kept.end;

        if !(state.kept.start..=head).contains(&from) || pace.is_slow(Instant::now()) {
            Step::Skip { after: pace.skipped.map(|skipped| skipped + SKIP_EVERY) }
        } else if pace.told != Some(state.size) {
            let size = state.size;
            state.viewers.entry(*id).and_modify(|pace| pace.told = Some(size));
            Step::Tell(Seen::Resized(size))
        } else if from < head {
            let to = (from + PIECE).min(if from < *live_from { *live_from } else { head });
            let held = state
                .tail
                .len()
                .checked_sub((head - from) as usize)
                .map(|start| state.tail[start..][..(to - from) as usize].into());
            let answers = from >= *live_from && state.viewers.values().all(|other| other.claim <= pace.claim);
            Step::Read { from, to, held, answers }
        } else {
            ended.map_or(Step::Wait, |code| Step::Tell(Seen::Ended(code)))
        }
    }
}

#[test]
fn a_viewer_over_256_kib_behind_must_read_2_mib_to_be_given_more_time() {
    let mut pace = Pace { claim: 1, ..Pace::default() };
    for (cursor, head, goal) in [
        (0, 256 << 10, None),
        (0, (256 << 10) + 1, Some(2 << 20)),
        ((2 << 20) - 1, 8 << 20, Some(2 << 20)),
        (2 << 20, 8 << 20, Some(4 << 20)),
    ] {
        pace.cursor = cursor;
        pace.review(head);
        assert_eq!(pace.goal.map(|(goal, _)| goal), goal);
        assert_eq!(pace.is_slow(Instant::now() + STRIDE_TIME), goal.is_some());
    }
}
