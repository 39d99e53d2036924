//! Wire types for schedules.

use super::wire;
use crate::events::{
    ConversationId, DeviceId, ScheduleId, Time, WorkspaceId, conversation::Outcome, schedule::PauseReason,
};

wire! {
    pub struct ScheduleInfo {
        pub id: ScheduleId,
        /// Truncated if `cut` is true. Each run's conversation has the whole text.
        pub prompt: String,
        pub cut: bool,
        pub workspace: WorkspaceId,
        pub agent: String,
        pub model: Option<String>,
        pub mode: Option<String>,
        /// Whether each run gets a new worktree.
        pub worktree: bool,
        pub cron: String,
        pub zone: String,
        /// The device under whose grant the schedule acts.
        pub device: DeviceId,
        pub paused: Option<PauseReason>,
        /// The times of the next three runs. Empty while the schedule is paused.
        pub next: Vec<Time>,
        /// The latest runs, newest first.
        pub runs: Vec<ScheduledRun>,
    }

    pub struct ScheduledRun {
        /// Null until the conversation has the prompt, and for a run that could not start.
        pub conversation: Option<ConversationId>,
        pub started: Time,
        /// Null while the run is in progress.
        pub outcome: Option<Outcome>,
        /// Why the run could not start.
        pub detail: Option<String>,
    }
}
