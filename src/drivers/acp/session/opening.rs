//! Starts or resumes a session, and applies the chosen model and mode.

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::time::Instant;

use super::{Session, ToolServer};
use crate::{
    drivers::acp::{dialects::claude, schema::SessionState},
    events::conversation::{Choices, MAX_SESSION_ID, Report},
};

impl Session<'_> {
    pub(super) async fn open_session(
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
        let params =
            json!({"cwd": self.agent.folder, "mcpServers": servers, "_meta": claude::session_meta()});
        let state = match earlier {
            Some(earlier) => self.resume(earlier, params.clone()).await?,
            None => None,
        };
        let resumed = state.is_some();
        let mut state: SessionState = match state {
            Some(state) => state,
            None => {
                self.updates.session.clear();
                self.agent
                    .require("session/new", params, |update| self.updates.apply_startup_update(&update))
                    .await?
            }
        };
        self.id = state.session_id.take().unwrap_or_default();
        ensure!(
            (1..=MAX_SESSION_ID).contains(&self.id.len()),
            "{} gave no usable session id.",
            self.agent.title
        );
        self.updates.session.clone_from(&self.id);
        self.context.clone_from(&self.id);

        // Not every agent keeps its model and mode through a resume.
        self.updates.settings.apply_state(state);
        for (setting, value) in self.updates.settings.ids().iter().filter_map(|id| choices.get_key_value(id))
        {
            if let Some((method, params)) = self.updates.settings.request(&self.id, setting, value) {
                let answer = self
                    .agent
                    .call(method, params, |update| self.updates.apply_startup_update(&update))
                    .await?;
                self.apply_setting_result(setting, value, answer);
            }
        }
        self.updates.report_settings();
        if self.agent.supports_steering {
            self.report(Report::Steerable);
        }
        self.replaying = resumed;
        self.idle_since = Instant::now();
        self.become_idle();
        self.report(Report::Ready { session: self.id.clone(), resumed });
        Ok(())
    }

    /// Returns the MCP servers that the agent can use, with URLs that work from the agent's machine.
    async fn reachable(&mut self, mut tools: Vec<ToolServer>) -> Vec<ToolServer> {
        tools.retain(|_| self.agent.capabilities.mcp_capabilities.http);
        if let Some(link) = self.agent.link() {
            for server in &mut tools {
                // Neither can fail for an HTTP address.
                let _ = server.url.set_ip_host(std::net::Ipv4Addr::LOCALHOST.into());
                let _ = server.url.set_port(Some(link.tools_port));
            }
        }
        let Some(link) = self.agent.remote.as_ref().map(|run| run.link.clone()) else { return tools };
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
