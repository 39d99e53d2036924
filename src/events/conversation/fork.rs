//! A conversation that begins as a copy of another's first turns.
//!
//! A long transcript takes many commits to copy. Until the last, the fork is `Life::Copying`: it has no row in
//! the list and takes no message, and it is erased if nobody finishes it.

use std::time::Duration;

use super::*;
use crate::events::Data;

/// How long an unfinished fork waits for a retry. Making a worktree and its set-up take less.
const ABANDONED_AFTER: Duration = Duration::from_secs(2 * 60 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    /// It may have been deleted since. The fork needs nothing from it.
    pub source: ConversationId,
    pub context: ForkContext,
    /// The agent has yet to be told that it is in a fork, whose folder and files may differ.
    pub note_due: bool,
}

pub enum ForkStep {
    Begin {
        source: ConversationId,
        workspace: WorkspaceId,
        agent: String,
        choices: Choices,
    },
    Copy(Vec<Copied>),
    Finish {
        /// The agent's own fork of its session. Without one, the agent gets a recap.
        session: Option<String>,
        title: String,
        warnings: Vec<String>,
        /// The first message. It is part of this commit, so that a retry cannot send it twice.
        message: Option<(MessageId, DeviceId, String, Extras)>,
    },
}

/// A piece of the source's transcript. Records keep their orders, so a retry may copy the last one again.
pub enum Copied {
    Record { order: Order, head: Head, steers: bool, agent_message: Option<String>, parent: Option<Order> },
    Text { order: Order, part: Part, offset: u64, text: String },
    Deletion { order: Order },
    File(Attachment, Data),
}

impl Draft<Conversation> {
    pub(super) fn take_fork_step(&mut self, step: ForkStep) -> Result<(), Rejection> {
        match (step, self.life) {
            (ForkStep::Begin { source, workspace, agent, choices }, Life::Unborn) => {
                self.emit(Event::ConversationCreated { workspace, agent, choices });
                self.emit(Event::ForkBegan { source });
            }
            (ForkStep::Copy(pieces), Life::Copying) => pieces.into_iter().for_each(|piece| self.copy(piece)),
            (ForkStep::Finish { session, title, warnings, message }, Life::Copying) => {
                self.finish_fork(session, &title, &warnings);
                if let Some((id, by, text, extras)) = message {
                    self.send(id, by, text, extras, false)?;
                }
            }
            _ => return Err(Rejection::AlreadyExists),
        }
        Ok(())
    }

    fn copy(&mut self, piece: Copied) {
        match piece {
            Copied::Record { order, .. } if order <= self.records => {}
            Copied::Record { order, head, steers, agent_message, parent } => {
                if steers {
                    self.emit(Event::SteeringCopied);
                }
                self.emit(Event::RecordOpened { order, head });
                agent_message.into_iter().for_each(|id| self.emit(Event::RecordIdentified { order, id }));
                parent.into_iter().for_each(|parent| self.emit(Event::RecordNested { order, parent }));
            }
            Copied::Text { order, part, offset, text } => self.write(order, part, offset, &text),
            Copied::Deletion { order } => self.emit(Event::RecordDeleted { order }),
            Copied::File(attachment, data) => self.emit(Event::AttachmentAdded { attachment, data }),
        }
    }

    fn finish_fork(&mut self, session: Option<String>, title: &str, warnings: &[String]) {
        let notice = if session.is_some() { Notice::Forked } else { Notice::ForkedWithRecap };
        self.emit(Event::ForkFinished { session });
        if self.records > 0 {
            // A suggested title is replaced when a prompt before it is deleted, which it may quote.
            self.emit(Event::TitleSuggested { title: label(title, MAX_TITLE) });
            self.notice(notice, "");
        }
        warnings.iter().for_each(|warning| self.notice(Notice::Warning, warning));
    }
}

impl Conversation {
    pub(super) fn apply_to_fork(&mut self, event: &Event, time: Time) {
        // Any other event ends the copying, so a fork in use is not erased if damage loses its `ForkFinished`.
        let is_copy = event.record().is_some()
            || matches!(event, Event::AttachmentAdded { .. } | Event::SteeringCopied);
        if self.life == Life::Copying && !is_copy {
            self.life = Life::Live;
        }
        match (event, &mut self.fork) {
            (&Event::ForkBegan { source }, fork) => {
                *fork = Some(Fork { source, context: ForkContext::Empty, note_due: false });
                self.life = Life::Copying;
            }
            (Event::ForkFinished { session }, Some(fork)) if self.records > 0 => {
                fork.context = if session.is_some() { ForkContext::Native } else { ForkContext::Recap };
                fork.note_due = true;
                self.session.clone_from(session);
                self.recap_due = session.is_none();
                self.active = time;
            }
            // The record that follows counts as a turn, and so gets the same number again.
            (Event::SteeringCopied, _) => self.history.number = self.history.number.saturating_sub(1),
            (Event::RecapGiven | Event::SessionMoved { .. }, Some(fork)) => fork.note_due = false,
            _ => {}
        }
    }

    pub(super) fn fork_deadline(&self) -> Option<Deadline<Command>> {
        (self.life == Life::Copying).then(|| Deadline::after(self.active, ABANDONED_AFTER, Command::Delete))
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::tests::{A, Chat, send},
        *,
    };
    use crate::events::testing::given;

    fn copying() -> Chat {
        let (source, workspace, agent, choices) = Default::default();
        given([Command::Fork(ForkStep::Begin { source, workspace, agent, choices }), copy_reply()])
    }

    fn copy_reply() -> Command {
        Command::Fork(ForkStep::Copy(vec![
            Copied::Record { order: 1, head: Head::Agent, steers: false, agent_message: None, parent: None },
            Copied::Text { order: 1, part: Part::Text, offset: 0, text: "Done".into() },
        ]))
    }

    #[test]
    fn an_unfinished_fork_takes_no_message_and_is_erased_after_two_hours() {
        let fork = copying().restart().when(send(A)).then_rejected(Rejection::NoSuchConversation);
        let Deadline { at, command } = fork.state.deadline(Lifetimes::UNLIMITED).unwrap();
        assert_eq!(at - fork.now(), chrono::TimeDelta::hours(2));
        assert_eq!(fork.and(command).state.life, Life::Deleted);
    }

    #[test]
    fn a_retry_writes_over_the_last_record() {
        let rewritten = Event::TextWritten { order: 1, part: Part::Text, offset: 0, text: "Done".into() };
        copying().restart().when(copy_reply()).then([rewritten]);
    }

    #[test]
    fn a_fork_in_use_stays_if_the_end_of_its_copying_is_lost() {
        let mut state = copying().state;
        state.evolve(&Event::AgentLaunched, Stamp::default());
        assert!(state.life == Life::Live && state.deadline(Lifetimes::UNLIMITED).is_none());
    }
}
