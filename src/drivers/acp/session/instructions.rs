//! Carries out the conversation's instructions: prompts, cancels, answers and changes of setting.

use anyhow::Result;
use serde_json::json;

use super::{Instruction, OpenRequest, Phase, Session, TurnFlags, cancel_deadline};
use crate::{
    drivers::acp::asks,
    events::{Revision, conversation::*},
};

impl Session<'_> {
    /// Takes the instruction of the event at `revision`, unless an earlier host already did.
    pub(super) async fn receive(&mut self, revision: Revision, instruction: Instruction) -> Result<()> {
        if revision <= self.instructed {
            return Ok(());
        }
        self.instructed = revision;
        self.handle_instruction(revision, instruction).await
    }

    pub(super) async fn handle_instruction(
        &mut self,
        revision: Revision,
        instruction: Instruction,
    ) -> Result<()> {
        self.changed = true;
        match instruction {
            Instruction::Prompt(_) | Instruction::Choose { .. } if self.pending_setting.is_some() => {
                self.deferred.push_back((revision, instruction))
            }
            Instruction::Prompt(prompt) => {
                let prompt = prompt.await?;
                self.commands.finish_scan().await;
                self.begin_turn(TurnFlags { has_recap: prompt.recap.is_some(), ..TurnFlags::default() });
                self.updates.remember_prompt(&prompt.text);
                let call = ("session/prompt", json!({"sessionId": self.id}));
                let request =
                    prompt.send(&mut self.agent, call, &self.scratch, &mut self.attachment_dirs).await?;
                self.phase = Phase::Prompting { request };
            }
            Instruction::Steer(prompt) => self.steer(prompt.await?).await?,
            Instruction::Cancel => {
                let unsent = self.deferred.iter().position(|(_, it)| matches!(it, Instruction::Prompt(_)));
                self.cancel()?;
                if let Some(unsent) = unsent {
                    self.deferred.remove(unsent);
                    self.report(Report::Finished {
                        outcome: Outcome::Stopped,
                        detail: String::new(),
                        exited: false,
                    });
                }
            }
            Instruction::Forget => {
                self.updates.forget_past_text();
                if let Phase::Idle { .. } = self.phase {
                    self.updates.reply.clear();
                    self.updates.fault = None;
                }
                // There are two snapshot files. This commit replaces one, and the next replaces the other.
                self.commit().await?;
                self.changed = true;
            }
            Instruction::Answer { ask, verdict, option, values } => {
                if let Some(OpenRequest { id, reply, .. }) = self.asks.remove(&ask) {
                    self.record_progress();
                    self.agent
                        .send(json!({"id": id, "result": asks::result(reply, verdict, option, values)}))?;
                }
            }
            Instruction::Choose { setting, value } => {
                match self.updates.settings.request(&self.id, &setting, &value) {
                    Some((method, params)) => {
                        self.pending_setting = Some((self.agent.request(method, params)?, setting, value));
                        if let Phase::Idle { .. } = self.phase {
                            self.become_idle();
                        }
                    }
                    None => self.report(Report::Chose { setting }),
                }
            }
        }
        Ok(())
    }

    fn cancel(&mut self) -> Result<()> {
        let until = cancel_deadline();
        match &mut self.phase {
            Phase::Idle { .. } | Phase::Cancelling { .. } => return Ok(()),
            Phase::Prompting { request } => self.phase = Phase::Cancelling { request: *request, until },
            Phase::Unprompted(work) => work.cancel(until),
            Phase::Trailing { .. } => {}
        }
        self.turn.cancelled = true;
        // A subagent in the background outlives a cancel of its parent.
        for session in std::iter::once(&self.id).chain(self.updates.subagents.running()) {
            self.agent.send(json!({"method": "session/cancel", "params": {"sessionId": session}}))?;
        }
        Ok(())
    }
}
