//! Handlers for signing an agent in.

use std::sync::Arc;

use super::{Answer, Call, Feed, Replies, Result, failures::unavailable};
use crate::{
    drivers::sign_in::{Account, Request},
    events::{
        WorkspaceId,
        conversation::{Command, Status},
    },
    host::Host,
    protocol::{methods::*, sign_in::*},
};

impl Call {
    fn account(&self, workspace: WorkspaceId, agent: String) -> Result<Account> {
        Ok(Account { agent, connection: self.workspace(workspace)?.connection })
    }
}

/// Runs the messages that were blocked because this agent was signed out, in every conversation on its machine.
async fn run_blocked_messages(host: Arc<Host>, account: Account) -> Result {
    let is_on_machine = |workspace| {
        host.workspaces.catalogue.borrow().get(workspace).is_ok_and(|it| it.connection == account.connection)
    };
    let waiting = host
        .store
        .listings(|it| {
            (it.blocked > 0 || it.status == Status::Failed)
                && it.agent == account.agent
                && is_on_machine(it.workspace)
        })
        .await?;
    for (id, _) in waiting {
        if let Err(error) = host.conversations.get(id).call_as_host(Command::SignedIn).await {
            tracing::warn!("cannot resume conversation {id} after a sign-in: {error}");
        }
    }
    Ok(())
}

impl Answer for SignInMethods {
    async fn answer(self, call: &Call) -> Result<Vec<SignInOption>> {
        let workspace = call.open(self.workspace).await?;
        call.host.sign_ins.methods(&self.agent, &*workspace).await.map_err(unavailable)
    }
}

impl Answer for SignInStart {
    async fn answer(self, call: &Call) -> Result {
        let size = self.size.checked()?;
        let workspace = call.open(self.workspace).await?;
        call.host.agents.find(&self.agent, workspace.link()).await.map_err(unavailable)?;
        let account = call.account(self.workspace, self.agent)?;
        let resume = run_blocked_messages(call.host.clone(), account.clone());
        let on_success = Box::pin(async move {
            if let Err(failure) = resume.await {
                tracing::warn!("cannot resume conversations after a sign-in: {failure}");
            }
        });
        call.host.sign_ins.start(Request { account, workspace, method: self.method, size, on_success });
        Ok(())
    }
}

impl Feed for SignInWatch {
    async fn feed(self, call: &Call, mut replies: Replies<'_, Option<SignInAttempt>>) -> Result {
        let account = call.account(self.workspace, self.agent)?;
        let mut attempts = call.host.sign_ins.watch();
        let mut last = None;
        loop {
            let progress = attempts.borrow_and_update().get(&account).map(|it| it.progress.clone());
            replies.update(&mut last, progress).await?;
            if attempts.changed().await.is_err() {
                return Ok(());
            }
        }
    }
}

impl Answer for SignInEnd {
    async fn answer(self, call: &Call) -> Result {
        let account = call.account(self.workspace, self.agent)?;
        call.host.sign_ins.end(&account);
        if self.signed_in {
            run_blocked_messages(call.host.clone(), account).await?;
        }
        Ok(())
    }
}
