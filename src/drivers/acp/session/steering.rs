//! Adds a message to the running turn, through `_session/steering`.

use anyhow::Result;
use serde_json::{json, value::RawValue};
use tokio::time::Instant;

use super::{Phase, Session};
use crate::{
    drivers::acp::{
        Prompt,
        schema::{RpcError, Steered},
    },
    events::conversation::Report,
};

impl Session<'_> {
    pub(super) async fn steer(&mut self, prompt: Prompt) -> Result<()> {
        // Agents run a slash command only as a prompt of its own.
        if !matches!(self.phase, Phase::Prompting { .. } | Phase::Unprompted(_)) || prompt.is_command() {
            self.report(Report::Steered { taken: false });
            return Ok(());
        }
        self.updates.remember_prompt(&prompt.text);
        // Without this, an agent whose turn has just ended would start one that has no response.
        let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
        let call = ("_session/steering", json!({"sessionId": self.id, "_meta": meta}));
        let request = prompt.send(&mut self.agent, call, &self.scratch, &mut self.attachment_dirs).await?;
        self.steering = Some((request, Instant::now() + self.agent.response_timeout));
        Ok(())
    }

    pub(super) fn handle_steering_response(&mut self, result: Result<Box<RawValue>, RpcError>) {
        let answer: Option<Steered> = result.ok().and_then(|raw| serde_json::from_str(raw.get()).ok());
        let taken = answer.is_some_and(|it| matches!(it.outcome.as_str(), "injected" | "startedNewTurn"));
        self.report(Report::Steered { taken });
    }
}
