//! Reads from the log the texts that have changed in one conversation, in short steps.

use std::collections::{BTreeMap, VecDeque};

use super::{
    tables::{Batch, Content, Entry, Piece, Stale},
    words::without_markdown,
};
use crate::{
    events::{
        Revision,
        conversation::{Event, Order, Part},
    },
    protocol::transcript::{Body, TranscriptRecord},
    store::{Error, Result, View, projections::transcript::Transcript, view::BATCH_BYTES},
};

/// A record that does not fit in a page is indexed in pieces of this many bytes. That bounds memory, and a text
/// that is still growing has only its end indexed again.
pub const CHUNK: u64 = 128 << 10;
/// A piece runs on this far into the next, so that the longest query fits in one piece wherever it begins.
const OVERLAP: u64 = 4 << 10;
/// The most records, and about the most bytes, that one step reads.
const STEP_RECORDS: usize = 256;
const STEP_BYTES: usize = 256 << 10;

/// How a record has changed.
#[derive(Clone, Copy)]
struct Change {
    position: u64,
    /// By `Part`, the lowest offset that was written.
    written_from: [u64; 2],
}

pub struct Extractor {
    stale: Stale,
    /// The revision that is indexed once this is done. It is fixed at the first step, so that a conversation that
    /// keeps growing does not hold up a search.
    target: Option<Revision>,
    scanned: Revision,
    changes: BTreeMap<Order, Change>,
    /// The long record that is being read, with its position and the pieces that are left.
    long: Option<(TranscriptRecord, u64, VecDeque<Piece>)>,
}

impl Extractor {
    pub fn new(stale: Stale) -> Self {
        Self { stale, target: None, scanned: stale.revision, changes: BTreeMap::new(), long: None }
    }

    /// Adds some entries to the batch. Returns true once the conversation is done.
    pub fn step(&mut self, view: &View, batch: &mut Batch) -> Result<bool> {
        let Stale { number, id, .. } = self.stale;
        let Some(listing) = view.listing(id)? else {
            batch.deleted.push(id);
            return Ok(true);
        };
        let target = *self.target.get_or_insert(view.head(id.into())?);
        if self.scanned < target {
            self.scan(view, target)?;
            return Ok(false);
        }
        let transcript = view.transcript(id);
        let full = batch.bytes + STEP_BYTES;
        for _ in 0..STEP_RECORDS {
            let (order, position, content) = match self.next(&transcript, target) {
                Ok(Some(next)) => next,
                Ok(None) => {
                    batch.finished.push((number, target));
                    return Ok(true);
                }
                // A damaged record does not keep the others from being found.
                Err(Error::Damaged(_)) => continue,
                Err(error) => return Err(error),
            };
            if let Content::Whole(text) | Content::Piece(_, text) = &content {
                batch.bytes += text.len();
            }
            batch.entries.push(Entry {
                conversation: number,
                workspace: listing.workspace,
                order,
                position,
                content,
            });
            if batch.bytes >= full {
                break;
            }
        }
        Ok(false)
    }

    /// Notes which records one batch of events changes.
    fn scan(&mut self, view: &View, target: Revision) -> Result<()> {
        let events = match view.events(self.stale.id.into(), self.scanned, BATCH_BYTES) {
            Err(Error::Damaged(_)) => {
                self.scanned += 1;
                return Ok(());
            }
            events => events?,
        };
        self.scanned = events.last().map_or(target, |last| last.revision);
        for recorded in events.iter().filter(|recorded| recorded.revision <= target) {
            let Ok(event) = recorded.event::<Event>() else { continue };
            let Some(order) = event.record() else { continue };
            let first = Change { position: recorded.position, written_from: [u64::MAX; 2] };
            let change = self.changes.entry(order).or_insert(first);
            match event {
                Event::TextWritten { part, offset, .. } => {
                    let from = &mut change.written_from[part as usize];
                    *from = offset.min(*from);
                }
                // A prompt's text is in an earlier event.
                Event::TurnStarted { .. } | Event::TurnSteered { .. } => change.written_from = [0; 2],
                _ => {}
            }
        }
        Ok(())
    }

    fn next(&mut self, transcript: &Transcript, at: Revision) -> Result<Option<(Order, u64, Content)>> {
        loop {
            if let Some((record, position, pieces)) = &mut self.long
                && let Some(piece) = pieces.pop_front()
            {
                let text = piece.texts(transcript, record, at)?.join("\n");
                return Ok(Some((record.order, *position, Content::Piece(piece, text))));
            }
            self.long = None;
            let Some((order, change)) = self.changes.pop_first() else { return Ok(None) };
            let record = transcript.record(order, at)?;
            if record.body == Body::Deleted {
                return Ok(Some((order, change.position, Content::Deleted)));
            } else if record.missing(self.stale.id).is_none() {
                return Ok(Some((order, change.position, Content::Whole(texts(&record).join("\n")))));
            }
            let pieces = changed_pieces(&record, change);
            self.long = Some((record, change.position, pieces));
        }
    }
}

/// The pieces of each part, from the first that has changed to the last. The last is always among them, which
/// covers all of a record that fitted in a page before.
fn changed_pieces(record: &TranscriptRecord, change: Change) -> VecDeque<Piece> {
    let input_length = if let Body::Tool { input_length, .. } = record.body { input_length } else { 0 };
    let mut pieces = VecDeque::new();
    for (part, length) in [(Part::Text, record.length), (Part::Input, input_length)] {
        let first = change.written_from[part as usize].min(length).saturating_sub(OVERLAP) / CHUNK;
        pieces.extend((first..=length / CHUNK).map(|chunk| Piece { part, chunk }));
    }
    pieces
}

/// The texts by which a record is found, the best one to quote first.
pub fn texts(record: &TranscriptRecord) -> Vec<String> {
    let mut texts = renderings(record, record.text.clone());
    texts.push(record.heading());
    texts
}

/// A text as it reads once rendered, if it is Markdown, and as it was written.
fn renderings(record: &TranscriptRecord, text: String) -> Vec<String> {
    match record.body {
        Body::Agent | Body::Thought => vec![without_markdown(&text), text],
        // A prompt is shown as it was typed.
        Body::User { .. } => vec![text.clone(), without_markdown(&text)],
        _ => vec![text],
    }
}

impl Piece {
    /// As [`texts`], for one piece of a long record. The heading goes with the last piece of the input, which is
    /// indexed again at every change.
    pub fn texts(
        self,
        transcript: &Transcript,
        record: &TranscriptRecord,
        at: Revision,
    ) -> Result<Vec<String>> {
        let Some(mut slice) = transcript.slice(record.order, at, self.part, self.chunk * CHUNK)? else {
            return Ok(Vec::new());
        };
        slice.text.truncate(slice.text.floor_char_boundary((CHUNK + OVERLAP) as usize));
        Ok(match self.part {
            Part::Text => renderings(record, slice.text),
            Part::Input if self.chunk < slice.length / CHUNK => vec![slice.text],
            Part::Input => match &record.body {
                Body::Tool { title, .. } => vec![slice.text, title.clone()],
                _ => vec![record.heading()],
            },
        })
    }
}
