//! Gives a workspace's browser what it needs from the host: the files, the allowed sites, and a way to ask
//! the owner.

use std::sync::Arc;

use async_trait::async_trait;
use uuid::Uuid;

use crate::{
    actors::Registries,
    drivers::{
        browser::{Browser, BrowserHost, Browsers},
        workspace::Workspace,
        workspaces::Workspaces,
    },
    events::{AskId, ConversationId, StreamId, WorkspaceId, catalogue, conversation::*},
    protocol::{Code, Failure},
    store::{Cause, Log, Store},
};

/// Finds or creates the browser of a workspace.
#[derive(Clone)]
pub struct WorkspaceBrowsers {
    pub browsers: Arc<Browsers>,
    pub workspaces: Workspaces,
    pub store: Store,
    pub actors: Registries,
}

struct WorkspaceBrowserHost {
    host: WorkspaceBrowsers,
    workspace: WorkspaceId,
}

impl WorkspaceBrowsers {
    pub fn get(&self, workspace: WorkspaceId) -> Arc<Browser> {
        self.browsers.of(workspace, || WorkspaceBrowserHost { host: self.clone(), workspace })
    }

    /// Raises an ask and waits until it is closed. Returns the verdict, the values, and the cause of the
    /// closing.
    async fn raise(
        &self,
        conversation: ConversationId,
        ask: Ask,
        detail: String,
    ) -> Result<(Verdict, Values, Cause), Failure> {
        let stream = conversation.into();
        let raised = ask.id;
        let mut changed = self.store.watch(stream);
        let mut after = self.store.read(move |view| view.head(stream)).await?;
        self.actors.conversations.get(stream).call_as_host(Command::Raise { ask, detail }).await?;
        loop {
            let events = self.store.events(stream, after).await?;
            for recorded in &events {
                match recorded.event()? {
                    Event::AskClosed { id, verdict, values, .. } if id == raised => {
                        return Ok((verdict, values, recorded.cause));
                    }
                    Event::ConversationDeleted { .. } => return Err(Rejection::NoSuchConversation.into()),
                    _ => after = recorded.revision,
                }
            }
            if events.is_empty() {
                changed.changed().await.map_err(|error| Code::Internal.because(error))?;
            }
        }
    }
}

#[async_trait]
impl BrowserHost for WorkspaceBrowserHost {
    async fn workspace(&self) -> Result<Arc<dyn Workspace>, Failure> {
        self.host.workspaces.open(self.workspace).await
    }

    fn allows(&self, site: &str) -> bool {
        self.host.workspaces.catalogue.borrow().get(self.workspace).is_ok_and(|it| it.sites.contains(site))
    }

    async fn ask(&self, conversation: ConversationId, site: &str, address: &str) -> Result<(), Failure> {
        let ask = Ask::site(AskId(Uuid::new_v4()), site);
        match self.host.raise(conversation, ask, address.into()).await? {
            (Verdict::Allowed, _, answer) => {
                let allow = catalogue::Command::AllowSite { id: self.workspace, site: site.into() };
                self.host.actors.catalogue.get(StreamId::CATALOGUE).call(allow, answer.follow_up()).await?;
                Ok(())
            }
            (_, values, _) => Err(Code::Forbidden
                .because(with_note(format!("The owner did not allow a visit to {site}."), &values))),
        }
    }
}
