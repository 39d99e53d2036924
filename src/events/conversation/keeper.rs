//! An agent that outlives the host under its keeper: how far its output has been read, which instructions it
//! may still lack, and how a new host takes it over.

use super::*;
use crate::events::Digest;

/// An agent that is running under a keeper.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub credentials: Credentials,
    pub checkpoint: Checkpoint,
    /// The revision at which the present driver took the agent over, unless it launched the agent.
    sought: Option<Revision>,
    /// That driver has yet to say whether the agent is still there.
    seeking: bool,
}

/// The digests of the agent's MCP tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Credentials {
    pub browser: Digest,
    pub delegation: Option<Digest>,
}

/// How far a driver had got at a commit. It is stored with that commit's events, so each line counts once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Counts the commits of one agent process, from 1.
    pub step: u64,
    /// How many bytes of the agent's output have been read.
    pub offset: u64,
    /// The driver has carried out every instruction up to this revision.
    pub instructed: Revision,
}

impl Event {
    /// Whether the agent's driver must act on this event.
    pub fn is_instruction(&self) -> bool {
        matches!(
            self,
            Self::TurnStarted { .. }
                | Self::SteeringBegan { .. }
                | Self::TurnStopping { .. }
                | Self::SettingChosen { .. }
                | Self::AskClosed { .. }
                | Self::RecordDeleted { .. }
        )
    }
}

impl Conversation {
    /// Whether a restart of the host would leave the work in progress unharmed.
    pub fn survives_restart(&self) -> bool {
        self.kept.is_some() || !self.has_given_work()
    }

    /// Whether the agent has been given a message that it is not done with.
    fn has_given_work(&self) -> bool {
        self.turn.is_some() || self.steering.is_some()
    }

    /// The revision that started the driver whose reports count. A replaced driver may still have one queued.
    pub(super) fn driver(&self) -> Option<Revision> {
        self.kept.and_then(|kept| kept.sought).or(self.launch())
    }

    pub(super) fn is_seeking(&self) -> bool {
        self.kept.is_some_and(|kept| kept.seeking)
    }

    pub(super) fn apply_to_keeper(&mut self, event: &Event, revision: Revision) {
        let may_be_kept = self.kept.is_some() || matches!(self.process, Process::Starting { .. });
        match (event, &mut self.kept) {
            (&Event::AgentKept { credentials }, kept) => {
                *kept = Some(Kept {
                    credentials,
                    checkpoint: Checkpoint::default(),
                    sought: None,
                    seeking: false,
                });
            }
            (&Event::AgentCheckpointed { checkpoint }, Some(kept)) => {
                kept.checkpoint = checkpoint;
                self.instructions.retain(|&revision| revision > checkpoint.instructed);
            }
            (Event::AgentSought, Some(kept)) => {
                kept.sought = Some(revision);
                kept.seeking = true;
            }
            (Event::AgentFound, Some(kept)) => kept.seeking = false,
            (Event::AgentEnded, kept) => {
                *kept = None;
                self.instructions.clear();
            }
            _ if may_be_kept && event.is_instruction() => self.instructions.push(revision),
            _ => {}
        }
    }
}

impl Draft<Conversation> {
    /// The agent's driver is gone, because the host went down or the actor was rebuilt.
    pub(super) fn recover(&mut self) {
        if self.kept.is_none() {
            return self.lose_agent("");
        }
        // The calls to the host's tools that waited for these asks were cut, and the agent is told so.
        if self.turn.is_some() {
            self.cancel_asks_where(|open| matches!(open.ask.kind, AskKind::Hand | AskKind::Site));
        }
        self.emit(Event::AgentSought);
    }

    /// The agent is gone. If it had no work, nothing is lost, and the queue runs on with a new one.
    pub(super) fn lose_agent(&mut self, detail: &str) {
        if self.has_given_work() {
            return self.end_agent_and_work(Outcome::Interrupted, detail);
        }
        self.cancel_asks();
        self.end_agent();
    }

    pub(super) fn apply_batch(&mut self, reports: Vec<Report>, checkpoint: Option<Checkpoint>) {
        for report in reports {
            if self.process != Process::Off {
                self.apply_report(report);
            }
        }
        if let Some(checkpoint) = checkpoint.filter(|_| self.kept.is_some()) {
            self.emit(Event::AgentCheckpointed { checkpoint });
        }
    }
}
