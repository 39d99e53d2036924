//! The log's own rows in the index: where each stream's events are, how far it has come, and what is erased.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    derive::GROWING,
    index::Index,
    keys::{self, Table},
    layer::{Change, Direction, Span},
};
use crate::{
    events::{Kind, Revision, StreamId, Time},
    store::{Recorded, Result, View, codec, commit::row},
};

/// The kinds whose lost last events could make work run again, so that a loss must name their streams.
pub const RUNS_WORK: [Kind; 2] = [Kind::Conversation, Kind::Schedule];

/// A stream's last event.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct StreamHead {
    pub revision: Revision,
    pub position: u64,
    #[serde(with = "chrono::serde::ts_milliseconds")]
    pub time: Time,
    /// The position of the stream's first event.
    first_position: u64,
}

/// What compaction has yet to remove of a stream.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Erasure {
    /// The position of the stream's first event.
    pub from: u64,
    /// The stream's events before this position are erased. Readers skip them.
    pub before: u64,
    /// Whether records of a conversation were deleted.
    pub has_records: bool,
    /// The position of the latest deletion.
    pub position: u64,
}

/// Lost events, by the positions of the stream's events on either side.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub after: u64,
    pub before: u64,
}

/// Consecutive events of one stream, in one segment.
#[derive(Clone, Copy)]
pub struct Run {
    stream: StreamId,
    first_revision: Revision,
    last_revision: Revision,
    first_position: u64,
    pub last_position: u64,
    time: Time,
    begins_with_tombstone: bool,
    deletes_record: bool,
}

impl Run {
    /// `None` if there are no events.
    pub fn of(events: &[Recorded], begins_with_tombstone: bool) -> Option<Self> {
        let (first, last) = events.first().zip(events.last())?;
        Some(Self {
            stream: first.stream,
            first_revision: first.revision,
            last_revision: last.revision,
            first_position: first.position,
            last_position: last.position,
            time: last.time,
            begins_with_tombstone,
            deletes_record: events.iter().any(Recorded::deletes_record),
        })
    }

    pub fn shifted(self, by: u64) -> Self {
        Self { first_position: self.first_position + by, last_position: self.last_position + by, ..self }
    }
}

impl View<'_> {
    /// The revision of a stream's last event, or 0 if it has expired or never existed.
    pub fn head(&self, stream: StreamId) -> Result<Revision> {
        Ok(self.stream_head(stream)?.map_or(0, |head| head.revision))
    }

    pub(in crate::store) fn stream_head(&self, stream: StreamId) -> Result<Option<StreamHead>> {
        self.get(Table::Heads.at(stream))
    }

    /// The first stream that sorts after `previous`.
    pub(in crate::store) fn stream_after(&self, previous: Option<StreamId>) -> Result<Option<StreamId>> {
        let start = previous.map_or(Table::Heads.key(), |stream| Table::Heads.at(stream).end());
        self.rows(start..Table::Heads.key().end()).next().map(|row| keys::stream_of(&row?.0)).transpose()
    }

    /// The last revision that a stream's tombstone erased, or 0.
    pub(in crate::store) fn erased(&self, stream: StreamId) -> Result<Revision> {
        Ok(self.get(Table::Erased.at(stream))?.unwrap_or(0))
    }

    /// Whether any of a stream's revisions after `revision` were lost.
    pub(in crate::store) fn has_gap_after(&self, stream: StreamId, revision: Revision) -> Result<bool> {
        let table = Table::Gaps.at(stream);
        Ok(self.rows(table.clone().number(revision).end()..table.end()).next().transpose()?.is_some())
    }

    pub(in crate::store) fn erasure(&self, stream: StreamId) -> Result<Option<Erasure>> {
        self.get(Table::Erasures.at(stream))
    }

    pub(in crate::store) fn erasures(&self) -> impl Iterator<Item = Result<(StreamId, Erasure)>> {
        self.scan(Table::Erasures.key().all())
            .map(|row| row.and_then(|(key, it)| Ok((keys::stream_of(&key)?, it))))
    }

    /// How a run changes the log's own tables. A commit and a rebuild both use this, before the run's
    /// projections.
    pub(in crate::store) fn index_run(&self, run: &Run) -> Result<Vec<Change>> {
        let Run { stream, first_revision, first_position, .. } = *run;
        let mut changes = Vec::new();
        let mut put = |row| changes.push(Change::Row(row));
        let stored = self.stream_head(stream)?;
        // Revisions start again only if an id was used again, and the expiry in between was lost.
        let previous = stored.filter(|head| head.revision < first_revision);
        let stream_start = previous.map_or(first_position, |head| head.first_position);

        if run.begins_with_tombstone {
            put(row(Table::Erased.at(stream), &(first_revision - 1))?);
        } else if first_revision > previous.map_or(0, |head| head.revision) + 1 {
            let gap = Gap { after: previous.map_or(0, |head| head.position), before: first_position };
            put(row(Table::Gaps.at(stream).number(first_revision), &gap)?);
        }
        let segment_start = self.state().segments.holding(first_position)?.name.first;
        if run.begins_with_tombstone || previous.is_none_or(|head| head.position < segment_start) {
            put(row(Table::Events.at(stream).number(first_revision), &first_position)?);
        }
        let Run { last_revision: revision, last_position: position, time, .. } = *run;
        put(row(
            Table::Heads.at(stream),
            &StreamHead { revision, position, time, first_position: stream_start },
        )?);
        if run.begins_with_tombstone || run.deletes_record {
            let before = if run.begins_with_tombstone { first_position } else { 0 };
            let erasure = Erasure { from: stream_start, before, has_records: run.deletes_record, position };
            changes.extend(self.add_erasure(stream, erasure)?);
        }

        let cleared = if stored.is_some() && previous.is_none() {
            clear_stream(stream).collect()
        } else if run.begins_with_tombstone {
            let tables = GROWING.into_iter().chain([Table::Events, Table::Gaps, Table::Snapshots]);
            tables.map(|table| Change::Clear(table.at(stream))).collect()
        } else {
            Vec::new()
        };
        changes.splice(..0, cleared);
        Ok(changes)
    }

    /// The changes with which a whole stream is gone, because of the event at `position`.
    pub(in crate::store) fn index_expiry(&self, stream: StreamId, position: u64) -> Result<Vec<Change>> {
        let Some(head) = self.stream_head(stream)? else { return Ok(Vec::new()) };
        let erasure = Erasure { from: head.first_position, before: position, has_records: false, position };
        Ok(clear_stream(stream).chain(self.add_erasure(stream, erasure)?).collect())
    }

    fn add_erasure(&self, stream: StreamId, new: Erasure) -> Result<Option<Change>> {
        if new.position <= self.state().erased_through {
            return Ok(None);
        }
        let old = self.erasure(stream)?.unwrap_or(new);
        let joined = Erasure {
            from: old.from.min(new.from),
            before: old.before.max(new.before),
            has_records: old.has_records || new.has_records,
            position: new.position,
        };
        Ok(Some(Change::Row(row(Table::Erasures.at(stream), &joined)?)))
    }
}

fn clear_stream(stream: StreamId) -> impl Iterator<Item = Change> {
    let tables = Table::VARIANTS.iter().filter(|table| **table != Table::Erasures);
    tables.map(move |table| Change::Clear(table.at(stream)))
}

/// The streams of [`RUNS_WORK`] whose last event is in a range of positions, with its revision. This reads
/// only the index, so it works while the segments are being salvaged.
pub fn ending_in(index: &Index, positions: &RangeInclusive<u64>) -> Result<Vec<(StreamId, Revision)>> {
    let mut found = Vec::new();
    for kind in RUNS_WORK {
        let mut span = Span::of_prefix(Table::Heads.of_kind(kind).as_ref());
        while let Some((key, value)) = index.seek(&span, Direction::Forward)? {
            let head: StreamHead = codec::decode(&value)?;
            if positions.contains(&head.position) {
                found.push((keys::stream_of(&key)?, head.revision));
            }
            span.skip(Span::of_key(&key), Direction::Forward);
        }
    }
    Ok(found)
}
