//! The agent's session: which one is resumed, and when it is replaced by a new one with a recap.

use super::*;

/// Past this many former sessions, the oldest is forgotten.
const MAX_FORMER_SESSIONS: usize = 64;

impl Conversation {
    /// The session that the next launch resumes.
    pub fn resumable(&self) -> Option<&String> {
        self.session.as_ref().filter(|_| self.resumption != Resumption::Abandoned)
    }

    /// Whether a person must choose between trying again and starting afresh.
    pub fn resume_failed(&self) -> bool {
        self.resumption == Resumption::Failed && self.process == Process::Off
    }

    pub(super) fn enter_session(&mut self, session: String) {
        self.resumption = Resumption::Expected;
        if self.session.as_ref() != Some(&session) {
            self.former_sessions.extend(self.session.replace(session));
            self.former_sessions.drain(..self.former_sessions.len().saturating_sub(MAX_FORMER_SESSIONS));
        }
    }
}

impl Draft<Conversation> {
    pub(super) fn agent_ready(&mut self, session: String, resumed: bool) {
        if self.resumable().is_some() && !resumed {
            self.abandon_session();
        }
        self.emit(Event::AgentReady { session });
    }

    pub(super) fn start_afresh(&mut self) -> Result<(), Rejection> {
        if !self.resume_failed() {
            return Err(Rejection::ResumeNotFailed);
        }
        self.abandon_session();
        self.resume();
        if self.next().is_none() {
            self.emit(Event::AgentLaunched);
        }
        Ok(())
    }

    pub(super) fn move_session(&mut self, session: String) {
        self.emit(Event::SessionMoved { session });
        self.notice(Notice::ContextCleared, "");
    }

    fn abandon_session(&mut self) {
        self.emit(Event::SessionAbandoned);
        self.notice(Notice::ContextLost, "");
    }
}
