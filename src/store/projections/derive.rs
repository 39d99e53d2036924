//! Derives a stream's rows from its events, as its commits did. Verifying compares the result with the index,
//! and rebuilding writes it.

use super::keys::{Row, Table};
use crate::{
    events::{CommandId, StreamId, is_unfinished},
    store::{Fold, Projected, Receipt, Recorded, Result, View, commit::row},
};

/// The tables that gain rows with a stream's events. A tombstone clears them.
pub const GROWING: [Table; 7] = [
    Table::Receipts,
    Table::Pieces,
    Table::Appends,
    Table::Endings,
    Table::Messages,
    Table::Attachments,
    Table::Turns,
];

pub struct Derivation<M> {
    pub fold: Fold<M>,
    /// The latest change. Its events are consecutive, and share one receipt.
    change: Option<(CommandId, Receipt)>,
    /// An upper bound on the rows so far in the growing tables.
    pub rows: usize,
}

impl<M: Projected> Derivation<M> {
    pub fn new(stream: StreamId) -> Self {
        Self { fold: Fold::new(stream), change: None, rows: 0 }
    }

    /// Goes on from a stream's head, which may be in the middle of a change.
    pub fn resume(view: &View, stream: StreamId) -> Result<Self> {
        let fold = view.fold(stream)?;
        let mut change = None;
        if fold.revision > 0
            && let Some(id) = view.recorded(stream, fold.revision)?.cause.id()
        {
            change = view.get(Table::Receipts.at(stream).and(id.0))?.map(|receipt| (id, receipt));
        }
        Ok(Self { fold, change, rows: 0 })
    }

    /// The rows that an event adds. A later event may replace one.
    pub fn step(&mut self, recorded: &Recorded) -> Result<Vec<Row>> {
        let Recorded { stream, revision, cause, .. } = *recorded;
        let event = self.fold.apply(recorded)?;
        let mut rows = self.fold.state.project(&event, stream, revision)?;
        self.rows += rows.len();
        if let Some((id, digest)) = cause.command {
            let begun = self.change.filter(|(last, _)| *last == id).map(|(_, receipt)| receipt.after);
            self.rows += usize::from(begun.is_none());
            let receipt = Receipt { digest, after: begun.unwrap_or(revision - 1), through: revision };
            self.change = Some((id, receipt));
            rows.push(row(Table::Receipts.at(stream).and(id.0), &receipt)?);
        }
        Ok(rows)
    }

    /// The rows that follow from the state as a whole.
    pub fn standing(&self) -> Result<[Row; 2]> {
        let Fold { stream, state, .. } = &self.fold;
        Ok([
            (Table::Listings.at(*stream), state.listing()?),
            (Table::Unfinished.at(*stream), is_unfinished(state).then(Vec::new)),
        ])
    }
}
