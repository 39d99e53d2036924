//! A conversation: its queue, its lease, its agent process and the open end of its transcript.
//!
//! The state holds open work only. Long texts stay in their events, and the state points at them.

mod asks;
mod command;
mod context;
mod delegation;
mod deleted;
mod event;
mod evolve;
mod fork;
mod history;
#[cfg(test)]
mod history_tests;
mod inspect;
mod keeper;
mod later;
#[cfg(test)]
mod later_tests;
mod lease;
mod output;
mod preview;
#[cfg(test)]
mod reading_tests;
mod seen;
mod sign_in;
mod steering;
mod tally;
#[cfg(test)]
mod tests;
mod usage_limits;
mod values;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{
    CommandId, ConversationId, Deadline, DeviceId, Digest, Draft, Kind, Lifetimes, Machine, MessageId,
    Revision, Stamp, StreamId, Time, When, WorkspaceId, label,
};
pub use {
    asks::{DONE, fenced, with_note},
    command::*,
    deleted::{CopyFinder, DELETED, Deleted},
    event::*,
    fork::{Copied, Fork, ForkStep},
    history::*,
    keeper::{Checkpoint, Credentials, Kept},
    lease::check_prompt,
    preview::RowPreview,
    tally::{Tally, TurnEnd},
    usage_limits::{CONTINUE, UsageLimits},
    values::*,
};

pub const MAX_PROMPT: usize = 1 << 20;
pub const MAX_ATTACHMENT: usize = 10 << 20;
pub const MAX_ATTACHMENTS: usize = 16;
const MAX_MENTIONS: usize = 32;
const MAX_MENTION: usize = 512;
const MAX_QUEUE: usize = 1000;
const MAX_CHILDREN: usize = 4;
/// The most bytes in an agent's session id.
pub const MAX_SESSION_ID: usize = 1024;
/// The most bytes in a title or a file name.
pub const MAX_TITLE: usize = 200;
/// The most bytes of the first prompt that are used as a title.
pub const FIRST_TITLE: usize = 80;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub life: Life,
    pub workspace: WorkspaceId,
    pub agent: String,
    pub title: String,
    /// The agent may no longer change the title.
    title_is_fixed: bool,
    pub archived: bool,
    /// Work has ended since anyone last looked.
    pub unread: bool,
    seen: seen::Seen,
    excerpt: Option<preview::Excerpt>,
    /// When a message last arrived, or work last ended or raised an ask.
    pub active: Time,

    pub queue: VecDeque<Queued>,
    pub turn: Option<Turn>,
    /// The latest turn that ended, which the agent may reopen.
    last_turn: Turn,
    pub tally: Tally,
    /// The message that was offered to a running turn, until the agent answers.
    steering: Option<MessageId>,
    /// When the turn last showed a sign of progress.
    progressed: Time,
    /// When the agent's usage limit resets, if it has said.
    pub limit_resets: Option<Time>,
    pub limits: UsageLimits,
    /// How the last work ended, and the agent's reason if it gave one.
    pub ending: Option<(Outcome, String)>,
    pub asks: Vec<OpenAsk>,
    /// The last work failed because the agent is signed out.
    pub needs_sign_in: bool,

    pub process: Process,
    pub kept: Option<Kept>,
    /// The revisions of the instructions that the driver of a kept agent may not have carried out.
    pub instructions: Vec<Revision>,
    /// When the agent was last launched.
    launched: Time,
    /// That launch ended before the agent was ready.
    launch_failed: bool,
    /// The agent's id for the context of the turns so far.
    pub session: Option<String>,
    resumption: Resumption,
    /// The running or next session has yet to receive a recap of the earlier turns.
    pub recap_due: bool,
    /// The conversation's earlier sessions, oldest first. An import skips them.
    pub former_sessions: Vec<String>,
    /// The running agent takes messages in the middle of a turn.
    steerable: bool,
    pub choices: Choices,
    /// Choices that the running agent has yet to accept or refuse.
    pub wanted: Choices,
    pub settings: Option<Offer>,
    pub commands: Option<Offer>,
    pub usage: Option<Usage>,

    pub records: Order,
    /// The latest user record, whose turn all later records belong to.
    pub prompt: Order,
    /// The records that the agent may still write to.
    writable: Vec<Writable>,
    pub history: History,

    pub delegation: Option<Delegation>,
    pub children: Vec<ConversationId>,
    pub parent: Option<ConversationId>,
    pub fork: Option<Fork>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delegation {
    /// The device in whose name the agent acts.
    pub by: DeviceId,
    pub since: Revision,
    pub relayed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Life {
    #[default]
    Unborn,
    Live,
    Deleted,
    /// A fork whose history is still being copied.
    Copying,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub id: MessageId,
    pub by: DeviceId,
    pub text: Quote,
    pub extras: Extras,
    pub blocked: Option<Block>,
    /// The time that the message waits for, until that has come.
    pub at: Option<Time>,
    /// Sent with Send now.
    pub urgent: bool,
    /// The message was sent, or last edited or promoted, through a hub.
    relayed: bool,
}

/// Whether the next launch resumes the session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Resumption {
    #[default]
    Expected,
    /// The last attempt failed, and the next launch tries again.
    Failed,
    Abandoned,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub message: MessageId,
    /// The outcome that the turn will have, once it has been told to stop.
    pub stopping: Option<Outcome>,
    denied: bool,
    /// The agent began the turn without a prompt.
    reopened: bool,
    steerable: bool,
    relayed: bool,
    /// The turn's message, kept until the first tool call. Until then it can safely return to the queue.
    returnable: Option<Queued>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenAsk {
    pub ask: Ask,
    pub opened: Revision,
    pub mark: Option<AskMark>,
}

/// The agent process. `launch` is the revision that launched it, which distinguishes its reports from those
/// of an older process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Process {
    #[default]
    Off,
    Starting {
        launch: Revision,
    },
    Ready {
        launch: Revision,
        session: String,
    },
}

/// A reference to a long list that the agent repeats at every launch, so that the list is stored only once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub revision: Revision,
    digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Writable {
    order: Order,
    head: Head,
    /// The length so far of each `Part`, in bytes.
    lengths: [u64; 2],
}

impl Conversation {
    pub fn status(&self) -> Status {
        match self.ending {
            _ if !self.asks.is_empty() => Status::Asking,
            _ if self.turn.is_some() => Status::Running,
            _ if self.next().is_some() => Status::Starting,
            Some((Outcome::Stopped, _)) => Status::Stopped,
            Some((Outcome::Failed, _)) => Status::Failed,
            Some((Outcome::RateLimited, _)) => Status::RateLimited,
            Some((Outcome::Interrupted, _)) => Status::Interrupted,
            Some((Outcome::Completed | Outcome::Superseded | Outcome::Denied, _)) | None => Status::Idle,
        }
    }

    /// Whether a turn is running or about to start. Unlike the status, this ignores asks.
    pub fn is_working(&self) -> bool {
        self.turn.is_some() || self.next().is_some()
    }

    /// The time since which a running turn has shown no progress. It is `None` while a tool call or an ask
    /// explains the silence.
    pub fn quiet_since(&self) -> Option<Time> {
        let waits = self.open_tools().next().is_some() || self.waits_for_answer();
        (self.turn.is_some() && !waits).then_some(self.progressed)
    }

    fn waits_for_answer(&self) -> bool {
        self.asks.iter().any(|open| open.mark != Some(AskMark::Lasting))
    }

    fn open_tools(&self) -> impl Iterator<Item = (Order, &Tool)> {
        self.writable.iter().filter_map(|record| match &record.head {
            Head::Tool(tool) if tool.status.is_open() => Some((record.order, tool)),
            _ => None,
        })
    }

    /// The message that gets the lease next.
    fn next(&self) -> Option<&Queued> {
        self.queue.iter().find(|message| message.is_ready())
    }

    /// Saturates, because an edited export can hold any number.
    fn next_order(&self) -> Order {
        self.records.saturating_add(1)
    }

    /// The revision that launched the agent process, if there is one.
    pub fn launch(&self) -> Option<Revision> {
        match self.process {
            Process::Off => None,
            Process::Starting { launch } | Process::Ready { launch, .. } => Some(launch),
        }
    }
}

impl Machine for Conversation {
    const KIND: Kind = Kind::Conversation;
    type Command = Command;
    type Event = Event;
    type Rejection = Rejection;

    fn decide(it: &mut Draft<Self>, command: Command) -> Result<(), Rejection> {
        match command {
            Command::Create { workspace, agent, choices, parent } if it.life == Life::Unborn => {
                it.emit(Event::ConversationCreated { workspace, agent, choices });
                parent.inspect(|&parent| it.emit(Event::ParentNamed { parent }));
            }
            Command::Create { .. } => return Err(Rejection::AlreadyExists),
            Command::Fork(step) => it.take_fork_step(step)?,
            Command::Delete if it.life == Life::Copying => {
                it.emit(Event::ConversationDeleted { through: it.revision() })
            }
            _ if it.life != Life::Live => return Err(Rejection::NoSuchConversation),

            Command::Rename { title } if title.trim().is_empty() => return Err(Rejection::Empty),
            Command::Rename { title } => {
                it.emit(Event::ConversationRenamed { title: label(&title, MAX_TITLE) })
            }
            Command::Archive { archived } => it.archive(archived)?,
            Command::See { through } => it.see(through),
            Command::Delete => it.emit(Event::ConversationDeleted { through: it.revision() }),
            Command::DeleteRecord { order, retitle } => it.delete_record(order, retitle)?,
            Command::Adopt { session, title } => it.adopt(session, &title),
            Command::Import { head, input, text, message, data } => {
                it.import(head, &input, &text, message, data)?
            }

            Command::Attach { id, name, mime, data } => it.attach(id, &name, &mime, data)?,
            Command::Send { id, by, text, extras, now } => it.send(id, by, text, extras, now)?,
            Command::SendLater { id, by, text, extras, when } => {
                it.send(id, by, text, extras, false)?;
                it.postpone(id, when)?;
            }
            Command::SendWithFiles { files, send } => {
                for (Attachment { id, name, mime, .. }, data) in files {
                    it.attach(id, &name, &mime, data)?;
                }
                return Self::decide(it, *send);
            }
            Command::Postpone { id, when } => it.postpone(id, when)?,
            Command::Release { id } => it.release(id),
            Command::ContinueLater { id, by, text, when } => it.continue_later(id, by, text, when)?,
            Command::DecideContinuation { id, at } => it.decide_continuation(id, at),
            Command::Edit { id, by, text, mentions } => it.edit(id, by, text, mentions)?,
            Command::Unqueue { id } => it.unqueue(id)?,
            Command::SendNow { id, stop } => it.send_now(id, stop)?,
            Command::Resume => it.resume(),
            Command::SignedIn => it.signed_in(),
            Command::StartAfresh => it.start_afresh()?,
            Command::Cancel => it.cancel(),
            Command::Dismiss => it.end_agent_and_work(Outcome::Stopped, ""),
            Command::Disown { device } => it.revoke_device(device),
            Command::Sever => it.sever(),
            Command::Answer { ask, answer } => it.answer(ask, answer)?,
            Command::Raise { .. } if it.turn.is_none() => return Err(Rejection::NoTurn),
            Command::Raise { ask, .. }
                if ask.kind == AskKind::Hand && it.asks.iter().any(|open| open.ask.kind == ask.kind) => {}
            Command::Raise { ask, detail } => it.open_ask(ask, detail, None),

            Command::Delegate { by } => it.delegate(by)?,
            Command::StartChild { child, gone } => it.start_child(child, gone)?,

            Command::RecordStart { turn, snapshot } => it.record_start(turn, snapshot),
            Command::RecordEnd { turn, end } => it.record_end(turn, end),
            Command::RecordOverlap { turn } => it.record_overlap(turn),
            Command::MentionUndos { turn } => it.mention_undos(turn),
            Command::BeginUndo { undo } => it.begin_undo(undo)?,
            Command::EndUndo { number, applied, text } => it.end_undo(number, applied, &text),

            Command::Wake if it.process == Process::Off => it.emit(Event::AgentLaunched),
            Command::Wake => {}
            Command::Choose { setting, value } => it.emit(Event::SettingChosen { setting, value }),
            Command::Report { launch, report } if it.driver() == Some(launch) => it.apply_report(report),
            Command::Report { .. } => {}
            Command::Recover => it.recover(),
            Command::Interrupt => it.end_agent_and_work(Outcome::Interrupted, ""),
            Command::Restore => {
                it.block(Block::Restored, |message| message.blocked != Some(Block::Revoked));
                it.end_agent_and_work(Outcome::Interrupted, "");
                it.delegate(None)?;
                it.abandon_continuation();
                it.abandon_history();
            }
        }
        it.advance();
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: Stamp) {
        self.apply(event, stamp);
    }

    /// A turn, an ask and a message that can start all imply a process. A conversation that may continue
    /// after a usage limit has nothing to recover, but its actor must be loaded to decide that. The same
    /// goes for a pending snapshot or undo.
    fn recovery(&self) -> Option<Command> {
        (self.launch().is_some() || self.may_continue() || self.history.is_pending())
            .then_some(Command::Recover)
    }

    /// A message's id is the id of the command that sent it.
    fn active_command(&self, _: StreamId) -> Option<CommandId> {
        let message = self.turn.as_ref().map(|turn| turn.message).or(self.next().map(|next| next.id));
        message.map(|id| CommandId(id.0))
    }

    fn erases(event: &Event) -> bool {
        matches!(event, Event::ConversationDeleted { .. })
    }

    fn on_restore() -> Option<Command> {
        Some(Command::Restore)
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        self.fork_deadline().or_else(|| self.timed_deadline())
    }
}

impl Draft<Conversation> {
    fn archive(&mut self, archived: bool) -> Result<(), Rejection> {
        if archived {
            self.check_idle()?;
            self.drop_continuation();
            self.end_agent();
        }
        self.emit(Event::ConversationArchived { archived });
        Ok(())
    }

    fn adopt(&mut self, session: String, title: &str) {
        self.emit(Event::SessionAdopted { session });
        if !title.trim().is_empty() {
            self.emit(Event::ConversationRenamed { title: label(title, MAX_TITLE) });
        }
    }

    fn check_idle(&self) -> Result<(), Rejection> {
        if self.status().is_busy() || !self.asks.is_empty() { Err(Rejection::Busy) } else { Ok(()) }
    }
}
