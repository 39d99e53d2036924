//! The resources of a running agent besides its process: its MCP tokens, and its use of the browser.

use std::sync::Arc;

use super::tokens::{IssuedToken, McpTokens, Toolset};
use crate::{
    actors::hold::HoldActor,
    drivers::{acp::ToolServer, browser::Browsers},
    events::{ConversationId, StreamId, WorkspaceId, conversation::*, hold},
    protocol::browser::Hand,
    runtime::Registry,
};

#[derive(Clone)]
pub struct ResourceSources {
    pub tokens: Arc<McpTokens>,
    pub browsers: Arc<Browsers>,
    pub holds: Arc<Registry<HoldActor>>,
}

pub struct AgentResources {
    sources: ResourceSources,
    conversation: ConversationId,
    workspace: WorkspaceId,
    browser: IssuedToken,
    delegation: Option<IssuedToken>,
    /// The open ask for a person's help in the browser.
    hand: Option<Ask>,
    in_turn: bool,
}

impl AgentResources {
    pub fn new(sources: ResourceSources, conversation: ConversationId, state: &Conversation) -> Self {
        let issue = |toolset| sources.tokens.issue(conversation, state.workspace, toolset);
        let browser = issue(Toolset::Browser);
        let delegation = state.delegation.map(|it| issue(Toolset::Delegation(it)));
        Self {
            sources,
            conversation,
            workspace: state.workspace,
            browser,
            delegation,
            hand: None,
            in_turn: false,
        }
    }

    pub fn servers(&self) -> Vec<ToolServer> {
        self.tokens().map(|token| token.server.clone()).collect()
    }

    pub fn react(&mut self, event: &Event) {
        match event {
            Event::TurnReopened => self.in_turn = true,
            Event::TurnStarted { message, .. } | Event::TurnSteered { message, .. } => {
                self.in_turn = true;
                self.tokens().for_each(|token| token.begin_turn(*message));
            }
            Event::TurnStopping { .. } | Event::TurnEnded { .. } => {
                self.in_turn = false;
                self.tokens().for_each(IssuedToken::end_calls);
                self.sources
                    .browsers
                    .find(self.workspace)
                    .inspect(|it| it.move_answer_to_notes(self.conversation));
            }
            Event::DelegationEnded => self.delegation = None,
            Event::AskOpened { ask, detail } if ask.kind == AskKind::Hand => {
                self.hand = Some(ask.clone());
                let hand = Hand { ask: ask.id, task: detail.clone() };
                self.sources
                    .browsers
                    .find(self.workspace)
                    .inspect(|it| it.request_help(self.conversation, hand));
            }
            Event::AskClosed { id, verdict, values, .. } => {
                let Some(Ask { title, .. }) = self.hand.take_if(|hand| hand.id == *id) else { return };
                let said =
                    |what| Some(with_note(format!("The owner {what} what you asked ({title})."), values));
                self.close_help_request(match verdict {
                    Verdict::Answered => said("is done with"),
                    Verdict::Declined => said("refused"),
                    _ => None,
                })
            }
            _ => {}
        }
    }

    fn tokens(&self) -> impl Iterator<Item = &IssuedToken> {
        std::iter::once(&self.browser).chain(&self.delegation)
    }

    /// Closes the request for help. An answer also releases the hold on the browser, whichever device gave
    /// it.
    fn close_help_request(&mut self, answer: Option<String>) {
        let Some(browser) = self.sources.browsers.find(self.workspace) else { return };
        let holder = browser.model().borrow().holder.clone();
        if let Some(holder) =
            holder.filter(|it| answer.is_some() && it.conversation == Some(self.conversation))
        {
            let release = hold::Command::Release { id: Some(holder.id), reason: hold::Reason::HandedBack };
            drop(self.sources.holds.get(StreamId::hold(self.workspace)).call_as_host(release));
        }
        // Once the turn is over, the answer reaches the agent as a message instead.
        browser.close_help_request(self.conversation, answer.filter(|_| self.in_turn));
    }
}

impl Drop for AgentResources {
    fn drop(&mut self) {
        self.close_help_request(None);
    }
}
