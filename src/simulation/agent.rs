//! A simulated agent process. It takes instructions in order, and prints reports for its keeper to spool.

use std::collections::VecDeque;

use super::{
    checker::Checker,
    log::Disk,
    random::{Random, Situation},
};
use crate::events::{AskId, ConversationId, MessageId, StreamId, conversation::*};

#[derive(Default)]
pub struct Agent {
    /// The events that the agent has not acted on yet.
    pub inbox: VecDeque<Event>,
    /// The agent exits at its next step.
    pub must_exit: bool,
    ready: bool,
    pub exited: bool,
    turn: Option<Work>,
}

#[derive(Default)]
struct Work {
    message: MessageId,
    cancelled: bool,
    denied: bool,
    call: Option<String>,
    ask: Option<AskId>,
}

impl Agent {
    pub fn has_work(&self) -> bool {
        !self.exited && (self.must_exit || !self.ready || self.turn.is_some() || !self.inbox.is_empty())
    }

    /// Takes one step. With `calm`, the agent starts nothing new and completes its turn.
    pub fn act(
        &mut self,
        stream: StreamId,
        calm: bool,
        disk: &Disk,
        random: &mut Random,
        checker: &mut Checker,
    ) -> Option<Report> {
        if self.must_exit {
            self.exited = true;
            random.cover(Situation::AgentDied);
            let detail = String::new();
            return Some(if random.one_in(4) { Report::Lost { detail } } else { Report::Exited { detail } });
        }
        if !std::mem::replace(&mut self.ready, true) {
            return Some(Report::Ready { session: "session".into(), resumed: !random.one_in(8) });
        }
        match (self.inbox.pop_front(), &mut self.turn) {
            (Some(Event::TurnStarted { message, text, .. }), turn) => {
                let text = disk.read(move |view| view.text(ConversationId(stream.id), text.revision));
                checker.conversation(stream).prompted(message, &text, turn.is_some());
                *turn = Some(Work { message, ..Work::default() });
            }
            (Some(Event::TurnStopping { .. }), Some(work)) => work.cancelled = true,
            (Some(Event::AskClosed { id, verdict, .. }), Some(work)) if work.ask == Some(id) => {
                work.ask = None;
                work.denied = verdict == Verdict::Denied;
            }
            (Some(_), _) | (None, None) => {}
            (None, Some(work)) if !calm && !work.ends(random) => return work.proceed(random),
            (None, Some(work)) => {
                let outcome = match random.below(12) {
                    _ if calm => Outcome::Completed,
                    0 => Outcome::Failed,
                    1..9 if work.cancelled || work.denied => Outcome::Stopped,
                    _ => Outcome::Completed,
                };
                checker.conversation(stream).finished(work.message, outcome);
                self.turn = None;
                self.exited = !calm && random.one_in(10);
                return Some(Report::Finished { outcome, detail: String::new(), exited: self.exited });
            }
        }
        None
    }
}

impl Work {
    fn ends(&self, random: &mut Random) -> bool {
        random.one_in(if self.cancelled { 2 } else { 5 }) && (self.ask.is_none() || random.one_in(4))
    }

    fn proceed(&mut self, random: &mut Random) -> Option<Report> {
        if self.ask.is_some() {
            return None;
        }
        if random.one_in(6) {
            let ask = Ask { kind: AskKind::Permission, ..Ask::site(AskId(random.id()), "Run it?") };
            self.ask = Some(ask.id);
            return Some(Report::Asked { ask, detail: random.text(), mark: None });
        }
        let count = if random.one_in(40) { 60 } else { 1 + random.below(2) };
        Some(Report::Output((0..count).map(|_| self.output(random)).collect()))
    }

    fn output(&mut self, random: &mut Random) -> Output {
        match random.below(8) {
            0 => Output::Thought(random.text()),
            1..4 => {
                let new = self.call.is_none();
                let status = random.pick(&[ToolStatus::Running, ToolStatus::Completed]);
                let call = self.call.take().unwrap_or_else(|| random.id().to_string());
                self.call = status.is_open().then(|| call.clone());
                let tool = Tool { call, title: "Tool".into(), kind: ToolKind::Other, status, diff: false };
                let output = Some(random.pick(&[Write::Append, Write::Replace])(random.text()));
                Output::Tool { tool, new, input: new.then(|| Write::Append(random.text())), output }
            }
            _ => Output::Said(random.text()),
        }
    }
}
