//! Terminates the commands that a cancelled turn left running, as Codex does not. Commands from earlier
//! turns keep running.

use std::collections::HashSet;

use tokio::task::{JoinHandle, spawn_blocking};

use super::Session;
use crate::{drivers::keeper, events::conversation::*};

/// The process sessions that existed at the end of the last turn that ran a command.
#[derive(Default)]
pub struct Commands(Option<JoinHandle<HashSet<u32>>>);

impl Session<'_> {
    /// Runs at the end of a turn. Returns false if its commands can be stopped only by ending the agent.
    pub(super) async fn clean_up_commands(&mut self) -> bool {
        let is_running = |tool: &Tool| tool.kind == ToolKind::Execute && tool.status == ToolStatus::Running;
        let must_end = self.turn.cancelled && self.updates.tools.open().any(is_running);
        let Some(keeper) = self.agent.keeper.filter(|_| self.agent.remote.is_none()) else {
            return !must_end || !self.agent.has_background_command().await.unwrap_or(false);
        };
        if must_end {
            let spared = match self.commands.0.take() {
                Some(earlier) => earlier.await.unwrap_or_default(),
                None => HashSet::new(),
            };
            let _ = spawn_blocking(move || keeper::end_commands(keeper, &spared)).await;
        }
        if std::mem::take(&mut self.updates.tools.has_executed) || must_end {
            self.commands.0 = Some(spawn_blocking(move || keeper::command_sessions(keeper)));
        }
        true
    }
}
