//! Resuming a session. It is given up only if the agent says that it does not exist, or cannot resume any.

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
    /// `None` if a new session must take its place.
    pub(super) async fn resume(
        &mut self,
        session: String,
        mut params: Value,
    ) -> Result<Option<SessionState>> {
        params["sessionId"] = session.clone().into();
        self.updates.session.clone_from(&session);
        let error = match self.request_resume(params).await {
            Ok(Ok(state)) => return Ok(Some(SessionState { session_id: Some(session), ..state })),
            Ok(Err(refusal)) if refusal.wants_sign_in() => return Err(self.agent.refused(&refusal)),
            Ok(Err(refusal)) if refusal.code == METHOD_NOT_FOUND => return Ok(None),
            Ok(Err(refusal)) => {
                if self.is_gone(&session, &refusal).await {
                    return Ok(None);
                }
                anyhow!("{} could not resume this conversation: {}", self.agent.title, refusal.reason())
            }
            Err(error) if error.is::<ssh::Lost>() => return Err(error),
            Err(error) => error,
        };
        (self.report)(Report::ResumeFailed).await?;
        Err(error)
    }

    /// Tries `session/resume` and then `session/load`, since some agents offer a method that they lack.
    async fn request_resume(&mut self, params: Value) -> Result<Result<SessionState, RpcError>> {
        let can = &self.agent.capabilities;
        let resume = can.session_capabilities.resume.is_some().then_some("session/resume");
        let load = can.load_session.then_some("session/load");
        for method in resume.into_iter().chain(load) {
            let mut replays = method == "session/load";
            let hear = |update: Box<Update>| {
                replays |= update.is_history();
                self.updates.hear_at_start(&update);
            };
            match self.agent.call(method, params.clone(), hear).await? {
                Err(refusal) if refusal.code == METHOD_NOT_FOUND => {}
                Ok(state) if replays => {
                    self.agent.finish_replay(|update| self.updates.hear_at_start(&update)).await?;
                    return Ok(Ok(state));
                }
                answer => return Ok(answer),
            }
        }
        Ok(Err(RpcError { code: METHOD_NOT_FOUND, ..RpcError::default() }))
    }

    /// Where an agent's error is ambiguous, its list of sessions decides.
    async fn is_gone(&mut self, session: &str, refusal: &RpcError) -> bool {
        if opencode::may_lack_session(refusal) {
            let listed = self.agent.sessions(|found| found.len() >= opencode::MAX_LISTED).await;
            return listed.is_ok_and(|all| {
                all.len() < opencode::MAX_LISTED && all.iter().all(|info| info.session_id != session)
            });
        }
        if refusal.says_missing(session) && claude::may_deny_session(&self.agent.name) {
            return self.agent.lists(session).await.is_ok_and(|listed| !listed);
        }
        refusal.says_missing(session)
    }
}
