//! Determines a turn's outcome and reports it.

use anyhow::{Result, bail};
use tokio::time::Instant;

use super::{Phase, Session};
use crate::{
    drivers::acp::{
        dialects::claude,
        errors::{MAX_REASON, mentions_rate_limit},
        resets::reset_time,
        schema::Stopped,
    },
    events::{conversation::*, label},
};

impl Session<'_> {
    /// Reports the end of a turn whose prompt has been answered, or of an unprompted turn.
    pub(super) async fn finish(&mut self, mut exited: bool) -> Result<()> {
        let ending = match &self.phase {
            Phase::Trailing { ending, .. } => ending.clone(),
            _ => Ok(Stopped::default()),
        };
        let title = self.agent.title.clone();
        let (outcome, detail) = match (ending, self.updates.fault.take()) {
            // End this process, so that the next one picks up the new credentials.
            (Err(rpc_error), _) if rpc_error.needs_sign_in() => {
                return Err(self.agent.fatal_error(&rpc_error));
            }
            (Err(rpc_error), _) => {
                // This process would refuse every later prompt too. A new one resumes the session.
                exited |= rpc_error.means_session_missing(&self.id)
                    || claude::has_lost_process(&rpc_error.reason());
                self.failed(&rpc_error.reason(), rpc_error.is_rate_limit())
            }
            (Ok(_), Some(fault)) => self.failed(&fault, mentions_rate_limit(&fault)),
            (Ok(Stopped { stop_reason }), None) => match stop_reason.as_str() {
                "cancelled" => (Outcome::Stopped, String::new()),
                "refusal" => (Outcome::Failed, format!("{title} refused to go on with this prompt.")),
                "max_tokens" | "max_turn_requests" => {
                    (Outcome::Failed, format!("{title} reached its limit for one turn. Tell it to continue."))
                }
                _ => (Outcome::Completed, String::new()),
            },
        };
        exited |= !self.clean_up_commands().await;
        self.become_idle();
        self.updates.end_turn();
        // An agent may not keep a prompt that failed or was stopped, so the next one brings the recap again.
        if self.turn.has_recap && outcome == Outcome::Completed {
            self.report(Report::Recapped);
        }
        if !self.turn.reopened {
            self.report(Report::Finished { outcome, detail, exited });
        } else if exited {
            bail!("{title} was ended, to stop its command.");
        } else {
            self.report(Report::Rested { outcome, detail });
        }
        self.idle_since = Instant::now();
        Ok(())
    }

    fn failed(&mut self, reason: &str, is_limit: bool) -> (Outcome, String) {
        let (outcome, notice) = if is_limit {
            (Outcome::RateLimited, Notice::RateLimited)
        } else {
            (Outcome::Failed, Notice::Failed)
        };
        // Claude gives the reason as a reply too.
        let reply = label(&self.updates.reply, MAX_REASON);
        if !self.turn.cancelled && 2 * reply.len() > reason.len() && reason.contains(&reply) {
            self.updates.push(Output::Recast(notice));
        }
        let resets = reset_time(reason, self.agent.remote.is_none());
        if is_limit && resets.is_some() {
            self.updates.push(Output::LimitResets(resets));
        }
        (outcome, format!("{} reported an error: {reason}", self.agent.title))
    }
}
