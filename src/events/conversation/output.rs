//! Turns what an agent produces into records.

use super::*;
use crate::events::Data;

/// Longer text is stored in pieces, so that reading part of a record never loads all of it.
const MAX_PIECE: usize = 256 << 10;
/// Past this many calls that an agent has left open, the oldest is closed.
const MAX_OPEN_TOOLS: usize = 256;

impl Draft<Conversation> {
    pub(super) fn record_output(&mut self, outputs: Vec<Output>) {
        let mut fresh = false;
        let mut message = None;
        for output in outputs {
            match output {
                Output::Said(text) => {
                    self.stream_text(Head::Agent, &text, std::mem::take(&mut fresh), message.take())
                }
                Output::Thought(text) => {
                    self.stream_text(Head::Thought, &text, std::mem::take(&mut fresh), message.take())
                }
                Output::Notice(notice, text) => self.notice(notice, &text),
                Output::Break => fresh = true,
                Output::Message(id) => message = Some(id),
                Output::Recast(notice) => {
                    if let Some(order) = self.last_record(&Head::Agent) {
                        self.emit(Event::RecordRevised { order, head: Head::Notice(notice) });
                    }
                }
                Output::File(attachment, data) => {
                    self.emit(Event::AttachmentAdded { attachment: attachment.clone(), data });
                    self.add_record(Head::File(attachment), "");
                }
                Output::Title(title) => self.suggest_title(title),
                Output::LimitResets(resets) if self.limit_resets == resets => {}
                Output::LimitResets(resets) => self.emit(Event::LimitReported { resets }),
                Output::Allowance(allowance) => self.report_allowance(allowance),
                Output::Tool { tool, new, input, output } => self.tool(tool, new, input, output),
                Output::Nested { call, parent } => self.nest(&call, &parent),
                Output::Plan(steps) => {
                    self.upsert_record(
                        Head::Plan { steps },
                        self.writable(|head| matches!(head, Head::Plan { .. })),
                    );
                }
                Output::Settings { settings, choices } => {
                    if !self.settings.is_some_and(|offer| offer.is(&settings)) {
                        self.emit(Event::SettingsOffered { settings });
                    }
                    if self.choices != choices {
                        self.emit(Event::SettingsReported { choices });
                    }
                }
                Output::Commands(commands) if self.commands.is_some_and(|offer| offer.is(&commands)) => {}
                Output::Commands(commands) => self.emit(Event::CommandsOffered { commands }),
                Output::Usage(usage) if self.usage.as_ref() == Some(&usage) => {}
                Output::Usage(usage) => self.emit(Event::UsageReported { usage }),
            }
        }
    }

    /// Adds an imported record. A running agent is ended, because its context lacks that record.
    pub(super) fn import(
        &mut self,
        head: Head,
        input: &str,
        text: &str,
        message: Option<String>,
        data: Option<Data>,
    ) -> Result<(), Rejection> {
        self.check_idle()?;
        self.end_agent();
        if let (Head::File(attachment), Some(data)) = (&head, data) {
            self.emit(Event::AttachmentAdded { attachment: attachment.clone(), data });
        }
        let order = self.add_message(head, text, message);
        self.append(order, Part::Input, input);
        Ok(())
    }

    /// A record of the running turn cannot be deleted, because the agent may still write to it.
    pub(super) fn delete_record(&mut self, order: Order, retitle: Option<Retitle>) -> Result<(), Rejection> {
        if !(1..=self.records).contains(&order) {
            return Err(Rejection::NoSuchRecord);
        }
        if self.turn.is_some() && order >= self.prompt {
            return Err(Rejection::Busy);
        }
        if let Some(Retitle { to, .. }) = retitle.filter(|retitle| retitle.from == self.title) {
            self.emit(Event::ConversationRenamed { title: to });
        }
        self.emit(Event::RecordDeleted { order });
        Ok(())
    }

    pub(super) fn notice(&mut self, notice: Notice, detail: &str) {
        let usual = match notice {
            Notice::Stopped => "Stopped.",
            Notice::Superseded => "Stopped for a newer message.",
            Notice::HubRevoked => {
                "The hub revoked this host, so the work that was started through it was stopped."
            }
            Notice::Failed => "The agent failed.",
            Notice::RateLimited => "The agent is rate limited.",
            Notice::Interrupted => {
                "This turn was interrupted when the host went down, and was not run again."
            }
            Notice::Garbled => "The agent printed something that is not ACP.",
            Notice::Warning => "Something that was asked for could not be done.",
            Notice::ContextLost => {
                "The agent could not resume its context. It starts afresh, with a recap of the turns above."
            }
            Notice::ContextCleared => "The agent cleared its context, and does not remember the turns above.",
            Notice::GaveUp => "The host has stopped trying to continue after the usage limit.",
            Notice::Undone => "A turn was undone.",
            Notice::Info => "The agent sent a notice.",
            Notice::Forked => "Forked here. The agent has its own full copy of the context above.",
            Notice::ForkedWithRecap => {
                "Forked here. The agent starts a new session, with a recap of the turns above."
            }
        };
        let text = if detail.is_empty() { usual } else { detail };
        // A reply that was recast as this turn's failure is written over, so that the reason is shown once.
        let ends_turn = self.turn.is_some() && matches!(notice, Notice::Failed | Notice::RateLimited);
        match self.last_record(&Head::Notice(notice)).filter(|_| ends_turn) {
            Some(order) => self.write(order, Part::Text, 0, text),
            None => drop(self.add_record(Head::Notice(notice), text)),
        }
    }

    /// A title that only repeats more of the first prompt is no improvement.
    fn suggest_title(&mut self, title: String) {
        let repeats = self.title.strip_suffix('…').is_some_and(|start| title.starts_with(start));
        if !self.title_is_fixed && !repeats && title != self.title {
            self.emit(Event::TitleSuggested { title });
        }
    }

    pub(super) fn add_record(&mut self, head: Head, text: &str) -> Order {
        self.add_message(head, text, None)
    }

    fn add_message(&mut self, head: Head, text: &str, id: Option<String>) -> Order {
        let order = self.next_order();
        self.emit(Event::RecordOpened { order, head });
        if let Some(id) = id {
            self.emit(Event::RecordIdentified { order, id });
        }
        self.append(order, Part::Text, text);
        order
    }

    /// Not every agent closes its calls when a turn ends early.
    pub(super) fn close_tools(&mut self) {
        self.close_tools_beyond(0);
    }

    fn close_tools_beyond(&mut self, kept: usize) {
        let open: Vec<_> = self.open_tools().map(|(order, tool)| (order, tool.clone())).collect();
        for (order, tool) in open.into_iter().rev().skip(kept) {
            self.emit(Event::RecordRevised {
                order,
                head: Head::Tool(Tool { status: ToolStatus::Cancelled, ..tool }),
            });
        }
    }

    /// Appends to the last record if it has the same head, and otherwise opens a new one.
    fn stream_text(&mut self, head: Head, text: &str, fresh: bool, message: Option<String>) {
        match self.last_record(&head) {
            Some(order) if !fresh => self.append(order, Part::Text, text),
            _ if text.is_empty() => {}
            _ => drop(self.add_message(head, text, message)),
        }
    }

    /// The transcript's last record, if it has this head and is writable.
    fn last_record(&self, head: &Head) -> Option<Order> {
        self.writable
            .last()
            .filter(|last| last.order == self.records && last.head == *head)
            .map(|last| last.order)
    }

    fn tool(&mut self, tool: Tool, new: bool, input: Option<Write>, output: Option<Write>) {
        let known = self.writable_call(&tool.call);
        // An update to a call from a finished turn has no writable record, and is dropped.
        if !new && known.is_none() {
            return;
        }
        let order = self.upsert_record(Head::Tool(tool), known.filter(|_| !new));
        for (part, write) in [(Part::Input, input), (Part::Text, output)] {
            match write {
                Some(Write::Append(text)) => self.append(order, part, &text),
                Some(Write::Replace(text)) if text.is_empty() => {}
                Some(Write::Replace(text)) => self.write(order, part, 0, &text),
                None => {}
            }
        }
        self.close_tools_beyond(MAX_OPEN_TOOLS);
    }

    fn nest(&mut self, call: &str, parent: &str) {
        let orders = self.writable_call(call).zip(self.writable_call(parent));
        if let Some((order, parent)) = orders.filter(|(order, parent)| parent < order) {
            self.emit(Event::RecordNested { order, parent });
        }
    }

    fn writable_call(&self, call: &str) -> Option<Order> {
        self.writable(|head| matches!(head, Head::Tool(known) if known.call == call))
    }

    fn writable(&self, wanted: impl Fn(&Head) -> bool) -> Option<Order> {
        self.writable.iter().rfind(|record| wanted(&record.head)).map(|record| record.order)
    }

    /// Gives `head` to a writable record, or else to a new one.
    fn upsert_record(&mut self, head: Head, order: Option<Order>) -> Order {
        let Some(order) = order else { return self.add_record(head, "") };
        if self.writable(|known| *known == head) != Some(order) {
            self.emit(Event::RecordRevised { order, head });
        }
        order
    }

    fn append(&mut self, order: Order, part: Part, text: &str) {
        let record = self.writable.iter().find(|record| record.order == order);
        self.write(order, part, record.map_or(0, |record| record.lengths[part as usize]), text);
    }

    pub(super) fn write(&mut self, order: Order, part: Part, mut offset: u64, mut text: &str) {
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(MAX_PIECE));
            self.emit(Event::TextWritten { order, part, offset, text: piece.into() });
            offset = offset.saturating_add(piece.len() as u64);
            text = rest;
        }
    }
}
