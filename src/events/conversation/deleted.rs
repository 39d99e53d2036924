//! Finds every copy of a deleted record's content in a conversation's events, and hides it in the events
//! and past states that are shown or exported.
//!
//! Besides a record's own events, the copies are the queued message that became a prompt, its attachments,
//! the title made from it, the ask that belongs to a tool call or an answer, and the reason that a notice
//! gives.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::*;
use crate::events::{AskId, AttachmentId, Data};

/// Shown in place of a hidden text.
pub const DELETED: &str = "[deleted]";

/// The content to hide in one conversation.
#[derive(Default)]
pub struct Deleted {
    orders: BTreeSet<Order>,
    /// The revision of the last deletion. Nothing after it is a copy.
    through: Revision,
    /// Messages whose extras are hidden, and the revisions of their hidden texts.
    messages: HashSet<MessageId>,
    texts: HashSet<Revision>,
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
    /// The state so far. A message that a signed-out agent refused is both a record and back in the queue.
    state: Conversation,
    /// The title that each version of a message's text would give, by the revision of that version.
    versions: HashMap<MessageId, BTreeMap<Revision, String>>,
    /// Content that remaining records and queued messages also hold, and that therefore stays visible.
    kept_messages: HashSet<MessageId>,
    kept_texts: HashSet<Revision>,
    kept_phrases: HashSet<String>,
    kept_attachments: HashSet<AttachmentId>,
    /// The titles of the deleted tool calls that are in progress.
    open_tools: BTreeMap<Order, String>,
    last_closed_ask: Option<AskId>,
    /// The last record that was given a head, until its next text is written.
    opened: Option<(Order, Head)>,
}

impl CopyFinder {
    pub fn new(orders: BTreeSet<Order>, through: Revision) -> Self {
        Self { found: Deleted { orders, through, ..Deleted::default() }, ..Self::default() }
    }

    pub fn observe(&mut self, event: Event, stamp: Stamp) {
        self.state.apply(&event, stamp);
        let deleted = event.record().is_some_and(|order| self.found.orders.contains(&order));
        match event {
            Event::MessageAccepted { id, text, .. } | Event::MessageEdited { id, text, .. } => {
                self.versions.entry(id).or_default().insert(stamp.revision, label(&text, FIRST_TITLE));
            }
            Event::TurnStarted { message, extras, .. } | Event::TurnSteered { message, extras, .. }
                if deleted =>
            {
                self.hide_message(message, &extras);
            }
            Event::TurnStarted { message, text, extras, .. }
            | Event::TurnSteered { message, text, extras, .. } => {
                let title = self.keep_message(message, text, &extras);
                self.offer_title(title);
            }
            Event::TurnEnded { .. } => self.open_tools.clear(),
            // An agent makes its title from the prompts so far.
            Event::TitleSuggested { title } if !self.found.messages.is_empty() => {
                self.found.phrases.insert(title);
            }
            Event::RecordOpened { head: Head::File(file), .. } if deleted => {
                self.found.attachments.insert(file.id);
            }
            Event::RecordOpened { order, head: Head::Tool(tool) }
            | Event::RecordRevised { order, head: Head::Tool(tool) } => {
                self.open_tools.remove(&order);
                self.open_tools.extend((deleted && tool.status.is_open()).then_some((order, tool.title)));
            }
            Event::RecordOpened { head: Head::Answer { .. }, .. } if deleted => {
                self.found.asks.extend(self.last_closed_ask);
            }
            // A prompt that was copied into a fork.
            Event::RecordOpened { order, head: Head::User { message, extras } } => {
                let files = if deleted { &mut self.found.attachments } else { &mut self.kept_attachments };
                files.extend(extras.attachments.iter().map(|file| file.id));
                self.opened = Some((order, Head::User { message, extras }));
            }
            Event::RecordOpened { order, head } | Event::RecordRevised { order, head } => {
                self.opened = Some((order, head))
            }
            Event::TextWritten { order, text, .. } => match self.opened.take_if(|it| it.0 == order) {
                Some((_, Head::User { message, .. })) if deleted => {
                    self.found.messages.insert(message);
                    self.found.phrases.insert(label(&text, FIRST_TITLE));
                }
                Some((_, Head::User { .. })) => {
                    let title = label(&text, FIRST_TITLE);
                    self.kept_phrases.insert(title.clone());
                    self.offer_title(title);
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
        for queued in std::mem::take(&mut self.state.queue) {
            self.keep_message(queued.id, queued.text, &queued.extras);
        }
        self.found.messages.retain(|id| !self.kept_messages.contains(id));
        self.found.texts.retain(|revision| !self.kept_texts.contains(revision));
        self.found.attachments.retain(|id| !self.kept_attachments.contains(id));
        self.found.phrases.retain(|phrase| !phrase.is_empty() && !self.kept_phrases.contains(phrase));
        self.found
    }

    fn hide_message(&mut self, id: MessageId, extras: &Extras) {
        self.found.messages.insert(id);
        self.found.attachments.extend(extras.attachments.iter().map(|file| file.id));
        for (revision, title) in self.versions.get(&id).into_iter().flatten() {
            self.found.texts.insert(*revision);
            self.found.phrases.insert(title.clone());
        }
    }

    /// Returns the title that the message would give.
    fn keep_message(&mut self, id: MessageId, text: Quote, extras: &Extras) -> String {
        let title =
            self.versions.get(&id).and_then(|all| all.get(&text.revision)).cloned().unwrap_or_default();
        self.kept_messages.insert(id);
        self.kept_texts.insert(text.revision);
        self.kept_phrases.insert(title.clone());
        self.kept_attachments.extend(extras.attachments.iter().map(|file| file.id));
        title
    }

    fn offer_title(&mut self, title: String) {
        if self.found.remaining_title.is_empty() {
            self.found.remaining_title = title;
        }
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
    pub fn hide_in_event(&self, event: &mut Event, revision: Revision) {
        if let Event::MessageAccepted { text, .. } | Event::MessageEdited { text, .. } = event
            && self.texts.contains(&revision)
        {
            *text = DELETED.into();
        }
        let own = event.record().is_some_and(|order| self.orders.contains(&order));
        match event {
            Event::ConversationRenamed { title: phrase }
            | Event::TitleSuggested { title: phrase }
            | Event::TurnEnded { detail: phrase, .. }
            | Event::LaunchAbandoned { detail: phrase, .. } => self.hide_phrase(phrase),
            Event::AttachmentAdded { attachment, data } if self.has_attachment(attachment.id) => {
                hide_attachment(attachment);
                *data = Data(Default::default());
            }
            Event::MessageAccepted { id, extras, .. } if self.messages.contains(id) => hide_extras(extras),
            Event::MentionsEdited { id, paths } if self.messages.contains(id) => paths.clear(),
            Event::TurnStarted { text, extras, .. } | Event::TurnSteered { text, extras, .. } if own => {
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

    /// As [`hide_in_event`](Self::hide_in_event), for rewriting the log, after which a fold must still give
    /// the present title. So a prompt keeps the title that it gives if that is empty, or a remaining prompt's
    /// too.
    pub fn erase_in_event(&self, event: &mut Event, revision: Revision) {
        let title = match event {
            Event::MessageAccepted { text, .. } if self.texts.contains(&revision) => {
                Some(label(text, FIRST_TITLE))
            }
            _ => None,
        };
        self.hide_in_event(event, revision);
        if let Event::MessageAccepted { text, .. } = event
            && let Some(title) = title.filter(|title| !self.phrases.contains(title))
        {
            *text = title;
        }
    }

    pub fn hide_in_state(&self, state: &mut Conversation) {
        self.hide_phrase(&mut state.title);
        if let Some((_, detail)) = &mut state.ending {
            self.hide_phrase(detail);
        }
        let running = state.turn.as_mut().and_then(|turn| turn.returnable.as_mut());
        for message in state
            .queue
            .iter_mut()
            .chain(running)
            .chain(&mut state.limits.refused)
            .filter(|message| self.messages.contains(&message.id))
        {
            hide_extras(&mut message.extras);
        }
        for open in state.asks.iter_mut().filter(|open| self.asks.contains(&open.ask.id)) {
            hide_ask(&mut open.ask);
        }
        state.excerpt.take_if(|excerpt| self.orders.contains(&excerpt.order));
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
        Head::File(attachment) => hide_attachment(attachment),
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

#[test]
fn a_message_that_went_back_to_the_queue_keeps_only_its_present_text() {
    let (id, by) = Default::default();
    let accepted =
        |text: &str| Event::MessageAccepted { id, by, text: text.into(), extras: Extras::default() };
    let text = Quote { revision: 1, length: 6 };
    let refused = [
        accepted("secret"),
        Event::TurnStarted { message: id, order: 1, text, extras: Extras::default() },
        Event::AgentSignedOut,
    ];
    for (then, shown) in [
        (Event::ConversationSeen, "secret"),
        (Event::MessageEdited { id, by, text: "public".into() }, DELETED),
        (Event::MessageUnqueued { id }, DELETED),
    ] {
        let mut finder = CopyFinder::new([1].into(), 5);
        for (event, revision) in refused.iter().cloned().chain([then]).zip(1..) {
            finder.observe(event, Stamp { revision, ..Stamp::default() });
        }
        let mut first = accepted("secret");
        finder.finish().hide_in_event(&mut first, 1);
        assert_eq!(first, accepted(shown));
    }
}
