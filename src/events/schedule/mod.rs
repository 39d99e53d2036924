//! A schedule: a prompt that starts a new conversation at recurring times.

#[cfg(test)]
mod tests;
mod timing;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    BadTime, ConversationId, Deadline, DeviceId, Draft, Inspect, Kind, Lifetimes, Machine, Revision,
    ScheduleId, Stamp, StreamId, Time, WorkspaceId,
    access::Scope,
    conversation::{FIRST_TITLE, MAX_PROMPT, Outcome},
    label,
};
pub use timing::Timing;

/// This many failed runs in a row pause a schedule.
const MAX_FAILURES: u8 = 3;
/// How many of the latest runs the state keeps. Older ones remain as conversations.
pub const KEPT_RUNS: usize = 10;
/// The most bytes that are kept of the reason why a run could not start.
const MAX_DETAIL: usize = 1000;
/// The revision of the event that has the prompt.
pub const CREATED: Revision = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// `None` before the schedule is created, and after it is removed.
    pub plan: Option<Plan>,
    pub title: String,
    /// The device that made the schedule, or that last resumed it.
    pub sponsor: Sponsor,
    /// The time of the next run. It passes unchanged while a run is in progress or the host is down, which
    /// makes any number of missed runs one.
    pub next: Option<Time>,
    pub paused: Option<PauseReason>,
    /// The latest runs, newest first.
    pub runs: VecDeque<Run>,
    failures: u8,
    /// The revision of the last event.
    pub revision: Revision,
}

/// What a schedule does and when, apart from its prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub workspace: WorkspaceId,
    pub agent: String,
    pub model: Option<String>,
    pub mode: Option<String>,
    /// Whether each run gets a new worktree.
    pub worktree: bool,
    pub cron: String,
    pub zone: String,
}

/// The device under whose grant a run acts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sponsor {
    pub device: DeviceId,
    /// The device was connected through a hub.
    pub relayed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The revision that started the run.
    pub id: Revision,
    pub started: Time,
    pub sponsor: Sponsor,
    /// The run's conversation exists, and has the prompt.
    pub launched: bool,
    pub outcome: Option<Outcome>,
    /// Why the run could not be launched. The reason for a failed turn stays in its conversation.
    pub detail: String,
}

/// Why a schedule does not run by itself.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[cfg_attr(test, derive(ts_rs::TS, strum::VariantArray))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PauseReason {
    Requested,
    Failing,
    Revoked,
    Restored,
    /// Damage to the log cost the schedule some of its events.
    Damaged,
}

#[derive(strum::IntoStaticStr)]
pub enum Command {
    Create {
        plan: Plan,
        prompt: String,
        by: DeviceId,
    },
    Pause(PauseReason),
    Resume {
        by: DeviceId,
    },
    Remove,
    /// Starts a run at once, even while the schedule is paused. The next time does not change.
    RunNow {
        by: DeviceId,
    },
    /// Starts the run whose time has come. The runtime sends it at the deadline.
    RunDue,
    ConfirmLaunch {
        run: Revision,
    },
    EndRun {
        run: Revision,
        outcome: Outcome,
        detail: String,
    },
    /// Changes nothing. Loading the actor is enough to take up a run in progress.
    Recover,
    Restore,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
pub enum Event {
    ScheduleCreated {
        plan: Plan,
        prompt: String,
        by: DeviceId,
        next: Time,
    },
    SchedulePaused {
        reason: PauseReason,
    },
    ScheduleResumed {
        by: DeviceId,
        next: Time,
    },
    /// The tombstone: revisions 1 to `through` are erased.
    ScheduleRemoved {
        through: Revision,
    },
    /// `by` is the device that asked for the run, or `None` for a run at its time.
    RunStarted {
        by: Option<DeviceId>,
        next: Option<Time>,
    },
    RunLaunched,
    RunEnded {
        outcome: Outcome,
        detail: String,
    },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Rejection {
    #[error("No such schedule exists on this host. See `daymark schedule list`.")]
    NoSuchSchedule,
    #[error("A schedule with that id already exists, or once did.")]
    AlreadyExists,
    #[error("The prompt is empty.")]
    Empty,
    #[error(
        "The prompt is {0} bytes, and the limit is {MAX_PROMPT} (1 MiB). Put the text in a file and name that."
    )]
    PromptTooLarge(usize),
    #[error("The schedule's last run is still in progress, and runs never overlap. Wait for it, or stop it.")]
    Running,
    #[error(transparent)]
    BadTime(#[from] BadTime),
}

impl Plan {
    pub fn timing(&self) -> Result<Timing, BadTime> {
        Timing::parse(&self.cron, &self.zone)
    }

    /// The scopes that a run needs in the workspace.
    pub fn scopes(&self) -> &'static [Scope] {
        scopes(self.worktree)
    }
}

/// The scopes that a run needs, with or without a new worktree.
pub fn scopes(worktree: bool) -> &'static [Scope] {
    if worktree { &[Scope::Agent, Scope::Write] } else { &[Scope::Agent] }
}

impl Run {
    /// The id is derived, so that a launch that is repeated after a crash finds the same conversation.
    pub fn conversation(&self, schedule: ScheduleId) -> ConversationId {
        ConversationId(Uuid::new_v5(&schedule.0, &self.id.to_be_bytes()))
    }
}

impl Schedule {
    pub fn running(&self) -> Option<&Run> {
        self.runs.front().filter(|run| run.outcome.is_none())
    }

    /// Checks what `Command::Create` checks, and returns the time of the first run.
    pub fn check(plan: &Plan, prompt: &str, now: Time) -> Result<Time, Rejection> {
        if prompt.trim().is_empty() {
            return Err(Rejection::Empty);
        }
        if prompt.len() > MAX_PROMPT {
            return Err(Rejection::PromptTooLarge(prompt.len()));
        }
        Ok(plan.timing()?.first_after(now)?)
    }
}

impl From<ScheduleId> for StreamId {
    fn from(id: ScheduleId) -> Self {
        Self { kind: Kind::Schedule, id: id.0 }
    }
}

impl Draft<Schedule> {
    fn pause(&mut self, reason: PauseReason) {
        if self.paused.is_none() {
            self.emit(Event::SchedulePaused { reason });
        }
    }

    fn next_time(&self) -> Result<Time, Rejection> {
        Ok(self.plan.as_ref().ok_or(Rejection::NoSuchSchedule)?.timing()?.first_after(self.now())?)
    }

    fn end_run(&mut self, outcome: Outcome, detail: &str) {
        self.emit(Event::RunEnded {
            outcome,
            detail: detail[..detail.floor_char_boundary(MAX_DETAIL)].into(),
        });
        if self.failures >= MAX_FAILURES {
            self.pause(PauseReason::Failing);
        }
    }
}

impl Machine for Schedule {
    const KIND: Kind = Kind::Schedule;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(it: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        let running = it.running().map(|run| run.id);
        match command {
            Command::Create { plan, prompt, by } if it.revision() == 0 => {
                let next = Self::check(&plan, &prompt, it.now())?;
                it.emit(Event::ScheduleCreated { plan, prompt, by, next });
            }
            Command::Create { .. } => return Err(Rejection::AlreadyExists),
            Command::ConfirmLaunch { run } | Command::EndRun { run, .. } if running != Some(run) => {}
            Command::Pause(PauseReason::Revoked) if it.plan.is_none() => {}
            _ if it.plan.is_none() => return Err(Rejection::NoSuchSchedule),

            Command::Pause(reason) => it.pause(reason),
            // The times that passed during the pause are not made up.
            Command::Resume { by } if it.paused.is_some() => {
                it.emit(Event::ScheduleResumed { by, next: it.next_time()? })
            }
            Command::Resume { .. } | Command::Recover => {}
            Command::Remove => it.emit(Event::ScheduleRemoved { through: it.revision() }),
            Command::RunNow { .. } | Command::RunDue if running.is_some() => return Err(Rejection::Running),
            Command::RunNow { by } => it.emit(Event::RunStarted { by: Some(by), next: it.next }),
            Command::RunDue => it.emit(Event::RunStarted { by: None, next: it.next_time().ok() }),
            Command::ConfirmLaunch { .. } => it.emit(Event::RunLaunched),
            Command::EndRun { outcome, detail, .. } => it.end_run(outcome, &detail),
            Command::Restore => {
                it.pause(PauseReason::Restored);
                if running.is_some() {
                    it.end_run(Outcome::Interrupted, "");
                }
            }
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, Stamp { revision, time, relayed }: Stamp) {
        match *event {
            Event::ScheduleCreated { ref plan, ref prompt, by, next } => {
                self.plan = Some(plan.clone());
                self.title = label(prompt, FIRST_TITLE);
                self.sponsor = Sponsor { device: by, relayed };
                self.next = Some(next);
            }
            Event::SchedulePaused { reason } => {
                self.paused = Some(reason);
                self.next = None;
            }
            Event::ScheduleResumed { by, next } => {
                self.paused = None;
                self.failures = 0;
                self.sponsor = Sponsor { device: by, relayed };
                self.next = Some(next);
            }
            Event::ScheduleRemoved { .. } => *self = Self::default(),
            Event::RunStarted { by, next } => {
                let sponsor = by.map_or(self.sponsor, |device| Sponsor { device, relayed });
                let detail = String::new();
                self.runs.truncate(KEPT_RUNS - 1);
                self.runs.push_front(Run {
                    id: revision,
                    started: time,
                    sponsor,
                    launched: false,
                    outcome: None,
                    detail,
                });
                self.next = next;
            }
            Event::RunLaunched => self.runs.iter_mut().take(1).for_each(|run| run.launched = true),
            Event::RunEnded { outcome, ref detail } => {
                if let Some(run) = self.runs.front_mut() {
                    run.outcome = Some(outcome);
                    run.detail.clone_from(detail);
                }
                self.failures = match outcome {
                    Outcome::Completed => 0,
                    Outcome::Failed | Outcome::RateLimited => self.failures.saturating_add(1),
                    // A person or a restart ended these, which says nothing about the schedule.
                    Outcome::Stopped | Outcome::Superseded | Outcome::Denied | Outcome::Interrupted => {
                        self.failures
                    }
                };
            }
        }
        self.revision = revision;
    }

    fn recovery(&self) -> Option<Command> {
        self.running().map(|_| Command::Recover)
    }

    fn on_restore() -> Option<Command> {
        Some(Command::Restore)
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        self.next.filter(|_| self.running().is_none()).map(|at| Deadline { at, command: Command::RunDue })
    }

    fn erases(event: &Event) -> bool {
        matches!(event, Event::ScheduleRemoved { .. })
    }
}

impl Inspect for Schedule {
    fn caption(&self) -> String {
        self.title.clone()
    }
}
