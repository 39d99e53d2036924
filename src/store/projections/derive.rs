//! Works out again, event by event, what a stream's commits derived. Verifying compares that with what
//! is stored, and rebuilding writes it.

use super::keys::Table;
use crate::{
    events::{CommandId, StreamId, is_unfinished},
    store::{Fold, Projected, Receipt, Recorded, Result, commit::row, log::disk::Row},
};

/// The tables that gain rows with a stream's events.
pub const GROWING: [Table; 4] = [Table::Receipts, Table::Pieces, Table::Messages, Table::Attachments];

pub struct Derivation<M> {
    pub fold: Fold<M>,
    /// The events of one change stand together, and share a receipt.
    change: Option<(CommandId, Receipt)>,
    /// No fewer than the rows so far in the growing tables.
    pub rows: usize,
}

impl<M: Projected> Derivation<M> {
    pub fn new(stream: StreamId) -> Self {
        Self { fold: Fold::new(stream), change: None, rows: 0 }
    }

    /// The rows that an event adds. A later event may replace one.
    pub fn step(&mut self, recorded: &Recorded) -> Result<Vec<Row>> {
        let Recorded { position, stream, revision, cause, .. } = *recorded;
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
        rows.push(row(Table::Positions.key().number(position), &(stream, revision))?);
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
