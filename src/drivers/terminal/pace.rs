//! Tracks how far one viewer lags behind a terminal's output, to decide between back-pressure and skipping.

use std::time::{Duration, Instant};

use crate::events::terminal::Size;

/// A viewer may stay this many bytes behind indefinitely.
const ALLOWED_LAG: u64 = 256 << 10;
/// A viewer that is further behind must read `STRIDE` bytes within `STRIDE_TIME`, or it counts as slow.
const STRIDE: u64 = 2 << 20;
const STRIDE_TIME: Duration = Duration::from_millis(800);
/// The program waits while a viewer that is not slow is this far behind.
const MAX_LAG: u64 = 1 << 20;
/// How long after its last skip a viewer still counts as slow.
const SLOW_PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Pace {
    pub cursor: u64,
    /// The cursor that the viewer must reach, and the deadline for that.
    pub goal: Option<(u64, Instant)>,
    pub skipped: Option<Instant>,
    pub size: Option<Size>,
    /// The size last sent to the viewer, unless it has requested a size since.
    pub sent_size: Option<Size>,
    /// Orders viewers by their last attach or resize. The latest one answers queries and sets the size.
    pub claim: u64,
}

impl Pace {
    /// A placeholder that keeps a new terminal's first bytes for the controller that is about to attach.
    pub fn placeholder() -> Self {
        Self { goal: Some((u64::MAX, Instant::now() + STRIDE_TIME)), ..Self::default() }
    }

    /// Whether this is a placeholder whose viewer did not attach in time.
    pub fn is_overdue(&self) -> bool {
        self.claim == 0 && self.is_slow(Instant::now())
    }

    pub fn update_goal(&mut self, head: u64) {
        let behind = head.saturating_sub(self.cursor) > ALLOWED_LAG;
        self.goal.take_if(|(goal, _)| self.claim > 0 && (!behind || self.cursor >= *goal));
        if behind {
            self.goal.get_or_insert_with(|| (self.cursor + STRIDE, Instant::now() + STRIDE_TIME));
        }
    }

    /// Returns the time until which the program must wait for this viewer, if it must wait.
    pub fn blocks_until(&self, head: u64, now: Instant) -> Option<Instant> {
        self.goal
            .map(|(_, due)| due)
            .filter(|_| head.saturating_sub(self.cursor) > MAX_LAG && !self.is_slow(now))
    }

    pub fn is_slow(&self, now: Instant) -> bool {
        self.goal.is_some_and(|(_, due)| {
            now >= due || self.skipped.is_some_and(|skipped| now < skipped + SLOW_PERIOD)
        })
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
        pace.update_goal(head);
        assert_eq!(pace.goal.map(|(goal, _)| goal), goal);
        assert_eq!(pace.is_slow(Instant::now() + STRIDE_TIME), goal.is_some());
    }
}
