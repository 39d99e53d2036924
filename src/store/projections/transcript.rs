//! Puts together a conversation's records, pages and live updates. All can be read as of any revision, except
//! that a deleted record is a marker at every revision.

use super::{
    keys::{self, Table},
    outline::Outline,
    turns::PromptFacts,
};
use crate::{
    events::{ConversationId, Revision, Time, conversation::*, label},
    protocol::transcript::*,
    store::{Result, View},
};

/// A page's bytes, less what the reply wraps its records in.
const BUDGET: usize = PAGE_BYTES - 256;
/// The room that each prompt sets aside in a page, for the ending of its turn.
const ENDING_BYTES: usize = 200;
/// How much of a cut record's budget goes to its input.
const INPUT_SHARE: usize = 16 << 10;
/// A tool's output is pushed live up to this length, and past it fetched only on demand.
const LIVE_OUTPUT: u64 = 64 << 10;
pub const MAX_SLICE: usize = 512 << 10;
/// Past this many events, loading the last page is cheaper than catching up.
const MAX_LAG: Revision = 10_000;
/// The text of a record of which no event is left.
const LOST_RECORD: &str = "This record was lost, because the host's log was damaged.";

pub struct Transcript<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) id: ConversationId,
}

/// A feed's place in a transcript.
#[derive(Clone, Copy)]
pub struct Follower {
    id: ConversationId,
    /// The revision that its controller was last told of.
    told: Revision,
    /// The revision that has been read. It is ahead of `told` by the events that changed no record.
    cursor: Revision,
    /// Whether the last read reached the head. `None` before the first read.
    live: Option<bool>,
}

/// Consecutive changes to one record, which travel as one update.
struct Run {
    order: Order,
    first: Revision,
    last: Revision,
    change: Change,
}

enum Change {
    Put,
    Append { offset: u64, text: String },
    Delete,
}

impl View<'_> {
    pub fn transcript(&self, id: ConversationId) -> Transcript<'_> {
        Transcript { view: self, id }
    }
}

impl Transcript<'_> {
    /// Records just `after` an order if that is given, or else just `before` one or at the end.
    pub fn page(
        &self,
        before: Option<Order>,
        after: Option<Order>,
        limit: usize,
        at: Option<Revision>,
    ) -> Result<Page> {
        let revision = self.view.head(self.id.into())?.min(at.unwrap_or(Revision::MAX));
        let last = self.last_order(revision)?;
        let mut orders =
            after.unwrap_or(0).saturating_add(1)..before.unwrap_or(Order::MAX).min(last.saturating_add(1));
        let mut records = Vec::new();
        let mut spent = 0;
        while records.len() < limit.min(PAGE_RECORDS)
            && let Some(order) = if after.is_some() { orders.next() } else { orders.next_back() }
        {
            let record = self.record(order, revision)?;
            spent += json_size(&record) + 1 + ending_room(&record);
            if spent > BUDGET && !records.is_empty() {
                break;
            }
            records.push(record);
        }
        records.sort_by_key(|record| record.order);
        let endings = match records.first().zip(records.last()) {
            Some((from, to)) => self.view.endings_among(self.id, from.order..=to.order, revision)?,
            None => Vec::new(),
        };
        Ok(Page { records, endings, revision, last })
    }

    /// One batch of the updates after revision `after`, and the revision that they lead to.
    pub fn updates(&self, after: Revision) -> Result<(Vec<Update>, Revision)> {
        let events = self.view.events(self.id.into(), after, BUDGET as u64 / 2)?;
        let mut runs: Vec<Run> = Vec::new();
        for recorded in &events {
            let Some(run) = Run::of(recorded.event()?, recorded.revision) else { continue };
            match runs.last_mut() {
                Some(last) if last.order == run.order => last.extend(run),
                _ => runs.push(run),
            }
        }

        let mut updates = Vec::new();
        let mut spent = 0;
        for run in runs {
            let first = run.first;
            let update = self.update(run)?;
            spent += json_size(&update) + 1;
            if let Update::Put { record } = &update {
                spent += ending_room(record);
            }
            if !updates.is_empty() && (spent > BUDGET || updates.len() == PAGE_RECORDS) {
                return Ok((updates, first - 1));
            }
            updates.push(update);
        }
        Ok((updates, events.last().map_or(after, |last| last.revision)))
    }

    /// `None` if the record did not exist at revision `at`, or has been deleted since.
    pub fn slice(&self, order: Order, at: Revision, part: Part, offset: u64) -> Result<Option<Slice>> {
        let outline = self.view.outline(self.id, order, at)?;
        let slice = || {
            Ok(Slice { text: self.read(&outline, part, offset, MAX_SLICE)?, length: outline.length(part) })
        };
        (outline.last > 0 && !outline.deleted).then(slice).transpose()
    }

    /// The start of a record's text, on one line.
    pub fn first_line(&self, order: Order) -> Result<String> {
        let outline = self.view.outline(self.id, order, Revision::MAX)?;
        Ok(label(&self.read(&outline, Part::Text, 0, 4 * FIRST_TITLE)?, FIRST_TITLE))
    }

    /// The record as of revision `at`, cut to fit in a page by itself.
    pub fn record(&self, order: Order, at: Revision) -> Result<TranscriptRecord> {
        let outline = self.view.outline(self.id, order, at)?;
        let (turn, time) = self.beginning(&outline, at)?;
        let is_lost = outline.head == 0 && outline.length(Part::Text) == 0 && !outline.deleted;
        let head =
            self.head(&outline)?.unwrap_or(if is_lost { Head::Notice(Notice::Warning) } else { Head::Agent });
        let id = if let Head::User { message, .. } = head { message.to_string() } else { order.to_string() };
        let mut revision = outline.last;
        let body = match head {
            _ if outline.deleted => Body::Deleted,
            Head::User { message, extras } => {
                let PromptFacts { number, changes, revision: changed } =
                    self.view.prompt_facts(self.id, order, at)?;
                revision = revision.max(changed);
                let changes = changes.map(Box::new);
                Body::User {
                    message,
                    attachments: extras.attachments,
                    mentions: extras.mentions,
                    number,
                    changes,
                }
            }
            Head::Agent => Body::Agent,
            Head::Thought => Body::Thought,
            Head::Tool(Tool { title, kind, status, diff, .. }) => {
                let mut input = self.read(&outline, Part::Input, 0, BUDGET)?;
                let input_length = outline.length(Part::Input);
                let for_text = (outline.length(Part::Text) as usize).saturating_add(1024);
                truncate_for_json(&mut input, BUDGET.saturating_sub(for_text).max(INPUT_SHARE));
                Body::Tool { title, tool: kind, status, input, input_length, diff }
            }
            Head::Plan { steps } => Body::Plan { steps },
            Head::Answer { title, verdict } => Body::Answer { title, verdict },
            Head::Notice(reason) => Body::Notice { reason },
            Head::File(attachment) => Body::File { attachment },
        };
        let length = outline.length(Part::Text);
        let agent_message = outline.agent_message.clone().filter(|_| !outline.deleted);
        let mut record = TranscriptRecord {
            id,
            order,
            revision,
            turn,
            time,
            text: String::new(),
            length,
            agent_message,
            parent: outline.parent.filter(|_| !outline.deleted),
            body,
        };
        if is_lost {
            return Ok(TranscriptRecord {
                text: LOST_RECORD.into(),
                length: LOST_RECORD.len() as u64,
                ..record
            });
        }
        let room = BUDGET.saturating_sub(json_size(&record));
        record.text = self.read(&outline, Part::Text, 0, room)?;
        truncate_for_json(&mut record.text, room);
        Ok(record)
    }

    fn update(&self, Run { order, first, last: revision, change }: Run) -> Result<Update> {
        Ok(match change {
            Change::Put => Update::Put { record: self.record(order, revision)? },
            Change::Delete => Update::Delete { order, revision },
            Change::Append { .. } if self.view.deletion(self.id, order)?.is_some() => {
                Update::Put { record: self.record(order, revision)? }
            }
            Change::Append { offset, mut text } => {
                let length = offset.saturating_add(text.len() as u64);
                let before = self.view.outline(self.id, order, first - 1)?;
                let follows = before.last;
                let withheld = offset >= LIVE_OUTPUT && matches!(self.head(&before)?, Some(Head::Tool(_)));
                truncate_for_json(&mut text, if withheld { 0 } else { BUDGET - 256 });
                Update::Append { order, follows, revision, offset, text, length }
            }
        })
    }

    /// The last record's order, as of revision `at`.
    fn last_order(&self, at: Revision) -> Result<Order> {
        let mut low = 0;
        let mut high = self.highest_order_in(Table::Pieces)?;
        // A binary search, since records are opened in order. It first tries the usual answer, the newest
        // record.
        let mut guess = high;
        while low < high {
            let next = self.view.rows(self.pieces().number(guess)..self.pieces().end()).next().transpose()?;
            if next.map(|(key, _)| keys::last_number(&key)).transpose()?.is_some_and(|opened| opened <= at) {
                low = guess
            } else {
                high = guess - 1
            }
            guess = high - (high - low) / 2;
        }
        Ok(low)
    }

    /// The highest order that any event mentions, even if the event that opened its record was lost.
    pub fn highest_order(&self) -> Result<Order> {
        Ok(self.highest_order_in(Table::Pieces)?.max(self.highest_order_in(Table::Appends)?))
    }

    fn highest_order_in(&self, table: Table) -> Result<Order> {
        let last = self.view.rows(table.at(self.id.into()).all()).next_back().transpose()?;
        last.map_or(Ok(0), |(key, _)| keys::first_number(&key))
    }

    /// A record's turn and time. If the event that opened it was lost, they are those of the record before
    /// it.
    fn beginning(&self, outline: &Outline, at: Revision) -> Result<(Order, Time)> {
        let time = |revision| self.view.recorded(self.id.into(), revision).map(|event| event.time);
        if outline.opened > 0 {
            return Ok((outline.turn, time(outline.opened)?));
        }
        match self.view.rows(self.pieces()..self.pieces().number(outline.order)).next_back().transpose()? {
            Some((key, _)) => {
                let before = self.view.outline(self.id, keys::first_number(&key)?, at)?;
                Ok((before.turn, time(keys::last_number(&key)?)?))
            }
            None => {
                let first = self.view.stream_events(self.id.into(), 0)?.next().transpose()?;
                Ok((0, first.map(|event| event.time).unwrap_or_default()))
            }
        }
    }

    pub(super) fn read(&self, outline: &Outline, part: Part, from: u64, limit: usize) -> Result<String> {
        self.view.read_text(self.id, outline, part, from, limit)
    }

    /// `None` if every event that gave the record a head was lost.
    pub(super) fn head(&self, outline: &Outline) -> Result<Option<Head>> {
        match outline.head {
            0 => Ok(None),
            revision => Ok(self.view.event::<Event>(self.id.into(), revision)?.head()),
        }
    }

    fn pieces(&self) -> keys::Key {
        Table::Pieces.at(self.id.into())
    }
}

fn ending_room(record: &TranscriptRecord) -> usize {
    if let Body::User { .. } = record.body { ENDING_BYTES } else { 0 }
}

impl Follower {
    pub fn new(id: ConversationId, after: Revision) -> Self {
        Self { id, told: after, cursor: after, live: None }
    }

    /// Reads one batch, and returns what to send to the controller.
    pub fn advance(&mut self, view: &View) -> Result<Option<TranscriptEvent>> {
        let head = view.head(self.id.into())?;
        let is_far = head.checked_sub(self.cursor).is_none_or(|lag| lag > MAX_LAG);
        if is_far || view.has_gap_after(self.id.into(), self.cursor)? {
            return Ok(Some(TranscriptEvent::Reset));
        }
        let (updates, revision) = view.transcript(self.id).updates(self.cursor)?;
        let endings = view.endings_between(self.id, self.cursor, revision)?;
        let live = revision == head;
        self.cursor = revision;
        if self.live.replace(live) == Some(live) && updates.is_empty() && endings.is_empty() {
            return Ok(None);
        }
        let after = std::mem::replace(&mut self.told, revision);
        Ok(Some(TranscriptEvent::Updates { after, revision, updates, endings, live }))
    }

    pub fn is_live(&self) -> bool {
        self.live == Some(true)
    }
}

impl Run {
    fn of(event: Event, revision: Revision) -> Option<Self> {
        let order = event.record().or(event.changed_prompt())?;
        let change = match event {
            Event::TextWritten { part: Part::Text, offset: offset @ 1.., text, .. } => {
                Change::Append { offset, text }
            }
            Event::RecordDeleted { .. } => Change::Delete,
            _ => Change::Put,
        };
        Some(Self { order, first: revision, last: revision, change })
    }

    fn extend(&mut self, next: Self) {
        self.last = next.last;
        match (&mut self.change, next.change) {
            (Change::Append { text, .. }, Change::Append { text: more, .. }) => *text += &more,
            (Change::Append { .. }, Change::Delete) => self.change = Change::Delete,
            _ => self.change = Change::Put,
        }
    }
}
