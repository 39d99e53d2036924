//! Work with no prompt outstanding, as when Claude follows up on a background command.
//!
//! Claude, Codex and Qwen say when such work begins and ends. For any other agent it begins with its
//! output, and ends when that stops.

use std::time::Duration;

use anyhow::Result;
use tokio::time::Instant;

use super::{Phase, Session, TRAILING, TurnNotes};
use crate::{
    drivers::acp::{dialects, lines::Incoming, schema::Stopped},
    events::conversation::Report,
};

/// Output this soon after a turn is the end of that turn, not new work.
const LATE_OUTPUT: Duration = Duration::from_millis(500);
/// Work whose end the agent does not announce is over after this long without output.
const QUIET: Duration = Duration::from_secs(5);
const QUIET_AFTER_CANCEL: Duration = Duration::from_secs(1);

pub struct Unprompted {
    /// The agent said that it was working, so it will say when it has finished.
    announced: bool,
    progressed: Instant,
    /// When it must have stopped, once it has been told to.
    stop_by: Option<Instant>,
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
    /// When the work is taken to be over, or is ended, unless more is heard.
    pub(super) fn end_of(&self, work: &Unprompted) -> Option<Instant> {
        let waits = || self.updates.tools.open().next().is_some() || self.asks.values().any(|it| it.blocks);
        let quiet = match work {
            _ if self.updates.is_busy() => None,
            Unprompted { announced: true, .. } => Some(TRAILING),
            Unprompted { stop_by: Some(_), .. } => Some(QUIET_AFTER_CANCEL),
            _ if waits() => None,
            _ => Some(QUIET),
        };
        quiet.map(|quiet| work.progressed + quiet).into_iter().chain(work.stop_by).min()
    }

    /// Whether the turn goes on although its prompt has been answered.
    pub(super) fn goes_on_after(&self, stopped: &Stopped) -> bool {
        self.updates.is_busy() && stopped.stop_reason == "end_turn" && !self.turn.cancelled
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

    pub(super) async fn reopen(&mut self) -> Result<()> {
        self.flush().await?;
        self.begin_turn(TurnNotes { reopened: true, ..TurnNotes::default() });
        self.phase = Phase::Unprompted(Unprompted::new(self.updates.is_busy()));
        (self.report)(Report::Reopened).await
    }

    pub(super) async fn busy_changed(&mut self) -> Result<()> {
        match &mut self.phase {
            Phase::Idle { .. } if self.updates.is_busy() => return self.reopen().await,
            Phase::Unprompted(work) => {
                work.announced = true;
                work.progressed = Instant::now();
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn note_progress(&mut self) {
        match &mut self.phase {
            Phase::Unprompted(work) => work.progressed = Instant::now(),
            Phase::Idle { .. } if self.choosing.is_none() => self.rest(),
            _ => {}
        }
    }
}
