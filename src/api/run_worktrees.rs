//! The worktrees of a schedule's runs. They are recognised by their branches, which are named as in
//! `schedule/9c41e2/2030-01-31-0730-5`: the end of the schedule's id, the run's local time, and the run's id.

use uuid::Uuid;

use super::{Answer, Call, Result, WorkspaceService};
use crate::{
    events::{
        ScheduleId, WorkspaceId,
        schedule::{KEPT_RUNS, Plan, Run},
    },
    protocol::{Code, methods::*},
};

/// A run fails if its schedule already has this many worktrees that hold work.
const MAX_WORKTREES: usize = 100;

pub(super) struct RunWorktrees<'a> {
    pub call: &'a Call,
    pub service: &'a WorkspaceService,
    pub schedule: ScheduleId,
    pub plan: &'a Plan,
}

impl RunWorktrees<'_> {
    /// Makes a run's worktree, and returns once it is set up.
    pub async fn make(&self, run: &Run) -> Result<WorkspaceId> {
        let local = self.plan.timing().ok().and_then(|timing| timing.local(run.started));
        let started = local.map(|time| time.strftime("%F-%H%M-").to_string()).unwrap_or_default();
        let branch = format!("{}{started}{}", self.prefix(), run.id);
        // The host went down during an earlier attempt, so its set-up may not have finished.
        if let Some((_, unfinished)) = self.list().into_iter().find(|(name, _)| *name == branch) {
            self.discard(unfinished).await?;
        }
        self.make_room().await?;

        let create = WorktreeCreate { workspace: self.plan.workspace, branch, base: None };
        let made =
            self.service.create_worktree(&self.call.step(Uuid::new_v4()), create, self.call.id()).await?;
        let Some(why) = made.setup_failure else { return Ok(made.workspace.id) };
        self.discard(made.workspace.id).await?;
        Err(Code::GitFailed.because(format!("The run's worktree could not be set up. {why}")))
    }

    /// Removes a worktree in which no agent has worked.
    pub async fn discard(&self, workspace: WorkspaceId) -> Result {
        self.remove(workspace, true).await
    }

    /// Removes the worktrees of runs that the schedule no longer lists, unless that would lose something.
    async fn make_room(&self) -> Result {
        for (_, workspace) in self.list().into_iter().rev().skip(KEPT_RUNS - 1) {
            let _ = self.remove(workspace, false).await;
        }
        if self.list().len() >= MAX_WORKTREES {
            let why = format!("The schedule has {MAX_WORKTREES} worktrees that hold work. Remove some.");
            return Err(Code::Overloaded.because(why));
        }
        Ok(())
    }

    async fn remove(&self, workspace: WorkspaceId, force: bool) -> Result {
        let remove = WorktreeRemove { workspace, force: Some(force), version: None };
        remove.answer(&self.call.step(Uuid::new_v4()), self.service).await.map(drop)
    }

    /// The schedule's worktrees with their branches, oldest first.
    fn list(&self) -> Vec<(String, WorkspaceId)> {
        let prefix = self.prefix();
        let catalogue = self.service.workspaces.catalogue.borrow();
        let mut found = Vec::new();
        for (&id, workspace) in &catalogue.workspaces {
            let worktree = workspace.worktree.as_ref();
            let own =
                worktree.filter(|it| it.parent == self.plan.workspace && it.branch.starts_with(&prefix));
            found.extend(own.map(|it| (it.branch.clone(), id)));
        }
        found.sort_by_key(|(branch, _)| branch.rsplit('-').next().and_then(|run| run.parse::<u64>().ok()));
        found
    }

    /// An id's end is random, whereas its start may be a time.
    fn prefix(&self) -> String {
        format!("schedule/{:06x}/", self.schedule.0.as_u128() & 0xff_ffff)
    }
}
