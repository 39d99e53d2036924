//! The timeout of each phase of a session, and what happens when it passes.

use anyhow::{Result, bail};
use tokio::time::Instant;

use super::{Phase, Session, Unprompted, cancel_deadline};

impl Session<'_> {
    pub(super) fn deadline(&self) -> Option<Instant> {
        let deadline = match (&self.phase, self.steering) {
            (Phase::Cancelling { until, .. }, _) => Some(*until),
            // A turn cannot end until the agent has said whether it accepted the steering message.
            (_, Some((_, overdue))) => Some(overdue),
            (Phase::Idle { until } | Phase::Trailing { until, .. }, _) => Some(*until),
            (Phase::Unprompted(work), _) => self.work_deadline(work),
            (Phase::Prompting { .. }, _) => None,
        };
        deadline.map(|deadline| deadline.max(self.catching_up_until))
    }

    pub(super) async fn handle_deadline(&mut self) -> Result<()> {
        self.changed = true;
        match self.phase {
            Phase::Cancelling { .. } => {
                bail!("{} did not stop when told to, and was ended.", self.agent.title)
            }
            _ if self.steering.is_some() => {
                bail!("{} did not say whether it took a message, and was ended.", self.agent.title)
            }
            // The agent's mode is now unknown. The next process will be sent the choice again.
            Phase::Idle { .. } if self.pending_setting.is_some() => {
                bail!("{} did not answer a change of setting, and was ended.", self.agent.title)
            }
            Phase::Idle { .. } => {
                self.become_idle();
                self.report_idle().await
            }
            Phase::Unprompted(ref work) if work.is_overdue() => {
                bail!("{} did not stop when told to, and was ended.", self.agent.title)
            }
            Phase::Trailing { ending: Ok(ref stopped), .. } if self.continues_after(stopped) => {
                self.phase = Phase::Unprompted(Unprompted::new(true));
                Ok(())
            }
            // A cancel does not reach background tasks, so the agent is terminated unless they end in time.
            Phase::Trailing { .. } if self.turn.cancelled && self.updates.has_tasks() => {
                let mut work = Unprompted::new(true);
                work.cancel(cancel_deadline());
                self.phase = Phase::Unprompted(work);
                Ok(())
            }
            Phase::Trailing { .. } | Phase::Unprompted(_) | Phase::Prompting { .. } => {
                self.finish(false).await
            }
        }
    }
}
