//! Handlers for worktrees: creating, merging and removing them.

use super::{Answer, Call, Result, bad};
use crate::{
    drivers::git::{Checkout, Git},
    events::{StreamId, WorkspaceId, catalogue, conversation::Status},
    protocol::{Code, git::*, methods::*, terminal::TerminalState},
};

/// Of a set-up command's output. One that prints more is ended.
const MAX_SETUP_OUTPUT: usize = 64 << 20;

impl Call {
    pub(super) fn worktree(&self, workspace: WorkspaceId) -> Result<catalogue::Worktree> {
        self.workspace(workspace)?
            .worktree
            .ok_or_else(|| bad("That workspace is not a worktree made by Daymark."))
    }

    /// A worktree is merged in its parent, so the parent must stay for as long as it does.
    pub(super) fn check_no_worktrees(&self, parent: WorkspaceId) -> Result {
        let catalogue = self.host.workspaces.catalogue.borrow();
        catalogue.get(parent)?;
        let worktrees = catalogue.workspaces.values().filter_map(|it| it.worktree.as_ref());
        let branches: Vec<_> = worktrees.filter(|it| it.parent == parent).map(|it| &*it.branch).collect();
        if branches.is_empty() {
            return Ok(());
        }
        Err(bad(format!("This workspace still has worktrees: {}. Remove those first.", branches.join(", "))))
    }

    /// Runs the set-up command, if there is one. Returns its failure.
    async fn set_up(&self, id: WorkspaceId, connection: Option<&str>) -> Result<Option<String>> {
        let origin = self.host.workspaces.origin(id);
        let argv: Vec<_> =
            self.host.config.worktree_setup(connection, &origin).iter().map(Into::into).collect();
        if argv.is_empty() {
            return Ok(None);
        }
        let program = self.open(id).await?.program(argv).await?;
        let finished = program.with([("DAYMARK_ORIGIN", &origin)]).finish(MAX_SETUP_OUTPUT).await?;
        Ok(match finished.code {
            _ if finished.cut => Some("The set-up command printed over 64 MiB, and was ended.".into()),
            Some(0) => None,
            _ => Some(format!("The set-up command failed.\n{}", finished.said())),
        })
    }

    /// git in a checkout that outlasts this worktree, unless the repository is gone. That is the
    /// repository's main one if the parent is no longer there to ask.
    async fn outer_git(&self, id: WorkspaceId) -> Result<Option<Git>> {
        let connection = self.workspace(id)?.connection;
        for known in [self.worktree(id)?.parent, id] {
            let open = async {
                let git = Git::new(self.host.workspaces.open(known).await?);
                let main = git.main_folder().await?;
                if known != id {
                    return Ok(git);
                }
                self.host.workspaces.open_folder(connection.as_deref(), &main).await.map(Git::new)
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

    /// What removing a worktree would lose, and what to remove if git still knows it.
    async fn plan_removal(&self, id: WorkspaceId) -> Result<(Losses, Option<(Git, Checkout)>)> {
        let path = self.workspace(id)?.path;
        let git = self.outer_git(id).await?;
        self.check_no_worktrees(id)?;
        let target = match git {
            Some(git) => git.examine_worktree(&path).await?.map(|checkout| (git, checkout)),
            None => None,
        };
        let folder_stays = target.is_none() && self.open(id).await.is_ok();
        let working = |status| matches!(status, Status::Starting | Status::Running | Status::Asking);
        let agent =
            !self.host.store.listings(|it| it.workspace == id && working(it.status)).await?.is_empty();
        let terminals = self.host.list_terminals().await?;
        let terminal = terminals.iter().any(|it| it.workspace == id && it.state == TerminalState::Running);
        let losses = match &target {
            Some((_, checkout)) => checkout.losses(agent, terminal),
            None => Losses { folder_stays, ..Checkout::default().losses(agent, terminal) },
        };
        Ok((losses, target))
    }
}

impl Answer for WorktreeCreate {
    async fn answer(self, call: &Call) -> Result<NewWorktree> {
        let Self { workspace: parent, branch } = self;
        let connection = call.workspace(parent)?.connection;
        let git = call.git(parent).await?;
        let reserved = git.reserve_worktree(&branch).await?;
        let create = async {
            let problem = git.check_out_worktree(&reserved).await?;
            let worktree = catalogue::Worktree { parent, branch, base: reserved.base.clone() };
            let register =
                call.host.register_on(connection.clone(), &reserved.path, Some(worktree), call.cause);
            Result::<_>::Ok((register.await?, problem))
        };
        let (workspace, problem) = match create.await {
            Ok(created) => created,
            // It may be listed after all.
            Err(failure) if failure.code == Code::OutcomeUnknown => return Err(failure),
            Err(mut failure) => {
                // Opening the parent again replaces an SSH connection that was lost.
                let undo = async { call.git(parent).await?.undo_worktree(&reserved).await };
                if let Err(stuck) = undo.await {
                    let branch = &reserved.branch;
                    let path = &reserved.path;
                    failure.message +=
                        &format!("\nThe branch {branch} and {path} may be left behind: {stuck}");
                }
                return Err(failure);
            }
        };
        let setup = call.set_up(workspace.id, connection.as_deref()).await;
        let setup = setup.unwrap_or_else(|failure| Some(failure.message));
        let setup_failure =
            problem.into_iter().chain(setup).reduce(|first, next| format!("{first}\n\n{next}"));
        Ok(NewWorktree { workspace, setup_failure })
    }
}

impl Answer for WorktreeMerge {
    async fn answer(self, call: &Call) -> Result<Merged> {
        let worktree = call.worktree(self.workspace)?;
        let branch = self.branch.unwrap_or(worktree.branch);
        let parent = call.git(worktree.parent).await?;
        parent.merge_worktree(&call.git(self.workspace).await?, &branch, &worktree.base).await
    }
}

impl Answer for WorktreeLosses {
    async fn answer(self, call: &Call) -> Result<Losses> {
        Ok(call.plan_removal(self.workspace).await?.0)
    }
}

impl Answer for WorktreeRemove {
    async fn answer(self, call: &Call) -> Result<GitOutput> {
        let id = self.workspace;
        let force = self.force.unwrap_or(false);
        let worktree = call.worktree(id)?;
        let (losses, target) = call.plan_removal(id).await?;
        let at_stake = losses.sentences().join(" ");
        if self.version.is_some_and(|shown| shown != losses.version) {
            let why = format!("The worktree has changed since it was shown, and stays. {at_stake}");
            return Err(Code::Changed.because(why.trim_end()));
        }
        if !force && !at_stake.is_empty() {
            return Err(Code::NeedsConfirmation
                .because(format!("Removing this worktree would lose work. {at_stake}")));
        }

        // git goes first, so that terminals and agents go on if it refuses.
        let whole = match &target {
            Some((git, checkout)) => git.remove_worktree(checkout, force).await?,
            None => true,
        };
        let catalogue = call.host.catalogue_actors.get(StreamId::CATALOGUE);
        catalogue.call(catalogue::Command::Remove { id }, call.cause).await?;
        call.host.vacate(id, call.cause).await?;

        let mut said = vec!["Removed the worktree.".to_owned()];
        if losses.folder_stays {
            said.push("git no longer knows its folder, which stays.".into());
        }
        if let Some((git, checkout)) = &target {
            if !whole && let Err(failure) = git.remove_remains(checkout).await {
                let why = format!("The worktree is removed, but part of its folder stays: {failure}");
                return Err(failure.code.because(why));
            }
            let branch = git.tidy_after(checkout, &worktree.branch, &worktree.base).await;
            said.extend(branch.unwrap_or_else(|failure| Some(format!("Its branch stays: {failure}"))));
        }
        Ok(GitOutput { output: said.join(" ") })
    }
}
