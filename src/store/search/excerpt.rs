//! Quotes the part of a record that matched. The text comes from the log, so a deleted record is never quoted.

use std::ops::Range;

use super::{
    extract,
    find::Match,
    words::{Query, fold, fold_into},
};
use crate::{
    events::label,
    protocol::transcript::{Body, Hit},
    store::{Result, View},
};

/// How many bytes an excerpt shows on each side of a match.
const CONTEXT: usize = 60;
/// An excerpt takes in the query's other words that are within this many bytes of the longest.
const REACH: usize = 120;

impl Match {
    /// `None` if the record has been deleted since it was found.
    pub fn hit(self, view: &View, query: &Query, total: u64) -> Result<Option<Hit>> {
        let Self { conversation, order, cursor, remaining, piece } = self;
        let transcript = view.transcript(conversation);
        let head = view.head(conversation.into())?;
        let record = transcript.record(order, head)?;
        if record.body == Body::Deleted {
            return Ok(None);
        }
        let texts = match piece {
            Some(piece) => piece.texts(&transcript, &record, head)?,
            None => extract::texts(&record),
        };
        let excerpt = excerpt(&texts, query);
        Ok(Some(Hit { conversation, order, excerpt, time: record.time, cursor, remaining, total }))
    }
}

/// Quotes the first text that has the query's longest word.
fn excerpt(texts: &[String], query: &Query) -> String {
    let found = texts.iter().find_map(|text| Some((text, locate(text, query)?)));
    // The record may have been rewritten since it was indexed.
    let Some((text, span)) = found.or(texts.first().map(|text| (text, 0..0))) else { return String::new() };
    let start = text.floor_char_boundary(span.start.saturating_sub(CONTEXT));
    label(&text[start..text.ceil_char_boundary(span.end + CONTEXT)], usize::MAX)
}

/// Where a text has the query as a phrase, or else its longest word and the other words near that.
fn locate(text: &str, query: &Query) -> Option<Range<usize>> {
    let folded = fold(text);
    let span_of = |part: &str| folded.find(part).map(|start| start..start + part.len());
    let mut span = span_of(&query.words.join(" ")).or_else(|| span_of(query.longest()?))?;
    let from = folded.floor_char_boundary(span.start.saturating_sub(REACH));
    let nearby = &folded[from..folded.ceil_char_boundary(span.end + REACH)];
    for word in &query.words {
        if !folded[span.clone()].contains(word)
            && let Some(start) = nearby.find(word)
        {
            span = span.start.min(from + start)..span.end.max(from + start + word.len());
        }
    }
    Some(unfolded_offset(text, span.start)..unfolded_offset(text, span.end))
}

/// The offset in a text that corresponds to an offset in its folded form.
fn unfolded_offset(text: &str, offset: usize) -> usize {
    let mut folded = String::new();
    for (index, character) in text.char_indices() {
        if folded.len() >= offset {
            return index;
        }
        fold_into(character, &mut folded);
    }
    text.len()
}
