//! Finds the records that match a query in the index.

use std::collections::BTreeMap;

use rusqlite::{Connection, Result, Row};

use super::{
    tables::Piece,
    tables::{self, unsigned, uuid},
    words::{Query, expression},
};
use crate::events::{
    ConversationId, WorkspaceId,
    conversation::{Order, Part},
};

pub struct Request {
    pub query: Query,
    /// Whether to search a workspace.
    pub includes: Box<dyn Fn(WorkspaceId) -> bool + Send + Sync>,
    /// Only records that are older than the one with this cursor.
    pub before: Option<u64>,
    pub limit: usize,
}

/// One page of matches, newest first.
#[derive(Default)]
pub struct Found {
    pub matches: Vec<Match>,
    /// How many records match, on all pages.
    pub total: u64,
}

#[derive(Clone, Copy)]
pub struct Match {
    pub conversation: ConversationId,
    pub order: Order,
    pub cursor: u64,
    /// How many matches are older than this one.
    pub remaining: u64,
    /// In a long record, the first piece that has the query's longest word.
    pub(super) piece: Option<Piece>,
}

pub fn find(database: &Connection, request: &Request) -> Result<Found> {
    let known = tables::workspaces(database)?;
    let included: Vec<_> = known.iter().copied().filter(|id| (request.includes)(*id)).collect();
    if included.is_empty() || request.query.words.is_empty() {
        return Ok(Found::default());
    }
    let workspaces = (included.len() < known.len()).then_some(&included[..]);

    let mut select = database.prepare("select rowid from record_tokens where record_tokens match ?1")?;
    let whole = select.query_map([expression(&request.query.words, workspaces)], |row| unsigned(row, 0))?;
    let mut positions = whole.collect::<Result<Vec<_>>>()?;
    let long = find_long(database, &request.query, workspaces)?;
    positions.extend(long.keys());
    positions.sort();

    let end = positions.partition_point(|position| request.before.is_none_or(|before| *position < before));
    let mut locate = database.prepare(
        "select id, ord from records join conversations on number = conversation where position = ?1",
    )?;
    let mut matches = Vec::new();
    for (remaining, &cursor) in positions[..end].iter().enumerate().rev().take(request.limit) {
        let read = |row: &Row| Ok((ConversationId(uuid(row, 0)?), unsigned(row, 1)?));
        let (conversation, order) = locate.query_row([cursor.cast_signed()], read)?;
        let piece = long.get(&cursor).copied();
        matches.push(Match { conversation, order, cursor, remaining: remaining as u64, piece });
    }
    Ok(Found { matches, total: positions.len() as u64 })
}

/// The long records that match, by position. Each word is looked up alone, since it may be in a different piece.
fn find_long(
    database: &Connection,
    query: &Query,
    workspaces: Option<&[WorkspaceId]>,
) -> Result<BTreeMap<u64, Piece>> {
    let mut select = database.prepare(
        "select record, part, chunk from pieces
        where id in (select rowid from piece_tokens where piece_tokens match ?1) order by part desc, chunk desc",
    )?;
    let mut with_word = |word: &str| -> Result<BTreeMap<u64, Piece>> {
        let mut first_pieces = BTreeMap::new();
        let mut rows = select.query([expression(&[word.into()], workspaces)])?;
        while let Some(row) = rows.next()? {
            let part = if unsigned(row, 1)? == Part::Text as u64 { Part::Text } else { Part::Input };
            first_pieces.insert(unsigned(row, 0)?, Piece { part, chunk: unsigned(row, 2)? });
        }
        Ok(first_pieces)
    };
    let Some(longest) = query.longest() else { return Ok(BTreeMap::new()) };
    let mut found = with_word(longest)?;
    for word in query.words.iter().filter(|word| *word != longest) {
        if !found.is_empty() {
            let others = with_word(word)?;
            found.retain(|position, _| others.contains_key(position));
        }
    }
    Ok(found)
}
