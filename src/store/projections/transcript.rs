//! Records, pages and live updates, put together from pieces. All can be read as of any revision,
//! except that a deleted record is a marker at every revision.

use super::{
    Piece,
    keys::{self, Table},
};
use crate::{
    events::{ConversationId, Revision, conversation::*},
    protocol::transcript::*,
    store::{Error, Result, View},
};

/// A page's bytes, less what the reply wraps its records in.
const BUDGET: usize = PAGE_BYTES - 256;
/// How much of a cut record's budget goes to its input.
const INPUT_SHARE: usize = 16 << 10;
/// A tool's output is pushed live up to this length, and past it fetched only on demand.
const LIVE_OUTPUT: u64 = 64 << 10;
pub const MAX_SLICE: usize = 512 << 10;
/// Past this many events, loading the last page is cheaper than catching up.
const MAX_LAG: Revision = 10_000;

pub struct Transcript<'a> {
    view: &'a View<'a>,
    id: ConversationId,
}

/// A feed's place in a transcript.
#[derive(Clone, Copy)]
pub struct Follower {
    id: ConversationId,
    /// The revision that its controller was last told of.
    told: Revision,
    /// Ahead of that by the events that changed no record.
    cursor: Revision,
    /// Whether it had reached the head, once it has read.
    live: Option<bool>,
}

/// Which events make up a record.
#[derive(Default)]
struct Outline {
    turn: Order,
    opened: Revision,
    head: Revision,
    last: Revision,
    deleted: bool,
    agent_message: Option<String>,
    /// By `Part`, in order.
    spans: [Vec<Span>; 2],
}

struct Span {
    revision: Revision,
    offset: u64,
    length: u64,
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
            spent += json_size(&record) + 1;
            if spent > BUDGET && !records.is_empty() {
                break;
            }
            records.push(record);
        }
        records.sort_by_key(|record| record.order);
        Ok(Page { records, revision, last })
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
            if !updates.is_empty() && (spent > BUDGET || updates.len() == PAGE_RECORDS) {
                return Ok((updates, first - 1));
            }
            updates.push(update);
        }
        Ok((updates, events.last().map_or(after, |last| last.revision)))
    }

    /// `None` if the record did not exist at revision `at`, or has been deleted since.
    pub fn slice(&self, order: Order, at: Revision, part: Part, offset: u64) -> Result<Option<Slice>> {
        let outline = self.outline(order, at)?;
        let slice = || {
            Ok(Slice { text: self.read(&outline, part, offset, MAX_SLICE)?, length: outline.length(part) })
        };
        (outline.opened > 0 && !outline.deleted).then(slice).transpose()
    }

    /// The record as of revision `at`, cut to fit in a page by itself.
    pub fn record(&self, order: Order, at: Revision) -> Result<TranscriptRecord> {
        let outline = self.outline(order, at)?;
        let time = self.view.recorded(self.id.into(), outline.opened)?.time;
        let head = self.head(&outline)?;
        let id = if let Head::User { message, .. } = head { message.to_string() } else { order.to_string() };
        let body = match head {
            _ if outline.deleted => Body::Deleted,
            Head::User { message, extras } => {
                Body::User { message, attachments: extras.attachments, mentions: extras.mentions }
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
        let revision = outline.last;
        let turn = outline.turn;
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
            body,
        };
        let room = BUDGET.saturating_sub(json_size(&record));
        record.text = self.read(&outline, Part::Text, 0, room)?;
        truncate_for_json(&mut record.text, room);
        Ok(record)
    }

    fn update(&self, Run { order, first, last: revision, change }: Run) -> Result<Update> {
        Ok(match change {
            Change::Put => Update::Put { record: self.record(order, revision)? },
            Change::Delete => Update::Delete { order, revision },
            Change::Append { .. } if self.deletion(order)?.is_some() => {
                Update::Put { record: self.record(order, revision)? }
            }
            Change::Append { offset, mut text } => {
                let length = offset.saturating_add(text.len() as u64);
                let follows = self.piece_before(order, first)?.map_or(0, |(revision, _)| revision);
                let withheld = offset >= LIVE_OUTPUT && self.is_tool(order)?;
                truncate_for_json(&mut text, if withheld { 0 } else { BUDGET - 256 });
                Update::Append { order, follows, revision, offset, text, length }
            }
        })
    }

    /// The last record's order, as of revision `at`.
    fn last_order(&self, at: Revision) -> Result<Order> {
        let newest = self.view.db.scan_prefix(self.pieces()).keys().next_back().transpose()?;
        let mut low = 0;
        let mut high = newest.map_or(Ok(0), |key| keys::first_number(&key))?;
        // Records are opened in order, and the usual answer is the newest.
        let mut guess = high;
        while low < high {
            if self.piece_before(guess, at.saturating_add(1))?.is_some() {
                low = guess
            } else {
                high = guess - 1
            }
            guess = high - (high - low) / 2;
        }
        Ok(low)
    }

    fn outline(&self, order: Order, at: Revision) -> Result<Outline> {
        let mut outline = Outline::default();
        let record = self.pieces().number(order);
        for entry in self.view.scan(record.clone()..record.number(at).end()) {
            let (key, piece) = entry?;
            let revision = keys::last_number(&key)?;
            outline.last = revision;
            match piece {
                Piece::Opened { turn, text } => {
                    (outline.turn, outline.opened, outline.head) = (turn, revision, revision);
                    let quoted = text.map(|Quote { revision, length }| Span { revision, offset: 0, length });
                    outline.spans[Part::Text as usize].extend(quoted);
                }
                Piece::Identified { id } => outline.agent_message = Some(id),
                Piece::Revised => outline.head = revision,
                Piece::Written { part, offset, length } => {
                    let spans = &mut outline.spans[part as usize];
                    spans.truncate(if offset == 0 { 0 } else { spans.len() });
                    spans.push(Span { revision, offset, length });
                }
                Piece::Deleted => {}
            }
        }
        if let Some(last) = self.deletion(order)? {
            outline = Outline { last, deleted: true, spans: Default::default(), ..outline };
        }
        Ok(outline)
    }

    /// The revision at which a record was deleted, if it has been.
    fn deletion(&self, order: Order) -> Result<Option<Revision>> {
        let last = self.piece_before(order, Revision::MAX)?;
        Ok(last.filter(|(_, piece)| matches!(piece, Piece::Deleted)).map(|(revision, _)| revision))
    }

    /// Up to `limit` bytes of a text, loading only the events that hold them.
    fn read(&self, outline: &Outline, part: Part, from: u64, limit: usize) -> Result<String> {
        let mut text = String::new();
        for span in outline.spans[part as usize].iter().filter(|span| span.end() > from) {
            let piece = self.view.text(self.id, span.revision)?;
            text += &piece[piece.ceil_char_boundary(from.saturating_sub(span.offset) as usize)..];
            if text.len() >= limit {
                break;
            }
        }
        text.truncate(text.floor_char_boundary(limit));
        Ok(text)
    }

    fn head(&self, outline: &Outline) -> Result<Head> {
        let head = self.view.event::<Event>(self.id.into(), outline.head)?.head();
        head.ok_or_else(|| {
            Error::Damaged("a record points at the wrong event".into()).at(self.id.into(), outline.head)
        })
    }

    fn is_tool(&self, order: Order) -> Result<bool> {
        let first = self.view.db.scan_prefix(self.pieces().number(order)).keys().next().transpose()?;
        let head = first.map_or(Ok(0), |key| keys::last_number(&key))?;
        Ok(matches!(self.head(&Outline { head, ..Outline::default() })?, Head::Tool(_)))
    }

    fn piece_before(&self, order: Order, revision: Revision) -> Result<Option<(Revision, Piece)>> {
        let record = self.pieces().number(order);
        let last = self.view.scan(record.clone()..record.number(revision)).next_back().transpose()?;
        last.map(|(key, piece)| Ok((keys::last_number(&key)?, piece))).transpose()
    }

    fn pieces(&self) -> keys::Key {
        Table::Pieces.at(self.id.into())
    }
}

impl Follower {
    pub fn new(id: ConversationId, after: Revision) -> Self {
        Self { id, told: after, cursor: after, live: None }
    }

    /// Reads one batch, and gives what the controller must be told of it.
    pub fn advance(&mut self, view: &View) -> Result<Option<TranscriptEvent>> {
        let head = view.head(self.id.into())?;
        if head.checked_sub(self.cursor).is_none_or(|lag| lag > MAX_LAG) {
            return Ok(Some(TranscriptEvent::Reset));
        }
        let (updates, revision) = view.transcript(self.id).updates(self.cursor)?;
        let live = revision == head;
        self.cursor = revision;
        if self.live.replace(live) == Some(live) && updates.is_empty() {
            return Ok(None);
        }
        let after = std::mem::replace(&mut self.told, revision);
        Ok(Some(TranscriptEvent::Updates { after, revision, updates, live }))
    }

    pub fn is_live(&self) -> bool {
        self.live == Some(true)
    }
}

impl Outline {
    fn length(&self, part: Part) -> u64 {
        self.spans[part as usize].last().map_or(0, Span::end)
    }
}

impl Span {
    fn end(&self) -> u64 {
        self.offset.saturating_add(self.length)
    }
}

impl Run {
    fn of(event: Event, revision: Revision) -> Option<Self> {
        let order = event.record()?;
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
