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
    /// The resources for a new agent, and the MCP servers to give it.
    pub fn issue(
        sources: ResourceSources,
        conversation: ConversationId,
        state: &Conversation,
    ) -> (Self, Vec<ToolServer>) {
        let workspace = state.workspace;
        let issue = |toolset| sources.tokens.issue(conversation, workspace, toolset);
        let (browser, server) = issue(Toolset::Browser);
        let (delegation, team_server) = state.delegation.map(|it| issue(Toolset::Delegation(it))).unzip();
        let resources =
            Self { sources, conversation, workspace, browser, delegation, hand: None, in_turn: false };
        (resources, std::iter::once(server).chain(team_server).collect())
    }

    /// The resources of an agent that an earlier driver left running.
    pub fn restore(
        sources: ResourceSources,
        conversation: ConversationId,
        state: &Conversation,
        credentials: Credentials,
    ) -> Self {
        let workspace = state.workspace;
        let admit = |toolset, digest| sources.tokens.admit(conversation, workspace, toolset, digest);
        let browser = admit(Toolset::Browser, credentials.browser);
        // A token does not come back with a delegation that was ended and then enabled again.
        let delegation = state.delegation.filter(|_| !state.lacks_delegation_tools());
        let delegation =
            delegation.zip(credentials.delegation).map(|(it, digest)| admit(Toolset::Delegation(it), digest));
        let hand = state.asks.iter().map(|open| &open.ask).find(|ask| ask.kind == AskKind::Hand).cloned();
        let in_turn = state.turn.as_ref().is_some_and(|turn| turn.stopping.is_none());
        let resources = Self { sources, conversation, workspace, browser, delegation, hand, in_turn };
        if let Some(turn) = &state.turn {
            resources.tokens().for_each(|token| token.begin_turn(turn.message));
        }
        resources
    }

    pub fn credentials(&self) -> Credentials {
        Credentials { browser: self.browser.digest, delegation: self.delegation.as_ref().map(|it| it.digest) }
    }

    /// Ends the calls in progress with a result that says that they were cut.
    pub fn cut_calls(&self) {
        self.tokens().for_each(IssuedToken::cut_calls);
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
