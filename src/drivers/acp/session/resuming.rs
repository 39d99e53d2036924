//! Resumes a session. A new one replaces it only if it no longer exists or the agent cannot resume at all.

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::Session;
use crate::{
    drivers::{
        acp::{
            dialects::{claude, opencode},
            errors::METHOD_NOT_FOUND,
            schema::{RpcError, SessionState, Update},
        },
        ssh,
    },
    events::conversation::Report,
};

impl Session<'_> {
    /// Returns `None` if the caller must start a new session instead.
    pub(super) async fn resume(
        &mut self,
        session: String,
        mut params: Value,
    ) -> Result<Option<SessionState>> {
        params["sessionId"] = session.clone().into();
        self.updates.session.clone_from(&session);
        let error = match self.request_resume(params).await {
            Ok(Ok(state)) => return Ok(Some(SessionState { session_id: Some(session), ..state })),
            Ok(Err(rpc_error)) if rpc_error.needs_sign_in() => {
                return Err(self.agent.fatal_error(&rpc_error));
            }
            Ok(Err(rpc_error)) if rpc_error.code == METHOD_NOT_FOUND => return Ok(None),
            Ok(Err(rpc_error)) => {
                if self.is_gone(&session, &rpc_error).await {
                    return Ok(None);
                }
                anyhow!("{} could not resume this conversation: {}", self.agent.title, rpc_error.reason())
            }
            Err(error) if error.is::<ssh::Lost>() => return Err(error),
            Err(error) => error,
        };
        (self.reporter.commit)(Report::ResumeFailed).await?;
        Err(error)
    }

    /// Tries `session/resume` and then `session/load`, since some agents advertise a method that they lack.
    async fn request_resume(&mut self, params: Value) -> Result<Result<SessionState, RpcError>> {
        let can = &self.agent.capabilities;
        let resume = can.session_capabilities.resume.is_some().then_some("session/resume");
        let load = can.load_session.then_some("session/load");
        for method in resume.into_iter().chain(load) {
            let mut replays = method == "session/load";
            let on_update = |update: Box<Update>| {
                replays |= update.is_history();
                self.updates.apply_startup_update(&update);
            };
            match self.agent.call(method, params.clone(), on_update).await? {
                Err(rpc_error) if rpc_error.code == METHOD_NOT_FOUND => {}
                Ok(state) if replays => {
                    self.agent.finish_replay(|update| self.updates.apply_startup_update(&update)).await?;
                    return Ok(Ok(state));
                }
                answer => return Ok(answer),
            }
        }
        Ok(Err(RpcError { code: METHOD_NOT_FOUND, ..RpcError::default() }))
    }

    /// Whether the session no longer exists. If the error is ambiguous, this checks the agent's session list.
    async fn is_gone(&mut self, session: &str, rpc_error: &RpcError) -> bool {
        if opencode::may_lack_session(rpc_error) {
            let listed = self.agent.sessions(|found| found.len() >= opencode::MAX_LISTED).await;
            return listed.is_ok_and(|all| {
                all.len() < opencode::MAX_LISTED && all.iter().all(|info| info.session_id != session)
            });
        }
        if rpc_error.means_session_missing(session) && claude::may_misreport_missing_session(&self.agent.name)
        {
            return self.agent.lists(session).await.is_ok_and(|listed| !listed);
        }
        rpc_error.means_session_missing(session)
    }
}
