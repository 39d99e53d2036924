//! Dispatches the agent's messages, and handles its responses.

use anyhow::Result;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::{Phase, Session, TRAILING_WAIT};
use crate::{
    drivers::acp::{
        lines::Incoming,
        schema::{RpcError, SessionState},
    },
    events::conversation::*,
};

impl Session<'_> {
    pub(super) async fn handle_incoming(&mut self, incoming: Incoming) -> Result<()> {
        if self.follows_the_turn(&incoming) {
            self.finish(false).await?;
            self.reopen();
        } else if self.is_unprompted_work(&incoming) {
            self.reopen();
        }
        self.apply_incoming(incoming)
    }

    /// A new host runs this again for the messages since the last snapshot, so it must not branch on time.
    pub(super) fn apply_incoming(&mut self, incoming: Incoming) -> Result<()> {
        let was_busy = self.updates.is_busy();
        match incoming {
            Incoming::Update(update) if self.replaying => self.updates.apply_startup_update(&update),
            Incoming::Update(update) => {
                self.updates.apply_update(&update);
                if update.is_history() {
                    self.record_progress();
                }
            }
            Incoming::Response { id, result } => self.handle_response(id, result)?,
            Incoming::Request { id, method, params } => self.handle_request(id, &method, &params)?,
            Incoming::Garbage(warning)
                if !self.turn.warned_of_garbage && matches!(self.phase, Phase::Prompting { .. }) =>
            {
                self.turn.warned_of_garbage = true;
                self.updates.push(Output::Notice(Notice::Garbled, warning));
            }
            Incoming::Garbage(_) => {}
        }
        if self.updates.is_busy() != was_busy {
            self.busy_changed();
        }
        let is_new = |id: &String| *id != self.context && (1..=MAX_SESSION_ID).contains(&id.len());
        if let Some(session) = self.updates.context.take().filter(is_new) {
            self.context.clone_from(&session);
            self.report(Report::Moved { session });
        }
        Ok(())
    }

    fn handle_response(&mut self, id: u64, result: Result<Box<RawValue>, RpcError>) -> Result<()> {
        if let Some((_, setting, value)) = self.pending_setting.take_if(|(request, ..)| *request == id) {
            self.apply_setting_result(
                &setting,
                &value,
                result.map(|state| self.agent.parse("a change of setting", &state).unwrap_or_default()),
            );
            self.updates.report_settings();
            if let Phase::Idle { .. } = self.phase {
                self.become_idle();
            }
            self.report(Report::Chose { setting });
        } else if self.steering.take_if(|(request, _)| *request == id).is_some() {
            self.handle_steering_response(result);
        } else if let Phase::Prompting { request } | Phase::Cancelling { request, .. } = self.phase
            && request == id
        {
            let ending = match result {
                Ok(stopped) => Ok(self.agent.parse("a prompt", &stopped)?),
                Err(rpc_error) => Err(rpc_error),
            };
            self.phase = Phase::Trailing { ending, until: Instant::now() + TRAILING_WAIT };
        }
        Ok(())
    }

    pub(super) fn apply_setting_result(
        &mut self,
        setting: &str,
        value: &str,
        answer: Result<SessionState, RpcError>,
    ) {
        match answer {
            Ok(state) => {
                self.updates.settings.set(setting, value);
                self.updates.settings.apply_state(state);
            }
            Err(rpc_error) => {
                self.warn(format!("The {setting} was not changed. {}", self.agent.explain(&rpc_error)))
            }
        }
    }
}
