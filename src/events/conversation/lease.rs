//! The queue and the lease: which message runs when, and what a turn's end means for the rest.

use std::path::{Component, Path};

use super::*;
use crate::events::{AttachmentId, Data};

type Decision = Result<(), Rejection>;

/// The most bytes that are kept of an agent's reason for failing.
const MAX_DETAIL: usize = 2000;

impl Draft<Conversation> {
    /// Runs after every command, and takes the next step that the lease allows, if any. A message stays in
    /// the queue until its agent is ready, so a failed launch loses no message.
    pub(super) fn advance(&mut self) {
        // A message that the agent may have taken must not also start a turn.
        let Some(next) = self.next().filter(|_| self.steering.is_none()) else { return };
        match (&self.turn, &self.process) {
            (Some(_), _) if next.urgent => self.steer_or_stop(next.id),
            (Some(_), _) | (None, Process::Starting { .. }) => {}
            (None, Process::Off) => self.emit(Event::AgentLaunched),
            // The message stays in the queue, because this agent may never get it.
            (None, Process::Ready { .. }) if self.host_is_stopping() || self.is_seeking() => {}
            (None, Process::Ready { .. }) if self.history.is_pending() => {}
            (None, Process::Ready { .. }) if self.lacks_delegation_tools() => {
                self.cancel_asks();
                self.end_agent();
                self.emit(Event::AgentLaunched);
            }
            (None, Process::Ready { .. }) => {
                let message = next.id;
                let text = next.text;
                let extras = next.extras.clone();
                self.cancel_asks_where(|open| open.ask.kind == AskKind::Hand);
                self.emit(Event::TurnStarted { message, order: self.next_order(), text, extras });
            }
        }
    }

    pub(super) fn attach(&mut self, id: AttachmentId, name: &str, mime: &str, data: Data) -> Decision {
        let size = data.0.len();
        if size > MAX_ATTACHMENT {
            return Err(Rejection::AttachmentTooLarge(size));
        }
        let attachment =
            Attachment { id, name: label(name, MAX_TITLE), mime: label(mime, 100), size: size as u64 };
        self.emit(Event::AttachmentAdded { attachment, data });
        Ok(())
    }

    pub(super) fn send(
        &mut self,
        id: MessageId,
        by: DeviceId,
        text: String,
        extras: Extras,
        now: bool,
    ) -> Decision {
        check_prompt(&text, &extras)?;
        if self.queue.len() >= MAX_QUEUE {
            return Err(Rejection::QueueFull);
        }
        self.emit(Event::MessageAccepted { id, by, text, extras });
        if now {
            self.emit(Event::MessagePromoted { id });
        }
        Ok(())
    }

    pub(super) fn edit(&mut self, id: MessageId, by: DeviceId, text: String, added: Vec<String>) -> Decision {
        let before = self.queued(id)?.extras.clone();
        let mut extras = before.clone();
        extras.mentions.retain(|path| mentions_path(&text, path) && !added.contains(path));
        extras.mentions.extend(added);
        check_prompt(&text, &extras)?;
        self.emit(Event::MessageEdited { id, by, text });
        if extras != before {
            self.emit(Event::MentionsEdited { id, paths: extras.mentions });
        }
        Ok(())
    }

    /// Removes a message from the queue. A message that has started can only be cancelled.
    pub(super) fn unqueue(&mut self, id: MessageId) -> Decision {
        self.queued(id)?;
        self.emit(Event::MessageUnqueued { id });
        Ok(())
    }

    pub(super) fn send_now(&mut self, id: MessageId, stop: bool) -> Decision {
        if !self.queued(id)?.urgent {
            self.emit(Event::MessagePromoted { id });
            self.begin_continuation(id);
        }
        if stop {
            self.stop_turn(Outcome::Superseded);
        }
        Ok(())
    }

    /// A revoked device's messages stay blocked: someone must pick each one with Send now.
    pub(super) fn resume(&mut self) {
        if self.queue.iter().any(|message| message.blocked.is_some_and(|reason| reason != Block::Revoked)) {
            self.emit(Event::QueueResumed);
        }
    }

    /// Blocks the queue at once, so that a message sent after Stop runs as soon as the turn is over.
    pub(super) fn cancel(&mut self) {
        self.drop_continuation();
        if self.turn.is_some() {
            self.block(Block::Stopped, |message| message.blocked.is_none());
            self.stop_turn(Outcome::Stopped);
        } else if let Process::Starting { .. } = self.process {
            self.end_agent_and_work(Outcome::Stopped, "");
        } else {
            self.cancel_asks();
        }
    }

    /// Ends the work that came through a hub. Unlike a cancel, this lets the other messages run.
    pub(super) fn sever(&mut self) {
        let before = self.revision();
        self.block(Block::Revoked, |message| message.relayed);
        if self.turn.as_ref().is_some_and(|turn| turn.relayed) {
            self.stop_turn(Outcome::Stopped);
        }
        if self.delegation.is_some_and(|delegation| delegation.relayed) {
            self.emit(Event::DelegationEnded);
        }
        if self.revision() > before {
            self.notice(Notice::HubRevoked, "");
        }
    }

    pub(super) fn block(&mut self, reason: Block, which: impl Fn(&Queued) -> bool) {
        // A timed message does not depend on the work before it, so how that work ended does not block it.
        let applies =
            |message: &Queued| message.at.is_none() || matches!(reason, Block::Revoked | Block::Restored);
        let affected = self.queue.iter().filter(|it| which(it) && applies(it) && it.blocked != Some(reason));
        let ids: Vec<_> = affected.map(|message| message.id).collect();
        if !ids.is_empty() {
            self.emit(Event::MessagesBlocked { ids, reason });
        }
    }

    pub(super) fn apply_report(&mut self, report: Report) {
        match report {
            Report::Batch { reports, checkpoint } => self.apply_batch(reports, checkpoint),
            Report::Snapshotted { report, turn, end } => {
                self.apply_report(*report);
                self.record_end(turn, end);
            }
            Report::Kept(credentials) => self.emit(Event::AgentKept { credentials }),
            Report::Found => self.emit(Event::AgentFound),
            Report::NotFound { detail } => self.lose_agent(&detail),
            Report::Ready { session, resumed } => self.agent_ready(session, resumed),
            Report::Output(outputs) => self.record_output(outputs),
            Report::Asked { ask, detail, mark } => self.open_ask(ask, detail, mark),
            Report::AskWithdrawn { id } => self.cancel_ask(id),
            Report::Finished { outcome, detail, exited } => {
                self.end_turn(outcome, &detail);
                if exited {
                    self.cancel_asks();
                    self.end_agent();
                }
            }
            Report::Reopened if self.turn.is_none() => self.emit(Event::TurnReopened),
            Report::Rested { outcome, detail } if self.turn.as_ref().is_some_and(|turn| turn.reopened) => {
                self.end_turn(outcome, &detail)
            }
            Report::Reopened | Report::Rested { .. } => {}
            Report::Steerable => self.emit(Event::SteeringOffered),
            Report::Steered { taken } => self.steered(taken),
            Report::ResumeFailed => self.emit(Event::ResumeFailed),
            Report::Recapped => self.emit(Event::RecapGiven),
            Report::Moved { session } => self.move_session(session),
            Report::Chose { setting } => self.emit(Event::SettingAnswered { setting }),
            Report::Idle if self.check_idle().is_ok() => self.end_agent(),
            Report::Idle => {}
            Report::Exited { detail } => self.end_agent_and_work(Outcome::Failed, &detail),
            Report::SignedOut { detail } => self.signed_out(&detail),
            Report::Lost { detail } => self.end_agent_and_work(Outcome::Interrupted, &detail),
        }
    }

    /// Ends everything that depended on the agent process.
    pub(super) fn end_agent_and_work(&mut self, outcome: Outcome, detail: &str) {
        let starting = matches!(self.process, Process::Starting { .. });
        let awaited = self.turn.is_none() && self.next().is_some();
        if awaited {
            self.record_ending(outcome, detail, true);
        }
        if awaited || (starting && outcome == Outcome::Failed) {
            self.emit(Event::LaunchAbandoned { outcome, detail: truncate_detail(detail).into() });
        }
        self.end_turn(outcome, detail);
        self.cancel_asks();
        self.end_agent();
    }

    pub(super) fn end_agent(&mut self) {
        if self.process != Process::Off {
            self.emit(Event::AgentEnded);
        }
    }

    pub(super) fn stop_turn(&mut self, outcome: Outcome) {
        let Some(Turn { stopping, .. }) = self.turn else { return };
        if stopping.is_none() || (stopping, outcome) == (Some(Outcome::Superseded), Outcome::Stopped) {
            self.emit(Event::TurnStopping { outcome });
            self.cancel_asks();
        }
    }

    fn end_turn(&mut self, seen: Outcome, detail: &str) {
        let Some(Turn { stopping, denied, .. }) = self.turn else { return };
        let (outcome, detail) = match (seen, stopping) {
            (Outcome::Interrupted, _) => (seen, detail),
            // Agents respond to a cancel in many ways, including an error or an exit.
            (_, Some(intended)) => (intended, ""),
            // Some agents report a turn that they left after a denial as cancelled.
            (Outcome::Stopped, None) if denied => (Outcome::Denied, ""),
            _ => (seen, detail),
        };
        // Two kinds of ask outlive a completed turn: a request for help in the browser, which the agent may
        // stop waiting for, and a question that it never waits for. Answering one starts a new turn.
        let lasts = |open: &OpenAsk| open.ask.kind == AskKind::Hand || open.mark == Some(AskMark::Lasting);
        self.cancel_asks_where(|open| !lasts(open) || outcome != Outcome::Completed);
        self.close_tools();
        self.record_ending(outcome, detail, stopping != Some(outcome));
        self.emit(Event::TurnEnded { outcome, detail: truncate_detail(detail).into() });
        self.skip_useless_end();
        if matches!(outcome, Outcome::Completed | Outcome::Denied) {
            self.drop_continuation();
        }
    }

    /// Adds a notice of how the work ended. If the ending was `unforeseen`, it also blocks the queue.
    fn record_ending(&mut self, outcome: Outcome, detail: &str, unforeseen: bool) {
        let (notice, block) = match outcome {
            Outcome::Completed | Outcome::Denied => return,
            Outcome::Superseded => return self.notice(Notice::Superseded, ""),
            Outcome::Stopped => (Notice::Stopped, Block::Stopped),
            Outcome::Failed => (Notice::Failed, Block::Failed),
            Outcome::RateLimited => (Notice::RateLimited, Block::RateLimited),
            Outcome::Interrupted => (Notice::Interrupted, Block::Interrupted),
        };
        self.notice(notice, truncate_detail(detail));
        if unforeseen {
            self.block(block, |message| message.blocked.is_none());
        }
    }

    pub(super) fn queued(&self, id: MessageId) -> Result<&Queued, Rejection> {
        match self.queue.iter().find(|message| message.id == id) {
            Some(_) if self.steering == Some(id) => Err(Rejection::AlreadyStarted),
            Some(message) => Ok(message),
            None if self.turn.as_ref().is_some_and(|turn| turn.message == id) => {
                Err(Rejection::AlreadyStarted)
            }
            None => Err(Rejection::NotInQueue),
        }
    }
}

fn truncate_detail(detail: &str) -> &str {
    &detail[..detail.floor_char_boundary(MAX_DETAIL)]
}

/// Whether `text` has `@path` as a whole word, punctuation aside. `web/src/core/sync/mentions.ts` has the same rule.
fn mentions_path(text: &str, path: &str) -> bool {
    const OPENING: &str = "([{\"'`";
    const CLOSING: &str = ".,;:!?)]}\"'`";
    text.match_indices(&format!("@{path}")).any(|(at, found)| {
        let before = text[..at].chars().next_back();
        let after = text[at + found.len()..].chars().find(|it| !CLOSING.contains(*it));
        before.is_none_or(|it| it.is_whitespace() || OPENING.contains(it))
            && after.is_none_or(char::is_whitespace)
    })
}

pub fn check_prompt(text: &str, Extras { attachments, mentions }: &Extras) -> Decision {
    let inside = |path: &String| {
        path.len() <= MAX_MENTION
            && !path.contains(char::is_control)
            && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
    };
    if text.len() > MAX_PROMPT {
        Err(Rejection::PromptTooLarge(text.len()))
    } else if text.trim().is_empty() && attachments.is_empty() {
        Err(Rejection::Empty)
    } else if attachments.len() > MAX_ATTACHMENTS || mentions.len() > MAX_MENTIONS {
        Err(Rejection::TooManyExtras)
    } else if !mentions.iter().all(inside) {
        Err(Rejection::BadMention)
    } else {
        Ok(())
    }
}
