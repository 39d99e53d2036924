//! Erasing. A tombstone's commit hides events at once, and they are then removed in short steps, which
//! go on after a crash.

use super::{disk::Row, envelope::Envelope};
use crate::{
    events::{Revision, StreamId},
    store::{
        Receipt, Result, View,
        commit::row,
        projections::keys::{self, Key, Table},
    },
};

/// Keys of one table that a step removes.
const STEP: usize = 2048;

/// With these rows, readers skip the erased events.
pub(in crate::store) fn tombstone(stream: StreamId, through: Revision) -> Result<[Row; 2]> {
    Ok([row(Table::Erased.at(stream), &through)?, row(Table::Sweeping.at(stream), &())?])
}

impl View<'_> {
    /// Removes some blobs, and gives the rows that complete the step. None when all is swept.
    pub(in crate::store) fn sweep(&self) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut streams = Vec::new();
        for key in self.db.scan_prefix(Table::Sweeping.key()).keys() {
            let stream = keys::stream_of(&key?)?;
            streams.push(stream);
            rows.extend(self.erasable(stream)?);
            if rows.len() >= STEP {
                break;
            }
            rows.push((Table::Sweeping.at(stream), None));
            if self.is_empty(stream)? {
                rows.push((Table::Erased.at(stream), None));
            }
        }
        if !streams.is_empty() {
            self.blobs.erase(&streams)?;
        }
        Ok(rows)
    }

    /// The next removals that a stream's tombstone calls for.
    fn erasable(&self, stream: StreamId) -> Result<Vec<Row>> {
        let through = self.erased(stream)?;
        let events = Table::Events.at(stream);
        let receipts = Table::Receipts.at(stream);
        let mut rows = Vec::new();
        for entry in self.db.range(events.clone()..=events.clone().number(through)).take(STEP) {
            let (key, sealed) = entry?;
            rows.push((events.clone().number(keys::last_number(&key)?), None));
            // Damage must not stop a deletion. A position left behind is skipped as erased.
            rows.extend(
                Envelope::unseal(&sealed).map(|it| (Table::Positions.key().number(it.position), None)),
            );
        }
        for entry in self.scan::<Receipt>(receipts.clone()..receipts.end()).take(STEP) {
            let (key, receipt) = entry?;
            rows.extend((receipt.through <= through).then(|| (key.as_ref().into(), None)));
        }
        for table in [Table::Pieces, Table::Messages, Table::Attachments] {
            rows.extend(self.removals(table.at(stream), STEP)?);
        }
        Ok(rows)
    }

    pub(in crate::store) fn removals(&self, prefix: Key, limit: usize) -> Result<Vec<Row>> {
        self.db.scan_prefix(prefix).keys().take(limit).map(|key| Ok((key?.as_ref().into(), None))).collect()
    }
}
