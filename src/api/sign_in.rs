//! Handlers for signing an agent in.

use std::sync::Arc;

use tokio::sync::watch;

use super::{Answer, Call, Feed, Replies, Result, failures::unavailable};
use crate::{
    actors::conversation::ConversationActor,
    drivers::{
        agents::Agents,
        sign_in::{Account, Request, SignIns},
    },
    events::{
        WorkspaceId,
        catalogue::Catalogue,
        conversation::{Command, Status},
    },
    protocol::{methods::*, sign_in::*},
    runtime::Registry,
    store::Store,
};

#[derive(Clone)]
pub struct SignInService {
    pub sign_ins: SignIns,
    pub agents: Arc<Agents>,
    pub store: Store,
    pub catalogue: watch::Receiver<Catalogue>,
    pub conversations: Arc<Registry<ConversationActor>>,
}

fn account(call: &Call, workspace: WorkspaceId, agent: String) -> Result<Account> {
    Ok(Account { agent, connection: call.workspace(workspace)?.connection })
}

/// Runs the messages that were blocked because this agent was signed out, in every conversation on its machine.
async fn run_blocked_messages(service: SignInService, account: Account) -> Result {
    let is_on_machine = |workspace| {
        service.catalogue.borrow().get(workspace).is_ok_and(|it| it.connection == account.connection)
    };
    let waiting = service
        .store
        .listings(|it| {
            (it.blocked > 0 || it.status == Status::Failed)
                && it.agent == account.agent
                && is_on_machine(it.workspace)
        })
        .await?;
    for (id, _) in waiting {
        if let Err(error) = service.conversations.get(id).call_as_host(Command::SignedIn).await {
            tracing::warn!("cannot resume conversation {id} after a sign-in: {error}");
        }
    }
    Ok(())
}

impl Answer<SignInService> for SignInMethods {
    async fn answer(self, call: &Call, service: &SignInService) -> Result<Vec<SignInOption>> {
        let workspace = call.open(self.workspace).await?;
        service.sign_ins.methods(&self.agent, &*workspace).await.map_err(unavailable)
    }
}

impl Answer<SignInService> for SignInStart {
    async fn answer(self, call: &Call, service: &SignInService) -> Result {
        let size = self.size.checked()?;
        let workspace = call.open(self.workspace).await?;
        service.agents.find(&self.agent, workspace.link()).await.map_err(unavailable)?;
        let account = account(call, self.workspace, self.agent)?;
        let resume = run_blocked_messages(service.clone(), account.clone());
        let on_success = Box::pin(async move {
            if let Err(failure) = resume.await {
                tracing::warn!("cannot resume conversations after a sign-in: {failure}");
            }
        });
        service.sign_ins.start(Request { account, workspace, method: self.method, size, on_success });
        Ok(())
    }
}

impl Feed<SignInService> for SignInWatch {
    async fn feed(
        self,
        call: &Call,
        service: &SignInService,
        mut replies: Replies<'_, Option<SignInAttempt>>,
    ) -> Result {
        let account = account(call, self.workspace, self.agent)?;
        let mut attempts = service.sign_ins.watch();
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

impl Answer<SignInService> for SignInEnd {
    async fn answer(self, call: &Call, service: &SignInService) -> Result {
        let account = account(call, self.workspace, self.agent)?;
        service.sign_ins.end(&account);
        if self.signed_in {
            run_blocked_messages(service.clone(), account).await?;
        }
        Ok(())
    }
}
