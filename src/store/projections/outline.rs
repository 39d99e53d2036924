//! Which events make up a record, and reading its texts from them. The cost of either does not grow with the
//! number of pieces in which a text was streamed.

use super::{
    Piece,
    keys::{self, Key, Table},
};
use crate::{
    events::{
        ConversationId, Revision,
        conversation::{Order, Part, Quote},
    },
    store::{Error, Result, View},
};

/// Stands for lost text. It is padded to that text's length, on which the offsets after it depend.
const LOST_TEXT: &str = " [text lost to damage] ";

/// A record as of one revision.
#[derive(Default)]
pub struct Outline {
    pub order: Order,
    pub turn: Order,
    /// The revisions that opened it, last gave it a head, and last changed it. Each is 0 if there is no such
    /// event.
    pub opened: Revision,
    pub head: Revision,
    pub last: Revision,
    pub deleted: bool,
    pub agent_message: Option<String>,
    pub parent: Option<Order>,
    /// By `Part`.
    texts: [Text; 2],
}

#[derive(Clone, Copy, Default)]
struct Text {
    /// The span at offset 0, and the revision that started the text afresh with it.
    first: Option<Span>,
    started: Revision,
    /// The last span that was appended since.
    last: Option<Span>,
}

/// A part of a text, and the event that holds it.
#[derive(Clone, Copy)]
struct Span {
    revision: Revision,
    offset: u64,
    length: u64,
}

impl Outline {
    pub fn length(&self, part: Part) -> u64 {
        let text = &self.texts[part as usize];
        text.last.or(text.first).map_or(0, |span| span.end())
    }
}

impl Span {
    fn end(&self) -> u64 {
        self.offset.saturating_add(self.length)
    }
}

/// The prefix of the rows for what was appended to one of a record's texts.
pub fn appends_key(id: ConversationId, order: Order, part: Part) -> Key {
    Table::Appends.at(id.into()).number(order).and([part as u8])
}

impl View<'_> {
    pub(super) fn outline(&self, id: ConversationId, order: Order, at: Revision) -> Result<Outline> {
        let mut outline = Outline { order, ..Outline::default() };
        let record = Table::Pieces.at(id.into()).number(order);
        for row in self.scan(record.clone()..record.number(at).end()) {
            let (key, piece) = row?;
            let revision = keys::last_number(&key)?;
            let starting = |first| Text { first, started: revision, last: None };
            outline.last = revision;
            match piece {
                Piece::Opened { turn, text } => {
                    outline.turn = turn;
                    outline.opened = revision;
                    outline.head = revision;
                    let quoted = text.map(|Quote { revision, length }| Span { revision, offset: 0, length });
                    outline.texts[Part::Text as usize] = starting(quoted);
                }
                Piece::Identified { id } => outline.agent_message = Some(id),
                Piece::Nested { parent } => outline.parent = Some(parent),
                Piece::Revised => outline.head = revision,
                Piece::Written { part, offset, length } => {
                    outline.texts[part as usize] = starting(Some(Span { revision, offset, length }));
                }
                Piece::Deleted => {}
            }
        }
        if let Some(last) = self.deletion(id, order)? {
            return Ok(Outline { last, deleted: true, texts: Default::default(), ..outline });
        }
        for part in [Part::Text, Part::Input] {
            let text = &mut outline.texts[part as usize];
            text.last = self.appends(id, order, part, text.started, at).next_back().transpose()?;
            outline.last = outline.last.max(text.last.map_or(0, |span| span.revision));
        }
        Ok(outline)
    }

    /// The revision at which a record was deleted, if it has been.
    pub(super) fn deletion(&self, id: ConversationId, order: Order) -> Result<Option<Revision>> {
        let last = self.scan(Table::Pieces.at(id.into()).number(order).all()).next_back().transpose()?;
        last.filter(|(_, piece)| matches!(piece, Piece::Deleted))
            .map(|(key, _)| keys::last_number(&key))
            .transpose()
    }

    /// Up to `limit` bytes of a text from offset `from`. It loads only the events that hold them.
    pub(super) fn read_text(
        &self,
        id: ConversationId,
        outline: &Outline,
        part: Part,
        from: u64,
        limit: usize,
    ) -> Result<String> {
        let Text { first, started, last } = outline.texts[part as usize];
        let wanted = outline.length(part).saturating_sub(from).min(limit as u64) as usize;
        let appends = |after, through| self.appends(id, outline.order, part, after, through);
        let through = last.map_or(started, |span| span.revision);

        // A binary search for the last revision up to which every append ends before `from`.
        let mut skipped = started;
        let mut high = if from == 0 { started } else { through };
        while skipped < high {
            let middle = high - (high - skipped) / 2;
            match appends(skipped, middle).next_back().transpose()? {
                Some(span) if span.end() > from => high = span.revision - 1,
                _ => skipped = middle,
            }
        }

        let mut text = String::new();
        let mut cursor = from;
        for span in first.map(Ok).into_iter().chain(appends(skipped, through)) {
            let span = span?;
            if text.len() >= wanted {
                break;
            } else if span.end() <= cursor {
                continue;
            }
            let start = span.offset.max(cursor);
            push_lost(&mut text, start - cursor, wanted);
            match self.text(id, span.revision) {
                Ok(piece) => text += &piece[piece.ceil_char_boundary((start - span.offset) as usize)..],
                Err(Error::Damaged(_)) => push_lost(&mut text, span.end() - start, wanted),
                Err(error) => return Err(error),
            }
            cursor = span.end();
        }
        text.truncate(text.floor_char_boundary(wanted));
        // A reader asks again until it has the whole length, which lost events can leave inside a character.
        if text.is_empty() && wanted < limit {
            push_lost(&mut text, wanted as u64, wanted);
        }
        Ok(text)
    }

    /// The spans that were appended to a text after one revision, up to and including another.
    fn appends(
        &self,
        id: ConversationId,
        order: Order,
        part: Part,
        after: Revision,
        through: Revision,
    ) -> impl DoubleEndedIterator<Item = Result<Span>> {
        let text = appends_key(id, order, part);
        self.scan(text.clone().number(after).end()..text.number(through).end()).map(|row| {
            let (key, (offset, length)) = row?;
            Ok(Span { revision: keys::last_number(&key)?, offset, length })
        })
    }
}

/// Appends a stand-in for `length` lost bytes, as far as `text` stays within `limit`.
fn push_lost(text: &mut String, length: u64, limit: usize) {
    let marker = if length < LOST_TEXT.len() as u64 { "" } else { LOST_TEXT };
    let padding = std::iter::repeat(if marker.is_empty() { '?' } else { ' ' });
    let room = limit.saturating_sub(text.len()) as u64;
    text.extend(marker.chars().chain(padding).take(length.min(room) as usize));
}
