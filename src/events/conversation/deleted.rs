//! Finds every copy of a deleted record's content in a conversation's events, and hides it in the events
//! and past states that are shown or exported.
//!
//! Besides a record's own events, the copies are the queued message that became a prompt, its attachments,
//! the title made from it, the ask that belongs to a tool call or an answer, and the reason that a notice gives.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::*;
use crate::events::{AskId, AttachmentId, Data};

/// Shown in place of a hidden text.
pub const DELETED: &str = "[deleted]";

/// What to hide in one conversation.
#[derive(Default)]
pub struct Deleted {
    orders: BTreeSet<Order>,
    /// The revision of the last deletion. Nothing after it is a copy.
    through: Revision,
    messages: HashSet<MessageId>,
    attachments: HashSet<AttachmentId>,
    asks: HashSet<AskId>,
    /// Titles made from deleted prompts, and the texts of deleted notices.
    phrases: HashSet<String>,
    /// The title that the first remaining prompt gives.
    remaining_title: String,
}

/// Builds a [`Deleted`] from a conversation's events, which it must be given in order.
#[derive(Default)]
pub struct CopyFinder {
    found: Deleted,
    queued: HashMap<MessageId, Prompt>,
    /// What remaining records also hold, and so stays visible.
    kept_phrases: HashSet<String>,
    kept_attachments: HashSet<AttachmentId>,
    /// The titles of the deleted tool calls that are in progress.
    open_tools: BTreeMap<Order, String>,
    last_closed_ask: Option<AskId>,
    /// The last record that was opened, until its first text is written.
    opened: Option<(Order, Head)>,
}

#[derive(Default)]
struct Prompt {
    /// One for each version of its text, the latest last.
    titles: Vec<String>,
    attachments: Vec<AttachmentId>,
}

impl CopyFinder {
    pub fn new(orders: BTreeSet<Order>, through: Revision) -> Self {
        Self { found: Deleted { orders, through, ..Deleted::default() }, ..Self::default() }
    }

    pub fn observe(&mut self, event: Event) {
        let deleted = event.record().is_some_and(|order| self.found.orders.contains(&order));
        match event {
            Event::MessageAccepted { id, text, extras, .. } => {
                let attachments = extras.attachments.iter().map(|file| file.id).collect();
                self.queued.insert(id, Prompt { titles: vec![label(&text, FIRST_TITLE)], attachments });
            }
            Event::MessageEdited { id, text, .. } => {
                self.queued.entry(id).or_default().titles.push(label(&text, FIRST_TITLE));
            }
            Event::MessageUnqueued { id } => drop(self.queued.remove(&id)),
            Event::TurnStarted { message, .. } => {
                let prompt = self.queued.remove(&message).unwrap_or_default();
                self.found.messages.extend(deleted.then_some(message));
                self.note_prompt(prompt, deleted);
                self.open_tools.clear();
            }
            Event::RecordOpened { order, head: Head::Tool(tool) }
            | Event::RecordRevised { order, head: Head::Tool(tool) } => {
                self.open_tools.remove(&order);
                self.open_tools.extend((deleted && tool.status.is_open()).then_some((order, tool.title)));
            }
            Event::RecordOpened { head: Head::Answer { .. }, .. } if deleted => {
                self.found.asks.extend(self.last_closed_ask);
            }
            Event::RecordOpened { order, head } => self.opened = Some((order, head)),
            Event::TextWritten { order, text, .. } => match self.opened.take_if(|it| it.0 == order) {
                Some((_, Head::User { .. })) => {
                    let imported = Prompt { titles: vec![label(&text, FIRST_TITLE)], ..Prompt::default() };
                    self.note_prompt(imported, deleted);
                }
                Some((_, Head::Notice(_))) if deleted => drop(self.found.phrases.insert(text)),
                Some((_, Head::Notice(_))) => drop(self.kept_phrases.insert(text)),
                _ => {}
            },
            // A permission has the title of its tool call. Any other ask comes from a call in progress.
            Event::AskOpened { ask, .. } => {
                let raised_by = |title: &String| ask.kind != AskKind::Permission || *title == ask.title;
                self.found.asks.extend(self.open_tools.values().any(raised_by).then_some(ask.id));
            }
            Event::AskClosed { id, .. } => self.last_closed_ask = Some(id),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Deleted {
        self.kept_attachments.extend(self.queued.into_values().flat_map(|prompt| prompt.attachments));
        self.found.attachments.retain(|id| !self.kept_attachments.contains(id));
        self.found.phrases.retain(|phrase| !phrase.is_empty() && !self.kept_phrases.contains(phrase));
        self.found
    }

    fn note_prompt(&mut self, Prompt { mut titles, attachments }: Prompt, deleted: bool) {
        if deleted {
            self.found.phrases.extend(titles);
            self.found.attachments.extend(attachments);
            return;
        }
        let title = titles.pop().unwrap_or_default();
        if self.found.remaining_title.is_empty() {
            self.found.remaining_title.clone_from(&title);
        }
        self.kept_phrases.insert(title);
        self.kept_attachments.extend(attachments);
    }
}

impl Deleted {
    /// Whether the event or the state at `revision` may hold something to hide.
    pub fn affects(&self, revision: Revision) -> bool {
        revision < self.through
    }

    pub fn has_attachment(&self, id: AttachmentId) -> bool {
        self.attachments.contains(&id)
    }

    /// The replacement for a title that was made from a deleted prompt.
    pub fn retitle(&self, title: String) -> Option<Retitle> {
        self.phrases.contains(&title).then(|| Retitle { from: title, to: self.remaining_title.clone() })
    }

    /// Lengths and offsets are changed to match, so that an export can still be replayed and restored.
    pub fn hide_in_event(&self, event: &mut Event) {
        let own = event.record().is_some_and(|order| self.orders.contains(&order));
        match event {
            Event::ConversationRenamed { title: phrase }
            | Event::TurnEnded { detail: phrase, .. }
            | Event::LaunchAbandoned { detail: phrase, .. } => self.hide_phrase(phrase),
            Event::AttachmentAdded { attachment, data } if self.has_attachment(attachment.id) => {
                hide_attachment(attachment);
                *data = Data(Default::default());
            }
            Event::MessageAccepted { id, text, extras, .. } if self.messages.contains(id) => {
                *text = DELETED.into();
                hide_extras(extras);
            }
            Event::MessageEdited { id, text, .. } if self.messages.contains(id) => *text = DELETED.into(),
            Event::TurnStarted { text, extras, .. } if own => {
                text.length = DELETED.len() as u64;
                hide_extras(extras);
            }
            Event::RecordOpened { head, .. } | Event::RecordRevised { head, .. } if own => hide_head(head),
            Event::TextWritten { offset, text, .. } if own => {
                *offset = 0;
                *text = DELETED.into();
            }
            Event::AskOpened { ask, detail } if self.asks.contains(&ask.id) => {
                hide_ask(ask);
                *detail = DELETED.into();
            }
            Event::AskClosed { id, values, .. } if self.asks.contains(id) => values.clear(),
            _ => {}
        }
    }

    pub fn hide_in_state(&self, state: &mut Conversation) {
        self.hide_phrase(&mut state.title);
        if let Some((_, detail)) = &mut state.ending {
            self.hide_phrase(detail);
        }
        for message in state.queue.iter_mut().filter(|message| self.messages.contains(&message.id)) {
            hide_extras(&mut message.extras);
        }
        for open in state.asks.iter_mut().filter(|open| self.asks.contains(&open.ask.id)) {
            hide_ask(&mut open.ask);
        }
        for record in state.writable.iter_mut().filter(|record| self.orders.contains(&record.order)) {
            hide_head(&mut record.head);
        }
    }

    fn hide_phrase(&self, phrase: &mut String) {
        if self.phrases.contains(phrase) {
            *phrase = DELETED.into();
        }
    }
}

fn hide_head(head: &mut Head) {
    match head {
        Head::User { extras, .. } => hide_extras(extras),
        Head::Tool(Tool { title, .. }) | Head::Answer { title, .. } => *title = DELETED.into(),
        Head::Plan { steps } => steps.clear(),
        Head::Agent | Head::Thought | Head::Notice(_) => {}
    }
}

fn hide_extras(extras: &mut Extras) {
    extras.attachments.iter_mut().for_each(hide_attachment);
    extras.mentions.clear();
}

fn hide_attachment(attachment: &mut Attachment) {
    attachment.name = DELETED.into();
    attachment.size = 0;
}

/// An option's name can quote the command, as in "Always allow `npm test`".
fn hide_ask(ask: &mut Ask) {
    ask.title = DELETED.into();
    ask.fields.clear();
    for option in &mut ask.options {
        option.name = option.effect.to_string();
    }
}
