//! Detects work that an agent starts without a prompt, as when Claude follows up on a background command.
//!
//! Claude, Codex and Qwen announce the start and end of such work. For other agents, it is inferred from
//! when their output starts and stops.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{Phase, Session, TRAILING_WAIT, TurnFlags, cancel_deadline};
use crate::{
    drivers::acp::{dialects, lines::Incoming, schema::Stopped},
    events::conversation::Report,
};

/// Output this soon after a turn belongs to that turn, and does not start a new one.
const LATE_OUTPUT: Duration = Duration::from_millis(500);
/// Work whose end the agent does not announce is over after this long without output.
const QUIET: Duration = Duration::from_secs(5);
const QUIET_AFTER_CANCEL: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "SavedWork", into = "SavedWork")]
pub struct Unprompted {
    /// The agent said that it was working, so it will say when it has finished.
    announced: bool,
    progressed: Instant,
    /// The deadline for stopping, once the work has been cancelled.
    stop_by: Option<Instant>,
}

/// Unprompted work as a snapshot has it. Its timeouts start again.
#[derive(Serialize, Deserialize)]
struct SavedWork {
    announced: bool,
    cancelled: bool,
}

impl From<Unprompted> for SavedWork {
    fn from(work: Unprompted) -> Self {
        Self { announced: work.announced, cancelled: work.stop_by.is_some() }
    }
}

impl From<SavedWork> for Unprompted {
    fn from(saved: SavedWork) -> Self {
        Self { stop_by: saved.cancelled.then(cancel_deadline), ..Self::new(saved.announced) }
    }
}

impl Unprompted {
    pub fn new(announced: bool) -> Self {
        Self { announced, progressed: Instant::now(), stop_by: None }
    }

    pub fn cancel(&mut self, stop_by: Instant) {
        self.progressed = Instant::now();
        self.stop_by.get_or_insert(stop_by);
    }

    pub fn is_overdue(&self) -> bool {
        self.stop_by.is_some_and(|stop_by| stop_by <= Instant::now())
    }
}

impl Session<'_> {
    /// When the work counts as finished, or the agent is terminated, if no more output arrives.
    pub(super) fn work_deadline(&self, work: &Unprompted) -> Option<Instant> {
        let waits = || self.updates.tools.open().next().is_some() || self.asks.values().any(|it| it.blocks);
        let quiet = match work {
            _ if self.updates.is_busy() => None,
            Unprompted { announced: true, .. } => Some(TRAILING_WAIT),
            Unprompted { stop_by: Some(_), .. } => Some(QUIET_AFTER_CANCEL),
            _ if waits() => None,
            _ => Some(QUIET),
        };
        quiet.map(|quiet| work.progressed + quiet).into_iter().chain(work.stop_by).min()
    }

    /// Whether the turn goes on although its prompt has been answered.
    pub(super) fn continues_after(&self, stopped: &Stopped) -> bool {
        self.updates.is_busy() && stopped.stop_reason == "end_turn" && !self.turn.cancelled
    }

    /// Whether a message after the prompt's response begins new work, which the end of the turn must not
    /// cancel. Spooled lines come with no gaps, so time cannot tell.
    pub(super) fn follows_the_turn(&self, incoming: &Incoming) -> bool {
        let Phase::Trailing { ending: Ok(stopped), .. } = &self.phase else { return false };
        let is_over = !self.continues_after(stopped) && !self.turn.cancelled && self.steering.is_none();
        is_over
            && match incoming {
                Incoming::Update(update) => {
                    update.session_update == "tool_call" && Instant::now() < self.catching_up_until
                }
                Incoming::Request { method, .. } => method == "session/request_permission",
                Incoming::Response { .. } | Incoming::Garbage(_) => false,
            }
    }

    /// Whether a message shows that an idle agent is at work.
    pub(super) fn is_unprompted_work(&self, incoming: &Incoming) -> bool {
        matches!(self.phase, Phase::Idle { .. })
            && !self.replaying
            && match incoming {
                Incoming::Update(update) => {
                    self.idle_since.elapsed() > LATE_OUTPUT && dialects::is_work(update)
                }
                Incoming::Request { method, .. } => {
                    method == "session/request_permission" && !self.turn.cancelled
                }
                Incoming::Response { .. } | Incoming::Garbage(_) => false,
            }
    }

    pub(super) fn reopen(&mut self) {
        self.begin_turn(TurnFlags { reopened: true, ..TurnFlags::default() });
        self.phase = Phase::Unprompted(Unprompted::new(self.updates.is_busy()));
        self.report(Report::Reopened);
    }

    pub(super) fn busy_changed(&mut self) {
        match &mut self.phase {
            Phase::Idle { .. } if self.updates.is_busy() => self.reopen(),
            Phase::Unprompted(work) => {
                work.announced = true;
                work.progressed = Instant::now();
            }
            _ => {}
        }
    }

    pub(super) fn record_progress(&mut self) {
        match &mut self.phase {
            Phase::Unprompted(work) => work.progressed = Instant::now(),
            Phase::Idle { .. } if self.pending_setting.is_none() => self.become_idle(),
            _ => {}
        }
    }
}
