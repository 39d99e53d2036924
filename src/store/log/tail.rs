//! The writable end of the log, and the steps of a commit: check, write, sync, publish.

use std::{collections::HashSet, fs::File};

use parking_lot::Mutex;

use super::{
    appender::Appender,
    block::Framer,
    expiry::{Head, expired_by},
    frame::{Frame, Header, Located},
    journal::Journal,
    manifest::Acknowledged,
    mirror,
    segments::Files,
};
use crate::events::StreamId;
use crate::store::{
    Cause, Commit, Error, Recorded, Result, View,
    projections::{heads::Run, layer::Change},
    view::State,
};

pub struct Tail {
    pub journal: Journal,
    pub mirror: Appender,
    pub acknowledged: Acknowledged,
    pub acknowledged_file: File,
    /// Set once the next journal file may exist. From then on, the present one must take no more commits.
    pub is_rotating: bool,
}

/// A commit that is encoded already, so that the writer has little to do. Its positions count from 1, and the
/// writer shifts them.
pub struct Prepared {
    /// Its events have moved into `frames`.
    pub commit: Commit,
    frames: Vec<Frame>,
    mirrored: Vec<Frame>,
    /// Its events from the tombstone on, or all of them if it has none.
    run: Run,
    /// The other streams that it erases.
    expired: Vec<Head>,
    /// Whether it may skip revisions, to leave room for lost events.
    pub follows_loss: bool,
}

impl Prepared {
    /// `None` for a commit without events.
    pub fn new(mut commit: Commit) -> Result<Option<Self>> {
        let Commit { stream, expected, time, cause, erases, .. } = commit;
        let mut events = Vec::new();
        let mut all = Framer::for_journal();
        let mut vital = Framer::for_journal();
        let mut expired = Vec::new();
        for ((payload, &origin), position) in commit.events.drain(..).zip(&commit.origins).zip(1..) {
            let cause = Cause { origin, ..cause };
            let event = Recorded { position, stream, revision: expected + position, time, cause, payload };
            all.push(&event)?;
            if mirror::is_vital(&event) {
                vital.push(&event)?;
            }
            expired.extend(expired_by(stream, &event.payload)?);
            events.push(event);
        }
        let erased = erases.map_or(0, |through| (through - expected) as usize);
        let Some(run) = Run::of(&events[erased..], erases.is_some()) else { return Ok(None) };
        let frames = all.finish()?;
        Ok(Some(Self { commit, frames, mirrored: vital.finish()?, run, expired, follows_loss: false }))
    }

    pub fn events(&self) -> u64 {
        self.run.last_position
    }

    pub fn bytes(&self) -> u64 {
        self.frames.iter().map(|frame| u64::from(frame.header.raw_length)).sum()
    }

    fn erases(&self) -> bool {
        self.commit.erases.is_some() || !self.expired.is_empty()
    }

    /// Checks the revisions, and works out how the commit changes the log's own tables if it follows
    /// `position`. `taken` has the streams that the group already changes.
    fn stage(&self, view: &View, position: u64, taken: &mut HashSet<StreamId>) -> Result<Vec<Change>> {
        let own = (self.commit.stream, self.commit.expected);
        let heads = || std::iter::once(&own).chain(&self.expired);
        for &(stream, expected) in heads() {
            if taken.contains(&stream) || !(self.follows_loss || view.head(stream)? == expected) {
                return Err(Error::Conflict { stream, expected });
            }
        }
        taken.extend(heads().map(|(stream, _)| *stream));
        let run = self.run.shifted(position);
        let mut changes = view.index_run(&run)?;
        for &(stream, _) in &self.expired {
            changes.extend(view.index_expiry(stream, run.last_position)?);
        }
        changes
            .extend(self.commit.snapshot.as_ref().map(|it| it.to_row(own.0)).transpose()?.map(Change::Row));
        Ok(changes)
    }
}

impl Tail {
    /// Returns each commit's outcome, or an error for the whole group.
    pub fn commit(
        &mut self,
        files: &Files,
        state: &Mutex<State>,
        group: &mut [Prepared],
    ) -> Result<Vec<Result<()>>> {
        self.roll_back()?;
        if self.is_rotating || self.journal.is_full() {
            self.rotate(files, state)?;
        }

        let snapshot = state.lock().clone();
        let view = View::of(files, snapshot);
        let mut position = view.position()?;
        let mut taken = HashSet::new();
        let mut outcomes = Vec::new();
        let mut accepted = Vec::new();
        let mut changes = Vec::new();
        for prepared in group {
            match prepared.stage(&view, position, &mut taken) {
                Err(error) if error.is_repairable() => return Err(error),
                Err(error) => outcomes.push(Err(error)),
                Ok(own) => {
                    outcomes.push(Ok(()));
                    changes.push(own);
                    let after = position;
                    position += prepared.events();
                    accepted.push((prepared, after));
                }
            }
        }
        // While no snapshot shares the state, changing it copies nothing.
        drop(view);
        let Some(&(_, start)) = accepted.first() else { return Ok(outcomes) };

        let frames = self.write(&accepted, (start + 1, position)).inspect_err(|_| {
            // If this fails too, the next commit tries again before it writes.
            let _ = self.roll_back();
        })?;

        let mut state = state.lock();
        state.segments.extend(self.journal.name, frames);
        for ((prepared, _), own) in accepted.into_iter().zip(changes) {
            let rows = prepared.commit.rows.drain(..).map(Change::Row);
            state.index.apply(own.into_iter().chain(rows), position);
            if prepared.erases() {
                state.last_erasure = position;
            }
        }
        Ok(outcomes)
    }

    /// Makes a group durable. Each commit comes with the position that it follows.
    fn write(&mut self, commits: &[(&mut Prepared, u64)], group: (u64, u64)) -> Result<Vec<Located>> {
        let place = |frames: fn(&Prepared) -> &[Frame]| {
            let mut placed = Vec::new();
            for (prepared, after) in commits {
                for Frame { header, body } in frames(prepared) {
                    let first_position = header.first_position + after;
                    let last_position = header.last_position + after;
                    placed.push((Header { first_position, last_position, group, ..*header }, &body[..]));
                }
            }
            placed
        };
        let frames = self.journal.write(&place(|prepared| &prepared.frames))?;
        let mirrored = place(|prepared| &prepared.mirrored);
        if let Some(&(last, _)) = mirrored.last() {
            self.mirror.write(mirror::encode(mirrored)?, 0)?;
            self.mirror.confirm();
            self.acknowledged.mirrored = last.last_position;
        }
        self.journal.confirm(&frames);
        self.acknowledged.position = group.1;
        self.acknowledged.write(&self.acknowledged_file);
        Ok(frames)
    }

    /// Takes back a failed write. The mirror goes first, since it must never be ahead of the journal.
    pub fn roll_back(&mut self) -> Result<()> {
        self.mirror.roll_back()?;
        Ok(self.journal.file.roll_back()?)
    }

    /// Closes the journal file, unless it is empty, and starts the next.
    pub fn rotate(&mut self, files: &Files, state: &Mutex<State>) -> Result<()> {
        let next = self.acknowledged.position + 1;
        if next > self.journal.name.first {
            self.roll_back()?;
            self.is_rotating = true;
            self.journal = Journal::open(&files.log, self.journal.name.next_journal(next), &[], 0)?;
            self.is_rotating = false;
            state.lock().segments.insert(self.journal.name);
        }
        Ok(())
    }
}
