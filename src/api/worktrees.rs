//! Handlers for worktrees: creating, merging and removing them.

use uuid::Uuid;

use super::{
    Answer, Call, Result,
    terminals::list_terminals,
    workspaces::{WorkspaceService, describe},
};
use crate::{
    drivers::git::{Checkout, Git},
    events::{StreamId, WorkspaceId, catalogue, conversation::Status},
    protocol::{Code, git::*, methods::*, terminal::TerminalState},
    store::Log,
};

/// The most output that a set-up command may print before it is ended.
const MAX_SETUP_OUTPUT: usize = 64 << 20;

impl WorkspaceService {
    /// Runs the set-up command, if one is configured. Returns a message if the command failed.
    async fn set_up(&self, call: &Call, id: WorkspaceId, connection: Option<&str>) -> Result<Option<String>> {
        let origin = self.workspaces.origin(id);
        let argv: Vec<_> = self.config.worktree_setup(connection, &origin).iter().map(Into::into).collect();
        if argv.is_empty() {
            return Ok(None);
        }
        let program = call.open(id).await?.program(argv).await?;
        let finished = program.with([("DAYMARK_ORIGIN", &origin)]).finish(MAX_SETUP_OUTPUT).await?;
        Ok(match finished.code {
            _ if finished.cut => Some("The set-up command printed over 64 MiB, and was ended.".into()),
            Some(0) => None,
            _ => Some(format!("The set-up command failed.\n{}", finished.output_tail())),
        })
    }

    /// Finds the worktree that this same change created, if the host has since forgotten the change's result.
    async fn created_before_restart(&self, call: &Call) -> Result<Option<NewWorktree>> {
        let Some((command, digest)) = call.cause.command else { return Ok(None) };
        let receipt = self.store.receipt(StreamId::CATALOGUE, command).await?;
        let Some(receipt) = receipt.filter(|it| it.digest == digest) else { return Ok(None) };
        let event = self.store.read(move |view| view.event(StreamId::CATALOGUE, receipt.through)).await?;
        let catalogue::Event::WorkspaceAdded { id, .. } = event else { return Ok(None) };
        let workspace = describe(id, &call.workspace(id)?);
        Ok(Some(NewWorktree { workspace, setup_failure: self.doubt_setup(call, id)? }))
    }

    /// The warning for a worktree whose set-up a restart may have cut short.
    pub(super) fn doubt_setup(&self, call: &Call, id: WorkspaceId) -> Result<Option<String>> {
        let connection = call.workspace(id)?.connection;
        let origin = self.workspaces.origin(id);
        let has_setup = !self.config.worktree_setup(connection.as_deref(), &origin).is_empty();
        let unknown = "The host restarted, so the set-up command may not have finished.";
        Ok(has_setup.then(|| unknown.into()))
    }

    /// Opens git in a checkout that will remain after this worktree is removed: its parent, or the
    /// repository's main checkout if the parent is gone. Returns `None` if the repository is gone too.
    async fn outer_git(&self, call: &Call, id: WorkspaceId) -> Result<Option<Git>> {
        let connection = call.workspace(id)?.connection;
        for known in [call.worktree(id)?.parent, id] {
            let open = async {
                let git = Git::new(self.workspaces.open(known).await?);
                let main = git.main_folder().await?;
                if known != id {
                    return Ok(git);
                }
                self.workspaces.open_folder(connection.as_deref(), &main).await.map(Git::new)
            };
            match open.await {
                Ok(git) => return Ok(Some(git)),
                Err(failure) if failure.code == Code::NotFound => {}
                Err(failure) if failure.message.contains("not a git repository") => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(None)
    }

    /// Returns what removing a worktree would lose, and the checkout to remove if git still knows it.
    async fn plan_removal(&self, call: &Call, id: WorkspaceId) -> Result<(Losses, Option<(Git, Checkout)>)> {
        let path = call.workspace(id)?.path;
        let git = self.outer_git(call, id).await?;
        self.check_no_worktrees(id)?;
        let target = match git {
            Some(git) => git.examine_worktree(&path).await?.map(|checkout| (git, checkout)),
            None => None,
        };
        let folder_stays = target.is_none() && call.open(id).await.is_ok();
        let working = |status| matches!(status, Status::Starting | Status::Running | Status::Asking);
        let agent = !self.store.listings(|it| it.workspace == id && working(it.status)).await?.is_empty();
        let terminals = list_terminals(&self.store).await?;
        let terminal = terminals.iter().any(|it| it.workspace == id && it.state == TerminalState::Running);
        let losses = match &target {
            Some((_, checkout)) => checkout.losses(agent, terminal),
            None => Losses { folder_stays, ..Checkout::default().losses(agent, terminal) },
        };
        Ok((losses, target))
    }
}

impl WorkspaceService {
    /// Finds a registered worktree by the branch that it was created with.
    pub(super) fn find_worktree(&self, parent: WorkspaceId, branch: &str) -> Option<WorkspaceId> {
        let is_wanted = |it: &catalogue::Worktree| it.parent == parent && it.branch == branch;
        let catalogue = self.workspaces.catalogue.borrow();
        catalogue
            .workspaces
            .iter()
            .find(|(_, it)| it.worktree.as_ref().is_some_and(is_wanted))
            .map(|(&id, _)| id)
    }

    /// Creates a worktree and sets it up. `change` is as for [`Self::add_worktree`].
    pub(super) async fn create_worktree(
        &self,
        call: &Call,
        request: WorktreeCreate,
        change: Uuid,
    ) -> Result<NewWorktree> {
        let NewWorktree { workspace, setup_failure: problem } =
            self.add_worktree(call, request, change).await?;
        let setup = self.set_up_worktree(call, workspace.id).await;
        let setup_failure =
            problem.into_iter().chain(setup).reduce(|first, next| format!("{first}\n\n{next}"));
        Ok(NewWorktree { workspace, setup_failure })
    }

    /// Creates a worktree, without running the set-up command. It replaces what a crash left of an earlier
    /// attempt with the same `change`.
    pub(super) async fn add_worktree(
        &self,
        call: &Call,
        request: WorktreeCreate,
        change: Uuid,
    ) -> Result<NewWorktree> {
        let WorktreeCreate { workspace: parent, branch, base } = request;
        let connection = call.workspace(parent)?.connection;
        let git = call.git(parent).await?;
        let mut reserved = git.reserve_worktree(&branch, base.as_deref(), change).await;
        if reserved.as_ref().is_err_and(|failure| failure.code == Code::GitFailed)
            && self.find_worktree(parent, &branch).is_none()
            && git.undo_earlier_attempt(&branch, change).await?
        {
            reserved = git.reserve_worktree(&branch, base.as_deref(), change).await;
        }
        let reserved = reserved?;
        let create = async {
            let problem = git.check_out_worktree(&reserved).await?;
            let worktree = catalogue::Worktree { parent, branch, base: reserved.base.clone() };
            let register = self.register_on(connection.clone(), &reserved.path, Some(worktree), call.cause);
            Result::<_>::Ok((register.await?, problem))
        };
        let (workspace, problem) = match create.await {
            Ok(created) => created,
            // The worktree may have been added to the catalogue after all, so it is not undone.
            Err(failure) if failure.code == Code::OutcomeUnknown => return Err(failure),
            Err(mut failure) => {
                // Opening the parent again replaces an SSH connection that was lost.
                let undo = async { call.git(parent).await?.undo_worktree(&reserved).await };
                if let Err(undo_failure) = undo.await {
                    let branch = &reserved.branch;
                    let path = &reserved.path;
                    failure.message +=
                        &format!("\nThe branch {branch} and {path} may be left behind: {undo_failure}");
                }
                return Err(failure);
            }
        };
        Ok(NewWorktree { workspace, setup_failure: problem })
    }

    /// Runs the set-up command. Returns a message if it failed or could not be run.
    pub(super) async fn set_up_worktree(&self, call: &Call, id: WorkspaceId) -> Option<String> {
        let set_up = async { self.set_up(call, id, call.workspace(id)?.connection.as_deref()).await };
        set_up.await.unwrap_or_else(|failure| Some(failure.message))
    }
}

impl Answer<WorkspaceService> for WorktreeCreate {
    async fn answer(self, call: &Call, service: &WorkspaceService) -> Result<NewWorktree> {
        call.workspace(self.workspace)?;
        if let Some(earlier) = service.created_before_restart(call).await? {
            return Ok(earlier);
        }
        service.create_worktree(call, self, call.id()).await
    }
}

impl Answer for WorktreeMerge {
    async fn answer(self, call: &Call, (): &()) -> Result<Merged> {
        let worktree = call.worktree(self.workspace)?;
        let branch = self.branch.unwrap_or(worktree.branch);
        let parent = call.git(worktree.parent).await?.lock().await?;
        parent.merge_worktree(&call.git(self.workspace).await?, &branch, &worktree.base).await
    }
}

impl Answer<WorkspaceService> for WorktreeLosses {
    async fn answer(self, call: &Call, service: &WorkspaceService) -> Result<Losses> {
        Ok(service.plan_removal(call, self.workspace).await?.0)
    }
}

impl Answer<WorkspaceService> for WorktreeRemove {
    async fn answer(self, call: &Call, service: &WorkspaceService) -> Result<GitOutput> {
        let id = self.workspace;
        let force = self.force.unwrap_or(false);
        let worktree = call.worktree(id)?;
        let (losses, target) = service.plan_removal(call, id).await?;
        let would_lose = losses.sentences().join(" ");
        if self.version.is_some_and(|shown| shown != losses.version) {
            let why = format!("The worktree has changed since it was shown, and stays. {would_lose}");
            return Err(Code::Changed.because(why.trim_end()));
        }
        if !force && !would_lose.is_empty() {
            return Err(Code::NeedsConfirmation
                .because(format!("Removing this worktree would lose work. {would_lose}")));
        }

        // git removes the worktree first, so that terminals and agents keep running if it refuses.
        let fully_removed = match &target {
            Some((git, checkout)) => git.remove_worktree(checkout, force).await?,
            None => true,
        };
        service.remove(id, call.cause).await?;

        let mut said = vec!["Removed the worktree.".to_owned()];
        if losses.folder_stays {
            said.push("git no longer knows its folder, which stays.".into());
        }
        if let Some((git, checkout)) = &target {
            if !fully_removed && let Err(failure) = git.remove_leftovers(checkout).await {
                let why = format!("The worktree is removed, but part of its folder stays: {failure}");
                return Err(failure.code.because(why));
            }
            let branch = git.clean_up_branch(checkout, &worktree.branch, &worktree.base).await;
            said.extend(branch.unwrap_or_else(|failure| Some(format!("Its branch stays: {failure}"))));
        }
        Ok(GitOutput { output: said.join(" ") })
    }
}
