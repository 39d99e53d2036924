//! Terminates the commands that a cancelled turn left running, as Codex does not. Commands from earlier
//! turns keep running.

use std::collections::HashSet;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use tokio::task::{JoinHandle, spawn_blocking};

use super::Session;
use crate::{drivers::keeper, events::conversation::*};

/// The process sessions that existed at the end of the last turn that ran a command.
#[derive(Default)]
pub struct Commands {
    sessions: HashSet<u32>,
    /// A scan whose result will replace `sessions`.
    scan: Option<JoinHandle<HashSet<u32>>>,
}

/// The sessions as a snapshot has them, or `None` if a scan was still running.
#[derive(Serialize, Deserialize)]
pub struct SavedCommands(Option<HashSet<u32>>);

impl Commands {
    /// Waits for a scan. A new host that repeated it in the middle of a turn would spare that turn's commands.
    pub async fn finish_scan(&mut self) {
        if let Some(scan) = self.scan.take() {
            self.sessions = scan.await.unwrap_or_default();
        }
    }

    pub fn save(&mut self) -> SavedCommands {
        if let Some(found) = self.scan.as_mut().and_then(FutureExt::now_or_never) {
            *self = Self { sessions: found.unwrap_or_default(), scan: None };
        }
        SavedCommands(self.scan.is_none().then(|| self.sessions.clone()))
    }

    pub fn restore(SavedCommands(saved): SavedCommands, keeper: u32) -> Self {
        saved.map_or_else(|| Self::scan(keeper), |sessions| Self { sessions, scan: None })
    }

    fn scan(keeper: u32) -> Self {
        Self {
            sessions: HashSet::new(),
            scan: Some(spawn_blocking(move || keeper::command_sessions(keeper))),
        }
    }
}

impl Session<'_> {
    /// Runs at the end of a turn. Returns false if its commands can be stopped only by ending the agent.
    pub(super) async fn clean_up_commands(&mut self) -> bool {
        let is_running = |tool: &Tool| tool.kind == ToolKind::Execute && tool.status == ToolStatus::Running;
        let must_end = self.turn.cancelled && self.updates.tools.open().any(is_running);
        let Some(keeper) = self.agent.keeper.filter(|_| self.agent.remote.is_none()) else {
            return !must_end || !self.agent.has_background_command().await.unwrap_or(false);
        };
        if must_end {
            let Commands { sessions, scan } = std::mem::take(&mut self.commands);
            let spared = match scan {
                Some(earlier) => earlier.await.unwrap_or_default(),
                None => sessions,
            };
            let _ = spawn_blocking(move || keeper::end_commands(keeper, &spared)).await;
        }
        if std::mem::take(&mut self.updates.tools.has_executed) || must_end {
            self.commands = Commands::scan(keeper);
        }
        true
    }
}
