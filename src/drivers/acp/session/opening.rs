//! Starting or resuming a session, and bringing it to the chosen model and mode.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Session, ToolServer};
use crate::{
    drivers::acp::schema::{SessionState, Update},
    events::conversation::{Choices, MAX_SESSION_ID, Report},
};

impl Session<'_> {
    pub(super) async fn enter(
        &mut self,
        earlier: Option<String>,
        choices: Choices,
        tools: Vec<ToolServer>,
    ) -> Result<()> {
        let tools = self.reachable(tools).await;
        let server = |ToolServer { name, url, secret }: &ToolServer| {
            let headers = [json!({"name": "Authorization", "value": format!("Bearer {secret}")})];
            json!({"type": "http", "name": name, "url": url, "headers": headers})
        };
        let servers: Vec<_> = tools.iter().map(server).collect();
        let mut params = json!({"cwd": self.agent.folder, "mcpServers": servers});
        // A load replays the history, which the transcript already has.
        let mut hear = |update: Box<Update>| {
            if update.session_update == "available_commands_update" {
                self.updates.hear(&update);
            }
        };
        let (can, mut state) = (self.agent.capabilities.clone(), None::<SessionState>);
        let method = can
            .session_capabilities
            .resume
            .map(|_| "session/resume")
            .or(can.load_session.then_some("session/load"));
        if let Some((method, earlier)) = method.zip(earlier) {
            let mut params = params.clone();
            params["sessionId"] = earlier.clone().into();
            let answer = self.agent.call::<SessionState>(method, params, &mut hear).await;
            if answer.is_err() {
                (self.report)(Report::ResumeFailed).await?;
            }
            match answer? {
                Ok(resumed) => state = Some(SessionState { session_id: Some(earlier), ..resumed }),
                Err(refusal) if refusal.wants_sign_in() => return Err(self.agent.refused(&refusal)),
                Err(refusal) => tracing::warn!("cannot resume: {}", self.agent.explain(&refusal)),
            }
        }
        let resumed = state.is_some();
        let mut state = match state {
            Some(state) => state,
            None => self.agent.require("session/new", params.take(), &mut hear).await?,
        };
        self.id = state.session_id.take().unwrap_or_default();
        ensure!(
            (1..=MAX_SESSION_ID).contains(&self.id.len()),
            "{} gave no usable session id.",
            self.agent.title
        );

        // Not every agent keeps its model and mode through a resume.
        self.updates.settings.learn(state);
        for (setting, value) in self.updates.settings.ids().iter().filter_map(|id| choices.get_key_value(id))
        {
            if let Some((method, params)) = self.updates.settings.request(&self.id, setting, value) {
                let answer = self
                    .agent
                    .call(method, params, &mut |update: Box<Update>| self.updates.hear(&update))
                    .await?;
                self.chosen(setting, value, answer);
            }
        }
        self.updates.report_settings();
        self.flush().await?;
        self.rest();
        (self.report)(Report::Ready { session: self.id.clone(), resumed }).await
    }

    /// The servers that the agent can use, at the addresses that they have from where it runs.
    async fn reachable(&mut self, mut tools: Vec<ToolServer>) -> Vec<ToolServer> {
        tools.retain(|_| self.agent.capabilities.mcp_capabilities.http);
        let Some(link) = self.agent.far.as_ref().map(|run| run.link.clone()) else { return tools };
        for server in &mut tools {
            match link.forward(&server.url).await {
                Ok(url) => server.url = url,
                Err(failure) => {
                    self.warn(format!("The agent has no browser, and cannot delegate. {failure}"));
                    return Vec::new();
                }
            }
        }
        tools
    }
}
