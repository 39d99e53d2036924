//! Handlers for git and worktrees.

use super::{Answer, Call, Result, bad, files::in_workspace};
use crate::{
    drivers::git::Git,
    events::{StreamId, WorkspaceId, catalogue, conversation::Status},
    protocol::{Code, git::*, methods::*, terminal::TerminalState},
};

/// Changed files in one reply.
const MAX_FILES: usize = 5000;
/// Of a set-up command's output. One that prints more is ended.
const MAX_SETUP_OUTPUT: usize = 64 << 20;

/// Whether any were left out.
fn cap(files: &mut Vec<ChangedFile>) -> bool {
    files.drain(files.len().min(MAX_FILES)..).len() > 0
}

in_workspace! {
    GitStatus {} => |it| Ok(Git(it).status().await?.map(|mut it| Repository { more: cap(&mut it.staged) | cap(&mut it.unstaged), ..it }));
    GitLog { skip } => |it| Git(it).log(skip.unwrap_or(0)).await;
    GitBranches {} => |it| Git(it).branches().await;
    GitStage { paths } => |it| Git(it).stage(&paths).await;
    GitUnstage { paths } => |it| Git(it).unstage(&paths).await;
    GitDiscard { paths } => |it| Git(it).discard(&paths).await;
    GitCommit { message } => |it| Git(it).commit(&message).await;
    GitSwitch { branch, create } => |it| Git(it).switch(&branch, create.unwrap_or(false)).await;
    GitPush {} => |it| Git(it).push().await;
    GitPull {} => |it| Git(it).pull().await;
    GitAbort {} => |it| Git(it).abort().await;
}

impl Call {
    async fn git(&self, workspace: WorkspaceId) -> Result<Git> {
        self.open(workspace).await.map(Git)
    }

    /// What removing a worktree would lose, if anything.
    async fn at_stake(&self, id: WorkspaceId) -> Result<Option<&'static str>> {
        let working = |status| matches!(status, Status::Starting | Status::Running | Status::Asking);
        if !self.host.store.listings(|it| it.workspace == id && working(it.status)).await?.is_empty() {
            return Ok(Some("An agent is still working in this worktree."));
        }
        let changes = match self.git(id).await {
            Ok(git) => git.at_stake().await?,
            Err(failure) if failure.code == Code::SshFailed => return Err(failure),
            Err(_) => None,
        };
        let in_use = self
            .host
            .list_terminals()
            .await?
            .iter()
            .any(|it| it.workspace == id && it.state == TerminalState::Running);
        Ok(changes.or(in_use.then_some("A terminal is still running in this worktree.")))
    }

    fn worktree(&self, workspace: WorkspaceId) -> Result<catalogue::Worktree> {
        self.workspace(workspace)?
            .worktree
            .ok_or_else(|| bad("That workspace is not a worktree made by Daymark."))
    }
}

impl Answer for GitFiles {
    async fn answer(self, call: &Call) -> Result<ChangedFiles> {
        let base = call.worktree(self.workspace).ok().map(|worktree| worktree.base);
        let mut files = call.git(self.workspace).await?.files(&self.compare, base.as_deref()).await?;
        Ok(ChangedFiles { more: cap(&mut files), files })
    }
}

impl Answer for GitDiff {
    async fn answer(self, call: &Call) -> Result<Patch> {
        let base = call.worktree(self.workspace).ok().map(|worktree| worktree.base);
        call.git(self.workspace).await?.diff(&self.compare, base.as_deref(), &self.path, self.from).await
    }
}

impl Answer for WorktreeCreate {
    async fn answer(self, call: &Call) -> Result<NewWorktree> {
        let (Self { workspace: parent, branch }, host) = (self, &call.host);
        let connection = call.workspace(parent)?.connection;
        let (path, base) = call.git(parent).await?.add_worktree(&branch).await?;
        let worktree = Some(catalogue::Worktree { parent, branch, base });
        let workspace = host.register_on(connection.clone(), &path, worktree, call.cause).await?;

        let origin = host.workspaces.origin(parent);
        let argv: Vec<_> =
            host.config.worktree_setup(connection.as_deref(), &origin).iter().map(Into::into).collect();
        let id = workspace.id;
        let setup = async {
            let program = call.open(id).await?.program(argv.clone()).await?;
            let finished = program.with([("DAYMARK_ORIGIN", &origin)]).finish(MAX_SETUP_OUTPUT).await?;
            Result::<_>::Ok(match finished.code {
                _ if finished.cut => Some("The set-up command printed over 64 MiB, and was ended.".into()),
                Some(0) => None,
                _ => Some(format!("The set-up command failed.\n{}", finished.said())),
            })
        };
        let setup_failure =
            if argv.is_empty() { None } else { setup.await.unwrap_or_else(|failure| Some(failure.message)) };
        Ok(NewWorktree { workspace, setup_failure })
    }
}

impl Answer for WorktreeMerge {
    async fn answer(self, call: &Call) -> Result<Said> {
        let worktree = call.worktree(self.workspace)?;
        call.git(worktree.parent)
            .await?
            .merge_worktree(&call.git(self.workspace).await?, &worktree.base)
            .await
    }
}

impl Answer for WorktreeRemove {
    async fn answer(self, call: &Call) -> Result<Said> {
        let (id, force, worktree) =
            (self.workspace, self.force.unwrap_or(false), call.worktree(self.workspace)?);
        let (parent, path) = (call.git(worktree.parent).await?, call.workspace(id)?.path);
        if !force && let Some(stake) = call.at_stake(id).await? {
            return Err(Code::NeedsConfirmation
                .because(format!("{stake} Removing it loses that, and its ignored files.")));
        }
        call.host.vacate(id, call.cause).await?;
        let said = parent.remove_worktree(&path, &worktree.branch, force).await?;
        call.host
            .catalogue_actors
            .get(StreamId::CATALOGUE)
            .ask(catalogue::Command::Remove { id }, call.cause)
            .await?;
        Ok(said)
    }
}
