//! The invariants. The checker compares what became durable with what agents and controllers saw. It keeps its
//! own model of both, so that it cannot share a bug with the state machines.

use std::collections::{BTreeMap, BTreeSet};

use super::random::Situation;
use crate::{
    events::{
        AskId, CommandId, HoldId, MessageId, Revision, StreamId,
        conversation::*,
        hold::{self, Holder, Reason},
    },
    protocol::transcript::TranscriptRecord,
    store::{Cause, projections::Listing},
};
use Invariant::*;

#[derive(Clone, Copy, strum::Display)]
pub enum Invariant {
    #[strum(to_string = "an acknowledged message is delivered at most once, and never lost")]
    Delivery,
    #[strum(to_string = "one turn per conversation")]
    OneTurn,
    #[strum(to_string = "one holder per browser")]
    OneHolder,
    #[strum(to_string = "controllers converge on the host's transcript")]
    Convergence,
    #[strum(to_string = "nothing unobserved is reported as done")]
    ObservedOnly,
    #[strum(to_string = "a kept turn outlives the host, with each line counted once")]
    Survival,
}

impl Invariant {
    #[track_caller]
    pub fn requires(self, holds: bool, otherwise: &str) {
        if !holds {
            self.broken(otherwise)
        }
    }

    #[track_caller]
    pub fn broken(self, how: &str) -> ! {
        panic!("“{self}” is broken: {how}")
    }
}

#[derive(Default)]
pub struct Checker {
    pub conversations: BTreeMap<StreamId, ConversationModel>,
    pub browser: Browser,
}

impl Checker {
    pub fn conversation(&mut self, conversation: StreamId) -> &mut ConversationModel {
        self.conversations.entry(conversation).or_default()
    }
}

/// The checker's model of one conversation.
#[derive(Default)]
pub struct ConversationModel {
    // What is durable.
    pub revision: Revision,
    pub turn: Option<MessageId>,
    pub ask: Option<AskId>,
    /// The text of each record.
    pub records: BTreeMap<Order, String>,
    messages: BTreeMap<MessageId, (Stage, String)>,
    changes: BTreeSet<CommandId>,
    launch: Revision,
    /// The records of the agent's replies and thoughts, and their text since the launch.
    spoken_records: BTreeSet<Order>,
    spoken: String,

    // What agents did.
    /// For each launch, the text of the replies and thoughts in each report.
    printed: BTreeMap<Revision, Vec<String>>,
    /// The launches that ended without their host seeing how.
    lost: BTreeSet<Revision>,
    delivered: BTreeSet<MessageId>,
    finished: BTreeMap<MessageId, Outcome>,
    completed_calls: BTreeSet<String>,
    exited: BTreeSet<Revision>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Queued,
    Removed,
    Started,
}

impl ConversationModel {
    pub fn last_queued(&self) -> Option<MessageId> {
        self.queued().last()
    }

    pub fn committed(&mut self, cause: Cause) {
        Delivery.requires(cause.id().is_none_or(|id| self.changes.insert(id)), "a change was made twice");
    }

    pub fn stored(&mut self, event: Event, cause: Cause) -> Option<Situation> {
        self.revision += 1;
        match event {
            Event::MessageAccepted { id, text, .. } => {
                let new = self.messages.insert(id, (Stage::Queued, text)).is_none();
                Delivery.requires(new, "a message was accepted twice");
            }
            Event::MessageEdited { id, text, .. } => {
                *self.advance(id, Stage::Queued) = text;
                return Some(Situation::MessageEdited);
            }
            Event::MessageUnqueued { id } => self.advance(id, Stage::Removed).clear(),
            Event::MessagesBlocked { .. } => return Some(Situation::MessageBlocked),
            Event::AgentLaunched => {
                self.launch = self.revision;
                self.spoken.clear();
            }
            Event::AgentCheckpointed { checkpoint } => {
                let printed = self.printed[&self.launch][..checkpoint.offset as usize].concat();
                Survival
                    .requires(self.spoken == printed, "the stored text differs from what the agent printed");
            }
            Event::TurnStarted { message, order, .. } => {
                OneTurn.requires(self.turn.replace(message).is_none(), "a turn started during another");
                let text = self.advance(message, Stage::Started).clone();
                self.open(order, text);
            }
            Event::TurnEnded { outcome, .. } => return self.end_turn(outcome),
            Event::RecordOpened { order, head } => {
                self.open(order, String::new());
                self.spoken_records.extend(matches!(head, Head::Agent | Head::Thought).then_some(order));
                self.check_call(&head);
            }
            Event::RecordRevised { head, .. } => self.check_call(&head),
            Event::TextWritten { order, part: Part::Text, offset, text: more } => {
                let text = self.records.entry(order).or_default();
                Convergence.requires([0, text.len() as u64].contains(&offset), "a text has a gap");
                text.replace_range(offset as usize.., &more);
                if self.spoken_records.contains(&order) {
                    self.spoken += &more;
                }
            }
            Event::RecordDeleted { order } => {
                self.records.insert(order, String::new());
                return Some(Situation::RecordDeleted);
            }
            Event::AskOpened { ask, .. } => self.ask = Some(ask.id),
            Event::AskClosed { verdict: Verdict::Cancelled, .. } => self.ask = None,
            Event::AskClosed { .. } => {
                ObservedOnly.requires(cause.device.is_some(), "an ask was answered by no one");
                Delivery.requires(self.ask.take().is_some(), "an ask was answered twice");
                return Some(Situation::AskAnswered);
            }
            _ => {}
        }
        None
    }

    pub fn acknowledged(&self, id: CommandId, command: &Command) {
        use Command::*;
        // These commands may succeed without writing an event.
        if !matches!(command, Cancel | Resume | Wake | SendNow { .. } | Delegate { .. }) {
            Delivery.requires(self.changes.contains(&id), "a change was acknowledged, and is not stored");
        }
    }

    pub fn acted_on(&self, revision: Revision) {
        ObservedOnly.requires(revision <= self.revision, "an effect ran before its event was stored");
    }

    /// Records that an agent read a prompt. `busy` says whether it was still working on another.
    pub fn prompted(&mut self, message: MessageId, text: &str, busy: bool) {
        OneTurn.requires(!busy, "an agent got a prompt while it worked on another");
        Delivery.requires(self.delivered.insert(message), "a message was delivered twice");
        let same = self.messages.get(&message).is_some_and(|it| it.0 == Stage::Started && it.1 == text);
        Delivery.requires(same, "an agent got something other than what was last written");
    }

    pub fn finished(&mut self, message: MessageId, outcome: Outcome) {
        self.finished.insert(message, outcome);
    }

    pub fn lost(&mut self, launch: Revision) {
        self.lost.insert(launch);
    }

    pub fn reported(&mut self, launch: Revision, report: &Report) {
        let outputs = if let Report::Output(outputs) = report { &outputs[..] } else { &[] };
        let spoken = outputs.iter().filter_map(|output| match output {
            Output::Said(text) | Output::Thought(text) => Some(text.as_str()),
            _ => None,
        });
        self.printed.entry(launch).or_default().push(spoken.collect());
        match report {
            Report::Lost { .. } => self.lost(launch),
            Report::Exited { .. } => drop(self.exited.insert(launch)),
            Report::Output(outputs) => {
                self.completed_calls.extend(outputs.iter().filter_map(|it| match it {
                    Output::Tool { tool, .. } if tool.status == ToolStatus::Completed => {
                        Some(tool.call.clone())
                    }
                    _ => None,
                }))
            }
            _ => {}
        }
    }

    /// Checks the idle state: each message that has not run must be shown to the user as blocked.
    pub fn check_idle(&self, listing: &Listing) {
        ObservedOnly.requires(self.turn.is_none(), "a turn is shown as running, and no agent is at work");
        let shown = (listing.queued, listing.blocked) == (0, self.queued().count());
        Delivery.requires(shown, "a message neither runs nor is shown as blocked");
    }

    /// Checks the final state, after the queue was resumed and ran with no faults.
    pub fn check_end(&self, transcript: &[TranscriptRecord]) {
        Delivery.requires(self.queued().count() == 0, "a message never ran");
        let texts = transcript.iter().map(|record| (&record.order, &record.text));
        Convergence.requires(texts.eq(&self.records), "the host's pages differ from its events");
    }

    fn queued(&self) -> impl Iterator<Item = MessageId> {
        self.messages.iter().filter(|(_, (stage, _))| *stage == Stage::Queued).map(|(id, _)| *id)
    }

    /// Moves a queued message to another stage, and returns its text.
    fn advance(&mut self, id: MessageId, to: Stage) -> &mut String {
        let Some((stage @ Stage::Queued, text)) = self.messages.get_mut(&id) else {
            Delivery.broken("a message that is not in the queue was started, edited or removed")
        };
        *stage = to;
        text
    }

    fn open(&mut self, order: Order, text: String) {
        Convergence.requires(order == self.records.len() as u64 + 1, "orders have a gap or a repeat");
        self.records.insert(order, text);
    }

    fn check_call(&self, head: &Head) {
        if let Head::Tool(Tool { call, status: ToolStatus::Completed, .. }) = head {
            ObservedOnly
                .requires(self.completed_calls.contains(call), "a tool call that was open is completed");
        }
    }

    fn end_turn(&mut self, outcome: Outcome) -> Option<Situation> {
        let Some(message) = self.turn.take() else { OneTurn.broken("a turn ended twice") };
        let is_needless = outcome == Outcome::Interrupted && !self.lost.contains(&self.launch);
        Survival.requires(!is_needless, "a turn is interrupted, and its agent is still there");
        let said = self.finished.get(&message);
        let seen = match outcome {
            Outcome::Interrupted => true,
            Outcome::Completed => said == Some(&Outcome::Completed),
            _ => said.is_some() || self.exited.contains(&self.launch),
        };
        ObservedOnly.requires(seen, &format!("a turn is {outcome}, and its agent never said so"));
        match outcome {
            Outcome::Completed => Some(Situation::TurnCompleted),
            Outcome::Stopped => Some(Situation::TurnStopped),
            Outcome::Superseded => Some(Situation::TurnSuperseded),
            Outcome::Interrupted => Some(Situation::TurnInterrupted),
            _ => None,
        }
    }
}

/// The checker's model of one workspace's browser.
#[derive(Default)]
pub struct Browser {
    pub holder: Option<Holder>,
    /// Holds that were handed back, or whose tunnel or actor is gone.
    pub released: BTreeSet<HoldId>,
}

impl Browser {
    pub fn stored(&mut self, event: hold::Event, cause: Cause) -> Option<Situation> {
        match event {
            hold::Event::HoldTaken { holder } => {
                OneHolder.requires(self.holder.replace(holder).is_none(), "it was taken while it was held");
                None
            }
            hold::Event::HoldReleased { id, reason } => {
                let Some(holder) = self.holder.take_if(|it| it.id == id) else {
                    OneHolder.broken("a hold ended that was not the holder's")
                };
                let resumed = reason == Reason::Resumed && cause.device == Some(holder.device);
                OneHolder.requires(resumed || self.released.contains(&id), "it was freed under its holder");
                resumed.then_some(Situation::HoldResumed)
            }
            hold::Event::HoldsExpired { .. } => None,
        }
    }

    pub fn orphaned(&mut self) {
        self.released.extend(self.holder.as_ref().map(|holder| holder.id));
    }

    pub fn check_holder(&self, holder: &Option<Holder>) {
        OneHolder.requires(*holder == self.holder, "the browser obeys another holder than the log's");
    }

    /// Checks the final state, when every tunnel is closed.
    pub fn check_end(&self) {
        OneHolder.requires(self.holder.is_none(), "a hold outlived its tunnel");
    }
}
